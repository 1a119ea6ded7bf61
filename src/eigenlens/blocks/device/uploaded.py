"""Host rows whose arithmetic is done on a device."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.backend import Device
from eigenlens.blocks.base import Block, result_dtype
from eigenlens.blocks.device.block import DeviceBlock
from eigenlens.blocks.standardiser import Standardiser, outruns_float64


class UploadedBlock(DeviceBlock):
    """Tiles are sent to the device as they are needed. With `keep`, they stay there for later passes."""

    def __init__(self, host: Block, device: Device, keep: bool = False) -> None:
        self.host, self.device, self.first_row, self.shape = host, device, host.first_row, host.shape
        self.sample = host.read(slice(0, 1))
        self.kept: dict[tuple[int, int], Any] | None = {} if keep else None

    def read(self, rows: slice | Array) -> Array:
        return self.host.read(rows)

    def _raw(self, rows: slice) -> Any:
        place = rows.start, rows.stop
        if self.kept and place in self.kept:
            return self.kept[place]
        raw = self.device.upload(self.host.read(rows), result_dtype(self.sample.dtype))
        if self.kept is not None:
            self.kept[place] = raw
        return raw

    def _tile_rows(self) -> int:
        """The shortest: the table may be far larger than the device, and the upload sets the pace."""
        return self.device.tile_rows(1, self.shape[1])

    def _tiles(
        self, standardiser: Standardiser, precision: np.dtype, first: slice | None = None
    ) -> Iterator[tuple[slice, Any]]:
        if not outruns_float64(self.sample):
            return super()._tiles(standardiser, precision, first)
        return (
            (rows, self.device.upload(standardiser.for_rows(rows).apply(self.read(rows)), precision))
            for rows in ([first] if first else self._tile_ranges())
        )
