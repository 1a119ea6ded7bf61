"""Laying dense rows of any type and order out for the compiled kernels, without a copy of the table."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import as_strided

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT32, FLOAT64, UINT8, Sliceable, row_ranges
from eigenlens.blocks.columns import SeparateColumns
from eigenlens.blocks.standardiser import Standardiser, exact_difference, needs_care

CACHE_LINE = 64
NO_STARTS = np.empty(0, np.intp)
# The rows as one flat array, the step from row to row, their count and width, the standardiser's terms and whether
# those go by row. Then, for a table stored by column: its memory, where each column starts in that, and the buffer
# that the kernel turns them into, which is the first array's memory. Last, the rows' factors. Numba compiles
# apart for None, so a fit without weights pays nothing for them.
Slab = tuple[Array, int, int, int, Array, bool, Array, Array, Array, Array | None]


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


def flat(rows: Array) -> tuple[Array, int]:
    """The memory that the rows span, and their step. Always read-only, so that Numba compiles for one type."""
    (count, width), step = rows.shape, rows.strides[0] // rows.itemsize
    cells = rows.reshape(-1) if step == width else as_strided(rows, [(count - 1) * step + width], [rows.itemsize])
    cells.flags.writeable = False
    return cells, step


def slabs(
    values: Sliceable, standardiser: Standardiser, tile_rows: int, most_rows: int
) -> Iterator[tuple[slice, Slab]]:
    """Ranges of rows, each for one call of a kernel. They are read where they lie if their type and order allow."""
    (m, p), sample = values.shape, values[0:2]
    is_array = isinstance(values, np.ndarray)
    is_read_as_is = sample.dtype == FLOAT32 or (is_array and lies_in_rows(sample, UINT8))
    dtype = sample.dtype if is_read_as_is else FLOAT64
    # The kernels would round long integers before shifting them, so those are shifted here.
    shifts = needs_care(sample, standardiser.origin)
    in_rows = is_array and not shifts and lies_in_rows(sample, dtype)
    in_columns = None if in_rows or shifts else _columns(values, dtype)

    def whole_tiles(rows: int) -> int:
        return max(1, min(rows, most_rows) // tile_rows) * tile_rows

    # A converted copy stays in cache, or is tall enough to repay one Python call for each of a frame's columns.
    converted = max(2**16 // p, min(m // 32, 256 if is_array else 4096))
    turned = aligned_zeros(0 if in_rows else min(whole_tiles(max(2**15 // p, min(m // 32, 128))), m), p, dtype)
    for rows in row_ranges(m, whole_tiles(2**26 // p if in_rows or in_columns else converted)):
        own = standardiser.for_rows(rows)
        if own.by_row or not rows.start:
            terms = _terms(own, shifted=shifts)
        if in_columns:
            memory, starts = in_columns[0], in_columns[1] + rows.start
            cells, step = flat(turned)
        else:
            cells, step, memory, starts = _laid_out(_shifted(values[rows], own) if shifts else values[rows], turned)
        count = rows.stop - rows.start
        factors = None if own.row_factors is None else np.ascontiguousarray(own.row_factors, terms.dtype)
        yield rows, (cells, step, count, p, terms, own.by_row, memory, starts, turned, factors)


def _terms(standardiser: Standardiser, *, shifted: bool) -> Array:
    """The origin, offset and factor as three rows. The origin is 0 for cells that are `shifted` by it already."""
    terms = np.array(standardiser[:3])
    if shifted:
        terms[0] = 0
    return terms


def _shifted(raw: Array, standardiser: Standardiser) -> Array:
    return exact_difference(raw, standardiser.origin[:, None] if standardiser.by_row else standardiser.origin)


def _laid_out(raw: Array, turned: Array) -> tuple[Array, int, Array, Array]:
    """A slab's cells, step, memory and starts for some rows, which are converted to the type of `turned` if need be."""
    dtype = turned.dtype
    if not (lies_in_rows(raw, dtype) or lies_in_rows(raw.T, dtype)):
        raw = raw.astype(dtype)  # which lies one way or the other
    if not lies_in_rows(raw, dtype) and (columns := _columns(raw, dtype)):
        return *flat(turned), *columns
    cells, step = flat(raw)
    return cells, step, cells, NO_STARTS


def lies_in_rows(raw: Array, dtype: np.dtype) -> bool:
    down, across = raw.strides
    return raw.dtype == dtype and raw.flags.aligned and across == dtype.itemsize and down >= 0 and down % across == 0


def _columns(values: Sliceable, dtype: np.dtype) -> tuple[Array, Array] | None:
    """The memory of the first column, and how many cells from it each one starts, if all are runs of this type."""
    if isinstance(values, np.ndarray) and lies_in_rows(values.T, dtype):
        cells, step = flat(values.T)
        return cells, step * np.arange(values.shape[1], dtype=np.intp)
    if isinstance(values, SeparateColumns) and values.dtype == dtype and values.starts is not None:
        return flat(values.columns[0][None, :])[0], values.starts
    return None
