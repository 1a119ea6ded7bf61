"""The outcome of any fit that has principal axes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from eigenlens.analysis.assembly import methods_part, model_of, scores_part, training_data_part
from eigenlens.analysis.measuring import Measured, Placement, Scored, measure
from eigenlens.analysis.method import Fitted, Outcome
from eigenlens.analysis.model import AnalysisModel
from eigenlens.analysis.sample_tables import table_of_batches, table_of_scored, values_table, with_outlier_table
from eigenlens.analysis.statistics.batch import describe_batch
from eigenlens.analysis.statistics.describe import describe
from eigenlens.analysis.statistics.labels import category_table
from eigenlens.analysis.statistics.limits import OwnLimits, judge_training_rows
from eigenlens.analysis.statistics.observations import Observations, observe
from eigenlens.analysis.statistics.weighting import Weighting
from eigenlens.analysis.summary import Summary
from eigenlens.analysis.topic import Finished, topics
from eigenlens.arrays import Array, Matrix
from eigenlens.data.batch import Batch
from eigenlens.data.census import on_marked
from eigenlens.findings import Finding
from eigenlens.io.write.tables import Columns, LazyTable, by_component
from eigenlens.language import language
from eigenlens.model import Decomposition
from eigenlens.options import Options
from eigenlens.pca.missing.columns import amounts
from eigenlens.stats.meaning import row_contributions, row_cos2

FIRST_ROWS = 64


@dataclass(frozen=True, eq=False, kw_only=True)
class PrincipalFit(Fitted):
    decomposition: Decomposition  # with every component that was computed
    name: str | None = None  # where the report is to call the method something else than --method does
    on_data: Sequence[Finding] = ()
    on_method: Sequence[Finding] = ()
    weighting: Weighting | None = None
    # These are for a fit that leaves the outliers out, whose rows are all in hand.
    own_limits: OwnLimits | None = None
    regular: Array | None = None  # True for each row that is no outlier

    def outcome(self, options: Options, command: str) -> Outcome:
        prepared, pca = self.prepared, self.decomposition
        for topic in topics():
            pca = topic.oriented(pca, options)
        sample = observe(prepared, prepared.rows.sample, self.regular, self.weighting)
        statistics = describe(
            pca,
            sample,
            self.variance,
            scale=prepared.scale,
            own_limits=self.own_limits,
            bootstrap=options.bootstrap,
        )
        model = replace(
            model_of(self, options, pca.truncate(statistics.scores.shape[1]), statistics.scores),
            limits=statistics.new_limits,
            non_negative=None if self.imputer else _non_negative_features(sample.values),
        )
        of_sample = Placement(statistics.scores, statistics.distances)
        measured = measure(prepared.rows, partial(model.place, seen=True), model.n_scores, of_sample)
        is_sample = measured.in_hand is prepared.rows.sample
        in_hand = sample if is_sample else observe(prepared, measured.in_hand, weighting=self.weighting)
        outliers = judge_training_rows(pca, in_hand, measured, statistics.new_limits, self.own_limits)

        constant = on_marked("constant_features", sample.shown_names, pca.column_spreads == 0, "note")
        tables = self._details(pca, model, measured, sample)
        on_method = (*self.on_method, pca.plan.reason, *statistics.notes)
        on_data = [*self.on_data, *constant]
        scores = scores_part(prepared, model, measured, statistics.cautions, tables)
        if weighting := self.weighting:
            on_data += weighting.findings()
            on_method += self._on_what_is_weighted()
            scores = replace(scores, labels=tuple(label for label in scores.labels if label.name != weighting.column))
        summary = Summary(
            data=training_data_part(self, options.method, measured, on_data),
            variance=self.variance,
            scores=scores,
            methods=replace(
                methods_part(prepared, self.name or options.method, command, on_method, options),
                route=pca.plan.route,
                accuracy=float(pca.accuracy[: model.n_components].max()),
            ),
            meaning=statistics.meaning,
            association=statistics.association,
            batch=describe_batch(in_hand, prepared.design(), scale=prepared.scale),
            outliers=with_outlier_table(outliers, measured, language(options.lang)),
        )
        for topic in topics():
            finished = Finished(prepared=prepared, model=model, measured=measured, summary=summary, options=options)
            summary = summary.adding(topic.of_fit(finished, pca))
        return Outcome(summary, model)

    def _on_what_is_weighted(self) -> tuple[Finding, ...]:
        if self.imputer is None or self.imputer.has_full_covariance:
            return (Finding("weights_scope"),)
        return Finding("weights_scope"), Finding("weights_gaps_unweighted")

    def _details(
        self, pca: Decomposition, model: AnalysisModel, measured: Measured, sample: Observations
    ) -> dict[str, LazyTable]:
        """The tables of --all-tables."""
        rows, shown = self.prepared.rows, pca.truncate(model.n_scores)

        def cos2(batch: Batch) -> Columns:
            scores, norms = shown.transform_with_norms(batch.values)
            if self.imputer and batch.estimated is not None:  # estimates lack the noise that the cells would have
                norms = norms + batch.estimated @ (self.imputer.least_errors * shown.standardiser.factor) ** 2
            return by_component(row_cos2(scores, norms))

        def reconstruction(batch: Batch) -> Array:
            return shown.reconstruct(shown.transform_with_norms(batch.values)[0][:, : model.n_components])

        details = {
            "row_cos2": table_of_batches(rows, cos2, detail=True),
            "row_contributions": self._contributions(shown, measured),
        }
        if not rows.sample.is_sparse:  # that of a sparse table could be far larger than the table
            details["reconstruction"] = values_table(rows, reconstruction, detail=True)
        if any(label.is_category for label in sample.labels):
            details["supplementary_categories"] = LazyTable(lambda: [category_table(shown, sample)], detail=True)
        return details

    def _contributions(self, shown: Decomposition, measured: Measured) -> LazyTable:
        factors = self.regular if self.weighting is None else self.weighting.weights.factors

        def weighted(block: Scored) -> Array:
            return block.scores if factors is None else block.scores * factors[block.rows, None]

        @cache
        def totals() -> Array:
            sums = np.sum([(weighted(block) ** 2).sum(axis=0) for block in measured.blocks], axis=0)
            return np.where(sums > 0, sums, 1)

        def contributions(block: Scored) -> Columns:
            if self.imputer is None and self.regular is None:
                return by_component(row_contributions(shown, weighted(block)))
            # A component's variance is then not that of the scores: it includes the gaps', or leaves out the outliers'.
            return by_component(weighted(block) ** 2 / totals())

        return table_of_scored(measured, contributions, detail=True)


def _non_negative_features(values: Matrix) -> Array | None:
    """Marks those of a complete table that have no negative value. None stands for no such feature."""
    if not isinstance(values, np.ndarray):
        return None if values.data.min(initial=0) < 0 else np.ones(values.shape[1], bool)
    # A few rows settle it for most tables that have both signs.
    if (values[:FIRST_ROWS].min(axis=0) < 0).all():
        return None
    return amounts(values.min(axis=0) >= 0, len(values))
