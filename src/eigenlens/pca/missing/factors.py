"""Factor analysis of a table with missing cells: a few latent dimensions, and a noise variance for each feature.

It serves where a full covariance matrix would have too many entries to estimate, or cost too much. The table is
standardised by its observed cells.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.pca.missing.columns import LEAST_NOISE
from eigenlens.pca.missing.posterior import BLOCK_CELLS, LatentModel
from eigenlens.pca.missing.sums import ColumnMoments, Sums, column_moments, expanded
from eigenlens.stats.stacks import packed_places
from eigenlens.threads import in_parallel

MOST_PASSES = 30
# Typical relative changes of a pass, at which the fit has settled.
SETTLED_SPREADS, SETTLED_NOISE = 2e-3, 3e-2
CHANCE_WIDENING = 2  # of a sparse feature's variance, by the error of its loadings
LEAST_SHARE = 1e-3  # of the variance, that a latent dimension is expected to have
PRIOR_CELLS = 3  # each feature's noise is estimated as if it had so many more cells, of a typical feature's noise


class FactorModel(NamedTuple):
    mean: Array
    loadings: Array  # latent dimensions x features
    noise: Array  # variances
    columns: ColumnMoments
    passes: int = 0

    @classmethod
    def none(cls, variances: Array) -> "FactorModel":
        """Independent features."""
        p, variances = len(variances), np.maximum(variances, LEAST_NOISE**2)
        return cls(np.zeros(p), np.zeros((0, p)), variances, ColumnMoments(variances, variances))

    @property
    def rank(self) -> int:
        return len(self.loadings)

    @property
    def latent(self) -> LatentModel:
        return LatentModel(self.mean, self.loadings, np.sqrt(self.noise))


def settled(
    factors: FactorModel, sums: Callable[[LatentModel], Sums], squares: Array, most_passes: int = MOST_PASSES
) -> FactorModel:
    """After EM steps until they are small. `sums` makes a pass over rows whose columns have these sums of squares."""
    for _ in range(most_passes):
        before, factors = factors, _stepped(factors, sums(factors.latent), squares)
        change = _typical_change(before.columns.variances, factors.columns.variances) / 2
        if change < SETTLED_SPREADS and _typical_change(before.noise, factors.noise) < SETTLED_NOISE:
            break
    return factors


def _typical_change(before: Array, after: Array) -> float:
    return float(np.sqrt(np.mean(np.log(after / before) ** 2)))


def _prior_precision(loadings: Array) -> Array:
    """Of a feature's loadings and mean, which keeps one with few cells in bounds.

    Its variance is expected to be shared among the latent dimensions as that of the other features is.
    """
    k = len(loadings)
    sizes, turn = np.linalg.eigh(loadings @ loadings.T)
    precision = np.eye(k + 1)
    precision[:k, :k] = turn / np.maximum(sizes / sizes.sum(), LEAST_SHARE) @ turn.T
    return precision


def _stepped(factors: FactorModel, sums: Sums, squares: Array) -> FactorModel:
    """The M step: each feature's observed cells are regressed on the latent positions."""
    k, n, counts = factors.rank, sums.pooled[-1], sums.seen[-1]
    places, with_mean = packed_places(k + 1), np.empty(sums.cross.shape)
    # A series that stops early is far wider than its observed cells, and may have loadings to match.
    variances = np.maximum(factors.columns.variances / CHANCE_WIDENING, 1)
    prior = _prior_precision(factors.loadings / np.sqrt(variances))
    weights = (1 - counts / n) * factors.noise / variances

    def regress(features: slice) -> None:
        moments = sums.seen[:, features].T[:, places] + weights[features, None, None] * prior
        with_mean[:, features] = np.linalg.solve(moments, sums.cross.T[features, :, None])[:, :, 0].T

    in_parallel(regress, [*row_ranges(len(counts), BLOCK_CELLS // places.size)])
    columns = column_moments(with_mean, sums, squares)
    noise = (counts * columns.noise + PRIOR_CELLS * np.median(columns.noise)) / (counts + PRIOR_CELLS)
    noise = np.maximum(noise, LEAST_NOISE**2)
    with_mean = expanded(with_mean, sums.pooled / n)
    return FactorModel(with_mean[k], with_mean[:k], noise, columns, factors.passes + 1)
