"""How many latent dimensions a table with missing cells needs, from spectra and not by trying one rank after another.

Zeros in the gaps add noise in proportion to the signal, under which weak components hide. So the strong ones are
fitted first, and the search is repeated in the residuals until they hold only noise.
"""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.methods.pca import fit
from eigenlens.methods.probabilistic_columns import LEAST_NOISE
from eigenlens.methods.probabilistic_factors import Factors
from eigenlens.methods.probabilistic_sums import LatentRows
from eigenlens.model import Decomposition
from eigenlens.stats.noise import TRACY_WIDOM_95, white_edge

MOST_COMPONENTS = 100  # with missing cells, each pass costs cells x components squared
ALWAYS_WORTH_FITTING = 10
CHEAP_OPERATIONS = 6e7
FEWEST_EXAMINED = 16
# A component counts from this share of what it would need to stand out in the whole table, so that a rule for k
# finds the ones near its threshold at their true size.
NEARLY_PROMINENT = 0.8
CLEAR_DROP = 1.5  # the ratio of one eigenvalue to the next
PRIOR_CELLS = 20  # a row's noise is judged as if it had so many more cells, of a typical row's noise
LOOK_AHEAD = 5
# On the Tracy-Widom scale. It is low since the test is of standardised columns, and has the margin below besides.
# Measured: pure noise gets a component in at most 1 table of 30.
RESIDUAL_LEVEL = -1
# Zeros in a block of gaps make false components out of a true one, which go once that is fitted.
WIDEST_RATIO, RATIO_IN_BLOCKS = 8, 1.3  # of the eigenvalues that are added at one time
EDGE_MARGIN = 1.05  # the noise of residuals is not quite white
ROUNDING = 1e-12  # a share of the variance
MOMENT_CELLS = 5e7  # features x rank squared, which a small table may always take


class Demand(NamedTuple):
    """What is wanted of the model."""

    weights: Array  # each feature's spread in the units of the PCA
    # Of a spectrum that falls smoothly:
    cheap: int  # so many components are fitted if they stand above the noise,
    prominent: int  # and so many if they stand out in the whole table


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
    operations = (n + p) * ranks**3.0 + n * p * ranks**2.0 / 10  # the second are in BLAS
    return max(int(np.count_nonzero(operations < CHEAP_OPERATIONS)), ALWAYS_WORTH_FITTING)


def worth_fitting(shares: Array, above_noise: int, wanted: int) -> int:
    """A spectrum that falls smoothly has no end, so only those `wanted` are taken, or all up to a clear drop."""
    drops = np.flatnonzero((shares[:-1] > CLEAR_DROP * shares[1:])[:above_noise]) + 1
    return min(above_noise, max([wanted, 0, *drops.tolist()]))


def count_prominent(shares: Array, n: int, p: float) -> int:
    """Those near or above what noise could give in a table of p equal columns. `shares` are of the whole table."""
    return int(np.count_nonzero(shares > NEARLY_PROMINENT * _noise_edge(n - 1, p)))


def rank_of_spectrum(pca: Decomposition, share_seen: float) -> int:
    """The rank beyond which the eigenvalues are those of equal noise, as far as the components are worth fitting."""
    n, p = pca.n_samples, int(np.count_nonzero(pca.column_spreads))
    shares = pca.variance_ratio[: min(n - 1, p)].astype(np.float64)
    # A covariance is estimated from the rows that have both of its features.
    rows = (n - 1) * (share_seen**2 if n > p else 1)
    above_noise = _count_above_noise(shares, rows, p, len(shares), EDGE_MARGIN, TRACY_WIDOM_95)
    return worth_fitting(shares, above_noise, max(ALWAYS_WORTH_FITTING, count_prominent(shares, n, p)))


def grown(factors: Factors, rows: LatentRows, demand: Demand, most: int) -> Factors:
    """With first guesses at the components that stand out in the residuals, up to `most` in all."""
    if factors.rank >= most or np.median(factors.noise) < 10 * LEAST_NOISE**2:
        return factors
    residuals = factors.latent.residuals(rows.blocks)
    # Rows with more gaps, or more noise, would widen the spectrum of the noise.
    squares = np.einsum("ij,ij,j->i", residuals, residuals, 1 / (rows.counts * factors.noise))
    lengths = np.sqrt(squares + squares.mean() * PRIOR_CELLS / residuals.shape[1] + ROUNDING)
    # A component of a few wide features can lead the PCA, and yet be lost among the others in units of the noise.
    noise_in_pca = factors.noise * demand.weights**2
    is_uneven = np.ptp(demand.weights) > 0 and noise_in_pca.max() > 2 * noise_in_pca.mean()
    widest_ratio = RATIO_IN_BLOCKS if rows.has_blocks_of_gaps else WIDEST_RATIO
    for weights in [demand.weights, None] if is_uneven else [None]:
        view = residuals / lengths[:, None]
        view *= (1 / np.sqrt(factors.noise) if weights is None else weights) / np.sqrt(rows.counts)
        noise = rows.column_sums(lengths**-2) / rows.counts * (1 if weights is None else noise_in_pca)
        pca = _standing_out(view, noise, factors, rows.counts, weights, demand)
        axes = pca.axes[pca.eigenvalues * widest_ratio > pca.eigenvalues[:1]][: most - factors.rank]
        if len(axes):
            return _with_directions(factors, view @ axes.T * lengths[:, None], residuals, rows.counts)
    return factors


def _with_directions(factors: Factors, scores: Array, residuals: Array, counts: Array) -> Factors:
    """With a latent dimension for each column of `scores`, which are the rows' places along it."""
    n = len(scores)
    loadings = np.linalg.qr(scores)[0].T @ residuals * np.sqrt(n) / counts
    noise = np.maximum(factors.noise - (loadings**2).sum(axis=0), factors.noise / 10)
    return factors._replace(loadings=np.vstack([factors.loadings, loadings]), noise=noise)


def pruned(factors: Factors, counts: Array, n: int, fewest: int) -> Factors:
    """Without the latent dimensions that are no larger than a fit to noise would make them."""
    p = len(counts)
    information = factors.loadings * np.sqrt(counts / n / factors.noise)
    sizes, turn = np.linalg.eigh(information @ information.T)
    rank = max(int(np.count_nonzero(sizes + 1 > EDGE_MARGIN * p * _noise_edge(n - 1, p))), fewest)
    loadings = (turn.T @ factors.loadings)[::-1]
    return factors._replace(loadings=loadings[:rank], noise=factors.noise + (loadings[rank:] ** 2).sum(axis=0))


def _standing_out(
    view: Array, noise: Array, factors: Factors, counts: Array, weights: Array | None, demand: Demand
) -> Decomposition:
    """The components of rescaled residuals that are worth adding.

    `weights` are the features' spreads in this view of them, or None where it is in units of their noise.
    """
    (n, p), rank = view.shape, factors.rank
    pca = fit(view, min(n, p, max(FEWEST_EXAMINED, 2 * rank)), center=False, tol=1e-2)
    shares = pca.variance_ratio.astype(np.float64)
    variances = np.ones(p) if weights is None else weights**2
    # What is left of a column with few cells lies in fewer directions still, each of which gets more of it.
    crowding = np.mean(counts / np.maximum(counts - rank - 1, counts / 4)) * (n - rank - 1) / n
    columns = min(_equal_columns(noise), p - rank)
    above_noise = _count_above_noise(shares, n - 1 - rank, columns, LOOK_AHEAD, EDGE_MARGIN * crowding, RESIDUAL_LEVEL)
    of_whole = shares * (factors.noise @ variances) / variances.sum()
    wanted = min(count_prominent(of_whole, n, _equal_columns(variances)), demand.prominent - rank)
    count = worth_fitting(shares, above_noise, max(wanted, demand.cheap - rank))
    return pca.truncate(count)


def _equal_columns(variances: Array) -> float:
    """Unequal columns are taken as fewer, all like the widest, which errs on the side of noise."""
    return float(variances.sum() / variances.max())


def _count_above_noise(shares: Array, rows: float, columns: float, look_ahead: int, margin: float, level: float) -> int:
    """The place of the last component that is larger than equal noise would make it.

    Several components together can pass for more noise, so the first `look_ahead` are each left out of it in turn.
    """
    before = np.minimum(np.arange(len(shares)), min(look_ahead, int(min(rows, columns)) // 2))
    left = 1 - np.concatenate([[0], np.cumsum(shares)])[before]
    edges = white_edge(np.maximum(rows - before, 1), np.maximum(columns - before, 1), level)
    stands_out = shares > np.maximum(margin * edges * left, ROUNDING)
    return int(np.max(np.flatnonzero(stands_out) + 1, initial=0))


def _noise_edge(rows: float, columns: float) -> float:
    return float(white_edge(np.asarray(max(rows, 1)), np.asarray(max(columns, 1))))
