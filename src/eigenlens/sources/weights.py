"""From the weights that a caller gives the rows to the factors that the passes multiply them by."""

from typing import Any, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import sum_of_squares
from eigenlens.errors import InputError
from eigenlens.sources.resident import is_device_array

SAFE_SQUARES = 1e100  # weights whose squares add up to within this factor of 1 need no unit of their own
LARGEST_COUNT = 2**53  # beyond it every float is a whole number
FIRST_WEIGHTS = 32  # which settle it for nearly all weights that are not whole
SAMPLED_WEIGHTS, ROWS_A_VALUE, MOST_VALUES = 2000, 2000, 200


class RowWeights(NamedTuple):
    """The rows' weights. A row of weight 0 is as good as absent, and one of weight 3 as three rows."""

    # The roots of the weights, scaled so that a weighted sum of squares over `positive - 1` is the variance.
    factors: Array
    positive: int  # how many rows have a weight above 0
    total: float  # the rows that they stand for: their sum, or `positive` if they average under 1
    effective: float  # the rows of an unweighted table that is as noisy: `total` for counts, and otherwise Kish's size
    are_counts: bool

    @classmethod
    def of(cls, given: object, *, relative: bool = False) -> "RowWeights":
        """Of `relative` weights only the ratios matter, so they are scaled to a mean of 1."""
        weights = _as_vector(given)
        least, squares = float(weights.min()), sum_of_squares(weights)
        shares, unit = weights, 1.0
        if not (least >= 0 and 1 / SAFE_SQUARES < squares < SAFE_SQUARES):
            unit = _largest_of_valid(weights)
            shares = weights / unit
            least, squares = least / unit, sum_of_squares(shares)
        count = len(shares) if least else int(np.count_nonzero(shares))
        if count < 2:
            raise InputError("Only 1 sample has a weight above zero, and a variance needs at least 2 rows.")
        sum_of_shares = float(shares.sum())
        total = count if relative else max(sum_of_shares * unit, count)
        are_counts = not relative and total < LARGEST_COUNT and total % 1 == 0 and _are_whole(weights)
        effective = total if are_counts else min(sum_of_shares**2 / squares, count)
        scaled = shares * ((count - 1) / (sum_of_shares * (1 - 1 / total)))
        return cls(np.sqrt(scaled, out=scaled), count, float(total), float(effective), are_counts)

    @property
    def values(self) -> Array:
        """The weights, scaled to a mean of 1 among those that are positive."""
        squares = self.factors**2
        return squares * (self.positive / squares.sum())

    @property
    def has_few_values(self) -> bool:
        """Whether, by a sample, the rows fall in large groups of one weight, as those of strata and small counts do."""
        n = len(self.factors)
        return len(np.unique(self.factors[:: max(n // SAMPLED_WEIGHTS, 1)])) <= min(n // ROWS_A_VALUE, MOST_VALUES)

    def take(self, rows: Array) -> "RowWeights":
        """Those of some rows, as relative weights."""
        return RowWeights.of(self.factors[rows] ** 2, relative=True)

    def require_rows(self, n: int) -> None:
        if len(self.factors) != n:
            raise InputError(
                f"sample_weight has {len(self.factors):,} weights, and the data has {n:,} rows. Give one for each row."
            )


def _as_vector(given: Any) -> Array:
    if is_device_array(given):
        from eigenlens.blocks.backend import Device

        device = Device.of(given)
        given = device.fetch(device.cast(given.detach() if device.is_torch else given, np.dtype(np.float64)))
    try:
        is_masked = type(given) is not np.ndarray and np.ma.is_masked(given)
        weights = np.where(given.mask, np.nan, given.data) if is_masked else np.asarray(given)
        weights = weights.astype(np.float64) if weights.dtype.kind == "O" else weights
    except (TypeError, ValueError):
        weights = None
    if weights is None or weights.dtype.kind not in "fiub":
        raise InputError("sample_weight holds something other than real numbers. Give one number for each row.")
    if weights.ndim != 1 or not len(weights):
        raise InputError(f"sample_weight has the shape {weights.shape}. Give a 1D array with one weight for each row.")
    return weights.astype(np.float64, copy=False)


def _largest_of_valid(weights: Array) -> float:
    if (is_bad := ~np.isfinite(weights) | (weights < 0)).any():
        row = int(is_bad.argmax())
        raise InputError(
            f"sample_weight is {weights[row]:g} for row {row} (counting from 0), and a weight cannot be negative, "
            "NaN or infinite. Correct it, or give the row a weight of 0 to leave it out."
        )
    if not weights.any():
        raise InputError("Every weight in sample_weight is zero. Give at least 2 rows a weight above zero.")
    return float(weights.max())


def _are_whole(weights: Array) -> bool:
    return all((np.rint(part) == part).all() for part in (weights[:FIRST_WEIGHTS], weights))
