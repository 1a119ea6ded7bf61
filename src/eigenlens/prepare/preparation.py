"""What is done to the values before the fit, frozen so that new samples get the same."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import dropwhile

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch, items_at
from eigenlens.data.worded.wording import Wording
from eigenlens.prepare.step import Cell, Step
from eigenlens.prepare.steps.batch_correction import BatchCorrection
from eigenlens.prepare.steps.gaps.zeros_missing import ZerosMissing
from eigenlens.prepare.steps.selection.base import Selection


@dataclass(frozen=True, eq=False, kw_only=True)
class Preparation:
    columns: tuple[str, ...]  # every measurement of the training table
    read: Array | None = None  # the positions of those that new data must have; None for all
    steps: tuple[Step, ...] = ()
    codes: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # by feature: what stands for a missing cell
    key: tuple[str, ...] = ()  # the columns that named the samples together
    pivot: tuple[str, ...] = ()  # those by which a long table was made wide
    wordings: Mapping[str, Wording] = field(default_factory=dict)  # by feature: the numbers for its words

    @property
    def features(self) -> tuple[str, ...]:
        """The columns that new data must have, in the order that the steps take them."""
        return self.columns if self.read is None else tuple(items_at(self.columns, self.read))

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that new data must have."""
        return tuple(name for step in self.steps for name in step.labels)

    @property
    def fitted(self) -> Array | slice:
        """Those of the `features` that reach the fit."""
        positions: Array | None = None
        for step in self.steps:
            if isinstance(step, Selection):
                positions = step.positions if positions is None else positions[step.positions]
        return slice(None) if positions is None else positions

    @property
    def fitted_after_correction(self) -> Array | slice:
        """Those of the batch correction's features that reach the fit."""
        later = dropwhile(lambda step: not isinstance(step, BatchCorrection), self.steps)
        return replace(self, steps=tuple(later)).fitted

    @property
    def batch_correction(self) -> BatchCorrection | None:
        return next((step for step in self.steps if isinstance(step, BatchCorrection)), None)

    @property
    def spent_dof(self) -> int:
        """The degrees of freedom that removing the batches' means takes from each feature."""
        return len(step.correction.batches) - 1 if (step := self.batch_correction) else 0

    @property
    def fills_undetected(self) -> bool:
        """Whether it is for mass spectrometry, whose programs list only what they found in a run."""
        return any(isinstance(step, ZerosMissing) for step in self.steps)

    @property
    def can_be_undone(self) -> bool:
        return all(step.can_be_undone for step in self.steps)

    def batch_names(self, batch: Batch) -> Array | None:
        """Each prepared sample's batch, where a batch effect is removed."""
        return step.design(batch)[0].decoded() if (step := self.batch_correction) else None

    def reading_only(self, positions: Array) -> "Preparation":
        """With only these of the `features`."""
        return replace(self, read=positions if self.read is None else self.read[positions])

    def undo(self, batch: Batch, row: int, column: int, values: Array) -> Array:
        """Values for one cell of a prepared batch, in the units that the cell was read in."""
        cell = Cell(row, column, values)
        for step in reversed(self.steps):
            cell = step.undo(batch, cell)
        return cell.values
