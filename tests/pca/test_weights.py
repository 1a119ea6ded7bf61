"""Whole weights must give the fit of the repeated rows, on every route and storage."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from planted import KINDS, Case, assert_keeps_promise, planted
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from storage import DEVICES, FILES, PARTITIONED, on_host

import eigenlens
from eigenlens import PCA, InputError
from eigenlens.blocks.base import FLOAT32, FLOAT64, INT16
from eigenlens.pca.fit import decompose
from eigenlens.solvers.planner import Attempt
from eigenlens.sources import memory
from eigenlens.sources.inputs import as_source
from eigenlens.sources.weights import RowWeights


def counts(n, seed=0):
    return np.random.default_rng(seed).integers(0, 4, n)


def table_of(n, p, seed=0):
    return planted(np.random.default_rng(seed), n, 5 / np.arange(1, p + 1)) + 3


def assert_as_repeated(model, case, weights, scores=None, center=True):
    repeated = case._replace(table=np.repeat(case.table, weights, axis=0))
    assert_keeps_promise(model, repeated, None if scores is None else np.repeat(scores, weights, axis=0), center)


def assert_same_fit(found, expected, within=1e-9):
    for name in "explained_variance_", "explained_variance_ratio_", "singular_values_", "mean_", "components_":
        assert_allclose(getattr(found, name), getattr(expected, name), within, within, err_msg=name)


@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("shape", [(48, 12), (600, 40), (60, 200)], ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_hard_tables_keep_the_promise(kind, shape, storage):
    case = KINDS[kind](np.random.default_rng(1), *shape)
    weights = counts(len(case.table))
    pca = PCA(case.k, scale=case.scale)
    scores = pca.fit_transform(storage(case.table), sample_weight=weights)
    assert_as_repeated(pca.decomposition_, case, weights, scores)


ROUTES = {
    "covariance": [Attempt("covariance")],
    "float32": [Attempt("covariance", FLOAT32)],
    "int16": [Attempt("covariance", INT16)],
    "svd": [Attempt("svd")],
    "krylov": [Attempt("krylov", width=8)],
    "krylov in float32": [Attempt("krylov", FLOAT32, width=8), Attempt("krylov", width=8)],
    "gram": [Attempt("gram", FLOAT64, True)],
    "gram in float32": [Attempt("gram", FLOAT32, True)],
    "wide svd": [Attempt("svd", FLOAT64, True)],
    "wide krylov": [Attempt("krylov", FLOAT64, True, width=8)],
}


@pytest.mark.parametrize("compiled", [False, True], ids=["numpy", "compiled"])
@pytest.mark.parametrize("storage", [np.asarray, np.asfortranarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("route", ROUTES)
def test_every_route(route, storage, compiled, monkeypatch):
    monkeypatch.setattr("eigenlens.pca.fit.SMALL_CELLS", 0)
    if compiled:
        monkeypatch.setattr(memory, "_compile_from", [0, 0, 0, 0])
    attempts = ROUTES[route]
    table = table_of(900, 203)
    if storage is scipy.sparse.csr_array:
        table *= np.random.default_rng(0).random(table.shape) < 0.03
    table = table.astype(np.float64 if attempts[0].precision == FLOAT64 else np.float32)
    table = table.T.copy() if attempts[0].transposed else table
    weights = counts(len(table)) + compiled  # without zeros, the solver's own scores are used
    if attempts[0].precision == INT16 and (storage is scipy.sparse.csr_array or not memory.has_integer_dots()):
        pytest.skip("integers are for dense rows, on a processor with their dot products")
    source, row_weights = as_source(storage(table)), RowWeights.of(weights)
    model, scores = decompose(source, 3, weights=row_weights, keep_scores=True, attempts=attempts)
    assert_as_repeated(model, Case(table, 3), weights, scores)


def test_a_search_from_a_sample(monkeypatch):
    monkeypatch.setattr("eigenlens.solvers.planner._direct_cost", lambda problem: 1e30)
    rng = np.random.default_rng(0)
    table = (planted(rng, 48_000, [30, 20], 100) + rng.standard_normal((48_000, 100))).astype(np.float32)
    weights = 1 + (table[:, 0] > 2)
    pca = PCA(2)
    scores = pca.fit_transform(table, sample_weight=weights)
    assert pca.plan_.route == "sampled"
    assert_as_repeated(pca.decomposition_, Case(table, 2), weights, scores)


@pytest.mark.parametrize("values", [3, 5000])
def test_bytes_stay_in_integers_unless_the_weights_have_many_values(values, monkeypatch):
    monkeypatch.setattr(memory, "_compile_from", [0, 0, 0, 0])
    table = np.clip(table_of(8000, 100) * 30, 0, 255).astype(np.uint8)
    weights = np.random.default_rng(0).integers(0, values, 8000) * 1.7
    pca = PCA(3).fit(table, sample_weight=weights)
    assert (pca.plan_.precision == "uint8") == (values == 3 and memory.has_integer_dots())
    covariance = np.cov(table.T, aweights=weights, ddof=0) * weights.sum() / (weights.sum() - 1)
    assert_allclose(pca.explained_variance_, np.linalg.eigvalsh(covariance)[::-1][:3], 1e-9)


def frame(table, folder):
    return pd.DataFrame(table).add_prefix("x")


@pytest.mark.parametrize("shape", [(300, 14), (30, 80)], ids=str)
@pytest.mark.parametrize("storage", [frame, *FILES, *PARTITIONED, *DEVICES])
def test_every_storage(storage, shape, tmp_path):
    table, weights = table_of(*shape), counts(shape[0])
    weights[: shape[0] // 7] = 0  # whole chunks of them
    pca = PCA(4, scale=True)
    scores = pca.fit_transform(storage(table, tmp_path), sample_weight=weights)
    assert_as_repeated(pca.decomposition_, Case(table, 4, True), weights, on_host(scores))
    for length in shape[0] - 1, shape[0] + 1:
        with pytest.raises(InputError, match=f"sample_weight has {length} weights"):
            PCA(2).fit(storage(table, tmp_path), sample_weight=np.ones(length))


@pytest.mark.parametrize(
    "options",
    [
        {"whiten": True},
        {"center": False},
        {"scale": "pareto", "n_components": 0.9},
        *({"n_components": rule} for rule in ("mle", "parallel", "kaiser", "gavish-donoho", "elbow", "cumulative")),
    ],
    ids=str,
)
def test_options_and_rules_see_repeated_rows(options):
    table, weights = table_of(90, 15), counts(90) * 2
    repeated = np.repeat(table, weights, axis=0)
    found, expected = PCA(**options), PCA(**options).fit(repeated)
    assert_allclose(found.fit_transform(table, sample_weight=weights), expected.transform(table), atol=1e-9)
    assert_same_fit(found, expected)
    assert_allclose(found.score_samples(table), expected.score_samples(table))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(3, 150), st.integers(2, 40), st.floats(0, 6), st.booleans(), st.integers(0, 999))
def test_any_weights_give_numpys_weighted_covariance(n, p, unevenness, is_sparse, seed):
    table, weights = table_of(n, p, seed), 1 + np.random.default_rng(seed).lognormal(0, unevenness, n)
    covariance = np.cov(table.T, aweights=weights, ddof=0) * weights.sum() / (weights.sum() - 1)
    pca = PCA(2).fit(scipy.sparse.csr_array(table) if is_sparse else table, sample_weight=weights)
    expected = np.linalg.eigvalsh(covariance)[::-1][:2]
    assert_allclose(pca.explained_variance_, expected, 1e-8, 1e-12 * expected[0])
    assert_allclose(pca.mean_, np.average(table, axis=0, weights=weights), 1e-11, 1e-11)


@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("shape", [(30, 6), (3000, 20), (9000, 20), (60, 300)], ids=str)
def test_a_row_of_weight_zero_is_absent_whatever_it_holds(shape, storage):
    table, weights = table_of(*shape), 1 + np.random.default_rng(0).random(shape[0])
    table[:, 2], table[:, 3] = 0.1, table[:, 3] + 1e5
    absent = np.arange(shape[0]) % 3 != 1
    table[absent], weights[absent] = 1e30, 0
    table[0] = 0
    found = PCA(3, scale=True).fit(storage(table), sample_weight=weights)
    assert_same_fit(found, PCA(3, scale=True).fit(table[~absent], sample_weight=weights[~absent]), 1e-8)
    assert found.decomposition_.column_spreads[2] == 0 and found.n_samples_ == (~absent).sum()


@pytest.mark.parametrize("total", [1e-300, 0.5, 1, 1 + 1e-15, 20])
def test_weights_that_average_under_one_are_scaled_to_that(total):
    table, weights = table_of(50, 6), np.random.default_rng(0).random(50)
    found = PCA().fit(table, sample_weight=weights * (total / weights.sum()))
    assert_same_fit(found, PCA().fit(table, sample_weight=weights / weights.mean()))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -2, 1, 1], "is -2 for row 1 .* cannot be negative"),
        ([1, 1, np.nan, 1], "is nan for row 2"),
        ([1, 1, None, 1], "is nan for row 2"),
        (np.ma.masked_equal([1, 1, 9, 1], 9), "is nan for row 2"),
        ([np.inf, 1, 1, 1], "is inf for row 0"),
        ([0, 0, 0, 0], "Every weight .* is zero"),
        ([0, 0, 5, 0], "Only 1 sample has a weight above zero"),
        ([1, 1, 1], "3 weights, and the data has 4 rows"),
        (np.ones((4, 1)), r"shape \(4, 1\)"),
        (list("abcd"), "other than real numbers"),
    ],
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(InputError, match=message):
        PCA().fit(table_of(4, 3), sample_weight=weights)


def test_zero_weights_leave_null_components_where_a_number_is_asked_for():
    pca = PCA(5).fit(table_of(6, 9), sample_weight=[0, 1.5, 0, 1, 2, 0])
    assert (pca.explained_variance_ > 0).tolist() == [True, True, False, False, False]


def test_a_bad_cell_is_refused_in_a_row_of_weight_zero_too():
    table = table_of(20, 3)
    table[4, 1] = np.nan
    with pytest.raises(InputError, match="NaN"):
        PCA().fit(table, sample_weight=np.arange(20) != 4)


def test_a_pipeline_routes_the_weights():
    table, weights = table_of(60, 5), counts(60)
    with config_context(enable_metadata_routing=True):
        pca = PCA(2).set_fit_request(sample_weight=True)
        make_pipeline(pca, Ridge().set_fit_request(sample_weight=False)).fit(table, table[:, 0], sample_weight=weights)
    assert_same_fit(pca, PCA(2).fit(np.repeat(table, weights, axis=0)))


def test_a_saved_model_holds_no_weight(tmp_path):
    table = table_of(77, 5)
    pca = PCA(2).fit(table, sample_weight=counts(77))
    pca.save(tmp_path / "model.npz")
    assert_same_fit(eigenlens.load(tmp_path / "model.npz"), pca, 0)
    assert not any(77 in array.shape for array in np.load(tmp_path / "model.npz").values())
