"""What the steps that divide each sample by a factor of its own have in common."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.census import LeftOut
from eigenlens.data.rows import Rows
from eigenlens.prepare.cell_checks import require_sign_of_model
from eigenlens.prepare.row_totals import with_zero_total
from eigenlens.prepare.step import Cell, Step

FACTORS = "factors"  # the trace of each sample's
PURPOSE = "normalising by ratios"


class ByFactors(Step):
    switch = "normalize"

    @abstractmethod
    def factor_of(self, row: Array) -> float:
        """1 for a sample that has nothing to compare."""

    def unfit_among(self, rows: Rows) -> LeftOut:
        return with_zero_total(rows)

    def apply(self, batch: Batch) -> Batch:
        require_sign_of_model(batch, may_be_zero=True)
        batch = batch.dense(PURPOSE).writable()
        factors = np.array([self.factor_of(row) for row in batch.values])
        np.divide(batch.values, factors[:, None], out=batch.values)
        return replace(batch, traces={**batch.traces, FACTORS: factors})

    def undo(self, batch: Batch, cell: Cell) -> Cell:
        return cell._replace(values=np.maximum(cell.values, 0) * batch.traces[FACTORS][cell.row])
