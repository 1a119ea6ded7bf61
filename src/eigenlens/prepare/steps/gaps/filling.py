"""What the steps that fill missing cells by a rule have in common."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.prepare.step import Step

FILLED = "filled"  # the trace that marks those cells
PURPOSE = "--fill"


class Filling(Step):
    changes_gaps = True

    @abstractmethod
    def fillings(self, values: Array) -> Array:
        """What each cell would get if it were missing, or an array that broadcasts to that."""

    def apply(self, batch: Batch) -> Batch:
        batch = batch.dense(PURPOSE)
        if (missing := np.isnan(batch.values)).any():
            batch = batch.with_values(np.where(missing, self.fillings(batch.values), batch.values))
        return replace(batch, traces={**batch.traces, FILLED: missing})
