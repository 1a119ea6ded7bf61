"""On many threads a fit takes about the memory that it takes on two, keeps them at work, and gives the same answer."""

import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import eigenlens
from eigenlens import LDA, PCA, IncrementalPCA
from eigenlens.blocks import kernels
from eigenlens.blocks.base import FLOAT32, FLOAT64, SweepRequest
from eigenlens.blocks.dense import DenseBlock
from eigenlens.blocks.qr import stacked_r
from eigenlens.blocks.sparse import SparseBlock
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.sources.capacity import LEAST_WORKSPACE, affordable_lanes
from eigenlens.threads import as_lane, lanes, thread_count

MANY = 64


@pytest.fixture(autouse=True, scope="module")
def large_pool():
    """So that the threads do hold their matrices at the same time, however few cores there are."""
    with ThreadPoolExecutor(MANY) as pool, pytest.MonkeyPatch.context() as patch:
        patch.setattr(lanes, "_pool", lambda: pool)
        yield


@pytest.fixture
def eager_teams(monkeypatch):
    monkeypatch.setattr(lanes, "WORTH_A_TEAM_MEMBER", 1)


def table(n, p, dtype=np.float32):
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((n, 40), dtype) * np.linspace(4, 1, 40, dtype=dtype)
    return factors @ rng.standard_normal((40, p), dtype) + rng.standard_normal((n, p), dtype) + 100


def sparse(n, p, density):
    weights = scipy.sparse.diags_array(1 + 30 / np.arange(1, p + 1))
    return (scipy.sparse.random_array((n, p), density=density, rng=0) @ weights).tocsr()


def scanned(values, folder):
    np.save(folder / "rows.npy", values)
    return eigenlens.scan(folder / "rows.npy")


def chunked(values):
    return pytest.importorskip("dask.array").from_array(values, chunks=(250, -1), name=False)


def variances(k, **options):
    return lambda data: PCA(k, **options).fit(data).explained_variance_


JOBS = {
    "covariance": (lambda _: table(8000, 800), variances(40)),
    "gram": (lambda _: table(800, 8000), variances(40)),
    "qr": (lambda _: table(8000, 400, np.float64), variances(40, svd_solver="full")),
    "krylov": (lambda _: table(3000, 3000), variances(3)),
    "sparse search": (lambda _: sparse(100_000, 50_000, 2e-4), variances(3)),
    "sparse covariance": (lambda _: sparse(150_000, 600, 0.015), variances(200)),
    "scan": (lambda folder: scanned(table(12_000, 800), folder), variances(10)),
    "incremental": (
        lambda _: table(11_000, 600, np.float64),
        lambda data: IncrementalPCA(10).partial_fit(data).explained_variance_,
    ),
    "lda": (lambda _: table(11_000, 600, np.float64), lambda data: LDA().fit(data, data[:, 0] > 100).scalings_),
}


def on_threads(threads, job, data):
    """The result, and the peak of the memory."""
    with as_lane(threads):
        tracemalloc.start()
        try:
            return job(data), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize("name", JOBS)
def test_memory_does_not_multiply_and_the_bits_repeat(name, tmp_path):
    make, job = JOBS[name]
    data = make(tmp_path)
    with as_lane(MANY):
        first = job(data)  # which also compiles
    (on_two, small_peak), (on_many, peak) = on_threads(2, job, data), on_threads(MANY, job, data)
    assert peak < 1.5 * small_peak + LEAST_WORKSPACE
    assert np.array_equal(on_many, first)
    np.testing.assert_allclose(on_many, on_two, rtol=1e-4)


def test_dasks_threads_do_not_each_hold_a_matrix():
    values = table(8000, 800)
    rows, peaks = chunked(values), []
    for threads in 2, 2, MANY:
        with pytest.importorskip("dask").config.set(num_workers=threads):
            found, peak = on_threads(threads, variances(10), rows)
        peaks.append(peak)
    assert peaks[-1] < 1.5 * peaks[1] + LEAST_WORKSPACE
    np.testing.assert_allclose(found, np.linalg.eigvalsh(np.cov(values.T))[:-11:-1], rtol=1e-4)


def test_threads_without_a_matrix_of_their_own_still_work(monkeypatch):
    """Each product waits until 16 are under way at once."""
    under_way, enough, add_product = set(), threading.Event(), kernels.add_share_of_scatter

    def waiting(*arguments):
        under_way.add(threading.get_ident())
        if len(under_way) >= 16:
            enough.set()
        assert enough.wait(30)
        add_product(*arguments)

    monkeypatch.setattr(kernels, "add_share_of_scatter", waiting)
    with as_lane(16):
        PCA(60).fit(table(4000, 1200))
    assert enough.is_set()


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_compiled_teams_of_any_size_give_the_same_bits(dtype, eager_teams):
    """The rows outlast two carries into float64."""
    block = DenseBlock(table(17_001, 301).clip(0, 255).astype(dtype), compiled=True)
    standardiser, request = Standardiser.about(np.full(301, 100.3)), SweepRequest(FLOAT32, sums=True, scatter=True)
    with as_lane(5):
        together = block.sweep(standardiser, request)
    with as_lane(2):
        assert np.array_equal(block.sweep(standardiser, request).scatter, together.scatter)
    rows = block.values.astype(np.float64) - 100.3
    np.testing.assert_allclose(together.scatter, rows.T @ rows, atol=2e-6 * together.scatter.max())
    # Float32 cells are centred in float32, which rounds each by half an eps.
    rounding = np.finfo(np.float32).eps / 2 * abs(rows).sum(0).max() if dtype == np.float32 else 0
    np.testing.assert_allclose([together.sums, together.squares], [rows.sum(0), (rows**2).sum(0)], atol=rounding)


def test_a_scan_is_uploaded_to_a_device_by_all_threads(tmp_path):
    pytest.importorskip("torch")
    from eigenlens.blocks.backend import Device
    from eigenlens.sources.device import ThroughDevice

    source = ThroughDevice(scanned(table(100, 8), tmp_path), Device.named("cpu"))
    with as_lane(16):
        assert source.fold(lambda _: thread_count(), min) == 16


@given(st.integers(1, 256), st.integers(0, 2**32), st.integers(0, 2**40))
def test_lanes_are_bounded_by_the_table_and_their_teams_use_most_threads(threads, lane_bytes, table_bytes):
    count = affordable_lanes(threads, lane_bytes=lane_bytes, table_bytes=table_bytes)
    assert count <= 2 or count * lane_bytes <= max(table_bytes // 2, LEAST_WORKSPACE)
    assert threads / 2 < count * (threads // count) <= threads


@settings(max_examples=20)
@given(
    m=st.integers(1, 2500),
    p=st.integers(192, 300),
    threads=st.integers(2, 9),
    by_row=st.booleans(),
    kind=st.sampled_from(["C", "F", "sparse"]),
    precision=st.sampled_from([FLOAT32, FLOAT64]),
    compiled=st.booleans(),
)
@pytest.mark.usefixtures("eager_teams")
def test_a_team_sweeps_as_plain_products_do(m, p, threads, by_row, kind, precision, compiled):
    rng = np.random.default_rng(m)
    values = rng.standard_normal((m, p)) * (rng.random((m, p)) < (0.03 if kind == "sparse" else 1))
    if kind == "sparse":
        block = SparseBlock.of(scipy.sparse.csr_array(values))
    else:
        block = DenseBlock(values.copy(kind), compiled=compiled)
    mean, factor = rng.random((2, m if by_row else p))
    standardiser = Standardiser(mean, np.zeros_like(mean), factor, by_row)
    rows = ((values.T - mean) * factor).T if by_row else (values - mean) * factor
    axes, scores, norms = rng.standard_normal((130, p)), np.empty((m, 130)), np.empty(m)
    with as_lane(threads):
        totals = block.sweep(standardiser, SweepRequest(precision, sums=not by_row, scatter=True))
        back = block.sweep(
            standardiser, SweepRequest(axes=axes, back=True, scores=scores, norms=None if by_row else norms)
        )
    np.testing.assert_allclose(totals.scatter, rows.T @ rows, atol=50 * m * np.finfo(precision).eps)
    np.testing.assert_allclose(scores, rows @ axes.T, atol=1e-11)
    np.testing.assert_allclose(back.back, axes @ rows.T @ rows, atol=1e-8)
    if not by_row:
        np.testing.assert_allclose([totals.sums, totals.squares], [rows.sum(0), (rows**2).sum(0)], atol=1e-9)
        np.testing.assert_allclose(norms, (rows**2).sum(1))


@settings(max_examples=12)
@given(above=st.integers(0, 400), below=st.integers(1, 500), p=st.integers(256, 330), rank=st.integers(1, 400))
@pytest.mark.usefixtures("eager_teams")
def test_a_teams_qr_keeps_even_the_smallest_singular_values(above, below, p, rank):
    rng = np.random.default_rng(rank)
    rows = (rng.standard_normal((above + below, rank)) * np.logspace(0, -12, rank)) @ rng.standard_normal((rank, p))
    rows[:, 40] = 0
    with as_lane(5):
        factor = stacked_r(np.linalg.qr(rows[:above], mode="r"), rows[above:])
        found, exact = np.linalg.svd(factor, compute_uv=False), np.linalg.svd(rows, compute_uv=False)
    assert np.array_equal(factor, np.triu(factor)) and not factor[:, 40].any()
    np.testing.assert_allclose(found, exact, rtol=0, atol=1e-14 * exact[0])
    np.testing.assert_allclose(factor.T @ factor, rows.T @ rows, rtol=0, atol=1e-14 * exact[0] ** 2)
