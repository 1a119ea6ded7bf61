"""Cells that hold no plain reading: detection limits, text among numbers and infinities."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.worded.wording import Wording
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.cells import limit_reading
from eigenlens.io.table import LISTED_NAMES, OddCell, Table, about

LARGEST = np.float64(1e140)  # variances are squares, and must themselves fit in a float
_REPORTED_COLUMNS = _REPORTED_TEXTS = 5
_LONGEST_TEXT = 40
_CHECKED_CELLS = 2**17


class Cells:
    """Reads such cells, and keeps account of them over any number of batches."""

    def __init__(self) -> None:
        self._unread: Counter[str] = Counter()
        self._first_unread: dict[str, list[OddCell]] = defaultdict(list)
        self._limits: dict[str, Counter[str]] = defaultdict(Counter)
        self._first_limits: dict[str, dict[str, str | float]] = {}
        self._unknown: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)  # by code, then column and word
        self._infinite = 0
        self._first_infinite: dict[str, str] = {}

    def note_unknown(self, table: Table, wordings: Mapping[str, Wording]) -> Table:
        """The table without the odd cells of these columns: words that have no number."""
        if not (wordings and table.odd_cells):
            return table
        for cell in table.odd_cells:
            if cell.column in wordings:
                self._unknown[wordings[cell.column].on_unknown][cell.column, cell.text[:_LONGEST_TEXT]] += 1
        return replace(table, odd_cells=[cell for cell in table.odd_cells if cell.column not in wordings])

    def read_text(self, table: Table, columns: Sequence[str], start: int = 0) -> Table:
        """The table with numbers for the detection limits in these columns. `start` rows came before it."""
        wanted = set(columns) if table.odd_cells else ()
        readings = {text: limit_reading(text, table.decimal) for text in {cell.text for cell in table.odd_cells}}
        for cell in table.odd_cells:
            if cell.column not in wanted:
                continue
            if (reading := readings[cell.text]) is None:
                self._unread[cell.column] += 1
                if self._unread[cell.column] <= LISTED_NAMES + 1:
                    self._first_unread[cell.column].append(cell._replace(row=start + cell.row))
                continue
            kind, value = reading
            self._limits[kind][cell.column] += 1
            self._first_limits.setdefault(kind, {"text": cell.text[:_LONGEST_TEXT], "value": value})
            table = table if table.owns_numbers else replace(table, numbers=table.numbers.copy(), owns_numbers=True)
            table.numbers[cell.row, table.slots[cell.column]] = value
            if cell.column in table.integers:
                table.integers[cell.column][cell.row] = value
        return table

    def without_infinities(self, batch: Batch) -> Batch:
        """They become missing cells, as they do in a text file."""
        if batch.is_sparse:
            cells = batch.stored_cells
            if not np.isfinite([cells.min(initial=0), cells.max(initial=0)]).all():
                raise InputError(
                    f"{batch.first_cell(~np.isfinite(cells))}. "
                    "A sparse matrix cannot have missing cells: replace them, or give a dense table."
                )
            return batch
        if not _has_infinity(batch.values):
            return batch
        rows, columns = np.nonzero(np.isinf(batch.values))
        values = batch.values if batch.owns_values else batch.values.copy()
        values[rows, columns] = np.nan
        if not self._infinite:
            self._first_infinite = {"column": batch.feature_names[columns[0]], "sample": batch.sample_ids[rows[0]]}
        self._infinite += len(rows)
        return batch.with_values(values)

    @property
    def findings(self) -> list[Finding]:
        findings = [
            Finding(f"cells_{kind}", about(list(columns), cells=columns.total(), **self._first_limits[kind]), "problem")
            for kind, columns in self._limits.items()
        ]
        for column, cells in list(self._first_unread.items())[:_REPORTED_COLUMNS]:
            texts = list(dict.fromkeys(cell.text[:_LONGEST_TEXT] for cell in cells))[:_REPORTED_TEXTS]
            params = about([cell.line or cell.row + 1 for cell in cells], column=column, texts=texts)
            code = "cells_on_lines" if cells[0].line else "cells_in_rows"
            findings.append(Finding(code, params | {"count": self._unread[column]}, "problem"))
        if others := list(self._first_unread)[_REPORTED_COLUMNS:]:
            count = sum(self._unread[column] for column in others)
            findings.append(Finding("cells_elsewhere", about(others, cells=count), "problem"))
        for code, words in self._unknown.items():
            names = [f"{column} = {word}" for column, word in sorted(words)]
            findings.append(Finding(code, about(names, cells=words.total()), "problem"))
        if self._infinite:
            findings.append(Finding("cells_infinite", {"count": self._infinite, **self._first_infinite}, "problem"))
        return findings


def _has_infinity(values: Array) -> bool:
    """A cache's worth at a time, which spares a mask as large as the table."""
    stored = values.T if values.flags.f_contiguous else values
    step = max(1, _CHECKED_CELLS // stored.shape[1])
    return any(np.isinf(stored[start : start + step]).any() for start in range(0, len(stored), step))
