"""Which columns of raw cells hold numbers, and with which decimal mark."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from eigenlens.errors import InputError
from eigenlens.io.cells import are_plain_numbers, decimal_evidence, holds_numbers
from eigenlens.io.raw_cells.grid import Row
from eigenlens.io.raw_cells.stored import stored_number_columns

DECIMAL_MARKS = {".": ".", ",": ",", "point": ".", "comma": ","}
_TYPED_CELLS, _FEWEST_TYPED_ROWS = 400_000, 12
_CELLS_AT_ONCE = 2_000


class ColumnTypes(NamedTuple):
    numeric: set[str]
    decimal: str
    other_marks: Mapping[str, str]  # of the columns that are written with the other one


def find_types(
    names: list[str], rows: list[Row], decimal: str | None, delimiter: str | None, source: str
) -> ColumnTypes:
    """From some of these rows. `decimal` is the user's choice."""
    step = -(-len(rows) // max(_TYPED_CELLS // len(names), _FEWEST_TYPED_ROWS))
    rows = rows[::step]
    if not (stored := stored_number_columns(rows)):
        return _types_of_texts(names, [row.cells_to_width(len(names)) for row in rows], decimal, delimiter, source)
    others = [column for column in range(len(names)) if column not in stored]
    sample = [[row.cells[column] for column in others] for row in rows]
    types = _types_of_texts([names[column] for column in others], sample, decimal, delimiter, source)
    return types._replace(numeric=types.numeric | {name for column, name in enumerate(names) if column in stored})


def _types_of_texts(
    names: list[str], sample: list[list[str]], decimal: str | None, delimiter: str | None, source: str
) -> ColumnTypes:
    numeric, unusual = _numeric_columns(names, sample)
    if decimal:
        return ColumnTypes(numeric, DECIMAL_MARKS[decimal], {})

    def columns() -> Iterator[tuple[str, Sequence[str]]]:
        return (pair for pair in zip(names, zip(*sample, strict=True), strict=True) if pair[0] in numeric)

    # Only unusual columns can prove a comma. Without one, the first proof of a point spares looking at the others.
    has_comma = any(decimal_evidence(cells)[0] == "," for cells in unusual)
    if not has_comma and any(decimal_evidence(cells)[0] for _, cells in columns()):
        return ColumnTypes(numeric, ".", {})
    return ColumnTypes(numeric, *_decimal_marks(dict(columns()), delimiter, source))


def _numeric_columns(names: list[str], rows: list[list[str]]) -> tuple[set[str], list[Sequence[str]]]:
    """Their names, and the cells of those that may not be plain. A wide table is judged many columns at a time."""
    numeric, unusual, step = set[str](), list[Sequence[str]](), max(_CELLS_AT_ONCE // len(rows), 1)
    for start in range(0, len(names), step):
        some, parts = names[start : start + step], [row[start : start + step] for row in rows]
        if len(some) > 1 and are_plain_numbers(list(chain.from_iterable(parts))):
            numeric.update(some)
            continue
        for name, cells in zip(some, zip(*parts, strict=True), strict=True):
            if holds_numbers(cells):
                numeric.add(name)
                unusual.append(cells)
    return numeric, unusual


def _decimal_marks(
    columns: Mapping[str, Sequence[str]], delimiter: str | None, source: str
) -> tuple[str, dict[str, str]]:
    """The table's decimal mark, and the columns that are written with the other one."""
    evidence = {name: decimal_evidence(cells) for name, cells in columns.items()}
    proven = {name: mark for name, (mark, _) in evidence.items() if mark}
    if proven:
        decimal = Counter(proven.values()).most_common(1)[0][0]
        return decimal, {name: mark for name, mark in proven.items() if mark != decimal}
    doubtful = {name: cell for name, (_, cell) in evidence.items() if cell}
    # Plain hundreds beside 1,234 or 1.234 suggest that the mark groups thousands.
    has_hundreds = any(re.fullmatch(r"\d{3}", cell.strip()) for name in doubtful for cell in columns[name])
    return _likelier_mark(doubtful, delimiter, source, has_hundreds=has_hundreds), {}


def _likelier_mark(doubtful: Mapping[str, str], delimiter: str | None, source: str, *, has_hundreds: bool) -> str:
    """Where nothing proves a mark. `doubtful` gives a cell with two readings for each column that has one."""
    for name, cell in doubtful.items():
        if "," in cell and delimiter == ";" and not has_hundreds:
            return ","
        is_usual = (has_hundreds and delimiter != ";") if "," in cell else not has_hundreds
        if delimiter != "," and not is_usual:
            raise InputError(
                f"{source}, column {name}: {cell} may be {cell.replace(',', '.')} with three decimals, or the whole "
                f"number {re.sub('[.,]', '', cell)}. Add --decimal point or --decimal comma."
            )
    return "."
