"""Separately stored columns, some of which may hold long integers."""

from collections.abc import Sequence

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.dense import Columns
from eigenlens.blocks.long_integers import is_long, with_last_digits


class LongColumns(Columns):
    """Columns that read as float64, with the last digits of the integers in the `long` places."""

    def __init__(self, columns: Sequence[Array], long: Sequence[int]) -> None:
        super().__init__(columns, np.dtype(np.float64))
        self.long = long

    def __getitem__(self, rows: slice | Array) -> Array:
        return with_last_digits(super().__getitem__(rows), {place: self.columns[place][rows] for place in self.long})

    def part(self, rows: slice) -> "LongColumns":
        return LongColumns([column[rows] for column in self.columns], self.long)


def exact_columns(columns: Sequence[Array], dtype: np.dtype) -> Columns:
    """The columns read as one type, without the loss of digits that a float would bring to nanosecond timestamps."""
    long = [place for place, column in enumerate(columns) if is_long(column)] if dtype.kind == "f" else []
    return LongColumns(columns, long) if long else Columns(columns, dtype)
