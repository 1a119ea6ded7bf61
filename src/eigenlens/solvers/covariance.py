"""The covariance route: eigenvectors of Z'Z."""

import numpy as np

from eigenlens.blocks.base import FLOAT64
from eigenlens.blocks.scatter import Scatter, frobenius_norm
from eigenlens.solvers.eigen import dense_eigenpairs, eigenpairs, eigenpairs_of_factor, lapack_threads
from eigenlens.solvers.operand import Operand
from eigenlens.solvers.ritz import checked
from eigenlens.solvers.spectrum import EPS, Eigenpairs, Goal
from eigenlens.threads import matmul


def covariance(
    operand: Operand, goal: Goal, precision: np.dtype, keep_scores: bool, known: tuple[Scatter, float] | None = None
) -> Eigenpairs:
    """`known` is what `operand.scatter` would return, if the pass that found the mean formed it as well."""
    scatter, cancelled = known or operand.scatter(precision)
    if precision != FLOAT64:
        # No bound on low-precision rounding is both safe and useful, so the residuals are measured.
        rough = eigenpairs(scatter, goal)
        k = goal.count(rough.values)
        # A residual shows that a pair is one, not that it leads: rounding can hide a larger one.
        if k is None or rough.values[k - 1] < 1e-4 * rough.values[0]:
            return rough._replace(errors=np.full(len(rough.values), np.inf))
        return checked(operand, rough.vectors[:k], keep_scores, precision)
    rounding = scatter_rounding(scatter, cancelled, operand.source.shape[0])
    pairs = eigenpairs(scatter, goal)
    pairs = pairs._replace(errors=pairs.errors + rounding)
    if goal.met_by(pairs):
        return pairs
    if len(pairs.values) < len(scatter):
        pairs = dense_eigenpairs(scatter, len(scatter))
    return _refined(operand, pairs._replace(errors=np.full(len(scatter), rounding)), goal)


def scatter_rounding(scatter: Scatter, cancelled: float, rows: int) -> float:
    """A bound on what rounding, in forming and decomposing a float64 scatter matrix, does to an eigenpair."""
    return EPS[FLOAT64] * (24 + np.sqrt(rows) / 4) * (frobenius_norm(scatter) + cancelled)


def _refined(operand: Operand, pairs: Eigenpairs, goal: Goal) -> Eigenpairs:
    """Measure the small components again, in one more pass, free of the rounding of the large ones.

    In the basis of the eigenvectors, Z'Z is nearly diagonal. Its Cholesky factor there is as good as R from QR.
    """
    values, vectors, rounding = pairs.values, np.ascontiguousarray(pairs.vectors), pairs.errors[0]
    sure = goal.kept_by(pairs) & (values > 1e3 * rounding)
    large = int(np.logical_and.accumulate(sure).sum())
    if not 0 < large < len(values):
        return pairs
    products = matmul(operand.times(vectors[large:]), vectors.T)
    roots = np.sqrt(values[:large])
    coupling, small = products[:, :large] / roots, products[:, large:]
    # Each entry is taken from the smaller component's product, which has the smaller rounding.
    with lapack_threads(len(small)):
        remaining, rotation = np.linalg.eigh(small - coupling @ coupling.T, UPLO="L")
    factor = np.zeros((len(values), len(values)))
    np.fill_diagonal(factor[:large], roots)
    factor[:large, large:], factor[large:, large:] = coupling.T, np.sqrt(remaining.clip(0))[:, None] * rotation.T
    refined = eigenpairs_of_factor(factor)
    # Vectors that the first pass could not tell apart share the rounding of the largest among them.
    mixed = small.diagonal()[values[large:] < 100 * rounding].max(initial=0)
    errors = refined.errors + 16 * EPS[FLOAT64] * (np.sqrt(values[0] * mixed) + abs(small.diagonal()).max())
    errors[:large] = np.maximum(errors[:large], rounding)
    return Eigenpairs(refined.values, matmul(refined.vectors, vectors), errors)
