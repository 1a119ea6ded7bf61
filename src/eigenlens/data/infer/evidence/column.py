"""What evidence looks at: a sample of each numeric column, and the columns side by side."""

import re
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.infer import vocabulary as said
from eigenlens.io.table import Table

# Below this many rows, 1, 2, 3... is as likely a measurement in a worked example as a row number.
SHORTEST_COUNTER = 8
SAMPLED_ROWS = 5_000
# In a wider table only the columns at either end are judged: a gene called RUN or CLASS is a gene.
WIDEST_IN_FULL, COLUMNS_AT_AN_END = 200, 20
MOST_CLASSES, ROWS_A_CLASS = 40, 3
_COLUMNS_TO_COMPARE = 60
_FEW_CODES, _SMALLEST_LONG_CODE = 6, 1000


def edge_columns(names: list[str]) -> list[str]:
    return names if len(names) <= WIDEST_IN_FULL else names[:COLUMNS_AT_AN_END] + names[-COLUMNS_AT_AN_END:]


class NumericColumn:
    """A sample of a column's `cells`, in their order. `has_others` says that at least two more columns are numeric."""

    def __init__(self, table: Table, name: str, cells: Array, *, has_others: bool) -> None:
        self.table, self.name, self.cells, self.has_others = table, name, cells, has_others
        self.values = cells[np.isfinite(cells)]
        self.words = said.words(name)
        self.is_whole = bool((self.values == np.rint(self.values)).all())

    def is_named(self, heading: re.Pattern[str]) -> bool:
        return heading.fullmatch(self.words) is not None

    def is_whole_between(self, low: int, high: int) -> bool:
        return self.is_whole and bool(low <= self.values.min() and self.values.max() <= high)

    @property
    def has_no_name(self) -> bool:
        return self.name in self.table.unnamed

    @cached_property
    def levels(self) -> Array:
        return np.unique(self.values)

    @cached_property
    def sizes(self) -> Array:
        """How many rows each level has."""
        return np.unique(self.values, return_counts=True)[1]

    @property
    def has_few_levels(self) -> bool:
        """Whole numbers that repeat as often as the codes of classes do."""
        return self.is_whole and 2 <= len(self.levels) <= min(MOST_CLASSES, len(self.values) / ROWS_A_CLASS)

    @property
    def counts_classes(self) -> bool:
        """Its levels run from 0 or 1, with at most one left out, or are -1 and 1."""
        low, high = self.levels[[0, -1]]
        return self.has_few_levels and low in (-1, 0, 1) and high - low <= len(self.levels)

    @property
    def is_distinct(self) -> bool:
        return len(self.levels) >= 0.9 * len(self.cells)

    @property
    def rises(self) -> bool:
        """It never falls, and mostly rises."""
        return _rises(self.values)

    @property
    def runs_one_way(self) -> bool:
        """A log may have its newest row first."""
        return self.rises or _rises(self.values[::-1])

    @cached_property
    def is_in_blocks(self) -> bool:
        """Its few levels stand in long runs, which chance would break up several times as often."""
        if not self.has_few_levels:
            return False
        shares = self.sizes / len(self.values)
        changes, by_chance = np.count_nonzero(np.diff(self.values)), len(self.values) * (1 - shares @ shares)
        are_replicates = changes + 1 == len(self.levels) > 2 and np.ptp(shares) == 0
        return bool(are_replicates or (changes < 2 * len(self.levels) and 3.5 * changes <= by_chance))

    @property
    def may_be_codes(self) -> bool:
        """Whether it has a few levels, counts from 0 or 1, stands in runs, or varies only in its last digits."""
        low, high = self.levels[[0, -1]]
        counts_up = low in (0, 1) and high < 1.5 * len(self.levels)
        has_runs = 2 * np.count_nonzero(np.diff(self.values)) < len(self.values)
        is_long = low >= _SMALLEST_LONG_CODE and high < 10 * low
        return self.is_whole and bool(len(self.levels) <= _FEW_CODES or counts_up or has_runs or is_long)


class Columns:
    """The numeric columns of a table, which may be a sample of `n_rows` rows. `left` are still taken as measured."""

    def __init__(self, table: Table, names: list[str], n_rows: int) -> None:
        self.table, self.n_rows, self.left = table, n_rows, names
        self._has_others, self._made = len(names) > 2, dict[str, NumericColumn]()
        self._rows = slice(None, None, table.n_rows // SAMPLED_ROWS + 1)
        if not np.isfinite(table.numbers[0]).all():  # evidence needs a value to go by
            is_filled = np.any(np.isfinite(table.numbers[self._rows]), axis=0).tolist()
            self.left = [name for name in names if is_filled[table.slots[name]]]

    def __getitem__(self, name: str) -> NumericColumn:
        if name not in self._made:
            table = self.table
            cells = table.integers[name] if name in table.integers else table.numbers[:, table.slots[name]]
            cells = cells[self._rows].astype(np.float64)
            self._made[name] = NumericColumn(table, name, cells, has_others=self._has_others)
        return self._made[name]

    @property
    def judged(self) -> list[NumericColumn]:
        """Those that evidence may speak of."""
        return list(map(self.__getitem__, edge_columns(self.left)))

    def cells(self, names: Iterable[str], most_rows: int = SAMPLED_ROWS) -> Array:
        """Evenly spaced rows of these columns, with NaN for infinity."""
        rows = self.table.numbers[:: self.table.n_rows // most_rows + 1]
        cells = rows[:, [self.table.slots[name] for name in names]].astype(np.float64)
        cells[np.isinf(cells)] = np.nan
        return cells

    def texts(self, name: str) -> Array:
        return self.table.texts[name][self._rows]

    def others(self, column: NumericColumn) -> list[NumericColumn]:
        """Some of the other columns that vary, from all over the table."""
        names = self.left[:: len(self.left) // _COLUMNS_TO_COMPARE + 1]
        return [other for other in map(self.__getitem__, names) if other is not column and len(other.levels) > 1]


def _rises(values: Array) -> bool:
    steps = np.diff(values)
    return len(values) >= SHORTEST_COUNTER and bool((steps >= 0).all() and (steps > 0).mean() > 0.5)
