"""Count, mean and centred scatter of a block, and Chan's rule for joining two."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT16, FLOAT32, FLOAT64, INT16, UINT8, Block, SweepRequest, Totals
from eigenlens.blocks.scatter import add_outer, set_diagonal
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import InputError

# Spreads within this factor of 1 can be squared and summed, twice over in float64. Device blocks scale each
# column into float16's range themselves.
SAFE_SPREAD = {FLOAT16: 1e12, FLOAT32: 1e12, INT16: 1e12, FLOAT64: 1e40, UINT8: 1e40}


@dataclass(frozen=True, eq=False)
class Moments:
    """The mean is `origin + offset`. The sums of products are about it, with each column divided by its `unit`."""

    count: int
    origin: Array
    offset: Array
    unit: Array  # a power of two; 1 unless the column's squares would overflow or vanish
    squares: Array
    cancelled: Array  # what centring took off `squares`; it sets the size of the rounding error
    scatter: Any  # a Scatter, or None

    @classmethod
    def of(cls, block: Block, scatter: bool = True, precision: np.dtype = FLOAT64) -> "Moments":
        m, p = block.shape
        zeros, unit = np.zeros(p), np.ones(p)
        if not m:
            return cls(0, zeros, zeros, unit, zeros, zeros, np.zeros((p, p)) if scatter else None)
        request, safe = SweepRequest(precision, sums=True, scatter=scatter), SAFE_SPREAD[precision]
        with np.errstate(all="ignore"):
            # Shifted first: X'X - n*mean*mean' cancels when the mean dwarfs the spread.
            origin = _typical_row(block)
            totals = block.sweep(Standardiser(origin, zeros, unit), request)
            # NaN and infinity show in the sums, so they need no pass of their own.
            doubtful = np.flatnonzero(~((totals.squares > m / safe**2) & (totals.squares < m * safe**2)))
            if len(doubtful):
                unit[doubtful] = _unit_for(block.reach(origin, doubtful), safe=1)
                if (unit != 1).any():
                    totals = block.sweep(Standardiser(origin, zeros, 1 / unit), request)
        return cls.of_totals(m, origin, unit, totals)

    @classmethod
    def of_totals(cls, m: int, origin: Array, unit: Array, totals: Totals) -> "Moments":
        """From the totals of m rows about `origin`, whose scatter matrix it takes over."""
        offset = totals.sums / m
        cancelled = totals.sums * offset
        squares = totals.squares - cancelled
        squares[squares < 1e-13 * cancelled] = 0
        matrix = None
        if not isinstance(totals.scatter, float):
            matrix = add_outer(totals.scatter, -m, offset)
            set_diagonal(matrix, squares)  # summed in float64, whatever the precision
        return cls(m, origin, offset * unit, unit, squares, cancelled + totals.cancelled, matrix)

    @classmethod
    def side_by_side(cls, parts: "list[Moments]") -> "Moments":
        """From the moments, without scatter, of ranges of the same rows' columns."""
        names = "origin", "offset", "unit", "squares", "cancelled"
        joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return cls(count=parts[0].count, scatter=None, **joined)

    def merge(self, other: "Moments") -> "Moments":
        if not (self.count and other.count):
            return self if self.count else other
        count = self.count + other.count
        gap = (other.origin - self.origin) + (other.offset - self.offset)
        sizes = np.maximum(abs(gap), np.maximum(self.spreads(self.count), other.spreads(other.count)))
        unit = _unit_for(sizes, SAFE_SPREAD[FLOAT64])
        left, right = self._in_units(unit), other._in_units(unit)
        weight, step = self.count * other.count / count, gap / unit
        scatter = None
        if left.scatter is not None and right.scatter is not None:
            scatter = add_outer(left.scatter + right.scatter, weight, step)
        squares = left.squares + right.squares + weight * step * step
        offset = self.offset + gap * (other.count / count)
        return Moments(count, self.origin, offset, unit, squares, left.cancelled + right.cancelled, scatter)

    def spreads(self, divisor: int) -> Array:
        """The root of each column's sum of squares over `divisor`, in original units."""
        return np.sqrt(self.squares / divisor) * self.unit

    def about_zero(self) -> "Moments":
        """The same rows' moments about 0, for a fit that does not centre."""
        zeros = np.zeros(len(self.origin))
        mean = self.origin + self.offset
        unit = _unit_for(np.maximum(abs(mean), self.spreads(self.count)), SAFE_SPREAD[FLOAT64])
        own, step = self._in_units(unit), mean / unit
        scatter = None if own.scatter is None else add_outer(own.scatter.copy(), self.count, step)
        return Moments(self.count, zeros, zeros, unit, own.squares + self.count * step * step, own.cancelled, scatter)

    def _in_units(self, unit: Array) -> "Moments":
        if np.array_equal(unit, self.unit):
            return self
        ratio = np.divide(self.unit, unit, out=np.zeros(len(unit)), where=self.squares > 0)
        scatter = None if self.scatter is None else self.scatter * ratio * ratio[:, None]
        squares, cancelled = self.squares * ratio * ratio, self.cancelled * ratio * ratio
        return Moments(self.count, self.origin, self.offset, unit, squares, cancelled, scatter)


def _typical_row(block: Block) -> Array:
    """A median of medians of evenly spaced rows. It ignores an outlier, and is exact for a constant column."""
    m, p = block.shape
    count = 27 if m >= 1000 and p < 50_000 else 9 if m >= 9 and p < 200_000 else 3 if m >= 3 else 1
    rows = block.read(np.arange(count) * m // count).astype(FLOAT64, copy=False)
    while len(rows) > 1:
        a, b, c = rows.reshape(3, -1, p)
        rows = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    return rows[0]


def _unit_for(sizes: Array, safe: float) -> Array:
    if not np.isfinite(sizes).all():
        column = np.flatnonzero(~np.isfinite(sizes))[0]
        raise InputError(f"Column {column} spans more than a float64 can hold. Divide it by a large number first.")
    unsafe = (sizes > safe) | (sizes < 1 / safe)
    if not unsafe.any():
        return np.ones(len(sizes))
    return np.ldexp(1.0, np.where(unsafe, np.frexp(sizes)[1], 0).clip(-1000, 1000))
