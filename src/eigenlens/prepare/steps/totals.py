"""Scaling every sample to the same total."""

from dataclasses import dataclass, replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.census import LeftOut
from eigenlens.data.rows import Rows
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.cell_checks import require_not_negative, require_sign_of_model
from eigenlens.prepare.step import Cell, Decision, Step
from eigenlens.prepare.treatment import Treatment, row_totals

# The conventions: counts per 10,000 for single cells, per million for the far deeper libraries of bulk samples.
CELL_TOTAL, BULK_TOTAL = 1e4, 1e6
BULK_DEPTH = 1e5
ROW_TOTALS = "row_totals"  # the trace of each sample's total as it was read


@dataclass(frozen=True)
class EqualTotals(Step):
    total: float

    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        """The total is a convention for counts, and otherwise the median."""
        if not treatment.normalize:
            return None
        unfit, parts = LeftOut("zero_total_samples"), list[Array]()
        for batch in rows.batches():
            require_not_negative(batch, treatment)
            parts.append(row_totals(batch))
            unfit.add(batch.places, batch.sample_ids, parts[-1] == 0)
        totals = np.concatenate(parts)
        totals = totals[totals > 0] if totals.any() else totals
        total = float(np.median(totals))
        if rows.sample.schema.hint == "counts":
            total = BULK_TOTAL if total >= BULK_DEPTH else CELL_TOTAL
        params = {"total": total, "low": float(totals.min()), "high": float(totals.max())}
        return Decision(cls(total), [Finding("normalised", params)], unfit)

    def unfit_among(self, rows: Rows) -> LeftOut:
        unfit = LeftOut("zero_total_samples")
        for batch in rows.batches():
            unfit.add(batch.places, batch.sample_ids, row_totals(batch) == 0)
        return unfit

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
