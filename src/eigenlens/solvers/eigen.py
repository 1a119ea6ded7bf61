"""The leading eigenpairs of a symmetric matrix that is held in memory, or of one whose factor is."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress

import numpy as np
import scipy.linalg
from scipy.linalg.lapack import dgesdd

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64
from eigenlens.blocks.scatter import DeviceMatrix, Scatter
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.solvers.lanczos.iteration import Operator, Search, expected_vectors, lanczos, refine
from eigenlens.solvers.operand import Operand
from eigenlens.solvers.spectrum import EPS, Eigenpairs, Goal
from eigenlens.solvers.subspace import all_eigenpairs, device_eigenpairs
from eigenlens.solvers.tridiagonal import Tridiagonal
from eigenlens.sources.memory import DenseSource, repays_compiling
from eigenlens.threads import matmul, single_threaded_blas, threaded_blas

# Measured: below this order LAPACK is quicker than Lanczos, and below the next it gains nothing from threads.
LANCZOS_ORDER = 400
THREADED_ORDER = 900
FEWEST_IN_STEPS = 48  # under which one call of LAPACK is quicker than its steps
# SciPy's LAPACK counts its workspace in 32 bits, which these orders do not exceed.
MOST_IN_STEPS, MOST_IN_DIRECT_SVD = 40_000, 10_000


def leading_eigenpairs(matrix: Array, k: int) -> tuple[Array, Array]:
    """The k largest eigenvalues, descending, and their vectors as rows, to machine precision."""
    with single_threaded_blas:
        pairs = eigenpairs(np.asarray(matrix, np.float64), Goal(int(k), len(matrix), 0.0, 1e-11, 0.0))
    return pairs.values[:k], np.ascontiguousarray(pairs.vectors[:k])


def eigenpairs(matrix: Scatter, goal: Goal, start: Array | None = None) -> Eigenpairs:
    """At least the pairs that the goal wants. The errors leave out rounding, which the caller knows more about.

    `start` holds those of a matrix that differs from this one by rounding.
    """
    if isinstance(matrix, DeviceMatrix):
        return device_eigenpairs(matrix, goal)
    order = len(matrix)
    fewest = goal.wanted
    if isinstance(fewest, float):  # by Cauchy-Schwarz
        fewest = int((fewest * goal.total / np.linalg.norm(matrix)) ** 2)
    # Lanczos may spend what LAPACK would.
    if order >= LANCZOS_ORDER and expected_vectors(fewest, 8) <= order // 2:
        width = 16 if order >= 1000 and (fewest >= 16 or isinstance(goal.wanted, float)) else 8
        operator = Operator(_multiplier(matrix), order, 3 * order**2)
        budget, total = 5 * order**3, matrix.trace()
        search = Search(
            goal.count, goal.tolerance / 10, budget, left_out=goal.left_out, total=total, fewest=int(1.5 * fewest)
        )
        if start is not None and len(start) == goal.wanted and 8 * len(start) <= order:
            ritz = refine(operator, search, start)
        else:
            ritz = lanczos(operator, search, width)
        if ritz is not None and ritz.complete:
            return Eigenpairs(ritz.values, ritz.vectors, 1.5 * ritz.residuals)
    return dense_eigenpairs(matrix, order if isinstance(goal.wanted, float) else max(goal.wanted, 1), goal)


def _multiplier(matrix: Array) -> Callable[[Array], Array]:
    order = len(matrix)
    if not repays_compiling(order, order):
        return lambda block: matmul(matrix, block.T).T
    # BLAS would pack the whole matrix anew for each thin block.
    operand = Operand(DenseSource(matrix), Standardiser.about(np.zeros(order))).staged(FLOAT64)

    def multiply(block: Array) -> Array:
        product = np.empty((order, len(block)))
        operand.project(block, FLOAT64, product)
        return product.T

    return multiply


def dense_eigenpairs(matrix: Scatter, k: int, goal: Goal | None = None) -> Eigenpairs:
    """At least k pairs, by LAPACK. With a `goal`, k is only the most that it could want."""
    if isinstance(matrix, DeviceMatrix):
        return all_eigenpairs(matrix)
    with lapack_threads(len(matrix)):
        if FEWEST_IN_STEPS <= len(matrix) <= MOST_IN_STEPS:
            with suppress(np.linalg.LinAlgError):
                return _in_steps(Tridiagonal(matrix), k, goal)
        values, vectors = np.linalg.eigh(matrix)
    return Eigenpairs(values[::-1], vectors.T[::-1], np.zeros(len(values)))


def _in_steps(reduced: Tridiagonal, k: int, goal: Goal | None) -> Eigenpairs:
    values, vectors = reduced.pairs(k)
    needed = (goal.count(values) if goal else None) or k
    # Where most are needed, the last may have to be measured again, and that takes them all.
    kept = needed if 2 * needed < len(values) else len(values)
    return Eigenpairs(values[:kept], reduced.turned_back(vectors[:kept]), np.zeros(kept))


def lapack_threads(order: int) -> AbstractContextManager[None]:
    return threaded_blas() if order >= THREADED_ORDER else nullcontext()


def eigenpairs_of_factor(factor: Array) -> Eigenpairs:
    """The eigenpairs of F'F, from the SVD of F. Nothing is squared, so it always keeps the promise."""
    with lapack_threads(min(factor.shape)):
        # Called directly, LAPACK is quicker on a tiny table.
        if min(factor.shape) > MOST_IN_DIRECT_SVD:
            (_, singular, vectors), failed = np.linalg.svd(factor, full_matrices=False), False
        else:
            _, singular, vectors, failed = dgesdd(factor, full_matrices=False)
        if failed:
            _, singular, vectors = scipy.linalg.svd(factor, full_matrices=False, lapack_driver="gesvd")
    return Eigenpairs(singular * singular, vectors, singular * (50 * EPS[FLOAT64] * singular[0]), None, 0.0)
