"""Dense sweeps through the compiled kernels: operands, and sums carried over into float64."""

from functools import partial
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks import kernels
from eigenlens.blocks.base import FLOAT32, FLOAT64, Sliceable, SweepRequest, Totals, carried, row_ranges
from eigenlens.blocks.footprint import SCATTER_TILE_ROWS
from eigenlens.blocks.slabs import aligned_zeros, flat, lies_in_rows, padded_zeros, slabs
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.blocks.teams import team_tile_rows
from eigenlens.threads import even_ranges, in_parallel

# Rows after which running sums move into float64 totals, so that their rounding does not grow with the table.
CARRY_ROWS = {FLOAT32: 8_192, FLOAT64: 32_768}
FEWEST_TRANSPOSED = 2**15  # cells of the axes, from which a kernel lays them out


class CompiledSweep:
    """The operands and running sums of a compiled sweep."""

    def __init__(self, p: int, request: SweepRequest) -> None:
        dtype = request.precision
        self.p, self.k = p, 0 if request.axes is None else len(request.axes)
        fitting = 2**18 // (p * dtype.itemsize) // 8 * 8
        self.height = (
            (256 if p > 256 else 128) if request.scatter else min(128, max(32 if request.back else 8, fitting))
        )
        self.part = padded_zeros(self.height, self.k, dtype)
        self.axes = aligned_zeros(p if self.k else 0, self.part.shape[1], dtype)
        if request.axes is not None and self.k:
            _transpose(request.axes, self.axes)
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


def _transpose(axes: Array, target: Array) -> None:
    if axes.size < FEWEST_TRANSPOSED or not lies_in_rows(axes, target.dtype):
        target[:, : len(axes)] = axes.T
        return
    cells, step = flat(axes)
    kernels.transpose_rows(cells, step * np.arange(len(axes), dtype=np.intp), axes.shape[1], target)


def sweep_compiled(values: Sliceable, standardiser: Standardiser, request: SweepRequest) -> Totals:
    p = values.shape[1]
    sweep = CompiledSweep(p, request)
    tile = padded_zeros(sweep.height, p, request.precision)
    for rows, slab in slabs(values, standardiser, sweep.height, sweep.carry_rows):
        norms = np.empty(0) if request.norms is None else request.norms[rows]
        sweep.run(kernels.sweep_slab, (slab, tile, sweep.sums, norms), rows)
    return sweep.finish()


def scatter_by_grids(values: Sliceable, standardiser: Standardiser, precision: np.dtype, team: int) -> Totals:
    """The columns' sums and squares, and Z'Z. A team stages some tiles, and each member adds its own rows of Z'Z."""
    m, p = values.shape
    height = team_tile_rows(m)
    tiles, running = padded_zeros(height, p, precision), padded_zeros(p, p, precision)
    sums, scatter = np.zeros((2, p)), np.zeros((p, p))

    def stage(raw: Array, own: Standardiser, rows: slice) -> Array:
        return _stage(raw[rows], own.for_rows(rows), tiles[rows.start :])

    def multiply(count: int, member: int) -> None:
        kernels.add_share_of_scatter(tiles, count, SCATTER_TILE_ROWS, p, running, member, team)

    def carry(rows: slice) -> None:
        scatter[rows] += running[rows, :p]
        running[rows] = 0

    for rows in row_ranges(m, height):
        count = rows.stop - rows.start
        parts = list(row_ranges(count, SCATTER_TILE_ROWS))
        sums += sum(in_parallel(partial(stage, values[rows], standardiser.for_rows(rows)), parts))
        in_parallel(partial(multiply, count), range(team))
        if rows.stop == m or rows.stop // CARRY_ROWS[precision] > rows.start // CARRY_ROWS[precision]:
            in_parallel(carry, even_ranges(p, team))
    kernels.mirror_upper(scatter)
    return Totals(sums[0], sums[1], scatter)


def _stage(values: Sliceable, standardiser: Standardiser, padded: Array) -> Array:
    """Standardise the rows into `padded`. Returns the columns' sums and squares."""
    sums = np.zeros((2, values.shape[1]))
    for rows, slab in slabs(values, standardiser, 8, CARRY_ROWS[padded.dtype]):
        kernels.stage_slab(slab, padded[rows.start :], sums)
    return sums


def staged_copy(values: Sliceable, standardiser: Standardiser, precision: np.dtype) -> Array:
    """The standardised rows, padded as the kernels want them."""
    m, p = values.shape
    padded = padded_zeros(m, p, precision)
    _stage(values, standardiser, padded)
    return padded


def sweep_staged(padded: Array, m: int, p: int, request: SweepRequest) -> Totals:
    """Sweep the `staged_copy` of an m x p block."""
    sweep = CompiledSweep(p, request)
    for rows in row_ranges(m, sweep.carry_rows):
        tiles = padded[rows.start :]
        sweep.run(kernels.sweep_staged, (tiles, flat(tiles)[0], rows.stop - rows.start, p), rows)
    return sweep.finish()
