"""Every way of holding a table gives the same answer, and every bad one a message that names the place."""

import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from planted import Case, assert_keeps_promise, planted

from eigenlens import PCA, InputError
from eigenlens.blocks.backend import Device
from eigenlens.blocks.scatter import DeviceMatrix, set_diagonal
from eigenlens.pca import fit as pca
from eigenlens.pca.fit import fit_with_scores
from eigenlens.sources import frames, memory

NAMES = [f"c{j}" for j in range(11)]
FRAMES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}


@pytest.fixture(params=["tiny", "small", "numpy", "compiled"])
def table(request, monkeypatch):
    monkeypatch.setattr(memory, "repays_compiling", lambda *_: request.param == "compiled")
    monkeypatch.setattr(memory, "CELLS_A_THREAD", 1000)
    monkeypatch.setattr(frames, "ROWS_READ_IN_PLACE", 1000)
    monkeypatch.setattr(frames, "CELLS_READ_IN_PLACE", 0)
    if request.param in ("numpy", "compiled"):
        monkeypatch.setattr(pca, "COPIED_CELLS", 0)
    rows = 60 if request.param == "tiny" else 1500
    return np.round(planted(np.random.default_rng(0), rows, np.linspace(12, 2, 11)) + 60)


def columns_of(table):
    return {name: table[:, j].copy() for j, name in enumerate(NAMES)}


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "i4", "i8", "u8", "f2", "f4", "g", ">f8", ">i4", "O"])
def test_any_real_type(table, dtype):
    stored = (table > 60 if dtype == "?" else table).astype(dtype)
    model, scores = fit_with_scores(stored, 3)
    assert_keeps_promise(model, Case(stored, 3), scores)
    assert scores.dtype == model.axes.dtype


@pytest.mark.parametrize("stored", [pd.DataFrame, scipy.sparse.csr_array])
def test_long_doubles_in_a_frame_or_a_sparse_matrix(stored):
    table = np.random.default_rng(0).normal(size=(30_000, 8)) * np.arange(1, 9)
    assert_keeps_promise(fit_with_scores(stored(table.astype("g")), 3)[0], Case(table, 3))


def read_only(table, _):
    table.flags.writeable = False
    return table


def mapped(table, folder):
    np.save(folder / "table.npy", table)
    return np.load(folder / "table.npy", mmap_mode="r")


def unaligned(table, _):
    return np.frombuffer(b"\0" + table.tobytes(), offset=1).reshape(table.shape)


def split_entries(table, _):
    whole = scipy.sparse.csr_array(table)
    return scipy.sparse.csr_array((whole.data.repeat(2) / 2, whole.indices.repeat(2), whole.indptr * 2), whole.shape)


HOLDERS = {
    "strided": lambda table, _: table.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "reversed": lambda table, _: table[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "mapped": mapped,
    "unaligned": unaligned,
    "lists": lambda table, _: table.tolist(),
    "nothing masked": lambda table, _: np.ma.masked_greater(table, 1e9),
    "csc": lambda table, _: scipy.sparse.csc_matrix(table),
    "coo of integers": lambda table, _: scipy.sparse.coo_array(table.astype(np.int16)),
    "duplicate entries": split_entries,
    "pandas, one block": lambda table, _: pd.DataFrame(table),
    "pandas, nullable": lambda table, _: pd.DataFrame(columns_of(table)).convert_dtypes(),
    "pandas, mixed types": lambda table, _: pd.DataFrame(columns_of(table)).astype({"c1": "i4", "c2": "f4"}),
    "pandas, repeated names": lambda table, _: pd.DataFrame(table, columns=["a"] * 11),
    "polars": lambda table, _: pl.DataFrame(columns_of(table)),
    "polars, a slice": lambda table, _: pl.DataFrame(columns_of(np.vstack([table[:3], table])))[3:],
    "polars, 128 bits": lambda table, _: pl.DataFrame(columns_of(table)).cast({"c1": pl.Int128}),
    "pandas, columns apart": lambda table, _: pd.concat(map(pd.Series, columns_of(table).values()), axis=1),
    "arrow, in chunks": lambda table, _: pa.concat_tables(
        [pa.table(columns_of(part)) for part in (table[:7], table[7:])]
    ),
    "arrow decimals": lambda table, _: pa.table(columns_of(table) | {"c0": [decimal.Decimal(x) for x in table[:, 0]]}),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_any_holder(table, holder, tmp_path):
    before, expected = table.copy(), PCA(3, scale=True).fit_transform(table)
    held, model = HOLDERS[holder](table, tmp_path), PCA(3, scale=True, copy=False)
    assert_allclose(model.fit_transform(held), expected, atol=1e-10)
    assert_allclose(model.transform(held), expected, atol=1e-10)
    assert np.array_equal(table, before)


def test_repeated_names_in_an_arrow_table_are_refused():
    with pytest.raises(InputError, match="names repeat"):
        PCA().fit(pa.table([[1, 2, 4], [3, 1, 2]], names=["a", "a"]))


def test_sparse_input_is_left_as_it_was(table):
    matrix = split_entries(table, None)
    before = matrix.data.copy()
    PCA(3, scale=True).fit_transform(matrix)
    assert np.array_equal(matrix.data, before)


@pytest.mark.parametrize("library", FRAMES)
def test_nanosecond_timestamps_beside_floats_keep_their_digits(table, library):
    frame = FRAMES[library](columns_of(table) | {"c0": table[:, 0].astype(np.int64) + 17 * 10**17})
    assert_allclose(PCA(3).fit(frame).transform(frame), PCA(3).fit_transform(table), atol=1e-9)


@pytest.mark.parametrize("library", FRAMES)
def test_new_columns_are_matched_by_name(table, library):
    columns, frame = columns_of(table), FRAMES[library]
    model = PCA(2).fit(frame(columns))
    assert list(model.feature_names_in_) == NAMES
    shuffled = {"note": ["x"] * len(table)} | dict(reversed(columns.items()))
    assert_allclose(model.transform(frame(shuffled)), model.transform(frame(columns)))
    del shuffled["c4"]
    with pytest.raises(InputError, match=r"lacks columns.*: c4\."):
        model.transform(frame(shuffled))


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")])
@pytest.mark.parametrize("holder", [np.asarray, np.asfortranarray, scipy.sparse.csr_array, np.float32, np.transpose])
@pytest.mark.parametrize("row", [0, 33, -1])
def test_a_bad_cell_is_named(table, holder, value, word, row):
    fitted = PCA(2).fit(holder(table))
    table[row, 7] = value
    place = (7, row % len(table)) if holder is np.transpose else (row % len(table), 7)
    for call in PCA(2).fit, fitted.transform, fitted.score:
        with pytest.raises(ValueError, match="{} at row {}, column {} ".format(word, *place)):
            call(holder(table))


@pytest.mark.parametrize("library", FRAMES)
@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([1.5, None, 3.0], "NaN at row 1, column 'b'"),
        ([True, None, False], "NaN at row 1, column 'b'"),
        (["1", "2", "n.d."], "Row 2, column 'b'.*n.d."),
        (np.array(["2020-01-01", "2020-01-02", "2020-01-05"], "M8[ms]"), "Column 'b' holds dates"),
    ],
)
def test_a_bad_column_is_named(library, column, message):
    with pytest.raises(ValueError, match=message):
        PCA().fit(FRAMES[library]({"a": [1.0, 4.0, 2.0], "b": column}))


@pytest.mark.parametrize(
    ("data", "k", "message"),
    [
        (np.ma.masked_equal([[1, 2], [3, 9], [4, 1]], 9), 1, "masked cell at row 1, column 1"),
        ([[1, 2], [3, "x"]], 1, "Row 1, column 1"),
        ([[1, 2], [3]], 1, "differ in length"),
        ([[1, 2, 3]], 1, "1 sample"),
        (np.empty((0, 3)), 1, "0 sample"),
        ([1, 2, 3], 1, "Expected a 2D array"),
        (np.full((50, 3), 0.1), 1, "no variance"),
        (np.full((50_000, 3), 0.1), 1, "no variance"),
        (scipy.sparse.csr_array((500, 300)), 1, "no variance"),
        (scipy.sparse.csr_array(np.full((500, 30), 0.1)), 1, "no variance"),
        (np.eye(3) * 1j, 1, "Complex"),
        (np.eye(3), 4, "at most 3"),
        (np.eye(3), -1, "between 0 and"),
        (np.eye(3), 1.0, "neither a whole number nor a fraction"),
        (np.eye(3), "best", "best"),
        ([[1.7e308, 0], [-1.7e308, 1], [1.7e308, 3]], 1, "Column 0 spans more"),
    ],
)
def test_bad_input_is_refused(data, k, message):
    with pytest.raises(ValueError, match=message):
        PCA(k).fit(data)


@pytest.mark.parametrize("library", ["torch", "array_api_strict"])
def test_a_device_scatter_takes_its_diagonal_in_place(library):
    cells = pytest.importorskip(library).asarray(np.ones((3, 3)))
    matrix = DeviceMatrix(cells, Device.of(cells))
    set_diagonal(matrix, np.array([2.0, 3.0, 4.0]))
    assert np.array_equal(np.asarray(matrix), np.diag([1, 2, 3]) + 1)
