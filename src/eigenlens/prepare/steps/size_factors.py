"""Removing sequencing depth by the median of ratios (Anders and Huber, 2010), which a few huge genes cannot sway."""

from dataclasses import dataclass

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.data.census import LeftOut
from eigenlens.data.rows import Rows
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.cell_checks import require_not_negative
from eigenlens.prepare.row_totals import row_totals
from eigenlens.prepare.step import Decision
from eigenlens.prepare.steps.by_factors import PURPOSE, ByFactors
from eigenlens.prepare.treatment import Treatment

FEWEST_REFERENCE_GENES = 50
_CELLS_AT_ONCE = 2**18


@dataclass(frozen=True, eq=False)
class SizeFactors(ByFactors):
    genes: Array  # the positions of those that are compared
    log_means: Array  # their mean logarithms in the training samples

    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        if cls not in treatment.steps:
            return None
        unfit = LeftOut("zero_total_samples")
        log_sums, n_positive, n_zero = np.zeros((3, len(rows.sample.feature_names)))
        for batch in rows.batches():
            require_not_negative(batch, cls)
            unfit.add(batch.places, batch.sample_ids, is_empty := row_totals(batch) == 0)
            values = batch.take(np.flatnonzero(~is_empty)).dense(PURPOSE).values
            for genes in row_ranges(values.shape[1], _CELLS_AT_ONCE // max(len(values), 1)):
                is_positive = (cells := values[:, genes]) > 0
                log_sums[genes] += np.log(np.where(is_positive, cells, 1), dtype=np.float64).sum(axis=0)
                n_positive[genes] += np.count_nonzero(is_positive, axis=0)
                n_zero[genes] += np.count_nonzero(cells == 0, axis=0)
        compared = np.flatnonzero((n_zero == 0) & (n_positive > 0))
        if len(compared) < min(FEWEST_REFERENCE_GENES, np.count_nonzero(n_positive) / 2):  # after one failed library
            compared = np.flatnonzero(n_positive >= n_positive.max() / 2)
        step = cls(compared, log_sums[compared] / np.maximum(n_positive[compared], 1))
        return Decision(step, [Finding("size_factors", {"genes": len(compared)})], unfit)

    def factor_of(self, row: Array) -> float:
        counts = row[self.genes]
        is_read = counts > 0
        return float(np.exp(np.median(np.log(counts[is_read]) - self.log_means[is_read]))) if is_read.any() else 1.0
