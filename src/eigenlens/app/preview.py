"""The first rows as they were read, and how the table was understood."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from eigenlens.analysis.parts.data import DataPart
from eigenlens.app.shelf import Shelf
from eigenlens.data.batch import Schema
from eigenlens.data.rows import Rows
from eigenlens.errors import InputError
from eigenlens.io.file import Progress
from eigenlens.io.opening import open_file
from eigenlens.io.table import Table
from eigenlens.options import FileOptions

SHOWN_ROWS = 5
FIRST_COLUMNS, LAST_COLUMNS = 100, 20  # ids and labels stand at a table's edges
LONGEST_CELL = 60
STREAMED_BYTES = 2**20


class Preview:
    """It watches one analysis, and keeps what it has seen even if that fails."""

    def __init__(self, data: str, shelf: Shelf) -> None:
        self.labels: list[str] = []
        self._path, self._shelf = Path(data), shelf
        self._head: Table | None = None
        self._n_rows: int | None = None
        self._schema: Schema | None = None

    def read(self, path: Path, options: FileOptions, progress: Progress | None) -> Table:
        table = self._shelf.read(path, options, progress)
        if path == self._path and self._head is None:
            self._head, self._n_rows = _head_of(table), table.n_rows
        return table

    def opened(self, rows: Rows) -> Rows:
        self._schema, self.labels = rows.sample.schema, list(rows.sample.labels)
        return rows

    def described(self, options: FileOptions, data: DataPart | None) -> dict[str, object]:
        """`data` is that of the result, if there is one."""
        if self._head is None and self._schema:  # the file was read in pieces
            with suppress(InputError):
                self._head = _head_of(next(iter(open_file(self._path, options).batches(STREAMED_BYTES))))
        understood = data or self._schema
        return {
            "table": self._head and self._table(self._head),
            "sheets": _sheets(self._head) if self._head else [],
            "labels": list(data.labels) if data else self.labels,
            "decided": {
                "samples_in": understood and understood.samples_in,
                "recipe": data and data.recipe,
                "scale": data and data.scale,
            },
        }

    def _table(self, head: Table) -> dict[str, object]:
        # The roles of a long table that was made wide are those of other columns.
        roles = self._schema.roles if self._schema and not self._schema.pivot else {}
        names = dict.fromkeys([*head.names[:FIRST_COLUMNS], *head.names[-LAST_COLUMNS:]])
        columns = [
            {"name": name, "role": roles.get(name), "cells": [cell[:LONGEST_CELL] for cell in head.texts_of(name)]}
            for name in names
        ]
        return {"columns": columns, "n_rows": self._n_rows, "n_columns": len(head.names)}


def _head_of(table: Table) -> Table:
    return table.take_rows(np.arange(min(SHOWN_ROWS, table.n_rows)))


def _sheets(table: Table) -> list[str]:
    """The one that was read, and then the file's others."""
    for finding in table.findings:
        if finding.code in ("read_sheet", "read_table", "read_array"):
            return [finding.params.get("sheet") or finding.params["name"], *finding.params["others"]]
    return []
