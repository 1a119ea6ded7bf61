"""Scaling every sample to the same total."""

from dataclasses import dataclass, replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch, Schema
from eigenlens.data.census import LeftOut
from eigenlens.data.rows import Rows
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.cell_checks import require_not_negative, require_sign_of_model
from eigenlens.prepare.row_totals import ROW_TOTALS, row_totals, with_zero_total
from eigenlens.prepare.step import Cell, Decision, Step
from eigenlens.prepare.treatment import Treatment

# The conventions: counts per 10,000 for single cells, per million for the far deeper libraries of bulk samples.
CELL_TOTAL, BULK_TOTAL = 1e4, 1e6
BULK_DEPTH = 1e5


@dataclass(frozen=True)
class EqualTotals(Step):
    total: float
    switch = "normalize"

    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        if cls not in treatment.steps:
            return None
        unfit, parts = LeftOut("zero_total_samples"), list[Array]()
        for batch in rows.batches():
            require_not_negative(batch, cls)
            parts.append(row_totals(batch))
            unfit.add(batch.places, batch.sample_ids, parts[-1] == 0)
        totals = np.concatenate(parts)
        total = usual_total(totals, rows.sample.schema)
        totals = totals[totals > 0] if totals.any() else totals
        params = {"total": total, "low": float(totals.min()), "high": float(totals.max())}
        return Decision(cls(total), [Finding("normalised", params)], unfit)

    def unfit_among(self, rows: Rows) -> LeftOut:
        return with_zero_total(rows)

    def apply(self, batch: Batch) -> Batch:
        require_sign_of_model(batch, may_be_zero=True)
        batch = batch.writable()
        totals, cells = row_totals(batch), batch.stored_cells
        factors = self.total / totals
        cells *= (
            factors[:, None] if isinstance(batch.values, np.ndarray) else factors.repeat(np.diff(batch.values.indptr))
        )
        return replace(batch, traces={**batch.traces, ROW_TOTALS: totals})

    def undo(self, batch: Batch, cell: Cell) -> Cell:
        return cell._replace(values=np.maximum(cell.values, 0) * (batch.traces[ROW_TOTALS][cell.row] / self.total))


def usual_total(totals: Array, schema: Schema) -> float:
    """A convention for counts, and otherwise the median of those that are not 0."""
    median = float(np.median(totals[totals > 0])) if (totals > 0).any() else 0.0
    if schema.hint != "counts":
        return median
    return BULK_TOTAL if median >= BULK_DEPTH else CELL_TOTAL
