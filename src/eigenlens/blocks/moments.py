"""Count, mean and centred scatter of a block, and Chan's rule for joining two."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT16, FLOAT32, FLOAT64, INT16, UINT8, Block, SweepRequest, Totals, sum_of_squares
from eigenlens.blocks.scatter import add_outer, set_diagonal
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import InputError

# Spreads within this factor of 1 can be squared and summed, twice over in float64. Device blocks scale each
# column into float16's range themselves.
SAFE_SPREAD = {FLOAT16: 1e12, FLOAT32: 1e12, INT16: 1e12, FLOAT64: 1e40, UINT8: 1e40}
# The origin of rows that weigh so much less than others can lie too far from the joint mean to keep its digits.
FAR_LIGHTER = 2.0**-20
WEIGHED_RANGES = 256  # of a block, among which its typical rows are picked


@dataclass(frozen=True, eq=False)
class Moments:
    """The mean is `origin + offset`. The sums of products are about it, with each column divided by its `unit`."""

    count: int  # of the rows, but for those of weight 0
    origin: Array
    offset: Array
    unit: Array  # a power of two; 1 unless the column's squares would overflow or vanish
    squares: Array
    cancelled: Array  # what centring took off `squares`; it sets the size of the rounding error
    scatter: Any  # a Scatter, or None
    weight: float | None = None  # of the rows together, if they have weights

    @classmethod
    def of(
        cls, block: Block, scatter: bool = True, precision: np.dtype = FLOAT64, row_factors: Array | None = None
    ) -> "Moments":
        """`row_factors` are the roots of the weights of the block's own rows."""
        m, p = block.shape
        zeros, unit = np.zeros(p), np.ones(p)
        weight = None if row_factors is None else sum_of_squares(row_factors)
        total = m if weight is None else weight
        if not total:
            block.require_finite()
            return cls(0, zeros, zeros, unit, zeros, zeros, np.zeros((p, p)) if scatter else None)
        request, safe = SweepRequest(precision, sums=True, scatter=scatter), SAFE_SPREAD[precision]
        with np.errstate(all="ignore"):
            # Shifted first: X'X - n*mean*mean' cancels when the mean dwarfs the spread.
            origin = _typical_row(block, row_factors)
            totals = block.sweep(Standardiser(origin, zeros, unit, row_factors=row_factors), request)
            # NaN and infinity show in the sums, so they need no pass of their own.
            doubtful = np.flatnonzero(~((totals.squares > total / safe**2) & (totals.squares < total * safe**2)))
            if len(doubtful):
                unit[doubtful] = _unit_for(block.reach(origin, doubtful), safe=1)
                if (unit != 1).any():
                    totals = block.sweep(Standardiser(origin, zeros, 1 / unit, row_factors=row_factors), request)
        return cls.of_totals(m if row_factors is None else count_positive(row_factors), origin, unit, totals, weight)

    @classmethod
    def of_totals(cls, m: int, origin: Array, unit: Array, totals: Totals, weight: float | None = None) -> "Moments":
        """From the totals of m rows about `origin`, whose scatter matrix it takes over."""
        total = m if weight is None else weight
        offset = totals.sums / total
        cancelled = totals.sums * offset
        squares = totals.squares - cancelled
        squares[squares < 1e-13 * cancelled] = 0
        matrix = None
        if not isinstance(totals.scatter, float):
            matrix = add_outer(totals.scatter, -total, offset)
            set_diagonal(matrix, squares)  # summed in float64, whatever the precision
        return cls(m, origin, offset * unit, unit, squares, cancelled + totals.cancelled, matrix, weight)

    @classmethod
    def side_by_side(cls, parts: "list[Moments]") -> "Moments":
        """From the moments, without scatter, of ranges of the same rows' columns."""
        names = "origin", "offset", "unit", "squares", "cancelled"
        joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return cls(count=parts[0].count, scatter=None, weight=parts[0].weight, **joined)

    @property
    def total(self) -> float:
        """The rows' weight, where one without a weight has 1."""
        return self.count if self.weight is None else self.weight

    def merge(self, other: "Moments") -> "Moments":
        if not (self.count and other.count):
            return self if self.count else other
        if self.weight is not None and self.total < FAR_LIGHTER * other.total:
            return other.merge(self)
        count, total = self.count + other.count, self.total + other.total
        gap = (other.origin - self.origin) + (other.offset - self.offset)
        sizes = np.maximum(abs(gap), np.maximum(self.spreads(self.total), other.spreads(other.total)))
        unit = _unit_for(sizes, SAFE_SPREAD[FLOAT64])
        left, right = self._in_units(unit), other._in_units(unit)
        weight, step = self.total * other.total / total, gap / unit
        scatter = None
        if left.scatter is not None and right.scatter is not None:
            scatter = add_outer(left.scatter + right.scatter, weight, step)
        squares = left.squares + right.squares + weight * step * step
        offset = self.offset + gap * (other.total / total)
        cancelled = left.cancelled + right.cancelled
        is_weighted = self.weight is not None or other.weight is not None
        return Moments(count, self.origin, offset, unit, squares, cancelled, scatter, total if is_weighted else None)

    def spreads(self, divisor: float) -> Array:
        """The root of each column's sum of squares over `divisor`, in original units."""
        return np.sqrt(self.squares / divisor) * self.unit

    def about_zero(self) -> "Moments":
        """The same rows' moments about 0, for a fit that does not centre."""
        zeros = np.zeros(len(self.origin))
        mean = self.origin + self.offset
        unit = _unit_for(np.maximum(abs(mean), self.spreads(self.total)), SAFE_SPREAD[FLOAT64])
        own, step = self._in_units(unit), mean / unit
        scatter = None if own.scatter is None else add_outer(own.scatter.copy(), self.total, step)
        return replace(own, origin=zeros, offset=zeros, squares=own.squares + self.total * step * step, scatter=scatter)

    def _in_units(self, unit: Array) -> "Moments":
        if np.array_equal(unit, self.unit):
            return self
        ratio = np.divide(self.unit, unit, out=np.zeros(len(unit)), where=self.squares > 0)
        scatter = None if self.scatter is None else self.scatter * ratio * ratio[:, None]
        squares, cancelled = self.squares * ratio * ratio, self.cancelled * ratio * ratio
        return replace(self, unit=unit, squares=squares, cancelled=cancelled, scatter=scatter)


def count_positive(row_factors: Array) -> int:
    """The minimum is several times quicker to find than the count."""
    return len(row_factors) if row_factors.min() else int(np.count_nonzero(row_factors))


def _typical_row(block: Block, row_factors: Array | None) -> Array:
    """A median of medians of evenly spaced rows. It ignores an outlier, and is exact for a constant column."""
    m, p = block.shape
    count = 27 if m >= 1000 and p < 50_000 else 9 if m >= 9 and p < 200_000 else 3 if m >= 3 else 1
    picked = np.arange(count) * m // count if row_factors is None else _evenly_by_weight(row_factors, count)
    rows = block.read(picked).astype(FLOAT64, copy=False)
    while len(rows) > 1:
        a, b, c = rows.reshape(3, -1, p)
        rows = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    return rows[0]


def _evenly_by_weight(row_factors: Array, count: int) -> Array:
    """So many rows of positive weight, among which a heavy one comes as much more often."""
    m = len(row_factors)
    height = -(-m // WEIGHED_RANGES)
    starts = np.arange(0, m, height)
    so_far = np.cumsum(np.maximum.reduceat(row_factors, starts) ** 2)
    picked = starts[np.searchsorted(so_far / so_far[-1], (np.arange(count) + 0.5) / count)]
    return picked + [row_factors[start : start + height].argmax() for start in picked.tolist()]


def _unit_for(sizes: Array, safe: float) -> Array:
    if not np.isfinite(sizes).all():
        column = np.flatnonzero(~np.isfinite(sizes))[0]
        raise InputError(f"Column {column} spans more than a float64 can hold. Divide it by a large number first.")
    unsafe = (sizes > safe) | (sizes < 1 / safe)
    if not unsafe.any():
        return np.ones(len(sizes))
    return np.ldexp(1.0, np.where(unsafe, np.frexp(sizes)[1], 0).clip(-1000, 1000))
