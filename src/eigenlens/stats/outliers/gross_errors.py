"""Telling a gross error from the far end of a long tail.

Skewed and heavy-tailed data always has rows far past the limits, but they trail off gradually. An error stands apart
from all of them. So the largest values of a few measures of a row are taken to fall off as a power, whose exponent is
estimated from them (Hill 1975), and a row is gross when it lies farther beyond them than that tail would put one.
"""

from dataclasses import dataclass

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.standardiser import exact_difference
from eigenlens.model import Decomposition
from eigenlens.stats.outliers.observed import Residuals, float32_if_large, surprises

# A column's scale is this quantile of its distances from the median, so a quarter of the rows may be wrong.
SCALE_QUANTILE, NORMAL_AT_QUANTILE = 0.75, 1.15
# A column with fewer cells than this off its median says little about how far others may be.
FEW_CELLS, UNKNOWN_SCALE = 8, 5.0
MANY_RARE_COLUMNS = 50  # so many such columns are taken to be in one unit, as those of a sparse table are
LEAST_ERROR_SCALE = 1e-3  # of the column's own, so that rounding in an exact relation is no error
MOST_GROSS_SHARE = 0.25
TAIL_ROWS = 40
# For each measure, that a table with an exact power tail has a gross row. Most tails are far lighter at their ends.
CHANCE = 0.04
LEAST_STEP = 1.5  # from the largest ordinary value to a gross one
# The largest exponent believed: that of Student's t with about 3 degrees of freedom. A few rows often suggest more.
HEAVIEST_TAIL = 0.35
LIGHTEST_TAIL = 0.1  # in going from a sample to many more rows
MOST_LEVERAGE = 0.6  # past it a row has an axis to itself, and its residuals no longer tell what they would be
SUSPECT, CLEAR_OF_ZERO = 5.0, 3.0  # in a column's scales from its median
NEAR_THE_LARGEST = 0.9  # a cell well inside the ordinary rows' range has not widened its column
SCALE_DOUBT = 1.5  # about so many standard errors
LEAST_SLIP = 50  # times below the median, for a cell to be in the wrong unit
T5_AT_ZERO = 0.38  # the density of Student's t with 5 degrees of freedom
# No value under these is gross, in the order of `_measures`. Whole numbers can have a short tail in a sample by luck.
LEAST_GROSS = np.array([6.0, 6.0, 1.6, 1.6])


@dataclass(frozen=True, eq=False)
class Tails:
    """How far ordinary rows go. The first arrays have an entry for each feature, the last for each measure."""

    medians: Array  # in the units of the data
    scales: Array  # in units of the model's total spread; inf where nothing is known
    error_scales: Array  # the same, of the errors of predicting each cell from the rest of its row
    largest: Array  # among the ordinary rows
    exponents: Array  # Hill's estimates: the mean log step between neighbours, times their rank
    n_rows: int

    @classmethod
    def of(cls, kept: Decomposition, residuals: Residuals, values: Array, observed: Array | None) -> "Tails":
        """From some dense training rows, of which a minority may be gross."""
        n = len(values)
        counts = np.full(values.shape[1], n) if observed is None else np.maximum(observed.sum(axis=0), 1)
        medians = _ranked(values if observed is None else np.where(observed, values, np.inf), (counts - 1) // 2)
        medians = np.where(np.isinf(medians), kept.mean, medians).astype(np.float64)
        deviations = float32_if_large(_deviations(kept, values, medians, observed))
        errors = surprises(kept, residuals, deviations, observed)
        # A training row has drawn the axes towards itself, the more the farther out it lies.
        errors /= (1 - _leverages(kept, residuals, deviations)).astype(errors.dtype)[:, None]

        scales, off_median = _scales(np.abs(deviations, out=deviations))
        scales = _allowing_for_few_cells(kept, scales, off_median, counts)
        # Where most of a column is one value, any other value is as surprising as it is far.
        tied_share = np.maximum((counts - 1 - off_median) / counts, LEAST_ERROR_SCALE)
        error_scales = np.maximum(_scales(np.abs(errors, out=errors))[0], tied_share * scales)
        deviations /= scales
        errors /= error_scales.astype(errors.dtype)
        measures = _measures(deviations, errors, observed)
        largest, exponents = np.transpose([_tail(*pair) for pair in zip(measures, LEAST_GROSS, strict=True)])
        # The axes bend to fit the farthest training rows, and will not do so for a new one.
        largest[3] = largest[2:].max()
        return cls(medians, scales, error_scales, largest, exponents, n)

    def excess(
        self, kept: Decomposition, residuals: Residuals, values: Array, observed: Array | None, *, among: int
    ) -> Array:
        """Over 1 for each dense row that is gross. The more rows it was picked from `among`, the farther it must be."""
        deviations = _deviations(kept, values, self.medians, observed)
        errors = surprises(kept, residuals, deviations, observed)
        deviations /= self.scales
        errors /= self.error_scales
        measures = _measures(np.abs(deviations, out=deviations), np.abs(errors, out=errors), observed)
        steps = _gross_step(self.exponents, _tail_length(self.n_rows), CHANCE * min(self.n_rows / among, 1))
        least = LEAST_GROSS * max(among / self.n_rows, 1) ** LIGHTEST_TAIL
        thresholds = np.maximum(self.largest * np.exp(steps), least)
        # The axes bend to fit the training rows' farthest cells, so the errors' tail is no shorter than the cells'.
        thresholds[1] = thresholds[:2].max()
        excess = (measures.T / thresholds).max(axis=1)
        in_wrong_unit = have_tiny_cell(values, observed, self.medians, self._widest_scales(kept), among=among)
        return np.where(in_wrong_unit, np.inf, excess)

    def suspects(self, kept: Decomposition, values: Matrix) -> Array:
        """The rows of a dense or sparse table with a cell far out in its column, farthest first: a quick first look."""
        reach = self._own_scales(kept) * max(SUSPECT, NEAR_THE_LARGEST * self.largest[0])
        too_small = _too_small(self.medians, self._widest_scales(kept), values.shape[0])
        lowest = np.maximum(self.medians - reach, np.where(too_small > 0, too_small, -np.inf))
        highest = self.medians + reach
        rows, columns, cells = _cells_outside(values, lowest, highest)
        distances = np.abs(cells - self.medians[columns]) / reach[columns]
        # One that is outside and yet within reach is all but zero, which is as telling as any distance.
        rows = rows[np.argsort(-np.where(distances < 1, np.inf, distances), kind="stable")]
        return rows[np.sort(np.unique(rows, return_index=True)[1])]

    def _own_scales(self, kept: Decomposition) -> Array:
        return self.scales * (kept.total_spread / kept.standardiser.factor)

    def _widest_scales(self, kept: Decomposition) -> Array:
        """As large as they may be in truth. Among many columns some are far too small by luck."""
        return self._own_scales(kept) * (1 + SCALE_DOUBT / np.sqrt(self.n_rows))


def _cells_outside(values: Matrix, lowest: Array, highest: Array) -> tuple[Array, Array, Array]:
    """The rows, columns and values of the stored cells that lie outside their column's bounds."""
    if not isinstance(values, np.ndarray):
        stored = values.tocoo()
        is_outside = (stored.data > highest[stored.col]) | (stored.data < lowest[stored.col])
        return stored.row[is_outside], stored.col[is_outside], stored.data[is_outside]
    rows, columns = np.divmod(np.flatnonzero((values > highest) | (values < lowest)), values.shape[1])
    return rows, columns, values[rows, columns]


def have_tiny_cell(values: Array, observed: Array | None, middles: Array, scales: Array, *, among: int) -> Array:
    """For each dense row, whether a cell is all but zero in a column that keeps clear of zero.

    Kilograms among grams lie only a few scales from the middle. What gives them away is how near zero they land,
    which even a tail as heavy as t(5) seldom does.
    """
    is_tiny = (values > 0) & (values < _too_small(middles, scales, among))
    return np.count_nonzero(is_tiny if observed is None else is_tiny & observed, axis=1) > 0


def _too_small(middles: Array, scales: Array, among: int) -> Array:
    """For each column, the amount below which a cell is in the wrong unit; 0 where there is none."""
    clear = np.flatnonzero((middles > CLEAR_OF_ZERO * scales) & (scales > 0))
    distances = middles[clear] / scales[clear]
    # Cells to expect between zero and the middle, were they all as dense as at zero.
    near_zero = among * distances * T5_AT_ZERO * (1 + distances**2 / 5) ** -3.0
    # Each column answers for itself and for those that keep clearer, and all together for at most the chance.
    order = np.argsort(near_zero)
    answered = np.maximum(np.cumsum(near_zero[order]), np.finfo(np.float64).tiny)
    slips = answered / CHANCE * max((near_zero[order] / answered).sum(), 2)
    too_small = np.zeros(len(middles))
    too_small[clear[order]] = middles[clear[order]] / np.maximum(slips, LEAST_SLIP)
    return too_small


def _deviations(kept: Decomposition, values: Array, medians: Array, observed: Array | None) -> Array:
    """Not by way of the model's mean, which one absurd cell can take so far that the others lose their digits."""
    cells = exact_difference(values, medians)
    cells *= kept.standardiser.factor / kept.total_spread
    return cells if observed is None else np.multiply(cells, observed, out=cells)


def _leverages(kept: Decomposition, residuals: Residuals, deviations: Array) -> Array:
    axes, variances = residuals.with_kept(kept)
    t2 = ((deviations @ axes.T.astype(deviations.dtype)) ** 2 / (variances + residuals.level)).sum(axis=1)
    return np.minimum((1 + t2) / kept.n_samples, MOST_LEVERAGE)


def _scales(sizes: Array) -> tuple[Array, Array]:
    """Each column's robust standard deviation among the cells whose size is not zero, and how many those are."""
    counts = np.count_nonzero(sizes, axis=0)
    above = ((1 - SCALE_QUANTILE) * counts).astype(np.intp)
    return _ranked(sizes, len(sizes) - 1 - above) / NORMAL_AT_QUANTILE, counts


def _allowing_for_few_cells(kept: Decomposition, scales: Array, off_median: Array, counts: Array) -> Array:
    """The columns' scales, where those with too few of their cells `off_median` learn from each other."""
    is_rare = off_median < np.clip(counts // 2, 1, FEW_CELLS)
    if not is_rare.any():
        return scales
    per_unit = kept.standardiser.factor / kept.total_spread
    known = (scales / per_unit)[is_rare & (scales > 0)]
    shared = per_unit * (np.median(known) if len(known) else 0)
    if len(known) >= MANY_RARE_COLUMNS:
        # A column keeps a larger scale of its own, unless its one largest cell has set that.
        own = scales * (off_median * (1 - SCALE_QUANTILE) >= 1)
        return np.where(is_rare, np.maximum(own, shared), scales)
    # A column that never varied may still be a rare event, or a count of them.
    unseen = np.where(kept.column_spreads == 0, np.maximum(np.abs(kept.mean), 1) * per_unit, np.inf)
    return np.where(is_rare, UNKNOWN_SCALE * np.maximum(np.where(scales > 0, scales, unseen), shared), scales)


def _ranked(cells: Array, ranks: Array) -> Array:
    """Each column's value of its own rank, counted from its least."""
    by_column = np.array(cells.T, order="C")
    by_column.sort()
    return by_column[np.arange(len(by_column)), ranks]


def _measures(deviations: Array, errors: Array, observed: Array | None) -> Array:
    """Each row's largest deviation and error, which show one wrong cell, and the mean of each. Both are overwritten.

    The means are of square roots, squared: one far cell adds little, and a row ten times as far gets ten times as much.
    """
    counts = deviations.shape[1] if observed is None else np.maximum(observed.sum(axis=1), 1)
    largest = [sizes.max(axis=1) for sizes in (deviations, errors)]
    means = [(np.sqrt(sizes, out=sizes).sum(axis=1) / counts) ** 2 for sizes in (deviations, errors)]
    return np.array([*largest, *means])


def _tail(measure: Array, least_gross: float) -> tuple[float, float]:
    """The largest value and the exponent, of what lies below the last gross step.

    Looking for the last keeps several errors from hiding one another.
    """
    logs, length = np.log(np.sort(measure[measure > 0])[::-1]), _tail_length(len(measure))
    if len(logs) <= length:
        return measure.max(), 0.0
    steps = -np.diff(logs)
    # One entry for each number of rows that may be gross, from none upwards.
    exponents = np.convolve(steps * np.arange(1, len(logs)), np.ones(length) / length, "valid")
    most = min(int(MOST_GROSS_SHARE * len(logs)), len(exponents) - 1, int(np.sum(measure > least_gross)))
    is_gross_step = steps[:most] > _gross_step(exponents[1 : most + 1], length, CHANCE)
    gross = int(np.flatnonzero(is_gross_step).max(initial=-1)) + 1
    return float(np.exp(logs[gross])), float(exponents[gross])


def _tail_length(n_rows: int) -> int:
    return int(np.clip(n_rows // 3, 1, TAIL_ROWS))


def _gross_step(exponents: Array, length: int, chance: float) -> Array:
    """The log step past the largest value that has this chance, with exponents estimated from `length` steps."""
    steps = np.minimum(exponents * length * (chance ** (-1 / length) - 1), -HEAVIEST_TAIL * np.log(chance))
    return np.maximum(steps, np.log(LEAST_STEP))
