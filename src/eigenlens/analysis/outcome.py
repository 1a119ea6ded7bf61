"""What any method hands back: a summary to show and a model to reuse."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from eigenlens.analysis.incomplete import count_missing, imputed
from eigenlens.analysis.summary import Summary
from eigenlens.arrays import Array
from eigenlens.data.dataset import Dataset
from eigenlens.errors import InputError
from eigenlens.io.model_file.saveable import Saveable
from eigenlens.model import Decomposition
from eigenlens.options import Options
from eigenlens.pca.missing.model import ProbabilisticModel, from_decomposition
from eigenlens.prepare.preparation import Preparation
from eigenlens.prepare.scaling import Scale
from eigenlens.stats.outliers.limits import Limits
from eigenlens.stats.outliers.measures import Distances, distances_from_scores
from eigenlens.stats.outliers.usual import as_in_any_batch, on_observed_cells


@dataclass(frozen=True, eq=False, kw_only=True)
class AnalysisModel(Saveable):
    """All that `project` needs to treat new samples as the training ones were. It holds no sample's id."""

    preparation: Preparation
    projector: Any  # has `transform(matrix)`
    n_components: int  # kept
    n_scores: int  # columns of scores.csv
    eigenvalues: Array
    ratio: Array
    n_samples: int
    training_scores: Array  # of a sample of the rows, to draw new ones against
    method: str = "pca"
    prefix: str = "PC"
    scale: Scale = "none"
    imputer: ProbabilisticModel | None = None  # where the training data had missing cells
    limits: Limits | None = None  # for new rows
    screen: Decomposition | None = None  # what `limits` are measured from, where `projector` has no principal axes
    non_negative: Array | None = None  # True for each feature that had no negative value, and so gets no such estimate

    def transform(self, data: Any, **options: Any) -> Array:
        """The scores that `eigenlens.project` gives, as an array with a row of NaN for each sample left out."""
        from eigenlens.analysis.project import transformed

        return transformed(self, data, Options.from_keywords(options))

    def completed(self, prepared: Dataset) -> Dataset:
        """Prepared samples, with any missing cells estimated through the model."""
        if not count_missing(prepared):
            return prepared
        if imputer := self.imputer or (self.projector if hasattr(self.projector, "impute") else None):
            return imputed(prepared, imputer)
        if isinstance(axes := getattr(self.projector, "_decomposition", self.projector), Decomposition):
            return imputed(prepared, replace(from_decomposition(axes), non_negative=self.non_negative))
        row, column = np.argwhere(np.isnan(prepared.values))[0]
        raise InputError(
            f"{prepared.source}: {prepared.feature_names[column]} of sample {prepared.sample_ids[row]} is missing, "
            "and this kind of model cannot estimate it. Fill the cell, or leave the sample out with --exclude-rows."
        )

    def scores(self, prepared_values: Any) -> Array:
        """Of complete rows that `preparation` has been applied to."""
        return self._without_null_axes(np.asarray(self.projector.transform(prepared_values)))

    @property
    def principal_axes(self) -> Decomposition:
        """Those that `limits` are measured from. Only for a model that has limits."""
        return self.screen or self.projector

    def measured(self, prepared: Dataset, *, seen: bool = False) -> tuple[Array, Distances | None]:
        """The scores of `completed` rows, and their distances if there are limits. `seen` rows were in the fit."""
        values = prepared.values
        if self.limits is None:
            return self.scores(values), None
        kept, usual = self.principal_axes.truncate(self.limits.n_components), self.limits.usual
        principal_scores, norms = self.principal_axes.transform_with_norms(values)
        found = distances_from_scores(kept, principal_scores, norms)
        found = on_observed_cells(kept, usual, found, values, prepared.estimated, seen=seen)
        scores = self.scores(values) if self.screen else self._without_null_axes(principal_scores)
        return scores, as_in_any_batch(usual, found, self.preparation.batch_names(prepared))

    def _without_null_axes(self, scores: Array) -> Array:
        if isinstance(self.projector, Decomposition):
            scores[:, self.projector.spreads == 0] = 0  # such an axis is arbitrary
        return scores


class Outcome(NamedTuple):
    summary: Summary
    model: AnalysisModel
