"""How far a label coincides with the batches, and whether it has an effect within them."""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.stats.association import benjamini_hochberg
from eigenlens.stats.combat.design import RANK_TOLERANCE, Design
from eigenlens.stats.combat.passes import Passes
from eigenlens.stats.combat.regression import regress


class Overlap(NamedTuple):
    share: float  # the largest share of one of the label's contrasts that the batches explain
    p_value: float  # of so much overlap, had the label been dealt out at random

    @property
    def is_complete(self) -> bool:
        return self.share > 1 - RANK_TOLERANCE


def overlap(columns: Array, batch: Array, kept: Array) -> Overlap:
    """Between a label's columns and the batches, beyond what the kept columns explain of either."""
    from scipy.special import betainc

    known = _basis(np.column_stack([np.ones(len(batch)), kept]))
    indicators = (batch[:, None] == np.unique(batch)).astype(np.float64)
    label, batches = (_basis(part - known @ (known.T @ part)) for part in (columns, indicators))
    fewer, more = sorted([label.shape[1], batches.shape[1]])
    if not fewer:
        return Overlap(0.0, 1.0)
    shares = np.minimum(np.linalg.svdvals(label.T @ batches) ** 2, 1)
    # Pillai's test of the squared canonical correlations, which for one contrast is one-way ANOVA.
    left = len(batch) - known.shape[1] - more
    chance = betainc(fewer * left / 2, fewer * more / 2, 1 - shares.mean()) if left > 0 else 1.0
    return Overlap(float(shares.max()), float(chance))


def kept_effects(passes: Passes, design: Design, tested: Array) -> tuple[Array, Array]:
    """The kept columns' effects within batches, and each feature's corrected p-value for those marked `tested`."""
    from scipy.special import betainc

    fitted = regress(passes, design, tested=tested)
    n_observed = fitted.counts.sum(axis=0)  # which is also the residual sum of squares, in the fit's units
    freedom = n_observed - np.count_nonzero(fitted.counts, axis=0) - design.n_kept
    unexplained = 1 / (1 + fitted.explained / np.maximum(n_observed, 1))
    chance = betainc(np.maximum(freedom, 1) / 2, tested.sum() / 2, unexplained)
    return fitted.effects, benjamini_hochberg(np.where(fitted.is_estimable, chance, 1))


def _basis(columns: Array) -> Array:
    directions, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return directions[:, lengths**2 > RANK_TOLERANCE]
