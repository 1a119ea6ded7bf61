"""Each class's mean, and the weighted sum of the classes' scatter matrices."""

from collections.abc import Iterator
from functools import reduce
from typing import Self

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.footprint import CELL_BYTES
from eigenlens.blocks.moments import Moments
from eigenlens.blocks.standardiser import Standardiser, needs_care
from eigenlens.methods.lda.class_rows import LARGEST_SPREAD, ClassRows
from eigenlens.sources.capacity import affordable_lanes
from eigenlens.threads import WORTH_A_THREAD, in_parallel, thread_count

SMALL_CLASS = 256
GROUP_CELLS = 2**18


class Pool:
    """Sums over some rows, each of which counts with its class's entry in `row_weights`.

    A class's mean is `origins + offsets`. For a wide table, `factors` stands in for `scatter`, with rows that have it.
    """

    def __init__(self, row_weights: Array, p: int, *, wide: bool) -> None:
        self.row_weights, self.wide, self.counts = row_weights, wide, np.zeros(len(row_weights))
        self.origins, self.offsets = np.zeros((len(row_weights), p)), np.zeros((len(row_weights), p))
        self.variances = np.zeros(p)
        self.scatter = np.zeros((0, 0) if wide else (p, p))
        self.factors: list[Array] = []

    @classmethod
    def of(cls, classes: list[ClassRows], row_weights: Array, *, wide: bool) -> Self:
        p, sizes = classes[0].block.shape[1], np.array([len(rows.places) for rows in classes])
        pool = cls(row_weights, p, wide=wide)
        for numbers in _small_groups(sizes, p):
            pool._add_together(numbers, [classes[number] for number in numbers])
        for number in np.flatnonzero(pool.counts < sizes).tolist():
            moments = classes[number].moments(scatter=not wide)
            pool.add_mean(number, moments)
            pool.add_scatter(moments, row_weights[number], classes[number] if wide else None)
        return pool

    def add_mean(self, number: int, moments: Moments) -> None:
        """Take in a class's mean and variances."""
        self.counts[number], self.origins[number], self.offsets[number] = moments.count, moments.origin, moments.offset
        self.variances += self.row_weights[number] * moments.count * moments.spreads(moments.count) ** 2

    def add_scatter(self, moments: Moments, weight: float, rows: ClassRows | None) -> None:
        """Take in a class's scatter matrix, which for a wide table comes from its `rows`."""
        factor = np.where(moments.spreads(moments.count) > 0, weight**0.5, 0)
        if rows is None:
            self.scatter += moments.scatter * np.outer(factor * moments.unit, factor * moments.unit)
        else:
            self.factors.append(_one_fewer(Standardiser(moments.origin, moments.offset, factor).apply(rows.read())))

    def merge(self, later: Self) -> Self:
        """Take in the pool of later rows of a tall table, by Chan's rule for each class."""
        is_new = self.counts == 0
        self.origins[is_new] = later.origins[is_new]
        at = np.flatnonzero(later.counts)
        gaps = (later.origins[at] - self.origins[at]) + (later.offsets[at] - self.offsets[at])
        share = later.counts[at] / (self.counts[at] + later.counts[at])
        self.offsets[at] += gaps * share[:, None]
        gaps *= np.sqrt(self.row_weights[at] * self.counts[at] * share)[:, None]
        self.counts += later.counts
        self.variances += later.variances + np.einsum("ij,ij->j", gaps, gaps)
        self.scatter += later.scatter + gaps.T @ gaps
        return self

    def _add_together(self, numbers: Array, classes: list[ClassRows]) -> None:
        """Take in small classes, unless a cell is not finite or longer than a float64, or a spread is extreme."""
        sizes = np.array([len(rows.places) for rows in classes])
        starts, rows = np.cumsum(sizes) - sizes, classes[0].block.read(np.concatenate([c.places for c in classes]))
        firsts = rows[starts].astype(np.float64)
        if needs_care(rows, firsts):
            return
        with np.errstate(all="ignore"):
            centred = np.repeat(firsts, sizes, axis=0)
            np.subtract(rows, centred, out=centred)
            offsets = np.add.reduceat(centred, starts) / sizes[:, None]
            centred -= np.repeat(offsets, sizes, axis=0)
            centred *= np.repeat(np.sqrt(self.row_weights[numbers]), sizes)[:, None]
            squares = np.einsum("ij,ij->j", centred, centred)
        if not (squares < LARGEST_SPREAD**2).all() or centred[:, squares < LARGEST_SPREAD**-2].any():
            return
        self.counts[numbers], self.origins[numbers], self.offsets[numbers] = sizes, firsts, offsets
        self.variances += squares
        if self.wide:
            self.factors += map(_one_fewer, np.split(centred, starts[1:]))
        else:
            self.scatter += _scatter_of(centred)


def _small_groups(sizes: Array, p: int) -> Iterator[Array]:
    """The numbers of the classes whose own p x p matrix would cost more than their rows do, in groups."""
    small = np.flatnonzero((sizes > 0) & (sizes <= max(SMALL_CLASS, GROUP_CELLS // 16 // p)))
    if len(small):
        group = (np.cumsum(sizes[small]) - 1) // max(GROUP_CELLS // p, 4 * SMALL_CLASS)
        yield from np.split(small, np.flatnonzero(np.diff(group)) + 1)


def _one_fewer(centred: Array) -> Array:
    """Rows with the same scatter, by a reflection. The null component that centring leaves would need a slower SVD."""
    centred[1:] -= centred[0] / (len(centred) ** 0.5 + 1)
    return centred[1:]


def _scatter_of(rows: Array) -> Array:
    threads = thread_count() if rows.size * rows.shape[1] > 4 * WORTH_A_THREAD else 1
    count = affordable_lanes(threads, lane_bytes=CELL_BYTES * rows.shape[1] ** 2, table_bytes=rows.nbytes)
    return reduce(np.add, in_parallel(lambda part: part.T @ part, np.array_split(rows, count)))
