"""PCA of rows that are seen once.

A scatter matrix squares the condition number, and rows that have gone cannot be read again to make up for it.
So the state is a square root of the scatter, which is as good as the rows themselves.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg.lapack import dpotrf, dtpqrt

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64
from eigenlens.blocks.long_integers import SplitArray, is_split
from eigenlens.blocks.moments import Moments
from eigenlens.blocks.qr import stacked_r
from eigenlens.blocks.standardiser import Standardiser, outruns_float64
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.model import Decomposition
from eigenlens.pca.fit import assembled, checked_count, goal_for, tolerance_for
from eigenlens.solvers.covariance import scatter_rounding
from eigenlens.solvers.operand import Operand
from eigenlens.solvers.planner import SMALL_CELLS, Problem, plan_attempts
from eigenlens.solvers.routes import try_routes
from eigenlens.solvers.scaling import Scale, Scaling
from eigenlens.sources.base import Source
from eigenlens.sources.capacity import memory_budget
from eigenlens.sources.memory import DenseSource, MemorySource
from eigenlens.threads import single_threaded_blas

# The relative error that a scatter matrix may bring to any component: a twentieth of the promise.
SCATTER_TOLERANCE = 5e-8
# Small batches wait until they hold this many rows for each column, which makes the p x p work on them negligible.
ROWS_PER_COLUMN = 40
MOST_WAITING_CELLS = 2**23


@dataclass(frozen=True, eq=False)
class Tally:
    """All that PCA needs of some rows. Its size does not grow with their number."""

    moments: Moments  # without the scatter
    root: Array  # upper-triangular R, with R'R the centred scatter in original units; short while rows are few
    dtype: np.dtype
    error: float  # R'R is within this share of the true scatter, along every direction

    @classmethod
    def of(cls, source: Source, cells_before: int = 0) -> "Tally":
        """By Cholesky where the scatter can be shown to be good enough, and otherwise by QR, which is slower."""
        p = source.width
        is_tall = not source.counted or (source.shape[0] > p and cells_before + source.shape[0] * p > SMALL_CELLS)
        with single_threaded_blas, source.naming_bad_cells():
            moments = source.moments(scatter=is_tall)
            root = _cholesky_root(moments) if is_tall else None
            error = 0.0 if root is None else SCATTER_TOLERANCE
            if root is None:
                root = Operand(source, Standardiser(moments.origin, moments.offset, np.ones(p))).r_factor()
        return cls(replace(moments, scatter=None), root, source.dtype, error)

    def merge(self, other: "Tally") -> "Tally":
        mine, theirs = self.moments, other.moments
        gap = (theirs.origin - mine.origin) + (theirs.offset - mine.offset)
        between = gap * np.sqrt(mine.count * theirs.count / (mine.count + theirs.count))
        upper, lower = sorted((self.root, other.root), key=len, reverse=True)
        below = np.vstack([between, lower])
        with single_threaded_blas:
            moments = mine.merge(theirs)
            if len(upper) < len(gap):
                root = stacked_r(upper, below)
            else:  # two triangles cost a fifth of a full QR
                root = dtpqrt(len(lower), min(32, len(gap)), upper, below)[0]
        return Tally(moments, root, np.promote_types(self.dtype, other.dtype), max(self.error, other.error))

    def decomposition(self, n_components: int | float | None, scale: Scale) -> Decomposition:
        """The usual solvers, on the root's rows in place of the table's."""
        n, p = self.moments.count, self.root.shape[1]
        scaling = Scaling.from_moments(self.moments, scale)
        wanted = checked_count(n_components, n, p)
        goal = goal_for(wanted, scaling, tolerance_for(0, n * p, self.dtype) / 2, self.dtype)
        root = self.root * np.where(scaling.column_spreads > 0, scaling.working.factor, 0)
        attempts, reason = plan_attempts(Problem(len(root), p, wanted, FLOAT64, goal.tolerance, memory_budget()))
        with single_threaded_blas:
            operand = Operand(DenseSource(root), Standardiser.about(np.zeros(p)))
            pairs, route = try_routes(operand, goal, attempts, reason, keep_scores=False)
            pairs = pairs._replace(errors=pairs.errors + self.error * pairs.values, scores=None)
            route = route._replace(reason=Finding("route_incremental", {"n": n, "p": p}))
            return assembled(pairs, scaling, goal, route, self.dtype)[0]


@dataclass(eq=False)
class RunningTally:
    """A tally, and the rows of small batches that wait to join it."""

    tally: Tally | None = None
    buffer: Array | None = field(default=None, init=False)
    waiting: int = field(default=0, init=False)

    @property
    def count(self) -> int:
        return self.waiting + (self.tally.moments.count if self.tally else 0)

    def add(self, source: Source) -> None:
        """A batch that is refused changes nothing."""
        p = source.width
        capacity = max(SMALL_CELLS // p + 1, min(ROWS_PER_COLUMN * p, MOST_WAITING_CELLS // p))
        if not isinstance(source, MemorySource) or 2 * source.shape[0] > capacity:
            self.merge(Tally.of(source, self.count * p))
            return
        # Long integers wait in their own type, since a float would round them.
        sample = source.blocks[0].read(slice(0, 1))
        dtype = sample.dtype if outruns_float64(sample) else source.dtype
        if self.buffer is None or self.buffer.dtype != dtype or is_split(self.buffer) != is_split(sample):
            self.settle()
            self.buffer = SplitArray.empty((capacity, p)) if is_split(sample) else np.empty((capacity, p), dtype)
        elif self.waiting + source.shape[0] > capacity:
            self._empty_buffer()
        for block in source.blocks:
            rows = self.buffer[self.waiting :][block.rows]
            rows[:] = block.read(slice(None))
            if not np.isfinite(rows).all():
                with source.naming_bad_cells():
                    block.require_finite()
        self.waiting += source.shape[0]

    def merge(self, tally: Tally) -> None:
        self.tally = self.tally.merge(tally) if self.tally else tally

    def total(self) -> Tally:
        self.settle()
        assert self.tally is not None
        return self.tally

    def settle(self) -> None:
        """Afterwards no row is held, so none can reach a saved file."""
        self._empty_buffer()
        self.buffer = None

    def __getstate__(self) -> dict[str, object]:
        self.settle()
        return vars(self)

    def _empty_buffer(self) -> None:
        if self.buffer is not None and self.waiting:
            rows = self.buffer[: self.waiting]
            self.merge(Tally.of(DenseSource(rows), (self.count - len(rows)) * rows.shape[1]))
            self.waiting = 0


def has_room(p: int) -> bool:
    return 8 * 8 * p * p <= memory_budget()


def require_room(p: int) -> None:
    if not has_room(p):
        raise InputError(
            f"partial_fit keeps a {p:,} x {p:,} matrix, and working on it needs {64 * p * p / 2**30:,.1f} GiB, over "
            f"the {memory_budget() / 2**30:,.1f} GiB that a fit may use. Give PCA a source that it can read more "
            "than once: an array or sparse matrix, eigenlens.scan(path) or a Dask array."
        )


def _cholesky_root(moments: Moments) -> Array | None:
    """None unless the scatter's rounding is a small share of the variance in every direction.

    Such shares do not add up over batches, so the promise holds whatever rows come later.
    """
    scatter, varying = np.asarray(moments.scatter), np.flatnonzero(moments.squares)
    root = np.zeros_like(scatter)
    if not len(varying):
        return root
    part = np.s_[:, :] if len(varying) == len(root) else np.ix_(varying, varying)
    lengths = np.sqrt(moments.squares[varying])
    correlation = scatter[part] / lengths / lengths[:, None]
    cancelled = float((moments.cancelled[varying] / lengths**2).sum())
    margin = scatter_rounding(correlation, cancelled, moments.count) / SCATTER_TOLERANCE
    shifted = correlation.copy()
    shifted.flat[:: len(shifted) + 1] -= margin
    if dpotrf(shifted.T, overwrite_a=True, clean=False)[1]:
        return None
    root[part] = dpotrf(correlation.T, overwrite_a=True)[0] * (lengths * moments.unit[varying])
    return root
