"""The number that stands for each word of a column. A model saves it, so that new rows are read alike."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.labels import in_words
from eigenlens.data.worded.answers import Answer
from eigenlens.io.cells import MISSING_TEXT, parse_number
from eigenlens.io.table import OddCell, Table

UNSEEN = -1.0  # the code of a category that the model does not have
_NUMBER_BESIDE_A_UNIT = re.compile(r"[$€£¥￥]? ?([+-]?\d[\d.,]*)[^\d]{0,10}")


@dataclass(frozen=True)
class WordedScale:
    """The points of a rating scale."""

    points: Mapping[str, float]  # by the words of an `Answer`
    is_numbered: bool = False  # the training cells had their numbers beside the words

    for_unknown: ClassVar[float] = math.nan
    on_unknown: ClassVar[str] = "cells_off_the_scale"

    def cells(self, table: Table, name: str) -> Array:
        return table.texts_of(name)

    def number_of(self, cell: str) -> float | None:
        """NaN for no answer, and None for one that is not on the scale."""
        answer = Answer.of(cell)
        if answer.is_blank or answer.declines:
            return math.nan
        if answer.words in self.points:
            return self.points[answer.words]
        if self.is_numbered:
            return answer.number
        return answer.number if not answer.words and answer.number in self.points.values() else None


@dataclass(frozen=True)
class Categories:
    """Each is read as its position among the `names`."""

    names: tuple[str, ...]
    codes: Mapping[str, int]  # by each way to write one: its name, and its number in a file that has both

    for_unknown: ClassVar[float] = UNSEEN
    on_unknown: ClassVar[str] = "cells_of_new_categories"

    def cells(self, table: Table, name: str) -> Array:
        return in_words(table, name)

    def number_of(self, cell: str) -> float | None:
        """NaN for a missing cell, and None for another category."""
        if cell in MISSING_TEXT:
            return math.nan
        if cell in self.codes:
            return self.codes[cell]
        is_bare = cell.casefold() in ("true", "false") or parse_number(cell) is not None
        return self._by_value.get(_value_of(cell)) if is_bare else None

    @cached_property
    def _by_value(self) -> dict[float | None, int]:
        """Whether 01, True or 10 mg is read as text or as a number depends on the rest of its file."""
        pairs = {(_value_of(text), code) for text, code in self.codes.items()}
        uses = Counter(value for value, _ in pairs)
        return {value: code for value, code in pairs if value is not None and uses[value] == 1}


Wording = WordedScale | Categories


def _value_of(text: str) -> float | None:
    if match := _NUMBER_BESIDE_A_UNIT.fullmatch(text):
        return parse_number(match[1])
    return {"true": 1.0, "false": 0.0}.get(text.casefold())


def names_of(kind: type[Wording], wordings: Mapping[str, Wording]) -> list[str]:
    return [name for name, wording in wordings.items() if isinstance(wording, kind)]


def in_numbers(table: Table, wordings: Mapping[str, Wording]) -> Table:
    """The table with numbers in these columns. A word that has none becomes an odd cell."""
    if not wordings:
        return table
    result = replace(table, texts={name: cells for name, cells in table.texts.items() if name not in wordings})
    numbers = np.empty((table.n_rows, len(result.slots)), table.numbers.dtype, order="F")
    numbers[:, [result.slots[name] for name in table.slots]] = table.numbers
    odd_cells = [cell for cell in table.odd_cells if cell.column not in wordings]
    for name, wording in wordings.items():
        cells, known = wording.cells(table, name).tolist(), _Readings(wording)
        numbers[:, result.slots[name]] = np.fromiter(map(known.__getitem__, cells), np.float64, len(cells))
        if known.unknown:
            odd_cells += [OddCell(row, name, 0, cell) for row, cell in enumerate(cells) if cell in known.unknown]
    integers = {name: cells for name, cells in table.integers.items() if name not in wordings}
    return replace(result, numbers=numbers, integers=integers, odd_cells=odd_cells, owns_numbers=True)


class _Readings(dict[str, float]):
    """Reads each distinct cell once."""

    def __init__(self, wording: Wording) -> None:
        self._wording, self.unknown = wording, set[str]()

    def __missing__(self, cell: str) -> float:
        if (number := self._wording.number_of(cell)) is None:
            self.unknown.add(cell)
            number = self._wording.for_unknown
        self[cell] = float(number)
        return self[cell]
