"""The number of components to keep when the user names none. `benchmarks/bench_choice.py` measures it."""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.stats.noise import noise_edge
from eigenlens.stats.rules import ROUNDING, Verdict
from eigenlens.stats.spectrum import Spectrum

# A component is minor under Jolliffe's part of the average eigenvalue, held between these shares of the variance.
JOLLIFFE = 0.7
ALWAYS_MINOR, NEVER_MINOR = 0.01, 0.05
NEGLIGIBLE = 1e-6  # smooth curves fall through such shares all the way to their rounding, which is no floor of note

# Drops are ratios of neighbouring eigenvalues. These were tuned on the benchmark's kinds of table, at other shapes.
VISIBLE_DROP = 1.2
CLEAR_DROP = 2.5
CLIFF = 10
FOLLOWING = 8  # components over which the fall after a drop is measured

MOST_MINOR_IN_A_RANK = 2
FEWEST_NOISE_COLUMNS = 4  # fewer dimensions than this pass for noise whatever they hold
# Real noise is not quite normal, and the axes lean a little towards the noisiest columns.
ABOVE_EDGE = 1.05
ABOVE_NOISIEST_COLUMN = 1.2
ABSORBED = 0.95  # a column that lies this much within the components has no noise left to measure


class RuleLine(NamedTuple):
    """For each component, a share that the rule's components exceed and the others do not."""

    rule: str
    shares: Array


class Recommendation(NamedTuple):
    verdict: Verdict  # of the rule that decided
    line: RuleLine


def recommend(spectrum: Spectrum, axes: Array, parallel: Verdict, thresholds: Array) -> Recommendation:
    """Parallel analysis, extended to the noise floor or, where there is none, to the last clear drop.

    Strong components raise the `thresholds` of parallel analysis, and so hide weaker ones that are plainly not noise.
    """
    floor = noise_floor(spectrum, axes)
    if floor and floor.k > parallel.k:
        return _cut_at(floor.level, Verdict("noise-floor", floor.k), spectrum)
    # Unrelated columns in different units give drops too, so parallel analysis must have found something.
    if floor is None and 0 < parallel.k < (k := last_clear_drop(spectrum)):
        middle = np.sqrt(spectrum.padded[k - 1] * spectrum.padded[k])
        return _cut_at(middle, Verdict("clear-drop", k), spectrum)
    verdict = parallel if parallel.k else Verdict("at-least-one", 1)
    return Recommendation(verdict, parallel_line(spectrum, parallel.k, thresholds))


def parallel_line(spectrum: Spectrum, k: int, thresholds: Array) -> RuleLine:
    """The rule stops at the first component that fails. If a later one passes, the line stays at that first level."""
    if (spectrum.shares[k:] > thresholds[k:] + ROUNDING).any():
        thresholds = np.maximum(thresholds, thresholds[k])
    return RuleLine("parallel", thresholds)


class Floor(NamedTuple):
    k: int
    level: float  # the share that the noise after k components reaches


def noise_floor(spectrum: Spectrum, axes: Array) -> Floor | None:
    """The last drop that has a component shared by the columns before it, and only their own noise after it."""
    shares = spectrum.padded
    for k in _possible_floors(spectrum)[::-1].tolist():
        if shares[k] == 0:
            # A long tail that ends abruptly shows only that some columns were computed from the others.
            if np.count_nonzero(_is_minor(shares[:k], spectrum)) <= MOST_MINOR_IN_A_RANK:
                return Floor(k, 0.0)
            continue
        level = _level_after(k, spectrum, axes)
        if shares[k] <= level < shares[k - 1] and shares[k - 1] > _level_after(k - 1, spectrum, axes):
            return Floor(k, level)
    return None


def last_clear_drop(spectrum: Spectrum) -> int:
    """The components before the last steep step in the first half of the scree plot, or 0. None of them is minor."""
    shares = spectrum.padded
    k = np.arange(1, min(len(shares) - 1, spectrum.size // 2) + 1)
    is_clear = (shares[k - 1] > CLEAR_DROP * shares[k]) & ~_is_minor(shares[k - 1], spectrum)
    return int(k[is_clear].max(initial=0))


def _cut_at(level: float, verdict: Verdict, spectrum: Spectrum) -> Recommendation:
    return Recommendation(verdict, RuleLine(verdict.rule, np.full(len(spectrum.shares), level)))


def _is_minor(shares: Array, spectrum: Spectrum) -> Array:
    return shares < np.clip(JOLLIFFE / spectrum.size, ALWAYS_MINOR, NEVER_MINOR)


def _possible_floors(spectrum: Spectrum) -> Array:
    """The numbers of components after which the scree plot drops as it would onto a floor."""
    shares = spectrum.padded
    last = min(len(shares) - 1, 2 * spectrum.size // 3, len(spectrum.column_shares) - FEWEST_NOISE_COLUMNS)
    k = np.arange(1, last + 1)
    before, after, later = shares[k - 1], shares[k], shares[np.minimum(k + FOLLOWING, len(shares) - 1)]
    # The minor components of drifting series fade away with drops all along. After a real floor the plot is flat.
    levels_off = (before * later >= after * after) | (before > CLIFF * after)
    is_visible = (before > VISIBLE_DROP * after) & (before > NEGLIGIBLE)
    return k[is_visible & (levels_off | ~_is_minor(before, spectrum))]


def _level_after(k: int, spectrum: Spectrum, axes: Array) -> float:
    """The largest share that the columns would reach if what k components leave of each were its own noise."""
    squares = np.square(axes[:k], dtype=np.float64)
    left = spectrum.column_shares - (spectrum.shares[:k] @ squares)[spectrum.varying]
    # The components take this part of each column's noise with them.
    leverage = squares.sum(axis=0)[spectrum.varying]
    measurable = (leverage < ABSORBED) & (left > 0)
    if not measurable.any():
        return 0.0
    free = 1 - leverage[measurable]
    noise = left[measurable] / free
    edge = noise_edge(noise, max(spectrum.noise_dof - k, 1), counts=free).edge
    return float(max(ABOVE_EDGE * edge, ABOVE_NOISIEST_COLUMN * noise.max()))
