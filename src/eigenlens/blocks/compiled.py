"""Dense sweeps through the compiled kernels: buffers, slabs, and sums carried over into float64."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from eigenlens.arrays import Array
from eigenlens.blocks import kernels
from eigenlens.blocks.base import FLOAT32, FLOAT64, Block, Request, Totals, carried, row_ranges
from eigenlens.blocks.dense import Columns, DenseBlock
from eigenlens.blocks.standardiser import Standardiser, exact_difference, needs_care

CACHE_LINE = 64
# Rows after which running sums move into float64 totals, so that their rounding does not grow with the table.
CARRY_ROWS = {FLOAT32: 8_192, FLOAT64: 32_768}


def aligned_zeros(rows: int, columns: int, dtype: np.dtype) -> Array:
    """A C-ordered array that starts on a cache line."""
    size = rows * columns * dtype.itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(rows, columns)


def padded_zeros(rows: int, columns: int, dtype: np.dtype) -> Array:
    """Whole grids of rows, each an odd number of cache lines long so that a column does not crowd one cache set."""
    lines = -(-columns * dtype.itemsize // CACHE_LINE) | 1
    return aligned_zeros(-(-rows // 8) * 8, lines * CACHE_LINE // dtype.itemsize, dtype)


class Products:
    """The operands and running sums of a compiled sweep."""

    def __init__(self, p: int, request: Request) -> None:
        dtype = request.precision
        self.p, self.k = p, 0 if request.axes is None else len(request.axes)
        fitting = 2**18 // (p * dtype.itemsize) // 8 * 8
        self.height = (
            (256 if p > 256 else 128) if request.scatter else min(128, max(32 if request.back else 8, fitting))
        )
        self.part = padded_zeros(self.height, self.k, dtype)
        self.axes = aligned_zeros(p if self.k else 0, self.part.shape[1], dtype)
        if request.axes is not None and self.k:
            self.axes[:, : self.k] = request.axes.T
        self.scatter = padded_zeros(p if request.scatter else 0, p, dtype)
        self.back = padded_zeros(self.k if request.back else 0, p, dtype)
        self.sums = np.zeros((2, p))
        self.fetch = np.zeros(3, np.intp)  # where prefetching has got to, where it stops, and its pace
        # A thin result is cheap to carry, and a Krylov search needs its last digits.
        self.carry_rows = CARRY_ROWS[dtype] // (8 if request.back and dtype == FLOAT32 and p > 1000 else 1)
        self.request, self.totals, self.pending = request, Totals(), 0
        # The kernel writes rows; any other layout goes through a buffer.
        self.direct = request.scores is not None and request.scores.flags.c_contiguous and request.scores.dtype == dtype

    def run(self, kernel: Any, leading: tuple[Any, ...], rows: slice) -> None:
        scores, count = self.request.scores, rows.stop - rows.start
        target = scores if self.direct else np.empty((0 if scores is None else count, self.k), self.part.dtype)
        first = rows.start if self.direct else 0
        if self.pending >= self.carry_rows:
            self.carry()
            for running in self.sums, self.scatter, self.back:
                running.fill(0)
        kernel(*leading, self.fetch, self.scatter, self.axes, self.k, self.part, self.back, target, first)
        self.pending += count
        if scores is not None and not self.direct:
            scores[rows] = target

    def carry(self) -> None:
        totals, p = self.totals, self.p
        totals.sums, totals.squares = totals.sums + self.sums[0], totals.squares + self.sums[1]
        if self.request.scatter:
            totals.scatter = carried(totals.scatter, self.scatter[:p, :p])
        if self.request.back:
            totals.back = carried(totals.back, self.back[: self.k, :p])
        self.pending = 0

    def finish(self) -> Totals:
        self.carry()
        if self.request.scatter:
            kernels.mirror_upper(self.totals.scatter)
        return self.totals


def sweep_compiled(block: Block, standardiser: Standardiser, request: Request) -> Totals:
    p = block.shape[1]
    products = Products(p, request)
    tile = padded_zeros(products.height, p, request.precision)
    for rows, raw, step, terms in _slabs(block, standardiser, products.height, products.carry_rows):
        norms = np.empty(0) if request.norms is None else request.norms[rows]
        slab = raw, step, rows.stop - rows.start, p, terms, standardiser.by_row
        products.run(kernels.sweep_slab, (*slab, tile, products.sums, norms), rows)
    return products.finish()


def _slabs(
    block: Block, standardiser: Standardiser, tile_rows: int, most_rows: int
) -> Iterator[tuple[slice, Array, int, Array]]:
    """Float rows as one flat array, the step from row to row, and the standardiser's terms for them."""
    m, p = block.shape
    sample = block.read(slice(0, 2))
    dtype = FLOAT32 if sample.dtype == FLOAT32 else FLOAT64
    inexact = needs_care(sample.dtype, standardiser.origin)
    values = getattr(block, "values", None)
    in_place = isinstance(values, np.ndarray) and _lies_in_rows(sample, dtype)
    starts = values.starts if isinstance(values, Columns) and values.dtype == dtype and p >= 8 else None
    stored = isinstance(values, np.ndarray) or starts is not None
    # Otherwise, a copy that stays in cache, or is tall enough to repay one Python call for each of a frame's columns.
    wanted = 2**26 // p if in_place else max(2**16 // p, min(m // 32, 256 if stored else 4096))
    height = max(1, min(wanted, most_rows) // tile_rows) * tile_rows
    buffer = aligned_zeros(0 if in_place else min(height, m), p, dtype)
    for rows in row_ranges(m, height):
        count, own = rows.stop - rows.start, standardiser.for_rows(rows)
        if starts is None or count < 8:
            raw = block.read(rows)
        else:
            raw = buffer[:count]
            kernels.columns_to_rows(_flat(values.columns[0][None, rows])[0], starts, raw)  # type: ignore[union-attr]
        if own.by_row or not rows.start:
            terms = np.array(own[:3])
            terms[0] *= not inexact
        if inexact:
            raw = exact_difference(raw, own.origin[:, None] if own.by_row else own.origin)
        if not _lies_in_rows(raw, dtype):
            raw = _copied(raw, buffer[:count])
        yield rows, *_flat(raw), terms


def _lies_in_rows(raw: Array, dtype: np.dtype) -> bool:
    down, across = raw.strides
    return raw.dtype == dtype and raw.flags.aligned and across == dtype.itemsize and down >= 0 and down % across == 0


def _copied(raw: Array, target: Array) -> Array:
    if min(raw.shape) >= 8 and _lies_in_rows(raw.T, target.dtype):
        flat, step = _flat(raw.T)
        kernels.columns_to_rows(flat, step * np.arange(raw.shape[1]), target)
    else:
        target[...] = raw
    return target


def _flat(rows: Array) -> tuple[Array, int]:
    """The memory that the rows span, and their step. Always read-only, so that Numba compiles for one type."""
    (count, width), step = rows.shape, rows.strides[0] // rows.itemsize
    flat = rows.reshape(-1) if step == width else as_strided(rows, [(count - 1) * step + width], [rows.itemsize])
    flat.flags.writeable = False
    return flat, step


class StagedBlock(DenseBlock):
    """A standardised copy in the kernels' own layout. Its sweeps ignore the standardiser they are given."""

    def __init__(self, block: Block, standardiser: Standardiser, precision: np.dtype) -> None:
        m, p = block.shape
        self.padded = padded_zeros(m, p, precision)
        super().__init__(self.padded[:m, :p], block.first_row, compiled=True)
        sums = np.zeros((2, p))
        for rows, raw, step, terms in _slabs(block, standardiser, 8, CARRY_ROWS[precision]):
            count, target = rows.stop - rows.start, self.padded[rows.start :]
            kernels.stage_slab(raw, step, count, p, terms, standardiser.by_row, target, sums)

    def sweep(self, standardiser: Standardiser, request: Request) -> Totals:
        m, p = self.shape
        products = Products(p, request)
        for rows in row_ranges(m, products.carry_rows):
            tiles = self.padded[rows.start :]
            products.run(kernels.sweep_staged, (tiles, _flat(tiles)[0], rows.stop - rows.start, p), rows)
        return products.finish()
