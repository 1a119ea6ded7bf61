"""Compiled loops over tiles of integers. Rows of words and of C are padded to whole grids by their callers."""

from eigenlens.arrays import Array
from eigenlens.blocks.integers import simd
from eigenlens.blocks.integers.simd import WORDS
from eigenlens.blocks.jit import kernel
from eigenlens.blocks.kernels import PREFETCH_BYTES, load_tile
from eigenlens.blocks.simd import GRID_ROWS
from eigenlens.blocks.slabs import Slab

GRID_COLUMNS = 2 * WORDS


@kernel
def add_rounded_scatter(slab: Slab, tile: Array, words: Array, scales: Array, sums: Array, scatter: Array) -> None:
    """Standardise one tile at a time, round it to int16, and add its Z'Z to the upper triangle of `scatter`."""
    raw, step, count, p, height = slab[0], slab[1], slab[2], slab[3], len(tile)
    prefetches = step == p and not len(slab[7]) and height * p * raw.itemsize <= PREFETCH_BYTES
    c_row, words_row = scatter.shape[1], words.shape[1]
    for start in range(0, count, height):
        rows = min(height, count - start)
        load_tile(slab, start, rows, tile, 0, sums)
        for j in range(p if rows % 2 else 0):
            tile[rows, j] = 0
        depth = (rows + 1) // 2
        for j in range(0, p, WORDS):
            simd.pack_pairs(tile, tile.shape[1], depth, words, words_row, scales, j)
        # The prefetches are spread over about all the steps of the products.
        ahead = (start + rows) * step
        stop = ahead + height * p if prefetches else ahead
        rate = min(4 * GRID_COLUMNS * GRID_ROWS // p + 1, 64 // raw.itemsize)
        for j in range(0, p, GRID_COLUMNS):
            for i in range(0, min(p, j + GRID_COLUMNS), GRID_ROWS):
                pace = rate if ahead < stop else 0
                simd.add_grid_of_pairs(scatter, c_row, words, words_row, scales, i, j, depth, raw, ahead, pace)
                ahead += depth * pace


@kernel
def add_products_of_bytes(rows: Array, words: Array, products: Array, member: int, team: int) -> None:
    """Add X'(X - 128) of a multiple of four rows to every `team`-th grid of rows of the upper triangle of `products`.

    The column of `words` after X's takes part as if it were X's own.
    """
    (count, p), height = rows.shape, 4 * len(words)
    c_row, words_row = products.shape[1], words.shape[1]
    for start in range(0, count, height):
        depth = min(height, count - start) // 4
        for quad in range(depth):
            for first in range(0, p, WORDS):
                j = min(first, p - WORDS)  # the last vector overlaps its neighbour
                simd.pack_bytes(rows, (start + 4 * quad) * p + j, p, words, quad * words_row + j)
        for j in range(0, p + 1, GRID_COLUMNS):
            for i in range(member * GRID_ROWS, min(p, j + GRID_COLUMNS), team * GRID_ROWS):
                simd.add_grid_of_bytes(products, c_row, words, words_row, i, j, depth)
