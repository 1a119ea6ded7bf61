"""Evidence that a few whole numbers are classes, whatever their column is called."""

import numpy as np

from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.evidence.column import WIDEST_IN_FULL, Columns, NumericColumn
from eigenlens.data.infer.guess import Guess, clearly, possibly, probably

_MOST, _NEARLY_ALL = 0.6, 0.8
_FEW_CLASSES = 10
_ROWS_A_SURE_CLASS = _ROWS_IN_BINS = 10
_FEWEST_RATINGS = 4  # levels. A column with more is seldom a list of kinds
_MOST_MIXED_COLUMNS = 40


def sorted_classes(columns: Columns) -> dict[str, Guess]:
    """Few levels in long runs. At the table's edge they are classes; elsewhere the table may be sorted by a count."""
    in_blocks = [column for column in columns.judged if column.has_others and column.is_in_blocks]
    if 3 * len(in_blocks) > len(columns.left):  # such as dummies, or a design
        return {}
    guesses = {}
    for column in in_blocks:
        if column.is_named(said.QUANTITY):
            guesses[column.name] = possibly("blocks")
        elif column.name in (columns.left[0], columns.left[-1]):
            is_sure = column.has_no_name or column.counts_classes
            is_likely = column.name == columns.left[-1] or len(column.levels) == 2
            guesses[column.name] = clearly("blocks") if is_sure else (probably if is_likely else possibly)("blocks")
        elif column.counts_classes and _share_unlike(columns, column) >= _NEARLY_ALL:
            guesses[column.name] = probably("blocks")
    return guesses


def class_at_the_edge(columns: Columns) -> dict[str, Guess]:
    """The last or first column has a few whole numbers, unlike the rest. A class or a target usually stands there."""
    if len(columns.left) < 3:
        return {}
    table, (first, last) = columns.table, (columns[columns.left[0]], columns[columns.left[-1]])
    if last.name == table.names[-1] and (guess := _as_a_class(columns, last, columns[columns.left[-2]])):
        return {last.name: guess}
    if guess := _as_a_class(columns, first, columns[columns.left[1]]):
        # Under a name, a first column of few levels is as often an answer or a dummy.
        return {first.name: guess if first.has_no_name else possibly(guess.reason)}
    return {}


def steps_of_a_neighbour(columns: Columns) -> dict[str, Guess]:
    """A few levels that rise step by step with the column beside them: that column again, cut into bins."""
    judged, guesses = columns.judged, {}
    for at, column in enumerate(judged):
        if column.has_few_levels and column.counts_classes and column.sizes.max() < len(column.values) - _ROWS_IN_BINS:
            beside = (other for other in judged[max(at - 1, 0) : at + 2] if other is not column)
            if any(_is_cut_from(column, other) for other in beside):
                guesses[column.name] = probably("bins")
    return guesses


def codes_among_measurements(columns: Columns) -> dict[str, Guess]:
    """Columns that count 0, 1, 2 or 1, 2, 3 here and there among finer ones may be kinds as well as amounts."""
    few = [column for column in columns.judged if column.has_few_levels]
    if len(columns.left) > _MOST_MIXED_COLUMNS or len(columns.left) - len(few) < 3:
        return {}
    codes = [
        column
        for column in few
        if column.counts_classes and 2 < len(column.levels) <= _FEWEST_RATINGS and not column.is_named(said.QUANTITY)
        if _ROWS_A_SURE_CLASS * len(column.levels) <= len(column.values) and not _thins_out(column)
    ]
    alone = [column for column in codes if sum(np.array_equal(column.levels, other.levels) for other in codes) <= 3]
    return dict.fromkeys((column.name for column in alone), possibly("few_levels"))


def _is_cut_from(column: NumericColumn, finer: NumericColumn) -> bool:
    is_known = np.isfinite(column.cells) & np.isfinite(finer.cells)
    if len(finer.levels) < 3 * len(column.levels) or is_known.sum() < 2 * _ROWS_IN_BINS:
        return False
    bins, values = column.cells[is_known], finer.cells[is_known]
    steps = np.diff(bins[np.argsort(values, kind="stable")])
    return bool((steps >= 0).all() and len(np.unique(bins)) > 2)


def _thins_out(column: NumericColumn) -> bool:
    """From 0 on, each level is rarer than the last, as with a count of rare events."""
    return bool(column.levels[0] == 0 and len(column.levels) > 3 and (np.diff(column.sizes) < 0).all())


def _as_a_class(columns: Columns, column: NumericColumn, neighbour: NumericColumn) -> Guess | None:
    if not column.has_few_levels or column.is_named(said.QUANTITY) or _is_one_of_a_set(column, neighbour):
        return None
    unlike, levels = _share_unlike(columns, column), len(column.levels)
    if column.has_no_name:
        are_decimals = np.mean([not other.is_whole for other in columns.others(column)] or [False]) > _NEARLY_ALL
        # Many levels that thin out at the ends are more often a count, such as an age.
        is_even = levels <= _FEW_CLASSES or column.sizes.max() < 3 * column.sizes.min()
        if are_decimals and column.counts_classes and is_even and _ROWS_A_SURE_CLASS * levels <= len(column.values):
            return clearly("unnamed_code")
        return probably("edge") if unlike >= _MOST or (levels == 2 and unlike > 0) else None
    if len(columns.left) > WIDEST_IN_FULL and any(other.is_whole for other in columns.others(column)):
        return None  # a rare gene or word
    if levels == 2:
        return probably("edge") if unlike >= 1 - _MOST else None
    if column.counts_classes and levels <= _FEW_CLASSES and unlike >= _NEARLY_ALL:
        return probably("edge")
    return None


def _is_one_of_a_set(column: NumericColumn, neighbour: NumericColumn) -> bool:
    """Dummies and items come several together, under names with one stem, or on one scale of more than two levels."""
    if not neighbour.has_few_levels:
        return False
    if len(column.levels) > 2 and np.array_equal(column.levels, neighbour.levels):
        return True
    return not column.has_no_name and said.stem(column.name) == said.stem(neighbour.name)


def _share_unlike(columns: Columns, column: NumericColumn) -> float:
    """The share of the other columns that hold decimals, or reach much further than this one."""
    reach = np.ptp(column.levels)
    others = columns.others(column)
    return sum(not other.is_whole or np.ptp(other.levels) > 2 * reach + 1 for other in others) / max(len(others), 1)
