"""A table that is read in passes, and cut into tiles whose rows are sorted by batch."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.errors import InputError

TILE_CELLS = 2**17  # so that a tile stays in the cache
FEWEST_TILE_ROWS = 1024  # with fewer, merging a tile's sums would cost as much as making them
NARROW = 64  # columns, under which `reduceat` is quicker than a call for each batch


class Runs(NamedTuple):
    """Consecutive rows of a table, sorted so that each batch among them is one run."""

    rows: Array
    batches: Array  # the code of each run
    sizes: Array

    @classmethod
    def of(cls, codes: Array, start: int, stop: int) -> Self:
        sizes = np.bincount(codes[start:stop])
        batches = np.flatnonzero(sizes)
        return cls(start + np.argsort(codes[start:stop], kind="stable"), batches, sizes[batches])

    def reduce(self, cells: Array, reduction: np.ufunc = np.add) -> Array:
        """One row for each run: its sum, or another reduction."""
        stops = self.sizes.cumsum()
        starts = stops - self.sizes
        if cells.shape[1] < NARROW:
            return reduction.reduceat(cells, starts)
        return np.array([reduction.reduce(cells[start:stop]) for start, stop in zip(starts, stops, strict=True)])

    def for_each_row(self, by_run: Array) -> Array:
        return np.repeat(by_run, self.sizes, axis=0)


class Tile(NamedTuple):
    runs: Runs
    features: slice
    cells: Array  # a float64 copy, with NaN in the gaps


class Passes(NamedTuple):
    """A table as consecutive dense blocks of rows, with NaN in the gaps. Each call of `blocks` starts from the top."""

    blocks: Callable[[], Iterable[Array]]
    n_rows: int
    n_features: int

    @classmethod
    def over(cls, table: Array) -> Self:
        return cls(lambda: [table], len(table), table.shape[1])

    def of_features(self, features: Array) -> "Passes":
        return Passes(lambda: (block[:, features] for block in self.blocks()), self.n_rows, len(features))

    def tiles(self, codes: Array) -> Iterator[Tile]:
        """One pass. `codes` has the batch of every row."""
        height, top = max(FEWEST_TILE_ROWS, TILE_CELLS // (self.n_features or 1)), 0
        for block in self.blocks():
            bottom = top + len(block)
            for start in range(top, min(bottom, self.n_rows), height):
                runs = Runs.of(codes, start, min(start + height, bottom))
                for features in row_ranges(self.n_features, TILE_CELLS // len(runs.rows)):
                    yield Tile(runs, features, block[runs.rows - top, features].astype(np.float64, copy=False))
            top = bottom
        if top != self.n_rows:
            raise InputError(
                f"The table had {self.n_rows:,} rows at first, and now has {top:,}. "
                "It must stay the same while it is read."
            )


def zero_gaps(tile: Tile) -> tuple[Array | None, Array]:
    """Write 0 into a tile's gaps. Give where they are, if it has any, and the observed cells of each run."""
    gaps, sizes = np.isnan(tile.cells), tile.runs.sizes[:, None]
    if not gaps.any():
        return None, sizes
    tile.cells[gaps] = 0
    return gaps, sizes - tile.runs.reduce(gaps)
