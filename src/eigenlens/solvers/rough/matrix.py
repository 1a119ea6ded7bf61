"""Eigenpairs from a scatter matrix that was formed in a short type, with errors that are measured on the data.

No bound on low-precision rounding is both safe and useful.
"""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT32, FLOAT64, INT16
from eigenlens.blocks.scatter import Scatter
from eigenlens.solvers.eigen import eigenpairs
from eigenlens.solvers.operand import Operand
from eigenlens.solvers.ritz import checked, tidied
from eigenlens.solvers.spectrum import EPS, Eigenpairs, Goal
from eigenlens.solvers.starts import random_streams
from eigenlens.threads import matmul

# A residual shows that a pair is one, not that it leads. Under this share of the largest, rounding could hide another.
LEAST_VISIBLE = 1e-4
PROBES = 16
LEAST_OF_PROBES = 1.6  # chi-squared with that many degrees of freedom is smaller twice in a million
FEWEST_PROBED = 33  # components, from which a pass with the probes costs less than one that checks each
INT16_ROUNDING = 1e-4  # of a cell, over its column's standard deviation


def from_rough_matrix(
    operand: Operand, matrix: Scatter, goal: Goal, precision: np.dtype, keep_scores: bool
) -> Eigenpairs:
    """Errors of infinity mean that no rough matrix would do."""
    rough = eigenpairs(matrix, goal)
    if (k := goal.count(rough.values)) is None:
        return _unsure(rough)
    rough, is_visible = rough.first(k), rough.values[k - 1] >= LEAST_VISIBLE * rough.values[0]
    if not isinstance(matrix, np.ndarray):
        return checked(operand, rough.vectors, keep_scores, precision) if is_visible else _unsure(rough)
    if repays_probes(k, operand.source.dtype, is_wide=operand.standardiser.by_row) and (is_visible or k == goal.rank):
        rough = _probed(operand, matrix, rough, goal, FLOAT32 if is_visible else FLOAT64)
        if goal.met_by(rough):
            return rough
    if not is_visible:
        return _unsure(rough)
    if precision == INT16 and not goal.met_by(rough._replace(errors=_int16_errors(rough.values, goal, operand))):
        # A pass with these vectors squares their error, and costs less than a finer matrix would.
        rough = _corrected(operand, matrix, rough.vectors, goal, FLOAT32).first(k)
    return checked(operand, rough.vectors, keep_scores, precision)


def repays_probes(k: int, dtype: np.dtype, *, is_wide: bool) -> bool:
    """Probes seldom reach a float64's tolerance, and a wide table's check costs nothing, as it gives the axes."""
    return k >= FEWEST_PROBED and dtype == FLOAT32 and not is_wide


def make_exact(matrix: Array, vectors: Array, products: Array) -> None:
    """Change a symmetric matrix as little as it takes to give these products with these orthonormal rows."""
    errors = products - matmul(vectors, matrix)
    errors -= (errors @ vectors.T) @ vectors / 2
    matrix += matmul(np.vstack([vectors, errors]).T, np.vstack([errors, vectors]))


def _unsure(pairs: Eigenpairs) -> Eigenpairs:
    return pairs._replace(errors=np.full(len(pairs.values), np.inf))


def _corrected(operand: Operand, matrix: Array, vectors: Array, goal: Goal, precision: np.dtype) -> Eigenpairs:
    """The matrix's pairs after a pass has made it exact on these vectors, in place."""
    vectors = tidied(vectors)
    make_exact(matrix, vectors, operand.times(vectors, precision))
    return eigenpairs(matrix, goal, vectors)


def _int16_errors(values: Array, goal: Goal, operand: Operand) -> Array:
    """What a check is likely to find, with a margin. The rounding of the cells averages out over the rows."""
    n, p = operand.source.shape
    return 3 * INT16_ROUNDING * np.sqrt(goal.total / n * (values + goal.total / p))


def _probed(operand: Operand, matrix: Array, rough: Eigenpairs, goal: Goal, precision: np.dtype) -> Eigenpairs:
    """The pairs, with the errors that a pass with probes bounds. If only the last few fail, those are corrected."""
    probes, k = Probes.of(operand, precision), len(rough.values)
    pairs = probes.bounding(matrix, rough)
    # With a margin, since the correction moves the others a little.
    sure = int(np.logical_and.accumulate(goal.kept_by(pairs._replace(errors=1.2 * pairs.errors))).sum())
    if goal.met_by(pairs) or sure < k // 2:
        return pairs
    return probes.bounding(matrix, _corrected(operand, matrix, rough.vectors[sure:], goal, precision).first(k))


class Probes(NamedTuple):
    """A few random vectors and their products with Z'Z, which bound the errors of any number of pairs.

    If E is the matrix's error, a pair's residual is Ev. For a standard normal g, v'Eg is normal with that length
    as its standard deviation.
    """

    vectors: Array
    products: Array
    precision: np.dtype

    @classmethod
    def of(cls, operand: Operand, precision: np.dtype) -> "Probes":
        vectors = next(random_streams()).standard_normal((PROBES, operand.source.width), FLOAT32).astype(FLOAT64)
        return cls(vectors, operand.times(vectors, precision), precision)

    def bounding(self, matrix: Array, pairs: Eigenpairs) -> Eigenpairs:
        """The matrix's pairs, with their errors as pairs of Z'Z."""
        errors = self.products - matmul(self.vectors, matrix)
        residuals = np.linalg.norm(matmul(np.ascontiguousarray(pairs.vectors), errors.T), axis=1)
        rounding = 16 * (EPS[self.precision] * abs(pairs.values) + EPS[FLOAT64] * pairs.values[0])
        return pairs._replace(errors=pairs.errors + residuals / LEAST_OF_PROBES**0.5 + rounding)
