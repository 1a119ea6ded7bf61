"""Passes that look at every sample: for those that are named, for missing cells, and for extremes."""

import re
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from typing import Generic, TypeVar

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch, RowNumbers, items_at
from eigenlens.data.rows import Rows
from eigenlens.errors import InputError
from eigenlens.findings import Finding, Level
from eigenlens.io.cells import clean_text
from eigenlens.io.table import LISTED_NAMES, about

Portion = TypeVar("Portion")

_SUGGESTED_IDS = 10_000
_COMPARED_COLUMNS = 8


class LeftOut:
    """Samples that are dropped for one reason, which the finding `code` words."""

    def __init__(self, code: str, level: Level = "problem") -> None:
        self._code, self._level = code, level
        self._places = [np.zeros(0, np.intp)]
        self._first_ids: list[str] = []

    def add(self, places: Array, ids: Sequence[str], marked: Array) -> None:
        if len(rows := np.flatnonzero(marked)):
            self._places.append(places[rows])
            self._first_ids += items_at(ids, rows[: LISTED_NAMES + 1 - len(self._first_ids)])

    @property
    def places(self) -> Array:
        return np.concatenate(self._places)

    @property
    def findings(self) -> list[Finding]:
        params = about(self._first_ids) | {"count": len(self.places)}
        return [Finding(self._code, params, self._level)] if self._first_ids else []


def on_marked(code: str, names: Sequence[str], marked: Array, level: Level = "problem") -> list[Finding]:
    """A finding that lists the names which the booleans mark, if they mark any."""
    positions = np.flatnonzero(marked)
    return [Finding(code, about(items_at(names, positions)), level)] if len(positions) else []


def find_named(rows: Rows, given: Sequence[str], option: str, code: str, but_for: Array | None = None) -> LeftOut:
    """The samples that an option names. Ids may come joined by commas, and numbers as ranges such as 5-9."""
    named = LeftOut(code, "note")
    if not given:
        return named
    places: list[int] = []
    ids: list[str] = []
    given = list(map(clean_text, given)) if rows.sample.schema.key else given
    may_be_meant, by_number = _test_for(given), _are_row_numbers(given, rows)
    for batch in rows.batches():
        for place, name in zip(batch.places.tolist(), _names_of(batch, by_number), strict=True):
            if place < _SUGGESTED_IDS or may_be_meant(name):
                places.append(place)
                ids.append(name)
    known, meant = set(ids), set()
    for name in _spelt_out(given, known):
        if name not in known:
            like = get_close_matches(name, ids[:_SUGGESTED_IDS], 3) or ids[:3]
            raise InputError(
                f"{option} names {name}, and {rows.sample.schema.source} has no sample with that id. "
                f"Its ids include {', '.join(like)}."
            )
        meant.add(name)
    is_meant = np.array([name in meant for name in ids])
    named.add(np.array(places), ids, is_meant if but_for is None else is_meant & ~np.isin(places, but_for))
    return named


def _are_row_numbers(given: Sequence[str], rows: Rows) -> bool:
    """Samples whose key was only guessed still answer to their numbers, unless those could be years or dates."""
    if not rows.sample.schema.key or rows.sample.schema.id_name:
        return False
    numbers = [end for item in given for part in _parts(item) for end in part.split("-")]
    return (
        all(number.isdecimal() for number in numbers)
        and set(numbers).isdisjoint(rows.sample.sample_ids)
        and (max(map(int, numbers), default=0) <= rows.count)
    )


def _names_of(batch: Batch, by_number: bool) -> Iterable[str]:
    if by_number:
        return RowNumbers(batch.places)
    return map(clean_text, batch.sample_ids) if batch.schema.key else batch.sample_ids  # as typed, with single spaces


def _spelt_out(given: Sequence[str], known: set[str]) -> Iterable[str]:
    """Each id that is meant. One that is known stands for itself, whatever commas or hyphens it holds."""
    for item in given:
        for part in [item] if item in known else _parts(item):
            yield from [part] if part in known else map(str, _range(part) or [part])


def _parts(item: str) -> list[str]:
    return list(filter(None, map(str.strip, re.split("[,，、]", item))))


def _range(part: str) -> range:
    first, _, last = part.partition("-")
    return range(int(first), int(last) + 1) if first.isdecimal() and last.isdecimal() else range(0)


def _test_for(given: Sequence[str]) -> Callable[[str], bool]:
    names = {*given, *(part for item in given for part in _parts(item))}
    ranges = list(filter(None, map(_range, names)))
    return lambda name: name in names or bool(ranges and name.isdecimal() and any(int(name) in span for span in ranges))


class Gaps:
    """The missing cells of every sample. One is `empty` if it has no value among the `needed` features."""

    def __init__(self, rows: Rows, code: str = "empty_samples", needed: Array | slice = slice(None)) -> None:
        self.per_feature = np.zeros(len(rows.sample.feature_names), np.int64)
        self.empty = LeftOut(code)
        self._per_sample: list[tuple[Array, Array]] = []
        self._n_places = 0
        for batch in rows.batches() if rows.may_have_gaps else ():
            self._n_places = int(batch.places[-1]) + 1 if len(batch) else self._n_places
            if (missing := batch.missing_cells()) is not None:
                counts = np.count_nonzero(missing, axis=1)
                self._per_sample.append((batch.places[counts > 0], counts[counts > 0]))
                self.per_feature += missing.sum(axis=0)
                self.empty.add(batch.places, batch.sample_ids, np.all(missing[:, needed], axis=1))

    @property
    def count(self) -> int:
        return int(self.per_feature.sum())

    @property
    def by_place(self) -> Array:
        """How many each sample has, by its place in the table."""
        counts = np.zeros(self._n_places, np.int32)
        for places, own in self._per_sample:
            counts[places] = own
        return counts


def towering_rows(values: Array) -> Array:
    """Those that hold over a third of the sum in several columns, as a total does."""
    cells = abs(values[:, :: values.shape[1] // _COMPARED_COLUMNS + 1])
    with np.errstate(over="ignore", invalid="ignore"):
        is_large = cells > np.nansum(cells, axis=0) / 3
    return np.flatnonzero(4 * np.count_nonzero(is_large, axis=1) >= max(cells.shape[1], 5))


def first_with_values(rows: Rows, features: Array) -> Array:
    """For each of these features, the place of the first sample that has a value of it."""
    places = [np.zeros(0, np.intp)]
    for batch in rows.batches():
        is_seen = ~np.isnan(batch.values[:, features])
        is_found = is_seen.any(axis=0)
        places.append(batch.places[is_seen[:, is_found].argmax(axis=0)])
        features = features[~is_found]
    return np.concatenate(places)


class Keeper(Generic[Portion]):
    """Keeps the `count` rows of lowest key among all the parts of a table that it is offered, in their order."""

    def __init__(
        self, count: int, take: Callable[[Portion, Array], Portion], join: Callable[[list[Portion]], Portion]
    ) -> None:
        self._count, self._take, self._join = count, take, join
        self._bar = np.inf  # a key must be under this to have a chance
        self._keys: list[Array] = []
        self._parts: list[Portion] = []

    def offer(self, part: Portion, keys: Array) -> None:
        chosen = np.flatnonzero(keys < self._bar)
        chosen = chosen[self._lowest(keys[chosen])]
        if len(chosen):
            self._keys.append(keys[chosen])
            self._parts.append(self._take(part, chosen))
            if sum(map(len, self._keys)) > 1.5 * self._count:
                self.kept()

    def kept(self) -> Portion:
        keys, rows = np.concatenate(self._keys), self._join(self._parts)
        self._parts.clear()  # before the next copy is made
        chosen = self._lowest(keys)
        self._keys, self._parts = [keys[chosen]], [self._take(rows, chosen)]
        self._bar = keys[chosen].max() if len(chosen) == self._count else np.inf
        return self._parts[0]

    def _lowest(self, keys: Array) -> Array:
        return np.sort(np.argsort(keys, kind="stable")[: self._count])
