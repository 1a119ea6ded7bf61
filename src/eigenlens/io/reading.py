"""A file or an object as one Table."""

import os
from dataclasses import replace
from pathlib import Path

from eigenlens.io.byte_stream import STANDARD_INPUT, Progress
from eigenlens.io.convert.objects import object_table
from eigenlens.io.formats.matrix_market import matrix_in
from eigenlens.io.opening import opened
from eigenlens.io.retyping import retyped
from eigenlens.io.table import Table, no_rows
from eigenlens.options import FileOptions


def read_table(
    data: object, options: FileOptions | None = None, progress: Progress | None = None, *, name: str = "the data"
) -> Table:
    """`data` is a path, "-" for standard input, or a frame, array or AnnData, which messages call `name`."""
    options = options or FileOptions()
    if isinstance(data, str | os.PathLike):
        table = _read_file(Path(os.path.expanduser(data)), options, progress)
    else:
        table = object_table(data, name, options.sheet)
    if not table.n_rows or not table.names:
        raise no_rows(table.source)
    return retyped(table)


def _read_file(path: Path, options: FileOptions, progress: Progress | None) -> Table:
    if str(path) != STANDARD_INPUT and os.path.isdir(path):
        path = matrix_in(path)
    with opened(path, options, progress) as reader:
        table = reader.read()
        paths = table.paths if reader.file.is_standard_input else (path, *table.paths)
        return replace(table, paths=paths, sha256=table.sha256 or reader.digest())
