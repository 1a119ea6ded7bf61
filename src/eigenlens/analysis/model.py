"""What an analysis saves: all that `project` needs to treat new samples as the training ones were."""

from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np

from eigenlens.analysis.gaps import Imputing
from eigenlens.analysis.measuring import Placement
from eigenlens.arrays import Array, Matrix
from eigenlens.data.batch import Batch
from eigenlens.data.held import read_rows
from eigenlens.data.infer.known_features import are_numbered
from eigenlens.data.interpretation import Needs
from eigenlens.data.rows import Rows
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.model_file.saveable import Saveable
from eigenlens.model import Decomposition
from eigenlens.options import PROJECTING, Options, flag
from eigenlens.pca.missing.model import ProbabilisticModel, from_decomposition
from eigenlens.prepare.preparation import Preparation
from eigenlens.prepare.prepared import Prepared, prepare_new
from eigenlens.solvers.scaling import Scale
from eigenlens.stats.outliers.limits import Limits
from eigenlens.stats.outliers.measures import distances_from_scores
from eigenlens.stats.outliers.usual import as_in_any_batch, on_observed_cells


@runtime_checkable
class Projector(Protocol):
    def transform(self, data: Matrix, /) -> Array:
        """The scores of prepared rows that have no missing cell."""


@runtime_checkable
class TakesGaps(Protocol):
    """A projector that places rows with missing cells as they are."""

    def on_gaps(self, rows: Rows) -> list[Finding]:
        """How it treats those of these new rows."""


@dataclass(frozen=True, eq=False, kw_only=True)
class AnalysisModel(Saveable):
    """The model of an analysis. It holds no sample's id."""

    preparation: Preparation
    projector: Projector
    n_components: int  # kept
    n_scores: int  # columns of scores.csv; 0 for all that the projector gives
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

    def transform(self, data: object, **options: object) -> Array:
        """The scores that `eigenlens.project` gives, as an array with a row of NaN for each sample left out."""
        chosen = Options.from_keywords(options)
        if chosen.memory is not None:
            raise InputError("transform loads the data whole. To stay within memory=, use eigenlens.project.")
        rows = read_rows(data, chosen, self.needs(data, chosen))
        batch = self.prepared(rows, chosen).rows.sample
        found = self.scores(batch.values)[:, : self.n_scores or None]
        scores = np.full((rows.count, found.shape[1]), np.nan, found.dtype)
        scores[batch.places] = found
        return scores

    def needs(self, data: object, options: Options) -> Needs:
        """What to read of new data. Its columns are matched by name where both sides have names."""
        for_projecting(options)
        columns = self.preparation.columns
        is_array = (
            hasattr(data, "ndim")
            and not hasattr(data, "columns")
            and getattr(data, "shape", ())[-1:] == (len(columns),)
        )
        # Positions count among all the training columns, the unused ones too.
        by_position = is_array or are_numbered(columns)
        own = self.preparation
        features = columns if by_position else own.features
        needs = Needs(
            features, own.labels, codes=own.codes, key=own.key, pivot=own.pivot, may_lack=own.fills_undetected
        )
        return needs._replace(wordings={name: own.wordings[name] for name in features if name in own.wordings})

    def prepared(self, rows: Rows, options: Options) -> Prepared:
        """New rows, read as `needs` says, after the model's steps and with any missing cells estimated."""
        if (read := self.preparation.read) is not None and len(rows.sample.feature_names) > len(read):
            rows = rows.with_features(read)
        prepared = prepare_new(rows, self.preparation, options.exclude_rows)
        if isinstance(self.projector, TakesGaps):
            prepared = prepared.noting(*self.projector.on_gaps(prepared.rows))
        return replace(prepared.then(Completing(self)), scale=self.scale)

    def scores(self, values: Matrix) -> Array:
        """Of prepared, complete rows."""
        return self._without_null_axes(np.asarray(self.projector.transform(values)))

    @property
    def principal_axes(self) -> Decomposition:
        """Those that `limits` are measured from. Only for a model that has limits."""
        axes = self.screen or self.projector
        assert isinstance(axes, Decomposition)
        return axes

    def place(self, batch: Batch, *, seen: bool = False) -> Placement:
        """The scores of prepared, complete rows, and their distances if there are limits. `seen` rows were fitted."""
        if self.limits is None:
            return Placement(self.scores(batch.values))
        kept, usual = self.principal_axes.truncate(self.limits.n_components), self.limits.usual
        principal_scores, norms = self.principal_axes.transform_with_norms(batch.values)
        found = distances_from_scores(kept, principal_scores, norms)
        found = on_observed_cells(kept, usual, found, batch.values, batch.estimated, seen=seen)
        scores = self.scores(batch.values) if self.screen else self._without_null_axes(principal_scores)
        return Placement(scores, found if seen else as_in_any_batch(usual, found, self.preparation.batch_names(batch)))

    def _without_null_axes(self, scores: Array) -> Array:
        if isinstance(self.projector, Decomposition):
            scores[:, self.projector.spreads == 0] = 0  # such an axis is arbitrary
        return scores


def for_projecting(options: Options) -> Options:
    """The same options, unless one would change the model."""
    if others := [name for name in options.chosen() if name not in PROJECTING]:
        raise InputError(f"{flag(others[0])} cannot be set in a projection, which repeats the model. Leave it out.")
    return options


@dataclass(frozen=True)
class Completing:
    """Estimates new samples' missing cells through a model."""

    model: AnalysisModel
    labels = ()

    def apply(self, batch: Batch) -> Batch:
        if isinstance(self.model.projector, TakesGaps) or (missing := batch.missing_cells()) is None:
            return batch
        model = self.model
        # The projector may be an estimator, with its own way or its own axes.
        if impute := getattr(model.imputer or model.projector, "impute", None):
            return Imputing(impute).apply(batch)
        if isinstance(axes := getattr(model.projector, "_decomposition", model.projector), Decomposition):
            return Imputing(replace(from_decomposition(axes), non_negative=model.non_negative).impute).apply(batch)
        row, column = np.argwhere(missing)[0]
        raise InputError(
            f"{batch.schema.source}: {batch.feature_names[column]} of sample {batch.sample_ids[row]} is missing, "
            "and this kind of model cannot estimate it. Fill the cell, or leave the sample out with --exclude-rows."
        )
