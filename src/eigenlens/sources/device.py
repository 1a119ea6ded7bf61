"""Arrays that lie on a device, and host data that is sent through one."""

from collections.abc import Callable
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.backend import Device
from eigenlens.blocks.base import FLOAT32, FLOAT64, Block, SweepRequest
from eigenlens.blocks.dense import DenseBlock
from eigenlens.blocks.device.fused import block_for
from eigenlens.blocks.device.uploaded import UploadedBlock
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import InputError
from eigenlens.sources.base import Source, T
from eigenlens.sources.checks import check_layout
from eigenlens.sources.memory import DenseSource, MemorySource
from eigenlens.sources.stream import StreamSource
from eigenlens.threads import as_lane, thread_count


class DeviceSource(Source):
    """One block. Its scores are an array of the same library, on the same device."""

    resident = True
    device: Device

    def __init__(self, values: Any, device: Device) -> None:
        self.block, self.device = block_for(values, device), device
        self.shape, self.dtype = self.block.shape, FLOAT32 if device.is_short(values) else FLOAT64

    @classmethod
    def of(cls, values: Any) -> "DeviceSource":
        device = Device.of(values)
        if device.is_torch:
            if str(values.layout) != "torch.strided":
                raise InputError("A sparse tensor cannot be used. Pass a SciPy sparse matrix, or call .to_dense().")
            values = values.detach()
        is_complex = device.xp.isdtype(values.dtype, "complex floating")
        check_layout(tuple(values.shape), np.dtype(complex if is_complex else float))
        return cls(values, device)

    def fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        return function(self.block)

    def transposed(self) -> Source:
        return DeviceSource(self.block.values.T, self.device)

    def like_scores(self, values: Array) -> Any:
        return self.device.put(values)

    def scores(self, standardiser: Standardiser, axes: Array) -> Any:
        device, dtype = self.device, np.promote_types(self.dtype, axes.dtype)
        xp = device.xp
        scores = device.empty((self.shape[0], len(axes)), dtype)
        with np.errstate(invalid="ignore", over="ignore"):
            self.block.sweep(standardiser, SweepRequest(dtype, axes=axes, scores=scores))
            if not (len(axes) and xp.all(xp.isfinite(scores[:, 0]))):
                self.block.reach(standardiser.origin, np.arange(self.width))
        return scores


class ThroughDevice(Source):
    """Host rows whose arithmetic is done on a device. Their scores come back to the host."""

    device: Device

    def __init__(self, host: Source, device: Device) -> None:
        self.host, self.device, self.width = host, device, host.width
        self.dtype, self.names, self.memory, self.resident = host.dtype, host.names, host.memory, host.resident

    @property
    def shape(self) -> tuple[int, int]:  # type: ignore[override]
        return self.host.shape

    @property
    def counted(self) -> bool:  # type: ignore[override]
        return self.host.counted

    def fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        if isinstance(self.host, DenseSource):
            return function(self._whole)
        one_at_a_time = Lock()  # the reading threads would each hold their own tiles on the device
        threads = thread_count()

        def on_device(block: Block) -> T:
            with one_at_a_time, as_lane(threads):  # the others wait, so their threads may copy for the upload
                return function(UploadedBlock(block, self.device))

        return self.host.fold(on_device, merge)

    @cached_property
    def _whole(self) -> UploadedBlock:
        """A table in memory is sent only once if there is room. The tiles, and so the results, are the same."""
        assert isinstance(self.host, DenseSource)
        size = self.shape[0] * self.shape[1] * self.dtype.itemsize
        return UploadedBlock(DenseBlock(self.host.values), self.device, keep=2 * size < self.device.free_bytes)

    def gathered(self) -> Source:
        return ThroughDevice(self.host.gathered(), self.device)

    def transposed(self) -> Source:
        return ThroughDevice(self.host.transposed(), self.device)


def through_device(source: Source, name: object) -> Source:
    """The source with its arithmetic on the named torch device."""
    if source.device is not None:
        if source.device.is_torch and source.device == Device.named(name):
            return source
        raise InputError(
            f"The array lies on {source.device.where}, not on the torch device {name!r}, and is fitted where it "
            "lies. Move it yourself, or leave device out."
        )
    if str(name) == "cpu":
        return source
    if source.entries is not None:
        raise InputError("Sparse data is not sent to a device, which would make it dense. Leave device out.")
    if not isinstance(source, MemorySource | StreamSource):
        raise InputError(
            "device applies to arrays, frames and files. Dask computes where its chunks lie: leave it out."
        )
    return ThroughDevice(source, Device.named(name))
