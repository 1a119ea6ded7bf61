"""Files as a source: `PCA(10).fit(scan("x.parquet"))`."""

import os
import warnings
from collections.abc import Iterable, Sequence

import numpy as np

from eigenlens.data.infer import vocabulary as column_words
from eigenlens.data.infer.roles import numeric_ids
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.opening import find_files, open_files
from eigenlens.io.reader import Reader
from eigenlens.io.scan import Scan
from eigenlens.io.table import Table, about, listed
from eigenlens.language import language
from eigenlens.options import FileOptions
from eigenlens.sources.capacity import byte_count

PathLike = str | os.PathLike[str]


def scan(
    path: PathLike | Iterable[PathLike],
    *,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    memory: int | str | None = None,
    layer: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
) -> Scan:
    """CSV, Parquet, .npy or .h5ad files as one table with samples in rows, read in pieces on each pass.

    Parameters
    ----------
    path
        A file, a pattern such as "part-*.parquet", a folder of Parquet files, or a list of files.
    columns, ignore
        The columns to use, or to leave out. By default all that hold or spell numbers, except a row index and ids.
    memory
        What a fit may use, in bytes or as text such as "2GB". By default half of the machine's or container's.
    layer
        The layer of an .h5ad file.
    delimiter, decimal, encoding, header
        For text, where they cannot be worked out. `header` is a line number from 1, or 0 for none.
    """
    options = FileOptions(sheet=layer, delimiter=delimiter, decimal=decimal, encoding=encoding, header=header)
    files, budget = open_files(find_files(path), options), byte_count(memory, "memory")
    ignored = {
        next((file for file in files if name in file.blank.names), files[0]).blank.find(name, "ignore")
        for name in ([ignore] if isinstance(ignore, str) else ignore)
    }
    if columns is not None:
        named = [files[0].blank.find(name, "columns") for name in ([columns] if isinstance(columns, str) else columns)]
        return Scan(files, [name for name in named if name not in ignored], budget)
    first = files[0]
    usable = {*first.numeric, *first.spellings} - first.row_names - ignored
    source = Scan(files, [name for name in first.blank.names if name in usable], budget)
    _require_no_others(files, {*source.picked, *ignored})
    ids = _ids_among(first, source.picked)
    if 0 < len(ids) < source.width:
        warnings.warn(Finding("scan_ids", about(ids)).message(language(None)), UserWarning, stacklevel=2)
        source = source.with_columns([name for name in source.picked if name not in ids])
        source.ids = ids
    if spelt := [name for name in source.picked if name in first.spellings]:
        warnings.warn(Finding("scan_text", about(spelt)).message(language(None)), UserWarning, stacklevel=2)
    return source


def _require_no_others(files: list[Reader], known: set[str]) -> None:
    for file in files[1:]:
        if others := [name for name in file.default_columns if name not in known]:
            raise InputError(
                f"{file.source} has numbers in a column named {listed(others)}, and {files[0].source} does not. "
                "Every file needs the same numeric columns: correct it, or leave the column out with ignore=[...]."
            )


def _ids_among(file: Reader, names: list[str]) -> list[str]:
    """Only likely columns are read, as each costs a Parquet reader a page and a dictionary."""
    if file.blank.is_matrix:
        return []
    likely = [name for at, name in enumerate(names) if at < 2 or column_words.ID.fullmatch(column_words.words(name))]
    try:
        numbers = file.first_numbers(likely).astype(np.float64)
    except (InputError, StopIteration):
        return []  # the first pass says what is wrong
    return numeric_ids(Table(file.source, likely, numbers, unnamed=file.blank.unnamed), names)
