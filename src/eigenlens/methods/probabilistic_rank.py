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
from eigenlens.stats.noise import white_edge

MOST_COMPONENTS = 100  # with missing cells, each pass costs cells x components squared
ALWAYS_WORTH_FITTING = 10
CHEAP_OPERATIONS = 6e7
FEWEST_EXAMINED = 16
# A component counts from this share of what it would need to stand out in the whole table, so that a rule for k
# finds the ones near its threshold at their true size.
NEARLY_PROMINENT = 0.8
CLEAR_DROP = 1.5  # the ratio of one eigenvalue to the next
EDGE_MARGIN = 1.05  # the noise of residuals is not quite white
MOMENT_CELLS = 5e7  # features x rank squared, which a small table may always take


class Demand(NamedTuple):
    """What is wanted of the model."""

    weights: Array  # each feature's spread in the units of the PCA
    prominent: int = MOST_COMPONENTS  # so many components of a smoothly falling spectrum are enough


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
    left = np.cumsum(shares[::-1])[::-1] + pca.truncate(len(shares)).residual_variance / pca.total_variance
    # A covariance is estimated from the rows that have both of its features.
    rows = (n - 1) * (share_seen**2 if n > p else 1)
    edges = [_noise_edge(rows - rank, p - rank) for rank in range(len(shares))]
    above_noise = int(np.max(np.flatnonzero(shares > edges * left) + 1, initial=0))
    return worth_fitting(shares, above_noise, max(cheap_rank(n, p), count_prominent(shares, n, p)))


def grown(factors: Factors, rows: LatentRows, demand: Demand, most: int) -> Factors:
    """With first guesses at the components that stand out in the residuals, up to `most` in all."""
    if factors.rank >= most or np.median(factors.noise) < 10 * LEAST_NOISE**2:
        return factors
    residuals = factors.latent.residuals(rows.blocks)
    to_noise_units = 1 / np.sqrt(rows.counts * factors.noise)
    # Rows with more gaps, or more noise, would widen the spectrum of the noise.
    lengths = np.sqrt(np.einsum("ij,ij,j->i", residuals, residuals, to_noise_units**2))
    lengths = np.maximum(lengths, np.median(lengths) / 10) + LEAST_NOISE**2
    # A component of a few wide features can lead the PCA and be lost among all the others in units of the noise.
    noise_in_pca = factors.noise * demand.weights**2
    is_uneven = np.ptp(demand.weights) > 0 and noise_in_pca.max() > 2 * noise_in_pca.mean()
    views = [(demand.weights, np.sqrt(noise_in_pca))] if is_uneven else []
    for weights, noise_spreads in [*views, (np.ones(len(noise_in_pca)), 1.0)]:
        view = residuals * (to_noise_units * noise_spreads)
        view /= lengths[:, None]
        axes = _standing_out(view, factors, weights, demand.prominent)[: most - factors.rank]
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


def _standing_out(view: Array, factors: Factors, weights: Array, prominent: int) -> Array:
    """The axes of rescaled residuals that are worth adding. `weights` are the features' spreads in this view."""
    (n, p), rank = view.shape, factors.rank
    pca = fit(view, min(n, p, max(FEWEST_EXAMINED, 2 * rank)), center=False, tol=1e-2)
    shares = pca.variance_ratio.astype(np.float64)
    # Unequal columns are taken as fewer, all like the widest, which errs on the side of noise.
    equal_columns = min((pca.total_spread / pca.column_spreads.max()) ** 2, p - rank)
    above_noise = int(np.count_nonzero(shares > EDGE_MARGIN * _noise_edge(n - 1 - rank, equal_columns)))
    variances = weights**2
    of_whole = shares * (factors.noise @ variances) / variances.sum()
    wanted = min(count_prominent(of_whole, n, variances.sum() / variances.max()), prominent - rank)
    return pca.axes[: worth_fitting(shares, above_noise, max(wanted, cheap_rank(n, p) - rank))]


def _noise_edge(rows: float, columns: float) -> float:
    return float(white_edge(np.asarray(max(rows, 1)), np.asarray(max(columns, 1))))
