"""From the columns' means and spreads to the standardised table that the solvers work on."""

import math
from typing import Literal, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.moments import Moments
from eigenlens.blocks.scatter import Scatter, scale_both_sides
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import InputError

# What each centred column is divided by: nothing, its standard deviation, or the square root of that.
Scale = Literal["none", "unit", "pareto"]

SMALLEST_SPREAD = 2.0**-1022  # the reciprocal of a smaller one overflows


class Scaling(NamedTuple):
    standardiser: Standardiser
    column_spreads: Array
    size: float  # a power of two that the solvers divide by as well, so that squares stay in float32's range
    total: float  # the sum of squares of what they see
    varying: int  # how many columns are not constant
    n: int

    @classmethod
    def of(cls, origin: Array, offset: Array, spreads: Array, n: int, scale: Scale) -> "Scaling":
        varying = int(np.count_nonzero(spreads))
        if not varying:
            raise InputError(
                "The data has no variance: every row is the same. Check that the right columns were passed."
            )
        factor, scaled = np.ones(len(spreads)), spreads
        if scale == "unit" and np.count_nonzero(spreads > SMALLEST_SPREAD) < varying:
            column = np.flatnonzero((spreads > 0) & (spreads <= SMALLEST_SPREAD))[0]
            raise InputError(f"Column {column} varies too little to be scaled in float64. Multiply it by 1e100 first.")
        if scale != "none":
            np.divide(1, spreads if scale == "unit" else np.sqrt(spreads), out=factor, where=spreads > 0)
            scaled = spreads * factor
        largest, size = float(scaled[scaled.argmax()]), 1.0
        if not 1e-4 < largest < 1e4:
            size = math.ldexp(1.0, max(math.frexp(largest)[1] - 1, -1000))
            scaled = scaled / size
        return cls(Standardiser(origin, offset, factor), spreads, size, float(scaled @ scaled) * (n - 1), varying, n)

    @classmethod
    def from_moments(cls, moments: Moments, scale: Scale) -> "Scaling":
        check_sample_count(moments.count)
        spreads, mean = moments.spreads(moments.count - 1), moments.origin + moments.offset
        # What one float cannot hold of the mean is dropped where it is lost in rounding anyway, which saves a step.
        rest = (moments.origin - mean) + moments.offset
        rest[abs(rest) < 2.0**-54 * spreads] = 0
        return cls.of(mean, rest, spreads, moments.count, scale)

    @property
    def working(self) -> Standardiser:
        """The standardiser that the solvers use."""
        return self.standardiser._replace(factor=self.standardiser.factor / self.size)

    def weighted(self, row_factors: Array | None) -> Standardiser:
        """`working`, for rows that may have weights."""
        return self.working if row_factors is None else self.working._replace(row_factors=row_factors)

    def scatter(self, moments: Moments) -> tuple[Scatter, float]:
        """Z'Z and what cancelled in it, made by scaling the moments' matrix in place, never the data."""
        assert moments.scatter is not None
        matrix, weights = moments.scatter, np.where(self.column_spreads > 0, moments.unit * self.working.factor, 0)
        if (weights != 1).any():
            matrix = scale_both_sides(matrix, weights)
        return matrix, float(moments.cancelled @ weights**2)


def check_sample_count(n: int) -> None:
    if n < 2:
        raise InputError(
            f"The data has {n} sample{'' if n == 1 else 's'}, and a variance needs at least 2 rows. "
            "If the samples are in columns, transpose it."
        )
