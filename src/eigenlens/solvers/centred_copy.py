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

COPIED_CELLS = 150_000  # measured: beyond it, the copy outgrows the cache


class CentredCopy(NamedTuple):
    source: DenseSource
    rows: Array  # less the mean, to its last digit
    scaling: Scaling
    moments: Moments | None  # None for a tiny table, which takes one SVD

    @classmethod
    def of(cls, source: DenseSource, scale: Scale) -> "CentredCopy | None":
        """None, for the general path, at anything unusual, such as a bad cell or an extreme size."""
        (n, p), values = source.shape, source.values[:]
        ones, moments = np.ones(n), None
        with np.errstate(all="ignore"):
            copy = None if values.itemsize >= 8 else values.astype(np.float64)
            values = values if copy is None else copy
            origin = ones.dot(values).astype(float, copy=False) / n
            rows = exact_difference(values, origin, copy)
            sums = ones.dot(rows)
            offset = sums / n
            if is_tiny(n, p):
                rows -= offset
                squares = ones.dot(rows * rows)
                if not _in_range(squares):
                    return None
                return cls(source, rows, Scaling.of(origin, offset, np.sqrt(squares / (n - 1)), n, scale), None)
            scatter = rows.T @ rows
            moments = Moments.of_totals(n, origin, np.ones(p), Totals(sums, scatter.diagonal(), scatter))
        # The first mean of a nearly constant column can be off by more than its spread.
        trusted = np.where(moments.cancelled < moments.squares, moments.squares, 0)
        if not _in_range(trusted):
            varying = (rows != rows[0]).any(axis=0)
            if moments.squares[~varying].any() or not (varying.any() and _in_range(trusted[varying])):
                return None
        if (moments.cancelled > 2.0**-100 * moments.squares).any():
            rows -= offset
        return cls(source, rows, Scaling.from_moments(moments, scale), moments)

    def solved(self, goal: Goal) -> tuple[Eigenpairs, Plan]:
        (n, p), scaling = self.rows.shape, self.scaling
        if self.moments is not None:
            operand, reason = Operand(self.source, scaling.working), Finding("route_tall", {"n": n, "p": p})
            return try_routes(operand, goal, exact_attempts(wide=False), reason, scatter=scaling.scatter(self.moments))
        factor = scaling.standardiser.factor
        pairs = eigenpairs_of_factor(self.rows * (factor if scaling.size == 1 else factor / scaling.size))
        route = Plan("svd", "float64", Finding("route_tiny", {"n": n, "p": p}))
        return pairs.first(goal.count(pairs.values) or p), route

    def scores(self, standardiser: Standardiser, axes: Array) -> Array:
        return self.rows.dot((axes * standardiser.factor).T).astype(self.source.dtype, copy=False)


def _in_range(squares: Array) -> bool:
    return bool(1e-80 < squares[squares.argmin()] <= squares[squares.argmax()] < 1e80)
