"""JSON values as the columns of a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.io.cells import LARGEST_EXACT, StoredNumber, is_missing, number_text
from eigenlens.io.formats.columns import table_of_columns
from eigenlens.io.limits import check_columns, check_memory
from eigenlens.io.raw_cells.layout import cleaned_texts
from eigenlens.io.table import Table, about

Column = tuple[str, Sequence[Any]]

_NUMBERS = {int, float, type(None)}


def columns_of_records(records: Sequence[dict[str, Any] | None], source: str) -> list[Column]:
    """A key that a record lacks is a missing cell."""
    filled = [record or {} for record in records]
    keys = dict.fromkeys(chain.from_iterable(filled))
    check_columns(len(keys), source)
    check_memory(16 * len(keys) * len(records), source)
    return [(key, list(map(dict.get, filled, repeat(key)))) for key in keys]


def json_table(columns: list[Column], source: str, index: Column | None = None) -> Table:
    """An index that only counts the rows is left out."""
    flat = [part for column in columns for part in _flattened(column, source)]
    nested = {name: None for name, cells in flat if not {dict, list}.isdisjoint(map(type, cells))}
    header = [as_text(name) for name, _ in flat if name not in nested]
    arrays = [_typed(cells) for name, cells in flat if name not in nested]
    is_indexed = False
    if index and not counts_rows(index[1]):
        header, arrays = [as_text(index[0]), *header], [cleaned_texts(list(map(as_text, index[1]))), *arrays]
        is_indexed = True
    table = table_of_columns(header, arrays, source, "json")
    table = replace(table, index_name=table.names[0] if is_indexed else None)
    return table.noting(Finding("read_nested_columns", about(list(map(as_text, nested))))) if nested else table


def counts_rows(keys: Sequence[Any]) -> bool:
    return all(str(key) == str(number) for number, key in enumerate(keys))


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell if cell.isascii() else cell.encode(errors="replace").decode()  # JSON can spell half a character.
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < LARGEST_EXACT):
        return StoredNumber(number_text(cell))
    return "" if cell is None else as_text(str(cell))


def _flattened(column: Column, source: str) -> Iterator[Column]:
    """Objects become the columns name.key, and vectors of one length name_0, name_1 and so on."""
    name, cells = column
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {dict}:
        for key, inner in columns_of_records(cells, source):
            yield from _flattened((f"{name}.{key}", inner), source)
    elif kinds == {list} and (length := _vector_length(cells)):
        check_memory(16 * length * len(cells), source)
        vectors = (cell or [None] * length for cell in cells)
        yield from ((f"{name}_{number}", entries) for number, entries in enumerate(zip(*vectors, strict=True)))
    else:
        yield column


def _vector_length(cells: Sequence[list[Any] | None]) -> int:
    """0 unless they are all lists of equally many numbers."""
    vectors = [cell for cell in cells if cell is not None]
    are_vectors = len(set(map(len, vectors))) == 1 and all(set(map(type, vector)) <= _NUMBERS for vector in vectors)
    return len(vectors[0]) if are_vectors else 0


def _typed(cells: Sequence[Any]) -> Array:
    """Numbers may have words such as NA among them. Any other mixture is text, until the table is retyped."""
    kinds = set(map(type, cells))
    are_ids = int in kinds and any(type(cell) is int and abs(cell) >= LARGEST_EXACT for cell in cells)
    if kinds <= _NUMBERS and not are_ids:
        return np.array(cells, np.float64)
    if kinds & {int, float} and not are_ids:
        filled = [None if isinstance(cell, str) and is_missing(cell) else cell for cell in cells]
        if set(map(type, filled)) <= _NUMBERS:
            return np.array(filled, np.float64)
    return cleaned_texts(list(map(as_text, cells)))
