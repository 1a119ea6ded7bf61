"""Batches from a table whose rows are the samples."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch, RowNumbers, items_at
from eigenlens.data.cells import Cells
from eigenlens.data.infer.keys import joined_key
from eigenlens.data.interpretation import Interpretation
from eigenlens.data.labels import category_label, column_label, in_words
from eigenlens.findings import Finding
from eigenlens.io.table import Table, about, made_unique, numbers_in
from eigenlens.stats.labels import Label


class SamplesInRows:
    """Reads any rows of a table as the rows in hand were understood."""

    def __init__(self, understood: Interpretation) -> None:
        self.understood, self._schema = understood, understood.schema
        self.features = list(understood.needs.features or understood.columns)

    def sample(self, places: Array, cells: Cells, *, renames_repeats: bool) -> tuple[Batch, list[Finding]]:
        """The rows in hand. This may use up their table's numbers."""
        table, roles, findings = self.understood.table, self.understood.roles, self.understood.findings
        labels = {
            name: column_label(table, name, is_category=roles.is_category.get(name)) for name in roles.named("label")
        }
        batch = self.batch(table, places, cells)

        ids = batch.sample_ids
        unique, repeated = (ids, []) if roles.id is None else made_unique(list(ids))
        if roles.key and self._schema.id_name:  # the user's, whose columns must stay as they are
            repeated, renames_repeats = made_unique(list(ids))[1], False
        if repeated:
            code = "role_repeated_ids" if renames_repeats else "streamed_repeated_ids"
            findings.append(Finding(code, about(repeated), "problem"))
        findings += map(_on_skipped, table.column_facts)
        if facts := table.row_facts:
            if replaced := [name for name in facts.names if name in labels]:
                findings.append(Finding("sheet_replaces", about(replaced)))
            labels |= {name: column_label(facts, name) for name in facts.names}
        shown = table.display_names and [table.display_names.get(name, name) for name in self.understood.columns]
        ids = unique if renames_repeats else ids
        return replace(batch, sample_ids=ids, labels=labels, display_names=shown or None), findings

    def batch(self, table: Table, places: Array, cells: Cells | None, features: Array | None = None) -> Batch:
        """The values and ids of some rows. Without `cells` to keep account, they must all be plain numbers."""
        columns, names = self.understood.columns, self.features
        if features is not None:
            columns, names = items_at(columns, features), items_at(names, features)
        ids = self._ids(table, places)
        if cells:
            table = cells.read_text(cells.note_unknown(table, self._schema.wordings), columns, int(places[0]))
        values, owned = table.take_numbers(columns)
        schema = replace(self._schema, source=table.source)
        batch = Batch(
            values=values, places=places, sample_ids=ids, feature_names=names, schema=schema, owns_values=owned
        )
        return cells.without_infinities(batch) if cells else batch

    def _ids(self, table: Table, places: Array) -> Sequence[str]:
        numbers = RowNumbers(places)
        if self._schema.key:
            return joined_key(table, self._schema.key)
        if self._schema.id_name is None:
            return numbers
        written = table.texts_of(self._schema.id_name).tolist()
        return written if all(written) else [cell or numbers[row] for row, cell in enumerate(written)]


def _on_skipped(row: str) -> Finding:
    """A row with no name of its own goes by its line."""
    if numbered := re.fullmatch(r"line (\d+)", row):
        return Finding("read_line_skipped", {"line": int(numbered[1])})
    return Finding("read_row_skipped", {"name": row})


def label_like(like: Label, table: Table) -> Label:
    """A label of the rows in hand, in other rows of their table. It is of the same kind, whatever those hold."""
    name, table = like.name, _home_of(like.name, table)
    if like.is_category:
        return category_label(name, in_words(table, name))
    return column_label(table, name, is_category=False)


def whole_label(parts: list[Label], in_hand: Table) -> Label:
    """From what `label_like` gave for every batch. Codes and years run upward, as they do in a table that is held."""
    label = Label.joined(parts)
    if label.levels is None or label.name in _home_of(label.name, in_hand).texts:
        return label
    rising = items_at(label.levels, np.argsort(numbers_in(label.levels, "."), kind="stable"))
    return Label.joined([Label(label.name, np.empty(0), tuple(rising)), label])


def _home_of(label: str, table: Table) -> Table:
    return table.row_facts if table.row_facts and label in table.row_facts.names else table
