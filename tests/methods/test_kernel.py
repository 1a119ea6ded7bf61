import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from shared_data import dataset, reference
from sklearn import decomposition
from sklearn.utils.estimator_checks import check_estimator
from sklearn_suite import failures

import eigenlens
from eigenlens import InputError, KernelPCA
from eigenlens.methods.kernel.functions import TILE, Kernel
from eigenlens.methods.kernel.model import fit_kernel
from eigenlens.methods.kernel.preimage import fit_preimage

DELIBERATE = {"test_precomputed_kernel_not_psd[randomized]": "expects an error that only its randomized solver raises"}


def table(n, p=5, seed=0):
    return np.random.default_rng(seed).standard_normal((n, p)) / np.arange(1, p + 1)


def centred_eigenvalues(matrix):
    centring = np.eye(len(matrix)) - 1 / len(matrix)
    return np.linalg.eigvalsh(centring @ matrix @ centring)[::-1]


@pytest.mark.parametrize("case", ["rbf_0.1", "rbf_0.25", "poly_2"])
def test_iris_equals_kernlab_and_scikit_learn(case):
    expected = reference("kernel-pca")[case]
    X = np.loadtxt(dataset("iris.csv"), delimiter=",", skiprows=1, usecols=range(4))
    model = KernelPCA(4, **expected["sklearn_arguments"]).fit(X)
    assert_allclose(model.eigenvalues_, expected["sklearn_eigenvalues"], rtol=1e-11)
    assert_allclose(model.eigenvalues_ / len(X), expected["kernlab_eig"], rtol=1e-11)
    assert_allclose(model.transform(X[:5]), expected["sklearn_scores_first5"], atol=1e-10)


def test_scikit_learns_own_tests(tmp_path):
    failed, passed = failures("sklearn.decomposition.tests.test_kernel_pca", "KernelPCA", tmp_path)
    assert failed == set(DELIBERATE)
    assert passed > 35


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [KernelPCA(), KernelPCA(2, kernel="rbf", n_landmarks=8)], ids=repr)
def test_check_estimator(estimator):
    assert "passed" in {check["status"] for check in check_estimator(estimator)}


@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csc_matrix])
@pytest.mark.parametrize("n", [60, 530])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid", "cosine"])
def test_every_kernel_and_route_equals_scikit_learn(kernel, n, storage):
    X, new = table(n), table(7, seed=1)
    X[:, 1:][abs(X[:, 1:]) < 0.2] = 0
    peer = decomposition.KernelPCA(4, kernel=kernel, eigen_solver="dense")
    model = KernelPCA(4, kernel=kernel)
    assert_allclose(model.fit_transform(storage(X)), peer.fit_transform(X), atol=1e-7)
    assert_allclose(model.eigenvectors_, peer.eigenvectors_, atol=1e-7)
    for rows in new, scipy.sparse.csr_array(new):
        assert_allclose(model.transform(rows), peer.transform(new), atol=1e-7)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(2, 600), st.integers(1, 6), st.integers(1, 30), st.floats(-3, 1.5), st.integers(0, 99))
def test_rbf_eigenvalues_are_those_of_the_centred_matrix(n, p, k, log_gamma, seed):
    X, gamma = table(n, p, seed), 10**log_gamma
    expected = centred_eigenvalues(np.expm1(-gamma * cdist(X, X, "sqeuclidean")))
    model = KernelPCA(k, kernel="rbf", gamma=gamma).fit(X)
    assert_allclose(model.eigenvalues_, expected[:k], rtol=1e-8, atol=2e-12 * expected[0])
    assert_allclose(model.explained_variance_ratio_[0], expected[0] / expected.sum(), rtol=1e-8)


@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("n", [100, 500])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_adding_1e8_changes_nothing(kernel, n, storage):
    X = (table(n) + 1e8) - 1e8  # so that the shift is exact
    plain, moved = KernelPCA(3, kernel=kernel).fit(X), KernelPCA(3, kernel=kernel).fit(storage(X + 1e8))
    assert_allclose(moved.eigenvalues_, plain.eigenvalues_, rtol=1e-9)
    assert_allclose(moved.transform(storage(X + 1e8)), plain.transform(X), atol=1e-9)


@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
def test_far_apart_groups_keep_their_inner_distances(storage):
    X = table(120)
    X[70:] += 1e7
    expected = centred_eigenvalues(np.exp(-0.5 * cdist(X, X, "sqeuclidean")))
    assert_allclose(KernelPCA(5, kernel="rbf", gamma=0.5).fit(storage(X)).eigenvalues_, expected[:5], rtol=1e-7)


@pytest.mark.parametrize(
    ("gamma", "k", "precision"), [(1e-6, 4, "float32"), (0.3, 5, "float32"), (1e-6, 9, "float64"), (500, 3, "float64")]
)
def test_float32_is_used_only_where_it_keeps_the_promise(gamma, k, precision):
    X = (table(450) + 100).astype(np.float32)
    model, exact = (KernelPCA(k, kernel="rbf", gamma=gamma).fit(rows) for rows in (X, X.astype(float)))
    assert (model.plan_.precision, model.transform(X).dtype) == (precision, np.float32)
    assert_allclose(model.eigenvalues_, exact.eigenvalues_, rtol=1e-5)
    assert_allclose(model.explained_variance_ratio_, exact.explained_variance_ratio_, rtol=1e-5)
    assert_allclose(model.transform(X), exact.transform(X), atol=1e-4 * abs(exact.transform(X)).max())


def test_tiny_components_give_new_rows_the_training_rows_scores():
    X, model = table(500, 1), KernelPCA(25, kernel="rbf", gamma=0.3)
    scores = model.fit_transform(X)
    assert 0 < model.eigenvalues_[model.eigenvalues_ > 0][-1] < 1e-10 * model.eigenvalues_[0]
    assert (np.linalg.norm(model.transform(X) - scores, axis=0) <= 1e-3 * np.linalg.norm(scores, axis=0)).all()


def test_a_tiny_gamma_approaches_pca():
    X = table(450)
    expected = 2e-14 * np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2
    assert_allclose(KernelPCA(5, kernel="rbf", gamma=1e-14).fit(X).eigenvalues_, expected, rtol=1e-9)


def test_repeated_eigenvalues_are_all_found():
    groups = np.repeat(np.eye(25), 20, axis=0)
    model = KernelPCA(30, kernel="rbf", gamma=50).fit(groups)
    assert_allclose(model.eigenvalues_, [20] * 24 + [0] * 6)
    assert not model.transform(groups)[:, 24:].any()


@pytest.mark.parametrize("tiles", [0, 2])
def test_recomputing_tiles_gives_the_same_bits(tiles):
    X, kernel, memory = table(700), Kernel("rbf", 0.3), 8 * TILE * TILE * tiles + 200_000
    (kept, scores), (recomputed, again) = fit_kernel(X, kernel, 5), fit_kernel(X, kernel, 5, memory=memory)
    assert (kept.plan.reason.code, recomputed.plan.reason.code) == ("kernel_route_kept", "kernel_route_recomputed")
    assert_array_equal(scores, again)
    with pytest.raises(InputError, match="Ask for a few components"):
        fit_kernel(X, kernel, None, memory=memory)


def test_landmarks_come_close_from_below():
    X = table(900, 3)
    exact, rough = KernelPCA(3, kernel="rbf"), KernelPCA(3, kernel="rbf", n_landmarks=150)
    assert_allclose(rough.fit_transform(X), exact.fit_transform(X), atol=0.02)
    assert rough.plan_.route == "nystrom"
    assert (rough.eigenvalues_ <= exact.eigenvalues_).all()
    assert_allclose(rough.explained_variance_ratio_, exact.explained_variance_ratio_, rtol=1e-3)


@pytest.mark.parametrize("landmarks", [None, 50])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_pre_images_keep_the_mean(kernel, landmarks):
    X = table(150, 3) + np.array([5, -3, 2])
    model = KernelPCA(3, kernel=kernel, gamma=0.03, fit_inverse_transform=True, alpha=0.01, n_landmarks=landmarks)
    back = model.inverse_transform(model.fit_transform(X))
    assert_allclose(back.mean(axis=0), X.mean(axis=0), rtol=1e-7)
    assert np.linalg.norm(back - X) < 0.35 * np.linalg.norm(X - X.mean(axis=0))


def test_pre_images_need_no_room_for_the_matrix():
    X, kernel = table(300, 3), Kernel("rbf", 0.3)
    scores = fit_kernel(X, kernel, 3)[1]
    direct, iterated = fit_preimage(scores, X, kernel, 0.1), fit_preimage(scores, X, kernel, 0.1, memory=0)
    assert_allclose(iterated.rows(scores), direct.rows(scores), atol=1e-7)


@pytest.mark.parametrize("n", [40, 420])
def test_a_precomputed_kernel_is_used_and_left_unchanged(n):
    X = table(n)
    matrix = np.exp(-0.2 * cdist(X, X, "sqeuclidean"))
    matrix.flags.writeable = False
    model = KernelPCA(3, kernel="precomputed", copy_X=False).fit(matrix)
    assert_allclose(model.transform(matrix[:9]), KernelPCA(3, kernel="rbf").fit_transform(X)[:9], atol=1e-8)
    with pytest.raises(InputError, match="similarities, not distances"):
        KernelPCA(3, kernel="precomputed").fit(cdist(X, X))


def test_a_function_gets_its_parameters(tmp_path):
    X = table(30)
    model = KernelPCA(2, kernel=lambda x, y, power: (x @ y) ** power, kernel_params={"power": 2})
    assert_allclose(model.fit_transform(X), KernelPCA(2, kernel="poly", degree=2, gamma=1, coef0=0).fit_transform(X))
    with pytest.raises(InputError, match="never code"):
        model.save(tmp_path / "model.npz")


@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed"])
def test_a_saved_model_gives_the_same_results(kernel, tmp_path):
    X = table(40) @ table(40).T if kernel == "precomputed" else table(40)
    model = KernelPCA(2, kernel=kernel, fit_inverse_transform=kernel != "precomputed").fit(X)
    model.save(tmp_path / "model.npz")
    loaded = eigenlens.load(tmp_path / "model.npz")
    assert_array_equal(loaded.transform(X), model.transform(X))
    if kernel != "precomputed":
        assert_array_equal(loaded.inverse_transform(X[:, :2]), model.inverse_transform(X[:, :2]))


@pytest.mark.parametrize(
    ("parameters", "data", "message"),
    [
        ({"kernel": "gauss"}, table(9), "one of linear"),
        ({"gamma": -1}, table(9), "'gamma'"),
        ({"n_components": 0.5}, table(9), "whole number"),
        ({"kernel": "precomputed"}, table(9), "square"),
        ({"kernel": "poly"}, table(9) * 1e200, "not finite"),
        ({"kernel": "rbf"}, [[1, 2], [3, np.nan]], "row 1, column 1"),
        ({"kernel": "rbf"}, scipy.sparse.csr_array([[1, 2], [3, np.inf]]), "row 1, column 1"),
    ],
)
def test_bad_input_is_explained(parameters, data, message):
    with pytest.raises(InputError, match=message):
        KernelPCA(**parameters).fit(data)
