"""The batch and the kept variables of each row, read as numbers.

A variable is a `Label`, which is the quickest, or anything with one value for each row.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import phrase
from eigenlens.stats.labels import Label


class Categories(NamedTuple):
    """The levels that some row has, in natural order, and each row's position among them."""

    levels: tuple[str, ...]
    codes: Array

    @classmethod
    def of(cls, values: object, name: str, n_rows: int) -> Self:
        distinct, codes = _distinct_values(values, name, n_rows)
        is_used = np.bincount(codes, minlength=len(distinct)) > 0
        labels = [label_of(value) for value in distinct]
        _refuse_gaps(np.array([not label for label in labels], bool)[codes], name)
        levels = tuple(sorted({label for label, used in zip(labels, is_used, strict=True) if used}, key=_natural))
        return cls(levels, _positions(labels, levels)[codes])

    def codes_among(self, known: tuple[str, ...], name: str) -> Array:
        """Each row's position among the levels that a fit saw. Another level is refused."""
        if unknown := sorted(set(self.levels) - set(known)):
            raise InputError(phrase("combat_unknown_level", name=name, unknown=unknown, known=known))
        return _positions(self.levels, known)[self.codes]


@dataclass(frozen=True)
class Covariate:
    """A kept variable: categories if it has `levels`, otherwise a quantity."""

    name: str
    levels: tuple[str, ...] = ()
    centre: float = 0.0
    span: float = 1.0

    @classmethod
    def of(cls, name: str, values: object, n_rows: int) -> Self:
        is_category = values.is_category if isinstance(values, Label) else np.asarray(values).dtype.kind != "f"
        if is_category:
            return cls(name, Categories.of(values, name, n_rows).levels)
        numbers = _numbers_of(values, name, n_rows)
        return cls(name, centre=float(np.median(numbers)), span=float(np.ptp(numbers)) or 1.0)

    @property
    def n_columns(self) -> int:
        return len(self.levels) - 1 if self.levels else 1

    def read(self, keep: Mapping[str, object], n_rows: int) -> Array:
        """One number for each row: the code of its level, or its quantity near the scale of 1."""
        if self.levels:
            return Categories.of(keep[self.name], self.name, n_rows).codes_among(self.levels, self.name)
        return (_numbers_of(keep[self.name], self.name, n_rows) - self.centre) / self.span

    def columns(self, numbers: Array) -> Array:
        """What `read` gave, as columns of a design matrix. The first level has none."""
        return numbers[:, None] == np.arange(1, len(self.levels)) if self.levels else numbers[:, None]


def label_of(value: object) -> str:
    """A category's name, the same whether a reader gave 2, 2.0 or "2". Empty for a missing value."""
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return ""
        return str(int(value)) if float(value).is_integer() else str(value)
    text = str(value).strip()
    return "" if value is None or text in ("<NA>", "NaT") else text


def _natural(label: str) -> tuple[float, str]:
    """A key that sorts 2 before 10, and numbers before words."""
    return len(label) if label.isdigit() else np.inf, label


def _positions(labels: Sequence[str], levels: tuple[str, ...]) -> Array:
    position = {level: code for code, level in enumerate(levels)}
    # Small codes save memory on a long table, and NumPy sorts them in linear time.
    return np.array([position.get(label, 0) for label in labels], np.min_scalar_type(len(levels)))


def _distinct_values(values: object, name: str, n_rows: int) -> tuple[Sequence[object], Array]:
    """The values that may occur, and each row's position among them."""
    column = _one_per_row(values, name, n_rows)
    if isinstance(values, Label) and values.levels is not None:
        return [*values.levels, None], np.nan_to_num(column, nan=len(values.levels)).astype(np.intp)
    if column.dtype.kind in "biuf":
        numbers, codes = np.unique(column, return_inverse=True)
        return numbers.tolist(), codes
    cells = column.tolist()
    position = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    return list(position), np.fromiter(map(position.__getitem__, cells), np.intp, n_rows)


def _one_per_row(values: object, name: str, n_rows: int) -> Array:
    cells = values.values if isinstance(values, Label) else values
    column = np.asarray(cells, dtype=None if isinstance(cells, np.ndarray) else object)
    if column.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"{name} has shape {column.shape}, but the table has {n_rows:,} rows. "
            "Give one value for each sample, and put the samples in rows."
        )
    return column.ravel()


def _numbers_of(values: object, name: str, n_rows: int) -> Array:
    column = _one_per_row(values.decoded() if isinstance(values, Label) else values, name, n_rows)
    try:
        numbers = column.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} was kept as a quantity, so it needs a number in every row: {error}.") from error
    _refuse_gaps(~np.isfinite(numbers), name)
    return numbers


def _refuse_gaps(is_gap: Array, name: str) -> None:
    if is_gap.any():
        raise InputError(phrase("combat_label_gaps", name=name, rows=(np.flatnonzero(is_gap) + 1).tolist()))
