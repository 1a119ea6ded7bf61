"""The model that fills the gaps of an analysis, for rows in memory or in batches.

A tall table with few gaps in each row gets a full covariance matrix. Any other gets a factor model of as many
dimensions as stand out from its noise. Both give each feature a noise of its own, and so suit any units.
A full covariance matrix honours the rows' weights. A factor model takes each row once, and its callers weight the PCA.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import result_dtype
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.findings import Finding
from eigenlens.model import Decomposition
from eigenlens.pca.fit import checked_scale, fit
from eigenlens.pca.missing.columns import ObservedColumns, without_empty_rows
from eigenlens.pca.missing.covariance import (
    NOISE_FLOOR,
    CovarianceFit,
    CovarianceRows,
    Expected,
    first_guess,
    fit_covariance,
    floored,
    precision_of,
)
from eigenlens.pca.missing.factors import FactorModel
from eigenlens.pca.missing.growth import Demand, fit_factors, refit_factors
from eigenlens.pca.missing.model import ProbabilisticModel
from eigenlens.pca.missing.posterior import LatentModel
from eigenlens.pca.missing.rank import MOST_COMPONENTS, affordable_rank, cheap_rank
from eigenlens.pca.missing.sums import LatentRows, Sums, added
from eigenlens.solvers.planner import Plan
from eigenlens.solvers.scaling import Scale, Scaling
from eigenlens.sources.weights import RowWeights
from eigenlens.stats.dense_table import dense_table
from eigenlens.threads import single_threaded_blas

# The covariance is estimated from so many rows for each column, or from any more rows than these few columns.
TALL, FEW_COLUMNS = 3, 25
NARROW = 50  # up to so many columns, a factor model is tried for its speed only where a covariance is costly
# Measured: a pass with a full covariance costs as much as one of the factor model whose rank is the number of gaps
# in a row, or one for so many columns if that is more.
COLUMNS_FOR_A_RANK = 20
LOW_RANK = 8
LARGE_TABLE = 1_000_000  # cells, from which a given k limits the rank
STREAMED_PASSES = 4
FEWEST_ROWS = 1000  # of a batch
PURPOSE = "Estimating missing cells"

ReadBatches = Callable[[], Iterable[Array]]


class _Standardised(NamedTuple):
    """The rows in hand, standardised, and what is known of the columns in all the rows."""

    columns: ObservedColumns
    standardiser: Standardiser
    values: Array
    observed: Array
    dtype: np.dtype

    @classmethod
    def of(cls, data: object, batches: ReadBatches | None = None) -> "_Standardised":
        table, _ = without_empty_rows(dense_table(data, PURPOSE), None)
        columns = ObservedColumns.of(table, batches() if batches else None)
        standardiser = columns.scaling("unit").standardiser
        return cls(columns, standardiser, *columns.standardised(table, standardiser), table.dtype)

    @property
    def counts(self) -> Array:
        return self.columns.counts[self.columns.varying]

    @property
    def share_seen(self) -> float:
        return float(self.counts.mean() / self.columns.n_rows)

    def standardised(self, batches: ReadBatches) -> Iterator[tuple[Array, Array]]:
        """Short batches are joined, since each has sums to start and to add. The sample takes more memory."""
        waiting: list[Array] = []
        for batch in batches():
            waiting.append(batch)
            if sum(map(len, waiting)) >= min(len(self.values), FEWEST_ROWS):
                yield self.columns.standardised(np.concatenate(waiting), self.standardiser)
                waiting = []
        if waiting:
            yield self.columns.standardised(np.concatenate(waiting), self.standardiser)


def fit_imputer(
    data: object, scale: Scale = "none", k: int | float | str | None = None, weights: Array | None = None
) -> ProbabilisticModel:
    """For a PCA of `data` with this scaling. A whole number `k` says how many components of it matter.

    Of the rows' `weights` only the ratios matter.
    """
    data, own = _weighted_rows(data, weights)
    table, scale = _Standardised.of(data), checked_scale(scale)
    with single_threaded_blas:
        return _with_sizes(_model(table, _fitted(table, _demand(table, scale, k), own), scale), own)


def fit_imputer_to_batches(
    sample: Array,
    batches: ReadBatches,
    scale: Scale,
    k: int | float | str | None,
    weights: tuple[Array, Array] | None = None,
) -> ProbabilisticModel:
    """The fit to a random sample, improved by a few passes over all the rows. `weights` are the sample's, and all."""
    in_use, of_sample = _weighted_rows(sample, weights and weights[0])
    of_all = None
    if weights is not None:
        batches = partial(_with_weight, batches, weights[1])
        of_all = RowWeights.of(weights[1][weights[1] > 0], relative=True)
    table, scale = _Standardised.of(in_use, batches), checked_scale(scale)
    demand = _demand(table, scale, k)

    def covariance_rows() -> Iterator[CovarianceRows]:
        start, every_weight = 0, None if of_all is None else of_all.values
        for values, observed in table.standardised(batches):
            own = None if every_weight is None else every_weight[start : start + len(values)]
            yield CovarianceRows(values, observed, own)
            start += len(values)

    def expected(mean: Array, precision: Array) -> Expected:
        return added(rows.expected(mean, precision) for rows in covariance_rows())

    def sums(model: LatentModel) -> Sums:
        return added(LatentRows(*batch, model.rank).sums(model) for batch in table.standardised(batches))

    with single_threaded_blas:
        fitted = _fitted(table, demand, of_sample)
        if isinstance(fitted, CovarianceFit):
            fitted = fit_covariance(expected, fitted.model, table.share_seen, STREAMED_PASSES)
        else:
            in_hand = LatentRows(table.values, table.observed, fitted.rank)
            fitted = refit_factors(fitted, in_hand, sums, table.columns.n_rows, table.counts, demand, STREAMED_PASSES)
        return _with_sizes(_model(table, fitted, scale), of_all)


def _weighted_rows(data: object, weights: Array | None) -> tuple[object, RowWeights | None]:
    """Of a table with weights, the rows that have a positive one and some cell, and their weights."""
    if weights is None:
        return data, None
    table = dense_table(data, PURPOSE)
    in_use = (weights > 0) & ~np.isnan(table).all(axis=1)
    return table if in_use.all() else table[in_use], RowWeights.of(weights[in_use], relative=True)


def _with_weight(batches: ReadBatches, weights: Array) -> Iterator[Array]:
    """Without the rows of weight 0."""
    start = 0
    for batch in batches():
        if (in_use := weights[start : start + len(batch)] > 0).any():
            yield batch if in_use.all() else batch[in_use]
        start += len(batch)


def _with_sizes(model: ProbabilisticModel, weights: RowWeights | None) -> ProbabilisticModel:
    if weights is None or not model.has_full_covariance:
        return model
    decomposition = replace(model.decomposition, total_weight=weights.total, effective_samples=weights.effective)
    return replace(model, decomposition=decomposition)


def _fitted(table: _Standardised, demand: Demand, weights: RowWeights | None) -> CovarianceFit | FactorModel:
    """To the rows in hand. Where they can give a covariance, that is taken unless a factor model is much cheaper."""
    values, observed = table.values, table.observed
    n, p = values.shape
    gaps = p - observed.sum(axis=1)
    is_tall = n >= TALL * p or p <= min(n - 1, FEW_COLUMNS)
    rank_as_costly = max(math.sqrt(np.mean(gaps**2)), p / COLUMNS_FOR_A_RANK) if is_tall else math.inf
    if rank_as_costly > (demand.cheap if p <= NARROW else LOW_RANK):
        factors = fit_factors(values, observed, demand, limit=rank_as_costly)
        if factors is not None:
            return factors
    rows = CovarianceRows(values, observed, None if weights is None else weights.values)
    return fit_covariance(rows.expected, first_guess(values, observed), table.share_seen)


def _demand(table: _Standardised, scale: Scale, k: int | float | str | None) -> Demand:
    columns, (n, p) = table.columns, table.values.shape
    spreads = (columns.spreads * columns.scaling(scale).working.factor)[columns.varying]
    is_large = columns.n_rows * p > LARGE_TABLE
    return Demand(
        weights=np.ones(p) if scale == "unit" else spreads,
        cheap=cheap_rank(n, p),
        prominent=k + 1 if isinstance(k, int) and is_large else MOST_COMPONENTS,
        most=affordable_rank(n, p),
    )


def _model(table: _Standardised, fitted: CovarianceFit | FactorModel, scale: Scale) -> ProbabilisticModel:
    if isinstance(fitted, CovarianceFit):
        return _of_covariance(table, fitted, scale)
    return _of_factors(table, fitted, scale)


def _of_covariance(table: _Standardised, fitted: CovarianceFit, scale: Scale) -> ProbabilisticModel:
    """Any covariance is p - 1 latent dimensions beside a noise as large as its least eigenvalue."""
    columns, covariance = table.columns, floored(fitted.model.covariance)
    sizes, vectors = np.linalg.eigh(covariance)
    loadings = (vectors[:, 1:] * np.sqrt(sizes[1:] - sizes[0])).T[::-1]
    precision = np.eye(len(columns.spreads))
    precision[np.ix_(columns.varying, columns.varying)] = precision_of(fitted.model.covariance)
    standardiser = _centred(table, fitted.model.mean)
    reason = Finding("em_covariance", {"passes": fitted.passes})
    pca = _pca_of_covariance(fitted.moments.covariance, table, scale)
    decomposition = replace(
        pca,
        axes=pca.axes.astype(result_dtype(table.dtype)),
        standardiser=standardiser._replace(factor=pca.standardiser.factor),
        n_samples=columns.n_rows,
        accuracy=np.maximum(pca.accuracy, fitted.last_change),
        plan=Plan("em", "float64", reason),
    )
    loadings, noise = columns.widened(loadings), math.sqrt(sizes[0])
    return ProbabilisticModel(
        decomposition, standardiser, loadings, noise, fitted.passes, (reason,), precision, columns.non_negative
    )


def _pca_of_covariance(covariance: Array, table: _Standardised, scale: Scale) -> Decomposition:
    """By way of a small table that has this covariance, so that scaling, null components and signs are the engine's."""
    columns = table.columns
    n, p = columns.n_rows, len(columns.spreads)
    sizes, vectors = np.linalg.eigh(covariance)
    sizes[sizes < 5 * NOISE_FLOOR] = 0  # all that the floor leaves of an exact relation
    # The rows come in opposite pairs, which have no mean. The divisor of their variance is 2p - 1.
    root = columns.widened((vectors * np.sqrt(sizes * n / (n - 1) * (p - 0.5))).T) * columns.spreads
    rows = np.zeros((2 * p, p))
    rows[: len(root)], rows[p : p + len(root)] = root, -root
    return fit(rows, min(n, p), scale=scale)


def _of_factors(table: _Standardised, factors: FactorModel, scale: Scale) -> ProbabilisticModel:
    """In units of each feature's noise, this is probabilistic PCA. Its decomposition is left without components."""
    columns, n = table.columns, table.columns.n_rows
    centred, noise_spreads = _centred(table, factors.mean), columns.widened(np.sqrt(factors.noise), 1)
    spreads = columns.spreads * columns.widened(np.sqrt(factors.columns.variances * n / (n - 1)))
    scaling = Scaling.of(centred.origin, centred.offset, spreads, n, scale)
    reason = Finding("em_factors", {"k": factors.rank, "passes": factors.passes})
    decomposition = Decomposition(
        np.zeros((0, len(spreads)), result_dtype(table.dtype)),
        np.zeros(0),
        scaling.size * math.sqrt(scaling.total / (n - 1)),
        scaling.standardiser,
        spreads,
        n,
        np.zeros(0),
        Plan("em", "float64", reason),
    )
    standardiser = centred._replace(factor=centred.factor / noise_spreads)
    loadings = columns.widened(factors.loadings) / noise_spreads
    return ProbabilisticModel(
        decomposition, standardiser, loadings, 1.0, factors.passes, (reason,), non_negative=columns.non_negative
    )


def _centred(table: _Standardised, mean: Array) -> Standardiser:
    """The table's standardiser, moved from the observed cells' mean to the model's."""
    columns = table.columns
    return table.standardiser._replace(offset=columns.offset + columns.widened(mean) * columns.spreads)
