"""Filling cells that are missing because they were too low to be seen.

Perseus draws them around a point 1.8 standard deviations under their sample's mean. Here they get that point itself:
the draws' noise serves t-tests, and would only blur the components and make them depend on a seed.
"""

from dataclasses import dataclass

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.rows import Rows
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.step import Decision
from eigenlens.prepare.steps.gaps.filling import PURPOSE, Filling
from eigenlens.prepare.treatment import Treatment
from eigenlens.stats.observed_moments import observed_moments, observed_sums

DOWN_SHIFT = 1.8
# Where gaps fall at random, the mean rank of their features' levels is a half, with this standard deviation for one.
RANK_BY_CHANCE, RANK_DEVIATION = 0.5, 0.29
RANK_OF_LOW_GAPS = 0.35  # real label-free tables lie under it


@dataclass(frozen=True, eq=False)
class FilledLow(Filling):
    lowest: Array  # of each feature in the training samples; no filling is higher
    floor: float = -np.inf  # and none is lower than this

    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        if not (options.fill == "low" if options.fill else cls in treatment.steps):
            return None
        lowest, by_sample = np.full(len(rows.sample.feature_names), np.inf), list[Array]()

        def noted(batch: Batch) -> Array:
            cells = batch.dense(PURPOSE).values
            np.fmin(lowest, np.fmin.reduce(cells), out=lowest)
            by_sample.append(np.isnan(cells).sum(axis=1))
            return cells

        counts, means, _ = observed_moments(map(noted, rows.batches()))
        gaps = rows.count - counts
        if not options.fill and gaps.any() and _spare_no_level(gaps, means) and _are_even(np.concatenate(by_sample)):
            return Decision(None, [Finding("gaps_not_low")])
        params = {"count": int(gaps.sum()), "share": float(gaps.mean() / rows.count)}
        step = cls(lowest, 0.0 if lowest.min() >= 0 else -np.inf)
        return Decision(step, [Finding("filled_low", params)] if gaps.any() else [])

    def fillings(self, values: Array) -> Array:
        counts, sums, squares = observed_sums(values.T.astype(np.float64), centre=True)
        points = sums / np.maximum(counts, 1) - DOWN_SHIFT * np.sqrt(squares / np.maximum(counts - 1, 1))
        return np.minimum(np.maximum(points, self.floor)[:, None], self.lowest)


def _spare_no_level(gaps: Array, levels: Array) -> bool:
    """Whether the gaps are clearly less often in the low features than a limit of detection would have them."""
    ranks, weights = (levels.argsort().argsort() + 0.5) / len(levels), gaps / gaps.sum()
    error = RANK_DEVIATION * np.linalg.norm(weights)
    return bool(weights @ ranks > max(RANK_OF_LOW_GAPS + 2 * error, RANK_BY_CHANCE - 0.05))


def _are_even(counts: Array) -> bool:
    """Whether the samples' numbers of gaps differ little. The controls of a pull-down lack abundant proteins too."""
    return bool(counts.std() <= 2 * np.sqrt(counts.mean()))
