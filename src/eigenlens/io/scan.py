"""Finding and opening files, and reading them as one source."""

import copy
import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.errors import InputError
from eigenlens.io.byte_stream import STANDARD_INPUT, open_bytes
from eigenlens.io.formats.parquet import ParquetFile
from eigenlens.io.formats.scan_matrices import H5adFile, NpyFile
from eigenlens.io.formats.text.reader import TextFile
from eigenlens.io.reader import ScannedFile
from eigenlens.io.table import NoRowsError, listed
from eigenlens.options import FileOptions
from eigenlens.sources.capacity import memory_budget
from eigenlens.sources.inputs import require_columns
from eigenlens.sources.stream import Piece, StreamSource, piece_bytes

_BINARY: dict[bytes, type[ScannedFile]] = {b"\x93NUMPY": NpyFile, b"PAR1\x15": ParquetFile, b"\x89HDF": H5adFile}
# A task on a cluster costs more to start than one on a thread, so it is this many pieces long.
REMOTE_PIECES = 8
_READ_WHOLE = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%%MatrixMarket")


class Scan(StreamSource):
    """Some numeric columns of files that follow one another. `names` is None if the files name no columns."""

    ids: Sequence[str] = ()  # numeric columns that were left out unasked, and may still name the rows in an analysis

    def __init__(self, files: list[ScannedFile], columns: Sequence[str], memory: int | None = None) -> None:
        self.files, self.memory = files, memory
        rows = [file.rows for file in files]
        n = None if None in rows else sum(filter(None, rows))
        super().__init__(n, len(columns), files[0].dtype, sum(file.cells for file in files))
        if any(file.entries for file in files):
            self.entries = sum(file.entries or file.cells for file in files)
        self._pick(columns)

    def __repr__(self) -> str:
        more = f" and {len(self.files) - 1:,} more" if len(self.files) > 1 else ""
        rows = f"{self.shape[0]:,} rows of " if self.counted else ""
        return f"<scan of {self.files[0].source}{more}: {rows}{self.width:,} columns>"

    def pieces(self) -> Iterator[Piece]:
        size = piece_bytes(self.width, self.memory or memory_budget()) * (REMOTE_PIECES if self.workers else 1)
        for file in self.files:
            yield from file.pieces_of(self.picked, size)

    def require_unchanged(self) -> None:
        for file in self.files:
            file.require_unchanged()

    def with_columns(self, names: Sequence[str]) -> "Scan":
        require_columns(self.files[0].blank.names, names)
        picked = copy.copy(self)
        picked._pick(names)
        return picked

    def _pick(self, columns: Sequence[str]) -> None:
        first = self.files[0].blank
        if not columns:
            raise InputError(
                f"{first.source} has no column of numbers to use. Its columns are {listed(first.names)}. "
                "Check the file, and the delimiter if it is text."
            )
        for file in self.files:
            if wrong := file.without_numbers(columns):
                raise InputError(
                    f"{file.source} has no numbers in a column named {listed(wrong)}. Every file needs the same "
                    "numeric columns: correct it, or name the ones to use with columns=[...]."
                )
        if uneven := [file for file in self.files if first.unnamed and len(file.numeric) != len(self.files[0].numeric)]:
            raise InputError(
                f"{uneven[0].source} has {len(uneven[0].numeric):,} columns of numbers, and {first.source} has "
                f"{len(self.files[0].numeric):,}. Scan only files with the same columns."
            )
        self.picked, self._p = list(columns), len(columns)
        self.dtype = np.result_type(*{file.dtype_of(columns) for file in self.files})
        self.names = None if first.unnamed.issuperset(columns) else self.picked


def find_files(given: Any) -> list[Path]:
    """In the order of their names, with numbers by value: part-2 comes before part-10."""
    if not isinstance(given, str | os.PathLike):
        if not isinstance(given, Iterable) or hasattr(given, "shape") or not (names := list(given)):
            raise InputError(
                "scan takes the path of a file, a pattern, or a list of paths. Pass arrays to fit as they are."
            )
        return [path for name in names for path in find_files(name)]
    name = os.path.expanduser(given)
    if name == STANDARD_INPUT or (os.path.exists(name) and not (os.path.isfile(name) or os.path.isdir(name))):
        raise InputError("A pipe can be read only once, and a scan may need several passes. Save the data to a file.")
    if os.path.isfile(name):
        return [Path(name)]
    pattern = os.path.join(glob.escape(name), "**", "*.parquet") if os.path.isdir(name) else name
    found = [match for match in glob.glob(pattern, recursive=True) if os.path.isfile(match)]
    if os.path.isdir(name):
        # As in Arrow and Spark. _temporary holds copies of rows, and _delta_log a table's history.
        found = [match for match in found if not any(map(_is_private, Path(match).relative_to(name).parts))]
    if not found:
        kind = "Parquet file in" if os.path.isdir(name) else "file that matches" if glob.has_magic(name) else "file"
        raise InputError(f"There is no {kind} {name}. Check its name and the folder you are in.")
    found.sort(key=lambda match: [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", match))])
    return [Path(match) for match in found]


def _is_private(name: str) -> bool:
    return name.startswith("_") and "=" not in name


def format_of(path: Path) -> type[ScannedFile] | None:
    """From the first bytes. None for a file that can only be read whole."""
    with open_bytes(path) as stream:
        if stream.start.startswith(_READ_WHOLE) or (stream.is_packed and stream.start.startswith(tuple(_BINARY))):
            return None
        return next((kind for start, kind in _BINARY.items() if stream.start.startswith(start)), TextFile)


def open_files(paths: list[Path], options: FileOptions) -> list[ScannedFile]:
    """Those that have rows: a tool that writes a table in parts may leave some of them empty."""
    files = []
    for path in paths:
        if (kind := format_of(path)) is None:
            raise InputError(f"{path} cannot be read in pieces. Unpack it, or save it as CSV, Parquet, .npy or .h5ad.")
        try:
            files.append(kind(path, options))
        except NoRowsError:
            if len(paths) == 1:
                raise
    if not files:
        raise InputError(f"None of the {len(paths):,} files has a row of data. Check that they were saved completely.")
    return files
