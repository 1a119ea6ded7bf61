"""Which numeric columns are not measurements, and why.

`COLUMN_EVIDENCE` looks at one column by itself, and `TABLE_EVIDENCE` at those that are then left, side by side. Each
lists its functions from the surest down, and the first that speaks decides.
"""

from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.infer import vocabulary as said
from eigenlens.io.table import Table

Reason = Literal["counter", "identifier", "year", "date", "code", "unnamed_code", "rank", "total", "beside_series"]

IDENTIFYING: tuple[Reason, ...] = ("counter", "identifier")
# Below this many rows, 1, 2, 3... is as likely a measurement in a worked example as a row number.
SHORTEST_COUNTER = 8
SAMPLED_ROWS, _SAMPLED_CURVES = 5_000, 500
# In a wide table only the columns at either end are checked: a gene called RUN or CLASS is a gene.
_EDGE_COLUMNS = 100


def set_aside(table: Table, names: list[str]) -> dict[str, Reason]:
    """Those of these numeric columns that are not measurements, each with the reason."""
    rows = table.numbers[:: table.n_rows // SAMPLED_ROWS + 1]
    rows = np.where(np.isfinite(rows), rows, np.nan) if np.isinf(rows).any() else rows
    reasons: dict[str, Reason] = {}
    for name in edge_columns(names):
        values = table.integers[name][:SAMPLED_ROWS] if name in table.integers else rows[:, table.slots[name]]
        if reason := NumericColumn(table, name, values[~np.isnan(values)], has_others=len(names) > 2).reason():
            reasons[name] = reason

    rest = [name for name in names if name not in reasons]
    if rest[:1] == table.names[:1] and _is_unnamed_id(table, rest, rows):
        reasons[rest.pop(0)] = "identifier"
    for evidence in TABLE_EVIDENCE:
        if found := evidence(table, rest, rows):
            return reasons | found
    return reasons


def edge_columns(names: list[str]) -> list[str]:
    return names if len(names) <= 2 * _EDGE_COLUMNS else names[:20] + names[-20:]


class NumericColumn:
    """A sample of a column's `values`, without gaps. `has_others` says that at least two more columns are numeric."""

    def __init__(self, table: Table, name: str, values: Array, *, has_others: bool) -> None:
        self.table, self.name, self.values, self.has_others = table, name, values, has_others
        self.words = said.words(name)
        self.is_whole = np.array_equal(values, np.round(values))

    def reason(self) -> Reason | None:
        """Why the column is not a measurement, if some evidence says so."""
        verdicts = (evidence(self) for evidence in COLUMN_EVIDENCE)
        return next(filter(None, verdicts), None) if len(self.values) else None

    def is_whole_between(self, low: int, high: int) -> bool:
        return self.is_whole and bool(low <= self.values.min() and self.values.max() <= high)


def decimal_row_names(column: NumericColumn) -> Reason | None:
    """Rising decimals under an empty corner, as a frame's index is written."""
    is_corner = column.words == "id" and column.name == column.table.names[0] and column.name in column.table.unnamed
    return "identifier" if is_corner and not column.is_whole and (np.diff(column.values) > 0).all() else None


def named_rank(column: NumericColumn) -> Reason | None:
    return "rank" if column.is_whole and said.RANK.fullmatch(column.words) else None


def named_year(column: NumericColumn) -> Reason | None:
    """A longer name, such as "first year mark", must be borne out by the values."""
    if not (column.is_whole and said.YEAR.fullmatch(column.words)):
        return None
    return "year" if " " not in column.words or column.is_whole_between(1000, 2200) else None


def named_date(column: NumericColumn) -> Reason | None:
    """Decimals must be large, as a spreadsheet's days are."""
    return "date" if said.DATE.fullmatch(column.words) and (column.is_whole or column.values.min() > 1000) else None


def timestamps(column: NumericColumn) -> Reason | None:
    """Seconds or milliseconds since 1970, under a name such as time."""
    return "date" if column.is_whole and said.TIME.fullmatch(column.words) and column.values.min() > 1e8 else None


def dates_as_digits(column: NumericColumn) -> Reason | None:
    """Written as 20240131."""
    if len(column.values) < 3 or not column.is_whole_between(19000101, 21001231):
        return None
    months, days = column.values // 100 % 100, column.values % 100
    return "date" if ((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all() else None


def named_id(column: NumericColumn) -> Reason | None:
    is_id = column.is_whole and said.ID.fullmatch(column.words)
    return "identifier" if is_id and not is_nitric_oxide(column.name, column.table.slots) else None


def counts_the_rows(column: NumericColumn) -> Reason | None:
    """1, 2, 3... or one year after another, unless the name is that of a quantity such as age or dose."""
    counts = column.is_whole and column.has_others and is_counter(column.table, column.name)
    if not counts or said.QUANTITY.fullmatch(column.words):
        return None
    return "year" if column.is_whole_between(1900, 2100) else "counter"


def named_code(column: NumericColumn) -> Reason | None:
    """A name such as Group over values that repeat. A y may be a coordinate, so it needs few levels and no x."""
    if not (column.is_whole and said.CODE.fullmatch(column.words)):
        return None
    n, levels = len(column.values), len(np.unique(column.values))
    if column.words == "y":
        is_code = column.has_others and levels <= min(10, n / 10) and {"x", "X"}.isdisjoint(column.table.slots)
    else:
        is_code = levels <= max(n / 2, 3) or column.words.startswith(("batch", "run"))
    return "code" if is_code else None


def unnamed_years(column: NumericColumn) -> Reason | None:
    is_unnamed = column.name in column.table.unnamed and column.has_others
    is_long = len(column.values) >= SHORTEST_COUNTER
    return "year" if is_unnamed and is_long and column.is_whole_between(1950, 2050) else None


COLUMN_EVIDENCE: tuple[Callable[[NumericColumn], Reason | None], ...] = (
    decimal_row_names,
    named_rank,
    named_year,
    named_date,
    timestamps,
    dates_as_digits,
    named_id,
    counts_the_rows,
    named_code,
    unnamed_years,
)


def unnamed_code(table: Table, names: list[str], rows: Array) -> dict[str, Reason]:
    """With no names to go by: a first or last column that counts a few classes, beside columns of decimals."""
    if len(names) < 3 or not table.unnamed.issuperset(names):
        return {}
    for name in (names[-1], names[0]):
        levels = np.unique(rows[:, table.slots[name]])
        counts_classes = levels[0] in (0, 1) and len(levels) > 1 and (np.diff(levels) == 1).all()
        if counts_classes and len(levels) <= min(len(rows) / 10, 30):
            others = rows[:, [table.slots[other] for other in edge_columns(names) if other != name]]
            if (others % 1 > 0).any(axis=0).mean() > 0.8:
                return {name: "unnamed_code"}
    return {}


def beside_a_series(table: Table, names: list[str], rows: Array) -> dict[str, Reason]:
    """The few columns before or after a spectrum, an image or an embedding, which describe it."""
    series = said.numbered_series(names)
    if not (series and _is_one_signal(table, names[series], rows)):
        return {}
    return dict.fromkeys(names[: series.start] + names[series.stop :], "beside_series")


def named_totals(table: Table, names: list[str], rows: Array) -> dict[str, Reason]:
    """Columns such as Total or Mean that follow from the others."""
    if len(names) > _EDGE_COLUMNS:
        return {}
    totals = [name for name in names if said.is_named(name, said.TOTAL)]
    parts = rows[:, [table.slots[name] for name in names if name not in totals]]
    return {name: "total" for name in totals if _follows_from(rows[:, table.slots[name]], parts)}


# Each is given the table, the columns still taken for measurements, and a sample of the rows of its numbers.
TABLE_EVIDENCE: tuple[Callable[[Table, list[str], Array], dict[str, Reason]], ...] = (
    unnamed_code,
    beside_a_series,
    named_totals,
)


def is_counter(table: Table, name: str) -> bool:
    if table.n_rows < SHORTEST_COUNTER:
        return False
    start = table.numbers[:SHORTEST_COUNTER, table.slots[name]]
    return bool(start[0] % 1 == 0 and (np.diff(start) == 1).all() and (np.diff(table.numbers_of(name)) >= 1).all())


def is_nitric_oxide(name: str, names: Iterable[str]) -> bool:
    """NO beside NO2 is a gas, not a number."""
    return name == "NO" and not {"NO2", "NOx", "NOX"}.isdisjoint(names)


def _is_unnamed_id(table: Table, names: list[str], rows: Array) -> bool:
    """With no names to go by: a first column of long, distinct whole numbers that dwarf all the others."""
    if len(names) < 3 or len(rows) < 20 or not table.unnamed.issuperset(names):
        return False
    first, others = np.hsplit(np.nan_to_num(rows[:, [table.slots[name] for name in edge_columns(names)]]), [1])
    is_distinct = len(np.unique(first)) >= 0.9 * len(first)
    return (
        is_distinct
        and not (first % 1).any()
        and first.min() >= 1000
        and np.median(first) / 100 > np.median(others, axis=0).max()
    )


def _is_one_signal(table: Table, series: list[str], rows: Array) -> bool:
    """A spectrum, an image or an embedding, unlike columns that are merely called x1, x2 and so on."""
    if len(series) >= _EDGE_COLUMNS or said.are_wavelengths(series) or said.are_pixels(series):
        return True
    curves = rows[:, [table.slots[name] for name in series]]
    curves = curves[np.isfinite(curves).all(axis=1)]
    curves = curves[:: len(curves) // _SAMPLED_CURVES + 1] / 4
    if len(curves) < 3:
        return False
    curves -= np.median(curves, axis=0)
    return bool(np.median(np.abs(np.diff(curves))) < 0.3 * np.median(np.abs(curves)))


def _follows_from(total: Array, parts: Array) -> bool:
    """Whether the other columns explain 99% of a column's variance, with rows to spare."""
    known = ~np.isnan(total) & ~np.isnan(parts).any(axis=1)
    if parts.shape[1] < 2 or known.sum() < parts.shape[1] + 4:
        return False
    both = np.column_stack([parts, total])[known].astype(np.float64)
    both /= np.maximum(np.abs(both).max(axis=0), np.finfo(float).tiny)
    both -= both.mean(axis=0)
    residual = both[:, -1] - both[:, :-1] @ np.linalg.lstsq(both[:, :-1], both[:, -1])[0]
    return bool(residual @ residual < 0.01 * (both[:, -1] @ both[:, -1]))
