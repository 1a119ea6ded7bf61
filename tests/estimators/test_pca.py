import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
import sklearn.decomposition
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from planted import Case, assert_keeps_promise, planted
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from eigenlens import PCA
from eigenlens.estimators.pca import SOLVERS
from eigenlens.pca.fit import fit_with_scores

RNG = np.random.default_rng(0)
TABLE = planted(RNG, 400, [9, 7, 5, 3, 2, 1]) * np.arange(1, 7) + 50


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("k", [2, 0.9, "mle", None])
def test_attributes_and_methods_equal_scikit_learns_exact_solver(k, whiten):
    ours, theirs = (
        PCA(k, whiten=whiten).fit(TABLE),
        sklearn.decomposition.PCA(k, whiten=whiten, svd_solver="full").fit(TABLE),
    )
    for name in (name for name in vars(theirs) if name.endswith("_")):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-10, atol=1e-12, err_msg=name)
    scores = theirs.transform(TABLE)
    assert_allclose(ours.transform(TABLE), scores, atol=1e-10)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-10)


@pytest.mark.parametrize("options", [{}, {"whiten": True}, {"scale": True}, {"scale": "pareto"}])
def test_the_likelihood_is_that_of_the_models_gaussian(options):
    model = PCA(3, **options).fit(TABLE)
    gaussian = scipy.stats.multivariate_normal(model.mean_, model.get_covariance())
    assert_allclose(model.score_samples(TABLE), gaussian.logpdf(TABLE))
    assert_allclose(model.score_samples(scipy.sparse.csr_array(TABLE)), gaussian.logpdf(TABLE))
    assert_allclose(model.get_precision() @ model.get_covariance(), np.eye(6), atol=1e-12)
    everything = PCA(**options).fit(TABLE)
    assert_allclose(everything.get_covariance(), np.cov(TABLE.T))
    assert_allclose(everything.inverse_transform(everything.transform(TABLE)), TABLE)


@pytest.mark.parametrize("rows", [100, 20_000])
def test_the_noise_variance_survives_a_dominant_column(rows):
    table = np.random.default_rng(1).standard_normal((rows, 5)) * [1e10, 1, 1, 1, 1]
    exact = np.linalg.svd(table - table.mean(axis=0), compute_uv=False) ** 2 / (rows - 1)
    assert PCA(1).fit(table).noise_variance_ == pytest.approx(exact[1:].mean(), rel=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rows", [40, 5000])
def test_null_components_whiten_to_zero(rows, dtype):
    base = np.random.default_rng(2).standard_normal((rows, 3)).astype(dtype)
    table = np.c_[base, base[:, 0] + base[:, 1], np.full(rows, 7, dtype)]
    model = PCA(whiten=True)
    scores = model.fit_transform(table)
    assert not model.explained_variance_[3:].any()
    assert not scores[:, 3:].any()
    assert not model.components_[:3, 4].any()
    assert_allclose(np.cov(scores[:, :3].T), np.eye(3), atol=1e-5)


def test_small_real_components_of_float32_data_are_not_null():
    table = (np.random.default_rng(3).standard_normal((3000, 3)) * [1e3, 1, 1e-3]).astype(np.float32)
    assert PCA().fit(table).explained_variance_ == pytest.approx([1e6, 1, 1e-6], rel=0.1)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csc_array])
def test_every_solver_takes_a_fraction_and_keeps_the_promise(solver, storage):
    case = Case(planted(np.random.default_rng(4), 600, np.arange(1, 81) ** -0.1) + 1e6, 0.3)
    assert_keeps_promise(PCA(0.3, svd_solver=solver).fit(storage(case.table)).decomposition_, case)


def test_attributes_that_users_set_are_used():
    model = PCA(3).fit(TABLE)
    scores = model.transform(TABLE)
    model.components_ = -model.components_[:2]
    assert_allclose(model.transform(TABLE), -scores[:, :2])
    model.mean_[:] = 0
    assert_allclose(model.transform(TABLE), TABLE @ model.components_.T)
    rebuilt = PCA()
    rebuilt.components_, rebuilt.mean_ = model.components_, np.zeros(1)
    assert_allclose(rebuilt.transform(TABLE), TABLE @ model.components_.T)


def test_a_model_saved_by_joblib_keeps_the_fine_part_of_its_mean(tmp_path):
    table = (TABLE * 10).astype(np.int64) + 17 * 10**17
    model = PCA(2).fit(table)
    joblib.dump(model, tmp_path / "model")
    assert np.array_equal(joblib.load(tmp_path / "model").transform(table), model.transform(table))


def test_in_a_grid_search_with_frames_out():
    frame = pd.DataFrame(TABLE, columns=list("abcdef"), index=np.arange(400) + 5)
    search = GridSearchCV(make_pipeline(PCA(scale=True), Ridge()), {"pca__n_components": [1, 6]}).fit(frame, frame.c)
    assert search.best_params_ == {"pca__n_components": 6}
    model = clone(PCA(2)).set_output(transform="pandas")
    scores = model.fit_transform(frame)
    assert list(scores.columns) == ["pca0", "pca1"]
    assert scores.index.equals(frame.index)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(model)).transform(frame), scores)


def test_an_unfitted_model_says_so():
    for method in "transform", "inverse_transform", "score":
        with pytest.raises(NotFittedError):
            getattr(PCA(), method)(TABLE)


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    n=st.integers(2, 300),
    p=st.integers(1, 90),
    share=st.floats(0, 1),
    condition=st.floats(0, 12),
    mean=st.sampled_from([0, 1, 1e3, 1e8]),
    dtype=st.sampled_from([np.float32, np.float64]),
    scale=st.sampled_from([False, True, "pareto"]),
)
def test_small_tables_get_machine_precision(seed, n, p, share, condition, mean, dtype, scale):
    table = planted(np.random.default_rng(seed), n, np.logspace(0, -condition, p))
    case = Case(
        (table * 100 + (mean if dtype == np.float64 else min(mean, 1e3))).astype(dtype),
        1 + int(share * (min(n, p) - 1)),
        scale,
    )
    model, scores = fit_with_scores(case.table, case.k, scale=scale)
    assert_keeps_promise(model, case, scores, tol=1e-11)


@given(seed=st.integers(0, 10**6), n=st.integers(5, 3000))
def test_tied_signs_do_not_depend_on_row_order(seed, n):
    table = planted(np.random.default_rng(seed), n, [2, 1])
    axes = PCA(scale=True).fit(table).components_
    assert (axes[:, 0] > 0).all()
    assert_allclose(PCA(scale=True).fit(table[::-1]).components_, axes, atol=1e-9)
