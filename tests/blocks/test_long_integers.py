"""Nanosecond timestamps beside floats give what the same table gives with its timestamps counted from zero."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import eigenlens
from eigenlens import LDA, PCA, IncrementalPCA, KernelPCA, ProbabilisticPCA
from eigenlens.blocks.columns import exact_columns
from eigenlens.blocks.standardiser import exact_difference
from eigenlens.io.formats.parquet import columns as scan_parquet
from eigenlens.sources import frames, memory

EPOCH = 17 * 10**17


@pytest.fixture(autouse=True)
def without_long_doubles(monkeypatch):
    """As on Windows and Apple's processors."""
    monkeypatch.setattr(np, "longdouble", np.float64)


def tables(n, p, epoch=EPOCH):
    """Columns with timestamps in the second, and the same as a float array with the epoch taken off."""
    rng = np.random.default_rng(4)
    plain = rng.standard_normal((n, p)) * np.linspace(9, 3, p)
    plain[:, 1] = rng.integers(0, 50, n)
    stamps = plain[:, 1].astype(np.min_scalar_type(epoch) if epoch >= 2**63 else np.int64) + epoch
    return {f"c{place}": stamps if place == 1 else plain[:, place] for place in range(p)}, plain


def assert_same_pca(data, plain, **options):
    expected, model = PCA(3).fit_transform(plain), PCA(3, **options)
    assert_allclose(model.fit_transform(data), expected, atol=1e-8)
    assert_allclose(model.transform(data), expected, atol=1e-8)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.one_of(st.integers(-(2**63), 2**63 - 1000), st.integers(2**63, 2**64 - 1000)))
def test_differences_are_exact_over_the_whole_range_of_both_types(first):
    integers = [first + step for step in range(0, 1000, 37)]
    column = np.array(integers, np.uint64 if first >= 2**63 else np.int64)
    rows = exact_columns([np.ones(len(column)), column], np.dtype(float))[:]
    rows = pickle.loads(pickle.dumps(np.concatenate([rows[:5], rows.T[:, 5:].T])))
    origin = float(first)
    expected = [[1, integer - int(origin)] for integer in integers]
    assert exact_difference(rows, np.array([0, origin])).tolist() == expected


@pytest.mark.parametrize("epoch", [EPOCH, -EPOCH, 10**19])
@pytest.mark.parametrize("shape", [(30, 4), (900, 20), (15, 60), (40, 200)])
@pytest.mark.parametrize("library", [pd.DataFrame, pa.table])
def test_frames_of_any_shape(library, shape, epoch):
    columns, plain = tables(*shape, epoch)
    assert_same_pca(library(columns), plain)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("solver", ["covariance_eigh", "full"])
def test_frames_that_are_swept_in_blocks(solver, in_place, compiled, monkeypatch):
    monkeypatch.setattr(memory, "_compile_from", [0 if compiled else np.inf] * 4)
    monkeypatch.setattr(memory, "CELLS_A_THREAD", 100)
    monkeypatch.setattr(frames, "_reads_in_place", lambda n, p: in_place)
    for shape in (3000, 12), (40, 200):
        columns, plain = tables(*shape)
        assert_same_pca(pd.DataFrame(columns), plain, svd_solver=solver)


def test_new_rows_keep_their_digits_after_a_first_row_of_zero():
    columns, plain = tables(200, 4)
    model, expected = PCA(3).fit(pd.DataFrame(columns)), PCA(3).fit_transform(plain)
    columns["c1"][0] = 0
    assert_allclose(model.transform(pd.DataFrame(columns))[1:], expected[1:], atol=1e-8)


def test_small_batches():
    columns, plain = tables(200, 4)
    frame, model = pd.DataFrame(columns), IncrementalPCA(3)
    for start in range(0, 200, 7):
        model.partial_fit(frame[start : start + 7])
    assert_allclose(model.transform(frame), PCA(3).fit_transform(plain), atol=1e-8)


@pytest.mark.parametrize("model", [KernelPCA(2, kernel="rbf", gamma=0.01), ProbabilisticPCA(2), LDA()], ids=repr)
def test_the_relatives(model, tmp_path):
    columns, plain = tables(200, 4)
    frame, labels = pd.DataFrame(columns), np.arange(200) % 3
    model.fit(frame, labels).save(tmp_path / "model.npz")
    scores = eigenlens.load(tmp_path / "model.npz").transform(frame)
    assert_allclose(scores, model.fit(plain, labels).transform(plain), atol=1e-6)


@pytest.mark.parametrize(
    ("shape", "group_rows", "slab_rows"),
    [((3000, 5), 100, 1000), ((3000, 5), 3000, 4000), ((3000, 5), 3000, 1000), ((30, 70), 10, 1000)],
    ids=["row groups", "column by column", "batches", "wide"],
)
def test_a_scan_of_parquet(shape, group_rows, slab_rows, tmp_path, monkeypatch):
    monkeypatch.setattr(scan_parquet, "SLAB_ROWS", slab_rows)
    columns, plain = tables(*shape)
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "rows.parquet", row_group_size=group_rows)
    assert_same_pca(eigenlens.scan(tmp_path / "rows.parquet", columns=list(columns), memory=400_000), plain)


def test_a_dask_frame():
    columns, plain = tables(300, 5)
    assert_same_pca(pytest.importorskip("dask.dataframe").from_pandas(pd.DataFrame(columns), npartitions=3), plain)


def test_rows_that_are_sent_to_a_device():
    pytest.importorskip("torch")
    from eigenlens.blocks.backend import Device
    from eigenlens.sources.device import ThroughDevice

    columns, plain = tables(300, 5)
    assert_same_pca(ThroughDevice(frames.frame_source(pd.DataFrame(columns), None), Device.named("cpu")), plain)
