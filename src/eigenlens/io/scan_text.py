"""A text table, in pieces of rows."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64
from eigenlens.errors import InputError
from eigenlens.io.byte_stream import open_bytes
from eigenlens.io.delimited import DelimitedText
from eigenlens.io.scan_file import ScannedFile
from eigenlens.io.table import ROW_NAMES, FileOptions, Table
from eigenlens.sources.stream import PIECE_BYTES, Piece

# Gzip shrinks a table of measurements to between a half and a fifth.
PACKING = 4


class TextFile(ScannedFile):
    def __init__(self, path: Path, options: FileOptions) -> None:
        super().__init__(path, options)
        with self._opened() as (stream, text):
            self.blank, self.dtype = next(text.batches()), FLOAT64
            self.findings = text.findings
        with open_bytes(self.path) as stream:
            start = stream.read(2**20)
        size = self.path.stat().st_size * (PACKING if stream.is_packed else 1)
        lines = max(start.count(b"\n"), start.count(b"\r"), 1)
        self.cells = size * lines // max(len(start), 1) * len(self.blank.names)
        first = self.blank.names[0]
        self.row_names = frozenset([first] if first == ROW_NAMES and first in self.blank.unnamed else [])

    def pieces(self, names: Sequence[str], size: int) -> Iterator[Piece]:
        wanted, slots = set(names), self.slots(names)

        def numbers(table: Table) -> Array:
            for cell in table.odd_cells:
                if cell.column in wanted:
                    raise InputError(
                        f"{self.source}, line {cell.line}: {cell.text!r} in column {cell.column} is not a number. "
                        "Correct the cell, or leave the column out."
                    )
            return table.numbers[:, slots]

        return _gathered(map(numbers, self.tables(size)), min(size // 2, 2 * PIECE_BYTES))

    def tables(self, size: int) -> Iterator[Table]:
        with self._opened() as (stream, text):
            yield from text.batches()
            self.sha256, self.findings = stream.sha256, text.findings

    @contextmanager
    def _opened(self) -> Iterator[tuple[Any, DelimitedText]]:
        with open_bytes(self.path) as stream:
            stream.source = self.source
            yield stream, DelimitedText(stream, self.options)


def _gathered(parts: Iterable[Array], size: int) -> Iterator[Piece]:
    """The parser's batches are sized for its own cache, and would be too short to repay a sweep."""
    held: list[Array] = []
    for part in parts:
        held.append(part)
        if sum(earlier.nbytes for earlier in held) >= size:
            yield Piece(sum(map(len, held)), partial(np.concatenate, held))
            held = []
    if held:
        yield Piece(sum(map(len, held)), partial(np.concatenate, held))
