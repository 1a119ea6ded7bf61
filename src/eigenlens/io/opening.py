"""From names to readers. A file's format is told from its first bytes, not from its name."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from eigenlens.errors import InputError
from eigenlens.io.file import STANDARD_INPUT, File, Progress, open_bytes
from eigenlens.io.formats.choice import format_of
from eigenlens.io.formats.parquet.folders import live_files, partition_keys
from eigenlens.io.formats.refused import refusal
from eigenlens.io.reader import Reader
from eigenlens.io.table import NoRowsError, no_rows
from eigenlens.options import FileOptions


@contextmanager
def opened(path: Path, options: FileOptions, progress: Progress | None = None) -> Iterator[Reader]:
    """The reader of a file or a pipe, which stays open meanwhile."""
    with open_bytes(path, progress) as stream:
        file = File(path, stream)
        if (reader := format_of(file)) is None:
            raise InputError(f"{file.source} {refusal(file.head)}.")
        yield reader(file, options)


def open_file(path: Path, options: FileOptions) -> Reader:
    """The reader of a file on disk, which needs no closing. Only the first bytes have been read."""
    with opened(path, options) as reader:
        return reader


def open_files(paths: list[Path], options: FileOptions) -> list[Reader]:
    """Readers to stream, of the files that have rows: a tool that writes a table in parts may leave some empty."""
    readers = []
    for path, keys in zip(paths, partition_keys(paths), strict=True):
        reader = open_file(path, options)
        reader.folder_keys, reader.has_siblings = keys, len(paths) > 1
        if not reader.can_stream:
            raise InputError(f"{path} cannot be read in pieces. Unpack it, or save it as CSV, Parquet, .npy or .h5ad.")
        try:
            if not reader.blank.names:
                raise no_rows(reader.source)
            readers.append(reader)
        except NoRowsError:
            if len(paths) == 1:
                raise
    if not readers:
        raise InputError(f"None of the {len(paths):,} files has a row of data. Check that they were saved completely.")
    return readers


def find_files(given: object) -> list[Path]:
    """The files that a path, a pattern, a folder of Parquet files or a list of those stands for."""
    if isinstance(given, str | os.PathLike):
        return _files_named(os.path.expanduser(given))
    if not isinstance(given, Iterable) or hasattr(given, "shape") or not (names := list(given)):
        raise InputError(
            "scan takes the path of a file, a pattern, or a list of paths. Pass arrays to fit as they are."
        )
    return [
        path for name in [name for name in names if not _is_finder_file(name)] or names for path in find_files(name)
    ]


def _is_finder_file(name: object) -> bool:
    """macOS keeps a file's attributes in ._NAME on other systems' disks, and pathlib's patterns match it."""
    return isinstance(name, str | os.PathLike) and Path(name).name.startswith("._")


def _files_named(name: str) -> list[Path]:
    if name != STANDARD_INPUT and os.path.isfile(name):
        return [Path(name)]
    if name != STANDARD_INPUT and os.path.isdir(name):
        found, kind = live_files(_parquet_files_in(name), Path(name)), "Parquet file in"
    elif name == STANDARD_INPUT or os.path.exists(name):
        raise InputError("A pipe can be read only once, and a scan may need several passes. Save the data to a file.")
    else:
        found, kind = live_files(_matches(name)), "file that matches" if glob.has_magic(name) else "file"
    if not found:
        raise InputError(f"There is no {kind} {name}. Check its name and the folder you are in.")
    return found


def _parquet_files_in(folder: str) -> list[Path]:
    """As in Arrow and Spark, without the private ones: _temporary holds copies of rows, and _delta_log a history."""
    found = _matches(os.path.join(glob.escape(folder), "**", "*.parquet"))
    return [path for path in found if not any(map(_is_private, path.relative_to(folder).parts))]


def _is_private(name: str) -> bool:
    return name.startswith("_") and "=" not in name


def _matches(pattern: str) -> list[Path]:
    """In the order of their names, with numbers by value: part-2 comes before part-10."""
    found = [
        match for match in glob.glob(pattern, recursive=True) if os.path.isfile(match) and not _is_finder_file(match)
    ]
    found.sort(key=lambda match: [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", match))])
    return [Path(match) for match in found]
