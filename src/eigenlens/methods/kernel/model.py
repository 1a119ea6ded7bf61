"""Kernel PCA: exact by default, and from landmarks (Nystrom's method) on request."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.base import FLOAT32, FLOAT64, result_dtype, row_ranges
from eigenlens.blocks.dense import DenseBlock
from eigenlens.blocks.moments import Moments
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.methods.kernel.functions import TILE, Kernel
from eigenlens.methods.kernel.spectrum import DENSE_COPIES, NULL_RATIO, kernel_spectrum, rbf_spectrum_in_float32
from eigenlens.pca.fit import fit
from eigenlens.solvers.conventions import orient
from eigenlens.solvers.eigen import leading_eigenpairs
from eigenlens.solvers.planner import Plan
from eigenlens.sources.capacity import memory_budget, require_memory
from eigenlens.sources.inputs import as_source
from eigenlens.sources.memory import SparseSource
from eigenlens.stats.dense_table import dense_table
from eigenlens.stats.tables import sample_indices, varies
from eigenlens.threads import matmul, single_threaded_blas

# Of each residual, relative to its eigenvalue. Kernel eigenvalues often crowd, so it is tighter than the promise.
TOLERANCE = 1e-9
TIGHTEST_TOLERANCE, LOOSEST_TOLERANCE = 1e-13, 0.1
FEATURE_ROWS = 4096
# Each pass over the kernel matrix has n^2 / 2 values to compute; here that is 5e9, and a fit takes about ten passes.
MOST_EXACT_ROWS = 100_000
# The scores as they are computed, with their signs and null columns, and as the estimator's `eigenvectors_`.
SCORE_COPIES = 3


@dataclass(frozen=True, eq=False)
class KernelModel:
    """A row's scores are kernel(row, basis) @ weights - intercept."""

    kernel: Kernel
    basis: "Matrix | None"  # prepared training rows or landmarks, or the axes of a linear kernel; None if precomputed
    weights: Array
    intercept: Array
    eigenvalues: Array  # of the centred kernel matrix; exactly 0 for a null component
    total: float  # the sum of all of them
    plan: Plan

    def transform(self, data: object) -> Array:
        scores = self.kernel.times(rows_of(data), self.basis, self.weights)
        scores -= self.intercept
        return finite_result(scores)


def fit_kernel(
    values: Matrix,
    kernel: Kernel,
    n_components: int | None = None,
    *,
    keep_null: bool = True,
    landmarks: int | None = None,
    tol: float = 0.0,
    memory: int | None = None,
) -> tuple[KernelModel, Array]:
    """The model of rows from `rows_of`, and their scores. None keeps every component that is not null."""
    n, p = values.shape
    if kernel.name == "precomputed" and n != p:
        raise InputError(f"A precomputed kernel must be a square matrix, but this one is {n:,} x {p:,}.")
    k, memory = min(n_components or n, n), memory_budget() if memory is None else memory
    if n_components and keep_null:
        _require_room_for_scores(n, k)
    with single_threaded_blas, np.errstate(over="ignore", invalid="ignore", under="ignore"):
        kernel = kernel.suited_to(values)
        if kernel.name == "linear" and n > p and varies(values):
            model, scores = _linear(values, kernel, min(k, p))
        elif landmarks is not None and landmarks < n:
            model, scores = _from_landmarks(values, replace(kernel, less_one=False), k, landmarks, memory)
        else:
            model, scores = _exact(values, kernel, k, tol, memory)
        signs = orient(scores.T) if scores.size else np.ones(0)
    nulls = (0, k - len(signs) if keep_null and n_components else 0)  # columns of zeros, before and after
    weights, intercept = np.pad(model.weights * signs, ((0, 0), nulls)), np.pad(model.intercept * signs, nulls)
    model = replace(model, weights=weights, intercept=intercept, eigenvalues=np.pad(model.eigenvalues, nulls))
    return model, np.pad(scores, ((0, 0), nulls))


def require_few_rows(n: int, memory: int, way_out: str) -> None:
    """Refuse an exact n x n problem whose matrix would have to be computed anew in every one of many long passes."""
    if n > MOST_EXACT_ROWS and 4 * n * n > memory:
        raise InputError(
            f"The data has {n:,} rows, and their kernel matrix would take {4 * n * n / 1e9:,.0f} GB. Beyond "
            f"{MOST_EXACT_ROWS:,} rows it must fit in the {memory / 1e9:,.1f} GB that a fit may use. {way_out}"
        )


def _require_room_for_scores(n: int, k: int) -> None:
    require_memory(SCORE_COPIES * 8 * n * k, f"{k:,} kernel components of {n:,} rows", "Ask for fewer components.")


def rows_of(data: object) -> Matrix:
    """An array, frame or sparse matrix as an array or CSR matrix whose cells are all finite."""
    source = as_source(data)
    if not isinstance(source, SparseSource):
        return dense_table(source, "Kernel PCA", gaps=False)
    if not np.isfinite(source.whole.data).all():
        source.whole.require_finite()
    return source.whole.matrix


def finite_result(rows: Array) -> Array:
    if not np.isfinite(rows).all():
        row = np.argmin(np.isfinite(rows).all(axis=1))
        raise InputError(f"The kernel is not finite for row {row} (counting from 0). Check that row and its units.")
    return rows


def _exact(values: Matrix, kernel: Kernel, k: int, tol: float, memory: int) -> tuple[KernelModel, Array]:
    precomputed = kernel.name == "precomputed"
    sample = "fit a sample of the rows and transform the rest."
    way_out = sample.capitalize() if precomputed else f"Approximate it with n_landmarks=2000, or {sample}"
    require_few_rows(values.shape[0], memory, way_out)
    rows = kernel.prepared(values)
    precision = result_dtype(values.dtype) if precomputed else FLOAT64
    tolerance = min(max(tol, TIGHTEST_TOLERANCE), LOOSEST_TOLERANCE) if tol else TOLERANCE
    spectrum = None
    if kernel.name == "rbf" and isinstance(values, np.ndarray) and values.dtype == FLOAT32 and not tol:
        spectrum = rbf_spectrum_in_float32(kernel, rows, k, memory)
    if spectrum is None:
        spectrum = kernel_spectrum(kernel, rows, k, tolerance, precision, memory)
    eigenvalues, vectors, means, total, plan = spectrum
    # Weights that sum to zero centre a new row's kernel values without their being touched.
    vectors -= vectors.mean(axis=1, keepdims=True)
    weights = vectors.T / np.sqrt(eigenvalues)
    model = KernelModel(kernel, None if precomputed else rows, weights, means @ weights, eigenvalues, total, plan)
    return model, vectors.T * np.sqrt(eigenvalues)


def _linear(values: Matrix, kernel: Kernel, k: int) -> tuple[KernelModel, Array]:
    """Ordinary PCA, which needs no n x n matrix."""
    _require_room_for_scores(values.shape[0], k)
    pca = fit(values, k)
    eigenvalues, total = pca.eigenvalues * (pca.n_samples - 1), pca.total_variance * (pca.n_samples - 1)
    real = eigenvalues > NULL_RATIO[FLOAT64] * eigenvalues[0]
    axes, weights = pca.axes[real].astype(np.float64), np.eye(int(real.sum()))
    intercept = axes @ ((pca.standardiser.origin - kernel.origin) + pca.standardiser.offset)
    scores = np.asarray(pca.transform(values)[:, real], np.float64)
    return KernelModel(kernel, axes, weights, intercept, eigenvalues[real], total, pca.plan), scores


def _from_landmarks(values: Matrix, kernel: Kernel, k: int, count: int, memory: int) -> tuple[KernelModel, Array]:
    """PCA of the rows' projections on the span of a random few, in the kernel's feature space."""
    n = values.shape[0]
    if kernel.name == "precomputed":
        raise InputError("Landmarks save computing the kernel, and a precomputed one is there already. Drop them.")
    if 2 * DENSE_COPIES * 8 * count * count > memory:
        raise InputError(f"{count:,} landmarks need more memory than a fit may use. A few thousand are usually enough.")
    _require_room_for_scores(n, min(k, count))
    basis = kernel.prepared(values[sample_indices(n, count)])
    sizes, directions = leading_eigenpairs(finite_result(kernel.tile(basis, basis)), count)
    spanning = sizes > NULL_RATIO[FLOAT64] * abs(sizes[0])
    if not spanning.any():
        raise InputError("The kernel of the landmarks has no positive eigenvalue. Use another kernel.")
    to_features = directions[spanning].T / np.sqrt(sizes[spanning])

    def moments_of(part: slice) -> Moments:
        similarities = finite_result(kernel.tile(kernel.prepared(values[part]), basis))
        return Moments.of(DenseBlock(matmul(similarities, to_features)))

    moments = reduce(Moments.merge, map(moments_of, row_ranges(n, FEATURE_ROWS)))
    mean, scatter = moments.origin + moments.offset, moments.scatter * np.outer(moments.unit, moments.unit)
    eigenvalues, axes = leading_eigenpairs(scatter, min(k, len(scatter)))
    real = eigenvalues > NULL_RATIO[FLOAT64] * eigenvalues[0]
    # From the true diagonal, so that the shares do not hide what the landmarks miss.
    parts = (kernel.prepared(values[part]) for part in row_ranges(n, TILE // 8))
    total = max(sum(kernel.tile(rows, rows).trace() for rows in parts) - n * (mean @ mean), scatter.trace())
    plan = Plan("nystrom", "float64", Finding("kernel_route_landmarks", {"landmarks": count, "n": n}))
    model = KernelModel(kernel, basis, to_features @ axes[real].T, axes[real] @ mean, eigenvalues[real], total, plan)
    return model, model.transform(values)
