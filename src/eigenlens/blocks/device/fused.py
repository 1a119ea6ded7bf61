"""Large CUDA tensors, swept by Triton kernels. Array operations would each read and write the whole table."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.backend import Device
from eigenlens.blocks.base import FLOAT16, FLOAT32, FLOAT64, SweepRequest
from eigenlens.blocks.device.block import DeviceBlock
from eigenlens.blocks.standardiser import Standardiser

# Below this many cells, a pass is too short to repay loading Triton.
FUSED_CELLS = 2**26
AXES_IN_A_GROUP = 64
# Tile shapes, measured on an H100.
BACK_RUN_ROWS = 2048
STAGE = {"run": 256, "height": 16, "width": 128}
PROJECT = {
    FLOAT32: {"height": 128, "width": 32, "num_warps": 4},
    FLOAT64: {"height": 128, "width": 16, "num_warps": 4},
}
PROJECT_BACK = {
    FLOAT32: {"height": 32, "width": 128, "num_warps": 4},
    FLOAT64: {"height": 16, "width": 128, "num_warps": 4},
}


def block_for(values: Any, device: Device) -> DeviceBlock:
    """The quickest kind of block for an array on its device."""
    large = values.shape[0] * values.shape[1] >= FUSED_CELLS
    fused = large and device.rough_precision == FLOAT16 and values.is_floating_point() and _kernels_run(device)
    return (FusedBlock if fused else DeviceBlock)(values, device)


@cache
def _kernels_run(device: Device) -> bool:
    """Triton comes with torch only on Linux, and needs a C compiler, which slim containers lack."""
    try:
        block = FusedBlock(device.put(np.ones((16, 16)), FLOAT32), device)
        block.sweep(Standardiser.about(np.zeros(16)), SweepRequest(FLOAT32, axes=np.eye(16)))
    except Exception:
        return False
    return True


class FusedBlock(DeviceBlock):
    """The kernels know no row factors, so a weighted pass takes array operations."""

    def _summed_tiles(self, standardiser: Standardiser, precision: np.dtype, weights: Any) -> Iterator[tuple[Any, Any]]:
        from eigenlens.blocks.device.fused_kernels import stage

        if standardiser.row_factors is not None:
            yield from super()._summed_tiles(standardiser, precision, weights)
            return
        p = self.shape[1]
        for rows, table in self._tables(standardiser, FLOAT32 if precision == FLOAT16 else precision):
            m = rows.stop - rows.start
            runs = -(-m // STAGE["run"])
            tile, sums = self.device.empty((m, p), precision), self.device.empty((runs, 2, p), FLOAT64)
            with self.device.current():
                stage[runs * -(-p // STAGE["width"]),](*table, weights, tile, sums, standardiser.by_row, **STAGE)
            yield tile, sums.sum(0)

    def _products(
        self, standardiser: Standardiser, precision: np.dtype, axes: Array, back: bool
    ) -> Iterator[tuple[slice, Any, Any]]:
        from eigenlens.blocks.device.fused_kernels import project, project_back

        if standardiser.row_factors is not None:
            yield from super()._products(standardiser, precision, axes, back)
            return
        device, (k, p), run = self.device, axes.shape, BACK_RUN_ROWS
        precision = precision if device.is_short(self.values) else FLOAT64
        groups = max(1, -(-k // AXES_IN_A_GROUP))
        padded = device.zeros((groups * AXES_IN_A_GROUP, p), precision)
        padded[:k] = device.put(axes, precision)
        shared = {"by_row": standardiser.by_row, "group": AXES_IN_A_GROUP}
        forth_tile, back_tile = PROJECT[precision], PROJECT_BACK[precision]
        # No copy of a tile is made here, so it may be as much taller as its scores are narrower.
        for rows, table in self._tables(standardiser, precision, min(max(p // (2 * len(padded)), 1), 8)):
            m, total = rows.stop - rows.start, 0.0
            scores = device.empty((m, len(padded)), precision)
            with device.current():
                programs = groups * -(-m // forth_tile["height"])
                project[programs,](*table, padded, len(padded), scores, **shared, **forth_tile)
                if back:
                    parts = device.empty((-(-m // run), len(padded), p), precision)
                    programs = groups * len(parts) * -(-p // back_tile["width"])
                    project_back[programs,](*table, scores, len(padded), parts, run=run, **shared, **back_tile)
                    total = device.cast(parts[:, :k], FLOAT64).sum(0)
            yield rows, scores[:, :k], total

    def _tables(
        self, standardiser: Standardiser, precision: np.dtype, taller: int = 1
    ) -> Iterator[tuple[slice, tuple[Any, ...]]]:
        """For each tile, the arguments that every kernel starts with."""
        working = precision if self.device.is_short(self.values) else FLOAT64
        terms = self.device.put(np.array(standardiser.rounded(working)[:3]))
        for rows in self._tile_ranges(taller):
            raw, own = self.values[rows], terms[:, rows] if standardiser.by_row else terms
            yield rows, (raw, *raw.shape, *raw.stride(), own, terms.shape[1])
