"""The operands of the compiled products of packed rows, and their sums carried over into float64."""

import math

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.packed import kernels
from eigenlens.blocks.packed.codes import read_only, rows_in_a_chunk
from eigenlens.blocks.packed.kernels import LARGEST_GROUP, TILE_ROWS, WORD_CODES
from eigenlens.blocks.slabs import aligned_zeros

CARRY_ROWS = 4096  # after which the running sums move into float64 totals


class PackedProducts:
    """S'Z over chunks of at most `height` rows, where the k columns of S are given or are Z times the axes."""

    def __init__(self, width: int, k: int, precision: np.dtype, axes: Array | None, *, has_back: bool) -> None:
        groups = math.ceil(k / LARGEST_GROUP)
        size = 2 * math.ceil(k / groups / 2)  # even, so that fewer sizes are compiled
        columns, tiles = (
            2 * WORD_CODES * math.ceil(width / (2 * WORD_CODES)),
            math.ceil(rows_in_a_chunk(width) / TILE_ROWS),
        )
        self.height = min(tiles * TILE_ROWS, CARRY_ROWS)
        self._k, self._width, self._groups, self._size, self._precision = k, width, groups, size, precision
        self._words = aligned_zeros(columns // WORD_CODES, TILE_ROWS, np.dtype(np.uint32))
        self._axes = np.zeros((0 if axes is None else groups, columns, size), precision)
        for group, laid_out in enumerate(self._axes if axes is not None else ()):
            own = axes[group * size : (group + 1) * size]  # type: ignore[index]
            laid_out[:width, : len(own)] = own.T
        # One cache line longer, so that the rows of a grid do not crowd one cache set.
        self._back = aligned_zeros(groups * size * has_back, columns + WORD_CODES, precision)
        self._totals, self._pending = np.zeros((k * has_back, width)), 0

    def add(self, packed: Array, places: Array, tables: Array, weights: Array | None = None) -> Array:
        """Take in the rows at these places, and give their rows of S."""
        count, padded = len(places), self._groups * self._size
        scores = self._in_tiles(np.zeros((count, 0)) if weights is None else weights, padded)
        grouped = scores.reshape(len(scores), self._groups, self._size, TILE_ROWS)
        back = self._back.reshape(-1, self._size, self._back.shape[1])
        kernels.multiply(
            read_only(packed),
            read_only(places),
            self._in_tiles(tables, 4),
            self._words,
            self._axes,
            grouped,
            back,
            (0,) * self._size,
        )
        self._pending += count
        if self._pending >= CARRY_ROWS:
            self._carry()
        return scores[:, : self._k].transpose(0, 2, 1).reshape(-1, self._k)[:count]

    def finish(self) -> Array:
        self._carry()
        return self._totals

    def _carry(self) -> None:
        self._totals += self._back[: self._k, : self._width]
        self._back.fill(0)
        self._pending = 0

    def _in_tiles(self, rows: Array, width: int) -> Array:
        """Indexed by tile, column and row, with zeros beyond those that there are."""
        count = math.ceil(len(rows) / TILE_ROWS)
        padded = np.zeros((count * TILE_ROWS, rows.shape[1]), self._precision)
        padded[: len(rows)] = rows
        tiles = aligned_zeros(count * width, TILE_ROWS, self._precision).reshape(count, width, TILE_ROWS)
        tiles[:, : rows.shape[1]] = padded.reshape(count, TILE_ROWS, rows.shape[1]).transpose(0, 2, 1)
        return tiles
