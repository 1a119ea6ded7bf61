"""Evidence from one column by itself. `COLUMN_EVIDENCE` lists it from the surest down, and the first to speak decides.

A name is never enough: the values must bear it out.
"""

from collections.abc import Callable, Iterable

import numpy as np

from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.evidence.column import SHORTEST_COUNTER, NumericColumn
from eigenlens.data.infer.guess import Guess, clearly, possibly, probably
from eigenlens.io.table import Table

_MOST_CLASSES_BY_A_LONG_NAME = 12
_MOST_LETTERED_COLUMNS = 5
_PLACES_OF_AN_ID = 2
_FEWEST_TAXA = 40


def declared_category(column: NumericColumn) -> Guess | None:
    """A statistics package's file says so."""
    return clearly("declared") if column.name in column.table.categories else None


def decimal_row_names(column: NumericColumn) -> Guess | None:
    """Rising decimals under an empty corner, as a frame's index is written."""
    is_corner = column.words == "id" and column.name == column.table.names[0] and column.has_no_name
    return clearly("identifier") if is_corner and not column.is_whole and (np.diff(column.values) > 0).all() else None


def named_rank(column: NumericColumn) -> Guess | None:
    return clearly("rank") if column.is_whole and column.is_named(said.RANK) else None


def named_year(column: NumericColumn) -> Guess | None:
    """A longer name, such as "first year mark", must be borne out by the values."""
    if not (column.is_whole and column.is_named(said.YEAR)):
        return None
    return clearly("year") if " " not in column.words or column.is_whole_between(1000, 2200) else None


def named_date(column: NumericColumn) -> Guess | None:
    """Decimals must be large, as a spreadsheet's days are."""
    return clearly("date") if column.is_named(said.DATE) and (column.is_whole or column.values.min() > 1000) else None


def part_of_a_date(column: NumericColumn) -> Guess | None:
    """A longer name, such as "month of birth", over numbers that a calendar has."""
    is_named = column.is_named(said.PART_OF_DATE) and not column.is_named(said.QUANTITY)
    return clearly("date") if is_named and column.is_whole_between(0, 53) else None


def timestamps(column: NumericColumn) -> Guess | None:
    """Under a name such as time: seconds since 1970, or a clock that runs on from row to row."""
    if not column.is_named(said.TIME):
        return None
    return clearly("date") if (column.is_whole and column.values.min() > 1e8) or column.runs_one_way else None


def dates_as_digits(column: NumericColumn) -> Guess | None:
    """Written as 20240131, or as 202401 where the months run on."""
    values = column.values
    if len(values) >= 3 and column.is_whole_between(19000101, 21001231):
        are_dates = np.isin(values // 100 % 100, range(1, 13)).all() and np.isin(values % 100, range(1, 32)).all()
        return clearly("date") if are_dates else None
    are_months = len(values) >= 12 and column.is_whole_between(190001, 210012)
    return clearly("date") if are_months and set((values % 100).tolist()) == set(range(1, 13)) else None


def named_id(column: NumericColumn) -> Guess | None:
    """A short name, such as SN or Index, may be a measurement's too. It must stand first, or have an id's values."""
    if not (column.is_whole and column.is_named(said.ID)) or is_nitric_oxide(column.name, column.table.slots):
        return None
    is_leading = column.name in column.table.names[:_PLACES_OF_AN_ID]
    is_borne_out = is_leading or column.may_be_codes or column.rises
    return clearly("identifier") if is_borne_out or not column.is_named(said.DOUBTFUL_ID) else possibly("code")


def id_with_decimals(column: NumericColumn) -> Guess | None:
    """Such as 12.1 and 12.2 for the parts of one sample, in the first column."""
    is_id = column.name == column.table.names[0] and column.has_others and column.is_named(said.ID)
    return probably("numbering") if is_id and not (column.has_no_name or column.is_named(said.DOUBTFUL_ID)) else None


def counts_the_rows(column: NumericColumn) -> Guess | None:
    """1, 2, 3... or one year after another. A quantity such as age or dose may do that too."""
    if not (column.is_whole and column.has_others and is_counter(column.table, column.name)):
        return None
    if column.is_named(said.QUANTITY):
        return possibly("order")
    return clearly("year" if column.is_whole_between(1900, 2100) else "counter")


def named_code(column: NumericColumn) -> Guess | None:
    """A name such as Group over values that repeat. A y may be a coordinate, so it needs few levels and no x."""
    if not (column.is_whole and column.is_named(said.CODE)):
        return None
    n, levels = len(column.values), len(column.levels)
    if column.words == "y":
        is_code = column.has_others and levels <= min(10, n / 10) and {"x", "X"}.isdisjoint(column.table.slots)
        return clearly("code") if is_code else None
    if _is_one_of_many_taxa(column):
        return None
    if not (levels <= max(n / 2, 3) or column.words.startswith(("batch", "run"))):
        # Sites or plots that each have one row.
        return probably("numbering") if column.is_distinct and " " not in column.words and column.has_others else None
    # "Home run" and "shots on target" end as "sequencing run" does.
    is_count = " " in column.words and levels > _MOST_CLASSES_BY_A_LONG_NAME
    is_borne_out = column.is_in_blocks or column.is_named(said.NUMBERING) or (column.may_be_codes and not is_count)
    return clearly("code") if is_borne_out or column.name == column.table.names[0] else possibly("code")


def _is_one_of_many_taxa(column: NumericColumn) -> bool:
    """Such as "Cyathea type" and "Urtica type", which are counts."""
    ending = column.words.rpartition(" ")[2]
    if " " not in column.words or column.levels[0] != 0 or len(column.table.slots) < _FEWEST_TAXA:
        return False
    return len(column.levels) > 2 or sum(name.lower().endswith(ending) for name in column.table.slots) > 2


def named_place_or_kind(column: NumericColumn) -> Guess | None:
    """A word such as Country or Product names a kind of thing, if its whole numbers could be codes."""
    is_leading = column.name == column.table.names[0] and (column.rises or not column.is_distinct)
    is_code = column.is_whole and column.is_named(said.KIND) and (is_leading or column.may_be_codes)
    return clearly("code") if is_code else None


def named_outcome(column: NumericColumn) -> Guess | None:
    """A name such as Churn or Survived over a few whole numbers."""
    is_few = column.is_whole and len(column.levels) <= _MOST_CLASSES_BY_A_LONG_NAME
    if not (is_few and column.has_others and column.is_named(said.OUTCOME)):
        return None
    return clearly("outcome") if len(column.levels) == 2 else probably("outcome")


def named_response(column: NumericColumn) -> Guess | None:
    """A name such as Target over any numbers. Elsewhere than at an end, Y is yttrium or a coordinate."""
    ends = next(iter(column.table.slots)), next(reversed(column.table.slots))
    is_a_letter = column.words == "y" and not (column.name in ends and {"x", "X"}.isdisjoint(column.table.slots))
    if is_a_letter or not (column.has_others and column.is_named(said.RESPONSE)):
        return None
    is_one_of_few = column.words == "y" and len(column.table.slots) <= _MOST_LETTERED_COLUMNS
    return possibly("outcome") if is_one_of_few else probably("outcome")


def named_weight(column: NumericColumn) -> Guess | None:
    """Sampling weights. A bare Weight is more often a mass, unless its mean is 1."""
    if not column.has_others or column.values.min() < 0:
        return None
    if column.is_named(said.SAMPLING_WEIGHT):
        return clearly("weight")
    has_mean_one = column.is_named(said.WEIGHT) and not column.is_whole and abs(column.values.mean() - 1) < 0.05
    return probably("weight") if has_mean_one else None


def named_numbering(column: NumericColumn) -> Guess | None:
    """A name such as "shirt number" may number things or count them."""
    is_numbering = column.is_whole and column.has_others and column.is_named(said.NUMBERING)
    return probably("numbering") if is_numbering and not column.is_named(said.QUANTITY) else None


def unnamed_years(column: NumericColumn) -> Guess | None:
    is_long = column.has_no_name and column.has_others and len(column.values) >= SHORTEST_COUNTER
    return clearly("year") if is_long and column.is_whole_between(1950, 2050) else None


def running_years(column: NumericColumn) -> Guess | None:
    """The first column goes from one year to the next, under a name in any language."""
    is_first = column.name == column.table.names[0] and column.has_others and len(column.levels) >= 3
    is_run = is_first and column.is_whole_between(1900, 2100) and np.ptp(column.levels) + 1 == len(column.levels)
    return clearly("year") if is_run and np.count_nonzero(np.diff(column.values) < 0) <= 1 else None


def decimal_years(column: NumericColumn) -> Guess | None:
    """Such as 2012.917."""
    low, high = column.values.min(), column.values.max()
    is_long = column.has_others and len(column.values) >= SHORTEST_COUNTER and not column.is_whole
    return (
        probably("year") if is_long and 1950 < low < high - 0.5 < 2050 and not column.is_named(said.QUANTITY) else None
    )


COLUMN_EVIDENCE: tuple[Callable[[NumericColumn], Guess | None], ...] = (
    declared_category,
    decimal_row_names,
    named_rank,
    named_year,
    named_date,
    part_of_a_date,
    timestamps,
    dates_as_digits,
    named_id,
    id_with_decimals,
    counts_the_rows,
    named_code,
    named_place_or_kind,
    named_outcome,
    named_response,
    named_weight,
    named_numbering,
    unnamed_years,
    running_years,
    decimal_years,
)


def guess_alone(column: NumericColumn) -> Guess | None:
    guesses = (evidence(column) for evidence in COLUMN_EVIDENCE)
    return next(filter(None, guesses), None) if len(column.values) else None


def is_counter(table: Table, name: str) -> bool:
    if table.n_rows < SHORTEST_COUNTER:
        return False
    start = table.numbers[:SHORTEST_COUNTER, table.slots[name]]
    return bool(start[0] % 1 == 0 and (np.diff(start) == 1).all() and (np.diff(table.numbers_of(name)) >= 1).all())


def is_nitric_oxide(name: str, names: Iterable[str]) -> bool:
    """NO beside NO2 is a gas, not a number."""
    return name == "NO" and not {"NO2", "NOx", "NOX"}.isdisjoint(names)
