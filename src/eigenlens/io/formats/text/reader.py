"""A text table, in pieces of rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64
from eigenlens.io.byte_stream import open_bytes
from eigenlens.io.formats.text.delimited import DelimitedText, Head
from eigenlens.io.reader import HEAD_ROWS, ScannedFile
from eigenlens.io.retyping import as_numbers
from eigenlens.io.table import ROW_NAMES, Table
from eigenlens.options import FileOptions
from eigenlens.sources.stream import Piece

# Gzip shrinks a table of measurements to between a half and a fifth.
PACKING = 4


class TextFile(ScannedFile):
    _head: Head | None = None

    def __init__(self, path: Path, options: FileOptions) -> None:
        super().__init__(path, options)
        with self._opened() as (stream, text):
            self._head, self.blank, self.dtype = text.head, text.head.batch, FLOAT64
            self.findings = text.findings
        with open_bytes(self.path) as stream:
            start = stream.read(2**20)
        size = self.path.stat().st_size * (PACKING if stream.is_packed else 1)
        lines = max(start.count(b"\n"), start.count(b"\r"), 1)
        self.cells = size * lines // max(len(start), 1) * len(self.blank.names)
        first = self.blank.names[0]
        self.row_names = frozenset([first] if first == ROW_NAMES and first in self.blank.unnamed else [])

    def pieces(self, names: Sequence[str], size: int) -> Iterator[Piece]:
        return self._pieces_of_tables(names, size)

    def first_rows(self, names: Sequence[str]) -> Array:
        head = as_numbers(self.blank, self.spellings)
        return np.column_stack([head.numbers_of(name)[:HEAD_ROWS] for name in names])

    def tables(self, size: int) -> Iterator[Table]:
        with self._opened() as (stream, text):
            yield from text.batches()
            self.sha256, self.findings = stream.sha256, text.findings

    @contextmanager
    def _opened(self) -> Iterator[tuple[Any, DelimitedText]]:
        with open_bytes(self.path) as stream:
            stream.source = self.source
            yield stream, DelimitedText(stream, self.options, self._head)
