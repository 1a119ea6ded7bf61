"""How far new people's scores shrink towards the origin, and who in a file is not new."""

import numpy as np

from eigenlens.arrays import Array

SAME_SCORES = 1e-5  # over the smallest component's spread
RETYPING = 0.02  # the variance that errors of genotyping add to a score, where that of a new person's is 1
NEIGHBOURS = 16
CLEAR_EVIDENCE = 3.0  # a logarithm of odds


def shrinkage(eigenvalues: Array, total: float, n_people: int, n_variants: int, n_real: int) -> Array:
    """For each component, a new person's score over that of a like person who was fitted (Lee, Zou and Wright, 2010).

    An axis leans towards the noise of the people that it was fitted to. How far follows from how clearly it stands
    above the other eigenvalues, which are taken to be those of noise. The first `n_real` are known not to be.
    """
    others = max(n_people - 1 - n_real, 1)
    noise, aspect = max(total - eigenvalues[:n_real].sum(), 0) / others, others / n_variants
    if not noise:
        return np.ones(len(eigenvalues))
    # A component within the noise is taken to lie at its edge.
    heights = np.maximum(eigenvalues / noise, (1 + np.sqrt(aspect)) ** 2)
    root = np.sqrt(np.maximum((heights - 1 - aspect) ** 2 - 4 * aspect, 0))
    return (heights + aspect - 1 + root) / (2 * heights)


def have_training_scores(sums: Array, training: Array) -> Array:
    """True for the people who were fitted with just these calls."""
    from scipy.spatial import KDTree

    spreads = training.std(axis=0)
    reach = SAME_SCORES * spreads[spreads > 0].min()
    return KDTree(training).query(sums, distance_upper_bound=reach)[0] < reach


def seem_fitted(scores: Array, coverage: Array, training: Array, factors: Array) -> Array:
    """True for the people who were fitted, though with other calls. `coverage` is their share of the model's variants.

    Such a person lies as near a training score as the missing variants allow, and a new one among the shrunken scores.
    """
    from scipy.special import expit, logit

    as_fitted = _log_density(scores, training, 1 / coverage - 1 + RETYPING)
    evidence = as_fitted - _log_density(scores, training * factors, 1 / coverage)
    share, least = 0.5, 0.01 / len(scores)
    for _ in range(30):  # the share of such people in this file is the prior of each
        chances = expit(evidence + logit(share))
        share = np.clip(chances.mean(), least, 1 - least)
    are_likely = chances > 0.5
    # Weak evidence means that the two places hardly differ.
    return are_likely & bool(are_likely.any() and np.median(evidence[are_likely]) > CLEAR_EVIDENCE)


def _log_density(points: Array, centres: Array, variances: Array) -> Array:
    """But for a constant, of normal distributions around the centres, with each point's own variance."""
    from scipy.spatial import KDTree
    from scipy.special import logsumexp

    nearest = list(range(1, min(NEIGHBOURS, len(centres)) + 1))
    distances = KDTree(centres).query(points, nearest, eps=0.5)[0]
    return logsumexp(-(distances**2) / (2 * variances[:, None]), axis=1) - points.shape[1] / 2 * np.log(variances)
