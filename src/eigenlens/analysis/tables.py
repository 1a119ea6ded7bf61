"""The tables that have a line for each row of the data."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from eigenlens.analysis.parts.outliers import OutlierPart, in_words
from eigenlens.analysis.summary import Summary
from eigenlens.arrays import Array
from eigenlens.data.dataset import Dataset
from eigenlens.findings import Language
from eigenlens.io.write.tables import Columns, LazyTable, by_component, named_rows
from eigenlens.stats.meaning import strongest

# Bounds the time spent on explanations to a fraction of a second.
EXPLAINED_ROWS, EXPLAINED_CELLS = 1000, 5_000_000


def sample_table(dataset: Dataset, columns: Columns) -> Columns:
    return named_rows(dataset.id_name or "id", dataset.sample_ids, columns)


def lazy_sample_table(dataset: Dataset, columns: Callable[[], Columns], *, detail: bool = False) -> LazyTable:
    return LazyTable(lambda: [sample_table(dataset, columns())], by_sample=True, detail=detail)


def values_table(dataset: Dataset, values: Array) -> Columns:
    """Samples x features, laid out as the input was."""
    if dataset.samples_in == "columns":
        columns = dict(zip(dataset.sample_ids, values, strict=True))
        return named_rows(dataset.feature_id_name or "feature", dataset.feature_names, columns)
    return sample_table(dataset, dict(zip(dataset.feature_names, values.T, strict=True)))


def outlier_table(dataset: Dataset, outliers: OutlierPart, lang: Language) -> Columns:
    explanations = [""] * len(outliers.t2)
    clauses = {row.row: row.explanation for row in outliers.worst}
    if outliers.explain and len(rows := np.flatnonzero(outliers.flagged)) > len(clauses):
        excess = np.maximum(outliers.t2[rows] / outliers.t2_limit, outliers.spe[rows] / (outliers.spe_limit or 1))
        rows = rows[strongest(excess, min(EXPLAINED_ROWS, EXPLAINED_CELLS // len(dataset.feature_names) + 1))]
        clauses = dict(zip(rows.tolist(), outliers.explain(rows), strict=True)) | clauses
    for row, explanation in clauses.items():
        explanations[row] = in_words(explanation, lang)
    columns: Columns = {
        "t2": outliers.t2,
        "spe": outliers.spe,
        "outlier": outliers.flagged,
        "explanation": explanations,
    }
    return sample_table(dataset, columns)


def with_row_tables(summary: Summary, dataset: Dataset, k: int, lang: Language, **more: LazyTable) -> Summary:
    """The summary with the scores on k components, the outliers, the labels and any `more` tables."""
    scores, labels = summary.scores, dataset.labels
    tables = {"scores": lazy_sample_table(dataset, lambda: by_component(scores.values[:, :k], scores.prefix))}
    if outliers := summary.outliers:
        tables["outliers"] = LazyTable(lambda: [outlier_table(dataset, outliers, lang)], by_sample=True)
    if labels:
        tables["labels"] = lazy_sample_table(
            dataset, lambda: {name: labels[name].decoded() for name in labels}, detail=True
        )
    return replace(summary, scores=replace(scores, n_scores=k, row_tables=tables | more))
