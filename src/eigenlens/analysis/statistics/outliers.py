"""Which rows are unusual, and why, in the units of the data."""

from collections.abc import Iterator
from functools import partial
from math import floor, log10
from typing import Any

import numpy as np

from eigenlens.analysis.statistics.table import Table
from eigenlens.analysis.summary import FlaggedRow, OutlierPart
from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.findings import Finding
from eigenlens.model import Decomposition
from eigenlens.stats.blame import Cell, cells_to_blame
from eigenlens.stats.meaning import strongest
from eigenlens.stats.outliers import Distances, Limits, distances_from_scores, training_limits
from eigenlens.stats.tables import dense

EXPLAINED_ROWS = 20
SWOLLEN_SHARE = 0.25  # of a row's total, past the cell's usual share
CELLS_AT_ONCE = 1 << 20
# Real data has heavier tails than the limits assume, so only a row this many times past one is called a problem.
FAR = 2.5
FAR_CELL = 6.5  # or one with a cell this many standard errors from what the rest of the row predicts


def describe_outliers(
    model: Decomposition, k: int, table: Table, found: Distances, limits: Limits | None
) -> tuple[OutlierPart, tuple[Finding, ...]]:
    """The rows that the model was fitted to."""
    robust = limits is not None
    limits = limits or training_limits(model.truncate(k), found.spe)
    return _describe(model, table, found, limits, seen=not robust)


def describe_new_rows(
    model: Decomposition, table: Table, limits: Limits, projected: tuple[Array, Array] | None = None
) -> tuple[OutlierPart, tuple[Finding, ...]]:
    """Rows that the model has not seen, against its frozen limits. Missing cells must have been imputed.

    `projected` are the rows' scores and norms, if already known.
    """
    kept = model.truncate(limits.n_components)
    found = distances_from_scores(kept, *projected or kept.transform_with_norms(table.values))
    return _describe(model, table, found, limits, seen=False)


def _describe(
    model: Decomposition, table: Table, found: Distances, limits: Limits, *, seen: bool
) -> tuple[OutlierPart, tuple[Finding, ...]]:
    from scipy.special import chdtri

    flagged = limits.flags(*found)
    rows, n = np.flatnonzero(flagged), len(flagged)
    excess = np.maximum(found.t2[rows] / limits.t2, found.spe[rows] / max(limits.spe, 1e-100 * model.total_variance))
    # Among many rows chance alone takes one well past a limit, farthest with one degree of freedom.
    far = excess > max(FAR, chdtri(1, 0.01 / n) / chdtri(1, 1 - limits.confidence))
    order = strongest(excess, EXPLAINED_ROWS) if len(rows) else rows
    explained = list(_blame(model, table, found.spe, limits, seen, rows[order]))
    far[order] |= np.array([errors > FAR_CELL for _, errors in explained], bool)
    worst = [
        FlaggedRow(row=row, id=table.ids[row], t2=float(found.t2[row]), spe=float(found.spe[row]), explanation=why)
        for row, (why, _) in zip(rows[order].tolist(), explained, strict=True)
    ]
    tests = int(np.isfinite([limits.t2, limits.spe]).sum())
    part = OutlierPart(
        t2=found.t2,
        spe=found.spe,
        t2_limit=limits.t2,
        spe_limit=limits.spe,
        confidence=limits.confidence,
        flagged=flagged,
        worst=tuple(worst[i] for i in np.argsort(~far[order], kind="stable")),
        expected=n * (1 - limits.confidence**tests),
        explain=partial(_explain, model, table, found.spe, limits, seen),
    )
    return part, _in_words(part, len(rows), int(far.sum())) if tests else ()


def _blame(
    model: Decomposition, table: Table, spe: Array, limits: Limits, seen: bool, rows: Array
) -> Iterator[tuple[tuple[Finding, ...], float]]:
    """Each row's clauses, and by how many standard errors its worst cell is off."""
    for batch in row_ranges(len(rows), max(CELLS_AT_ONCE // model.n_features, 8)):
        values = dense(table.values[rows[batch]])
        blamed = cells_to_blame(model, limits.n_components, values, spe[rows[batch]] > limits.spe, seen=seen)
        for row, prepared, cells in zip(rows[batch].tolist(), values, blamed, strict=True):
            # Neighbouring wavelengths all say the same thing.
            named = cells[:1] if table.is_spectrum else cells
            clauses = _swollen_cell(table, row, prepared, model.mean) or (
                _clause(table, cell, *_as_read(table, row, cell.column, prepared[cell.column], cell.expected))
                for cell in named
            )
            yield tuple(clauses), cells[0].errors if cells else 0.0


def _explain(*arguments: Any) -> list[tuple[Finding, ...]]:
    return [clauses for clauses, _ in _blame(*arguments)]


def _in_words(part: OutlierPart, count: int, far: int) -> tuple[Finding, ...]:
    from scipy.special import bdtrc

    n = len(part.flagged)
    if count == 0:
        return (Finding("outliers_none", {"total": n}),)
    params = {
        "count": count,
        "total": n,
        "expected": round(part.expected, 1),
        "ids": [row.id for row in part.worst[:5]],
    }
    many = bdtrc(count - 1, n, part.expected / n) < 0.01 and count > 2 * part.expected
    findings = [Finding("outliers_many" if many else "outliers_few", params, "result" if many else "note")]
    if far and part.worst[0].explanation:
        clause = part.worst[0].explanation[0]
        worst = {"count": far, "id": part.worst[0].id, **clause.params}
        findings.insert(0, Finding(f"outliers_far_{clause.code}", worst, "problem"))
    return tuple(findings)


def _as_read(table: Table, row: int, column: int, value: float, expected: float) -> tuple[float, float]:
    if table.undo is None:
        return float(value), float(expected)
    value, expected = table.undo(row, column, np.array([value, expected])).tolist()
    return float(f"{value:.10g}"), expected  # the way there and back leaves noise in the last digits


def _swollen_cell(table: Table, row: int, prepared: Array, mean: Array) -> tuple[Finding, ...]:
    """Scaling to equal totals shrinks every other cell of a row that one cell swells, but they are not to blame."""
    if table.row_totals is None:
        return ()
    column, total = int(prepared.argmax()), float(table.row_totals[row])
    value, typical = _as_read(table, row, column, prepared[column], mean[column])
    if value - typical < SWOLLEN_SHARE * total:
        return ()
    expected = typical * (total - value) / (total - typical)
    return (_clause(table, Cell(column, expected, True, 0.0), value, expected),)


def _clause(table: Table, cell: Cell, value: float, expected: float) -> Finding:
    feature = table.shown_names[cell.column]
    # Two digits of the expected value, or as many more as it takes to show how far off the cell is.
    size = min(filter(None, (abs(expected), abs(value - expected))), default=1.0)
    digits = 1 - floor(log10(max(size, abs(value - expected) / 1e4)))
    params = {"feature": feature, "value": round(value, max(digits + 4, 0)), "expected": round(expected, digits) + 0.0}
    return Finding("cell_expected" if cell.given_others else "cell_average", params)
