"""Several threads at work on one block, and on one copy of its matrices.

Where a matrix for each thread would take too much memory, a table is cut into fewer blocks than there are threads.
Each block then has a team, which shares out the columns. No two threads add to the same cell, so results repeat.
"""

import math
from functools import partial
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import Block, SweepRequest, Totals, cached_rows, row_ranges
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.threads import even_ranges, in_parallel, team_size

# BLAS is slow on products that are narrower or shallower than these.
FEWEST_PANEL_COLUMNS = 64
FEWEST_TILE_ROWS = 512
# A taller tile has the team wait less often, but should stay a small copy of its block.
MOST_TILE_ROWS = 2048
FEWEST_TILES = 4
# Wider panels would hardly be quicker, and each member holds the product of two.
MOST_PANEL_COLUMNS = 512
# Several products for each member even out their loads.
PRODUCTS_A_MEMBER = 4


class _Panel(NamedTuple):
    """Some columns of a tile of standardised rows."""

    columns: slice
    cells: Array


def scatter_team(block: Block, request: SweepRequest) -> int:
    """How many threads should share a request for Z'Z."""
    if not request.scatter or request.axes is not None or request.norms is not None:
        return 1
    m, p = block.shape
    return team_size(m * p * p // 2, most=(p // FEWEST_PANEL_COLUMNS) ** 2 // PRODUCTS_A_MEMBER)


def team_tile_rows(m: int) -> int:
    """How many of a block's m rows a team standardises at a time."""
    return min(max(m // FEWEST_TILES, FEWEST_TILE_ROWS), MOST_TILE_ROWS)


def scatter_by_panels(block: Block, standardiser: Standardiser, precision: np.dtype, team: int) -> Totals:
    """The columns' sums and squares, and Z'Z, by BLAS. Each member multiplies its own pairs of panels."""
    m, p = block.shape
    count = max(math.isqrt(2 * PRODUCTS_A_MEMBER * team), math.ceil(p / MOST_PANEL_COLUMNS))
    totals = Totals(np.zeros(p), np.zeros(p), np.zeros((p, p)))
    for rows in row_ranges(m, team_tile_rows(m)):
        stage = partial(_staged_panel, block.read(rows), standardiser.for_rows(rows), precision, totals)
        panels = in_parallel(stage, even_ranges(p, count))
        in_parallel(partial(_add_product, totals.scatter), list(combinations_with_replacement(panels, 2)))
        del panels  # before the next are made
    in_parallel(partial(_mirror, totals.scatter), even_ranges(p, count))
    return totals


def _staged_panel(
    raw: Array, standardiser: Standardiser, precision: np.dtype, totals: Totals, columns: slice
) -> _Panel:
    """Standardised in float64, a cache's worth at a time, and added to the totals' sums and squares."""
    own = standardiser if standardiser.by_row else standardiser.for_features(columns)
    cells = np.empty((len(raw), columns.stop - columns.start), precision)
    for rows in row_ranges(len(raw), cached_rows(cells.shape[1])):
        of_strip = own.for_rows(rows)
        cells[rows] = strip = of_strip.apply(raw[rows, columns])
        totals.sums[columns] += of_strip.unit_column(len(strip)) @ strip
        totals.squares[columns] += np.einsum("ij,ij->j", strip, strip)
    return _Panel(columns, cells)


def _add_product(scatter: Array, pair: tuple[_Panel, _Panel]) -> None:
    left, right = pair
    scatter[left.columns, right.columns] += left.cells.T @ right.cells


def _mirror(scatter: Array, columns: slice) -> None:
    scatter[columns.stop :, columns] = scatter[columns, columns.stop :].T


def axes_team(request: SweepRequest, *, work_an_axis: int, fewest_axes: int) -> int:
    """How many threads should share a request for products, which are slow with under `fewest_axes` at once."""
    if request.axes is None or request.sums or request.scatter:
        return 1
    return team_size(work_an_axis * len(request.axes), most=len(request.axes) // fewest_axes)


def products_by_axes(block: Block, standardiser: Standardiser, request: SweepRequest, team: int) -> Totals:
    """Each member sweeps all of the rows with some of the axes."""
    axes, scores = request.axes, request.scores
    assert axes is not None

    def sweep(group: slice) -> Array:
        own_scores = None if scores is None else scores[:, group]
        norms = None if group.start else request.norms
        return block.sweep(standardiser, request._replace(axes=axes[group], scores=own_scores, norms=norms)).back

    backs = in_parallel(sweep, even_ranges(len(axes), team))
    return Totals(back=np.concatenate(backs)) if request.back else Totals()
