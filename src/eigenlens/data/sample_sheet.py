"""A sample sheet, joined to the data by id and never by position."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.infer import vocabulary as said
from eigenlens.data.labels import column_label
from eigenlens.data.spellings import NO_TRIMMING, Trimming, find_trimming
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.reading import read_table
from eigenlens.io.table import SamplesIn, Table, about, listed
from eigenlens.options import FileOptions
from eigenlens.stats.labels import Label

_COMPARED_IDS = 200


@dataclass(frozen=True)
class Match:
    """The sheet's id column, and where in the data those ids are: a column of it, or its header."""

    key: str
    samples_in: SamplesIn
    data_column: str | None
    of_sheet: Trimming = NO_TRIMMING
    of_data: Trimming = NO_TRIMMING

    def samples_among(self, sheet: Table, data: Table) -> set[str]:
        """The data's columns that the sheet lists."""
        listed_ids = set(map(self.of_sheet.of, sheet.texts_of(self.key).tolist()))
        return {name for name in data.slots if self.of_data.of(name) in listed_ids}


def read_sheet(samples: object, data: Table) -> Table:
    sheet = read_table(samples, name="the sample sheet")
    # A sheet of only text gives no sign that it lacks a header, except that its first line names a sample.
    if isinstance(samples, str | os.PathLike) and sheet.paths and sheet.names[0] not in sheet.unnamed:
        first, ids = sheet.names[0], set(sheet.texts_of(sheet.names[0]).tolist())
        for cells in (list(data.slots), *(column.tolist() for column in data.texts.values())):
            if first in cells and not ids.isdisjoint(cells):
                return read_table(samples, FileOptions(header=0))
    return sheet


def match_sheet(sheet: Table, data: Table, id_column: str | None, samples_in: SamplesIn | None) -> Match:
    """The pair of columns, or the column and the header, that share the most ids."""
    if not (places := _places_of_ids(data, id_column, samples_in)):
        raise InputError(
            f"{data.source} has no sample ids, so {sheet.source} cannot be joined to it: rows are matched by id, never "
            "by position. Add a column of ids to the data, or name it with --id."
        )
    keys = {name: set(sheet.texts_of(name).tolist()) for name in _possible_ids(sheet)}
    likely_keys = {key: _Ids.of(ids) for key, ids in keys.items() if 2 * len(ids) > sheet.n_rows}
    likely_places = {
        place: _Ids.of(ids)
        for place, ids in places.items()
        if place is None or place == id_column or 2 * len(ids) > data.n_rows or said.is_named(place, said.ID)
    }
    shared = {
        (key, place): likely_keys[key].shared_with(likely_places[place])
        for key, place in product(likely_keys, likely_places)
    }
    if not any(shared.values()):
        if match := _match_trimmed(sheet, likely_keys, likely_places):
            return match
        raise _nothing_matches(sheet, data, keys, places)
    # Between equal counts, names are surer than numbers, which can match by chance.
    key, place = max(shared, key=lambda pair: (shared[pair], pair[0] in sheet.texts))
    return Match(key, "rows" if place else "columns", place)


class _Ids(NamedTuple):
    written: set[str]
    unpadded: set[str]

    @classmethod
    def of(cls, written: set[str]) -> "_Ids":
        return cls(written, set(map(_unpadded, written)))

    def shared_with(self, other: "_Ids") -> float:
        """Ids that agree only without their leading zeros count half, so that a row counter cannot outvote real ids."""
        return max(len(self.written & other.written), len(self.unpadded & other.unpadded) / 2)


def _match_trimmed(sheet: Table, keys: dict[str, _Ids], places: dict[str | None, _Ids]) -> Match | None:
    """Where one file's ids hold the other's, with the same text around each."""
    found = []
    for key, place in product(keys, places):
        if key in sheet.slots and not said.is_named(key, said.SAMPLE_ID):
            continue  # 1, 2, 3 may only count the sheet's rows
        match = Match(key, "rows" if place else "columns", place)
        trimming, joined = find_trimming(places[place].written, keys[key].written)
        found.append((joined, replace(match, of_data=trimming)))
        trimming, joined = find_trimming(keys[key].written, places[place].written)
        found.append((joined * (not all(map(str.isdecimal, places[place].written))), replace(match, of_sheet=trimming)))
    joined, best = max(found, key=lambda pair: pair[0], default=(0, None))
    return best if joined else None


def _places_of_ids(data: Table, id_column: str | None, samples_in: SamplesIn | None) -> dict[str | None, set[str]]:
    """The cells of each column that may hold the samples' ids, and under None those of the header."""
    places: dict[str | None, set[str]] = {}
    if samples_in != "columns":
        for name in [id_column] if id_column else _possible_ids(data):
            places[name] = set(data.texts_of(name).tolist()) - {""}
    if samples_in != "rows" and not data.unnamed.issuperset(data.slots):
        places[None] = set(data.slots)
    return places


def listed_rows_finder(sheet: Table) -> Callable[[Table], list[int]]:
    """A function that gives the rows of a table which the sheet may list."""
    keys = (set(sheet.texts_of(name).tolist()) - {""} for name in _possible_ids(sheet))
    ids = {_unpadded(name) for key in keys if 2 * len(key) > sheet.n_rows for name in key}

    def rows(data: Table) -> list[int]:
        columns = (data.texts_of(name).tolist() for name in _possible_ids(data))
        return sorted({row for cells in columns for row, cell in enumerate(cells) if _unpadded(cell) in ids})

    return rows


def _unpadded(name: str) -> str:
    """The id as a spreadsheet saves it, which takes 007 for the number 7."""
    return (name.lstrip("0") or "0") if name.isdecimal() else name


def _respellings(listed_ids: Iterable[str], ids: Iterable[str]) -> dict[str, str]:
    """The data's spelling of the sheet's ids that differ in leading zeros, where neither file has a rival."""

    def without_rivals(names: Iterable[str]) -> dict[str, str]:
        numbers = {name: _unpadded(name) for name in names if name.isdecimal()}
        uses = Counter(numbers.values())
        return {number: name for name, number in numbers.items() if uses[number] == 1}

    in_sheet, in_data = without_rivals(listed_ids), without_rivals(ids)
    return {name: in_data[number] for number, name in in_sheet.items() if in_data.get(number, name) != name}


def _untrimmed(match: Match, listed_ids: Iterable[str], ids: Iterable[str]) -> dict[str, str]:
    """The data's spelling of the sheet's ids."""
    in_data = {match.of_data.of(name): name for name in ids}
    return {name: in_data[short] for name in listed_ids if (short := match.of_sheet.of(name)) in in_data}


def _possible_ids(table: Table) -> list[str]:
    """The columns of text, and those of whole numbers that come first or are named like ids."""
    first = [] if table.is_matrix else table.names[:1]
    numeric = [name for name in table.names[:20] if name in first or said.is_named(name, said.ID)]
    whole = [name for name in numeric if name in table.slots and not (table.numbers_of(name) % 1 > 0).any()]
    return [*table.texts, *whole]


def _nothing_matches(
    sheet: Table, data: Table, keys: dict[str, set[str]], places: dict[str | None, set[str]]
) -> InputError:
    for key in keys:
        for cells in places.values():
            if alike := _alike(sheet.texts_of(key).tolist(), cells):
                return _misspelt(sheet, data.source, sheet.texts_of(key).tolist(), alike)
    found = " and ".join(
        f"the rows {listed(data.texts_of(place)[:3].tolist())}"
        if place
        else f"the columns {listed(list(data.slots)[:3])}"
        for place in dict.fromkeys([*list(places)[:1], *list(places)[-1:]])
    )
    return InputError(
        f"{sheet.source} and {data.source} have no sample id in common. The sheet starts with "
        f"{listed(sheet.texts_of(next(iter(keys), sheet.names[0]))[:3].tolist())}, and the data has {found}. "
        "Use the same ids in both files."
    )


def joined_labels(
    sheet: Table, match: Match, ids: Sequence[str], source: str
) -> tuple[dict[str, Label], list[Finding]]:
    """The sheet's other columns in the order of `ids`. A sample that it does not list has missing labels."""
    key, is_trimmed = match.key, (match.of_sheet, match.of_data) != (NO_TRIMMING, NO_TRIMMING)
    listed_ids = _unique_ids(sheet, key)
    respelt = _untrimmed(match, listed_ids, ids) if is_trimmed else _respellings(listed_ids, ids)
    row_of = {respelt.get(name, name): row for row, name in enumerate(listed_ids) if name}
    unused, unlisted = _unmatched(sheet, row_of, ids, source)

    rows = np.array([row_of.get(name, -1) for name in ids])
    labels = {name: _reordered(column_label(sheet, name), rows) for name in sheet.names if name != key}
    labels = {name: label for name, label in labels.items() if not np.isnan(label.values).all()}
    findings = [Finding("sheet_joined", about(list(labels), key=key, samples=len(ids) - len(unlisted)))]
    findings += _on_mismatches(respelt, unlisted, unused, "sheet_trimmed" if is_trimmed else "sheet_zeros")
    if codes := [name for name, label in labels.items() if name in sheet.slots and label.is_category]:
        findings.append(Finding("sheet_codes", about(codes)))
    return labels, findings


def _unique_ids(sheet: Table, key: str) -> list[str]:
    ids = sheet.texts_of(key).tolist()
    if repeated := [name for name, count in Counter(ids).items() if count > 1 and name]:
        raise InputError(
            f"{sheet.source} lists {listed(repeated)} more than once in column {key}. Keep one row for each."
        )
    return ids


def _unmatched(sheet: Table, in_sheet: Collection[str], ids: Sequence[str], source: str) -> tuple[list[str], list[str]]:
    """The ids that only the sheet has, and those that only the data has."""
    known = set(ids)
    unused = [name for name in in_sheet if name not in known]
    unlisted = [name for name in ids if name not in in_sheet]
    # A failed sample in the sheet and a blank in the data are usual. Ids spelt two ways, or a wrong sheet, are not.
    if unused and unlisted and ((alike := _alike(unused, unlisted)) or 2 * len(unlisted) >= len(ids)):
        raise _misspelt(sheet, source, unused, alike or unlisted)
    return unused, unlisted


def _on_mismatches(
    respelt: dict[str, str], unlisted: list[str], unused: list[str], on_respelt: str
) -> Iterator[Finding]:
    if respelt:
        written, meant = next(iter(respelt.items()))
        yield Finding(on_respelt, {"written": written, "meant": meant})
    if unlisted:
        yield Finding("sheet_unlisted", about(unlisted), "problem")
    if unused:
        yield Finding("sheet_unused", about(unused), "problem")


def _reordered(label: Label, rows: Array) -> Label:
    """Levels of text follow the data's order, so that the order of the sheet changes nothing."""
    values = np.append(label.values, np.nan)[rows]
    if (levels := label.levels) is None:
        return replace(label, values=values)
    known = ~np.isnan(values)
    used = [int(code) for code in dict.fromkeys(values[known].tolist())]
    if all(levels[code].isdecimal() for code in used):
        used.sort(key=lambda code: float(levels[code]))
    recoded = np.zeros(len(levels))
    recoded[used] = np.arange(len(used))
    values[known] = recoded[values[known].astype(np.intp)]
    return replace(label, values=values, levels=tuple(levels[code] for code in used))


def _misspelt(sheet: Table, source: str, unused: list[str], instead: list[str]) -> InputError:
    verb = "is" if len(unused) == 1 else "are"
    return InputError(
        f"{sheet.source} lists {sheet.n_rows:,} samples, and {len(unused):,} {verb} not in "
        f"{source}: {listed(unused)}. {source} has {listed(instead)}, which the sheet does not list. "
        "Rename them in one of the files, or remove the extra rows from the sheet."
    )


def _alike(wanted: Sequence[str], present: Iterable[str]) -> list[str]:
    """Ids that differ from wanted ones only in case, punctuation, leading zeros, a prefix or an ending."""

    def bare(name: str) -> str:
        return re.sub(r"(\.[A-Za-z]\w*)+$|[\W_]+|(?<!\d)0+(?=\d)", "", name).casefold()

    candidates = {bare(name): name for name in sorted(present)[: 50 * _COMPARED_IDS]}
    found = []
    for name in map(bare, wanted[:_COMPARED_IDS]):
        longer = (
            full
            for other, full in candidates.items()
            if min(len(name), len(other)) > 2 and (name in other or other in name)
        )
        if match := candidates.get(name) or next(longer, None):
            found.append(match)
    return list(dict.fromkeys(found))
