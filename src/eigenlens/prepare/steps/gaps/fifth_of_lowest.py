"""Filling each missing cell with a fifth of its feature's lowest positive value, taken for the limit of detection."""

from dataclasses import dataclass

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.rows import Rows
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.step import Decision
from eigenlens.prepare.steps.gaps.filling import PURPOSE, Filling
from eigenlens.prepare.treatment import Treatment


@dataclass(frozen=True, eq=False)
class FifthOfLowest(Filling):
    fifths: Array  # one for each feature

    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        if not (options.fill == "fifth" if options.fill else cls in treatment.steps):
            return None
        lowest, count = np.full(len(rows.sample.feature_names), np.inf), 0
        for batch in rows.batches():
            cells = batch.dense(PURPOSE).values
            lowest = np.minimum(lowest, np.min(cells, axis=0, where=cells > 0, initial=np.inf))
            count += int(np.count_nonzero(np.isnan(cells)))
        params = {"count": count, "share": count / (rows.count * len(lowest))}
        step = cls(np.where(np.isfinite(lowest), lowest / 5, 0))
        return Decision(step, [Finding("filled_with_fifth", params)] if count else [])

    def fillings(self, values: Array) -> Array:
        return self.fifths
