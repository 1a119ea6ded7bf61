"""Evidence that a column follows from others, which the fit would then count twice."""

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.evidence.column import WIDEST_IN_FULL, Columns
from eigenlens.data.infer.guess import Guess, clearly, possibly, probably

FEWEST_ROWS, FEWEST_PARTS = 4, 3
_MOST_OF_THE_COLUMNS = 0.6
_CHECKED_ROWS, _MOST_PARTS = 60, 12
_MUCH_NEARER = 0.15
_ROUNDING, _MOST_ROWS = 0.03, 0.9  # by so much of itself, a total may miss the sum in so many of the rows


def sums_of_others(columns: Columns) -> dict[str, Guess]:
    """A column, of any name, that is the sum or the mean of most of the others: of all, or of a run beside it."""
    names = columns.left
    if len(names) <= FEWEST_PARTS:
        return {}
    cells = columns.cells(names, most_rows=_CHECKED_ROWS)
    cells = np.nan_to_num(cells) / max(np.nanmax(abs(cells), initial=0), np.finfo(float).tiny)
    if len(cells) < FEWEST_ROWS:
        return {}
    running = np.column_stack([np.zeros(len(cells)), cells.cumsum(axis=1)])
    fewest = max(FEWEST_PARTS, int(_MOST_OF_THE_COLUMNS * (len(names) - 1)))
    places = range(len(names)) if len(names) <= WIDEST_IN_FULL else (0, len(names) - 1)
    totals = [at for at in places if _adds_up(cells, running, at, fewest)]
    last = totals[-1] if totals else 0
    after = [at for at in range(last + 1, len(names)) if last >= fewest and _summarises(cells[:, at], cells[:, :last])]
    return {names[at]: clearly("total") for at in totals} | {names[at]: clearly("summary") for at in after}


def named_subtotals(columns: Columns) -> dict[str, Guess]:
    """Such as "Total rebounds", which adds up only the few columns before it. Many analyses keep one."""
    judged, guesses = columns.judged, {}
    for at, column in enumerate(judged):
        if at >= 2 and column.is_named(said.SUBTOTAL):
            parts = np.column_stack([other.cells for other in reversed(judged[max(at - _MOST_PARTS, 0) : at])])
            sums = np.nan_to_num(parts, posinf=0, neginf=0).cumsum(axis=1)[:, 1:]
            if np.isclose(sums, column.cells[:, None], rtol=_ROUNDING / 10).mean(axis=0).max() >= _MOST_ROWS:
                guesses[column.name] = possibly("subtotal")
    return guesses


def saved_scores(columns: Columns) -> dict[str, Guess]:
    """The last columns, from one named such as FAC1_1 or PC1 on, hold the results of an earlier analysis."""
    names = columns.left
    start = next((at for at in range(len(names) // 2, len(names)) if said.SAVED_SCORE.fullmatch(names[at])), None)
    if start is None or start < FEWEST_PARTS or said.SAVED_SCORE.fullmatch(names[start - 1]):
        return {}
    parts = columns.cells(names[:start]) if len(names) <= WIDEST_IN_FULL else np.empty((0, 0))
    follow = [name for name in names[start:] if parts.size and _follows_from(columns[name].cells, parts)]
    named = [name for name in names[start:] if said.SAVED_SCORE.fullmatch(name)]
    return dict.fromkeys(named, probably("saved_score")) | dict.fromkeys(follow, clearly("saved_score"))


def named_totals(columns: Columns) -> dict[str, Guess]:
    """Columns such as Total or Points that follow from the others, with any weights."""
    if len(columns.left) > WIDEST_IN_FULL / 2:
        return {}
    totals = [column for column in columns.judged if column.is_named(said.TOTAL)]
    parts = columns.cells(name for name in columns.left if columns[name] not in totals) if totals else np.empty(0)
    return {total.name: clearly("total") for total in totals if _follows_from(total.cells, parts)}


def _adds_up(cells: Array, running: Array, at: int, fewest: int) -> bool:
    total, p = cells[:, [at]], cells.shape[1]
    starts, stops = np.arange(0, at - fewest + 1), np.arange(at + 1 + fewest, p + 1)
    sums = np.column_stack([running[:, [at]] - running[:, starts], running[:, stops] - running[:, [at + 1]]])
    counts, others = np.concatenate([at - starts, stops - at - 1]), np.delete(cells, at, axis=1)
    if (found := _nearest(total, np.column_stack([sums, running[:, -1:] - total]))) is not None:
        # Two copies of a large column would otherwise pass for a total and its parts.
        without_one = found - others
        spreads = np.median(abs(without_one - np.median(without_one, axis=0)), axis=0)
        return bool(np.median(abs(found - total)) < 3 * _ROUNDING * spreads.min())
    # One year among others, or one of several thermometers, is near their mean too, but no nearer than they are.
    found = _nearest(total, sums / counts) if len(counts) else None
    return found is not None and bool(abs(found - total).mean() < _MUCH_NEARER * abs(found - others).mean(axis=0).min())


def _nearest(column: Array, candidates: Array) -> Array | None:
    """The candidate that the column equals, but for rounding, in most rows."""
    misses = np.minimum(abs(candidates - column) / (abs(column) + 1e-300), 1)
    best = int(misses.sum(axis=0).argmin())
    return candidates[:, [best]] if (misses[:, best] <= _ROUNDING).mean() >= _MOST_ROWS else None


def _summarises(column: Array, parts: Array) -> bool:
    """Whether it is their highest, lowest, range, median or standard deviation."""
    summaries = [summary(parts, axis=1) for summary in (np.max, np.min, np.ptp, np.median, np.std)]
    return _nearest(column[:, None], np.column_stack([*summaries, parts.std(axis=1, ddof=1)])) is not None


def _follows_from(total: Array, parts: Array) -> bool:
    """Whether the other columns explain 99% of a column's variance, with rows to spare."""
    known = np.isfinite(total) & ~np.isnan(parts).any(axis=1)
    if parts.shape[1] < 2 or known.sum() < parts.shape[1] + 4:
        return False
    both = np.column_stack([parts, total])[known]
    both /= np.maximum(np.abs(both).max(axis=0), np.finfo(float).tiny)
    both -= both.mean(axis=0)
    residual = both[:, -1] - both[:, :-1] @ np.linalg.lstsq(both[:, :-1], both[:, -1])[0]
    return bool(residual @ residual < 0.01 * (both[:, -1] @ both[:, -1]))
