"""Giving every sample the same median, which removes differences in the amount that was loaded."""

from dataclasses import dataclass, replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.rows import Rows
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.step import Cell, Decision, Step
from eigenlens.prepare.steps.logarithm import Logarithm
from eigenlens.prepare.treatment import Treatment
from eigenlens.stats.median import quick_median

MEDIANS = "medians"  # the trace of each sample's
_PURPOSE = "median centring"


@dataclass(frozen=True)
class MedianCentring(Step):
    """To the training samples' usual median, so that values keep their size. Unlogged values are scaled to it."""

    median: float
    by_ratio: bool = False

    switch = "normalize"

    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        if cls not in treatment.steps:
            return None
        medians = np.concatenate([_medians(batch.dense(_PURPOSE)) for batch in rows.batches()])
        are_logged = treatment.is_logged_already or Logarithm in treatment.steps
        step = cls(float(np.median(medians)), by_ratio=not are_logged)
        return Decision(step, [Finding("median_centred", {"low": float(medians.min()), "high": float(medians.max())})])

    def apply(self, batch: Batch) -> Batch:
        batch = batch.dense(_PURPOSE)
        medians = _medians(batch)
        moved = self._moved(batch.values, medians[:, None], self.median)
        return replace(batch.with_values(moved), traces={**batch.traces, MEDIANS: medians})

    def undo(self, batch: Batch, cell: Cell) -> Cell:
        return cell._replace(values=self._moved(cell.values, self.median, batch.traces[MEDIANS][cell.row]))

    def _moved(self, values: Array, start: Array | float, end: Array | float) -> Array:
        if not self.by_ratio:
            return values + (end - start)
        are_positive = np.minimum(start, end) > 0  # a sample that is mostly zeros stays as it is
        return values * np.where(are_positive, end / np.where(are_positive, start, 1), 1)


def _medians(batch: Batch) -> Array:
    return np.array([quick_median(row[~np.isnan(row)].astype(np.float64)) for row in batch.values])
