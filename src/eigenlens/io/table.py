"""A table as it was read: named columns of numbers or of text, with no roles or orientation yet."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.base import row_ranges
from eigenlens.errors import InputError
from eigenlens.findings import Finding, phrase
from eigenlens.io.cells import clean_text, is_missing, number_text, parse_number
from eigenlens.io.limits import check_columns, check_memory
from eigenlens.io.names import between, range_ends, split_names
from eigenlens.stats.tables import stacked

SamplesIn = Literal["rows", "columns"]
Hint = Literal["counts", "expression", "proteins", "metabolites", "spectrum", "pixels"]

ROW_NAMES = "id"
LISTED_NAMES = 200
_MOVED_CELLS = 2**17


class NoRowsError(InputError):
    """A table with no data. Among several parts of one table, such a part can be skipped."""


def no_rows(source: str, way_out: str = "") -> NoRowsError:
    return NoRowsError(f"{source} has no rows of data. {way_out or 'Check that it was saved or exported completely.'}")


def uneven_vectors(source: str) -> InputError:
    return InputError(f"{source} has a column of vectors that are missing or differ in length. Remove those rows.")


class OddCell(NamedTuple):
    """Text in a column of numbers. `line` is its line or row in the file from 1, or 0 where that is not known."""

    row: int
    column: str
    line: int
    text: str


@dataclass(frozen=True, eq=False)
class Table:
    """`texts` holds the text columns as object arrays, "" where empty; `numbers` holds the others, in their order.

    `numbers` is a float array with NaN for gaps and odd cells, or a SciPy sparse array.
    """

    source: str
    names: list[str]
    numbers: Matrix
    texts: Mapping[str, Array] = field(default_factory=dict)
    odd_cells: Sequence[OddCell] = ()
    # Float32 would round ids and dates, so beside float32 columns the integer ones are kept here too, as float64.
    integers: Mapping[str, Array] = field(default_factory=dict)
    index_name: str | None = None  # the column that was a frame's index, and so names the rows
    unnamed: frozenset[str] = frozenset()
    decimal: str = "."
    format: str = "text"
    # What the format itself settles. In a matrix every column of numbers is a measurement.
    is_matrix: bool = False
    samples_in: SamplesIn | None = None
    is_transposed: bool = False
    hint: Hint | None = None
    row_facts: Table | None = None
    column_facts: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    display_names: Mapping[str, str] | None = None
    variable_genes: frozenset[str] = frozenset()  # the columns that AnnData's highly_variable marks
    # What a statistics package stores: the words for a numeric column's codes, and which columns it calls categories.
    value_labels: Mapping[str, Mapping[float, str]] = field(default_factory=dict)
    categories: frozenset[str] = frozenset()
    owns_numbers: bool = True
    paths: tuple[Path, ...] = ()
    sha256: str | None = None
    findings: tuple[Finding, ...] = ()

    @property
    def n_rows(self) -> int:
        return self.numbers.shape[0]

    @cached_property
    def slots(self) -> dict[str, int]:
        """The place of each numeric column in `numbers`."""
        return {name: slot for slot, name in enumerate(name for name in self.names if name not in self.texts)}

    def index_of(self, names: Sequence[str]) -> slice | Array:
        """An index that picks these among the numeric columns, without a copy if it picks them all."""
        return (
            slice(None) if list(names) == list(self.slots) else np.array([self.slots[name] for name in names], np.intp)
        )

    def find(self, wanted: str, option: str = "") -> str:
        """The column that a user means: by name, by name in any case, or by number from 1."""
        name = clean_text(str(wanted))
        if name in self.slots or name in self.texts:
            return name
        alike = [known for known in self.names if known.casefold() == name.casefold()]
        if len(alike) == 1:
            return alike[0]
        if name.isdecimal() and len(name) < 9 and 1 <= int(name) <= len(self.names):
            return self.names[int(name) - 1]
        close = get_close_matches(name, self.names[:10_000], 1)
        way_out = f"Did you mean {close[0]}?" if close else f"Its columns are {listed(self.names)}."
        raise InputError(f"{self.source} has no column {name}{f', which {option} names' if option else ''}. {way_out}")

    def find_range(self, text: str, option: str = "") -> list[str] | None:
        """The columns of a range such as q1:q20. None if the text is no range."""
        ends = range_ends(text)
        for first, last in ends:
            try:
                return between(self.names, self.find(first, option), self.find(last, option))
            except InputError:
                if len(ends) == 1 and (first in self.names or last in self.names):
                    raise
        return None

    def find_all(self, typed: str, option: str = "") -> list[str]:
        """The columns that a user means by names, numbers and ranges between commas."""
        found = []
        for part in split_names(str(typed), self.names.__contains__):
            found += [part] if part in self.names else self.find_range(part, option) or [self.find(part, option)]
        return found

    def numbers_of(self, name: str) -> Array:
        """A column of either kind as floats, with NaN where a cell is not a number."""
        if name in self.texts:
            return numbers_in(self.texts[name], self.decimal)
        if name in self.integers:
            return self.integers[name]
        column = self.numbers[:, [self.slots[name]]]
        return (column if isinstance(column, np.ndarray) else column.toarray()).ravel()

    def texts_of(self, name: str) -> Array:
        """A column of either kind as an object array of text, "" where it is empty."""
        if name in self.texts:
            return self.texts[name]
        distinct, codes = np.unique(self.numbers_of(name), return_inverse=True)
        # str() spells a float32 as it was typed: 0.1, not 0.10000000149.
        values = distinct.tolist() if distinct.dtype == np.float64 else [float(str(value)) for value in distinct]
        texts = text_array(map(number_text, values))[codes]
        for cell in self.odd_cells:
            if cell.column == name:
                texts[cell.row] = cell.text
        return texts

    def without_a_number(self, names: Iterable[str]) -> list[str]:
        """Those of these dense, numeric columns that have a gap in every row."""
        gaps = np.isnan(self.numbers[0])
        return [name for name in names if gaps[self.slots[name]] and np.isnan(self.numbers_of(name)).all()]

    def noting(self, *findings: Finding) -> Table:
        return replace(self, findings=(*self.findings, *findings))

    def take_rows(self, rows: Array) -> Table:
        """A copy of the rows at these positions."""
        place = {row: at for at, row in enumerate(rows.tolist())} if self.odd_cells else {}
        return replace(
            self,
            numbers=self.numbers[rows],
            texts={name: cells[rows] for name, cells in self.texts.items()},
            integers={name: cells[rows] for name, cells in self.integers.items()},
            odd_cells=[cell._replace(row=place[cell.row]) for cell in self.odd_cells if cell.row in place],
            row_facts=self.row_facts and self.row_facts.take_rows(rows),
            owns_numbers=True,
        )

    def take_numbers(self, names: Sequence[str]) -> tuple[Matrix, bool]:
        """Some numeric columns, and whether the array is free to be changed. This may use up the table's own array."""
        slots = np.array([self.slots[name] for name in names], np.intp)
        numbers = self.numbers
        exact = {at: self.integers[name] for at, name in enumerate(names) if name in self.integers}
        if any((np.abs(column) > 2**24).any() for column in exact.values()):
            numbers = numbers[:, slots].astype(np.float64)
            numbers[:, list(exact)] = np.column_stack(list(exact.values()))
            return numbers, True
        if np.array_equal(slots, np.arange(numbers.shape[1])):
            return numbers, self.owns_numbers
        if (
            isinstance(numbers, np.ndarray)
            and numbers.flags.f_contiguous
            and len(slots)
            and (np.diff(slots) == 1).all()
        ):
            return numbers[:, slots[0] : slots[-1] + 1], self.owns_numbers
        if not (self.owns_numbers and isinstance(numbers, np.ndarray) and numbers.flags.c_contiguous):
            return numbers[:, slots], True
        # Closing the gaps in place spares a second copy of a large file.
        packed = numbers.reshape(-1)[: self.n_rows * len(slots)].reshape(self.n_rows, len(slots))
        for rows in row_ranges(self.n_rows, _MOVED_CELLS // numbers.shape[1]):
            packed[rows] = numbers[rows].take(slots, axis=1)
        return packed, True


def text_array(cells: Iterable[str]) -> Array:
    return np.fromiter(cells, object)


def numbers_in(cells: Iterable[str], decimal: str) -> Array:
    cells = list(cells)
    values = {cell: parse_number(cell, decimal) for cell in set(cells)}
    return np.array([values[cell] for cell in cells], np.float64)


def odd_cells_in(name: str, cells: Array, numbers: Array) -> list[OddCell]:
    """The cells of a text column that did not become numbers."""
    gaps = np.flatnonzero(np.isnan(numbers)).tolist()
    return [OddCell(row, name, 0, cells[row]) for row in gaps if not is_missing(cells[row])]


def concatenate(tables: Iterable[Table]) -> Table:
    """The rows of tables with the same columns. A generator's dense numbers are let go as soon as they are copied."""
    rest: list[Table] = []
    odd_cells: list[OddCell] = []

    def numbers_of_each() -> Iterator[Matrix]:
        """Meanwhile all else is put by."""
        n_rows = 0
        for table in tables:
            odd_cells.extend(cell._replace(row=cell.row + n_rows) for cell in table.odd_cells)
            integers = {name: table.numbers_of(name) for name in (rest[0] if rest else table).integers}
            rest.append(replace(table, numbers=np.empty((0, 0)), integers=integers))
            n_rows += table.n_rows
            if isinstance(table.numbers, np.ndarray):
                check_memory(n_rows * len(table.names) * table.numbers.itemsize, table.source)
            yield table.numbers

    numbers = _stacked_in_turn(numbers_of_each())
    return replace(
        rest[0],
        numbers=numbers,
        texts=_joined_columns([table.texts for table in rest]),
        integers=_joined_columns([table.integers for table in rest]),
        odd_cells=odd_cells,
        row_facts=_joined_facts([table.row_facts for table in rest]),
        findings=tuple({repr(finding): finding for table in rest for finding in table.findings}.values()),
        owns_numbers=True,
    )


def _joined_columns(parts: list[Mapping[str, Array]]) -> dict[str, Array]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _joined_facts(parts: list[Table | None]) -> Table | None:
    """None unless every part has the same kinds of fact."""
    facts = [part for part in parts if part]
    are_alike = all((part.names, part.slots) == (facts[0].names, facts[0].slots) for part in facts)
    return concatenate(facts) if are_alike and len(facts) == len(parts) else None


def _stacked_in_turn(parts: Iterator[Matrix]) -> Matrix:
    """Sparse if any part is. Otherwise one array, which grows in place."""
    dense, n_rows = np.empty((0, 0), np.float32), 0
    for part in parts:
        if not isinstance(part, np.ndarray):
            earlier = [dense[:n_rows]] if n_rows else []
            return stacked([*earlier, part, *parts])
        start, n_rows = n_rows, n_rows + len(part)
        room = len(dense) if n_rows <= len(dense) else max(n_rows, len(dense) * 9 // 8)
        dense = dense.astype(np.result_type(dense, part), copy=False)
        dense.resize((room, part.shape[1]), refcheck=False)
        dense[start:n_rows] = part
    dense.resize((n_rows, dense.shape[1]), refcheck=False)
    return dense


def column_names(header: Sequence[str], source: str) -> tuple[list[str], frozenset[str], list[Finding]]:
    """Unique names for a header's cells, and which of them had to be made up."""
    check_columns(len(header), source)
    given = [clean_text(cell) for cell in header]
    names = [name or f"V{number}" for number, name in enumerate(given, 1)]
    if len(given) > 1 and not given[0] and given[1]:
        names[0] = ROW_NAMES if ROW_NAMES not in given else "row"
    names, repeated = made_unique(names)
    unnamed = frozenset(name for name, cell in zip(names, given, strict=True) if not cell)
    findings = [Finding("read_repeated_names", about(repeated), "problem")] if repeated else []
    return names, unnamed, findings


def made_unique(names: list[str]) -> tuple[list[str], list[str]]:
    """Later copies of a name become name_2, name_3 and so on. Also gives the names that were repeated."""
    taken = set(names)
    if len(taken) == len(names):
        return names, []
    copies: dict[str, int] = {}
    unique = []
    for name in names:
        copies[name] = copies.get(name, 0) + 1
        if copies[name] > 1:
            while f"{name}_{copies[name]}" in taken:
                copies[name] += 1
            name = f"{name}_{copies[name]}"
            taken.add(name)
        unique.append(name)
    return unique, [name for name, count in copies.items() if count > 1]


def about(names: Sequence[object], **others: object) -> dict[str, object]:
    """The parameters of a finding that lists names. A long list is cut, and `count` tells its length."""
    shown = list(names[:LISTED_NAMES])
    return {"count": len(names), "names": shown if len(names) <= LISTED_NAMES else [*shown[:7], "…"], **others}


def listed(names: Sequence[object]) -> str:
    """Names for an error message."""
    return phrase("read_list", names=list(names))
