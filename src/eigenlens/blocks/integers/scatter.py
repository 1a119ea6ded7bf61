"""A dense block's sums and Z'Z through the integer kernels: rounded to int16, or exactly for a table of bytes."""

from functools import partial

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT32, Sliceable, Totals, as_bytes, carried, row_ranges
from eigenlens.blocks.footprint import SCATTER_TILE_ROWS
from eigenlens.blocks.integers import kernels
from eigenlens.blocks.kernels import mirror_upper
from eigenlens.blocks.slabs import padded_zeros, slabs
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.threads import in_parallel

INT32 = np.dtype(np.int32)
ROUNDED_CARRY_ROWS = 32_768  # after which the running sums move into float64 totals
BYTE_TILE_ROWS = 512
MOST_BYTE_ROWS = 65_536  # whose products, of at most 255 x 128, fit in an int32
FEWEST_ROWS_A_WEIGHT = 300  # on average, under which floats are quicker than a matrix for each weight


def rounded_scatter(values: Sliceable, standardiser: Standardiser) -> Totals:
    """Each cell of Z is rounded by 1/65,000 of its column's length in its tile, but not for the sums and squares."""
    m, p = values.shape
    tile, scatter = padded_zeros(SCATTER_TILE_ROWS, p, FLOAT32), _in_whole_grids(p, p, FLOAT32)
    words, scales = _in_whole_grids(SCATTER_TILE_ROWS // 2, p, INT32), _in_whole_grids(1, p, FLOAT32)
    totals, sums, carried_rows = Totals(), np.zeros((2, p)), 0
    for rows, slab in slabs(values, standardiser, SCATTER_TILE_ROWS, ROUNDED_CARRY_ROWS):
        kernels.add_rounded_scatter(slab, tile, words, scales, sums, scatter)
        if rows.stop - carried_rows >= ROUNDED_CARRY_ROWS or rows.stop == m:
            totals.sums, totals.squares = totals.sums + sums[0], totals.squares + sums[1]
            totals.scatter, carried_rows = carried(totals.scatter, scatter[:p, :p]), rows.stop
            sums.fill(0)
            scatter.fill(0)
    mirror_upper(totals.scatter)
    return totals


def exact_scatter(values: Sliceable, origin: Array, team: int) -> Totals | None:
    """About an origin of whole numbers. None unless every cell is a whole number from 0 to 255."""
    m, p = values.shape
    running, products = _in_whole_grids(p, p + 1, INT32), np.zeros((p, p + 1))

    def add_share(part: slice, member: int) -> bool:
        """Each member of the team lays out all the rows, and adds to its own rows of the products."""
        words = _in_whole_grids(BYTE_TILE_ROWS // 4, p + 1, INT32)
        words[:, p] = 0x01010101  # a column of ones, whose products are the sums
        for rows in row_ranges(part.stop - part.start, BYTE_TILE_ROWS):
            if (cells := as_bytes(values[part.start + rows.start : part.start + rows.stop])) is None:
                return False
            kernels.add_products_of_bytes(_in_fours(cells), words, running, member, team)
        return True

    for part in row_ranges(m, MOST_BYTE_ROWS):
        if not all(in_parallel(partial(add_share, part), range(team))):
            return None
        products += running[:p, : p + 1]
        running.fill(0)

    # Every figure here is a whole number under 2^53, so nothing is rounded.
    sums = products[:, p] / (1 - 128)
    about_origin = sums - m * origin
    scatter = products[:, :p] + np.outer(sums, 128 - origin) - np.outer(origin, about_origin)
    mirror_upper(scatter)
    return Totals(about_origin, scatter.diagonal().copy(), scatter)


def scatter_by_weight(values: Sliceable, origin: Array, row_factors: Array, team: int) -> Totals | None:
    """Weighted bytes are no bytes, so the rows of each weight take their own `exact_scatter`. None for many weights."""
    factors = np.unique(row_factors)
    if FEWEST_ROWS_A_WEIGHT * len(factors) > len(row_factors):
        return None
    totals = Totals()
    for factor in factors.tolist():  # even 0, since only a look at those rows would find a bad cell
        if (own := exact_scatter(_SomeRows(values, np.flatnonzero(row_factors == factor)), origin, team)) is None:
            return None
        own.scatter *= factor**2
        totals.sums, totals.scatter = totals.sums + own.sums * factor**2, carried(totals.scatter, own.scatter)
    totals.squares = totals.scatter.diagonal().copy()
    return totals


class _SomeRows:
    """They are gathered only as they are read."""

    def __init__(self, values: Sliceable, rows: Array) -> None:
        self._values, self._rows, self.shape = values, rows, (len(rows), values.shape[1])

    def __getitem__(self, rows: slice | Array) -> Array:
        return self._values[self._rows[rows]]


def _in_whole_grids(rows: int, columns: int, dtype: np.dtype) -> Array:
    return padded_zeros(rows, -(-columns // kernels.GRID_COLUMNS) * kernels.GRID_COLUMNS, dtype)


def _in_fours(cells: Array) -> Array:
    """With rows of zeros, which add nothing, up to a multiple of four. Read-only, so that Numba compiles once."""
    cells = np.pad(cells, ((0, -len(cells) % 4), (0, 0))) if len(cells) % 4 else cells.view()
    cells.flags.writeable = False
    return cells
