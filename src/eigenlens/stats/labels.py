"""A column that describes the rows without entering the fit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from eigenlens.arrays import Array


@dataclass(frozen=True, eq=False)
class Label:
    """A category (`values` index `levels`) or a quantity (`levels` is None). Values are float64, NaN where missing."""

    name: str
    values: Array
    levels: tuple[str, ...] | None = None

    @classmethod
    def category(cls, name: str, cells: Iterable[object]) -> "Label":
        """Levels in order of first appearance. None and NaN are missing."""
        index: dict[object, int] = {}
        codes = [np.nan if cell is None or cell != cell else index.setdefault(cell, len(index)) for cell in cells]
        return cls(name, np.array(codes, np.float64), tuple(map(str, index)))

    @classmethod
    def quantity(cls, name: str, cells: Iterable[float]) -> "Label":
        return cls(name, np.asarray(cells, np.float64))

    @classmethod
    def joined(cls, parts: Sequence["Label"]) -> "Label":
        """One label from those of consecutive rows. Levels are in the order in which the parts first have them."""
        if parts[0].levels is None:
            return cls(parts[0].name, np.concatenate([part.values for part in parts]))
        index: dict[str, int] = {}
        values = []
        for part in parts:
            codes = [index.setdefault(level, len(index)) for level in part.levels or ()]
            values.append(np.array([*codes, np.nan])[np.nan_to_num(part.values, nan=-1).astype(np.intp)])
        return cls(parts[0].name, np.concatenate(values), tuple(index))

    @property
    def is_category(self) -> bool:
        return self.levels is not None

    def decoded(self) -> Array:
        """Floats for a quantity; for a category an object array of text, with None where missing."""
        if self.levels is None:
            return self.values
        return np.array([*self.levels, None], object)[np.nan_to_num(self.values, nan=-1).astype(np.intp)]

    def take(self, rows: Array | slice) -> "Label":
        return replace(self, values=self.values[rows])

    def without_empty_levels(self) -> "Label":
        """With only the levels that some row has, in their order."""
        if self.levels is None:
            return self
        known = ~np.isnan(self.values)
        is_used = np.bincount(self.values[known].astype(np.intp), minlength=len(self.levels)) > 0
        values = self.values.copy()
        values[known] = (np.cumsum(is_used) - 1)[values[known].astype(np.intp)]
        return replace(self, values=values, levels=tuple(compress(self.levels, is_used)))
