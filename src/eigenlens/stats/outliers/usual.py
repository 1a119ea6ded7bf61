"""What a model keeps of its training rows to judge others by, and the distances that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from eigenlens.arrays import Array
from eigenlens.model import Decomposition
from eigenlens.stats.outliers.gross_errors import Tails
from eigenlens.stats.outliers.measures import Distances, without_null
from eigenlens.stats.outliers.observed import GappedDistances, Residuals, measure
from eigenlens.stats.outliers.spe_distribution import SpeMoments


@dataclass(frozen=True, eq=False)
class BatchGrowth:
    """How many times larger a row's squared distances are when a batch correction was not fitted to it."""

    by_batch: Mapping[str, float]
    variability: float  # the same, of SPE's variance over its squared mean
    level_by_batch: Mapping[str, float]  # the usual squared distances of a batch's new rows, over those of all

    def of(self, batch: Array) -> Array:
        return np.array([self.by_batch.get(name, 1.0) for name in batch.tolist()])

    def levels(self, batch: Array) -> Array:
        return np.array([self.level_by_batch.get(name, 1.0) for name in batch.tolist()])


@dataclass(frozen=True, eq=False, kw_only=True)
class Usual:
    """What the training rows are like: enough to judge a row with gaps, a gross error, and a number of flags."""

    residuals: Residuals
    tails: Tails
    fitted_spe: SpeMoments  # of a complete training row, as a share of the total variance
    new_spe: SpeMoments  # the same, of a complete new row
    flagged_share: float  # of the training rows, each judged as a new one
    batch_growth: BatchGrowth | None = None

    def are_gross(
        self, kept: Decomposition, values: Array, estimated: Array | None, *, among: int, new_batch: Array | None = None
    ) -> Array:
        """For each dense row picked from `among` so many. `new_batch` is the batch of each, if they are new rows."""
        observed = None if estimated is None else ~estimated
        excess = self.tails.excess(without_null(kept), self.residuals, values, observed, among=among)
        if self.batch_growth is None or new_batch is None:
            return excess > 1
        return excess > np.sqrt(self.batch_growth.of(new_batch))


def on_observed_cells(
    kept: Decomposition,
    usual: Usual | None,
    found: Distances,
    values: Array,
    estimated: Array | None,
    *,
    seen: bool,
    known: GappedDistances | None = None,
) -> Distances:
    """`found`, with each row that has `estimated` cells judged without them. `seen` rows took part in the fit.

    `known` is what `measure` gives for all the rows, if it is at hand.
    """
    if usual is None or estimated is None or not len(rows := np.flatnonzero(estimated.any(axis=1))):
        return found
    measured = known.take(rows) if known else measure(without_null(kept), usual.residuals, values, estimated, rows)
    spe = measured.as_complete(usual.fitted_spe if seen else usual.new_spe)
    judged = Distances(found.t2.copy(), found.spe.copy())
    judged.t2[rows], judged.spe[rows] = measured.t2, spe * kept.total_variance
    return judged


def as_in_any_batch(usual: Usual | None, found: Distances, batch: Array | None) -> Distances:
    """The distances of new rows, allowing for the correction of a small batch being the less exact."""
    if usual is None or usual.batch_growth is None or batch is None:
        return found
    levels = usual.batch_growth.levels(batch)
    return Distances(found.t2 / levels, found.spe / levels)
