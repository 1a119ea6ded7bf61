"""What preparation must know about all the rows, gathered from batches of them. A table in memory is one batch."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.dataset import Dataset
from eigenlens.data.selection import missing_mask
from eigenlens.errors import InputError
from eigenlens.findings import Finding, Level
from eigenlens.io.table import LISTED_NAMES, about
from eigenlens.prepare import counts

# Rows, after their rising places in the data as read.
Batches = Iterable[tuple[Array, Dataset]]

_SUGGESTED_IDS = 10_000


class LeftOut:
    """Rows that are dropped for one reason: all their places, and the first of their ids."""

    def __init__(self) -> None:
        self._places = [np.zeros(0, np.intp)]
        self._ids: list[str] = []

    def add(self, places: Array, ids: Sequence[str], marked: Any) -> None:
        if len(rows := np.flatnonzero(marked)):
            self._places.append(places[rows])
            self._ids += [ids[row] for row in rows[: LISTED_NAMES + 1 - len(self._ids)].tolist()]

    @property
    def places(self) -> Array:
        return np.concatenate(self._places)

    def findings(self, code: str, level: Level = "problem") -> list[Finding]:
        return [Finding(code, about(self._ids) | {"count": len(self.places)}, level)] if self._ids else []


def rows_named(batches: Batches, given: Sequence[str], option: str, but_for: Array | None = None) -> LeftOut:
    """Ids may come joined by commas, and numbers as ranges such as 5-9."""
    named = LeftOut()
    if not given:
        return named
    places: list[int] = []
    ids: list[str] = []
    may_be_meant, source = _test_for(given), ""
    for batch, dataset in batches:
        for place, name in zip(batch.tolist(), dataset.sample_ids, strict=True):
            if place < _SUGGESTED_IDS or may_be_meant(name):
                places.append(place)
                ids.append(name)
        source = source or dataset.source
    known, meant = set(ids), set()
    for part in (part for item in given for part in ([item] if item in known else _parts(item))):
        for name in [part] if part in known else map(str, _range(part) or [part]):
            if name not in known:
                like = get_close_matches(name, ids[:_SUGGESTED_IDS], 3) or ids[:3]
                raise InputError(
                    f"{option} names {name}, and {source} has no sample with that id. "
                    f"Its ids include {', '.join(like)}."
                )
            meant.add(name)
    is_free = True if but_for is None else ~np.isin(places, but_for)
    named.add(np.array(places), ids, np.array([name in meant for name in ids]) & is_free)
    return named


def _parts(item: str) -> list[str]:
    return list(filter(None, map(str.strip, item.split(","))))


def _range(part: str) -> range:
    first, _, last = part.partition("-")
    return range(int(first), int(last) + 1) if first.isdecimal() and last.isdecimal() else range(0)


def _test_for(given: Sequence[str]) -> Callable[[str], bool]:
    names = {*given, *(part for item in given for part in _parts(item))}
    ranges = list(filter(None, map(_range, names)))
    return lambda name: name in names or bool(ranges and name.isdecimal() and any(int(name) in span for span in ranges))


class Gaps:
    """The missing cells of the rows that it is shown."""

    def __init__(self, width: int, batches: Batches = ()) -> None:
        self.per_feature = np.zeros(width, np.int64)
        self.n = self.incomplete = 0
        self.empty = LeftOut()
        for places, dataset in batches:
            self.add(places, dataset)

    def add(self, places: Array, dataset: Dataset) -> None:
        self.n += len(places)
        if (missing := missing_mask(dataset.values)) is not None:
            self.per_feature += missing.sum(axis=0)
            self.incomplete += int(np.count_nonzero(missing.any(axis=1)))
            self.empty.add(places, dataset.sample_ids, missing.all(axis=1))

    @property
    def count(self) -> int:
        return int(self.per_feature.sum())


class Levels(NamedTuple):
    """Rows that sum to zero cannot be brought to a total, and count for nothing here if that is to be done."""

    zero_totals: LeftOut
    totals: Array
    least: float  # the smallest cell above zero, once the rows have equal totals
    total_beside: float  # that of its row
    has_zeros: bool


def levels(batches: Batches, *, normalize: bool, log: bool) -> Levels:
    zero_totals, totals, least, beside, has_zeros = LeftOut(), [np.zeros(0)], np.inf, 1.0, False
    for places, dataset in batches:
        counts.require_not_negative(dataset, log=log)
        values, sums = dataset.values, np.ones(len(places))
        if normalize:
            sums = counts.row_totals(values)
            zero_totals.add(places, dataset.sample_ids, sums == 0)
            totals.append(sums[sums > 0])
        if log and len(rows := np.flatnonzero(sums)):
            lows = _least_above_zero(values)
            row = rows[np.argmin(lows[rows] / sums[rows])]
            if lows[row] / sums[row] < least / beside:
                least, beside = float(lows[row]), float(sums[row])
            has_zeros = has_zeros or not isinstance(values, np.ndarray) or bool((values == 0).any(axis=1)[rows].any())
    return Levels(zero_totals, np.concatenate(totals), least, beside, has_zeros)


def _least_above_zero(values: Any) -> Array:
    """Of each row."""
    if isinstance(values, np.ndarray):
        return np.min(values, axis=1, where=values > 0, initial=np.inf)
    lows, filled = np.full(values.shape[0], np.inf), np.diff(values.indptr) > 0
    cells = values.data if values.data.all() else np.where(values.data > 0, values.data, np.inf)
    lows[filled] = np.minimum.reduceat(cells, values.indptr[:-1][filled])
    return lows


def standing_for(dataset: Dataset, cells: Array) -> Dataset:
    """A column of the few cells or totals that a choice depends on, in place of all the values."""
    return replace(dataset, values=np.asarray(cells, np.float64)[:, None])
