"""The first pass over files too large to hold: a sample of their rows, and what the sample could have missed."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.reader import Reader
from eigenlens.io.table import Table, concatenate, listed
from eigenlens.prepare.scaling import SAMPLED_CELLS
from eigenlens.progress import Progress
from eigenlens.sources.stream import PIECE_BYTES

# Whatever the budget, the sample has the cells that the choice of scaling looks at in memory, within these rows.
FEWEST_SAMPLED, ENOUGH_SAMPLED = 200, 20_000
MOST_SAMPLED = 50_000
SAMPLE_BYTES = 2**26
# A column that counts the rows is told by its first values.
FIRST_ROWS = 10


@dataclass(frozen=True)
class Files:
    """The files of one table, and the means to walk their rows."""

    parts: list[Reader]
    budget: int
    progress: Progress

    @property
    def about_rows(self) -> int:
        return max(sum(part.n_rows or part.extent.rows for part in self.parts), 1)

    def batches(self, step: str) -> Iterator[tuple[int, Table]]:
        """Each batch that has rows, after the number of rows before it."""
        start, total = 0, self.about_rows
        self.progress(step, 0, total)
        for part in self.parts:
            for table in part.checked_batches(min(PIECE_BYTES, max(self.budget // 32, 2**12))):
                if table.n_rows:
                    yield start, table
                    start += table.n_rows
                    self.progress(step, min(start, total), total)


class Rows(NamedTuple):
    """Some rows of a table, and where they lie in it."""

    places: Array
    table: Table

    def take(self, positions: Array) -> "Rows":
        return Rows(self.places[positions], self.table.take_rows(positions))

    @classmethod
    def join(cls, parts: "list[Rows]") -> "Rows":
        return cls(np.concatenate([part.places for part in parts]), concatenate([part.table for part in parts]))

    @classmethod
    def merge(cls, parts: "list[Rows]") -> "Rows":
        """Each row once, in the order of the table."""
        rows = cls.join(parts)
        return rows.take(np.unique(rows.places, return_index=True)[1])


class Keeper:
    """Keeps the `count` rows of lowest key among all that it is offered, in the order that they came."""

    def __init__(self, count: int) -> None:
        self.count, self.bar = count, np.inf
        self.keys: list[Array] = []
        self.rows: list[Rows] = []

    def offer(self, start: int, table: Table, keys: Array) -> None:
        chosen = np.flatnonzero(keys < self.bar)
        chosen = chosen[_lowest(keys[chosen], self.count)]
        if len(chosen):
            self.keys.append(keys[chosen])
            self.rows.append(Rows(start + chosen, table.take_rows(chosen)))
            if 2 * sum(map(len, self.keys)) > 3 * self.count:
                self.kept()

    def kept(self) -> Rows:
        keys, rows = np.concatenate(self.keys), Rows.join(self.rows)
        self.rows.clear()
        chosen = _lowest(keys, self.count)
        self.keys, self.rows = [keys[chosen]], [rows.take(chosen)]
        self.bar = keys[chosen].max() if len(chosen) == self.count else np.inf
        return self.rows[0]


def _lowest(keys: Array, count: int) -> Array:
    return np.arange(len(keys)) if len(keys) <= count else np.sort(np.argsort(keys, kind="stable")[:count])


class Survey(NamedTuple):
    n: int
    sample: Rows
    sizes: Array  # of each numeric column, the largest in magnitude; NaN if a cell is missing
    lows: Array  # the three lowest distinct values of each, where they could be codes for a missing cell


def survey(files: Files) -> Survey:
    first = files.parts[0].blank
    _require_same_columns(files.parts)
    row_bytes = (
        sum(12 * part.extent.entries if part.extent.entries else 8 * part.extent.cells for part in files.parts)
        / files.about_rows
    )
    size = min(SAMPLE_BYTES, files.budget / 16) / (row_bytes + 100)
    fewest = np.clip(8 * SAMPLED_CELLS / max(row_bytes, 1), FEWEST_SAMPLED, ENOUGH_SAMPLED)
    keeper, rng = Keeper(int(np.clip(size, fewest, MOST_SAMPLED))), np.random.default_rng(0)
    sizes, lows = np.zeros(len(first.slots)), np.full((1, len(first.slots)), np.inf)
    is_unseen = np.ones(len(first.slots), bool)
    findings: dict[str, Finding] = {}
    n = 0
    for start, table in files.batches("step_surveying"):
        keys, values, n = rng.random(table.n_rows), table.numbers, start + table.n_rows
        keys[: max(FIRST_ROWS - start, 0)] = -1
        findings = {finding.code: finding for finding in table.findings} | findings
        if isinstance(values, np.ndarray):
            lowest = np.fmin.reduce(values)
            sizes = np.maximum(sizes, np.maximum(values.max(axis=0), -lowest))
            lows = lows if table.is_matrix else with_lows(lows, values, lowest)
            # A column with few values must not look empty in the sample.
            if (is_new := is_unseen & ~np.isnan(lowest)).any():
                keys[np.isnan(values[:, is_new]).argmin(axis=0)] = -1
                is_unseen &= ~is_new
        else:
            sizes = np.maximum(sizes, abs(values.data).max(initial=0))
        keeper.offer(start, table, keys)
    places, table = keeper.kept()
    table = replace(
        table,
        findings=(*files.parts[0].findings, *findings.values()),
        paths=tuple(part.path for part in files.parts),
        sha256=_digest(files.parts),
        owns_numbers=False,
    )
    return Survey(n, Rows(places, table), sizes, lows)


def with_lows(lows: Array, values: Array, lowest: Array) -> Array:
    """`Survey.lows` after more rows, whose columns reach down to `lowest`."""
    may_be_codes = ((lowest < -100) & (lowest == np.round(lowest))).any()
    return _three_lowest(np.vstack([lows, _three_lowest(values) if may_be_codes else lowest]))


def _three_lowest(values: Array) -> Array:
    lows = [np.full(values.shape[1], -np.inf)]
    for _ in range(3):
        lows.append(np.min(values, axis=0, where=values > lows[-1], initial=np.inf))
    return np.array(lows[1:])


def _digest(parts: list[Reader]) -> str:
    """That of the file, or of the files' digests in order."""
    digests = [part.digest() for part in parts]
    return digests[0] if len(parts) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()


def _require_same_columns(parts: list[Reader]) -> None:
    first = parts[0].blank
    for other in (part.blank for part in parts[1:]):
        if (other.names, other.slots) != (first.names, first.slots):
            differing = {*other.names} ^ {*first.names} or {*other.slots} ^ {*first.slots}
            how = f"they differ in {listed(sorted(differing))}" if differing else "their order differs"
            raise InputError(
                f"{other.source} does not have the columns of {first.source}: {how}. "
                "Analyse only files with the same columns, of the same types."
            )
