"""The leading eigenpairs of a centred kernel matrix."""

from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.base import FLOAT32, FLOAT64
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.methods.kernel.functions import Kernel, squared_lengths
from eigenlens.methods.kernel.matrix import KernelMatrix
from eigenlens.solvers.basis import remove_span
from eigenlens.solvers.eigen import LANCZOS_ORDER, dense_eigenpairs
from eigenlens.solvers.krylov import deflated
from eigenlens.solvers.lanczos.iteration import Operator, Search, lanczos
from eigenlens.solvers.planner import Plan
from eigenlens.solvers.spectrum import DEFAULT_TOLERANCE, EPS

# scikit-learn's levels, relative to the largest eigenvalue: what counts as zero, and as too negative to be rounding.
NULL_RATIO = {FLOAT32: 2e-7, FLOAT64: 1e-12}
NEGATIVE_RATIO = {FLOAT32: 5e-3, FLOAT64: 1e-5}
# The matrix, LAPACK's copy of it, the vectors and the workspace.
DENSE_COPIES = 4
MOST_PASSES = 2000
FLOAT32_PASSES = 100
FLOAT32_SMALLEST, FLOAT32_FARTHEST = 1e-20, 100  # of gamma * |x|^2, for its exponential to be of use in float32
WIDE_BLOCKS_ORDER = 5000  # measured


class KernelSpectrum(NamedTuple):
    values: Array  # those that are not null
    vectors: Array  # one a row
    means: Array  # of the columns before centring
    total: float  # of all eigenvalues
    plan: Plan


def kernel_spectrum(
    kernel: Kernel, rows: Matrix, k: int, tolerance: float, precision: np.dtype, memory: int
) -> KernelSpectrum:
    """At most k pairs, for prepared rows. `precision` is that of the kernel's values."""
    n = rows.shape[0]
    dense_fits = DENSE_COPIES * 8 * n * n <= memory or n < LANCZOS_ORDER
    if _suits_krylov(n, k, memory):
        matrix = KernelMatrix(kernel, rows, memory)
        budget = 4.0 * n**3 if dense_fits else MOST_PASSES * 64.0 * n * (n + 20 * k)
        if (spectrum := _by_krylov(matrix, k, tolerance, precision, budget)) is not None:
            return spectrum
        if not dense_fits:
            raise InputError(
                f"The leading eigenvalues of the {n:,} x {n:,} kernel matrix are too close to be told apart, which "
                "happens when every sample is far from all the others. Use a smaller gamma, or landmarks."
            )
    elif dense_fits:
        matrix = KernelMatrix(kernel, rows, 0)
    else:
        raise InputError(
            f"{k:,} kernel components of {n:,} samples need more than the {memory / 1e9:.1f} GB of memory that a fit "
            "may use. Ask for a few components, or approximate with landmarks."
        )
    return _by_lapack(matrix, k, precision)


def rbf_spectrum_in_float32(kernel: Kernel, rows: Array, k: int, memory: int) -> KernelSpectrum | None:
    """Twice as quick, for float32 input. None where float32's rounding could break its accuracy promise."""
    n, promise = len(rows), DEFAULT_TOLERANCE[FLOAT32]
    reach = kernel.gamma * float(squared_lengths(rows).max())
    in_range = FLOAT32_SMALLEST < reach < FLOAT32_FARTHEST and FLOAT32_SMALLEST < kernel.gamma < 1 / FLOAT32_SMALLEST
    if not (in_range and _suits_krylov(n, k, memory)):
        return None
    matrix = KernelMatrix(kernel, rows.astype(FLOAT32), memory, FLOAT32)
    # Each value is off by a few eps times its exponent's terms, and independent errors add up as the root of n.
    noise = 8 * EPS[FLOAT32] * n**0.5 * (reach if kernel.less_one else reach + 1)
    operator = Operator(deflated(matrix.times, np.full((1, n), n**-0.5, FLOAT32)), n, 4 * n * n, FLOAT32)
    means = matrix.times(np.full((1, n), 1 / n))[0].astype(FLOAT64)
    total = matrix.trace() - means.sum()
    search = Search(partial(_wanted, k, 2 * noise / promise), promise / 10, FLOAT32_PASSES * 64.0 * n * n, total=total)
    ritz = lanczos(operator, search, _width(k, matrix))
    if ritz is None or len(ritz.values) < k or 32 * EPS[FLOAT32] * ritz.values[0] > promise * ritz.values[-1]:
        return None
    plan = Plan("krylov", "float32", _reason(matrix))
    return KernelSpectrum(ritz.values, ritz.vectors.astype(FLOAT64), means, total, plan)


def _suits_krylov(n: int, k: int, memory: int) -> bool:
    """Whether few pairs of a large matrix are wanted, and there is room for the basis."""
    return n >= LANCZOS_ORDER and k <= n // 8 and DENSE_COPIES * 8 * n * k <= memory


def _wanted(k: int, floor: float, found: Array) -> int | None:
    """The first k values, or those of them above the floor. None if more are needed."""
    above = int(np.count_nonzero(found[:k] > floor))
    return None if above == len(found) < k else above


def _width(k: int, matrix: KernelMatrix) -> int:
    """Wider blocks need more vectors in all, which only a costly pass over the matrix repays."""
    return 8 if k < 8 or (matrix.is_kept and matrix.size < WIDE_BLOCKS_ORDER) else 16


def _reason(matrix: KernelMatrix) -> Finding:
    return Finding("kernel_route_kept" if matrix.is_kept else "kernel_route_recomputed", {"n": matrix.size})


def _by_krylov(
    matrix: KernelMatrix, k: int, tolerance: float, precision: np.dtype, budget: float
) -> KernelSpectrum | None:
    n = matrix.size
    means = _finite(matrix.times(np.full((1, n), 1 / n))[0])
    total, floor = matrix.trace() - means.sum(), _rounding(means, precision)
    # Centring is projecting out the constant vector. Pairs that hide much smaller ones are projected out in turn.
    values, known = np.empty(0), np.full((1, n), n**-0.5)
    while (left := k - len(values)) > 0:
        search = Search(partial(_wanted, left, floor), tolerance, budget, total=total - values.sum())
        ritz = lanczos(Operator(deflated(matrix.times, known), n, 4 * n * n), search, _width(k, matrix))
        if ritz is None:
            return None
        if not len(ritz.values):  # nothing positive is left, so what the trace lacks is negative
            _refuse_negative((total - values.sum()) / (n - len(values)), values.max(initial=0), floor, precision)
            break
        remove_span(ritz.vectors, known)  # a trace of a large pair would swamp a small one's scores for new rows
        values, known = np.concatenate([values, ritz.values]), np.concatenate([known, ritz.vectors])
        floor = max(floor, NULL_RATIO[precision] * values[0])
    real = values > floor
    return KernelSpectrum(values[real], known[1:][real], means, total, Plan("krylov", "float64", _reason(matrix)))


def _by_lapack(matrix: KernelMatrix, k: int, precision: np.dtype) -> KernelSpectrum:
    centred = matrix.whole()
    means = _finite(centred.mean(axis=1))
    centred -= means
    centred -= (means - means.mean())[:, None]
    values, vectors = dense_eigenpairs(centred, k).first(k)[:2]
    floor = _rounding(means, precision)
    _refuse_negative(values[-1], values[0], floor, precision)
    real = values > max(floor, NULL_RATIO[precision] * values[0])
    plan = Plan("gram", "float64", Finding("kernel_route_dense", {"n": matrix.size}))
    return KernelSpectrum(values[real], vectors[real], means, float(centred.trace()), plan)


def _rounding(means: Array, precision: np.dtype) -> float:
    """The size of the eigenvalues that the rounding of the uncentred values can make."""
    return float(np.abs(means).sum()) * (8 * EPS[FLOAT64] + EPS[precision] * len(means) ** -0.5)


def _finite(means: Array) -> Array:
    if not np.isfinite(means).all():
        raise InputError(
            f"The kernel is not finite for row {np.argmin(np.isfinite(means))} (counting from 0). Scale the data down, "
            "or use a smaller gamma and a small whole degree."
        )
    return means


def _refuse_negative(smallest: float, largest: float, floor: float, precision: np.dtype) -> None:
    if smallest < -max(NEGATIVE_RATIO[precision] * largest, 10 * floor):
        raise InputError(
            f"There are significant negative eigenvalues ({smallest:.3g}, where the largest is {largest:.3g}) among "
            "those asked for, so the kernel is not positive semi-definite. Ask for fewer components or use another "
            "kernel. A precomputed kernel must hold similarities, not distances."
        )
