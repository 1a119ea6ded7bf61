"""Files as one source for the engine."""

import copy
from collections.abc import Iterator, Sequence

import numpy as np

from eigenlens.errors import InputError
from eigenlens.io.reader import Reader
from eigenlens.io.table import listed
from eigenlens.sources.capacity import memory_budget
from eigenlens.sources.checks import require_columns
from eigenlens.sources.stream import Piece, StreamSource, piece_bytes

# A task on a cluster costs more to start than one on a thread, so it is this many pieces long.
REMOTE_PIECES = 8


class Scan(StreamSource):
    """Some numeric columns of files that follow one another. `names` is None if the files name no columns."""

    ids: Sequence[str] = ()  # numeric columns that were left out unasked, and may still name the rows in an analysis

    def __init__(self, files: list[Reader], columns: Sequence[str], memory: int | None = None) -> None:
        self.files, self.memory = files, memory
        rows = [file.n_rows for file in files]
        n = None if None in rows else sum(filter(None, rows))
        super().__init__(n, len(columns), files[0].dtype, sum(file.extent.cells for file in files))
        if any(file.extent.entries for file in files):
            self.entries = sum(file.extent.entries or file.extent.cells for file in files)
        self._pick(columns)

    def __repr__(self) -> str:
        more = f" and {len(self.files) - 1:,} more" if len(self.files) > 1 else ""
        rows = f"{self.shape[0]:,} rows of " if self.counted else ""
        return f"<scan of {self.files[0].source}{more}: {rows}{self.width:,} columns>"

    def pieces(self) -> Iterator[Piece]:
        size = piece_bytes(self.width, self.memory or memory_budget()) * (REMOTE_PIECES if self.workers else 1)
        for file in self.files:
            yield from file.pieces(self.picked, size)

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
        self.picked, self.width = list(columns), len(columns)
        self.dtype = np.result_type(*{file.dtype_of(columns) for file in self.files})
        self.names = None if first.unnamed.issuperset(columns) else self.picked
