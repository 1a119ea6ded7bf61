"""The outcome of a method that gives scores but has no principal axes, such as kernel PCA or LDA."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eigenlens.analysis.assembly import methods_part, model_of, scores_part, training_data_part
from eigenlens.analysis.measuring import Placement, measure
from eigenlens.analysis.method import Fitted, Outcome
from eigenlens.analysis.model import AnalysisModel, Projector
from eigenlens.analysis.parts.base import OwnPart
from eigenlens.analysis.parts.meaning import MeaningPart
from eigenlens.analysis.statistics.batch import describe_batch
from eigenlens.analysis.statistics.labels import describe_labels
from eigenlens.analysis.statistics.limits import limits_for_new_rows
from eigenlens.analysis.statistics.observations import Observations, observe
from eigenlens.analysis.summary import Summary
from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.options import Options
from eigenlens.pca.fit import fit
from eigenlens.prepare.preparation import Preparation
from eigenlens.solvers.planner import Plan
from eigenlens.solvers.scaling import Scale, Scaling
from eigenlens.sources.base import Source
from eigenlens.sources.inputs import as_source
from eigenlens.stats.noise import TRACY_WIDOM_99, noise_edge
from eigenlens.stats.spectrum import Spectrum

# Of the PCA that screens new rows. Its limits are calibrated on the components past the kept ones.
SCREEN_COMPUTED, SCREEN_MOST_KEPT = 20, 10


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredFit(Fitted):
    projector: Projector
    scores: Array  # of `prepared.rows.sample`
    plan: Plan | None = None  # the route taken, and why
    prefix: str = "PC"  # components are named prefix + number
    meaning: MeaningPart | None = None
    parts: Sequence[OwnPart] = ()
    untested: Collection[str] = ()  # the labels that the scores were made to follow
    preparation: Preparation | None = None  # where new rows are to be prepared otherwise than `prepared` says
    is_screened: bool = True  # whether a PCA of the values can tell which new rows are unusual

    def outcome(self, options: Options, command: str) -> Outcome:
        prepared = self.prepared
        sample = observe(prepared, prepared.rows.sample)
        model = model_of(self, options, self.projector, self.scores)
        model = replace(model, prefix=self.prefix, preparation=self.preparation or model.preparation)
        measured = measure(prepared.rows, model.place, model.n_scores, Placement(self.scores))

        tested = replace(sample, labels=tuple(label for label in sample.labels if label.name not in self.untested))
        association, cautions, notes = describe_labels(np.asarray(self.scores, np.float64), tested, prefix=self.prefix)
        # Only the correction's findings, as its charts set the principal components before and after side by side.
        batch = describe_batch(sample, prepared.design(), scale=prepared.scale)
        cautions = (*cautions, *notes, *(batch.findings if batch else ()))
        methods = methods_part(prepared, options.method, command, [self.plan.reason] if self.plan else [], options)
        summary = Summary(
            data=training_data_part(self, options.method, measured),
            variance=self.variance,
            scores=scores_part(prepared, model, measured, cautions, {}),
            methods=replace(methods, route=self.plan.route if self.plan else None),
            meaning=self.meaning,
            association=association,
            own=tuple(self.parts),
        )
        return Outcome(summary, _with_screen(model, sample) if self.is_screened else model)


def standardiser_of(values: "Matrix | Source", scale: Scale) -> Standardiser:
    """The centring and scaling that PCA would use."""
    return Scaling.from_moments(as_source(values).moments(scatter=False), scale).standardiser


def _with_screen(model: AnalysisModel, sample: Observations) -> AnalysisModel:
    """With a PCA of the training rows, by whose limits the model notices new rows that are unlike its own."""
    # These methods can lean on a feature of little variance, so all count alike. Sparse ones would count too much.
    scale: Scale = "unit" if isinstance(sample.values, np.ndarray) else model.scale
    pca = fit(sample.values, min(SCREEN_COMPUTED, *sample.values.shape), scale=scale)
    # Roughly, since the limits hold for any number, and parallel analysis takes longer than a small fit.
    spectrum = Spectrum.of(pca).less_dof(model.preparation.spent_dof)
    edge, width = noise_edge(spectrum.column_shares, spectrum.dof)
    k = int(np.clip(np.count_nonzero(spectrum.shares > edge + TRACY_WIDOM_99 * width), 1, SCREEN_MOST_KEPT))
    return replace(model, screen=pca.truncate(k), limits=limits_for_new_rows(pca, k, sample, scale=scale))
