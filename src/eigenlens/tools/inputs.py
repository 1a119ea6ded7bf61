"""Which files a tool's command reads, and so must never write."""

from pathlib import Path

from eigenlens.io.write.outputs import PathLike
from eigenlens.options import OptionGroup


def files_read(data: PathLike, options: OptionGroup) -> list[PathLike]:
    """The data, and every path among the tool's own options."""
    return [data, *(value for value in options.chosen().values() if isinstance(value, Path))]
