"""The map from raw cells to the centred, scaled values that the solvers see."""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.long_integers import LONG, LOW_BITS, is_split

NARROW_COLUMNS, ROWS_AS_ONE = 64, 64


class Standardiser(NamedTuple):
    """z = ((x - origin) - offset) * factor, with one float64 entry per feature in each array.

    The mean is held in two parts, since one float cannot give a large mean to the precision of a small spread.
    `by_row` marks a transposed table, whose features are its rows.
    In the passes of a weighted fit, each row of z is then multiplied by its entry of `row_factors`, the root of its
    weight. A fitted model has none, and nor has a transposed table.
    """

    origin: Array
    offset: Array
    factor: Array
    by_row: bool = False
    row_factors: Array | None = None

    @classmethod
    def about(cls, mean: Array, scale: Array | None = None) -> "Standardiser":
        """Subtract `mean`, then divide by `scale`."""
        factor = np.ones(len(mean)) if scale is None else 1 / np.asarray(scale, np.float64)
        return cls(np.asarray(mean, np.float64), np.zeros(len(mean)), factor)

    @property
    def mean(self) -> Array:
        return self.origin + self.offset

    @property
    def scales(self) -> bool:
        return bool(np.count_nonzero(self.factor != 1))

    @property
    def shifts_by_bytes(self) -> bool:
        """Whether all that it does, but for any weights, is to take a whole number up to 255 off each column."""
        is_shift = not (self.by_row or self.scales or self.offset.any())
        return is_shift and bool(np.isin(self.origin, np.arange(256)).all())

    def rounded(self, dtype: np.dtype) -> "Standardiser":
        """The same map in a shorter type, with the mean split anew so that its first part is exact there."""
        origin = self.mean.astype(dtype)
        offset = (self.origin - origin) + self.offset
        return Standardiser(origin, offset.astype(dtype), self.factor.astype(dtype), self.by_row, self.row_factors)

    @property
    def fits_float32(self) -> bool:
        return bool(1e-30 < self.factor.min() <= self.factor.max() < 1e30 and abs(self.mean).max() < 1e30)

    def for_rows(self, rows: slice) -> "Standardiser":
        """The part that applies to a range of rows."""
        if self.row_factors is not None:
            return self._replace(row_factors=self.row_factors[rows])
        return self.for_features(rows) if self.by_row else self

    def for_features(self, features: slice | Array) -> "Standardiser":
        origin, offset, factor = self.origin[features], self.offset[features], self.factor[features]
        return Standardiser(origin, offset, factor, self.by_row, self.row_factors)

    def apply(self, values: Array, out: Array | None = None) -> Array:
        """Dense rows, standardised, in `out` or a new array of the standardiser's type. NaN stays NaN."""
        origin, offset, factor = (part[:, None] for part in self[:3]) if self.by_row else self[:3]
        standardised = exact_difference(values, origin, out)
        if np.count_nonzero(offset):
            subtract_row(standardised, offset, standardised)
        if self.scales:
            standardised *= factor
        if self.row_factors is not None:
            standardised *= self.row_factors.astype(standardised.dtype, copy=False)[:, None]
        return standardised

    def unit_column(self, m: int) -> Array:
        """What a column of m ones becomes. Its products with the standardised columns are their weighted sums."""
        return np.ones(m) if self.row_factors is None else self.row_factors

    def undo(self, standardised: Array) -> Array:
        """Standardised rows, back in original units."""
        return standardised / self.factor + self.offset + self.origin


def outruns_float64(values: Array) -> bool:
    """Whether values stored like these can lose digits on the way to float64."""
    return is_split(values) or values.itemsize > 8 or (values.dtype.kind in "iu" and values.itemsize == 8)


def needs_care(values: Array, origin: Array) -> bool:
    """Whether rounding to float64 before subtracting the origin would cost digits of the difference."""
    return outruns_float64(values) and (values.dtype.kind == "f" or abs(origin).max(initial=0) > LONG)


def subtract_row(values: Array, row: Array, out: Array | None = None) -> Array:
    """`values - row` in the row's type."""
    is_narrow = values.ndim == 2 and values.shape[1:] == row.shape and 0 < len(row) <= NARROW_COLUMNS
    in_rows = values.flags.c_contiguous and (out is None or out.flags.c_contiguous)
    if not (is_narrow and in_rows and len(values) >= 8 * ROWS_AS_ONE):
        return np.subtract(values, row, out=out, dtype=row.dtype)
    # NumPy's loop starts anew for each row, so short rows are joined into long ones.
    out = np.empty(values.shape, row.dtype) if out is None else out
    repeated, whole = row[None].repeat(ROWS_AS_ONE, 0).ravel(), len(values) - len(values) % ROWS_AS_ONE
    joined = values[:whole].reshape(-1, len(repeated))
    np.subtract(joined, repeated, out=out[:whole].reshape(joined.shape), dtype=row.dtype)
    np.subtract(values[whole:], row, out=out[whole:], dtype=row.dtype)
    return out


def exact_difference(values: Array, origin: Array, out: Array | None = None) -> Array:
    """`values - origin` in the origin's type, keeping the last digits of 64-bit integers and long doubles."""
    if not needs_care(values, origin):
        return subtract_row(values, origin, out)
    if is_split(values):
        difference = np.subtract(np.asarray(values), origin, out=out, dtype=np.float64)
        return np.add(difference, values.remainders, out=difference)
    if values.dtype.kind == "f":
        return np.positive(values - origin, out=out, dtype=np.float64)
    low_bits = values & LOW_BITS
    difference = np.subtract(values - low_bits, origin, out=out, dtype=np.float64)
    difference += low_bits
    return difference
