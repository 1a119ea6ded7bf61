"""Rows that add up the others, such as a nation among its provinces. One would make the first component by itself."""

import re
from collections.abc import Sequence

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import RowNumbers
from eigenlens.data.census import LeftOut, towering_rows
from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.keys import KEY_SEPARATOR
from eigenlens.data.rows import Rows, is_in_hand

MOST_ROWS = 200_000  # among more, one total is found as an outlier
MOST_ROWS_WITH_SUBTOTALS, MOST_NAMED_ROWS = 2_000, 20_000
_COMPARED_COLUMNS, _CANDIDATES = 24, 40
_FEWEST_PARTS = 3
_ROUNDED, _ROUGH = 0.002, 0.12  # by which a total may miss the sum. Provinces' accounts differ from their nation's


def total_rows(rows: Rows) -> list[LeftOut]:
    """Those that surely are totals, those that probably are, and those that only their names suggest."""
    sample, width = rows.sample, len(rows.sample.feature_names)
    if sample.schema.is_matrix or not _FEWEST_PARTS < rows.count <= MOST_ROWS:
        return []
    columns = np.arange(0, width, width // _COMPARED_COLUMNS + 1)
    # The sample of a stream has any row that towers over the others, so without one no pass is needed.
    is_short = is_in_hand(rows) and rows.count <= MOST_ROWS_WITH_SUBTOTALS
    if not (is_short or len(towering_rows(sample.values)) or _has_such_a_name(sample.sample_ids)):
        return []
    batches = [sample] if is_in_hand(rows) else rows.batches()
    parts = [(batch.places, batch.sample_ids, batch.values[:, columns]) for batch in batches]
    places, cells = np.concatenate([part[0] for part in parts]), np.concatenate([part[2] for part in parts])
    ids = parts[0][1] if len(parts) == 1 else [name for part in parts for name in part[1]]
    is_sure, is_likely = _judged(cells, ids)
    found = LeftOut("rows_totals", "note"), LeftOut("rows_totals_unsure"), LeftOut("rows_named_as_totals")
    found[0].add(places, ids, is_sure)
    found[1].add(places, ids, is_likely & ~is_sure)
    found[2].add(places, ids, _named(ids, said.LIKELY_SUMMARY_ROW) & ~(is_sure | is_likely))
    return list(found)


@np.errstate(all="ignore")  # a cell too large to analyse is refused later, by its place
def _judged(cells: Array, ids: Sequence[str]) -> tuple[Array, Array]:
    """Which rows are surely totals, and which are likely to be."""
    is_sure, is_likely = _named(ids, said.SUMMARY_ROW), np.zeros(len(cells), bool)
    # Only amounts add up.
    cells = np.nan_to_num(cells[:, np.fmin.reduce(cells) >= 0].astype(np.float64))
    cells = cells[:, np.count_nonzero(cells, axis=0) > _FEWEST_PARTS]
    if not (p := cells.shape[1]):
        return is_sure, is_likely
    cells /= cells.max(axis=0)
    largest = np.argsort(-cells.sum(axis=1), kind="stable")[:_CANDIDATES].tolist()
    if len(cells) <= MOST_ROWS_WITH_SUBTOTALS and p >= 3:
        graded = cells[:, _are_finely_graded(cells)] * ~is_sure[:, None]
        for row in reversed(largest):
            if _may_be_a_subtotal(graded, row) and _adds_up_a_run(graded, row):
                is_sure[row], graded[row] = True, 0
    for row in largest[:2]:
        rest = cells[~is_sure].sum(axis=0) - cells[row] * ~is_sure[row]
        misses = abs(cells[row] - rest) / np.maximum(rest, 1e-300)
        exact, rough = np.count_nonzero(misses <= _ROUNDED), np.count_nonzero(misses <= _ROUGH)
        is_named = _is_named(ids[row], said.WHOLE_ROW)
        is_enough = len(cells) > 2 * _FEWEST_PARTS or exact == p  # a few small counts add up by chance
        is_sure[row] |= (exact >= max(2, p / 3) and is_enough) or (is_named and rough >= max(min(2, p), p / 4))
        is_likely[row] |= rough >= max(3, p / 2) and len(cells) > 3 * _FEWEST_PARTS
    return is_sure, is_likely


def _may_be_a_subtotal(cells: Array, row: int) -> bool:
    """Whether it exceeds the next few rows together, or the last few, in most columns."""
    near = cells[row + 1 : row + 1 + _FEWEST_PARTS], cells[max(row - _FEWEST_PARTS, 0) : row]
    return any(2 * np.count_nonzero(cells[row] >= 0.99 * run.sum(axis=0)) > cells.shape[1] for run in near if len(run))


def _adds_up_a_run(cells: Array, row: int) -> bool:
    """Whether it is, in most columns, the sum of the rows just below it or just above, as a region's subtotal is."""
    own = cells[row]
    for run in cells[row + 1 :], cells[:row][::-1]:
        agree = (abs(run.cumsum(axis=0) - own) <= _ROUNDED * own) & (own > 0)
        agree &= np.cumsum(run > 0.01 * own, axis=0) >= _FEWEST_PARTS  # unlike a row beside its own copy
        if agree.sum(axis=1).max(initial=0) >= max(3, 0.6 * len(own)):
            return True
    return False


def _are_finely_graded(cells: Array) -> Array:
    """Which columns have too many levels to add up by chance, as small counts do."""
    return np.count_nonzero(np.diff(np.sort(cells, axis=0), axis=0), axis=0) > min(len(cells) / 2, 30)


def _has_such_a_name(ids: Sequence[str]) -> bool:
    return bool(_named(ids, said.SUMMARY_ROW).any() or _named(ids, said.LIKELY_SUMMARY_ROW).any())


def _named(ids: Sequence[str], names: re.Pattern[str]) -> Array:
    if isinstance(ids, RowNumbers) or len(ids) > MOST_NAMED_ROWS:
        return np.zeros(len(ids), bool)
    is_named = np.array([_is_named(name, names) for name in ids])
    # In a key, "average" may be one level among a few.
    return is_named & (5 * is_named.sum() <= max(len(ids), 5))


def _is_named(sample_id: str, names: re.Pattern[str]) -> bool:
    return any(map(names.fullmatch, sample_id.split(KEY_SEPARATOR)))
