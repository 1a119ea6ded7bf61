"""Cells that hold no plain reading: detection limits, text among numbers, infinities and codes such as -999."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.cells import limit_reading
from eigenlens.io.table import LISTED_NAMES, OddCell, Table, about

_REPORTED_COLUMNS = _REPORTED_TEXTS = 5
_CHECKED_CELLS = 2**17
_MISSING_CODES = (-999, -9999)


class OddCells:
    """Reads the text among a table's numbers, and keeps account of it over any number of batches of rows."""

    def __init__(self) -> None:
        self._missing: Counter[str] = Counter()
        self._first: dict[str, list[OddCell]] = defaultdict(list)
        self._limits: dict[str, Counter[str]] = defaultdict(Counter)
        self._examples: dict[str, dict[str, Any]] = {}

    def read(self, table: Table, names: Iterable[str], start: int = 0) -> Table:
        """The table with numbers for the detection limits in these columns. `start` rows came before it."""
        wanted = set(names) if table.odd_cells else ()
        readings = {text: limit_reading(text, table.decimal) for text in {cell.text for cell in table.odd_cells}}
        for cell in table.odd_cells:
            if cell.column not in wanted:
                continue
            if (reading := readings[cell.text]) is None:
                self._missing[cell.column] += 1
                if self._missing[cell.column] <= LISTED_NAMES + 1:
                    self._first[cell.column].append(cell._replace(row=start + cell.row))
                continue
            kind, value = reading
            self._limits[kind][cell.column] += 1
            self._examples.setdefault(kind, {"text": cell.text[:40], "value": value})
            table = table if table.owns_numbers else replace(table, numbers=table.numbers.copy(), owns_numbers=True)
            table.numbers[cell.row, table.slots[cell.column]] = value
            if cell.column in table.integers:
                table.integers[cell.column][cell.row] = value
        return table

    @property
    def findings(self) -> list[Finding]:
        findings = [
            Finding(f"cells_{kind}", about(list(columns), cells=columns.total(), **self._examples[kind]), "problem")
            for kind, columns in self._limits.items()
        ]
        for column, found in list(self._first.items())[:_REPORTED_COLUMNS]:
            texts = list(dict.fromkeys(cell.text[:40] for cell in found))[:_REPORTED_TEXTS]
            params = about([cell.line or cell.row + 1 for cell in found], column=column, texts=texts)
            code = "cells_on_lines" if found[0].line else "cells_in_rows"
            findings.append(Finding(code, params | {"count": self._missing[column]}, "problem"))
        if others := list(self._first)[_REPORTED_COLUMNS:]:
            count = sum(self._missing[column] for column in others)
            findings.append(Finding("cells_elsewhere", about(others, cells=count), "problem"))
        return findings


def finite_values(
    values: Any, owned: bool, ids: Sequence[str], names: Sequence[str], source: str
) -> tuple[Any, bool, list[Finding]]:
    """Infinities become missing cells, as they do in a text file."""
    if not isinstance(values, np.ndarray):
        if not np.isfinite(values.data).all():
            entry = int(np.argmin(np.isfinite(values.data)))
            row = int(np.searchsorted(values.indptr, entry, "right")) - 1
            raise InputError(
                f"{source}: {names[values.indices[entry]]} of sample {ids[row]} is {values.data[entry]}. "
                "A sparse matrix cannot have missing cells: replace them, or give a dense table."
            )
        return values, owned, []
    stored = values.T if values.flags.f_contiguous else values
    step = max(1, _CHECKED_CELLS // stored.shape[1])
    if not any(np.isinf(stored[start : start + step]).any() for start in range(0, len(stored), step)):
        return values, owned, []
    rows, columns = np.nonzero(np.isinf(values))
    values = values if owned else values.copy()
    values[rows, columns] = np.nan
    params = {"count": len(rows), "column": names[columns[0]], "sample": ids[rows[0]]}
    return values, True, [Finding("cells_infinite", params, "problem")]


def coded_columns(values: Array, names: Sequence[str], kept: Sequence[str]) -> tuple[list[int], list[Finding]]:
    """-999 is a missing cell in a column whose other values come nowhere near it. Its three lowest values tell."""
    lowest = np.fmin.reduce(values, axis=0)
    coded = []
    for column in np.flatnonzero(np.isin(lowest, _MISSING_CODES)).tolist():
        others = values[~np.isin(values[:, column], _MISSING_CODES), column]
        if names[column] not in kept and len(others) and not (others < -100).any():
            coded.append(column)
    if not coded:
        return [], []
    params = about([names[column] for column in coded], code=int(lowest[coded[0]]))
    return coded, [Finding("cells_coded", params, "problem")]


def without_codes(values: Array, owned: bool, coded: Sequence[int]) -> tuple[Array, bool]:
    for column in coded:
        values, owned = values if owned else values.copy(), True
        values[np.isin(values[:, column], _MISSING_CODES), column] = np.nan
    return values, owned
