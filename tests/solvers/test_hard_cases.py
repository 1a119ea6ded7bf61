"""The accuracy promise on every storage."""

import numpy as np
import pytest
import scipy.sparse
import storage
from planted import KINDS, Case, assert_keeps_promise, planted

from eigenlens import PCA, IncrementalPCA
from eigenlens.errors import BadCellError
from eigenlens.pca.fit import fit_with_scores

EVERY_STORAGE = storage.FILES + storage.PARTITIONED + storage.DEVICES


def case_of(kind, n, p):
    return KINDS[kind](np.random.default_rng(len(kind)), n, p)


@pytest.mark.parametrize(
    ("kind", "store"),
    [(kind, store) for kind in KINDS for store in EVERY_STORAGE if store is not storage.csv or "float32" not in kind],
)
def test_the_promise_holds(kind, store, tmp_path):
    case = case_of(kind, 400, 14)
    if store is storage.csv:  # text is read as float64
        case = case._replace(table=case.table.astype(np.float64))
    model, scores = fit_with_scores(store(case.table, tmp_path), case.k, scale=case.scale)
    assert_keeps_promise(model, case, storage.on_host(scores))


@pytest.mark.parametrize("store", [storage.npy, storage.dask_array, *storage.DEVICES])
@pytest.mark.parametrize("kind", ["large mean", "condition 1e6", "low rank, float32", "mixed units, scaled"])
def test_the_promise_holds_on_wide_tables(kind, store, tmp_path):
    case = case_of(kind, 40, 150)
    model, scores = fit_with_scores(store(case.table, tmp_path), case.k, scale=case.scale)
    assert_keeps_promise(model, case, storage.on_host(scores))


@pytest.mark.parametrize("store", [storage.npy, storage.h5ad_sparse])
@pytest.mark.parametrize("kind", ["large mean", "condition 1e6", "low rank, float32", "mostly zeros, float32, scaled"])
def test_a_covariance_too_large_for_the_budget_is_never_formed(kind, store, tmp_path, monkeypatch):
    monkeypatch.setattr("eigenlens.sources.base.LEAST_WORKSPACE", 0)
    case = case_of(kind, 450, 400)
    model, scores = fit_with_scores(store(case.table, tmp_path), case.k, scale=case.scale)
    assert model.plan.route == "krylov"
    assert_keeps_promise(model, case, scores)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("shape", [(700, 14), (30, 60), (4000, 14)])
@pytest.mark.parametrize("kind", KINDS)
def test_the_promise_holds_in_batches(kind, shape, form, monkeypatch):
    if shape[0] > 1000:  # as in a long stream, where batches go by their scatter if they can
        monkeypatch.setattr("eigenlens.pca.incremental.SMALL_CELLS", 0)
    case = case_of(kind, *shape)
    model = IncrementalPCA(case.k, scale=case.scale)
    for chunk in storage.chunks_of(case.table):
        model.partial_fit(form(chunk))
    assert_keeps_promise(model._decomposition, case, model.transform(case.table))


@pytest.mark.parametrize("store", EVERY_STORAGE)
def test_a_bad_cell_is_named_by_its_place_in_the_whole_table(store, tmp_path):
    table = planted(np.random.default_rng(0), 700, np.ones(8))
    table[650, 6] = np.nan
    with pytest.raises(BadCellError, match=r"NaN at row 650, column (6|'x6'|'6')"):
        PCA(2).fit(store(table, tmp_path))


@pytest.mark.parametrize("store", EVERY_STORAGE)
def test_two_fits_give_the_same_bits(store, tmp_path):
    data = store(planted(np.random.default_rng(0), 3000, np.linspace(3, 1, 8)), tmp_path)
    np.testing.assert_array_equal(PCA(3).fit(data).components_, PCA(3).fit(data).components_)


@pytest.mark.parametrize("store", EVERY_STORAGE)
def test_without_centring(store, tmp_path):
    case = Case(planted(np.random.default_rng(0), 700, np.linspace(3, 1, 8)) + 2, 3)
    assert_keeps_promise(PCA(3, center=False).fit(store(case.table, tmp_path))._decomposition, case, center=False)


@pytest.mark.parametrize("store", [np.asarray, *storage.DEVICES])
@pytest.mark.parametrize("rows", [20_011, 30_011])
def test_float32_sums_of_like_terms_do_not_drift(store, rows):
    table = np.where(np.random.default_rng(0).random((rows, 90)) > 0.4, 2, 3.3).astype(np.float32)
    model, _ = fit_with_scores(store(table), 3, scale=True)
    spreads = table.std(axis=0, ddof=1, dtype=np.float64)
    np.testing.assert_allclose(model.column_spreads, spreads, rtol=1e-6)
    np.testing.assert_allclose(model.mean, table.mean(axis=0, dtype=np.float64), rtol=0, atol=1e-6)
