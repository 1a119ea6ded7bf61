"""The first pass over files too large to hold: a sample of their rows, and what the sample could have missed."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.cells import LARGEST
from eigenlens.data.census import Keeper, towering_rows
from eigenlens.data.codes import LOW_CODES
from eigenlens.data.streaming.files import Files
from eigenlens.data.worded.scales import FirstAnswers
from eigenlens.findings import Finding
from eigenlens.io.retyping import Spelling, as_numbers, find_spellings
from eigenlens.io.table import Table, concatenate
from eigenlens.stats.tables import SAMPLED_CELLS

SAMPLE_BYTES, MOST_SAMPLED = 2**26, 50_000
# Whatever the budget, the sample has the cells that the choice of scaling looks at in memory, within these rows.
FEWEST_SAMPLED, ENOUGH_SAMPLED = 200, 20_000
FEWEST_VERY_WIDE = 30  # rows so long that the usual fewest would take over a quarter of the budget
FIRST_ROWS = 10  # they tell a column that counts the rows, and rows that describe the columns
# The keys of the rows that the sample takes first. The others' are from 0 to 1.
ALWAYS, OF_A_FEATURE = -2.0, -1.0


class Excerpt(NamedTuple):
    """Some rows of a table, and where they lie in it."""

    places: Array
    table: Table

    @classmethod
    def of(cls, start: int, table: Table) -> "Excerpt":
        return cls(np.arange(start, start + table.n_rows), table)

    def take(self, rows: Array) -> "Excerpt":
        return Excerpt(self.places[rows], self.table.take_rows(rows))

    @classmethod
    def join(cls, parts: "list[Excerpt]") -> "Excerpt":
        return cls(np.concatenate([part.places for part in parts]), concatenate([part.table for part in parts]))


class Survey:
    """The sample has every row that a choice could depend on, and those with one of the `names` in a text cell.

    As far as it has room, it also has those with one of a model's `features`.
    """

    def __init__(self, files: Files, names: Collection[str], features: Collection[str]) -> None:
        width, self._files = len(files.parts[0].blank.slots), files
        self.n_rows = 0
        self.has_gaps = np.zeros(width, bool)  # for each numeric column
        self.extremes = np.full((1, width), np.nan)  # its highest value, and its three lowest where they may be codes
        self._is_unseen = np.ones(width, bool)
        row_bytes = files.stored_bytes(cell_bytes=8) / files.about_rows
        keeper = Keeper(sample_size(row_bytes, files.budget), Excerpt.take, Excerpt.join)
        random, findings = np.random.default_rng(0), dict[str, Finding]()
        answers = FirstAnswers()
        for start, table in files.tables("step_surveying"):
            keys, self.n_rows = random.random(table.n_rows), start + table.n_rows
            keys[_rows_with(features, table)] = OF_A_FEATURE
            keys[: max(FIRST_ROWS - start, 0)] = ALWAYS
            keys[[*self._telling_rows(table), *_rows_with(names, table), *answers.rows_of(table)]] = ALWAYS
            findings = {finding.code: finding for finding in table.findings} | findings
            keeper.offer(Excerpt.of(start, table), keys)
        places, table = keeper.kept()
        self.sample = Excerpt(places, files.stamped(replace(table, findings=tuple(findings.values()))))

    def include_some(self, find_rows: Callable[[Table], list[int]]) -> None:
        """If the sample has none of the rows that a function finds, add some."""
        if find_rows(self.sample.table):
            return
        for start, table in self._files.tables("step_surveying"):
            if rows := find_rows(table)[: len(self.sample.places)]:
                both = Excerpt.join([self.sample, Excerpt.of(start, table).take(np.array(rows))])
                self.sample = both.take(np.argsort(both.places))
                return

    def retyped_tables(
        self,
        measured: Collection[str],
        blanked: Callable[[Table], Table],
        in_numbers: Callable[[Table], Table] = lambda table: table,
    ) -> Callable[[str], Iterator[Excerpt]]:
        """A pass over the files, with numbers in the `measured` columns and wherever the sample's text spells them.

        `in_numbers` comes first, and turns the words of scales and categories into theirs.
        """
        spellings = {name: Spelling() for name in measured if name in self.sample.table.texts}
        return partial(_retyped, self._files, spellings | find_spellings(self.sample.table), blanked, in_numbers)

    def _telling_rows(self, table: Table) -> list[int]:
        """Those with a column's first value or one too large to analyse, and totals. The extremes are noted."""
        values = table.numbers
        if not isinstance(values, np.ndarray):
            largest = abs(values.data).max(initial=0)
            self.has_gaps |= not np.isfinite(largest)
            return np.flatnonzero(abs(values).max(axis=1).toarray() > LARGEST).tolist() if largest > LARGEST else []
        lowest, rows = np.fmin.reduce(values), list[int]()
        highest = values.max(axis=0)  # NaN where a cell is missing
        sizes = np.maximum(highest, -lowest)
        self.has_gaps |= ~np.isfinite(sizes)
        if not table.is_matrix:
            highest = np.fmax.reduce(values) if np.isnan(highest).any() else highest
            self.extremes = with_extremes(self.extremes, values, lowest, highest)
            rows += towering_rows(values).tolist() if len(values) > FIRST_ROWS else []
        if not (sizes <= LARGEST).all():
            rows += np.flatnonzero(((abs(values) > LARGEST) & np.isfinite(values)).any(axis=1)).tolist()
        if (is_new := self._is_unseen & ~np.isnan(lowest)).any():
            rows += np.isnan(values[:, is_new]).argmin(axis=0).tolist()
            self._is_unseen &= ~is_new
        return rows


def _rows_with(names: Collection[str], table: Table) -> list[int]:
    return [row for cells in table.texts.values() for row, cell in enumerate(cells) if cell in names] if names else []


def _retyped(
    files: Files,
    spellings: dict[str, Spelling],
    blanked: Callable[[Table], Table],
    in_numbers: Callable[[Table], Table],
    activity: str,
) -> Iterator[Excerpt]:
    for start, table in files.tables(activity):
        # Its labels are read after its measurements are taken, so taking those must leave it as it is.
        yield Excerpt.of(start, replace(blanked(as_numbers(in_numbers(table), spellings)), owns_numbers=False))


def sample_size(row_bytes: float, budget: int) -> int:
    """How many rows to keep in hand."""
    row_bytes = max(row_bytes, 1)
    affordable = min(SAMPLE_BYTES, budget / 16) / (row_bytes + 100)
    fewest = np.clip(8 * SAMPLED_CELLS / row_bytes, FEWEST_SAMPLED, ENOUGH_SAMPLED)
    most = np.clip(max(SAMPLE_BYTES, budget / 4) / row_bytes, FEWEST_VERY_WIDE, MOST_SAMPLED)
    return int(min(max(affordable, fewest), most))


def with_extremes(extremes: Array, values: Array, lowest: Array, highest: Array) -> Array:
    """`Survey.extremes` after more rows, whose columns reach from `lowest` to `highest`."""
    may_be_codes = np.isin(lowest, np.array(LOW_CODES, lowest.dtype)).any()
    lows = _three_lowest(np.vstack([extremes, _three_lowest(values) if may_be_codes else lowest]))
    return np.vstack([np.where(np.isinf(lows), np.nan, lows), np.fmax(extremes[-1], highest)]).astype(values.dtype)


def _three_lowest(values: Array) -> Array:
    lows = [np.full(values.shape[1], -np.inf)]
    for _ in range(3):
        lows.append(np.min(values, axis=0, where=values > lows[-1], initial=np.inf))
    return np.array(lows[1:])
