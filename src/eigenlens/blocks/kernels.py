"""Compiled loops over tiles and sparse rows. Buffers are padded to whole vectors and grids by their callers."""

from eigenlens.arrays import Array
from eigenlens.blocks import simd
from eigenlens.blocks.jit import kernel
from eigenlens.blocks.simd import DOUBLES, GRID_ROWS, VECTOR_BYTES

STRIP_ROWS = 8


@kernel
def _add_product(
    c: Array, rows: int, columns: int, a: Array, a_start: int, a_row: int, a_step: int,
    b: Array, b_start: int, depth: int, upper: bool,
) -> None:  # fmt: skip
    """C += A B, or its upper triangle and a little more."""
    lanes, c_row, b_step = VECTOR_BYTES // c.itemsize, c.shape[1], b.shape[1]
    for j in range(0, columns, 2 * lanes):
        for i in range(0, min(rows, j + 2 * lanes) if upper else rows, GRID_ROWS):
            at, from_a = i * c_row + j, a_start + i * a_row
            if j + lanes < columns:
                simd.wide_grid(c, at, c_row, a, from_a, a_row, a_step, b, b_start + j, b_step, depth)
            else:
                simd.narrow_grid(c, at, c_row, a, from_a, a_row, a_step, b, b_start + j, b_step, depth)


@kernel
def multiply_tiles(
    tiles: Array, rows: int, p: int, scatter: Array, axes: Array, k: int, part: Array, back: Array,
    scores: Array, first: int,
) -> None:  # fmt: skip
    """Z'Z into `scatter`, ZV into `scores[first:]` and (ZV)'Z into `back`. An empty one is not wanted."""
    stride, height = tiles.shape[1], len(part)
    zero, one, whole = stride * 0, stride * 0 + 1, stride < 0  # not literals, each of which would compile again
    flat = part.reshape(part.size)
    for start in range(0, rows, height):
        depth, at = min(height, rows - start), start * stride
        if len(scatter):
            _add_product(scatter, p, p, tiles, at, one, stride, tiles, at, depth, not whole)
        if k:
            for position in range(len(flat)):
                flat[position] = 0
            _add_product(part, depth, k, tiles, at, stride, one, axes, zero, p, whole)
        if len(back):
            _add_product(back, k, p, part, zero, one, part.shape[1], tiles, at, depth, whole)
        if len(scores):
            for i in range(depth):
                for j in range(k):
                    scores[first + start + i, j] = part[i, j]


@kernel
def load_tile(raw: Array, start: int, rows: int, terms: Array, by_row: bool, tile: Array, sums: Array) -> None:
    """Standardise `raw[start:start + rows]` into the top of `tile`."""
    p, stride, apart = raw.shape[1], tile.shape[1], terms.shape[1]
    whole = p - p % DOUBLES
    for i in range(0, rows, STRIP_ROWS):
        height, source, target = min(STRIP_ROWS, rows - i), (start + i) * p, i * stride
        if by_row:
            row = start + i
            for j in range(0, whole, DOUBLES):
                simd.standardise_vector_by_row(
                    raw, source + j, p, tile, target + j, stride, terms, row, apart, sums, height
                )
            for j in range(whole, p):
                simd.standardise_scalar_by_row(
                    raw, source + j, p, tile, target + j, stride, terms, row, apart, sums, height
                )
        else:
            for j in range(0, whole, DOUBLES):
                simd.standardise_vector(raw, source + j, p, tile, target + j, stride, terms, j, apart, sums, height)
            for j in range(whole, p):
                simd.standardise_scalar(raw, source + j, p, tile, target + j, stride, terms, j, apart, sums, height)


@kernel
def sweep_slab(
    raw: Array, terms: Array, by_row: bool, tile: Array, sums: Array, scatter: Array, axes: Array, k: int,
    part: Array, back: Array, scores: Array, first: int,
) -> None:  # fmt: skip
    """Standardise one tile at a time and multiply it while it is in cache."""
    for start in range(0, len(raw), len(tile)):
        rows = min(len(tile), len(raw) - start)
        load_tile(raw, start, rows, terms, by_row, tile, sums)
        multiply_tiles(tile, rows, raw.shape[1], scatter, axes, k, part, back, scores, first + start)


@kernel
def copy_to_rows(source: Array, target: Array) -> None:
    """Copy an array of any layout and type into a C-ordered one, eight columns at a time."""
    rows, p = source.shape
    whole = p - p % 8
    for first in range(0, whole, 8):
        for i in range(rows):
            for j in range(8):
                target[i, first + j] = source[i, first + j]
    for j in range(whole, p):
        for i in range(rows):
            target[i, j] = source[i, j]


@kernel
def mirror_upper(matrix: Array) -> None:
    size = len(matrix)
    for first in range(0, size, 8):
        for j in range(first, size):
            for i in range(first, min(first + 8, j)):
                matrix[j, i] = matrix[i, j]


@kernel
def sparse_products(data: Array, indices: Array, indptr: Array, panel: Array, scores: Array, back: Array) -> None:
    """scores += S panel, then back += S' scores unless it is empty, with each row read once."""
    for row in range(len(indptr) - 1):
        start, stop = indptr[row], indptr[row + 1]
        simd.gather_row(data, indices, start, stop, panel, scores, row)
        if len(back):
            simd.spread_row(data, indices, start, stop, back, scores, row)


@kernel
def sparse_sums(data: Array, indices: Array, columns: Array) -> None:
    """Each row of `columns` holds an origin and a factor, then gains a count, a sum and a sum of squares."""
    for position in range(len(data)):
        j = indices[position]
        value = (data[position] - columns[j, 0]) * columns[j, 1]
        columns[j, 2] += 1
        columns[j, 3] += value
        columns[j, 4] += value * value
