"""For methods that pick rows by their number, and so need them in this process's memory."""

from typing import Any

from eigenlens.errors import InputError
from eigenlens.sources.base import Source
from eigenlens.sources.inputs import as_source, is_dask_collection
from eigenlens.sources.memory import DenseSource, SparseSource
from eigenlens.sources.resident import is_device_array


def on_host(source: Source) -> DenseSource | SparseSource:
    """The same table. A tensor is fetched from its device, and files are read whole if they fit."""
    source = source.gathered()
    if source.device is not None:
        from eigenlens.sources.device import DeviceSource

        if isinstance(source, DeviceSource):
            return DenseSource(source.device.fetch(source.device.cast(source.block.values, source.dtype)))
    if not isinstance(source, DenseSource | SparseSource):
        raise InputError("This method needs the rows in this machine's memory. Pass a sample of them as an array.")
    return source


def host_array(data: Any, name: str) -> Any:
    """A device array as a NumPy one, and anything else that lies in this process's memory as it is."""
    if isinstance(data, Source) or is_dask_collection(data):
        raise InputError(
            f"{name} is a {type(data).__name__} that is not in memory, which this needs. Give the file's path or a "
            "sample of the rows. For the scores of all of them, use a fitted PCA's transform."
        )
    return on_host(as_source(data)).values if is_device_array(data) and data.ndim == 2 else data  # type: ignore[union-attr]
