"""Taking logarithms. Zeros stay zero, so a sparse table stays sparse."""

import math
from dataclasses import dataclass

import numpy as np

from eigenlens.data.batch import Batch
from eigenlens.data.rows import Rows
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.cell_checks import require_not_negative, require_sign_of_model
from eigenlens.prepare.step import Cell, Decision, Step
from eigenlens.prepare.steps.totals import EqualTotals
from eigenlens.prepare.treatment import Treatment


@dataclass(frozen=True)
class Logarithm(Step):
    """log(1 + x / unit), or log(x) if the unit is 0, which only a table without zeros allows."""

    unit: float
    base: float = math.e

    treats_features_alike = True
    switch = "log"

    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        if cls not in treatment.steps:
            return None
        plus_one = Decision(cls(1.0), [Finding("logged_plus_one")])
        if treatment.in_reads and EqualTotals in treatment.steps:  # whose pass has looked for negative cells
            return plus_one
        smallest_positive, has_zeros = np.inf, False
        for batch in rows.batches():
            require_not_negative(batch, cls)
            cells = batch.stored_cells
            smallest_positive = min(smallest_positive, float(np.min(cells, where=cells > 0, initial=np.inf)))
            has_zeros = has_zeros or batch.is_sparse or bool((cells == 0).any())
        if not (has_zeros or treatment.in_reads):
            base = treatment.log_base
            said = Finding("logged") if base == math.e else Finding("logged_to_base", {"base": base})
            return Decision(cls(0.0, base), [said])
        if treatment.in_reads or smallest_positive >= 1:
            return plus_one
        # Adding 1 to concentrations of 0.001 would undo the logarithm, so the offset follows the data down.
        offset = smallest_positive / 2
        return Decision(cls(offset), [Finding("logged_plus_offset", {"offset": offset})])

    def apply(self, batch: Batch) -> Batch:
        is_plain = self.unit == 0
        batch = (batch.dense("a plain logarithm") if is_plain else batch).writable()
        require_sign_of_model(batch, may_be_zero=not is_plain)
        cells = batch.stored_cells
        if is_plain:
            np.log(cells, out=cells)
        else:
            cells /= self.unit
            np.log1p(cells, out=cells)
        if self.base != math.e:
            cells /= math.log(self.base)
        return batch

    def undo(self, batch: Batch, cell: Cell) -> Cell:
        with np.errstate(over="ignore"):
            values = np.exp(cell.values * math.log(self.base)) if self.unit == 0 else self.unit * np.expm1(cell.values)
        return cell._replace(values=np.maximum(values, 0))
