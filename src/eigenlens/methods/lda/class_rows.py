"""The rows of each class, in a table that is held as one block or streamed as many."""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple, TypeVar

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import Block
from eigenlens.blocks.dense import DenseBlock
from eigenlens.blocks.footprint import CELL_BYTES, moments_bytes
from eigenlens.blocks.moments import Moments
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import BadCellError, InputError
from eigenlens.sources.base import Source
from eigenlens.sources.capacity import affordable_lanes
from eigenlens.sources.host import on_host
from eigenlens.sources.memory import CELLS_A_THREAD, DenseSource, repays_compiling
from eigenlens.sources.stream import StreamSource
from eigenlens.threads import even_ranges, in_parallel, thread_count

LARGEST_SPREAD = 1e140

Folded = TypeVar("Folded")


class ClassRows(NamedTuple):
    """The rows of one class in a block."""

    block: Block
    places: Array
    compiled: bool  # whether the whole table repays loading Numba

    def read(self) -> Array:
        return self.block.read(self.places)

    def moments(self, *, scatter: bool) -> Moments:
        try:
            parts = in_parallel(lambda lane: Moments.of(lane, scatter), self._lanes(scatter=scatter))
        except BadCellError as error:
            raise BadCellError(self.block.first_row + int(self.places[error.row]), error.column, error.found) from None
        moments = reduce(Moments.merge, parts)
        spreads = moments.spreads(moments.count or 1)
        is_extreme = (spreads > LARGEST_SPREAD) | ((spreads > 0) & (spreads < 1 / LARGEST_SPREAD))
        if is_extreme.any():
            raise InputError(
                f"The variance of column {is_extreme.argmax()} is beyond the range of a float64. Change its units."
            )
        return moments

    def fourth_powers(self, standardiser: Standardiser) -> float:
        """The sum of the fourth powers of the standardised rows' lengths."""
        lanes = self._lanes(scatter=False) if len(self.places) else []
        return sum(in_parallel(lambda lane: float(np.sum(lane.squared_norms(standardiser) ** 2)), lanes))

    def _lanes(self, *, scatter: bool) -> list[DenseBlock]:
        m, (n, p) = len(self.places), self.block.shape
        threads = max(1, min(thread_count(), m * p // CELLS_A_THREAD, m))
        count = affordable_lanes(threads, lane_bytes=moments_bytes(p, scatter=scatter), table_bytes=CELL_BYTES * n * p)
        return [
            DenseBlock(_Picked(self.block, self.places[part]), part.start, self.compiled)
            for part in even_ranges(m, count)
        ]


class Classified:
    """A table with a class for each row. A row whose code is negative is left out.

    A stream is read a block at a time, unless the rows must be `at_hand`. Then `held` has those of each class.
    """

    def __init__(self, source: Source, codes: Array, counts: Array, *, wide: bool, at_hand: bool) -> None:
        self.source, self.counts, self.wide = source, counts, wide
        # NumPy sorts 16-bit integers in linear time.
        codes = codes.astype(np.int16) if len(counts) < 2**15 else codes
        compiled = not wide and repays_compiling(int(counts.sum()), source.width)
        self._classes_in = partial(_classes_in, codes, len(counts), compiled)
        self.held: list[ClassRows] = []
        if at_hand or not isinstance(source, StreamSource):
            resident = on_host(source)
            self.held = self._classes_in(
                DenseBlock(resident.values) if isinstance(resident, DenseSource) else resident.whole
            )

    def fold(
        self, function: Callable[[list[ClassRows]], Folded], merge: Callable[[Folded, Folded], Folded], block_bytes: int
    ) -> Folded:
        """One pass: `function` of each block's classes, of which some may have no rows there."""
        if self.held:
            return function(self.held)
        classes_in = self._classes_in  # what a cluster's workers are sent must not hold the source
        return self.source.bounded_fold(lambda block: function(classes_in(block)), merge, block_bytes)


def _classes_in(every_code: Array, n_classes: int, compiled: bool, block: Block) -> list[ClassRows]:
    codes = every_code[block.rows]
    order = np.argsort(codes, kind="stable")
    _, *members = np.split(order, np.searchsorted(codes[order], np.arange(n_classes)))
    return [ClassRows(block, places, compiled) for places in members]


class _Picked:
    """Some rows of a block, which read like an array without being copied into one."""

    def __init__(self, block: Block, places: Array) -> None:
        self.block, self.places, self.shape = block, places, (len(places), block.shape[1])

    def __getitem__(self, rows: slice | Array) -> Array:
        return self.block.read(self.places[rows])
