"""Dense rows that are swept on a device, a tile at a time. Only totals come back to the host."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT16, FLOAT32, FLOAT64, Block, Request, Totals, bad_cell, row_ranges
from eigenlens.blocks.device import Device
from eigenlens.blocks.standardiser import Standardiser, outruns_float64

# Float32 sums run over no more rows than this before they are added up in float64.
CARRY_ROWS = 4096
# Z'Z is symmetric, so only panels on and above its diagonal are formed. Narrower ones would starve a GPU.
PANEL_COLUMNS, MOST_PANELS = 256, 8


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
        is_short = device.xp.isdtype(taken.dtype, "real floating") and taken.dtype != device.xp.float64
        return device.fetch(device.cast(taken, FLOAT32) if is_short else taken)  # NumPy has no bfloat16

    def sweep(self, standardiser: Standardiser, request: Request) -> Totals:
        device, xp = self.device, self.device.xp
        precision = self._precision(standardiser, request.precision)
        half = request.precision == FLOAT16 and precision == FLOAT32
        axes = None if request.axes is None else device.put(request.axes.T, precision)
        total = Totals()
        scatter = _Scatter(device, self.shape[1]) if request.scatter else None
        for rows, tile in self._tiles(standardiser, precision):
            if request.sums or half:
                tile_squares = _column_sums(device, tile * tile)
                total.sums, total.squares = total.sums + _column_sums(device, tile), total.squares + tile_squares
            if scatter:
                scatter.add(tile, tile_squares if half else None)
            if axes is not None:
                scores = tile @ axes
                if request.back:
                    total.back += xp.sum(device.cast(_runs(xp, scores).mT @ _runs(xp, tile), FLOAT64), axis=0)
                if isinstance(request.scores, np.ndarray):
                    request.scores[rows] = device.fetch(scores)
                elif request.scores is not None:
                    request.scores[rows, :] = xp.astype(scores, request.scores.dtype, copy=False)
            if request.norms is not None:
                request.norms[rows] = device.fetch(xp.sum(tile * tile, axis=1))
        parts = total.sums, total.squares, total.back
        sums, squares, back = (part if type(part) is float else device.fetch(part) for part in parts)
        return Totals(sums, squares, scatter.fetched() if scatter else 0.0, back)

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

    def _raw(self, rows: slice) -> Any:
        return self.values[rows, :]

    def _precision(self, standardiser: Standardiser, asked: np.dtype) -> np.dtype:
        """Float32 only where it was asked for, has the range, and is what the device really computes in."""
        if asked == FLOAT64 or not standardiser.fits_float32:
            return FLOAT64
        return FLOAT32 if asked == FLOAT16 or self.device.keeps_float32() else FLOAT64

    def _tiles(self, standardiser: Standardiser, precision: np.dtype) -> Iterator[tuple[slice, Any]]:
        """Standardised rows."""
        device, xp = self.device, self.device.xp
        stored = self._raw(slice(0, 1)).dtype
        is_long = stored in (xp.int64, xp.uint64)
        working = precision if xp.isdtype(stored, "real floating") and stored != xp.float64 else FLOAT64
        high, low, factor, _ = standardiser.rounded(working)
        has_low, has_factor = low.any(), (factor != 1).any()
        terms = [device.put(term, working) for term in (high, low, factor)]
        for rows in _tile_ranges(self.shape[0], device.tile_rows(self.shape[1])):
            shift, rest, weight = (term[rows, None] for term in terms) if standardiser.by_row else terms
            raw = self._raw(rows)
            if is_long:  # as `exact_difference` does on the host
                low_bits = raw & 0x7FF
                tile = (device.cast(raw ^ low_bits, FLOAT64) - shift) + device.cast(low_bits, FLOAT64)
            else:
                tile = device.cast(raw, working) - shift
            if has_low:
                tile -= rest
            if has_factor:
                tile *= weight
            yield rows, device.cast(tile, precision)


class UploadedBlock(DeviceBlock):
    """A host block whose tiles are sent to the device as they are needed."""

    def __init__(self, host: Block, device: Device) -> None:
        self.host, self.device, self.first_row, self.shape = host, device, host.first_row, host.shape

    def read(self, rows: slice | Array) -> Array:
        return self.host.read(rows)

    def _raw(self, rows: slice) -> Any:
        values = self.host.read(rows)
        return self.device.put(values, FLOAT32 if values.dtype.kind == "f" and values.itemsize <= 4 else FLOAT64)

    def _tiles(self, standardiser: Standardiser, precision: np.dtype) -> Iterator[tuple[slice, Any]]:
        if not outruns_float64(self.host.read(slice(0, 1)).dtype):
            return super()._tiles(standardiser, precision)
        ranges = _tile_ranges(self.shape[0], self.device.tile_rows(self.shape[1]))
        return (
            (rows, self.device.put(standardiser.for_rows(rows).apply(self.read(rows)), precision)) for rows in ranges
        )


class _Scatter:
    """Z'Z in float64 on the device, as panels of its upper triangle."""

    def __init__(self, device: Device, p: int) -> None:
        self.device, self.p = device, p
        self.panels = list(row_ranges(p, PANEL_COLUMNS * -(-p // (PANEL_COLUMNS * MOST_PANELS))))
        self.totals: list[Any] = [0.0] * len(self.panels)

    def add(self, tile: Any, squares: Any = None) -> None:
        """Given the tile's column `squares`, its products are formed in float16."""
        device, xp = self.device, self.device.xp
        if squares is not None:
            # Over its root mean square, no cell can exceed the root of the tile's height, so none overflows.
            sizes = device.cast(xp.sqrt(squares / tile.shape[0]), FLOAT32)
            tile = device.cast(tile / xp.where(sizes > 0, sizes, xp.ones_like(sizes)), FLOAT16)
            sizes = device.cast(sizes, FLOAT64)
        for number, panel in enumerate(self.panels):
            left, right = tile[:, panel].T, tile[:, panel.start :]
            if squares is None:
                self.totals[number] += device.cast(left @ right, FLOAT64)
            else:
                self.totals[number] += device.half_product(left, right) * sizes[panel, None] * sizes[panel.start :]

    def fetched(self) -> Array:
        matrix = np.empty((self.p, self.p))
        for panel, total in zip(self.panels, self.totals, strict=True):
            matrix[panel, panel.start :] = self.device.fetch(total)
            matrix[panel.start :, panel] = matrix[panel, panel.start :].T
        return matrix


def _tile_ranges(count: int, height: int) -> Iterator[slice]:
    """Each is a whole number of runs of CARRY_ROWS, or shorter than one."""
    whole = count if height <= CARRY_ROWS else count - count % CARRY_ROWS
    yield from row_ranges(whole, height)
    if whole < count:
        yield slice(whole, count)


def _runs(xp: Any, tile: Any) -> Any:
    height = min(tile.shape[0], CARRY_ROWS)
    return xp.reshape(tile, (tile.shape[0] // height, height, tile.shape[1]))


def _column_sums(device: Device, tile: Any) -> Any:
    return device.xp.sum(device.cast(device.xp.sum(_runs(device.xp, tile), axis=1), FLOAT64), axis=0)
