"""Which rows are unusual, and why, in the units of the data."""

from collections.abc import Callable
from math import floor, log10

import numpy as np

from eigenlens.analysis.statistics.table import Table
from eigenlens.analysis.summary import FlaggedRow, OutlierPart
from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.model import Decomposition
from eigenlens.stats.blame import Cell, cells_to_blame
from eigenlens.stats.meaning import strongest
from eigenlens.stats.outliers import CONFIDENCE, Distances, Limits, distances, training_limits
from eigenlens.stats.tables import dense

EXPLAINED_ROWS = 50
# Real data has heavier tails than the limits assume, so only a row this many times past one is called a problem.
FAR = 2.5


def describe_outliers(
    model: Decomposition, k: int, table: Table, found: Distances, limits: Limits | None
) -> tuple[OutlierPart, tuple[Finding, ...]]:
    """The rows that the model was fitted to."""
    robust = limits is not None
    limits = limits or training_limits(model.truncate(k), found.spe, CONFIDENCE)
    return _describe(model, table, found, limits, seen=not robust)


def describe_new_rows(model: Decomposition, table: Table, limits: Limits) -> tuple[OutlierPart, tuple[Finding, ...]]:
    """Rows that the model has not seen, against its frozen limits. Missing cells must have been imputed."""
    return _describe(model, table, distances(model.truncate(limits.n_components), table.values), limits, seen=False)


def explain_rows(
    model: Decomposition, table: Table, rows: Array, spe: Array, limits: Limits, *, seen: bool
) -> list[tuple[Finding, ...]]:
    """A few clauses for each of `rows`, given the SPE of the whole table."""
    values = dense(table.values[rows])
    blamed = cells_to_blame(model, limits.n_components, values, spe[rows] > limits.spe, seen=seen)
    return [
        tuple(_clause(table.shown_names[cell.column], float(row[cell.column]), cell, table.unlog) for cell in cells)
        for row, cells in zip(values, blamed, strict=True)
    ]


def _describe(
    model: Decomposition, table: Table, found: Distances, limits: Limits, *, seen: bool
) -> tuple[OutlierPart, tuple[Finding, ...]]:
    flagged = limits.flags(*found)
    rows, n = np.flatnonzero(flagged), len(flagged)
    excess = np.maximum(found.t2[rows] / limits.t2, found.spe[rows] / max(limits.spe, np.finfo(np.float64).tiny))
    order = strongest(excess, EXPLAINED_ROWS) if len(rows) else rows
    explanations = explain_rows(model, table, rows[order], found.spe, limits, seen=seen) if len(rows) else []
    tests = int(np.isfinite([limits.t2, limits.spe]).sum())
    part = OutlierPart(
        t2=found.t2,
        spe=found.spe,
        t2_limit=limits.t2,
        spe_limit=limits.spe,
        confidence=limits.confidence,
        flagged=flagged,
        worst=tuple(
            FlaggedRow(row=row, id=table.ids[row], t2=float(found.t2[row]), spe=float(found.spe[row]), explanation=why)
            for row, why in zip(rows[order].tolist(), explanations, strict=True)
        ),
        expected=n * (1 - limits.confidence**tests),
    )
    return part, _in_words(part, excess, limits) if tests else ()


def _in_words(part: OutlierPart, excess: Array, limits: Limits) -> tuple[Finding, ...]:
    from scipy.special import bdtrc, chdtri

    n, count = len(part.flagged), len(excess)
    params = {"count": count, "total": n, "confidence": part.confidence, "expected": round(part.expected, 1)}
    if count == 0:
        return (Finding("outliers_none", params),)
    params["ids"] = [row.id for row in part.worst[:5]]
    many = bdtrc(count - 1, n, part.expected / n) < 0.01 and count > 2 * part.expected
    # Among many rows chance alone takes one far past a limit, farthest with one degree of freedom.
    far = int((excess > max(FAR, chdtri(1, 0.01 / n) / chdtri(1, 1 - limits.confidence))).sum())
    findings = [Finding("outliers_many" if many else "outliers_few", params, "result" if many else "note")]
    if far and part.worst[0].explanation:
        clause = part.worst[0].explanation[0]
        worst = {"count": far, "id": part.worst[0].id, **clause.params}
        findings.insert(0, Finding(f"outliers_far_{clause.code}", worst, "problem"))
    return tuple(findings)


def _clause(feature: str, value: float, cell: Cell, unlog: Callable[[Array], Array] | None) -> Finding:
    expected = cell.expected
    if unlog is not None:
        value, expected = np.maximum(unlog(np.array([value, expected])), 0).tolist()
    # Two digits of the expected value, or as many more as it takes to show how far off the cell is.
    size = min(filter(None, (abs(expected), abs(value - expected))), default=1.0)
    digits = 1 - floor(log10(max(size, abs(value - expected) / 1e4)))
    params = {"feature": feature, "value": round(value, digits + 4), "expected": round(expected, digits) + 0.0}
    return Finding("cell_expected" if cell.given_others else "cell_average", params)
