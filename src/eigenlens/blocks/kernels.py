"""Compiled loops over tiles and sparse rows. Buffers are padded to whole vectors and grids by their callers."""

from eigenlens.arrays import Array
from eigenlens.blocks import simd
from eigenlens.blocks.jit import inlined, inner_kernel, kernel
from eigenlens.blocks.simd import GRID_ROWS, SPARSE_LANES, VECTOR_BYTES
from eigenlens.blocks.slabs import Slab

STRIP_ROWS = 8
# A float32 sum of like terms drifts in proportion to its length, so long rows are summed in pieces.
SUM_COLUMNS = 256
# A larger tile, fetched early, would push the one in use out of the cache.
PREFETCH_BYTES = 2**21
TRANSPOSED_AT_ONCE = 64  # rows of the result, which stay in cache


@inner_kernel
def _add_product(
    c: Array, rows: int, columns: int, a: Array, a_start: int, a_row: int, a_step: int,
    b: Array, b_start: int, depth: int, upper: bool, upcoming: Array, fetch: Array,
) -> None:  # fmt: skip
    """C += A B, or its upper triangle and a little more. Meanwhile prefetch `upcoming[fetch[0]:fetch[1]]`."""
    lanes, c_row, b_step = VECTOR_BYTES // c.itemsize, c.shape[1], b.shape[1]
    ahead, stop, rate = fetch[0], fetch[1], fetch[2]
    for j in range(0, columns, 2 * lanes):
        for i in range(0, min(rows, j + 2 * lanes) if upper else rows, GRID_ROWS):
            at, a_at, b_at, pace = i * c_row + j, a_start + i * a_row, b_start + j, rate if ahead < stop else 0
            if j + lanes < columns:
                simd.wide_grid(c, at, c_row, a, a_at, a_row, a_step, b, b_at, b_step, depth, upcoming, ahead, pace)
            else:
                simd.narrow_grid(c, at, c_row, a, a_at, a_row, a_step, b, b_at, b_step, depth, upcoming, ahead, pace)
            ahead += depth * pace
    fetch[0] = ahead


@inlined
def _multiply_tile(
    tiles: Array, at: int, rows: int, p: int, upcoming: Array, fetch: Array,
    scatter: Array, axes: Array, k: int, part: Array, back: Array, scores: Array, first: int,
) -> None:  # fmt: skip
    """Z'Z into `scatter`, ZV into `scores[first:]` and (ZV)'Z into `back`. An empty one is not wanted."""
    stride, lanes = tiles.shape[1], VECTOR_BYTES // tiles.itemsize
    zero, one, whole = stride * 0, stride * 0 + 1, stride < 0  # not literals, each of which would compile again
    # The prefetches are spread over about all the steps of the products.
    per_row = p * p // 2 if len(scatter) else p * (max(k, 2 * lanes) + (k if len(back) else 0))
    steps = rows * per_row // (2 * lanes * GRID_ROWS)
    fetch[2] = min((fetch[1] - fetch[0]) // max(steps, 1) + 1, 64 // upcoming.itemsize)
    if len(scatter):
        _add_product(scatter, p, p, tiles, at, one, stride, tiles, at, rows, not whole, upcoming, fetch)
    if k:
        simd.clear(part, part.size)
        for column in range(0, p, SUM_COLUMNS):
            width, from_axes = min(SUM_COLUMNS, p - column), column * axes.shape[1]
            _add_product(part, rows, k, tiles, at + column, stride, one, axes, from_axes, width, whole, upcoming, fetch)
    if len(back):
        _add_product(back, k, p, part, zero, one, part.shape[1], tiles, at, rows, whole, upcoming, fetch)
    for i in range(rows if len(scores) else 0):
        simd.copy_run(part, i * part.shape[1], scores, (first + i) * k, k)


@kernel
def sweep_staged(
    tiles: Array, flat: Array, count: int, p: int,
    fetch: Array, scatter: Array, axes: Array, k: int, part: Array, back: Array, scores: Array, first: int,
) -> None:  # fmt: skip
    """Multiply rows that are already standardised and padded. `flat` is the same memory."""
    height, stride = len(part), tiles.shape[1]
    for start in range(0, count, height):
        rows = min(height, count - start)
        fetch[0], fetch[1] = (start + height) * stride, (start + 2 * height) * stride
        _multiply_tile(tiles, start * stride, rows, p, flat, fetch, scatter, axes, k, part, back, scores, first + start)


@inner_kernel
def _columns_to_rows(source: Array, starts: Array, first_row: int, rows: int, target: Array) -> None:
    """Copy some rows of the columns that begin `starts` cells from `source` into a C-ordered array."""
    p, stride = len(starts), target.shape[1]
    if p < 8 or rows < 8:
        for j in range(p):
            for i in range(rows):
                simd.copy_run(source, starts[j] + first_row + i, target, i * stride + j, 1)
        return
    for first in range(0, p, 8):
        j = min(first, p - 8)  # the last squares overlap their neighbours
        for top in range(0, rows, 8):
            i = min(top, rows - 8)
            simd.transpose_square(source, starts, j, first_row + i, target, i * stride + j, stride, rows)


@kernel
def transpose_rows(source: Array, starts: Array, length: int, target: Array) -> None:
    """Make a column of `target` of each run that begins `starts` cells from `source`."""
    for first in range(0, length, TRANSPOSED_AT_ONCE):
        _columns_to_rows(source, starts, first, min(TRANSPOSED_AT_ONCE, length - first), target[first:])


@inlined
def load_tile(slab: Slab, start: int, rows: int, tile: Array, tile_start: int, sums: Array) -> None:
    """Standardise the slab's next rows into `tile`."""
    raw, step, count, p, terms, by_row, columns, starts, buffer, factors = slab
    within = start % len(buffer) if len(starts) else start
    if len(starts) and not within:
        _columns_to_rows(columns, starts, start, min(len(buffer), count - start), buffer)
    stride, apart, lanes = tile.shape[1], terms.shape[1], VECTOR_BYTES // terms.itemsize
    whole = p - p % lanes
    for i in range(0, rows, STRIP_ROWS):
        height, row = min(STRIP_ROWS, rows - i), start + i
        at, to = (within + i) * step, (tile_start + i) * stride
        if by_row:
            for j in range(0, whole, lanes):
                simd.standardise_vector_by_row(
                    raw, at + j, step, tile, to + j, stride, terms, row, apart, sums, height, None, row
                )
            for j in range(whole, p):
                simd.standardise_scalar_by_row(
                    raw, at + j, step, tile, to + j, stride, terms, row, apart, sums, height, None, row
                )
        else:
            for j in range(0, whole, lanes):
                simd.standardise_vector(
                    raw, at + j, step, tile, to + j, stride, terms, j, apart, sums, height, factors, row
                )
            for j in range(whole, p):
                simd.standardise_scalar(
                    raw, at + j, step, tile, to + j, stride, terms, j, apart, sums, height, factors, row
                )


@kernel
def stage_slab(slab: Slab, tiles: Array, sums: Array) -> None:
    count = slab[2]
    for start in range(0, count, STRIP_ROWS):
        load_tile(slab, start, min(STRIP_ROWS, count - start), tiles, start, sums)


@kernel
def sweep_slab(
    slab: Slab, tile: Array, sums: Array, norms: Array,
    fetch: Array, scatter: Array, axes: Array, k: int, part: Array, back: Array, scores: Array, first: int,
) -> None:  # fmt: skip
    """Standardise one tile at a time and multiply it while it is in cache."""
    raw, step, count, p, height = slab[0], slab[1], slab[2], slab[3], len(tile)
    prefetches = step == p and not len(slab[7]) and height * p * raw.itemsize <= PREFETCH_BYTES
    for start in range(0, count, height):
        rows = min(height, count - start)
        load_tile(slab, start, rows, tile, 0, sums)
        fetch[0] = (start + rows) * step
        fetch[1] = fetch[0] + height * p * prefetches
        _multiply_tile(tile, 0 * p, rows, p, raw, fetch, scatter, axes, k, part, back, scores, first + start)
        for i in range(rows if len(norms) else 0):
            simd.squared_length(tile, i * tile.shape[1], i * tile.shape[1] + p, norms, start + i)


@kernel
def add_share_of_scatter(z: Array, count: int, height: int, p: int, scatter: Array, member: int, team: int) -> None:
    """Z'Z of staged rows, `height` at a time, into every `team`-th grid of rows of the upper triangle."""
    stride, lanes, c_row = z.shape[1], VECTOR_BYTES // z.itemsize, scatter.shape[1]
    for start in range(0, count, height):
        depth, top = min(height, count - start), start * stride
        for j in range(0, p, 2 * lanes):
            for i in range(member * GRID_ROWS, min(p, j + 2 * lanes), team * GRID_ROWS):
                at, left, right = i * c_row + j, top + i, top + j
                if j + lanes < p:
                    simd.wide_grid(scatter, at, c_row, z, left, 1, stride, z, right, stride, depth, z, 0, 0)
                else:
                    simd.narrow_grid(scatter, at, c_row, z, left, 1, stride, z, right, stride, depth, z, 0, 0)


@kernel
def mirror_upper(matrix: Array) -> None:
    size = len(matrix)
    for first in range(0, size, 8):
        for j in range(first, size):
            for i in range(first, min(first + 8, j)):
                matrix[j, i] = matrix[i, j]


@kernel
def sparse_products(
    data: Array, indices: Array, indptr: Array, left: Array, shift: Array, panel: Array, scores: Array, back: Array
) -> None:
    """scores = S panel + outer(left, shift), then back += S' scores unless it is empty, with each row read once."""
    for row in range(len(indptr) - 1):
        start, stop = indptr[row], indptr[row + 1]
        for lane in range(SPARSE_LANES):
            scores[row, lane] = left[row] * shift[lane]
        simd.gather_row(data, indices, start, stop, panel, scores, row)
        if len(back):
            simd.spread_row(data, indices, start, stop, back, scores, row)


@kernel
def sparse_sums(data: Array, indices: Array, weights: Array | None, columns: Array) -> None:
    """Each row of `columns` holds an origin and a factor, then gains a count, a sum and a sum of squares.

    Each stored value counts by its entry of `weights`, if there are any.
    """
    for position in range(len(data)):
        j = indices[position]
        value = (data[position] - columns[j, 0]) * columns[j, 1]
        weight = 1.0 if weights is None else weights[position]
        columns[j, 2] += weight
        columns[j, 3] += weight * value
        columns[j, 4] += weight * value * value
