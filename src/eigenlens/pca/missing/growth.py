"""A factor model that grows to the rank of its table, many dimensions at a time.

Zeros in the gaps add noise in proportion to the signal, under which weak components hide. So the strong ones are
fitted first, and the search is repeated in the residuals until they hold only noise.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.pca.fit import fit
from eigenlens.pca.missing.columns import LEAST_NOISE
from eigenlens.pca.missing.factors import FactorModel, settled
from eigenlens.pca.missing.posterior import LatentModel
from eigenlens.pca.missing.rank import (
    ALWAYS_WORTH_FITTING,
    EDGE_MARGIN,
    MOST_COMPONENTS,
    ROUNDING,
    count_above_noise,
    count_prominent,
    equal_noise_edge,
    supported_rank,
    worth_fitting,
)
from eigenlens.pca.missing.sums import LatentRows, Sums
from eigenlens.stats.tables import sample_indices

SAMPLED_CELLS, SAMPLED_ROWS = 1_000_000, 20  # the search looks at so many cells, or rows for each column
FEWEST_EXAMINED = 16  # components of the residuals
FEWEST_SPARE = 8
LOOK_AHEAD = 5
LEAST_FREEDOM = 0.01  # one less a row's leverage
PRIOR_CELLS = 20  # a row's noise is judged as if it had so many more cells, of a typical row's noise
# On the Tracy-Widom scale. It is low since the columns are standardised, and the test has a margin besides.
# Measured: pure noise gets a component in at most 1 table of 30.
RESIDUAL_LEVEL = -1
# Of the eigenvalues that are added at one time. Zeros in a block of gaps make false components out of a true one,
# which go once that is fitted.
WIDEST_RATIO, RATIO_IN_BLOCKS = 8, 1.3


class Demand(NamedTuple):
    """What is wanted of the model."""

    weights: Array  # each feature's spread in the units of the PCA
    # Of a spectrum that falls smoothly:
    cheap: int  # so many components are fitted if they stand above the noise,
    prominent: int  # and so many if they stand out in the whole table
    most: int


def fit_factors(values: Array, observed: Array, demand: Demand, limit: float) -> FactorModel | None:
    """Of a standardised table with 0 in its gaps. None if it needs a higher rank than `limit`."""
    sampled = _sampled_rows(observed)
    most = supported_rank(observed[sampled], demand.most)
    rows = LatentRows(values[sampled], observed[sampled], min(most, ALWAYS_WORTH_FITTING))
    factors = FactorModel.none(rows.squares / rows.counts)
    while factors.rank < most and np.median(factors.noise) > 10 * LEAST_NOISE**2:
        residuals = _Leftover(factors, rows)
        scores = residuals.standing_out(demand)[:, : most - factors.rank]
        if not scores.size:
            break
        factors = residuals.with_dimensions(scores)
        if factors.rank > limit:
            return None
        if factors.rank > 2 * ALWAYS_WORTH_FITTING:  # smaller blocks suit a high rank
            rows = LatentRows(values[sampled], observed[sampled], factors.rank)
        factors = settled(factors, rows.sums, rows.squares)
    if rows.n_rows < len(values):
        rows = LatentRows(values, observed, factors.rank)
        factors = settled(factors, rows.sums, rows.squares)
    return factors


def refit_factors(
    factors: FactorModel,
    sample: LatentRows,
    sums: Callable[[LatentModel], Sums],
    n: int,
    counts: Array,
    demand: Demand,
    passes: int,
) -> FactorModel:
    """From a sample's factors to those of all n rows, over which `sums` makes a pass.

    The sample is too small to show the weaker components. So spare dimensions are fitted too, in rounds of at most
    `passes`, until nearly all of them are of no account.
    """
    p, in_sample = len(counts), factors.rank
    while True:
        known = factors.rank
        spare = max(min(max(known // 2, FEWEST_SPARE), min(demand.most, p // 2, sample.n_rows) - known), 0)
        if spare:
            factors = _Leftover(factors, sample).with_spares(spare)
        last_pass = factors.passes + passes
        factors = settled(factors, sums, counts - 1, passes)
        # Weak dimensions grow by steps that pass for settled. Once one has shown, others are given every pass.
        while factors.passes < last_pass and _pruned(factors, n, counts, known).rank > in_sample:
            factors = settled(factors, sums, counts - 1, 1)
        factors = _pruned(factors, n, counts, known)
        shares = np.linalg.svd(factors.loadings * demand.weights, compute_uv=False) ** 2 / (demand.weights**2).sum()
        wanted = min(count_prominent(shares + 1 / p, n, p), demand.prominent)
        if not spare or min(factors.rank, max(wanted, demand.cheap)) < known + spare / 4:
            return factors


class _Leftover:
    """What a model leaves of the observed cells."""

    def __init__(self, factors: FactorModel, rows: LatentRows) -> None:
        self.factors, self.rows = factors, rows
        self.values, positions = factors.latent.residuals(rows.blocks)
        # Rows with more gaps, or more noise, would widen the spectrum of the noise, so each is divided by its length.
        # A row far out has drawn the fit towards itself, which is allowed for.
        basis = np.linalg.qr(positions)[0]
        squares = np.einsum("ij,ij,j->i", self.values, self.values, 1 / (rows.counts * factors.noise))
        squares /= np.maximum(1 - np.vecdot(basis, basis), LEAST_FREEDOM)
        self.lengths = np.sqrt(squares + squares.mean() * PRIOR_CELLS / len(rows.counts) + ROUNDING)[:, None]
        # The prior holds the loadings back, which leaves a little of the known components.
        self.values -= basis @ (basis.T @ self.values)

    def standing_out(self, demand: Demand) -> Array:
        """The rows' scores on the components that are worth adding."""
        noise, p = self.factors.noise, len(demand.weights)
        in_pca = noise * demand.weights**2
        # A component of a few wide features can lead the PCA, and yet be lost among the others in units of the noise.
        if np.ptp(demand.weights) > 0 and in_pca.max() > 2 * in_pca.mean():
            scores = self._scores(in_pca, demand.weights**2, demand)
            if scores.size:
                return scores
        return self._scores(np.ones(p), np.ones(p), demand)

    def with_dimensions(self, scores: Array) -> FactorModel:
        """The model with a first guess at a latent dimension for each column of `scores`."""
        factors = self.factors
        loadings = np.linalg.qr(scores)[0].T @ self.values * np.sqrt(len(scores)) / self.rows.counts
        noise = np.maximum(factors.noise - (loadings**2).sum(axis=0), factors.noise / 10)
        return factors._replace(loadings=np.vstack([factors.loadings, loadings]), noise=noise)

    def with_spares(self, count: int) -> FactorModel:
        """The model with faint dimensions along the residuals' first axes, which lean towards any that it lacks."""
        spreads = np.sqrt(self.factors.noise)
        axes = fit(self.values / self.lengths / spreads, count, center=False, tol=1e-2).axes
        return self.factors._replace(loadings=np.vstack([self.factors.loadings, axes * spreads]))

    def _scores(self, noise: Array, variances: Array, demand: Demand) -> Array:
        """With the columns scaled to this `noise`. Prominence is judged in a table that has these `variances`."""
        (n, p), rank, counts = self.values.shape, self.factors.rank, self.rows.counts
        view = self.values / self.lengths
        view *= np.sqrt(noise / (self.factors.noise * counts))
        pca = fit(view, min(n, p, max(FEWEST_EXAMINED, 2 * rank)), center=False, tol=1e-2)
        shares = pca.variance_ratio.astype(np.float64)

        columns = min(_equal_columns(noise * self.rows.column_sums(self.lengths[:, 0] ** -2) / counts), p - rank)
        # Scattered gaps leave each column other directions, which evens much of the crowding out.
        margin = _crowding(n, counts, rank) ** (1 if self.rows.has_blocks_of_gaps else 0.25)
        count_with = partial(count_above_noise, shares, n - 1 - rank, columns, margin=margin, level=RESIDUAL_LEVEL)
        # Looking ahead shows that there is a component, but not how many: until it is fitted, the noise is uneven.
        above_noise = count_with(look_ahead=0) or min(count_with(look_ahead=LOOK_AHEAD), 1)
        of_whole = shares * (self.factors.noise @ variances) / variances.sum()
        prominent = min(count_prominent(of_whole, n, _equal_columns(variances)), demand.prominent - rank)
        count = worth_fitting(shares, above_noise, max(prominent, demand.cheap - rank))
        ratio = RATIO_IN_BLOCKS if self.rows.has_blocks_of_gaps else WIDEST_RATIO
        return view @ pca.axes[:count][shares[:count] * ratio > shares[0]].T * self.lengths


def _sampled_rows(observed: Array) -> Array | slice:
    """Enough to show every component of a long table that matters."""
    n, p = observed.shape
    count = max(SAMPLED_CELLS // p, SAMPLED_ROWS * p)
    if n > 2 * count:
        rows = sample_indices(n, count)
        if observed[rows].sum(axis=0).min() > MOST_COMPONENTS:
            return rows
    return slice(None)


def _pruned(factors: FactorModel, n: int, counts: Array, fewest: int) -> FactorModel:
    """Without the latent dimensions that are no larger than a fit to noise would make them."""
    p = len(counts)
    informative = factors.loadings * np.sqrt(counts / n / factors.noise)
    sizes, turn = np.linalg.eigh(informative @ informative.T)
    edge = EDGE_MARGIN * _crowding(n, counts, factors.rank) * p * equal_noise_edge(n - factors.rank, p)
    rank = max(int(np.count_nonzero(sizes + 1 > edge)), fewest)
    loadings = (turn.T @ factors.loadings)[::-1]
    return factors._replace(loadings=loadings[:rank], noise=factors.noise + (loadings[rank:] ** 2).sum(axis=0))


def _crowding(n: int, counts: Array, rank: int) -> float:
    """What a model leaves of a column with few cells lies in fewer directions still. Each gets this much more."""
    return float(np.mean(counts / np.maximum(counts - rank - 1, counts / 4))) * (n - rank - 1) / n


def _equal_columns(variances: Array) -> float:
    """Unequal columns are taken as fewer, all like the widest, which errs on the side of noise."""
    return float(variances.sum() / variances.max())
