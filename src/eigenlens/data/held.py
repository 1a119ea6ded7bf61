"""A table that is read whole."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.data.batch import Batch, RowNumbers
from eigenlens.data.cells import Cells
from eigenlens.data.interpretation import NO_NEEDS, Interpretation, Joined, Needs, interpret
from eigenlens.data.long_table import find_pivot, pivoted
from eigenlens.data.matrix import refuse_matrix
from eigenlens.data.rows import HeldRows
from eigenlens.data.sample_sheet import read_sheet
from eigenlens.data.samples_in_columns import SamplesInColumns
from eigenlens.data.samples_in_rows import SamplesInRows
from eigenlens.findings import Finding
from eigenlens.io.reading import read_table
from eigenlens.io.table import Table, made_unique
from eigenlens.options import Reading
from eigenlens.progress import Progress, silent

if TYPE_CHECKING:
    import pandas


def read_rows(data: object, options: Reading, needs: Needs = NO_NEEDS, progress: Progress = silent) -> HeldRows:
    """`data` is a path, "-" for standard input, a frame, an array, a sparse array or AnnData."""
    progress("step_reading")
    rows = rows_of_table(read_table(data, options, partial(progress, "step_reading")), options, needs)
    progress("step_preparing")
    schema = rows.sample.schema
    if schema.id_name is not None or schema.key or (index := own_index(data, None, schema.samples_in)) is None:
        return rows
    # Rows go by the numbers that the caller sees, not by a count from 1.
    is_from_zero = index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index)))
    ids = RowNumbers(np.arange(len(index)) - 1) if is_from_zero else made_unique(list(map(str, index.tolist())))[0]
    return replace(rows, sample=replace(rows.sample, sample_ids=ids)) if len(ids) == rows.count else rows


def rows_of_table(table: Table, options: Reading, needs: Needs) -> HeldRows:
    """The table is used up: its array may become the rows'."""
    refuse_matrix(table, options, needs.matrix)
    if pivot := find_pivot(table, options, table.n_rows, needs):
        table, options = pivoted(table, pivot), pivot.on_the_wide_table(options)
    sheet = None if options.samples is None else read_sheet(options.samples, table)
    understood, joined = interpret(table, table.n_rows, options, sheet, needs), Joined()
    if match := understood.match:
        ids = understood.table.texts_of(match.data_column).tolist() if match.data_column else understood.columns
        joined = understood.join_sheet(ids, table.source)
    batch, findings = _from_rows(understood) if understood.samples_in == "rows" else _from_columns(understood)
    batch, on_labels = understood.describe(batch, joined)
    batch = replace(batch, schema=replace(batch.schema, pivot=pivot.names)) if pivot else batch
    return HeldRows(batch, (*findings, *on_labels))


def own_index(data: object, id_name: str | None, samples_in: str) -> "pandas.Index | None":
    """A pandas frame's index, unless its samples are named by something else."""
    if not (hasattr(data, "iloc") and hasattr(data, "columns") and hasattr(data, "index")) or samples_in != "rows":
        return None
    columns = set(map(str, data.columns))
    return None if id_name and (id_name in columns or columns.issuperset(id_name.split(","))) else data.index


def _from_rows(understood: Interpretation) -> tuple[Batch, list[Finding]]:
    cells = Cells()
    batch, findings = SamplesInRows(understood).sample(np.arange(understood.table.n_rows), cells, renames_repeats=True)
    codes = understood.codes(batch.values, batch.feature_names)
    return codes.blanked(batch), [*findings, *cells.findings, *codes.findings]


def _from_columns(understood: Interpretation) -> tuple[Batch, list[Finding]]:
    turner = SamplesInColumns(understood)
    (block,) = turner.blocks([understood.table], understood.table.n_rows)
    batch, findings = turner.sample(block.values, block.places, owns_values=block.owns_values)
    return batch.take_features(turner.wanted_features(batch)), findings
