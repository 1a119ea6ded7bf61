"""One file that is read in pieces: what every format offers, and the check that it has not changed."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.cells import cell_kind
from eigenlens.io.retyping import Spelling, as_numbers, find_spellings
from eigenlens.io.table import Table
from eigenlens.options import FileOptions
from eigenlens.sources.stream import PIECE_BYTES, Piece

# Ids, and text that spells numbers, are told by the first rows.
HEAD_ROWS = 1000


class ScannedFile(ABC):
    """Subclasses read only the file's head when they are made."""

    blank: Table  # its columns
    dtype: np.dtype  # of the results
    rows: int | None = None  # None until a pass has counted them
    cells: int  # about how many there are
    entries: int | None = None  # how many are stored, if sparse
    row_names: frozenset[str] = frozenset()  # numeric columns that the format marks as an index
    findings: tuple[Finding, ...] = ()  # on how it is read, beyond those of its tables
    sha256: str | None = None  # where a pass over `tables` has had every byte in hand

    def __init__(self, path: Path, options: FileOptions) -> None:
        self.path, self.source, self.options = path.absolute(), str(path), options
        self._state = self._present_state()

    @abstractmethod
    def pieces(self, names: Sequence[str], size: int) -> Iterator[Piece]:
        """These numeric columns, in pieces of about `size` bytes."""

    @abstractmethod
    def tables(self, size: int) -> Iterator[Table]:
        """Every column, text included."""

    def head(self) -> Table:
        """The first rows of the text columns, at least."""
        return self.blank

    @cached_property
    def spellings(self) -> dict[str, Spelling]:
        """The text columns whose first rows spell numbers."""
        return find_spellings(self.head()) if self.blank.texts else {}

    def without_numbers(self, names: Sequence[str]) -> list[str]:
        """Those that `pieces_of` cannot give. Codes stored as text count as numbers, if they are asked for."""
        numeric = set(self.numeric)
        if not (others := [name for name in names if name not in numeric and name not in self.spellings]):
            return []
        texts = self.head().texts
        return [name for name in others if "n" not in map(cell_kind, texts.get(name, ()))]

    def pieces_of(self, names: Sequence[str], size: int) -> Iterator[Piece]:
        """Like `pieces`, for columns that may be text."""
        return self.pieces(names, size) if set(self.numeric).issuperset(names) else self._pieces_of_tables(names, size)

    def first_rows(self, names: Sequence[str]) -> Array:
        return next(piece for piece in self.pieces_of(names, 8 * HEAD_ROWS * len(names)) if piece.rows).load()[
            :HEAD_ROWS
        ]

    def _pieces_of_tables(self, names: Sequence[str], size: int) -> Iterator[Piece]:
        wanted, start = set(names), 0
        # Parquet's booleans are text in its tables.
        spellings = {name: self.spellings.get(name, Spelling(is_truth=True)) for name in wanted & {*self.blank.texts}}

        def numbers(table: Table) -> Array:
            nonlocal start
            table = as_numbers(table, spellings)
            for cell in table.odd_cells:
                if cell.column in wanted:
                    place = f"line {cell.line}" if cell.line else f"row {start + cell.row}"
                    raise InputError(
                        f"{self.source}, {place}: {cell.text!r} in column {cell.column} is not a number. "
                        "Correct the cell, or leave the column out."
                    )
            start += table.n_rows
            return replace(table, owns_numbers=False).take_numbers(names)[0]

        return gathered(map(numbers, self.tables(size)), size)

    def checked_tables(self, size: int) -> Iterator[Table]:
        self.require_unchanged()
        try:
            yield from self.tables(size)
        except Exception:
            self.require_unchanged()
            raise
        self.require_unchanged()

    def digest(self) -> str:
        if self.sha256 is None:
            with self.path.open("rb") as file:
                self.sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        return self.sha256

    @property
    def numeric(self) -> list[str]:
        """The columns that `pieces` can give."""
        return list(self.blank.slots)

    @property
    def default_columns(self) -> list[str]:
        return [name for name in self.numeric if name not in self.row_names]

    def dtype_of(self, names: Sequence[str]) -> np.dtype:
        """Of the results for these columns."""
        return self.dtype

    def slots(self, names: Sequence[str]) -> Any:
        """An index that picks these among the numeric columns, without a copy if it picks them all."""
        known = self.blank.slots
        return slice(None) if list(names) == list(known) else np.array([known[name] for name in names], np.intp)

    def require_unchanged(self) -> None:
        if self._present_state() != self._state:
            raise InputError(
                f"{self.source} has changed since it was opened, so its passes would not agree. "
                "Wait until it has been written completely, then scan it again."
            )

    def _present_state(self) -> tuple[int, ...] | None:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


class Held:
    """The `load` of a piece that has been read already."""

    def __init__(self, values: Any) -> None:
        self.values = values

    def __call__(self) -> Any:
        return self.values


def gathered(parts: Iterable[Array], size: int) -> Iterator[Piece]:
    """A parser's batches are sized for its own cache, and would be too short to repay a sweep."""
    held: list[Array] = []
    for part in parts:
        held.append(part)
        if sum(earlier.nbytes for earlier in held) >= min(size // 2, 2 * PIECE_BYTES):
            yield _joined(held)
            held = []
    if held:
        yield _joined(held)


def _joined(parts: list[Array]) -> Piece:
    return Piece(sum(map(len, parts)), Held(parts[0]) if len(parts) == 1 else partial(np.concatenate, parts))


def even_pieces(rows: int, height: int, load: Callable[[int, int], Callable[[], Any]]) -> Iterator[Piece]:
    for start in range(0, rows, max(height, 1)):
        stop = min(start + max(height, 1), rows)
        yield Piece(stop - start, load(start, stop))
