"""The covariance route: eigenvectors of Z'Z."""

import numpy as np

from eigenlens.blocks.base import EXACT_PRECISIONS, FLOAT64
from eigenlens.blocks.scatter import Scatter, frobenius_norm
from eigenlens.solvers.eigen import dense_eigenpairs, eigenpairs
from eigenlens.solvers.operand import Operand
from eigenlens.solvers.refinement import refined
from eigenlens.solvers.rough.matrix import from_rough_matrix
from eigenlens.solvers.spectrum import EPS, Eigenpairs, Goal


def covariance(
    operand: Operand, goal: Goal, precision: np.dtype, keep_scores: bool, known: tuple[Scatter, float] | None = None
) -> Eigenpairs:
    """`known` is what `operand.scatter` would return, if the pass that found the mean formed it as well."""
    scatter, cancelled = known or operand.scatter(precision)
    if precision not in EXACT_PRECISIONS:
        return from_rough_matrix(operand, scatter, goal, precision, keep_scores)
    rounding = scatter_rounding(scatter, cancelled, operand.source.shape[0])
    pairs = eigenpairs(scatter, goal)
    pairs = pairs._replace(errors=pairs.errors + rounding)
    if goal.met_by(pairs):
        return pairs
    if len(pairs.values) < len(scatter):
        pairs = dense_eigenpairs(scatter, len(scatter))
    return refined(operand, pairs._replace(errors=np.full(len(scatter), rounding)), goal)


def scatter_rounding(scatter: Scatter, cancelled: float, rows: int) -> float:
    """A bound on what rounding, in forming and decomposing a float64 scatter matrix, does to an eigenpair."""
    return EPS[FLOAT64] * (24 + np.sqrt(rows) / 4) * (frobenius_norm(scatter) + cancelled)
