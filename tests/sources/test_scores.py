"""Scores that are added up over ranges of columns equal those of the dense rows."""

import numpy as np
import pytest
import scipy.sparse

from eigenlens import PCA
from eigenlens.sources import memory


@pytest.fixture(autouse=True)
def threads_for_small_tables(monkeypatch):
    monkeypatch.setattr(memory, "CELLS_A_THREAD", 100)
    monkeypatch.setattr(memory, "ENTRIES_A_THREAD", 10)


def thinned(n, p, dtype=np.float64):
    rng = np.random.default_rng(0)
    return (rng.lognormal(size=(n, p)) * (rng.random((n, p)) < 0.3)).astype(dtype)


def expected(model, table):
    centred = table - table.mean(axis=0, dtype=np.longdouble)
    return centred / (1 if model.scale_ is None else model.scale_) @ model.components_.T


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, scipy.sparse.csc_array, scipy.sparse.csc_matrix])
@pytest.mark.parametrize("shape", [(200, 30), (40, 900)])
def test_they_equal_the_product(shape, form, scale, dtype):
    table = thinned(*shape, dtype)
    model = PCA(4, scale=scale).fit(table)
    scores = model.transform(form(table))
    assert type(scores) is np.ndarray and scores.dtype == model.components_.dtype
    np.testing.assert_allclose(scores, expected(model, table), atol=1e3 * np.finfo(scores.dtype).eps)


def test_a_full_column_far_from_zero_keeps_its_digits():
    table = thinned(200, 30)
    table[:, 3] += 2.0**40
    model = PCA(4).fit(table)
    np.testing.assert_allclose(model.transform(scipy.sparse.csc_array(table)), model.transform(table), atol=1e-12)


def test_one_zero_in_a_far_float32_column_leaves_the_other_rows_their_digits():
    table = thinned(200, 30, np.float32)
    table[:, 3] += 1e5
    model, changed = PCA(4).fit(table), table.copy()
    changed[0, 3] = 0
    np.testing.assert_allclose(
        model.transform(scipy.sparse.csc_array(changed))[1:], model.transform(table)[1:], atol=1e-4
    )


def test_repeated_entries_are_added_and_left_as_they_were():
    table = thinned(200, 30)
    model, once = PCA(4).fit(table), scipy.sparse.csc_array(table)
    twice = scipy.sparse.csc_array((once.data.repeat(2) / 2, once.indices.repeat(2), 2 * once.indptr), once.shape)
    np.testing.assert_allclose(model.transform(twice), expected(model, table), atol=1e-12)
    assert twice.nnz == 2 * once.nnz


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csc_array])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_cell_is_named(form, bad):
    table = thinned(40, 900)
    model = PCA(4).fit(table)
    table[31, 700] = bad
    with pytest.raises(ValueError, match="row 31, column 700 "):
        model.transform(form(table))
