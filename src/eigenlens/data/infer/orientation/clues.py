"""What the evidence for an orientation looks at."""

import re
import string
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.roles import Role, feature_id_column
from eigenlens.data.infer.table_kind import FEWEST_UNNAMED_GENES, look_like_reads
from eigenlens.io.table import Table

_SAMPLED_ROWS = 2_000
_SAMPLED_COLUMNS = 60
_FEWEST_UNCLEAR_ROWS = 100
HIGHEST_RATING, _HIGHEST_MARK = 10, 150
_UNLIKE_SIZES = 0.4  # the standard deviation of decimal logarithms


@dataclass
class Clues:
    """What the evidence looks at, each worked out when first needed. `chosen` has the roles that the user gave."""

    table: Table
    chosen: dict[str, Role]

    @cached_property
    def id_name(self) -> str:
        """The column that would name the features if they were in rows, or ""."""
        return feature_id_column(self.table, self.chosen) or ""

    @cached_property
    def ids(self) -> list[str]:
        """A sample of that column's cells, if they are text."""
        is_partly_text = any(cell.column == self.id_name for cell in self.table.odd_cells[:_SAMPLED_ROWS])
        cells = self.table.texts_of(self.id_name) if is_partly_text else self.table.texts.get(self.id_name)
        return [] if cells is None else cells[:: len(cells) // _SAMPLED_ROWS + 1].tolist()

    @cached_property
    def ids_repeat(self) -> bool:
        """They do in a long table of one row for each gene and condition, where the id is a label."""
        return bool(self.ids) and len(set(self.ids)) <= len(self.ids) / 2

    @cached_property
    def columns(self) -> list[str]:
        """The numeric columns that may hold measurements."""
        others = {self.id_name, *(name for name, role in self.chosen.items() if role != "measurement")}
        return [name for name in self.table.slots if name not in others]

    @property
    def is_long(self) -> bool:
        return self.table.n_rows >= max(_FEWEST_UNCLEAR_ROWS, 3 * len(self.columns))

    @cached_property
    def cells_with_gaps(self) -> Array:
        """A sample of the measurements."""
        table, columns = self.table, self.columns
        slots = [table.slots[name] for name in columns[:: len(columns) // _SAMPLED_COLUMNS + 1]]
        return table.numbers[:: table.n_rows // _SAMPLED_ROWS + 1][:, slots].astype(np.float64)

    @cached_property
    def cells(self) -> Array:
        """Its rows that have no gap."""
        return self.cells_with_gaps[np.isfinite(self.cells_with_gaps).all(axis=1)]

    @cached_property
    def rows_set_the_size(self) -> bool:
        """Whether a cell's order of magnitude follows from its row, and hardly from its column."""
        with np.errstate(divide="ignore"):
            sizes = np.ma.masked_invalid(np.log10(abs(self.cells_with_gaps)))
        sizes = sizes[2 * sizes.count(axis=1) > sizes.shape[1]]
        if min(sizes.shape) < 3:
            return False
        by_row = sizes.mean(axis=1)
        within, spread = sizes - by_row[:, None], by_row.std()
        return bool(spread > _UNLIKE_SIZES and within.std() < spread / 2 and within.mean(axis=0).std() < spread / 6)

    @property
    def columns_have_own_sizes(self) -> bool:
        """Whether their typical cells differ in order of magnitude."""
        typical = np.median(abs(self.cells), axis=0)
        return bool(typical.any() and np.log10(typical[typical > 0]).std() > _UNLIKE_SIZES)

    @cached_property
    def columns_are_alike(self) -> bool:
        """Whether they have one scale, as samples do. With no names for the rows, only read counts are in doubt."""
        if not (self.ids or (self.table.n_rows >= FEWEST_UNNAMED_GENES and look_like_reads(self.cells.T))):
            return False
        return share_a_scale(self.cells) and not _are_marks(self.cells, self.columns)


def are_in_order(columns: list[str]) -> bool:
    """Years, dates and such as X1, X2 or day7 are features, however alike they are."""
    patterns = said.GENERIC_FEATURE, said.MOMENT
    return are_years(columns) or any(all(map(pattern.fullmatch, columns)) for pattern in patterns)


def are_years(columns: list[str]) -> bool:
    return all(re.fullmatch(r"\D{0,3}(1[89]|20)\d\d(年| \[YR\d+\])?", name) for name in columns)


def _are_marks(cells: Array, columns: list[str]) -> bool:
    """Exam marks and ratings rise and fall together too, but are small and round."""
    highest = HIGHEST_RATING if any(name[-1].isdecimal() for name in columns) else _HIGHEST_MARK
    return not ((cells % 0.5).any() or cells.min() < 0 or cells.max() > highest or look_like_reads(cells.T))


def stems_of(names: list[str]) -> Counter[str]:
    return Counter(name.rstrip(string.digits) for name in names)


def are_replicates(columns: list[str]) -> bool:
    """A1, A2, B1, B2: several groups, each numbered through."""
    groups = stems_of(columns)
    return len(groups) > 1 and min(groups.values()) > 1


def are_smooth(cells: Array) -> bool:
    """Whether each column changes little from one row to the next."""
    return bool(np.median(np.abs(np.diff(cells, axis=0))) < 0.2 * np.median(np.abs(cells - np.median(cells, axis=0))))


def share_a_scale(cells: Array) -> bool:
    if len(cells) < 5 or cells.shape[1] < 3:
        return False
    low, middle, high = np.quantile(cells / 4, [0.1, 0.5, 0.9], axis=0)
    spread = high - low
    return bool(0 < spread.max() / 5 < spread.min() and np.ptp(middle) <= np.median(spread) / 2)


def rise_and_fall_together(cells: Array) -> bool:
    """Samples in columns agree on which features are high and which are low."""
    ranks = cells.argsort(axis=0).argsort(axis=0)
    return bool(np.median(np.atleast_2d(np.corrcoef(ranks.T))[np.triu_indices(cells.shape[1], 1)]) > 0.7)
