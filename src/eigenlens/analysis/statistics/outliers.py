"""Which rows are unusual, and why, in the units of the data."""

from dataclasses import replace
from functools import partial
from math import floor, log10

import numpy as np

from eigenlens.analysis.measuring import FARTHEST_ROWS, Measured
from eigenlens.analysis.parts.outliers import FlaggedRow, OutlierPart
from eigenlens.analysis.statistics.observations import Observations
from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.base import row_ranges
from eigenlens.findings import Finding, Level
from eigenlens.model import Decomposition
from eigenlens.stats.meaning import strongest
from eigenlens.stats.outliers.blame import BlamedCell, cells_to_blame
from eigenlens.stats.outliers.gross_errors import have_tiny_cell
from eigenlens.stats.outliers.limits import Limits
from eigenlens.stats.outliers.measures import Distances
from eigenlens.stats.outliers.usual import Usual
from eigenlens.stats.tables import dense

SWOLLEN_SHARE = 0.25  # of a row's total, past the cell's usual share
CELLS_AT_ONCE, FEWEST_ROWS_AT_ONCE = 1 << 20, 8
MOST_ROWS_TO_HIDE = 2_000  # among more, a cell that holds most of its column's variance passes a limit
NO_ROWS = np.zeros(0, np.intp)
FAR = 2.5  # times past a limit: a gross error, for a model that does not know its training rows' tails
# New rows are unlike the training rows when clearly over this share are flagged, and this many times the usual share.
UNLIKE_SHARE, UNLIKE_TIMES = 0.1, 2
UNLIKE_DOUBT = 6  # rows. The usual share is itself an estimate, which could be higher by so many of the training rows


def describe_outliers(
    model: Decomposition,
    in_hand: Observations,
    measured: Measured,
    limits: Limits,
    *,
    seen: bool,
    hidden: Array = NO_ROWS,
) -> OutlierPart:
    """Of the training rows. A robust fit has not `seen` its outliers. `rows_with_hidden_errors` gives the `hidden`."""
    part, gross = _describe(model, in_hand, measured, limits, seen=seen, hidden=hidden)
    return replace(part, findings=_in_words(part, gross, "note"))


def rows_with_hidden_errors(kept: Decomposition, usual: Usual | None, values: Matrix, estimated: Array | None) -> Array:
    """Training rows with a gross cell, which can widen its column's spread so much that they stay within the limits."""
    if usual is None or kept.n_samples > MOST_ROWS_TO_HIDE:
        return NO_ROWS
    suspects, hidden = usual.tails.suspects(kept, values), [NO_ROWS]
    for batch in row_ranges(len(suspects), max(CELLS_AT_ONCE // kept.n_features, FEWEST_ROWS_AT_ONCE)):
        rows = suspects[batch]
        gaps = None if estimated is None else estimated[rows]
        hidden.append(rows[usual.are_gross(kept, dense(values[rows]), gaps, among=values.shape[0])])
        # Among very many columns most rows have some far cell. The rest are nearer than these.
        if not len(hidden[-1]):
            break
    return np.sort(np.concatenate(hidden))


def describe_new_outliers(
    model: Decomposition, in_hand: Observations, measured: Measured, limits: Limits
) -> OutlierPart:
    """Of rows that the model has not seen, against its frozen limits."""
    part, gross = _describe(model, in_hand, measured, limits, seen=False)
    unlike = _are_unlike(part, limits.usual, model.n_samples)
    return replace(part, findings=_in_words(part, gross, "problem" if unlike else "result"))


def _describe(
    model: Decomposition,
    table: Observations,
    measured: Measured,
    limits: Limits,
    *,
    seen: bool,
    hidden: Array = NO_ROWS,
) -> tuple[OutlierPart, int]:
    """The outliers, and how many of the worst are gross errors. Those come first, and all the worst are in hand."""
    assert measured.distances is not None
    every_flag, n = limits.flags(*measured.distances), measured.count
    every_flag[measured.positions[hidden]] = True
    is_whole = len(measured.positions) == n
    in_hand = slice(None) if is_whole else measured.positions
    found, flagged = Distances(*(distance[in_hand] for distance in measured.distances)), every_flag[in_hand]
    rows = np.flatnonzero(flagged)
    excess = np.maximum(found.t2[rows] / limits.t2, found.spe[rows] / max(limits.spe, 1e-100 * model.total_variance))
    # Hidden errors rank above every row that is merely past a limit.
    excess[np.searchsorted(rows, hidden)] += excess.max(initial=0)
    order = strongest(excess, FARTHEST_ROWS) if len(rows) else rows
    gross = _are_gross(model, table, rows[order], excess[order], limits, n, seen=seen)
    worst = rows[order][np.argsort(~gross, kind="stable")]
    explain = partial(_explain, model, table, found, limits, seen=seen)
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
            for row, why in zip(worst.tolist(), explain(worst), strict=True)
        ),
        expected=n * (1 - limits.confidence**tests),
        explain=explain if is_whole else None,
        whole_counts=None if is_whole else (int(every_flag.sum()), n),
    )
    return part, int(gross.sum())


def _are_gross(
    model: Decomposition, table: Observations, rows: Array, excess: Array, limits: Limits, among: int, *, seen: bool
) -> Array:
    if not len(rows):
        return np.zeros(0, bool)
    values, estimated = dense(table.values[rows]), None if table.estimated is None else table.estimated[rows]
    if limits.usual is None:
        observed = None if estimated is None else ~estimated
        in_wrong_unit = have_tiny_cell(values, observed, model.mean, model.column_spreads, among=among)
        return in_wrong_unit | (excess > _far_for_normal_rows(among, limits.confidence))
    kept = model.truncate(limits.n_components)
    new_batch = None if seen or table.corrected is None else table.corrected.batch.take(rows).decoded()
    return limits.usual.are_gross(kept, values, estimated, among=among, new_batch=new_batch)


def _far_for_normal_rows(n: int, confidence: float) -> float:
    """Among many rows chance alone takes one well past a limit, farthest with one degree of freedom."""
    from scipy.special import chdtri

    return float(max(FAR, chdtri(1, 0.01 / n) / chdtri(1, 1 - confidence)))


def _are_unlike(part: OutlierPart, usual: Usual | None, n_trained: int) -> bool:
    """Whether far more of the new rows are flagged than of the training rows, which may be skewed themselves."""
    count, n = part.counts
    usual_share = max(usual.flagged_share if usual else 0, part.expected / n)
    bar = max(UNLIKE_TIMES * usual_share + UNLIKE_DOUBT / n_trained, UNLIKE_SHARE)
    return _is_clearly_over(count, n, min(bar, 0.5))


def _is_clearly_over(count: int, n: int, share: float) -> bool:
    from scipy.special import bdtrc

    return bool(count and bdtrc(count - 1, n, share) < 0.01)


def _explain(
    model: Decomposition, table: Observations, found: Distances, limits: Limits, rows: Array, *, seen: bool
) -> list[tuple[Finding, ...]]:
    """For each row, a clause on each of the observed cells most to blame."""
    explanations = []
    for batch in row_ranges(len(rows), max(CELLS_AT_ONCE // model.n_features, FEWEST_ROWS_AT_ONCE)):
        values = dense(table.values[rows[batch]])
        off_plane = (found.spe[rows[batch]] > limits.spe) | (found.t2[rows[batch]] <= limits.t2)
        estimated = None if table.estimated is None else table.estimated[rows[batch]]
        blamed = cells_to_blame(model, limits.n_components, values, off_plane, seen=seen, estimated=estimated)
        for row, prepared, cells in zip(rows[batch].tolist(), values, blamed, strict=True):
            # Neighbouring wavelengths all say the same thing.
            named = cells[:1] if table.is_spectrum else cells
            clauses = _swollen_cell(table, row, prepared, model.mean) or (
                _clause(table, row, cell, *_as_read(table, row, cell.column, prepared[cell.column], cell.expected))
                for cell in named
            )
            explanations.append(tuple(clauses))
    return explanations


def _in_words(part: OutlierPart, gross: int, level: Level) -> tuple[Finding, ...]:
    """`level` is that of the count of flagged rows. More than chance would give are a result at least."""
    count, n = part.counts
    if np.isinf([part.t2_limit, part.spe_limit]).all():
        return ()
    if count == 0:
        return (Finding("outliers_none", {"total": n}),)
    params = {
        "count": count,
        "total": n,
        "expected": round(part.expected, 1),
        "ids": [row.id for row in part.worst[:5]],
    }
    if level == "problem":
        findings = [Finding("outliers_unlike", params, level)]
    elif count > 2 * part.expected and _is_clearly_over(count, n, part.expected / n):
        findings = [Finding("outliers_many", params, "result")]
    else:
        findings = [Finding("outliers_few", params, level)]
    if gross and part.worst[0].explanation:
        clause = part.worst[0].explanation[0]
        worst = {"count": gross, "id": part.worst[0].id, **clause.params}
        findings.insert(0, Finding(f"outliers_far_{clause.code}", worst, "problem"))
    return tuple(findings)


def _as_read(table: Observations, row: int, column: int, value: float, expected: float) -> tuple[float, float]:
    if table.undo is None:
        return float(value), float(expected)
    value, expected = table.undo(row, column, np.array([value, expected])).tolist()
    return float(f"{value:.10g}"), expected  # the way there and back leaves noise in the last digits


def _swollen_cell(table: Observations, row: int, prepared: Array, mean: Array) -> tuple[Finding, ...]:
    """Scaling to equal totals shrinks every other cell of a row that one cell swells, but they are not to blame."""
    if table.row_totals is None:
        return ()
    observed = prepared if table.estimated is None else np.where(table.estimated[row], -np.inf, prepared)
    column, total = int(observed.argmax()), float(table.row_totals[row])
    value, typical = _as_read(table, row, column, prepared[column], mean[column])
    if value - typical < SWOLLEN_SHARE * total:
        return ()
    expected = typical * (total - value) / (total - typical)
    return (_clause(table, row, BlamedCell(column, expected, True), value, expected),)


def _clause(table: Observations, row: int, cell: BlamedCell, value: float, expected: float) -> Finding:
    feature = table.shown_names[cell.column]
    # Two digits of the expected value, or as many more as it takes to show how far off the cell is.
    size = min(filter(None, (abs(expected), abs(value - expected))), default=1.0)
    digits = 1 - floor(log10(max(size, abs(value - expected) / 1e4)))
    params = {"feature": feature, "value": round(value, max(digits + 4, 0)), "expected": round(expected, digits) + 0.0}
    if table.filled is not None and table.filled[row, cell.column]:
        return Finding("cell_unseen", {"feature": feature, "expected": params["expected"]})
    return Finding("cell_expected" if cell.given_others else "cell_average", params)
