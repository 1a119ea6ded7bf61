"""The standard normal variate (Barnes et al., 1989), which removes a spectrum's offset and gain from scatter."""

from dataclasses import dataclass, replace

import numpy as np

from eigenlens.data.batch import Batch
from eigenlens.data.census import LeftOut
from eigenlens.data.rows import Rows
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.cell_checks import require_size
from eigenlens.prepare.step import Cell, Decision, Step
from eigenlens.prepare.treatment import Treatment
from eigenlens.stats.observed_moments import observed_sums

OFFSETS, GAINS = "offsets", "gains"  # the traces of each sample's mean and standard deviation
_PURPOSE = "--snv"


@dataclass(frozen=True)
class NormalVariate(Step):
    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        if not options.snv:
            return None
        require_size(rows.sample, is_training=True)
        return Decision(cls(), [Finding("normal_variate")], cls().unfit_among(rows))

    def unfit_among(self, rows: Rows) -> LeftOut:
        flat = LeftOut("flat_samples")
        for batch in rows.batches():
            cells = batch.dense(_PURPOSE).values
            flat.add(batch.places, batch.sample_ids, ~(np.fmax.reduce(cells, axis=1) > np.fmin.reduce(cells, axis=1)))
        return flat

    def apply(self, batch: Batch) -> Batch:
        require_size(batch, is_training=False)
        batch = batch.dense(_PURPOSE).writable()
        cells, missing = batch.values, batch.missing_cells()
        counts, sums, squares = observed_sums(cells.T, centre=True)
        gains = np.sqrt(squares / (counts - 1))
        cells /= gains[:, None]
        if missing is not None:
            cells[missing] = np.nan
        return replace(batch, traces={**batch.traces, OFFSETS: sums / counts, GAINS: gains})

    def undo(self, batch: Batch, cell: Cell) -> Cell:
        return cell._replace(values=cell.values * batch.traces[GAINS][cell.row] + batch.traces[OFFSETS][cell.row])
