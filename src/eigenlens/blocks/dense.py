"""Dense rows in host memory."""

import math
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import (
    FLOAT32,
    FLOAT64,
    INT16,
    UINT8,
    Block,
    Sliceable,
    SweepRequest,
    Totals,
    bad_cell,
    cached_rows,
    carried,
    column_sums,
    row_ranges,
)
from eigenlens.blocks.standardiser import Standardiser, exact_difference, subtract_row
from eigenlens.blocks.teams import axes_team, products_by_axes, scatter_by_panels, scatter_team

# A wide table is taken this many columns at a time where a thread would keep many numbers for each of them.
STRIPE_COLUMNS = 2048
FEW_ROWS = 8  # for which preparing the axes would take longer than using them
AXES_AT_ONCE = 16  # fewer leave the kernels' vectors part empty
MANY_AXES = 192
CACHED_AXES_BYTES = 2**23  # more axes than fit in this are taken in groups
NARROWEST_IN_FLOAT32 = 64  # the kernels take the columns beyond a whole number of vectors one by one
# What serves for an integer precision where its kernels cannot.
IN_FLOATS: dict[np.dtype, np.dtype] = {INT16: FLOAT32, UINT8: FLOAT64}


class DenseBlock(Block):
    """Consecutive dense rows of a table, which a `Source` hands to each pass. They are not copied.

    Parameters
    ----------
    values : ndarray of shape (n_rows, n_features)
        Of any real type and order. Anything else that gives such an array for a range of its rows will do.
    first_row : int, default 0
        Where the rows start in the whole table.
    compiled : bool, default False
        Whether the whole job is large enough to repay loading Numba.

    Attributes
    ----------
    shape : tuple of two ints
    rows : slice
        Where the block lies in its table.

    Examples
    --------
    >>> import numpy as np
    >>> from eigenlens.blocks.dense import DenseBlock
    >>> DenseBlock(np.ones((3, 2)), first_row=10).rows
    slice(10, 13, None)
    """

    def __init__(self, values: Sliceable, first_row: int = 0, compiled: bool = False) -> None:
        self.values, self.first_row, self.compiled = values, first_row, compiled
        self.shape = values.shape

    def read(self, rows: slice | Array) -> Array:
        return self.values[rows]

    def sweep(self, standardiser: Standardiser, request: SweepRequest) -> Totals:
        m, p = self.shape
        if (team := axes_team(request, work_an_axis=m * p, fewest_axes=AXES_AT_ONCE)) > 1:
            return products_by_axes(self, standardiser, request, team)
        return self._sweep_alone(standardiser, request)

    def _sweep_alone(self, standardiser: Standardiser, request: SweepRequest) -> Totals:
        (m, p), k = self.shape, 0 if request.axes is None else len(request.axes)
        groups = math.ceil(k * p * request.precision.itemsize / CACHED_AXES_BYTES)
        is_long = p >= (2 if groups > 1 else 8) * STRIPE_COLUMNS and m >= 32
        if is_long and request.is_per_row and isinstance(self.values, np.ndarray) and not standardiser.by_row:
            return self._sweep_stripes(self.values, standardiser, request)
        if self.compiled and not request.sums and (groups := min(groups, k // (4 * AXES_AT_ONCE))) > 1:
            return products_by_axes(self, standardiser, request, groups)
        return sweep_dense(self, standardiser, request, self.compiled)

    def _sweep_stripes(self, values: Array, standardiser: Standardiser, request: SweepRequest) -> Totals:
        """A range of columns at a time, so that its part of the axes stays in cache for all the rows."""
        results = {name: out for name in ("scores", "norms") if (out := getattr(request, name)) is not None}
        parts: dict[str, Any] = {name: np.empty(out.shape, out.dtype) for name, out in results.items()}
        sums = {name: np.zeros(out.shape) for name, out in results.items()}
        for columns in row_ranges(self.shape[1], STRIPE_COLUMNS):
            own = request._replace(axes=None if request.axes is None else request.axes[:, columns], **parts)
            DenseBlock(values[:, columns], compiled=self.compiled).sweep(standardiser.for_features(columns), own)
            for name, part in parts.items():
                sums[name] += part
        for name, out in results.items():
            out[...] = sums[name]
        return Totals()

    def reach(self, origin: Array, columns: Array) -> Array:
        reach = np.zeros(len(columns))
        for rows in row_ranges(self.shape[0], max(cached_rows(len(columns)) // 4, 64)):
            values = self.read(rows)[:, columns]
            reach = np.maximum(reach, np.abs(exact_difference(values, origin[columns])).max(axis=0))
            if not np.isfinite(reach).all():
                for row, column in np.argwhere(~np.isfinite(values))[:1]:
                    raise bad_cell(values[row, column], self.first_row + rows.start + row, columns[column])
        return reach

    def staged(self, standardiser: Standardiser, precision: np.dtype) -> Block:
        return (
            StagedBlock(self, standardiser, precision)
            if self.compiled
            else PlainStagedBlock(self, standardiser, precision)
        )


class StagedBlock(DenseBlock):
    """A standardised copy in the kernels' own layout. Its sweeps ignore the standardiser they are given."""

    def __init__(self, block: DenseBlock, standardiser: Standardiser, precision: np.dtype) -> None:
        from eigenlens.blocks.compiled import staged_copy

        m, p = block.shape
        self.padded = staged_copy(block.values, standardiser, precision)
        super().__init__(self.padded[:m, :p], block.first_row, compiled=True)

    def _sweep_alone(self, standardiser: Standardiser, request: SweepRequest) -> Totals:
        from eigenlens.blocks.compiled import sweep_staged

        return sweep_staged(self.padded, *self.shape, request)


class PlainStagedBlock(DenseBlock):
    """A standardised copy for NumPy's products. Its sweeps ignore the standardiser they are given."""

    def __init__(self, block: DenseBlock, standardiser: Standardiser, precision: np.dtype) -> None:
        self.cells = np.empty(block.shape, precision)
        for rows, tile in block.tiles(standardiser, cached_rows(block.shape[1])):
            self.cells[rows] = tile
        super().__init__(self.cells, block.first_row)

    def _sweep_alone(self, standardiser: Standardiser, request: SweepRequest) -> Totals:
        assert request.axes is not None
        totals, axes = Totals(), request.axes.T.astype(self.cells.dtype, order="C")
        for rows in row_ranges(self.shape[0], max(4 * cached_rows(self.shape[1]), 64)):
            scores = _tile_scores(self.cells[rows], axes, None if request.scores is None else request.scores[rows])
            if request.back:
                totals.back = carried(totals.back, scores.T @ self.cells[rows])
        return totals


def sweep_dense(block: Block, standardiser: Standardiser, request: SweepRequest, compiled: bool) -> Totals:
    """Sweep any block by reading a few dense rows at a time."""
    team = scatter_team(block, request)
    if compiled and block.shape[1] >= NARROWEST_IN_FLOAT32 and _is_all_float32(block, standardiser, request):
        standardiser = standardiser.rounded(FLOAT32)
    if compiled and request.precision in IN_FLOATS and (totals := _in_integers(block, standardiser, request, team)):
        return totals
    request = request._replace(precision=IN_FLOATS[request.precision]) if request.precision in IN_FLOATS else request
    if compiled:
        from eigenlens.blocks.compiled import scatter_by_grids, sweep_compiled

        if team > 1:
            return scatter_by_grids(block, standardiser, request.precision, team)
        return sweep_compiled(_values_of(block), standardiser, request)
    if team > 1:
        return scatter_by_panels(block, standardiser, request.precision, team)
    if request.norms is None and block.shape[0] > FEW_ROWS:
        if _may_round_to_float32(block, standardiser, request):
            standardiser = standardiser.rounded(FLOAT32)
        is_by_column_only = not standardiser.by_row and standardiser.row_factors is None
        if request.axes is not None and request.is_per_row and is_by_column_only:
            _project(block, standardiser, request.axes, request.scores)
            return Totals()
    return _sweep_tiles(block, standardiser, request)


def _values_of(block: Block) -> Sliceable:
    return block.values if isinstance(block, DenseBlock) else block


def _in_integers(block: Block, standardiser: Standardiser, request: SweepRequest, team: int) -> Totals | None:
    """The sums and Z'Z. None where floats must serve, or are quicker."""
    from eigenlens.blocks.integers.scatter import exact_scatter, rounded_scatter, scatter_by_weight
    from eigenlens.blocks.simd import HAS_INTEGER_DOTS

    if not HAS_INTEGER_DOTS:  # LLVM would end the process
        return None
    if request.precision == INT16:
        return rounded_scatter(_values_of(block), standardiser) if team == 1 else None
    if not standardiser.shifts_by_bytes:
        return None
    if standardiser.row_factors is None:
        return exact_scatter(_values_of(block), standardiser.origin, team)
    return scatter_by_weight(_values_of(block), standardiser.origin, standardiser.row_factors, team)


def _is_all_float32(block: Block, standardiser: Standardiser, request: SweepRequest) -> bool:
    is_asked = request.precision in (FLOAT32, INT16) and request.norms is None and standardiser.fits_float32
    return is_asked and block.read(slice(0, 1)).dtype == FLOAT32


def _may_round_to_float32(block: Block, standardiser: Standardiser, request: SweepRequest) -> bool:
    is_asked = request.precision == FLOAT32 and standardiser.fits_float32
    return is_asked and (request.is_per_row or block.read(slice(0, 1)).dtype == FLOAT32)


def _sweep_tiles(block: Block, standardiser: Standardiser, request: SweepRequest) -> Totals:
    """The sweep in NumPy, on one standardised tile after another."""
    (m, p), totals, axes = block.shape, Totals(), request.axes
    # Each product has a cost of its own in proportion to its result, and each call one of passing the GIL.
    # A taller tile spreads them out, up to a share of the table that keeps memory low.
    tall = min(max(8 * p if request.scatter else 64, 4 * cached_rows(p)), m // 14)
    height = max(cached_rows(p), tall, min(1024, max(256, 2**18 // p)) if request.scatter else 0)
    if axes is not None:
        axes = axes.T.astype(standardiser.origin.dtype, order="C" if m > FEW_ROWS else "K", copy=False)
    for rows, tile in block.tiles(standardiser, height):
        if request.scatter:
            totals.scatter = carried(totals.scatter, tile.T @ tile)
        if request.sums:
            _add_sums(totals, tile, standardiser.for_rows(rows), has_scatter=request.scatter)
        if request.norms is not None:
            np.einsum("ij,ij->i", tile, tile, out=request.norms[rows])
        if axes is not None:
            scores = _tile_scores(tile, axes, None if request.scores is None else request.scores[rows])
            if request.back:
                totals.back = carried(totals.back, scores.T @ tile)
    return totals


def _add_sums(totals: Totals, tile: Array, standardiser: Standardiser, *, has_scatter: bool) -> None:
    if tile.dtype == FLOAT32:
        factors = standardiser.row_factors
        totals.sums += column_sums(np, tile if factors is None else tile * factors.astype(FLOAT32)[:, None])
        totals.squares += column_sums(np, tile * tile)
        return
    totals.sums += standardiser.unit_column(len(tile)) @ tile
    if has_scatter:
        totals.squares = totals.scatter.diagonal().copy()
    else:
        totals.squares += np.einsum("ij,ij->j", tile, tile)


def _tile_scores(tile: Array, axes: Array, out: Array | None) -> Array:
    """The scores in the tile's type. They are written to `out` too, whatever its type."""
    if out is None or out.dtype == tile.dtype:
        return np.matmul(tile, axes, out=out)
    out[:] = scores = tile @ axes
    return scores


def _project(block: Block, standardiser: Standardiser, axes: Array, scores: Array) -> None:
    """ZV, with as little as possible done to each cell: the rest is done to the axes and the scores."""
    (m, p), (origin, offset, factor) = block.shape, standardiser[:3]
    dtype = origin.dtype
    # With many axes, any pass over them costs more than one over the cells.
    are_many = len(axes) >= MANY_AXES and m >= MANY_AXES // 2
    if are_many and not standardiser.scales:
        weights = axes.T.astype(dtype, copy=False)
    else:
        weights = np.multiply(axes.T, factor[:, None], dtype=dtype, order="C")
    shifts = are_many or m * p < 2**15 or not _is_near_zero(block.read(np.arange(3) * (m // 3)), origin, weights)
    rest = (offset if shifts else origin + offset) @ weights
    target = scores if scores.dtype == dtype else np.empty(scores.shape, dtype)
    for rows in row_ranges(m, max(cached_rows(p) * 16 // dtype.itemsize, 4 * MANY_AXES if are_many else 64)):
        raw = block.read(rows)
        np.matmul(exact_difference(raw, origin) if shifts else raw, weights, out=target[rows])
    if np.count_nonzero(rest) or target is not scores:
        subtract_row(target, rest, scores)


def _is_near_zero(rows: Array, origin: Array, weights: Array) -> bool:
    """Whether taking the origin off the scores, and not off the cells, costs each of these rows under a digit."""
    if rows.dtype != origin.dtype:
        return False
    sizes = abs(weights)
    return bool((abs(origin) @ sizes <= 8 * (abs(rows - origin) @ sizes)).all())
