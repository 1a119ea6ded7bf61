"""A frame's separately stored columns, some of which may hold long integers."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.long_integers import is_long, with_last_digits


class SeparateColumns:
    """Columns that read like an array without being copied into one."""

    def __init__(self, columns: Sequence[Array], dtype: np.dtype) -> None:
        self.columns, self.dtype = columns, dtype
        self.shape = (len(columns[0]), len(columns))

    def __getitem__(self, rows: slice | Array) -> Array:
        stacked = np.concatenate([column[rows] for column in self.columns], dtype=self.dtype)
        return stacked.reshape(self.shape[1], -1).T

    @cached_property
    def starts(self) -> Array | None:
        """How many cells each column lies from the first, if all are runs of this type."""
        if not all(
            column.dtype == self.dtype and column.flags.forc and column.flags.aligned for column in self.columns
        ):
            return None
        addresses = np.array([column.__array_interface__["data"][0] for column in self.columns], np.intp)
        return (addresses - addresses[0]) // self.dtype.itemsize

    def part(self, rows: slice) -> "SeparateColumns":
        return SeparateColumns([column[rows] for column in self.columns], self.dtype)


class LongColumns(SeparateColumns):
    """Columns that read as float64, with the last digits of the integers in the `long` places."""

    def __init__(self, columns: Sequence[Array], long: Sequence[int]) -> None:
        super().__init__(columns, np.dtype(np.float64))
        self.long = long

    def __getitem__(self, rows: slice | Array) -> Array:
        return with_last_digits(super().__getitem__(rows), {place: self.columns[place][rows] for place in self.long})

    def part(self, rows: slice) -> "LongColumns":
        return LongColumns([column[rows] for column in self.columns], self.long)


def exact_columns(columns: Sequence[Array], dtype: np.dtype) -> SeparateColumns:
    """The columns read as one type, without the loss of digits that a float would bring to nanosecond timestamps."""
    long = [place for place, column in enumerate(columns) if is_long(column)] if dtype.kind == "f" else []
    return LongColumns(columns, long) if long else SeparateColumns(columns, dtype)
