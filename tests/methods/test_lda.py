import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from shared_data import dataset, reference
from sklearn.covariance import OAS
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.utils.estimator_checks import check_estimator

import eigenlens
from eigenlens import LDA, InputError
from eigenlens.methods.lda import pooling
from eigenlens.methods.lda import shrinkage as lda_shrinkage
from eigenlens.methods.lda.discriminant import fit_discriminant
from eigenlens.sources.stream import Piece, StreamSource


def classes(n=90, p=4, c=3, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.r_[np.arange(c), np.arange(c), rng.integers(c, size=n - 2 * c)])
    return (rng.standard_normal((n, p)) + rng.standard_normal((c, p))[y]) * rng.uniform(0.5, 3, p), y


def published(name):
    cells = np.char.strip(np.loadtxt(dataset(f"{name}.csv"), str, delimiter=",", skiprows=1), '"')
    return cells[:, :-1].astype(float), cells[:, -1], reference("lda")[name]


@pytest.mark.parametrize("solver", ["svd", "eigen"])
@pytest.mark.parametrize("name", ["iris", "wine"])
def test_equals_mass(name, solver):
    X, y, expected = published(name)
    model = LDA(solver).fit(X, y)
    signs = np.sign(np.sum(model.scalings_ * expected["scaling"], axis=0))
    assert_allclose(model.scalings_ * signs, expected["scaling"], rtol=1e-9)
    assert_allclose(model.transform(X[:5]) * signs, expected["scores_first5"], rtol=1e-9)
    assert_allclose(model.explained_variance_ratio_, expected["proportion_of_trace"], rtol=1e-10)
    assert_allclose(model.predict_proba(X), expected["posterior"], rtol=1e-8)
    assert_allclose(model.means_, expected["means"])
    assert_allclose(model.priors_, expected["prior"])
    assert model.predict(X).tolist() == expected["predictions"]


@pytest.mark.parametrize("name", ["iris", "wine"])
def test_leaving_one_out_equals_mass(name):
    X, y, expected = published(name)
    model = LDA(priors=expected["prior"])
    right = [model.fit(np.delete(X, i, 0), np.delete(y, i)).predict(X[[i]])[0] == y[i] for i in range(len(y))]
    assert np.mean(right) == pytest.approx(expected["leave_one_out_accuracy"])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [LDA(), LDA("eigen", "auto")], ids=repr)
def test_check_estimator(estimator):
    assert "passed" in {check["status"] for check in check_estimator(estimator)}


@pytest.mark.parametrize("shape", [(90, 4), (30, 70)])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"priors": [0.2, 0.7, 0.1]},
        {"solver": "lsqr", "shrinkage": 0.3},
        {"solver": "lsqr", "shrinkage": "auto", "priors": [0.2, 0.7, 0.1]},
        {"solver": "lsqr", "covariance_estimator": OAS()},
    ],
    ids=str,
)
def test_equals_scikit_learn_but_for_the_divisor(parameters, shape):
    (X, y), (new, _) = classes(*shape), classes(20, shape[1], seed=1)
    X[y == 0, 1] = 2
    model, peer = LDA(**parameters).fit(X, y), LinearDiscriminantAnalysis(**parameters).fit(X, y)

    def evidence(fitted):
        decisions = fitted.decision_function(new) - np.log(fitted.priors_)
        return decisions - decisions[:, :1]

    divisor = len(X)
    if "solver" not in parameters:  # it differs between versions, and shows in the spread of the scores
        scores = peer.transform(X)[:, 0]
        divisor = round(sum(scores[y == code].var() * np.sum(y == code) for code in range(3)))
        assert divisor in (len(X), len(X) - 3)
    assert_allclose(evidence(model), evidence(peer) * (len(X) - 3) / divisor, rtol=1e-7)
    assert_allclose(model.decision_function(new), new @ model.coef_.T + model.intercept_)
    if "solver" in parameters:
        assert_allclose(model.covariance_, peer.covariance_, atol=1e-12)
    else:
        assert_allclose(model.explained_variance_ratio_, peer.explained_variance_ratio_)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(30, 200), st.integers(1, 8), st.integers(2, 7), st.integers(0, 99))
def test_scores_are_white_within_classes_in_any_units(n, p, c, seed):
    X, y = classes(n, p, c, seed)
    scores = LDA().fit_transform(X, y)
    residuals = scores - np.array([scores[y == code].mean(axis=0) for code in range(c)])[y]
    assert_allclose(residuals.T @ residuals / (n - c), np.eye(min(p, c - 1)), atol=1e-9)
    units = 10.0 ** np.random.default_rng(seed).integers(-100, 100, p)
    assert_allclose(abs(LDA().fit_transform(X * units, y)), abs(scores), atol=1e-8)


@pytest.mark.parametrize("shape", [(90, 4), (30, 70)])
def test_a_large_mean_changes_nothing(shape):
    X, y = classes(*shape)
    X = (X + 1e9) - 1e9
    assert_allclose(LDA().fit(X + 1e9, y).predict_log_proba(X + 1e9), LDA().fit(X, y).predict_log_proba(X), atol=1e-8)


def test_constant_and_repeated_columns_change_nothing():
    X, y = classes()
    more = np.column_stack([X, np.full(len(X), 0.1), X[:, 0] - X[:, 1]])
    assert_allclose(LDA().fit(more, y).predict_proba(more), LDA().fit(X, y).predict_proba(X), atol=1e-10)


def test_a_distant_class_does_not_hide_the_difference_between_others():
    X, y = classes()
    X[y == 1, 2] += 30
    X[y == 0, 0] += 1e8
    assert LDA().fit(X, y).score(X, y) == 1


def test_a_table_split_over_threads_gives_the_pooled_covariance():
    X, y = classes(40_000, 20, 2)
    expected = sum(np.cov(X[y == code].T, bias=True) * np.mean(y == code) for code in (0, 1))
    assert_allclose(LDA(store_covariance=True).fit(X, y).covariance_, expected, atol=1e-12)


@pytest.mark.parametrize("shrinkage", [None, 0.3])
@pytest.mark.parametrize(("n", "p", "c"), [(1500, 70, 300), (40, 60, 9), (30, 60, 14)])
def test_small_classes_taken_together_equal_each_by_itself(monkeypatch, n, p, c, shrinkage):
    X, y = classes(n, p, c)
    y[: n // 2] = 0  # a large class among them, and some of one row
    monkeypatch.setattr(pooling, "GROUP_CELLS", 1)
    together = LDA("eigen", shrinkage).fit(X + 1e6, y)
    monkeypatch.setattr(pooling, "SMALL_CLASS", 0.1)
    alone = LDA("eigen", shrinkage).fit(X + 1e6, y)
    pooled = sum(np.cov(X[y == code].T, ddof=0) * np.mean(y == code) for code in np.unique(y) if sum(y == code) > 1)
    shrunk = pooled + (shrinkage or 0) * (np.eye(p) * pooled.trace() / p - pooled)
    assert_allclose(together.covariance_, shrunk, atol=1e-8)
    assert_allclose(together.predict_proba(X + 1e6), alone.predict_proba(X + 1e6), atol=1e-7)


class Pieces(StreamSource):
    """A stream that counts its passes, and cannot be loaded."""

    def __init__(self, X, cuts, kind=np.asarray):
        super().__init__(*X.shape, X.dtype, X.size)
        self.parts, self.passes = [kind(part) for part in np.split(X, sorted(cuts))], 0

    def pieces(self):
        self.passes += 1
        return [Piece(part.shape[0], lambda part=part: part) for part in self.parts]

    def gathered(self):
        return self


@settings(max_examples=25)
@given(
    st.integers(0, 99),
    st.lists(st.integers(0, 6000), max_size=6),
    st.sampled_from([0.0, 0.3, "auto"]),
    st.sampled_from([np.asarray, scipy.sparse.csr_array]),
)
def test_a_stream_gives_the_fit_in_memory(seed, cuts, shrinkage, kind):
    X, y = classes(6000, 20, 5, seed)
    X[:, 1] += X[:, 0]
    y[: 700 * (seed % 5)], y[-9:] = 3, -1
    X[:, 2] = 0.1 * y + 0.3  # constant within classes
    X[:, 3] += 1e6
    options = {"shrinkage": shrinkage, "priors": np.full(5, 0.2), "pool_by_priors": bool(seed % 2)}
    stream = Pieces(X, cuts, kind)
    streamed, held = (fit_discriminant(data, y, np.arange(5), **options) for data in (stream, X))
    assert stream.passes == (2 if shrinkage == "auto" else 1)
    assert streamed.rank == held.rank and streamed.within.spreads[2] == 0
    assert_allclose(streamed.within.covariance(), held.within.covariance(), rtol=1e-10, atol=1e-12)
    assert_allclose(streamed.model.transform(X), held.model.transform(X), atol=1e-8)


def test_a_stream_is_shrunk_a_few_classes_at_a_time_if_memory_is_short(monkeypatch):
    monkeypatch.setattr(lda_shrinkage, "ROOM_FOR_CLASSES", 0)
    X, y = classes()
    stream = Pieces(X, [1, 40])
    assert_allclose(LDA(shrinkage="auto").fit(stream, y).coef_, LDA(shrinkage="auto").fit(X, y).coef_)
    assert stream.passes == 6


def test_a_stream_names_its_bad_cell_and_a_wide_one_must_fit_in_memory():
    X, y = classes()
    X[70, 2] = np.nan
    with pytest.raises(InputError) as held:
        LDA().fit(X, y)
    with pytest.raises(InputError) as streamed:
        LDA().fit(Pieces(X, [30, 60]), y)
    assert str(streamed.value) == str(held.value)
    X, y = classes(20, 30)
    with pytest.raises(InputError, match="needs the rows in this machine's memory"):
        LDA().fit(Pieces(X, [5]), y)


def test_many_features_need_no_covariance_matrix():
    X, y = classes(40, 60_000)
    assert LDA(shrinkage="auto").fit(X[:30], y[:30]).score(X[30:], y[30:]) == 1


@pytest.mark.parametrize("shrinkage", ["auto", 1])
def test_two_rows_of_each_class_use_every_feature(shrinkage):
    X, y = classes(60, 300)
    pairs = np.concatenate([np.flatnonzero(y == code)[:2] for code in range(3)])
    first, second = X[pairs[::2]], X[pairs[1::2]]
    variances = np.mean((first - second) ** 2, axis=0) if shrinkage == "auto" else 1
    nearest = np.sum((X[:, None] - (first + second) / 2) ** 2 / variances, axis=2).argmin(axis=1)
    assert_array_equal(LDA(shrinkage=shrinkage).fit(X[pairs], y[pairs]).predict(X), nearest)


def test_sparse_and_frames_equal_arrays_and_survive_saving(tmp_path):
    pd = pytest.importorskip("pandas")
    X, y = classes()
    names, frame = np.array(["甲", "b", "c"])[y], pd.DataFrame(X, columns=list("wxyz"))
    expected = LDA().fit(X, names).predict_proba(X)
    assert_allclose(LDA().fit(scipy.sparse.csc_array(X), names).predict_proba(scipy.sparse.csr_array(X)), expected)
    LDA().fit(frame, pd.Series(names, dtype="category")).save(tmp_path / "model.npz")
    loaded = eigenlens.load(tmp_path / "model.npz")
    assert_allclose(loaded.predict_proba(frame[list("zyxw")]), expected)
    assert_array_equal(loaded.classes_, ["b", "c", "甲"])


def with_nan(X):
    X = X.copy()
    X[57, 2] = np.nan
    return X


@pytest.mark.parametrize(
    ("parameters", "change", "message"),
    [
        ({}, lambda X, y: (with_nan(X), y), "row 57, column 2"),
        ({}, lambda X, y: (X, y[1:]), "90 rows and y has 89"),
        ({}, lambda X, y: (X, y * 0), "only one class"),
        ({}, lambda X, y: (X, np.arange(90)), "more than the number of classes"),
        ({}, lambda X, y: (X, X[:, 0]), "continuous"),
        ({}, lambda X, y: (X, np.array(["a", None, "b"] * 30)), "missing .* row 1"),
        ({}, lambda X, y: (np.eye(3)[y], y), "No feature varies"),
        ({}, lambda X, y: (X * 1e200, y), "Change its units"),
        ({"priors": [0.5, 0.5]}, lambda X, y: (X, y), "each of the 3 classes"),
        ({"n_components": 3}, lambda X, y: (X, y), "here 2"),
        ({"shrinkage": 2}, lambda X, y: (X, y), "from 0 to 1"),
    ],
)
def test_bad_input_is_explained(parameters, change, message):
    with pytest.raises(InputError, match=message):
        LDA(**parameters).fit(*change(*classes()))
