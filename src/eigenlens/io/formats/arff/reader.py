"""An ARFF file's rows as a table."""

import math
import re
from array import array
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.cells import clean_text, is_missing
from eigenlens.io.file import HEAD_BYTES
from eigenlens.io.formats.arff.syntax import (
    Attribute,
    Line,
    content_lines,
    read_attributes,
    split_at_commas,
    split_at_spaces,
    unquoted,
)
from eigenlens.io.formats.decoded import DecodedReader, visible_start
from eigenlens.io.limits import check_memory
from eigenlens.io.raw_cells.layout import cleaned_texts
from eigenlens.io.table import OddCell, Table, column_names, no_rows

_WEIGHT = re.compile(r",\s*\{\s*[\d.eE+-]+\s*\}$")
_CODE = re.compile(r"-?(0|[1-9]\d{0,8})(\.\d+)?")
_CLASS_NAME = re.compile(r"class|label|target", re.IGNORECASE)
# Fewer numeric attributes than this leave nothing to analyse, unless the coded ones are the measurements.
_FEWEST_MEASUREMENTS = 2
_ROWS_BETWEEN_CHECKS = 1000


class ArffReader(DecodedReader):
    kind = "ARFF"

    @classmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        """The description of a data set, in comments, can be longer than the head."""
        lines = [line.strip() for line in visible_start(head).splitlines() if line.strip()]
        first = next((line.lower() for line in lines if not line.startswith(b"%")), b"")
        is_undecided = len(head) == HEAD_BYTES and len(lines) > 3 and b"@relation".startswith(first)
        return is_undecided or re.match(rb"@relation(\s|$)", first) is not None

    def read(self) -> Table:
        lines = content_lines(self.blocks())
        attributes = read_attributes(lines, self.source)
        if (first := next(lines, None)) is None:
            raise no_rows(self.source)
        kind = _SparseRows if first.text.startswith("{") else _DenseRows
        table = kind(attributes, self.source).read(chain([first], lines))
        return table.noting(*self.findings)


class _Rows:
    """What dense and sparse rows share. A nominal attribute whose levels are all numbers is a column of numbers."""

    def __init__(self, attributes: list[Attribute], source: str) -> None:
        self.attributes, self.source = attributes, source
        self.names, self.unnamed, self.findings = column_names([each.name for each in attributes], source)
        self.categories = _categories(attributes)
        self.numeric = [at for at, each in enumerate(attributes) if each.type == "numeric" or _is_coded(each)]
        self.numbers = array("d")
        self.odd_cells: list[OddCell] = []
        self.n_rows = 0

    def _unweighted(self, lines: Iterator[Line]) -> Iterator[Line]:
        """It also counts the rows, and watches the memory."""
        has_weights = False
        for line in lines:
            if line.text.endswith("}") and (weight := _WEIGHT.search(line.text)):
                line, has_weights = Line(line.number, line.text[: weight.start()].rstrip()), True
            yield line
            self.n_rows += 1
            if self.n_rows % _ROWS_BETWEEN_CHECKS == 0:
                check_memory(8 * (len(self.numbers) + self.n_rows * (len(self.names) - len(self.numeric))), self.source)
        if has_weights:
            self.findings.append(Finding("read_weights_ignored", level="problem"))

    def _number(self, value: str, column: int, line: Line) -> float:
        text = unquoted(value)
        try:
            if "_" not in text:
                return float(text)
        except ValueError:
            pass
        if not is_missing(text):
            self.odd_cells.append(OddCell(self.n_rows, self.names[column], line.number, clean_text(text)))
        return math.nan

    def _sparse_values(self, line: Line) -> dict[int, str]:
        if not (line.text.startswith("{") and line.text.endswith("}")):
            raise InputError(
                f"{self.source}, line {line.number}: a sparse row must be in braces. "
                "Correct it, or, if the file is cut short, copy it again."
            )
        words = split_at_spaces(line.text[1:-1])
        places = [int(word) if word.isdecimal() and len(word) < 10 else len(self.names) for word in words[::2]]
        if len(words) % 2 or max(places, default=0) >= len(self.names) or len(set(places)) < len(places):
            raise InputError(
                f"{self.source}, line {line.number}: a sparse row lists pairs of an attribute's number, from 0 to "
                f"{len(self.names) - 1:,}, and its value. Correct the row."
            )
        return dict(zip(places, words[1::2], strict=True))


class _DenseRows(_Rows):
    def read(self, lines: Iterator[Line]) -> Table:
        texts: dict[int, list[str]] = {at: [] for at in sorted(set(range(len(self.names))) - set(self.numeric))}
        for line in self._unweighted(lines):
            values = self._values(line)
            self.numbers.extend(self._numbers(values, line))
            for at, cells in texts.items():
                cells.append(unquoted(values[at]))
        return Table(
            self.source,
            self.names,
            np.frombuffer(self.numbers).reshape(self.n_rows, len(self.numeric)),
            {self.names[at]: cleaned_texts(cells) for at, cells in texts.items()},
            self.odd_cells,
            unnamed=self.unnamed,
            format="arff",
            categories=frozenset(self.names[at] for at in self.categories),
            findings=tuple(self.findings),
        )

    def _values(self, line: Line) -> list[str]:
        if line.text.startswith("{"):
            given = self._sparse_values(line)
            return [given.get(at, _omitted_value(each)) for at, each in enumerate(self.attributes)]
        values = split_at_commas(line.text)
        if len(values) == len(self.names) or len(values := split_at_spaces(line.text)) == len(self.names):
            return values
        raise InputError(
            f"{self.source}, line {line.number}: the row has {len(values):,} values for {len(self.names):,} "
            "attributes. Write ? for a missing value. If the file is cut short, copy it again."
        )

    def _numbers(self, values: list[str], line: Line) -> list[float]:
        try:
            if "_" not in line.text:
                return [float(values[at]) for at in self.numeric]
        except ValueError:
            pass
        return [self._number(values[at], at, line) for at in self.numeric]


class _SparseRows(_Rows):
    def read(self, lines: Iterator[Line]) -> Table:
        """A sparse matrix of the measurements, with the other attributes as facts about its rows."""
        from scipy.sparse import csr_array

        self.numeric = [at for at in self.numeric if at not in self.categories]
        slots = {at: slot for slot, at in enumerate(self.numeric)}
        texts: dict[int, list[str]] = {at: [] for at in range(len(self.names)) if at not in slots}
        omitted = {at: _omitted_value(each) for at, each in enumerate(self.attributes)}
        omitted = {at: value for at, value in omitted.items() if at in texts or value != "0"}
        indices, row_starts = array("q"), [0]
        for line in self._unweighted(lines):
            for at, value in (omitted | self._sparse_values(line)).items():
                if at in texts:
                    texts[at].append(unquoted(value))
                else:
                    indices.append(slots[at])
                    self.numbers.append(self._number(value, at, line))
            row_starts.append(len(indices))
        numbers = csr_array((np.array(self.numbers), np.array(indices), row_starts), shape=(self.n_rows, len(slots)))
        numbers.sort_indices()
        facts = {self.names[at]: cleaned_texts(cells) for at, cells in texts.items()}
        is_complete = bool(np.isfinite(numbers.data).all())
        if not is_complete:  # Only a dense table can have gaps.
            check_memory(8 * self.n_rows * len(slots), self.source)
        return Table(
            self.source,
            [self.names[at] for at in self.numeric],
            numbers if is_complete else numbers.toarray(),
            odd_cells=self.odd_cells,
            format="arff",
            is_matrix=True,
            row_facts=Table(self.source, list(facts), np.empty((self.n_rows, 0)), facts) if facts else None,
            findings=tuple(self.findings),
        )


def _omitted_value(attribute: Attribute) -> str:
    """What a sparse row means by leaving it out."""
    if attribute.levels:
        return attribute.levels[0]
    return "0" if attribute.type == "numeric" else "?"


def _is_coded(attribute: Attribute) -> bool:
    return bool(attribute.levels) and all(map(_CODE.fullmatch, attribute.levels))


def _categories(attributes: list[Attribute]) -> set[int]:
    """The places of the coded attributes, or only that of the class if the others are all there is to measure."""
    coded = {at for at, attribute in enumerate(attributes) if _is_coded(attribute)}
    if sum(attribute.type == "numeric" for attribute in attributes) >= _FEWEST_MEASUREMENTS:
        return coded
    classes = {at for at in coded if _CLASS_NAME.fullmatch(attributes[at].name)}
    last = len(attributes) - 1  # which is the class by custom
    is_unlike = all(attribute.levels != attributes[last].levels for attribute in attributes[:last])
    return classes or (coded & {last} if is_unlike else set())
