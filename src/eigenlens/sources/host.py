"""For methods that pick rows by their number, and so need them in this process's memory."""

from eigenlens.errors import InputError
from eigenlens.sources.base import Source
from eigenlens.sources.memory import DenseSource, SparseSource


def on_host(source: Source) -> DenseSource | SparseSource:
    """The same table. A tensor is fetched from its device, and files are read whole if they fit."""
    source = source.gathered()
    if source.device is not None and hasattr(source, "block"):
        device = source.device
        return DenseSource(device.fetch(device.cast(source.block.values, source.dtype)))
    if not isinstance(source, DenseSource | SparseSource):
        raise InputError("This method needs the rows in this machine's memory. Pass a sample of them as an array.")
    return source
