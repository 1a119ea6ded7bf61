"""A workbook's rows. Their numbers are written as text only where something looks at them, which few are."""

import datetime
import math
import operator
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import overload

from eigenlens.io.cells import StoredNumber, number_text
from eigenlens.io.raw_cells.grid import Row

_NUMBERS = frozenset({int, float})


class StoredCells(Sequence[str]):
    __slots__ = ("values",)

    def __init__(self, values: list[object]) -> None:
        self.values = values

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[str]:
        return map(_as_text, self.values)

    @overload
    def __getitem__(self, at: int) -> str: ...
    @overload
    def __getitem__(self, at: slice) -> list[str]: ...
    def __getitem__(self, at: int | slice) -> str | list[str]:
        return list(map(_as_text, self.values[at])) if isinstance(at, slice) else _as_text(self.values[at])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | StoredCells) and len(self) == len(other) and all(map(operator.eq, self, other))


class StoredRow(Row):
    __slots__ = ()
    cells: StoredCells

    @property
    def is_blank(self) -> bool:
        return _NUMBERS.isdisjoint(map(type, self.cells.values)) and super().is_blank

    @property
    def is_comment(self) -> bool:
        return self.cells.values != [] and isinstance(self.cells.values[0], str) and super().is_comment

    def plain_numbers(self, is_numeric: list[bool], decimal: str) -> list[float] | None:
        values: list = list(compress(self.cells.values, is_numeric))
        if _NUMBERS.issuperset(map(type, values)):
            return values if math.isfinite(sum(values)) else None
        return [math.nan if value == "" else value for value in values] if _are_numbers_or_gaps(values) else None


def stored_number_columns(rows: Sequence[Row]) -> set[int]:
    """Those that hold nothing but a workbook's numbers and empty cells."""
    columns = zip(*(row.cells.values for row in rows if isinstance(row, StoredRow)), strict=True)
    return {at for at, values in enumerate(columns) if _are_numbers_or_gaps(values)}


def _are_numbers_or_gaps(values: Sequence) -> bool:
    kinds, filled = set(map(type, values)), list(filter(None, values))
    return kinds <= {*_NUMBERS, str} and _NUMBERS.issuperset(map(type, filled)) and math.isfinite(sum(filled))


def _as_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return StoredNumber(number_text(cell))
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return str(cell).upper() if isinstance(cell, bool) else str(getattr(cell, "value", cell))
