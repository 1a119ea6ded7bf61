"""Ordinary PCA, with or without missing cells, and the outcome of any fit that has principal axes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigenlens.analysis.assembly import data_part, methods_part, model_of, table_of
from eigenlens.analysis.incomplete import completed, fit_and_choose_drawn, non_negative_features
from eigenlens.analysis.kept_labels import with_kept_labels_tested
from eigenlens.analysis.outcome import AnalysisModel, Outcome
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.statistics import category_table, choose, describe, describe_batch, fit_and_choose
from eigenlens.analysis.streamed import placed
from eigenlens.analysis.summary import Summary
from eigenlens.analysis.tables import lazy_sample_table, sample_table, values_table, with_row_tables
from eigenlens.data.selection import left_out
from eigenlens.findings import Finding
from eigenlens.io.write.tables import LazyTable, by_component
from eigenlens.language import language
from eigenlens.model import Decomposition
from eigenlens.options import Options
from eigenlens.pca.missing.components import stand_in
from eigenlens.pca.missing.model import ProbabilisticModel
from eigenlens.prepare.preparation import Prepared
from eigenlens.stats.meaning import row_contributions, row_cos2
from eigenlens.stats.outliers.limits import Limits


class Fit(NamedTuple):
    decomposition: Decomposition
    variance: VariancePart
    findings: Sequence[Finding] = ()
    limits: Limits | None = None  # where the method has its own
    new_limits: Limits | None = None


def run(prepared: Prepared, options: Options) -> Outcome:
    prepared, imputer = completed(prepared, options.k)
    return described(prepared, options, fitted(prepared, options, imputer), imputer)


def fitted(prepared: Prepared, options: Options, imputer: ProbabilisticModel | None) -> Fit:
    """The PCA of the rows in hand, whose missing cells, if any, `imputer` has estimated."""
    k, scale, values, gaps = options.k, prepared.scale, prepared.dataset.values, prepared.dataset.estimated
    spent = prepared.recipe.spent_dof
    if imputer is None or gaps is None:
        return Fit(*fit_and_choose(placed(values, options), k, scale=scale, spent_dof=spent))
    if imputer.has_full_covariance:
        model = imputer.decomposition
        return Fit(model, *choose(model, values, k, scale=scale, estimated=gaps, spent_dof=spent))
    as_complete = placed(stand_in(values, gaps, imputer), options)
    model, variance, findings = fit_and_choose_drawn(as_complete, k, prepared, imputer, spent_dof=spent)
    return Fit(replace(model, plan=imputer.decomposition.plan), variance, findings)


def described(prepared: Prepared, options: Options, fit: Fit, imputer: ProbabilisticModel | None = None) -> Outcome:
    """The outcome of a fit to the prepared rows, none of whose cells is missing any more."""
    dataset, scale = prepared.dataset, prepared.scale
    table = table_of(prepared)
    statistics = describe(
        fit.decomposition,
        table,
        replace(fit.variance, findings=tuple(fit.findings)),
        scale=scale,
        limits=fit.limits,
        new_limits=fit.new_limits,
        varimax=options.varimax,
        bootstrap=options.bootstrap,
    )
    batch = None
    if prepared.recipe.correction:
        column, *keep = (dataset.labels[name] for name in prepared.recipe.labels)
        batch, batch_findings = describe_batch(prepared.uncorrected, table, column, tuple(keep), scale=scale)
        batch = replace(batch, findings=batch_findings)
    constant = left_out("constant_features", table.shown_names, fit.decomposition.column_spreads == 0, "note")
    plan = fit.decomposition.plan
    summary = Summary(
        data=data_part(prepared, constant),
        variance=statistics.variance,
        scores=statistics.scores,
        methods=methods_part(
            dataset,
            "probabilistic" if imputer and options.method == "pca" else options.method,
            route=plan.route,
            accuracy=float(fit.decomposition.accuracy[: fit.variance.n_components].max()),
            findings=(plan.reason, *statistics.notes),
        ),
        meaning=statistics.meaning,
        association=statistics.association,
        batch=batch,
        outliers=statistics.outliers,
    )
    projector = fit.decomposition.truncate(statistics.scores.values.shape[1])
    model = model_of(
        prepared,
        options,
        projector,
        summary.variance,
        summary.scores,
        imputer=imputer,
        limits=statistics.limits,
        non_negative=None if imputer else non_negative_features(dataset.values),
    )
    details = _row_details(prepared, summary, model)
    if any(label.is_category for label in table.labels):
        details["supplementary_categories"] = LazyTable(
            lambda: [category_table(projector.truncate(model.n_scores), table)], detail=True
        )
    return outcome_of(prepared, options, summary, model, **details)


def outcome_of(
    prepared: Prepared, options: Options, summary: Summary, model: AnalysisModel, **more: LazyTable
) -> Outcome:
    """With every table that the summary and the preparation give."""
    dataset, summary = prepared.dataset, with_kept_labels_tested(summary, prepared)
    tables = {}
    if corrected := prepared.corrected:
        tables["corrected"] = LazyTable(lambda: [values_table(corrected, corrected.values)], by_sample=True)
    if aside := prepared.supplementary:
        scores = model.scores(model.completed(aside).values)[:, : model.n_scores]
        tables["supplementary_scores"] = LazyTable.of(sample_table(aside, by_component(scores, model.prefix)))
    if model.imputer:
        tables["imputed"] = LazyTable(lambda: [values_table(dataset, dataset.values)], by_sample=True, detail=True)
    return Outcome(with_row_tables(summary, dataset, model.n_scores, language(options.lang), **tables, **more), model)


def _row_details(prepared: Prepared, summary: Summary, model: AnalysisModel) -> dict[str, LazyTable]:
    dataset, regular = prepared.dataset, prepared.regular
    decomposition, scores = model.projector.truncate(model.n_scores), summary.scores.values[:, : model.n_scores]

    def cos2() -> np.ndarray:
        own_scores, norms = decomposition.transform_with_norms(dataset.values)
        if model.imputer and dataset.estimated is not None:  # estimates lack the noise that the cells would have
            norms = norms + dataset.estimated @ (model.imputer.least_errors * decomposition.standardiser.factor) ** 2
        return row_cos2(own_scores, norms)

    def contributions() -> np.ndarray:
        if dataset.estimated is None and regular is None:
            return row_contributions(decomposition, scores)
        # A component's variance is then not that of the scores: it includes the gaps', or leaves out the outliers'.
        squares = (scores if regular is None else np.where(regular[:, None], scores, 0)) ** 2
        totals = squares.sum(axis=0)
        return squares / np.where(totals > 0, totals, 1)

    def reconstruction() -> np.ndarray:
        return decomposition.reconstruct(scores[:, : model.n_components])

    details: dict[str, LazyTable] = {
        "row_cos2": lazy_sample_table(dataset, lambda: by_component(cos2()), detail=True),
        "row_contributions": lazy_sample_table(dataset, lambda: by_component(contributions()), detail=True),
    }
    if isinstance(dataset.values, np.ndarray):  # that of a sparse table could be far larger than the table
        details["reconstruction"] = LazyTable(
            lambda: [values_table(dataset, reconstruction())], by_sample=True, detail=True
        )
    return details
