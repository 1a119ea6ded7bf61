"""From the outcome of a sample of the rows to that of all of them."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from eigenlens.analysis.assembly import table_of
from eigenlens.analysis.outcome import AnalysisModel, Outcome
from eigenlens.analysis.parts.outliers import OutlierPart
from eigenlens.analysis.statistics import Table as StatisticsTable
from eigenlens.analysis.statistics.outliers import describe_new_distances, describe_outliers, rows_with_hidden_errors
from eigenlens.analysis.streamed_scores import Scored
from eigenlens.analysis.streamed_survey import Rows
from eigenlens.analysis.streamed_table import StreamedTable, kept_rows
from eigenlens.analysis.summary import Summary
from eigenlens.arrays import Array
from eigenlens.data.dataset import Dataset
from eigenlens.findings import Language
from eigenlens.io.write.tables import LazyTable
from eigenlens.model import Decomposition
from eigenlens.prepare.preparation import Prepared
from eigenlens.stats.outliers.limits import training_limits

# These have a line for each row of the sample only.
OF_THE_SAMPLE = ("labels", "row_cos2", "row_contributions", "reconstruction", "imputed")


def of_every_row(
    outcome: Outcome,
    table: StreamedTable,
    work: Prepared,
    scored: Scored,
    lang: Language,
    fitted: Decomposition | None = None,
) -> Outcome:
    """With the scores and outliers of all rows. `fitted` has every component, where it was fitted to these rows."""
    summary = outcome.summary
    summary = replace(summary, data=replace(summary.data, n_samples=scored.gaps.n, places=None))
    tables = {name: LazyTable(partial(scored.table, name), by_sample=True) for name in scored.table_names}
    if scored.distances:
        summary, outliers = _with_outliers(summary, table, work, scored, fitted)
        tables["outliers"] = LazyTable(partial(scored.outlier_table, outliers, lang), by_sample=True)
    kept = {name: each for name, each in summary.scores.row_tables.items() if name not in OF_THE_SAMPLE}
    return outcome._replace(summary=replace(summary, scores=replace(summary.scores, row_tables=kept | tables)))


def _with_outliers(
    summary: Summary, table: StreamedTable, work: Prepared, scored: Scored, fitted: Decomposition | None
) -> tuple[Summary, OutlierPart]:
    """The summary, in whose plots the worst rows join the sample, and the outliers among all rows."""
    model: AnalysisModel = scored.model
    assert model.limits is not None and scored.distances is not None
    drawn = Rows.merge([table.sample, *scored.farthest])
    dataset = model.completed(table.prepared(work, drawn.table, drawn.places, list(work.dataset.labels)))
    places = drawn.places[kept_rows(work, drawn.places)]
    rows = places - np.searchsorted(work.dropped, places)
    in_hand = _looked_up(work, dataset, rows)
    if fitted:
        kept, has_gaps = fitted.truncate(model.limits.n_components), scored.gaps.count > 0
        limits = training_limits(kept, scored.distances.spe, has_gaps=has_gaps)
        hidden = rows[rows_with_hidden_errors(kept, model.limits.usual, dataset.values, dataset.estimated)]
        outliers, findings = describe_outliers(
            fitted, in_hand, scored.distances, replace(limits, usual=model.limits.usual), seen=True, hidden=hidden
        )
    else:
        outliers, findings = describe_new_distances(model.principal_axes, in_hand, scored.distances, model.limits)
    scores = replace(
        summary.scores,
        ids=tuple(dataset.sample_ids),
        values=model.scores(dataset.values).astype(summary.scores.values.dtype),
        labels=tuple(dataset.labels[name] for name in work.dataset.labels),
    )
    return replace(summary, scores=scores, outliers=replace(_of_rows(outliers, rows), findings=findings)), outliers


def _looked_up(prepared: Prepared, drawn: Dataset, rows: Array) -> StatisticsTable:
    """The rows in hand, as a table that takes their numbers among all the rows."""
    parts = {
        "values": drawn.values,
        "ids": drawn.sample_ids,
        "row_totals": drawn.row_totals,
        "estimated": drawn.estimated,
        "batch": prepared.recipe.batch_names(drawn),
    }
    by_row: dict[str, Any] = {name: _ByRow(rows, items) for name, items in parts.items() if items is not None}
    if prepared.recipe.changes_values:
        by_row["undo"] = lambda row, *cell: prepared.recipe.undo(drawn, int(rows.searchsorted(row)), *cell)
    return replace(table_of(prepared), **{**parts, **by_row})


def _of_rows(outliers: OutlierPart, rows: Array) -> OutlierPart:
    return replace(
        outliers,
        t2=outliers.t2[rows],
        spe=outliers.spe[rows],
        flagged=outliers.flagged[rows],
        worst=tuple(replace(worst, row=int(np.searchsorted(rows, worst.row))) for worst in outliers.worst),
        explain=None,
        whole_counts=outliers.counts,
    )


class _ByRow:
    """Something of the few rows in hand, looked up by their place among all the rows."""

    def __init__(self, rows: Array, items: Any) -> None:
        self.rows, self.items = rows, items

    def __getitem__(self, rows: Any) -> Any:
        return self.items[np.searchsorted(self.rows, rows)]
