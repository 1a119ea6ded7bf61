"""Empirical Bayes shrinkage of a batch's effects across features, after Johnson, Li and Rabinovic (2007).

It needs only each feature's count, mean and variance in the batch, so its iterations never read the table.
"""

import numpy as np

from eigenlens.arrays import Array
from eigenlens.stats.combat.regression import NO_SPREAD

CONVERGED = 1e-9  # the largest relative change of a variance


def shrink(counts: Array, means: Array, variances: Array, *, mean_only: bool) -> tuple[Array, Array]:
    """One batch's posterior shift and variance for each feature, under priors fitted across the features."""
    has_variance = (counts > 1) & (variances > NO_SPREAD**2) & (not mean_only)
    variance = np.where(has_variance, variances, 1.0)
    if np.count_nonzero(counts) < 2:  # no other feature to learn from
        return np.where(counts > 0, means, 0.0), variance
    prior_mean, prior_variance = means[counts > 0].mean(), means[counts > 0].var(ddof=1)
    # sva weighs a batch as one sample in its mean-only mode, and users compare with sva.
    weight = prior_variance * (np.minimum(counts, 1) if mean_only else counts)

    def shift_given(variance: Array) -> Array:
        return (weight * means + variance * prior_mean) / (weight + variance)

    if np.count_nonzero(has_variance) > 1:
        typical, scatter = variance[has_variance].mean(), variance[has_variance].var(ddof=1)
        # The inverse-gamma posterior mean, multiplied through by `scatter`, which may be zero.
        fixed = scatter * ((counts - 1) * variance / 2 + typical) + typical**3
        divisor = scatter * (counts / 2 + 1) + typical**2
        change = np.inf
        while change > CONVERGED:  # each variance moves one way and is bounded, so this ends
            squares = counts * (means - shift_given(variance)) ** 2
            updated = np.where(has_variance, (fixed + scatter * squares / 2) / divisor, 1.0)
            change, variance = np.abs(updated / variance - 1).max(), updated
    return shift_given(variance), variance
