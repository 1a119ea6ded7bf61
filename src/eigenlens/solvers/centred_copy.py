"""A small table is solved from one centred copy, since passes and threads would cost more than the arithmetic."""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import Totals
from eigenlens.blocks.moments import Moments
from eigenlens.blocks.standardiser import Standardiser, exact_difference
from eigenlens.findings import Finding
from eigenlens.solvers.eigen import eigenpairs_of_factor
from eigenlens.solvers.operand import Operand
from eigenlens.solvers.planner import Plan, exact_attempts, is_tiny
from eigenlens.solvers.routes import try_routes
from eigenlens.solvers.scaling import Scale, Scaling
from eigenlens.solvers.spectrum import Eigenpairs, Goal
from eigenlens.sources.memory import DenseSource
from eigenlens.sources.weights import RowWeights

COPIED_CELLS = 150_000  # measured: beyond it, the copy outgrows the cache
ROUNDED_MEAN = 2.0**-36  # more than rounding can change the mean of so many cells by


class CentredCopy(NamedTuple):
    source: DenseSource
    rows: Array  # less the mean, to its last digit
    scaling: Scaling
    moments: Moments | None  # None for a tiny table, which takes one SVD
    row_factors: Array | None

    @classmethod
    def of(cls, source: DenseSource, scale: Scale, weights: RowWeights | None = None) -> "CentredCopy | None":
        """None, for the general path, at anything unusual, such as a bad cell or an extreme size."""
        (n, p), values = source.shape, source.values[:]
        count, factors = (n, None) if weights is None else (weights.positive, weights.factors)
        of_rows = np.ones(n) if factors is None else factors * factors
        weight = None if factors is None else float(of_rows.sum())
        with np.errstate(all="ignore"):
            copy = None if values.itemsize >= 8 else values.astype(np.float64)
            values = values if copy is None else copy
            origin = of_rows.dot(values).astype(float, copy=False) / (weight or n)
            if factors is not None:  # only from its own value does a constant column's weighted sum come out as 0
                heaviest = values[factors.argmax()].astype(float, copy=False)
                np.copyto(origin, heaviest, where=abs(origin - heaviest) <= ROUNDED_MEAN * abs(heaviest))
            rows = exact_difference(values, origin, copy)
            sums = of_rows.dot(rows)
            offset = sums / (weight or n)
            if is_tiny(n, p):
                rows -= offset
                squares = of_rows.dot(rows * rows)
                if not _in_range(squares):
                    return None
                scaling = Scaling.of(origin, offset, np.sqrt(squares / (count - 1)), count, scale)
                return cls(source, rows, scaling, None, factors)
            weighted = _weighted(rows, factors)
            scatter = weighted.T @ weighted
            moments = Moments.of_totals(count, origin, np.ones(p), Totals(sums, scatter.diagonal(), scatter), weight)
        # The first mean of a nearly constant column can be off by more than its spread.
        trusted = np.where(moments.cancelled < moments.squares, moments.squares, 0)
        if not _in_range(trusted):
            varying = (rows != rows[0]).any(axis=0)
            if moments.squares[~varying].any() or not (varying.any() and _in_range(trusted[varying])):
                return None
        if (moments.cancelled > 2.0**-100 * moments.squares).any():
            rows -= offset
        return cls(source, rows, Scaling.from_moments(moments, scale), moments, factors)

    def solved(self, goal: Goal) -> tuple[Eigenpairs, Plan]:
        (n, p), scaling = self.rows.shape, self.scaling
        if self.moments is not None:
            operand = Operand(self.source, scaling.weighted(self.row_factors))
            reason = Finding("route_tall", {"n": n, "p": p})
            return try_routes(operand, goal, exact_attempts(wide=False), reason, scatter=scaling.scatter(self.moments))
        factor = scaling.standardiser.factor
        scaled = self.rows * (factor if scaling.size == 1 else factor / scaling.size)
        pairs = eigenpairs_of_factor(_weighted(scaled, self.row_factors))
        route = Plan("svd", "float64", Finding("route_tiny", {"n": n, "p": p}))
        return pairs.first(goal.count(pairs.values) or p), route

    def scores(self, standardiser: Standardiser, axes: Array) -> Array:
        return self.rows.dot((axes * standardiser.factor).T).astype(self.source.dtype, copy=False)


def _weighted(rows: Array, row_factors: Array | None) -> Array:
    return rows if row_factors is None else rows * row_factors[:, None]


def _in_range(squares: Array) -> bool:
    return bool(1e-80 < squares[squares.argmin()] <= squares[squares.argmax()] < 1e80)
