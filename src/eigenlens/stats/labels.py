"""A column that describes the rows without entering the fit."""

from collections.abc import Iterable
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
