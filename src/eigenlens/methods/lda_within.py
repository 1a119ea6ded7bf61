"""The covariance within classes, from each class's moments, and the map that whitens it."""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.dense import DenseBlock
from eigenlens.blocks.moments import Moments
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import BadCellError, InputError
from eigenlens.methods.pca import fit
from eigenlens.solvers.eigen import leading_eigenpairs
from eigenlens.solvers.spectrum import EPS
from eigenlens.sources.memory import CELLS_A_THREAD, repays_compiling
from eigenlens.stats.tables import dense
from eigenlens.threads import even_ranges, in_parallel, thread_count

LARGEST_SPREAD = 1e140


class Members:
    """Some rows of a table, which read like an array without being copied into one."""

    def __init__(self, values: Any, rows: Array) -> None:
        self.values, self.rows, self.shape = values, rows, (len(rows), values.shape[1])

    def __getitem__(self, part: slice | Array) -> Array:
        return dense(self.values[self.rows[part]])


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
        return np.diag(self.ridge) + (self.scatter if self.factor is None else self.factor.T @ self.factor)

    def whitener(self, tol: float) -> Whitener:
        """Directions whose spread is at most `tol`, with each feature's set to 1, are left out."""
        if self.factor is None:
            covariance = self.covariance()
            units = _or_infinity(np.sqrt(covariance.diagonal()))
            values, axes = leading_eigenpairs(covariance / units / units[:, None], len(units))
            kept = values > max(tol * tol, 100 * EPS[np.dtype(float)] * values[0])
            return Whitener(units, axes[kept], values[kept] ** -0.5, 0.0)
        shrunk = bool(self.ridge.any())
        units = _or_infinity(np.sqrt(self.ridge) if shrunk else self.spreads)
        if not self.factor.any():  # shrunk all the way
            return Whitener(units, self.factor[:0], np.empty(0), 1.0)
        pca = fit(self.factor / units, center=False)
        sizes, axes = pca.spreads * (pca.n_samples - 1) ** 0.5, pca.axes
        if shrunk:
            return Whitener(units, axes, 1 / np.hypot(1, sizes), 1.0)
        return Whitener(units, axes[sizes > tol], 1 / sizes[sizes > tol], 0.0)


def within_classes(
    values: Any,
    classes: list[Array],
    weights: Array,
    shrinkage: float | str,
    units: Array,
    estimate: Callable[[Array], Array] | None = None,
) -> Within:
    """The mean, with these weights, of the covariances (divisor n) of the classes, each given as its rows.

    `units` are the sizes that shrinkage takes to be alike. `estimate` replaces a class's covariance with its own.
    """
    n, p = sum(map(len, classes)), values.shape[1]
    wide, compiled = p > n and estimate is None, repays_compiling(n, p)
    origin = dense(values[classes[0][:1]])[0].astype(np.float64)
    means, variances, ridge, shrunk_by = np.empty((len(classes), p)), np.zeros(p), np.zeros(p), 0.0
    scatter, factor, filled = None if wide else np.zeros((p, p)), np.empty((n, p)) if wide else None, 0
    for number, (rows, weight) in enumerate(zip(classes, weights, strict=True)):
        parts = even_ranges(len(rows), max(1, min(thread_count(), len(rows) * p // CELLS_A_THREAD, len(rows))))
        blocks = [DenseBlock(Members(values, rows[part]), part.start, compiled and not wide) for part in parts]
        moments = _moments(blocks, rows, not wide)
        spreads, whole = moments.spreads(len(rows)), Members(values, rows)
        means[number] = (moments.origin - origin) + moments.offset
        variances += weight * spreads**2
        amount, target = _shrinking(shrinkage, blocks, moments, units)
        ridge += weight * amount * target
        shrunk_by += weight * amount
        share = weight * (1 - amount) / len(rows)
        if factor is not None:
            centring = Standardiser(moments.origin, moments.offset, (spreads > 0) * share**0.5)
            factor[filled : filled + len(rows)], filled = centring.apply(whole[:]), filled + len(rows)
        elif estimate is not None:
            scatter += weight * estimate(whole[:])
        else:
            scatter += moments.scatter * np.outer(share * moments.unit * (spreads > 0), moments.unit * (spreads > 0))
    return Within(origin, means, np.sqrt(variances), ridge, scatter, factor, shrunk_by)


def _moments(blocks: list[DenseBlock], rows: Array, scatter: bool) -> Moments:
    try:
        moments = reduce(Moments.merge, in_parallel(lambda block: Moments.of(block, scatter), blocks))
    except BadCellError as error:
        raise BadCellError(int(rows[error.row]), error.column, error.found) from None
    spreads = moments.spreads(len(rows))
    if len(extreme := np.flatnonzero((spreads > LARGEST_SPREAD) | ((spreads > 0) & (spreads < 1 / LARGEST_SPREAD)))):
        raise InputError(f"The variance of column {extreme[0]} is beyond the range of a float64. Change its units.")
    return moments


def _shrinking(shrinkage: float | str, blocks: list[DenseBlock], moments: Moments, units: Array) -> tuple[float, Array]:
    """How far one class's covariance moves, and the diagonal matrix that it moves towards."""
    spreads = moments.spreads(moments.count)
    if not isinstance(shrinkage, str):
        return shrinkage, np.mean((spreads / units) ** 2) * units**2
    # Ledoit and Wolf (2004) on the standardised class, as scikit-learn applies it.
    m, p, varying = moments.count, len(spreads), np.count_nonzero(spreads)
    standardiser = Standardiser(moments.origin, moments.offset, 1 / _or_infinity(spreads))
    if moments.scatter is None:
        rows = np.concatenate([standardiser.apply(block.read(slice(None))) for block in blocks])
        products = rows @ rows.T / m
    else:
        to_unit = moments.unit * standardiser.factor
        products = moments.scatter * np.outer(to_unit / m, to_unit)
    fourth = sum(in_parallel(lambda block: float(np.sum(block.squared_norms(standardiser) ** 2)), blocks))
    size = float(np.sum(products**2))
    noise, distance = (fourth / m - size) / m, size - varying**2 / p
    amount = min(noise / distance, 1.0) if distance > 1e-12 * size and noise > 1e-12 * size else 0.0
    if m == 2:  # every correlation is 1 or -1, which the formula mistakes for certainty
        amount = 1.0
    return amount, varying / p * np.where(spreads > 0, spreads, units) ** 2


def _or_infinity(sizes: Array) -> Array:
    """A divisor that takes a constant feature to 0."""
    return np.where(sizes > 0, sizes, np.inf)
