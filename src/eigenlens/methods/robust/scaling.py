"""Centring and scaling that outliers cannot pull."""

import math

import numpy as np
from scipy.special import ndtri

from eigenlens.arrays import Array
from eigenlens.blocks.base import result_dtype, row_ranges
from eigenlens.findings import Finding
from eigenlens.methods.robust.distances import BLOCK_CELLS
from eigenlens.solvers.scaling import Scale, Scaling
from eigenlens.threads import in_parallel


def robust_scaling(table: Array, scale: Scale) -> tuple[Scaling, list[Finding]]:
    """By median and MAD. Where over half of a column is one value, its mean absolute deviation stands in."""
    n, p = table.shape

    def statistics(part: slice) -> Array:
        columns = np.array(table[:, part].T, np.float64, order="C")
        median = np.median(columns, axis=1, overwrite_input=True)
        deviations = np.abs(columns - median[:, None])
        mad = np.median(deviations, axis=1, overwrite_input=True) / ndtri(0.75)
        return np.stack([median, mad, (deviations / n).sum(axis=1) * math.sqrt(math.pi / 2)])

    found: Array = np.hstack(in_parallel(statistics, [*row_ranges(p, max(8, BLOCK_CELLS // n))]))
    medians, by_median, by_mean = found[0], found[1], found[2]
    spreads = np.where(by_median > 0, by_median, by_mean)
    scaling = Scaling.of(medians, np.zeros(p), spreads, n, scale)
    if scale == "none":
        return scaling, []
    findings = [Finding("robust_scaled_pareto" if scale == "pareto" else "robust_scaled")]
    if count := int(np.count_nonzero((by_median == 0) & (by_mean > 0))):
        findings.append(Finding("robust_scaled_by_mean", {"count": count}))
    return scaling, findings


def rounding_distance(scaling: Scaling, stored: np.dtype) -> float:
    """The orthogonal distance that rounding, of the input or of the axes, can give a row that has none."""
    spreads = scaling.column_spreads * scaling.working.factor
    levels = np.where(spreads > 0, np.abs(scaling.standardiser.origin) * scaling.working.factor, 0)
    eps = float(np.finfo(result_dtype(stored)).eps)
    return float(max(1e-10, 30 * eps) * np.linalg.norm(spreads) + 2 * eps * np.linalg.norm(levels))
