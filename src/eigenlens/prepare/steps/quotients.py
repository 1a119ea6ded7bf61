"""Probabilistic quotient normalisation (Dieterle et al., 2006), which removes differences in dilution."""

from dataclasses import dataclass

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.rows import Rows
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.cell_checks import require_not_negative
from eigenlens.prepare.quality import control_places
from eigenlens.prepare.row_totals import with_zero_total
from eigenlens.prepare.step import Decision
from eigenlens.prepare.steps.by_factors import ByFactors
from eigenlens.prepare.treatment import Treatment
from eigenlens.stats.observed_moments import observed_moments


@dataclass(frozen=True, eq=False)
class Quotients(ByFactors):
    reference: Array  # the mean of the quality controls, or else of all the training samples

    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        if cls not in treatment.steps:
            return None
        for batch in rows.batches():
            require_not_negative(batch, cls)
        controls = control_places(rows)
        typical = rows.only(controls) if len(controls) else rows
        reference = observed_moments(batch.values for batch in typical.batches()).means
        code = "quotients_to_controls" if len(controls) else "quotients_to_all"
        return Decision(cls(reference), [Finding(code)], with_zero_total(rows))

    def factor_of(self, row: Array) -> float:
        is_compared = (row > 0) & (self.reference > 0)
        return float(np.median(row[is_compared] / self.reference[is_compared])) if is_compared.any() else 1.0
