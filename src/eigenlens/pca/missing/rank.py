"""How many latent dimensions a table with missing cells supports, can afford, and shows in its spectrum."""

import numpy as np

from eigenlens.arrays import Array
from eigenlens.model import Decomposition
from eigenlens.stats.noise import TRACY_WIDOM_95, white_edge

MOST_COMPONENTS = 100  # with missing cells, each pass costs cells x components squared
ALWAYS_WORTH_FITTING = 10
CHEAP_OPERATIONS = 6e7  # of a pass
MOMENT_CELLS = 5e7  # features x rank squared, which a small table may always take
# A component is prominent from this share of what it would need to stand out in the whole table, so that a rule
# for k finds the ones near its threshold at their true size.
NEARLY_PROMINENT = 0.8
CLEAR_DROP = 1.5  # the ratio of one eigenvalue to the next
EDGE_MARGIN = 1.05  # with gaps, noise is not quite white
ROUNDING = 1e-12  # a share of the variance


def supported_rank(observed: Array, most: int) -> int:
    """The largest rank at which some cells are left over, once each row's scores and the subspace are paid for."""
    p = observed.shape[1]
    rows_with = np.bincount(observed.sum(axis=1), minlength=p + 1)
    ranks = np.arange(1, min(most, p - 1) + 1)
    cells_left = np.maximum(np.arange(p + 1) - ranks[:, None], 0) @ rows_with
    return int(np.logical_and.accumulate(cells_left > (ranks + 1) * (p - ranks)).sum())


def affordable_rank(n: int, p: int) -> int:
    """The largest whose moments take no more memory than a few copies of the table."""
    return min(MOST_COMPONENTS, int(np.sqrt(max(4 * n, MOMENT_CELLS / p))))


def cheap_rank(n: int, p: int) -> int:
    """The rank up to which a table of this shape is fitted so quickly that no component need be spared."""
    ranks = np.arange(1, MOST_COMPONENTS + 1)
    operations = (n + p) * ranks**3.0 + n * p * ranks**2.0 / 10  # BLAS does the second kind ten times as fast
    return max(int(np.count_nonzero(operations < CHEAP_OPERATIONS)), ALWAYS_WORTH_FITTING)


def rank_of_spectrum(pca: Decomposition, share_seen: float) -> int:
    """The rank beyond which the eigenvalues are those of equal noise, as far as the components are worth fitting."""
    n, p = pca.n_samples, int(np.count_nonzero(pca.column_spreads))
    shares = pca.variance_ratio[: min(n - 1, p)].astype(np.float64)
    # A covariance is estimated from the rows that have both of its features.
    rows = (n - 1) * (share_seen**2 if n > p else 1)
    above_noise = count_above_noise(shares, rows, p, look_ahead=len(shares))
    return worth_fitting(shares, above_noise, max(ALWAYS_WORTH_FITTING, count_prominent(shares, n, p)))


def count_above_noise(
    shares: Array, rows: float, columns: float, *, look_ahead: int, margin: float = 1.0, level: float = TRACY_WIDOM_95
) -> int:
    """The place of the last component that is larger than equal noise would make it.

    Several components together can pass for more noise, so the first `look_ahead` are left out of it one by one.
    """
    left_out = np.minimum(np.arange(len(shares)), min(look_ahead, int(min(rows, columns)) // 2))
    remaining = 1 - np.concatenate([[0], np.cumsum(shares)])[left_out]
    edges = white_edge(np.maximum(rows - left_out, 1), np.maximum(columns - left_out, 1), level)
    stands_out = shares > np.maximum(EDGE_MARGIN * margin * edges * remaining, ROUNDING)
    return int(np.max(np.flatnonzero(stands_out) + 1, initial=0))


def count_prominent(shares: Array, n: int, p: float) -> int:
    """Those near or above what noise could give in a table of p equal columns. `shares` are of the whole table."""
    return int(np.count_nonzero(shares > NEARLY_PROMINENT * equal_noise_edge(n, p)))


def worth_fitting(shares: Array, above_noise: int, wanted: int) -> int:
    """A spectrum that falls smoothly has no end, so only those `wanted` are taken, or all up to a clear drop."""
    drops = np.flatnonzero((shares[:-1] > CLEAR_DROP * shares[1:])[:above_noise]) + 1
    return min(above_noise, max([wanted, 0, *drops.tolist()]))


def equal_noise_edge(n: int, p: float) -> float:
    """The share of the variance that the first component of equal noise seldom passes."""
    return float(white_edge(np.asarray(n - 1), np.asarray(p)))
