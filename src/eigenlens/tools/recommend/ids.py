"""Users' and items' ids, which are whole numbers or text, and the rows that they stand for."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.stats.combat.variables import label_of

Id = int | str
IdT = TypeVar("IdT", bound=Id)

UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class Ids:
    """Sorted, so that the order of the ratings does not matter. 7, 7.0 and "7" are the same id."""

    values: Array

    @classmethod
    def of(cls, ids: ArrayLike, what: str) -> tuple["Ids", Array]:
        """The distinct ids, and the row of each one given."""
        column = _column(ids, what)
        if column.dtype.kind in "iu":
            values, rows = np.unique(column, return_inverse=True)
            return cls(values), rows
        cells = column.tolist()
        labels = {cell: label_of(cell) for cell in set(cells)}
        if "" in labels.values():
            first = next(at for at, cell in enumerate(cells) if not labels[cell])
            raise InputError(f"Rating {first + 1} (counting from 1) has no {what} id. Fill it in, or drop that row.")
        known = cls(np.array(sorted(set(labels.values())), object))
        return known, known.rows(column, what)

    def __len__(self) -> int:
        return len(self.values)

    def rows(self, ids: ArrayLike, what: str) -> Array:
        """Each id's row, or UNKNOWN."""
        column = _column(ids, what)
        if column.dtype.kind in "iu" and column.dtype.kind == self.values.dtype.kind:
            rows = np.searchsorted(self.values, column).clip(max=len(self) - 1)
            return np.where(self.values[rows] == column, rows, UNKNOWN)
        cells = column.tolist()
        row_of = {cell: self._row_of_label.get(label_of(cell), UNKNOWN) for cell in set(cells)}
        return np.fromiter(map(row_of.__getitem__, cells), np.intp, len(cells))

    def row(self, id: Id, what: str) -> int:
        """The row of one id, or UNKNOWN."""
        return int(self.rows([id], what)[0])

    def titles(self, names: Mapping[IdT, str]) -> list[str]:
        """What to call each id: its name if it has one."""
        titles = list(map(str, self.values.tolist()))
        for row, name in zip(self.rows(np.array([*names.keys()], object), "item"), dict(names).values(), strict=True):
            if row != UNKNOWN and label_of(name):
                titles[row] = label_of(name)
        return titles

    @cached_property
    def _row_of_label(self) -> dict[str, int]:
        return {str(value): row for row, value in enumerate(self.values.tolist())}


def first_few(ids: Array) -> str:
    """Some ids to show in an error."""
    return ", ".join(map(str, ids[:3]))


def _column(ids: ArrayLike, what: str) -> Array:
    """The ids as integers if all are whole numbers, and otherwise as objects."""
    column = np.atleast_1d(np.asarray(ids, dtype=None if hasattr(ids, "dtype") else object))
    if column.ndim != 1:
        raise InputError(f"The {what} ids have shape {column.shape}. Give one id for each rating.")
    if column.dtype.kind == "O" and all(issubclass(kind, int | np.integer) for kind in set(map(type, column))):
        return column.astype(np.int64) if np.abs(column).max(initial=0) < 2**63 else column
    if column.dtype.kind == "f" and (np.abs(column) < 2**53).all() and (column % 1 == 0).all():
        return column.astype(np.int64)
    return column if column.dtype.kind in "iu" else column.astype(object, copy=False)
