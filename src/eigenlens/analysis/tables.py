"""The result tables as named columns. The same columns become CSV files and the caller's frames."""

import numpy as np

from eigenlens.analysis.outcome import Columns, Table
from eigenlens.analysis.summary import AssociationPart, MeaningPart, OutlierPart, Summary, VariancePart
from eigenlens.arrays import Array
from eigenlens.data.dataset import Dataset
from eigenlens.findings import Language
from eigenlens.io.write.tables import by_component, named_rows
from eigenlens.stats.meaning import strongest

# Bounds the time spent on explanations to a fraction of a second.
EXPLAINED_ROWS, EXPLAINED_CELLS = 1000, 5_000_000


def sample_table(dataset: Dataset, columns: Columns) -> Columns:
    return named_rows(dataset.id_name or "id", dataset.sample_ids, columns)


def feature_table(dataset: Dataset, columns: Columns) -> Columns:
    """Any names to show come last, so that the components always start in the second column."""
    shown = {"name": dataset.display_names} if dataset.display_names else {}
    return named_rows("feature", dataset.feature_names, {**columns, **shown})


def values_table(dataset: Dataset, values: Array) -> Columns:
    """Samples x features, laid out as the input was."""
    if dataset.samples_in == "columns":
        columns = dict(zip(dataset.sample_ids, values, strict=True))
        return named_rows(dataset.feature_id_name or "feature", dataset.feature_names, columns)
    return sample_table(dataset, dict(zip(dataset.feature_names, values.T, strict=True)))


def variance_table(variance: VariancePart, prefix: str = "PC") -> Columns:
    return {
        "component": [f"{prefix}{i + 1}" for i in range(len(variance.ratio))],
        "eigenvalue": variance.eigenvalues,
        "variance_ratio": variance.ratio,
        "cumulative": np.minimum(np.cumsum(variance.ratio), 1.0),
    }


def outlier_table(dataset: Dataset, outliers: OutlierPart, lang: Language) -> Columns:
    explanations = [""] * len(outliers.t2)
    clauses = {row.row: row.explanation for row in outliers.worst}
    if outliers.explain and len(rows := np.flatnonzero(outliers.flagged)) > len(clauses):
        excess = np.maximum(outliers.t2[rows] / outliers.t2_limit, outliers.spe[rows] / (outliers.spe_limit or 1))
        rows = rows[strongest(excess, min(EXPLAINED_ROWS, EXPLAINED_CELLS // len(dataset.feature_names) + 1))]
        clauses = dict(zip(rows.tolist(), outliers.explain(rows), strict=True)) | clauses
    for row, explanation in clauses.items():
        explanations[row] = "; ".join(clause.message(lang) for clause in explanation)
    columns: Columns = {
        "t2": outliers.t2,
        "spe": outliers.spe,
        "outlier": outliers.flagged,
        "explanation": explanations,
    }
    return sample_table(dataset, columns)


def association_table(association: AssociationPart, prefix: str) -> Columns:
    shares = {"share_alone": association.share_alone, "share_adjusted": association.share_adjusted}
    return {
        "label": association.labels,
        **{name: values for name, values in shares.items() if values is not None},
        **by_component(association.r_squared, prefix, "_r2"),
        **by_component(association.p_values, prefix, "_p"),
    }


def summary_tables(
    summary: Summary, dataset: Dataset, k: int, lang: Language
) -> tuple[dict[str, Table], dict[str, Table]]:
    """The tables and details of an `Outcome` that follow from a summary, on k components."""
    prefix = summary.scores.prefix
    tables: dict[str, Table] = {"scores": sample_table(dataset, by_component(summary.scores.values[:, :k], prefix))}
    details: dict[str, Table] = {}
    if summary.meaning:
        _add_meaning(tables, details, summary.meaning, dataset, k, prefix)
    if summary.training is None:
        tables["variance"] = variance_table(summary.variance, prefix)
    if outliers := summary.outliers:
        tables["outliers"] = lambda: [outlier_table(dataset, outliers, lang)]
    if summary.association:
        details["associations"] = association_table(summary.association, prefix)
    if labels := dataset.labels:
        details["labels"] = lambda: [sample_table(dataset, {name: labels[name].decoded() for name in labels})]
    return tables, details


def _add_meaning(
    tables: dict[str, Table], details: dict[str, Table], meaning: MeaningPart, dataset: Dataset, k: int, prefix: str
) -> None:
    def table(matrix: Array) -> Columns:
        return feature_table(dataset, by_component(matrix[:, :k], prefix))

    tables["loadings"] = table(meaning.loadings)
    if meaning.varimax is not None:
        tables["varimax"] = feature_table(dataset, by_component(meaning.varimax, "RC"))
    if meaning.loading_intervals is not None:
        lower, upper = (bound[:, :k] for bound in meaning.loading_intervals)
        columns = {**by_component(lower, prefix, "_lower"), **by_component(upper, prefix, "_upper")}
        tables["loading_intervals"] = feature_table(dataset, columns)
    if (correlations := meaning.correlations) is not None:
        details["correlations"] = table(correlations)
        details["cos2"] = lambda: [table(correlations**2)]
    if meaning.contributions is not None:
        details["contributions"] = table(meaning.contributions)
    if meaning.supplementary:
        by_label = by_component(np.array(list(meaning.supplementary.values()))[:, :k], prefix)
        details["supplementary_correlations"] = named_rows("label", list(meaning.supplementary), by_label)
