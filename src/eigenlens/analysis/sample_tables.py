"""The tables that have a line for each sample. They are made a batch at a time, and only when they are wanted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from eigenlens.analysis.measuring import Measured, Scored
from eigenlens.analysis.parts.outliers import OutlierPart, in_words
from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64, row_ranges
from eigenlens.data.batch import Batch, Schema
from eigenlens.data.infer.keys import key_columns
from eigenlens.data.rows import Rows, is_in_hand
from eigenlens.findings import Language
from eigenlens.io.turned_copy import TurnedCopy
from eigenlens.io.write.tables import Columns, LazyTable, named_rows
from eigenlens.stats.meaning import strongest

CELLS_IN_A_BLOCK, FEWEST_IN_A_BLOCK = 2**20, 32  # rows, since each column of a block has a cost of its own
# Bounds the time spent on explanations to a fraction of a second.
EXPLAINED_ROWS, EXPLAINED_CELLS = 1000, 5_000_000


def table_of_batches(rows: Rows, columns_of: Callable[[Batch], Columns], *, detail: bool = False) -> LazyTable:
    """Unless the samples are in hand, making it takes a pass."""

    def blocks() -> Iterator[Columns]:
        for batch in [rows.sample] if is_in_hand(rows) else rows.batches("step_writing"):
            yield named_samples(rows.sample.schema, list(batch.sample_ids), columns_of(batch))

    return LazyTable(blocks, by_sample=True, detail=detail, key_width=len(rows.sample.schema.key) or 1)


def table_of_scored(measured: Measured, columns_of: Callable[[Scored], Columns], *, detail: bool = False) -> LazyTable:
    """From what was measured, with no further pass."""
    schema, scored = measured.in_hand.schema, measured.blocks

    def blocks() -> Iterator[Columns]:
        return (named_samples(schema, block.ids, columns_of(block)) for block in scored)

    return LazyTable(blocks, by_sample=True, detail=detail, key_width=len(schema.key) or 1)


def named_samples(schema: Schema, ids: Sequence[str], columns: Columns) -> Columns:
    """`columns` after the samples' id, or after each column of their key."""
    naming = key_columns(schema.key, ids) if schema.key else {schema.id_name or "id": ids}
    for name in reversed(naming):
        columns = named_rows(name, naming[name], columns)
    return columns


def labels_table(rows: Rows) -> LazyTable:
    names = list(rows.sample.labels)
    return table_of_batches(rows, lambda batch: {name: batch.labels[name].decoded() for name in names}, detail=True)


def with_outlier_table(outliers: OutlierPart, measured: Measured, lang: Language) -> OutlierPart:
    """The part, which has the samples in hand, with the table of them all."""
    assert measured.distances is not None
    t2, spe = measured.distances
    flagged_in_hand = measured.positions[outliers.flagged]

    @cache
    def explanations() -> dict[int, str]:
        clauses = {row.row: row.explanation for row in outliers.worst}
        if outliers.explain and len(rows := np.flatnonzero(outliers.flagged)) > len(clauses):
            excess = np.maximum(outliers.t2[rows] / outliers.t2_limit, outliers.spe[rows] / (outliers.spe_limit or 1))
            most = min(EXPLAINED_ROWS, EXPLAINED_CELLS // len(measured.in_hand.feature_names) + 1)
            rows = rows[strongest(excess, most)]
            clauses = dict(zip(rows.tolist(), outliers.explain(rows), strict=True)) | clauses
        return {int(measured.positions[row]): in_words(explanation, lang) for row, explanation in clauses.items()}

    def columns(block: Scored) -> Columns:
        start, stop = block.rows.start, block.rows.stop
        flagged = (t2[block.rows] > outliers.t2_limit) | (spe[block.rows] > outliers.spe_limit)
        # A gross cell flags its row even within the limits.
        flagged[flagged_in_hand[(start <= flagged_in_hand) & (flagged_in_hand < stop)] - start] = True
        words = [""] * (stop - start)
        for position, explanation in explanations().items():
            if start <= position < stop:
                words[position - start] = explanation
        return {"t2": t2[block.rows], "spe": spe[block.rows], "outlier": flagged, "explanation": words}

    return replace(outliers, row_tables={"outliers": table_of_scored(measured, columns)})


def values_table(rows: Rows, values_of: Callable[[Batch], Array], *, detail: bool = False) -> LazyTable:
    """Samples x features, laid out as the input was."""
    schema, features = rows.sample.schema, rows.sample.feature_names
    if schema.samples_in == "rows":
        return table_of_batches(rows, lambda batch: dict(zip(features, values_of(batch).T, strict=True)), detail=detail)

    def blocks() -> Iterator[Columns]:
        for some, ids, values in _by_feature(rows, values_of):
            yield named_rows(schema.feature_id_name or "feature", features[some], dict(zip(ids, values.T, strict=True)))

    return LazyTable(blocks, detail=detail)


def _by_feature(rows: Rows, values_of: Callable[[Batch], Array]) -> Iterator[tuple[slice, list[str], Array]]:
    """Some features, every sample's id, and the values with those features in rows."""
    if is_in_hand(rows):
        yield slice(None), list(rows.sample.sample_ids), values_of(rows.sample).T
        return
    ids: list[str] = []

    def turned(batch: Batch) -> Array:
        ids.extend(batch.sample_ids)
        return values_of(batch).T

    copy = TurnedCopy(map(turned, rows.batches("step_writing")), FLOAT64)
    for some in row_ranges(copy.shape[0], max(CELLS_IN_A_BLOCK // rows.count, FEWEST_IN_A_BLOCK)):
        yield some, ids, copy.rows(some)
