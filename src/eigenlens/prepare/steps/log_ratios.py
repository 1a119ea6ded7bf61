"""Centred log-ratios (Aitchison, 1982): the logarithm of each part over its sample's geometric mean."""

from dataclasses import dataclass, replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.census import LeftOut
from eigenlens.data.rows import Rows
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.cell_checks import require_not_negative, require_sign_of_model
from eigenlens.prepare.row_totals import row_totals, with_zero_total
from eigenlens.prepare.step import Cell, Decision, Step
from eigenlens.prepare.treatment import Treatment

LOG_MEANS = "log_means"  # the trace of each sample's
_PURPOSE = "log-ratios"


@dataclass(frozen=True, eq=False)
class LogRatios(Step):
    stand_in: float  # for a zero: half the smallest positive value of the training table
    usual: Array  # each part's mean logarithm about the mean of all, which allows for a sample's missing parts

    switch = "log"

    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        if cls not in treatment.steps:
            return None
        unfit, smallest = LeftOut("zero_total_samples"), np.inf
        log_sums, n_positive, n_zero = np.zeros((3, len(rows.sample.feature_names)))
        for batch in rows.batches():
            require_not_negative(batch, cls)
            unfit.add(batch.places, batch.sample_ids, is_empty := row_totals(batch) == 0)
            cells = batch.take(np.flatnonzero(~is_empty)).dense(_PURPOSE).values
            smallest = min(smallest, float(np.min(cells, where=cells > 0, initial=np.inf)))
            log_sums += np.log(np.where(cells > 0, cells, 1), dtype=np.float64).sum(axis=0)
            n_positive += np.count_nonzero(cells > 0, axis=0)
            n_zero += np.count_nonzero(cells == 0, axis=0)
        stand_in = smallest / 2 if n_positive.any() else 1.0
        means = (log_sums + n_zero * np.log(stand_in)) / np.maximum(n_positive + n_zero, 1)
        findings = [Finding("log_ratios")]
        if zeros := int(n_zero.sum()):
            share = zeros / (zeros + float(n_positive.sum()))
            findings.append(Finding("log_ratios_zeros", {"count": zeros, "share": share, "value": stand_in}))
        return Decision(cls(stand_in, means - means.mean()), findings, unfit)

    def unfit_among(self, rows: Rows) -> LeftOut:
        return with_zero_total(rows)

    def apply(self, batch: Batch) -> Batch:
        require_sign_of_model(batch, may_be_zero=True)
        batch = batch.dense(_PURPOSE).writable()
        cells = batch.values
        np.copyto(cells, self.stand_in, where=cells == 0)
        np.log(cells, out=cells)
        means = cells.mean(axis=1)
        has_gaps = np.isnan(means)
        means[has_gaps] = np.nanmean(cells[has_gaps] - self.usual, axis=1)
        cells -= means[:, None]
        return replace(batch, traces={**batch.traces, LOG_MEANS: means})

    def undo(self, batch: Batch, cell: Cell) -> Cell:
        with np.errstate(over="ignore"):
            values = np.exp(cell.values + batch.traces[LOG_MEANS][cell.row])
        return cell._replace(values=np.where(np.isclose(values, self.stand_in, atol=0), 0, values))
