"""Column types, settled once the whole table is in: the head of a file or a frame's dtypes can mislead."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.io.cells import NUMBER, cell_kind, decimal_evidence, holds_numbers, is_missing, is_no_reading
from eigenlens.io.table import Table, about, numbers_in, odd_cells_in, text_array

# A unit has no underscore, unlike the ending of an id such as 1001_at.
_WITH_UNIT = re.compile(r"([$€£¥￥]?) ?([+-]?\d[\d.,]*)( ?(?:[^\W\d_]|[%‰°℃€²³])[^\s\d_]{0,9})?")
_SAMPLED_CELLS = 500
_MOST_LEVELS = 10
_TRUTH = {"": ""} | dict.fromkeys(["True", "TRUE", "true"], "1") | dict.fromkeys(["False", "FALSE", "false"], "0")


class Spelling(NamedTuple):
    """How a column of text writes its numbers. Some of its rows settle that for all the others."""

    unit: str = ""
    is_truth: bool = False
    decimal: str | None = None


def retyped(table: Table) -> Table:
    if table.is_matrix or not table.n_rows:
        return table
    table = _without_empty_columns(_mostly_words_as_text(table))
    spellings = find_spellings(table)
    return as_numbers(table, spellings).noting(*spelling_findings(spellings))


def find_spellings(table: Table) -> dict[str, Spelling]:
    """The columns of text that hold numbers."""
    spellings = {}
    for name, cells in () if table.is_matrix else table.texts.items():
        sample = cells[:: len(cells) // _SAMPLED_CELLS + 1].tolist()
        if name in (table.index_name, *table.categories) or (name in table.unnamed and name == table.names[0]):
            continue
        if not table.slots and set(sample) - {""} and set(sample) <= _TRUTH.keys():
            spellings[name] = Spelling(is_truth=True)
        elif _is_stored_as_text(sample, may_be_codes=bool(table.slots)):
            spellings[name] = Spelling(decimal=decimal_evidence(cells)[0])
        elif unit := _shared_unit(sample):
            spellings[name] = Spelling(unit, decimal=decimal_evidence(_without_unit(cells, unit))[0])
    return spellings


def spelling_findings(spellings: Mapping[str, Spelling]) -> list[Finding]:
    findings = [
        Finding("read_unit_in_cells", {"name": name, "unit": unit})
        if unit
        else Finding("read_numbers_as_text", {"name": name})
        for name, (unit, is_truth, _) in spellings.items()
        if not is_truth
    ]
    truths = [name for name, spelling in spellings.items() if spelling.is_truth]
    return [*findings, Finding("read_truth_values", about(truths))] if truths else findings


def codes_read_as_numbers(table: Table) -> dict[str, dict[float, str]]:
    """The columns that were stored as true and false or as a few codes in text, each with the words for its numbers."""
    found: dict[str, dict[float, str]] = {}
    for finding in table.findings:
        if finding.code == "read_truth_values":
            found |= {name: {0: "False", 1: "True"} for name in finding.params["names"] if name in table.slots}
        elif finding.code == "read_numbers_as_text" and (name := finding.params["name"]) in table.slots:
            levels = np.unique(table.numbers_of(name))
            found |= {name: {}} if len(levels) <= _MOST_LEVELS and not (levels % 1 > 0).any() else {}
    return found


def as_numbers(table: Table, spellings: Mapping[str, Spelling]) -> Table:
    """The table with those of these columns that are text read as numbers."""
    if table.texts.keys().isdisjoint(spellings):
        return table
    result = replace(table, texts={name: cells for name, cells in table.texts.items() if name not in spellings})
    # Float32 would round what was written out, so beside float32 columns those numbers are kept as integers are.
    numbers, exact = np.empty((table.n_rows, len(result.slots)), table.numbers.dtype), dict(table.integers)
    numbers[:, [result.slots[name] for name in table.slots]] = table.numbers
    odd_cells = list(table.odd_cells)
    for name, cells in table.texts.items():
        if (spelling := spellings.get(name)) is None:
            continue
        if spelling.is_truth:
            cells = text_array(_TRUTH.get(cell, cell) for cell in cells)
        elif spelling.unit:
            cells = text_array(_without_unit(cells, spelling.unit))
        decimal = spelling.decimal or decimal_evidence(cells)[0] or table.decimal
        numbers[:, result.slots[name]] = column = numbers_in(cells, decimal)
        odd_cells += odd_cells_in(name, cells, column)
        if numbers.dtype != column.dtype:
            exact[name] = column
    return replace(result, numbers=numbers, integers=exact, odd_cells=odd_cells, owns_numbers=True)


def _without_unit(cells: Array, unit: str) -> Iterator[str]:
    return (cell.removeprefix(unit).removesuffix(unit) for cell in cells)


def _is_stored_as_text(sample: list[str], *, may_be_codes: bool) -> bool:
    """Beside columns of numbers, a few whole numbers held as strings are codes on purpose."""
    distinct = set(sample)
    if not any(cell_kind(cell) == NUMBER for cell in distinct if not cell[:1].isalpha()) or not holds_numbers(sample):
        return False
    are_few_and_whole = len(distinct) <= _MOST_LEVELS and all(cell.isdecimal() or is_missing(cell) for cell in distinct)
    return not (may_be_codes and are_few_and_whole)


def _shared_unit(sample: list[str]) -> str | None:
    """The unit typed beside every number of a column. Doses such as 10 mg and ids such as 12a stay text."""
    matches = []
    for cell in dict.fromkeys(sample):
        if is_missing(cell) or is_no_reading(cell):
            continue
        if not (match := _WITH_UNIT.fullmatch(cell)):
            return None
        matches.append(match)
    if len(units := {match[1] or match[3] for match in matches} - {None}) != 1:
        return None
    (unit,) = units
    are_measured = len(matches) > _MOST_LEVELS or 2 * len(matches) > len(sample) > 2
    return unit.strip() if are_measured and not _are_lettered_ids(unit, [match[2] for match in matches]) else None


def _are_lettered_ids(ending: str, numbers: list[str]) -> bool:
    return ending.isalpha() and len(ending) == 1 and not any("." in number for number in numbers)


def _mostly_words_as_text(table: Table) -> Table:
    words = Counter(cell.column for cell in table.odd_cells if not is_no_reading(cell.text))
    names = [name for name, count in words.items() if count > np.count_nonzero(~np.isnan(table.numbers_of(name)))]
    if not names:
        return table
    texts = {**table.texts, **{name: table.texts_of(name) for name in names}}
    odd_cells = [cell for cell in table.odd_cells if cell.column not in texts]
    numbers, owned = table.take_numbers([name for name in table.slots if name not in texts])
    return replace(table, numbers=numbers, texts=texts, odd_cells=odd_cells, owns_numbers=owned)


def _without_empty_columns(table: Table) -> Table:
    """Columns with neither a name nor a value are margins."""
    empty = set(table.without_a_number(table.unnamed & table.slots.keys())) - {cell.column for cell in table.odd_cells}
    if not empty:
        return table
    numbers, owned = table.take_numbers([name for name in table.slots if name not in empty])
    places = [number for number, name in enumerate(table.names, 1) if name in empty]
    names = [name for name in table.names if name not in empty]
    table = replace(table, names=names, numbers=numbers, unnamed=table.unnamed - empty, owns_numbers=owned)
    return table.noting(Finding("read_empty_columns", about(places)))
