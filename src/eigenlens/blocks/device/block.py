"""Dense rows that are swept on a device, a tile at a time. Only vectors come back to the host."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.backend import Device
from eigenlens.blocks.base import (
    FLOAT16,
    FLOAT32,
    FLOAT64,
    Block,
    SweepRequest,
    Totals,
    bad_cell,
    column_sums,
    row_ranges,
)
from eigenlens.blocks.long_integers import LOW_BITS
from eigenlens.blocks.scatter import DeviceMatrix
from eigenlens.blocks.standardiser import Standardiser

# Products are summed over runs of no more rows than this. Tensor cores round their sums towards zero, so the error
# grows with the run; and separate runs keep a GPU busy where the result is small.
RUN_ROWS = 4096
# Z'Z is symmetric, so only panels on and above its diagonal are formed. Narrower ones would starve a GPU.
PANEL_COLUMNS, MOST_PANELS = 256, 8
SAMPLE_ROWS = 1024


class DeviceBlock(Block):
    """`values` lies on the device."""

    def __init__(self, values: Any, device: Device, first_row: int = 0) -> None:
        self.values, self.device, self.first_row = values, device, first_row
        self.shape = (values.shape[0], values.shape[1])

    def read(self, rows: slice | Array) -> Array:
        device = self.device
        if isinstance(rows, slice):
            taken = self._raw(slice(*rows.indices(self.shape[0])))
        else:
            taken = device.xp.take(self.values, device.put(rows), axis=0)
        return device.fetch(device.cast(taken, FLOAT32) if device.is_short(taken) else taken)  # NumPy has no bfloat16

    def sweep(self, standardiser: Standardiser, request: SweepRequest) -> Totals:
        device, totals = self.device, Totals()
        precision = request.precision if standardiser.fits_float32 else FLOAT64
        if precision == FLOAT16:
            return self._sums_and_half_scatter(standardiser)
        if request.sums or request.scatter:
            totals = self._sums(standardiser, device.honoured(precision), request.scatter)
        if request.axes is not None:
            for rows, scores, back in self._products(standardiser, precision, request.axes, request.back):
                totals.back += back
                if isinstance(request.scores, np.ndarray):
                    request.scores[rows] = device.fetch(scores)
                elif request.scores is not None:
                    request.scores[rows, :] = device.xp.astype(scores, request.scores.dtype, copy=False)
            if request.back:
                totals.back = device.fetch(totals.back)
        if request.norms is not None:
            for rows, tile in self._tiles(standardiser, precision):
                request.norms[rows] = device.fetch(device.xp.sum(tile * tile, axis=1))
        return totals

    def reach(self, origin: Array, columns: Array) -> Array:
        device, xp = self.device, self.device.xp
        reach, chosen = np.zeros(len(columns)), device.put(columns)
        for rows, tile in self._tiles(Standardiser.about(origin), FLOAT64):
            reach = np.maximum(reach, device.fetch(xp.max(xp.abs(xp.take(tile, chosen, axis=1)), axis=0)))
            if not np.isfinite(reach).all():
                values = self.read(rows)[:, columns]
                for row, column in np.argwhere(~np.isfinite(values))[:1]:
                    raise bad_cell(values[row, column], self.first_row + rows.start + row, columns[column])
        return reach

    def r_factor(self, standardiser: Standardiser) -> Array:
        device, factor = self.device, None
        for _, tile in self._tiles(standardiser, FLOAT64):
            factor = device.r_factor(tile if factor is None else device.xp.concat([factor, tile]))
        return device.fetch(factor)

    def _sums(self, standardiser: Standardiser, precision: np.dtype, scatter: bool, weights: Any = None) -> Totals:
        """The columns' sums and squares, and Z'Z if asked. Float16 tiles are Z times the columns' `weights`."""
        device, xp, p = self.device, self.device.xp, self.shape[1]
        matrix = device.zeros((p, p) if scatter else (0, 0))
        narrowest = PANEL_COLUMNS // (2 if precision == FLOAT64 else 1)
        panels = list(row_ranges(matrix.shape[0], narrowest * -(-p // (narrowest * MOST_PANELS))))
        sums = device.zeros((2, p))
        for tile, tile_sums in self._summed_tiles(standardiser, precision, weights):
            sums += tile_sums
            runs = _runs(xp, tile)
            for panel in panels:
                products = device.product(xp.matrix_transpose(runs[:, :, panel]), runs[:, :, panel.start :])
                total = xp.sum(products, axis=0) if runs.shape[0] > 1 else products[0, ...]
                matrix[panel, panel.start :] += total
        totals = Totals(*device.fetch(sums))
        if scatter:
            matrix = xp.triu(matrix)
            matrix += xp.triu(matrix, k=1).T
            if weights is not None:
                matrix /= weights
                matrix /= weights[:, None]
            totals.scatter = DeviceMatrix(matrix, device)
        return totals

    def _sums_and_half_scatter(self, standardiser: Standardiser) -> Totals:
        """Each column is brought into float16's range by its size in the first rows, or else by its true size."""
        device, xp, m = self.device, self.device.xp, self.shape[0]
        _, sample = next(self._tiles(standardiser, FLOAT32, slice(0, min(m, SAMPLE_ROWS))))
        guessed = device.fetch(xp.max(xp.abs(sample), axis=0))
        guessed = np.where(guessed > 0, guessed, guessed.max())
        totals = self._sums(standardiser, FLOAT16, True, device.put(_reciprocal_powers(guessed), FLOAT32))
        sizes = np.sqrt(totals.squares / m)
        vanished = (sizes > 0) & (sizes * _reciprocal_powers(guessed) < 2**-12)
        if np.isfinite(sizes).all() and (vanished.any() or not xp.all(xp.isfinite(totals.scatter.cells))):
            # No cell exceeds its column's root mean square by more than the root of the row count.
            weights = _reciprocal_powers(sizes * max(1, m**0.5 / 2**15))
            totals = self._sums(standardiser, FLOAT16, True, device.put(weights, FLOAT32))
        return totals

    def _summed_tiles(self, standardiser: Standardiser, precision: np.dtype, weights: Any) -> Iterator[tuple[Any, Any]]:
        """Standardised rows, with their columns' sums and squares as two float64 rows."""
        device, xp = self.device, self.device.xp
        working, row_factors = FLOAT32 if precision == FLOAT16 else precision, standardiser.row_factors
        for rows, tile in self._tiles(standardiser, working):
            summed = tile if row_factors is None else tile * device.put(row_factors[rows, None], working)
            sums = xp.stack([column_sums(xp, summed), column_sums(xp, tile * tile)])
            yield tile if weights is None else device.cast(tile * weights, precision), sums

    def _products(
        self, standardiser: Standardiser, precision: np.dtype, axes: Array, back: bool
    ) -> Iterator[tuple[slice, Any, Any]]:
        """For each tile, ZV, and (ZV)'Z in float64 or else 0."""
        device, xp, precision = self.device, self.device.xp, self.device.honoured(precision)
        columns = device.put(axes, precision).T
        for rows, tile in self._tiles(standardiser, precision):
            scores = tile @ columns
            parts = xp.matrix_transpose(_runs(xp, scores)) @ _runs(xp, tile) if back else None
            yield rows, scores, 0.0 if parts is None else xp.sum(parts, axis=0, dtype=xp.float64)

    def _raw(self, rows: slice) -> Any:
        return self.values[rows, :]

    def _tile_rows(self) -> int:
        return self.device.tile_rows(*self.shape)

    def _tile_ranges(self, taller: int = 1) -> Iterator[slice]:
        """Each is a whole number of runs, or shorter than one."""
        count, height = self.shape[0], taller * self._tile_rows()
        height = height - height % RUN_ROWS or height
        whole = count if height <= RUN_ROWS else count - count % RUN_ROWS
        yield from row_ranges(whole, height)
        if whole < count:
            yield slice(whole, count)

    def _tiles(
        self, standardiser: Standardiser, precision: np.dtype, first: slice | None = None
    ) -> Iterator[tuple[slice, Any]]:
        """Standardised rows: all of them, or only the `first`."""
        device, xp = self.device, self.device.xp
        corner = self._raw(slice(0, 1))
        working = precision if device.is_short(corner) else FLOAT64
        high, low, factor, _, row_factors = standardiser.rounded(working)
        has_low, has_factor = low.any(), (factor != 1).any()
        terms = device.put(np.array([high, low, factor]))
        for rows in [first] if first else self._tile_ranges():
            shift, rest, weight = (
                terms[term, rows, None] if standardiser.by_row else terms[term, :] for term in range(3)
            )
            raw = self._raw(rows)
            if corner.dtype in (xp.int64, xp.uint64):  # as `exact_difference` does on the host
                low_bits = raw & LOW_BITS
                tile = (device.cast(raw ^ low_bits, FLOAT64) - shift) + device.cast(low_bits, FLOAT64)
            else:
                tile = device.cast(raw, working) - shift
            if has_low:
                tile -= rest
            if has_factor:
                tile *= weight
            if row_factors is not None:
                tile *= device.put(row_factors[rows, None], working)
            yield rows, device.cast(tile, precision)


def _runs(xp: Any, tile: Any) -> Any:
    height = min(tile.shape[0], RUN_ROWS)
    return xp.reshape(tile, (tile.shape[0] // height, height, tile.shape[1]))


def _reciprocal_powers(sizes: Array) -> Array:
    """The powers of two that take these sizes to just under 1. Multiplying by them rounds nothing."""
    return np.ldexp(1.0, -np.frexp(sizes)[1].clip(-120, 120))
