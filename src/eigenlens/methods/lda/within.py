"""The covariance within classes, from each class's moments, and the map that whitens it."""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.dense import DenseBlock
from eigenlens.blocks.footprint import CELL_BYTES, moments_bytes
from eigenlens.blocks.moments import Moments
from eigenlens.blocks.standardiser import Standardiser, needs_care
from eigenlens.errors import BadCellError, InputError
from eigenlens.pca.fit import fit
from eigenlens.solvers.eigen import leading_eigenpairs
from eigenlens.solvers.spectrum import EPS
from eigenlens.sources.capacity import affordable_lanes, require_memory
from eigenlens.sources.memory import CELLS_A_THREAD, repays_compiling
from eigenlens.stats.tables import dense
from eigenlens.threads import WORTH_A_THREAD, even_ranges, in_parallel, thread_count

LARGEST_SPREAD = 1e140
SMALL_CLASS = 256
GROUP_CELLS = 2**18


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
        _require_room(len(self.ridge), copies=2, way_out="Leave store_covariance out, or keep fewer features.")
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
    if estimate is not None:
        _require_room(p, copies=3, way_out="Use shrinkage in place of covariance_estimator, or keep fewer features.")
    origin = dense(values[classes[0][:1]])[0].astype(np.float64)
    means, variances, ridge, shrunk_by = np.empty((len(classes), p)), np.zeros(p), np.zeros(p), 0.0
    scatter, factors = None if wide else np.zeros((p, p)), [np.zeros((int(n == len(classes) + 1), p))]  # PCA needs 2
    left = np.ones(len(classes), bool)
    for numbers in _small_groups(classes, p):
        if estimate is not None or isinstance(shrinkage, str):  # each class is then needed by itself
            break
        if (group := _centred_together(values, [classes[number] for number in numbers], weights[numbers])) is None:
            continue
        firsts, offsets, centred, squares = group
        means[numbers], left[numbers] = (firsts - origin) + offsets, False
        variances += squares
        ridge += shrinkage * np.mean(squares / units**2) * units**2
        shrunk_by += shrinkage * weights[numbers].sum()
        centred *= (1 - shrinkage) ** 0.5
        if scatter is None:
            factors += [
                _one_fewer(part)
                for part in np.split(centred, np.cumsum([len(classes[i]) for i in numbers[:-1]], dtype=int))
            ]
        else:
            scatter += _scatter_of(centred)
    for number in np.flatnonzero(left):
        rows, weight = classes[number], weights[number]
        threads = max(1, min(thread_count(), len(rows) * p // CELLS_A_THREAD, len(rows)))
        lanes = affordable_lanes(threads, lane_bytes=moments_bytes(p, scatter=not wide), table_bytes=CELL_BYTES * n * p)
        parts = even_ranges(len(rows), lanes)
        blocks = [DenseBlock(Members(values, rows[part]), part.start, compiled and not wide) for part in parts]
        moments = _moments(blocks, rows, not wide)
        spreads, whole = moments.spreads(len(rows)), Members(values, rows)
        means[number] = (moments.origin - origin) + moments.offset
        variances += weight * spreads**2
        amount, target = _shrinking(shrinkage, blocks, moments, units)
        ridge += weight * amount * target
        shrunk_by += weight * amount
        share = weight * (1 - amount) / len(rows)
        if scatter is None:
            centring = Standardiser(moments.origin, moments.offset, (spreads > 0) * share**0.5)
            factors.append(_one_fewer(centring.apply(whole[:])))
        elif estimate is not None:
            scatter += weight * estimate(whole[:])
        else:
            scatter += moments.scatter * np.outer(share * moments.unit * (spreads > 0), moments.unit * (spreads > 0))
    factor = np.concatenate(factors) if wide else None
    return Within(origin, means, np.sqrt(variances), ridge, scatter, factor, shrunk_by)


def _one_fewer(centred: Array) -> Array:
    """Rows with the same scatter, by a reflection. The null component that centring leaves would need a slower SVD."""
    centred[1:] -= centred[0] / (len(centred) ** 0.5 + 1)
    return centred[1:]


def _small_groups(classes: list[Array], p: int) -> list[Array]:
    """The numbers of the classes whose own p x p matrix would cost more than their rows do, in groups."""
    sizes = np.array([len(rows) for rows in classes])
    small = np.flatnonzero(sizes <= max(SMALL_CLASS, GROUP_CELLS // 16 // p))
    group = (np.cumsum(sizes[small]) - 1) // max(GROUP_CELLS // p, 4 * SMALL_CLASS)
    return np.split(small, np.flatnonzero(np.diff(group)) + 1) if len(small) else []


def _centred_together(values: Any, classes: list[Array], weights: Array) -> tuple[Array, Array, Array, Array] | None:
    """Each class's first row and its mean less that; the centred, weighted rows and their sums of squares.

    None where a cell is not finite or longer than a float64, or a spread is extreme, which `_moments` deals with.
    """
    sizes = np.array([len(rows) for rows in classes])
    starts, rows = np.cumsum(sizes) - sizes, dense(values[np.concatenate(classes)])
    firsts = rows[starts].astype(np.float64)
    if needs_care(rows, firsts):
        return None
    with np.errstate(all="ignore"):
        centred = np.repeat(firsts, sizes, axis=0)
        np.subtract(rows, centred, out=centred)
        offsets = np.add.reduceat(centred, starts) / sizes[:, None]
        centred -= np.repeat(offsets, sizes, axis=0)
        centred *= np.repeat(np.sqrt(weights / sizes), sizes)[:, None]
        squares = np.einsum("ij,ij->j", centred, centred)
    if not (squares < LARGEST_SPREAD**2).all() or centred[:, squares < LARGEST_SPREAD**-2].any():
        return None
    return firsts, offsets, centred, squares


def _require_room(p: int, *, copies: int, way_out: str) -> None:
    require_memory(copies * CELL_BYTES * p * p, f"The {p:,} x {p:,} covariance within classes", way_out)


def _scatter_of(rows: Array) -> Array:
    threads = thread_count() if rows.size * rows.shape[1] > 4 * WORTH_A_THREAD else 1
    count = affordable_lanes(threads, lane_bytes=CELL_BYTES * rows.shape[1] ** 2, table_bytes=rows.nbytes)
    return reduce(np.add, in_parallel(lambda part: part.T @ part, np.array_split(rows, count)))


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
