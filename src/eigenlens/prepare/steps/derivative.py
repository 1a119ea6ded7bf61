"""A smoothed derivative of each spectrum (Savitzky and Golay, 1964), which removes its baseline."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.rows import Rows
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.step import Decision, Step
from eigenlens.prepare.treatment import Treatment

USUAL_WINDOW = 11
DEGREE = 2


@dataclass(frozen=True)
class Derivative(Step):
    """Per point, from a parabola through each window. A missing cell is first interpolated."""

    order: int
    window: int

    changes_gaps = True
    can_be_undone = False

    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        if not options.derivative:
            return None
        window, width = options.window or USUAL_WINDOW, len(rows.sample.feature_names)
        if window > width:
            raise InputError(
                f"--derivative needs spectra of at least {window} points, and {rows.sample.schema.source} has {width}. "
                "Check --samples-in, or give a smaller --window."
            )
        findings = [Finding(f"derivative_{options.derivative}", {"window": window})]
        if any(batch.missing_cells() is not None for batch in rows.batches()):
            findings.append(Finding("derivative_bridged"))
        return Decision(cls(options.derivative, window), findings)

    def apply(self, batch: Batch) -> Batch:
        batch = batch.dense("--derivative").writable()
        cells, half, weights = batch.values, self.window // 2, self._weights()
        if (missing := batch.missing_cells()) is not None:
            for row in np.flatnonzero(missing.any(axis=1)):
                gaps, seen = np.flatnonzero(missing[row]), np.flatnonzero(~missing[row])
                cells[row, gaps] = np.interp(gaps, seen, cells[row, seen])
        windows, result = sliding_window_view(cells, self.window, axis=1), np.empty(cells.shape)
        np.einsum("ijk,k->ij", windows, weights[half], out=result[:, half:-half])
        result[:, :half] = windows[:, 0] @ weights[:half].T
        result[:, -half:] = windows[:, -1] @ weights[-half:].T
        return batch.with_values(result)

    def _weights(self) -> Array:
        """Row i gives the derivative at a window's point i. Importing SciPy's filter takes longer than most runs."""
        points = np.arange(self.window) - self.window // 2
        parabolas = np.linalg.pinv(np.polynomial.polynomial.polyvander(points, DEGREE))
        return np.polynomial.polynomial.polyval(points, np.polynomial.polynomial.polyder(parabolas, self.order)).T
