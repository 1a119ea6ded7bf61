"""What the statistics need to know about the data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from eigenlens.analysis.statistics.weighting import Weighting
from eigenlens.arrays import Array, Matrix
from eigenlens.data.batch import Batch
from eigenlens.data.rows import is_in_hand
from eigenlens.prepare.prepared import Prepared
from eigenlens.prepare.row_totals import ROW_TOTALS
from eigenlens.prepare.steps.batch_correction import UNCORRECTED
from eigenlens.prepare.steps.gaps.filling import FILLED
from eigenlens.stats.combat.correction import Correction
from eigenlens.stats.labels import Label


class Corrected(NamedTuple):
    """A batch correction, and the rows as it found them."""

    correction: Correction
    batch: Label
    keep: Mapping[str, Label]
    uncorrected: Array  # with NaN in the gaps
    # The same, with the features that were left out afterwards. Only for the training sample.
    uncorrected_in_full: Array | None = None
    stream: Prepared | None = None  # all the training rows, where these are only their sample


@dataclass(frozen=True, eq=False)
class Observations:
    """Prepared rows, all or a sample of them, not yet centred or scaled."""

    values: Matrix
    ids: Sequence[str]
    features: tuple[str, ...]
    labels: tuple[Label, ...] = ()
    names: tuple[str, ...] | None = None  # to show in place of `features`
    negated: frozenset[str] = frozenset()  # the features that rise where those of the data fall
    is_spectrum: bool = False
    undo: Callable[[int, int, Array], Array] | None = None  # values for a row and column, as before preparation
    row_totals: Array | None = None  # as read, where the rows were scaled to equal totals
    measures: tuple[Label, ...] = ()  # of each sample's quality, which are tested like the labels
    is_control: Array | None = None  # True for each pooled quality control; None if there are none
    filled: Array | None = None  # True where a step filled a missing cell by a rule
    estimated: Array | None = None  # True where `values` holds an estimate of a missing cell; None if none does
    corrected: Corrected | None = None
    regular: Array | None = None  # after a robust fit, True for each row that is no outlier
    weights: Array | None = None  # of the rows in the fit, where those of the whole table have a mean of 1

    @property
    def shown_names(self) -> tuple[str, ...]:
        return self.names or self.features


def observe(
    prepared: Prepared, batch: Batch, regular: Array | None = None, weighting: Weighting | None = None
) -> Observations:
    """Some of the prepared rows, as the statistics take them. A column of weights is no label."""
    preparation, corrected = prepared.preparation, None
    if step := preparation.batch_correction:
        corrected = Corrected(step.correction, *step.design(batch), batch.traces[UNCORRECTED])
        if batch is prepared.rows.sample and (written := prepared.written.get(step.written_as)):
            stream = None if is_in_hand(prepared.rows) else prepared
            corrected = corrected._replace(uncorrected_in_full=written.sample.traces[UNCORRECTED], stream=stream)
    return Observations(
        batch.values,
        batch.sample_ids,
        tuple(batch.feature_names),
        tuple(label for name, label in batch.labels.items() if weighting is None or name != weighting.column),
        tuple(batch.display_names) if batch.display_names else None,
        negated=batch.schema.negated,
        is_spectrum=batch.schema.hint == "spectrum",
        undo=partial(preparation.undo, batch) if preparation.steps and preparation.can_be_undone else None,
        row_totals=batch.traces.get(ROW_TOTALS),
        measures=prepared.quality.measures(batch),
        is_control=prepared.quality.marks_of_controls(batch),
        filled=batch.traces.get(FILLED),
        estimated=batch.estimated,
        corrected=corrected,
        regular=regular,
        weights=None if weighting is None else weighting.of_batch(prepared.rows, batch),
    )
