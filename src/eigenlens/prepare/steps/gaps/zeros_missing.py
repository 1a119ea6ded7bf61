"""Taking 0 for a missing cell: a mass spectrometer's software writes it for what was not seen."""

from dataclasses import dataclass

import numpy as np

from eigenlens.data.batch import Batch
from eigenlens.data.census import LeftOut
from eigenlens.data.rows import Rows
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.step import Decision, Step
from eigenlens.prepare.treatment import Treatment

_PURPOSE = "taking 0 for a missing cell"


@dataclass(frozen=True)
class ZerosMissing(Step):
    treats_features_alike = True
    changes_gaps = True

    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        """It is kept even where there is no 0, since new samples may have some."""
        if cls not in treatment.steps or options.keep_zeros:
            return None
        count = sum(int(np.count_nonzero(batch.dense(_PURPOSE).values == 0)) for batch in rows.batches())
        return Decision(cls(), [Finding("zeros_missing", {"count": count})] if count else [], cls().unfit_among(rows))

    def unfit_among(self, rows: Rows) -> LeftOut:
        empty = LeftOut("empty_samples")
        for batch in rows.batches():
            empty.add(batch.places, batch.sample_ids, ~np.any(abs(batch.dense(_PURPOSE).values) > 0, axis=1))
        return empty

    def apply(self, batch: Batch) -> Batch:
        batch = batch.dense(_PURPOSE).writable()
        np.copyto(batch.values, np.nan, where=batch.values == 0)
        return batch
