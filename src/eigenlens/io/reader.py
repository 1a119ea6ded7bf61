"""What a format has to write, and what it then gets for nothing."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import IO, ClassVar, NamedTuple

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.cells import NUMBER, cell_kind
from eigenlens.io.file import File, damage_reported
from eigenlens.io.pieces import gathered
from eigenlens.io.raw_cells.later_tables import OTHER_TABLES
from eigenlens.io.retyping import Spelling, as_numbers, find_spellings
from eigenlens.io.table import Table, concatenate, no_rows
from eigenlens.language import language
from eigenlens.options import FileOptions
from eigenlens.sources.stream import PIECE_BYTES, Piece, checked_around

# Ids, and text that spells numbers, are told by the first rows.
HEAD_ROWS = 1000
HEAD_BYTES = 2**20
# Of a format that cannot tell its size. It is on the low side, so that a file is rather streamed than held.
STORED_CELL_BYTES = 4


class Extent(NamedTuple):
    """How large a table is, before a pass over it."""

    rows: int
    cells: int
    entries: int | None = None  # how many cells are stored, if it is sparse
    is_exact: bool = False


class Reader(ABC):
    """One file of one format, for whole and streamed reading alike. Making one reads nothing.

    A format writes `recognises` and `batches`. All else follows from those, and is overridden only for speed.
    """

    kind: ClassVar[str] = "a table"  # ends the message "x cannot be read as ..."
    findings: tuple[Finding, ...] = ()  # on the file as a whole, beyond those of its batches; final after a pass

    def __init__(self, file: File, options: FileOptions) -> None:
        self.file, self.options = file, options
        self.source, self.path = file.source, file.path
        self._counted_rows: int | None = None
        # Of one part of a table: what folders such as site=north say of its rows, and whether there are other parts.
        self.folder_keys: Mapping[str, str] = {}
        self.has_siblings = False

    @classmethod
    @abstractmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        """Whether a file that starts with these bytes is of this format. Standard input has no path."""

    @abstractmethod
    def batches(self, size: int) -> Iterator[Table]:
        """All the rows, in tables of about `size` bytes with the same columns. Each counts its rows from 0."""

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The unpacked file. Whatever goes wrong while it is open is reported as damage to it."""
        with damage_reported(self.source, self.kind), self.file.open() as file:
            yield file

    def read(self) -> Table:
        """All the rows in one table. It takes one pass, as a pipe allows no more."""
        table = concatenate(self._batches_from_first_row(PIECE_BYTES))
        return replace(table, findings=(*self.findings, *table.findings))

    # The rest serves streaming.

    @property
    def can_stream(self) -> bool:
        """Whether it can be read many times over, without being held. `open` holds all of a compressed file."""
        return self.file.is_seekable

    def checked_batches(self, size: int) -> Iterator[Table]:
        """One pass over the batches, of which a later one may have findings and no rows.

        It fails if the file is not as it was when it was opened.
        """
        n_rows = 0
        with checked_around(self.require_unchanged):
            for table in self._batches_from_first_row(size):
                n_rows += table.n_rows
                yield table
        self._counted_rows = n_rows

    def require_unchanged(self) -> None:
        self.file.require_unchanged()

    def digest(self) -> str:
        return self.file.digest()

    @cached_property
    def head(self) -> Table:
        """The first rows."""
        return next(self._batches_from_first_row(HEAD_BYTES))

    @cached_property
    def blank(self) -> Table:
        """The columns, as a table with no rows."""
        return self.head.take_rows(np.arange(0))

    @cached_property
    def extent(self) -> Extent:
        width, first = len(self.blank.names), self.head.numbers
        is_dense = isinstance(first, np.ndarray)
        stored_in_a_row = width if is_dense else max(first.size / self.head.n_rows, 1)
        rows = max(int(self.file.stored_bytes / (STORED_CELL_BYTES * stored_in_a_row)), 1)
        return Extent(rows, rows * width, None if is_dense else int(rows * stored_in_a_row))

    @property
    def n_rows(self) -> int | None:
        """None until the file states it, or `checked_batches` has counted them."""
        return self.extent.rows if self.extent.is_exact else self._counted_rows

    @property
    def dtype(self) -> np.dtype:
        """Of the numbers in its batches."""
        return self.blank.numbers.dtype

    def dtype_of(self, names: Sequence[str]) -> np.dtype:
        """Of the results for these columns."""
        return self.dtype

    @property
    def numeric(self) -> list[str]:
        """The columns that are stored as numbers."""
        return list(self.blank.slots)

    @property
    def row_names(self) -> frozenset[str]:
        """The columns that the format marks as an index."""
        return frozenset()

    @property
    def default_columns(self) -> list[str]:
        row_names = self.row_names
        return [name for name in self.numeric if name not in row_names]

    @cached_property
    def first_texts(self) -> Mapping[str, Array]:
        """The first cells of each text column."""
        return self.head.texts

    def first_numbers(self, names: Sequence[str]) -> Array:
        """The first rows of these columns."""
        head = as_numbers(self.head, self.spellings)
        return np.column_stack([head.numbers_of(name)[:HEAD_ROWS] for name in names])

    @cached_property
    def spellings(self) -> dict[str, Spelling]:
        """The text columns whose first rows spell numbers."""
        return find_spellings(replace(self.blank, texts=self.first_texts)) if self.blank.texts else {}

    def without_numbers(self, names: Sequence[str]) -> list[str]:
        """Those that `pieces` cannot give. Codes stored as text count as numbers, if they are asked for."""
        numeric = set(self.numeric)
        others = [name for name in names if name not in numeric and name not in self.spellings]
        return [name for name in others if NUMBER not in map(cell_kind, self.first_texts.get(name, ()))]

    def pieces(self, names: Sequence[str], size: int) -> Iterator[Piece]:
        """These columns as numbers, in pieces of about `size` bytes.

        These pieces are read here, in turn. A format that can leave the reading to `Piece.load` has it done by many
        threads or workers at once.
        """
        return gathered(self._numbers(names, size), size)

    def _numbers(self, names: Sequence[str], size: int) -> Iterator[Matrix]:
        wanted, start = set(names), 0
        # Booleans are text in a table.
        spellings = {name: self.spellings.get(name, Spelling(is_truth=True)) for name in wanted & {*self.blank.texts}}
        for batch in self.batches(size):
            table = as_numbers(batch, spellings)
            if cell := next((cell for cell in table.odd_cells if cell.column in wanted), None):
                place = f"line {cell.line}" if cell.line else f"row {start + cell.row}"
                raise InputError(
                    f"{self.source}, {place}: {cell.text!r} in column {cell.column} is not a number. "
                    "Correct the cell, or leave the column out."
                )
            start += table.n_rows
            yield replace(table, owns_numbers=False).take_numbers(names)[0]
        self._warn_of_unread_rows()

    def _warn_of_unread_rows(self) -> None:
        """A scan has no findings to show. An analysis has, and takes them from `checked_batches` first."""
        for finding in self.findings if self._counted_rows is None else ():
            if finding.code == OTHER_TABLES and finding.level == "problem":
                warnings.warn(finding.message(language(None)), UserWarning, stacklevel=1)

    def _batches_from_first_row(self, size: int) -> Iterator[Table]:
        """The batches, or the error that none has a row. A later one may have only findings, as of footnotes."""
        is_empty = True
        for table in self.batches(size):
            is_empty = is_empty and not table.n_rows
            if not is_empty:
                yield table
        if is_empty:
            raise no_rows(self.source)


class WholeReader(Reader):
    """A format that gives no row before all of the file is in memory. It writes `read` in place of `batches`."""

    @abstractmethod
    def read(self) -> Table: ...

    def batches(self, size: int) -> Iterator[Table]:
        yield self.read()

    @property
    def can_stream(self) -> bool:
        return False
