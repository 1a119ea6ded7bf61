"""Ordinary PCA, with or without missing cells."""

from dataclasses import dataclass, replace

import numpy as np

from eigenlens.analysis.gaps import completed
from eigenlens.analysis.method import Method
from eigenlens.analysis.principal import PrincipalFit
from eigenlens.analysis.statistics.components import choose, fit_and_choose
from eigenlens.analysis.statistics.weighting import Weighting
from eigenlens.arrays import Matrix
from eigenlens.data.batch import Batch
from eigenlens.data.rows import is_in_hand
from eigenlens.findings import Finding
from eigenlens.options import Options
from eigenlens.pca.missing.components import filled_at_random, for_drawing, stand_in
from eigenlens.pca.missing.model import ProbabilisticModel
from eigenlens.pca.missing.tail import with_tail_restored
from eigenlens.prepare.prepared import Prepared
from eigenlens.sources.base import Source
from eigenlens.sources.inputs import as_source
from eigenlens.sources.weights import RowWeights


class PCAMethod(Method):
    def check(self, options: Options) -> None:
        """It takes every option."""

    def needs_all_rows(self, options: Options) -> str | None:
        if options.bootstrap:
            return "--bootstrap"
        return "-k cv" if str(options.k).lower() == "cv" else None

    def fit(self, prepared: Prepared, options: Options) -> PrincipalFit:
        weighting = Weighting.of(prepared.rows, options.weights)
        fit = self._fit(prepared, options, None if weighting is None else weighting.weights)
        return replace(fit, weighting=weighting)

    def _fit(self, prepared: Prepared, options: Options, weights: RowWeights | None) -> PrincipalFit:
        filled, imputer = completed(prepared, options.k, weights)
        if imputer is None:
            return _fit_to(prepared.rows.source(), prepared, options, weights)
        is_local, sample = options.scheduler is None, filled.rows.sample
        count = filled.rows.count if weights is None else weights.positive
        if is_local and imputer.has_full_covariance and imputer.decomposition.n_samples == count:
            model, spent = imputer.decomposition, prepared.preparation.spent_dof
            variance = choose(
                model,
                sample.values,
                options.k,
                scale=prepared.scale,
                estimated=sample.estimated,
                spent_dof=spent,
                weights=weights,
            )
            return PrincipalFit(
                prepared=filled, variance=variance, imputer=imputer, decomposition=model, name="probabilistic"
            )
        if is_local and is_in_hand(filled.rows) and sample.estimated is not None:
            fit = _fit_to(stand_in(sample.values, sample.estimated, imputer), filled, options, weights, imputer)
            decomposition = replace(fit.decomposition, plan=imputer.decomposition.plan)
            return replace(fit, decomposition=decomposition, name="probabilistic")
        # A stand-in is made from all the rows at once. Without them, each gap is drawn given the rest of its row.
        seen = 1 - np.isnan(prepared.rows.sample.values).mean(axis=0)
        drawn = prepared.rows.then(_Drawing(for_drawing(imputer, seen)))
        on_draws = Finding("streamed_gaps", {"rows": imputer.decomposition.n_samples})
        return replace(_fit_to(drawn.source(), filled, options, weights, imputer), on_data=[on_draws])


METHOD = PCAMethod()


@dataclass(frozen=True)
class _Drawing:
    imputer: ProbabilisticModel
    labels = ()

    def apply(self, batch: Batch) -> Batch:
        return replace(batch, values=filled_at_random(batch.values, self.imputer, seed=int(batch.places[0])))


def _fit_to(
    values: "Matrix | Source",
    prepared: Prepared,
    options: Options,
    weights: RowWeights | None,
    imputer: ProbabilisticModel | None = None,
) -> PrincipalFit:
    """With an imputer, `values` have draws from it in their gaps, and `prepared` has expected values."""
    if options.device is not None:
        from eigenlens.sources.device import through_device

        values = through_device(as_source(values), options.device)
    scale, spent, sample = prepared.scale, prepared.preparation.spent_dof, prepared.rows.sample
    model, variance = fit_and_choose(values, options.k, scale=scale, spent_dof=spent, weights=weights)
    if imputer and sample.estimated is not None:
        restored = with_tail_restored(model, imputer, sample.values, sample.estimated)
        if restored is not model:
            model = restored
            variance = choose(model, values, options.k, scale=scale, spent_dof=spent, weights=weights)
    return PrincipalFit(prepared=prepared, variance=variance, imputer=imputer, decomposition=model)
