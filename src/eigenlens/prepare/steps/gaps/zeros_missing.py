"""Taking 0 for a missing cell: a mass spectrometer's software writes it for what was not seen."""

from dataclasses import dataclass

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.census import LeftOut
from eigenlens.data.rows import Rows
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.step import Decision, Step
from eigenlens.prepare.treatment import Treatment

FEW_NEGATIVE = 0.02  # of the cells
_PURPOSE = "taking 0 for a missing cell"


@dataclass(frozen=True)
class ZerosMissing(Step):
    negatives_too: bool = False  # as subtracting a blank leaves a few

    treats_features_alike = True
    changes_gaps = True

    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        """It is kept even where there is no 0, since new samples may have some."""
        if cls not in treatment.steps or options.keep_zeros:
            return None
        zeros = negatives = 0
        for batch in rows.batches():
            cells = batch.dense(_PURPOSE).values
            zeros, negatives = zeros + int(np.count_nonzero(cells == 0)), negatives + int(np.count_nonzero(cells < 0))
        are_few = negatives <= FEW_NEGATIVE * rows.count * len(rows.sample.feature_names)
        step = cls(negatives_too=treatment.takes_logarithms and are_few)
        findings = [Finding("zeros_missing", {"count": zeros})] if zeros else []
        findings += [Finding("negatives_missing", {"count": negatives})] if negatives and step.negatives_too else []
        return Decision(step, findings, step.unfit_among(rows))

    def unfit_among(self, rows: Rows) -> LeftOut:
        empty = LeftOut("empty_samples")
        for batch in rows.batches():
            empty.add(batch.places, batch.sample_ids, ~np.any(self._are_seen(batch.dense(_PURPOSE).values), axis=1))
        return empty

    def apply(self, batch: Batch) -> Batch:
        batch = batch.dense(_PURPOSE).writable()
        np.copyto(batch.values, np.nan, where=~self._are_seen(batch.values))
        return batch

    def _are_seen(self, cells: Array) -> Array:
        return (cells if self.negatives_too else abs(cells)) > 0
