"""The covariance within classes, from each class's moments, and the map that whitens it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.footprint import CELL_BYTES, moments_bytes
from eigenlens.methods.lda.class_rows import Classified
from eigenlens.methods.lda.pooling import Pool
from eigenlens.methods.lda.shrinkage import or_infinity, shrink_each_class
from eigenlens.pca.fit import fit
from eigenlens.solvers.eigen import leading_eigenpairs
from eigenlens.solvers.spectrum import EPS
from eigenlens.sources.capacity import require_memory


class Whitener(NamedTuple):
    """With each feature divided by its unit, stretches each axis by its gain and all other directions by `rest`."""

    units: Array
    axes: Array
    gains: Array
    rest: float

    def stretched(self, rows: Array) -> Array:
        return self.rest * rows + ((rows @ self.axes.T) * (self.gains - self.rest)) @ self.axes


class Within(NamedTuple):
    """The covariance is `diag(ridge)` plus `scatter`, or for a wide table plus `factor.T @ factor`."""

    origin: Array
    means: Array  # of each class, less the origin
    spreads: Array  # of each feature within classes, before shrinkage
    ridge: Array
    scatter: Array | None
    factor: Array | None
    shrinkage: float  # the classes' weighted mean

    def covariance(self) -> Array:
        _require_room(len(self.ridge), copies=2, way_out="Leave store_covariance out, or keep fewer features.")
        return np.diag(self.ridge) + (self.scatter if self.factor is None else self.factor.T @ self.factor)

    def whitener(self, tol: float) -> Whitener:
        """Directions whose spread is at most `tol`, with each feature's set to 1, are left out."""
        if self.factor is None:
            covariance = self.covariance()
            units = or_infinity(np.sqrt(covariance.diagonal()))
            values, axes = leading_eigenpairs(covariance / units / units[:, None], len(units))
            kept = values > max(tol * tol, 100 * EPS[np.dtype(float)] * values[0])
            return Whitener(units, axes[kept], values[kept] ** -0.5, 0.0)
        shrunk = bool(self.ridge.any())
        units = or_infinity(np.sqrt(self.ridge) if shrunk else self.spreads)
        if not self.factor.any():  # shrunk all the way
            return Whitener(units, self.factor[:0], np.empty(0), 1.0)
        pca = fit(self.factor / units, center=False)
        sizes, axes = pca.spreads * (pca.n_samples - 1) ** 0.5, pca.axes
        if shrunk:
            return Whitener(units, axes, 1 / np.hypot(1, sizes), 1.0)
        return Whitener(units, axes[sizes > tol], 1 / sizes[sizes > tol], 0.0)


def shrunk_alike(table: Classified, weights: Array, amount: float, units: Array) -> Within:
    """The mean, with these weights, of the classes' covariances (divisor n), from one pass.

    It is moved by `amount` towards a multiple of the identity, for features measured in these `units`.
    """
    row_weights, p = weights / table.counts, table.source.width
    block_bytes = moments_bytes(p, scatter=True) + 2 * CELL_BYTES * len(weights) * p
    pool = table.fold(partial(Pool.of, row_weights=row_weights, wide=table.wide), Pool.merge, block_bytes)
    pool.scatter *= 1 - amount
    for rows in pool.factors:
        rows *= (1 - amount) ** 0.5
    return _from_pool(pool, amount * np.mean(pool.variances / units**2) * units**2, amount)


def shrunk_by_class(table: Classified, weights: Array, units: Array) -> Within:
    """The same mean, with each class shrunk as far as its own rows suggest. `units` stand in for a spread of 0."""
    p = table.source.width
    pool, ridge, mean_amount = Pool(weights / table.counts, p, wide=table.wide), np.zeros(p), 0.0
    for number, moments, amount in shrink_each_class(table):
        pool.add_mean(number, moments)
        pool.add_scatter(moments, (1 - amount) * pool.row_weights[number], table.held[number] if table.wide else None)
        spreads = moments.spreads(moments.count)
        target = np.count_nonzero(spreads) / p * np.where(spreads > 0, spreads, units) ** 2
        ridge += weights[number] * amount * target
        mean_amount += weights[number] * amount
    return _from_pool(pool, ridge, mean_amount)


def estimated(table: Classified, weights: Array, estimate: Callable[[Array], Array]) -> Within:
    """The same mean, of what `estimate` gives for the rows of each class."""
    p = table.source.width
    _require_room(p, copies=3, way_out="Use shrinkage in place of covariance_estimator, or keep fewer features.")
    pool = Pool(weights / table.counts, p, wide=False)
    for number, rows in enumerate(table.held):
        pool.add_mean(number, rows.moments(scatter=False))
        pool.scatter += weights[number] * estimate(rows.read())
    return _from_pool(pool, np.zeros(p), 0.0)


def _from_pool(pool: Pool, ridge: Array, shrinkage: float) -> Within:
    """This uses up the pool."""
    origin, means, spreads = pool.origins[0].copy(), pool.origins, np.sqrt(pool.variances)
    means -= origin
    means += pool.offsets
    del pool.offsets
    if not pool.wide:
        return Within(origin, means, spreads, ridge, pool.scatter, None, shrinkage)
    too_few = max(0, 2 - sum(map(len, pool.factors)))  # for a PCA
    factor = np.concatenate([np.zeros((too_few, len(origin))), *pool.factors])
    return Within(origin, means, spreads, ridge, None, factor, shrinkage)


def _require_room(p: int, *, copies: int, way_out: str) -> None:
    require_memory(copies * CELL_BYTES * p * p, f"The {p:,} x {p:,} covariance within classes", way_out)
