"""Whether a table with worded answers is a questionnaire, and which of its numbers are only background."""

from collections.abc import Collection, Mapping

from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.evidence.column import WIDEST_IN_FULL, Columns, NumericColumn
from eigenlens.data.infer.evidence.of_sets import HIGHEST_RATING
from eigenlens.data.infer.guess import clearly, probably
from eigenlens.data.infer.roles import Role, Roles
from eigenlens.data.worded.scales import Scales, find_scales, worded_columns
from eigenlens.io.table import Table

FEWEST_WORDED_ITEMS = 3
_MOST_CODED = 0.2  # of an item's cells, such as 99


def worded_items(table: Table, chosen: Mapping[str, Role], n_rows: int, *, is_asked: bool) -> Scales:
    """All of them in a questionnaire. Beside other measurements they are labels, unless the user measures them."""
    names = [name for name in worded_columns(table) if chosen.get(name, "measurement") == "measurement"]
    scales = find_scales(table, names, n_rows)
    if is_asked or _are_most(scales.of, table, chosen):
        return scales
    return find_scales(table, [name for name in names if name in chosen], n_rows)


def _are_most(items: Collection[str], table: Table, chosen: Mapping[str, Role]) -> bool:
    numeric = [name for name in table.slots if name not in items and name not in chosen]
    if len(items) < FEWEST_WORDED_ITEMS or len(numeric) > WIDEST_IN_FULL:
        return False
    describing = said.BACKGROUND, said.ID, said.CODE, said.YEAR, said.DATE, said.SAMPLING_WEIGHT
    columns = Columns(table, [name for name in numeric if not said.is_named(name, *describing)], table.n_rows)
    return len(items) > sum(not _may_be_an_item(column) for column in columns.judged)


def is_questionnaire(items: Collection[str], chosen: Mapping[str, Role]) -> bool:
    """Whether the worded items were taken for what they are, and not only because the user measures them."""
    return any(name not in chosen for name in items)


def set_background_aside(roles: Roles, table: Table, chosen: Mapping[str, Role]) -> None:
    """The numbers that are named as age is, or are no ratings where most are, become labels."""
    measured = roles.named("measurement")
    if table.is_matrix or len(measured) > WIDEST_IN_FULL:
        return
    columns = Columns(table, [name for name in measured if name not in chosen], table.n_rows).judged
    unlike = [column.name for column in columns if not _may_be_an_item(column)]
    # "Overall experience" is an item.
    named = [
        column.name
        for column in columns
        if said.asks_for_background(column.name)
        or (column.is_named(said.BACKGROUND) and (" " not in column.words or column.name in unlike))
    ]
    guesses = dict.fromkeys(unlike if 2 * len({*unlike} - {*named}) < len(measured) else (), probably("background"))
    guesses |= dict.fromkeys(named, clearly("background"))
    if len(measured) - len(guesses) >= 2:
        roles.settle(guesses)
        roles.of |= dict.fromkeys(roles.follow(guesses), "label")


def _may_be_an_item(column: NumericColumn) -> bool:
    is_beyond = abs(column.values) > HIGHEST_RATING
    return column.is_whole and is_beyond.mean() <= _MOST_CODED and len(column.levels) <= HIGHEST_RATING + 3
