"""Spectra whose leading pairs hide from a random start, though every residual is small."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from eigenlens import PCA, KernelPCA
from eigenlens.blocks.backend import Device
from eigenlens.blocks.base import FLOAT32, FLOAT64
from eigenlens.blocks.scatter import DeviceMatrix
from eigenlens.pca import fit as pca
from eigenlens.solvers import subspace
from eigenlens.solvers.eigen import leading_eigenpairs
from eigenlens.solvers.lanczos.iteration import Operator, Search, lanczos
from eigenlens.solvers.planner import Attempt
from eigenlens.solvers.spectrum import Goal
from eigenlens.solvers.starts import random_streams
from eigenlens.sources.inputs import as_source

WIDTH = 8


def first_start(size):
    return next(random_streams()).standard_normal((WIDTH, size))


def axes_against(start, rank, trap):
    """Orthonormal rows, the leading ones first, of which the first three are orthogonal to the start."""
    rng = np.random.default_rng(5)
    others = rng.standard_normal((rank, start.shape[1]))
    rows = np.linalg.qr(np.vstack([start, others]).T)[0].T
    leaders = rows[-3:]
    if trap == "spans the smallest axes":
        return rows[:rank][::-1]
    if trap == "lies among the smaller axes":
        mixing = np.linalg.qr(others[: rank - 3, : rank - 3])[0]
        return np.vstack([leaders, mixing @ rows[: rank - 3]])
    return np.linalg.qr(np.vstack([leaders, rng.standard_normal(others[3:].shape)]).T)[0].T


def centred_scores(n, rank):
    draws = np.random.default_rng(6).standard_normal((n, rank))
    return np.linalg.qr(np.c_[np.ones(n), draws])[0][:, 1:]


TRAPS = ["spans the smallest axes", "lies among the smaller axes", "is otherwise random"]


@pytest.mark.parametrize("wanted", [3, 0.3])
@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("precision", [FLOAT32, FLOAT64])
@pytest.mark.parametrize("trap", TRAPS)
def test_krylov_finds_leaders_that_are_orthogonal_to_its_start(trap, precision, wide, storage, wanted, monkeypatch):
    monkeypatch.setattr(pca, "SMALL_CELLS", 0)
    values = np.linspace(2, 1, 12)
    table = centred_scores(400, 12) * np.sqrt(values) @ axes_against(first_start(300), 12, trap)
    steps = [Attempt("krylov", step, wide, WIDTH) for step in (precision, FLOAT64)]
    source = as_source(storage(table.T if wide else table))
    model, _ = pca.decompose(source, wanted, center=False, attempts=steps)
    assert_allclose(model.eigenvalues * (model.n_samples - 1), values[:3], rtol=1e-6)


@pytest.mark.parametrize("rank", [12, 20])
@pytest.mark.parametrize("trap", TRAPS)
def test_a_matrix_gives_up_leaders_that_are_orthogonal_to_the_start(trap, rank):
    values, axes = np.linspace(2, 1, rank), axes_against(first_start(500), rank, trap)
    found, vectors = leading_eigenpairs(axes.T * values @ axes, 3)
    assert_allclose(found, values[:3], rtol=1e-10)
    assert_allclose(abs(vectors @ axes[:3].T), np.eye(3), atol=1e-8)


def test_kernel_pca_finds_leaders_that_are_orthogonal_to_its_start():
    values, start = np.linspace(2, 1, 12), np.vstack([np.ones(500), first_start(500)])
    axes = axes_against(start, 13, TRAPS[0])[:12]  # without the constant, which centring removes
    model = KernelPCA(3, kernel="precomputed").fit(axes.T * values @ axes)
    assert model.plan_.route == "krylov"
    assert_allclose(model.eigenvalues_, values[:3], rtol=1e-8)


@pytest.mark.parametrize("seed", [0, 1, 42])
def test_axes_simulated_from_a_common_seed_are_found(seed):
    axes = np.linalg.qr(np.random.default_rng(seed).standard_normal((12, 500)).T)[0].T
    table = centred_scores(1200, 12) * np.arange(1, 13) @ axes
    model = PCA(3).fit(table)
    assert_allclose(model.singular_values_, [12, 11, 10], rtol=1e-6)
    assert np.array_equal(PCA(3).fit(table).components_, model.components_)


def search_diagonal(values, k, tolerance, width=WIDTH):
    """What Lanczos finds in a diagonal matrix, and in how many passes."""
    passes = []
    operator = Operator(lambda block: passes.append(1) or block * values, len(values), 0.0)
    goal = Goal(k, len(values), values.sum(), tolerance, 0.0)
    return lanczos(operator, Search(goal.count, tolerance / 4, np.inf, total=values.sum()), width), len(passes)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    plateau=st.integers(20, 4000),
    lead=st.floats(1.5, 30),
    roughness=st.sampled_from([0, 0.01, 0.3]),
    tolerance=st.sampled_from([1e-4, 1e-6]),
    width=st.sampled_from([4, 8, 16]),
)
def test_a_leader_just_above_a_plateau_is_found(seed, plateau, lead, roughness, tolerance, width):
    rng = np.random.default_rng(seed)
    level = 1 - roughness * tolerance * rng.random(plateau)
    values = rng.permutation(np.r_[3, 1 + lead * tolerance, level, rng.uniform(0, 0.2, 1000)])
    ritz, _ = search_diagonal(values, 2, tolerance, width)
    assert_allclose(ritz.values, [3, 1 + lead * tolerance], rtol=tolerance)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(copies=st.integers(WIDTH + 1, 60), more=st.integers(1, 5), tolerance=st.sampled_from([1e-4, 1e-6]))
def test_every_copy_of_a_repeated_eigenvalue_is_found(copies, more, tolerance):
    values = np.r_[np.full(copies, 1.001), 0.5 ** np.arange(20), np.zeros(500)]
    ritz, _ = search_diagonal(values, copies + more, tolerance)
    assert_allclose(ritz.values, values[: copies + more], rtol=tolerance)


@pytest.mark.parametrize(("dtype", "lead"), [(np.float32, 1e-3), (np.float64, 1e-5)])
def test_a_sparse_table_keeps_the_leader_above_its_plateau(dtype, lead):
    variances = np.r_[np.ones(20_000), np.random.default_rng(7).uniform(0, 0.3, 10_000)]
    variances[7] += lead
    half = scipy.sparse.diags_array(np.sqrt(variances).astype(dtype))
    assert PCA(1).fit(scipy.sparse.vstack([half, -half]).tocsr()).components_[0, 7] > 0.99


def test_a_breakdown_costs_no_pass_when_the_basis_holds_all_the_variance():
    ritz, passes = search_diagonal(np.r_[5.0, 4, 3, 2, 1, np.zeros(1000)], 3, 1e-6)
    assert_allclose(ritz.values, [5, 4, 3])
    assert passes == 2


@pytest.mark.parametrize("spectrum", ["plateau", *TRAPS])
def test_subspace_iteration_on_a_device_misses_no_leader(spectrum, monkeypatch):
    xp = pytest.importorskip("array_api_strict")
    monkeypatch.setattr(subspace, "SUBSPACE_ORDER", 0)
    if spectrum == "plateau":
        values = np.r_[1 + 1.05e-4, np.ones(1199)]
        matrix = np.diag(values)
    else:
        values = np.linspace(2, 1, 36)
        axes = axes_against(subspace._random_columns(300, subspace._width_for(1)).T, 36, spectrum)
        matrix = axes.T * values @ axes
    cells = xp.asarray(matrix)
    goal = Goal(1, len(matrix), values.sum(), 1e-4, 0.0)
    found = subspace.device_eigenpairs(DeviceMatrix(cells, Device.of(cells)), goal)
    assert_allclose(found.values[0], values[0], rtol=1e-5)


@pytest.mark.parametrize("k", [1, 20])
@pytest.mark.parametrize("values", [1 / np.arange(1, 601), np.r_[np.arange(25.0, 0, -1), np.zeros(575)]])
def test_subspace_iteration_does_not_give_way_on_an_ordinary_spectrum(values, k):
    cells = pytest.importorskip("array_api_strict").asarray(np.diag(values))
    found = subspace._iterated(DeviceMatrix(cells, Device.of(cells)), k, 1e-7, values.sum())
    assert_allclose(found.values, values[:k])
