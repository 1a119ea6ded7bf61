"""Which format a file has."""

import pkgutil

from eigenlens.catalogue import FORMATS
from eigenlens.io.file import File
from eigenlens.io.reader import Reader


def format_of(file: File) -> type[Reader] | None:
    """None for a kind of file that is refused."""
    # Text has no mark of its own, so it takes what no other format does.
    for name in sorted(FORMATS, key=lambda name: name == "text"):
        reader: type[Reader] = pkgutil.resolve_name(FORMATS[name])
        if reader.recognises(file.head, file.own_path):
            return reader
    return None
