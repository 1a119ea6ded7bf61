"""The n x n kernel matrix as tiles of its upper triangle. Those that do not fit in memory are computed at each use."""

from functools import reduce

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.base import FLOAT64, row_ranges
from eigenlens.methods.kernel.functions import TILE, Kernel
from eigenlens.sources.capacity import affordable_lanes
from eigenlens.stats.tables import dense
from eigenlens.threads import even_ranges, in_parallel, stop_if_cancelled, thread_count


class KernelMatrix:
    def __init__(self, kernel: Kernel, rows: Matrix, memory: int, precision: np.dtype = FLOAT64) -> None:
        """`rows` are prepared, and `memory` is the most bytes to keep."""
        self.kernel, self.rows, self.size = kernel, rows, rows.shape[0]
        self.ranges = list(row_ranges(self.size, TILE))
        self.firsts, self.seconds = np.triu_indices(len(self.ranges))
        side = min(TILE, self.size)
        n_kept = min(len(self.firsts), memory // (precision.itemsize * side * side))
        self.kept = np.empty((n_kept, side, side), precision)
        in_parallel(lambda number: self._computed(number, self.kept[number]), range(len(self.kept)))

    @property
    def is_kept(self) -> bool:
        return len(self.kept) == len(self.firsts)

    def times(self, vectors: Array) -> Array:
        """The matrix times each row of `vectors`. Each tile serves its mirror image too, while it is in cache."""
        columns = np.ascontiguousarray(vectors.T, self.kept.dtype)
        threads, whole_bytes = min(thread_count(), len(self.firsts)), self.kept.itemsize * self.size**2 // 2
        lanes = affordable_lanes(threads, lane_bytes=columns.nbytes, table_bytes=whole_bytes)

        def lane_sum(lane: int) -> Array:
            product, spare = np.zeros_like(columns), self._spare()
            for number in range(lane, len(self.firsts), lanes):
                stop_if_cancelled()
                first, second, tile = self._tile(number, spare)
                product[first] += tile @ columns[second]
                if first != second:
                    product[second] += tile.T @ columns[first]
            return product

        return np.ascontiguousarray(reduce(np.add, in_parallel(lane_sum, range(lanes))).T)

    def whole(self) -> Array:
        matrix = np.empty((self.size, self.size))

        def fill(numbers: slice) -> None:
            spare = self._spare()
            for number in range(numbers.start, numbers.stop):
                stop_if_cancelled()
                first, second, tile = self._tile(number, spare)
                matrix[first, second], matrix[second, first] = tile, tile.T

        in_parallel(fill, even_ranges(len(self.firsts), min(thread_count(), len(self.firsts))))
        return matrix

    def trace(self) -> float:
        spare, diagonal = self._spare(), np.flatnonzero(self.firsts == self.seconds).tolist()
        return sum(float(self._tile(number, spare)[2].trace(dtype=FLOAT64)) for number in diagonal)

    def _spare(self) -> Array:
        return np.empty(self.kept.shape[1:], self.kept.dtype)

    def _tile(self, number: int, spare: Array) -> tuple[slice, slice, Array]:
        first, second = self._place(number)
        room = self.kept[number] if number < len(self.kept) else self._computed(number, spare)
        return first, second, room[: first.stop - first.start, : second.stop - second.start]

    def _computed(self, number: int, room: Array) -> Array:
        first, second = self._place(number)
        out, rows = room[: first.stop - first.start, : second.stop - second.start], self.rows
        if self.kernel.name == "precomputed":  # its symmetric part, which is all of a true kernel
            np.add(dense(rows[first, second]), dense(rows[second, first]).T, out=out, dtype=np.float64)
            out /= 2
        else:
            self.kernel.tile(rows[first], rows[second], out)
        return room

    def _place(self, number: int) -> tuple[slice, slice]:
        return self.ranges[self.firsts[number]], self.ranges[self.seconds[number]]
