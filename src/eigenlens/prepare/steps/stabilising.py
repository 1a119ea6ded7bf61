"""The transform under which negative binomial counts have one variance at every mean (Love, Huber and Anders, 2014).

It is a logarithm to base 2 for large counts, and far flatter than one for small counts, which are mostly noise.
"""

from dataclasses import dataclass

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.data.batch import Batch
from eigenlens.data.rows import Rows
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.cell_checks import require_not_negative, require_sign_of_model, require_size
from eigenlens.prepare.step import Cell, Decision, Step
from eigenlens.prepare.steps.by_factors import FACTORS
from eigenlens.prepare.treatment import Treatment
from eigenlens.stats.observed_moments import observed_moments

LEAST_MEAN = 5  # of a gene whose dispersion counts
LEAST_DISPERSION = 1e-4
TYPICAL_RATIOS = 1e-4, 15  # of a gene's dispersion to the trend, beyond which it is left out of the fit
_ROUNDS = 30
_PURPOSE = "a variance-stabilising transform"
_CELLS_AT_ONCE = 2**15


@dataclass(frozen=True)
class Stabilising(Step):
    """For counts whose dispersion is `dispersion + extra_poisson / mean`."""

    dispersion: float
    extra_poisson: float

    treats_features_alike = True
    switch = "log"

    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        if cls not in treatment.steps:
            return None
        require_size(rows.sample, is_training=True)
        inverse_factors = []

        def checked(batch: Batch) -> Array:
            require_not_negative(batch, cls)
            inverse_factors.append(1 / batch.traces.get(FACTORS, np.ones(len(batch))))
            return batch.values

        counts, means, squares = observed_moments(map(checked, rows.batches()))
        is_used = (means > LEAST_MEAN) & (counts > 1)
        means, variances = means[is_used], squares[is_used] / (counts[is_used] - 1)
        # Dividing a count by its size factor divides its Poisson variance by it too.
        dispersions = (variances - means * np.concatenate(inverse_factors).mean()) / means**2
        step = cls(*dispersion_trend(means, dispersions))
        return Decision(step, [Finding("stabilised", {"dispersion": step.dispersion})])

    def apply(self, batch: Batch) -> Batch:
        require_sign_of_model(batch, may_be_zero=True)
        batch = batch.dense(_PURPOSE).writable()
        cells, floor = batch.values.T if batch.values.flags.f_contiguous else batch.values, 1 + self.extra_poisson
        for some in row_ranges(len(cells), max(_CELLS_AT_ONCE // cells.shape[1], 1)):
            scaled = self.dispersion * cells[some]
            cells[some] = np.log2((np.sqrt(scaled) + np.sqrt(scaled + floor)) ** 2 / (4 * self.dispersion))
        return batch

    def undo(self, batch: Batch, cell: Cell) -> Cell:
        floor = 1 + self.extra_poisson
        with np.errstate(over="ignore", invalid="ignore"):
            inner = np.maximum(4 * self.dispersion * np.exp2(cell.values), floor)
            return cell._replace(values=(inner - floor) ** 2 / (4 * self.dispersion * inner))


def dispersion_trend(means: Array, dispersions: Array) -> tuple[float, float]:
    """a and b of `a + b / mean`, by a gamma regression that leaves out the genes far from it."""
    is_positive = dispersions > 0
    dispersions, terms = dispersions[is_positive], np.column_stack([np.ones(len(means)), 1 / means])[is_positive]
    coefficients = np.array([0.1, 1.0])
    for _ in range(_ROUNDS):
        fitted = terms @ coefficients
        ratios = dispersions / fitted
        is_typical = (TYPICAL_RATIOS[0] < ratios) & (ratios < TYPICAL_RATIOS[1])
        if is_typical.sum() < 2:
            break
        coefficients = np.linalg.lstsq(terms[is_typical] / fitted[is_typical, None], ratios[is_typical])[0]
        coefficients = np.maximum(coefficients, [LEAST_DISPERSION, 0])
    return float(coefficients[0]), float(coefficients[1])
