"""Column types, settled once the whole table is in: the head of a file or a frame's dtypes can mislead."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.io.cells import cell_kind, decimal_evidence, holds_numbers, is_missing, is_no_reading
from eigenlens.io.table import Table, about, numbers_in, odd_cells_in, text_array

_WITH_UNIT = re.compile(r"([$€£¥￥]?) ?([+-]?\d[\d.,]*)( ?(?:[^\W\d]|[%‰°℃€²³])[^\s\d_]{0,9})?")
_SAMPLED_CELLS = 500
_MOST_LEVELS = 10
_TRUTH = {"": ""} | dict.fromkeys(["True", "TRUE", "true"], "1") | dict.fromkeys(["False", "FALSE", "false"], "0")


def retyped(table: Table) -> Table:
    if table.is_matrix or not table.n_rows:
        return table
    table = _without_empty_columns(_mostly_words_as_text(table))
    converted, findings, truths = {}, [], []
    for name, cells in table.texts.items():
        sample = cells[:: len(cells) // _SAMPLED_CELLS + 1].tolist()
        if name == table.index_name or (name in table.unnamed and name == table.names[0]):
            continue
        if not table.slots and set(sample) - {""} and set(sample) <= _TRUTH.keys():
            converted[name] = text_array(_TRUTH.get(cell, cell) for cell in cells)
            truths.append(name)
        elif _is_stored_as_text(sample, may_be_codes=bool(table.slots)):
            converted[name] = cells
            findings.append(Finding("read_numbers_as_text", {"name": name}))
        elif unit := _shared_unit(sample):
            converted[name] = text_array(cell.removeprefix(unit).removesuffix(unit) for cell in cells)
            findings.append(Finding("read_unit_in_cells", {"name": name, "unit": unit}))
    findings += [Finding("read_truth_values", about(truths))] if truths else []
    return as_numbers(table, converted).noting(*findings)


def as_numbers(table: Table, columns: dict[str, Array]) -> Table:
    """The table with some of its text columns read as numbers from the given cells."""
    if not columns:
        return table
    texts = {name: cells for name, cells in table.texts.items() if name not in columns}
    result = replace(table, texts=texts)
    numbers = np.empty((table.n_rows, len(result.slots)), table.numbers.dtype)
    numbers[:, [result.slots[name] for name in table.slots]] = table.numbers
    odd_cells = list(table.odd_cells)
    for name, cells in columns.items():
        numbers[:, result.slots[name]] = column = numbers_in(cells, decimal_evidence(cells)[0] or table.decimal)
        odd_cells += odd_cells_in(name, cells, column)
    return replace(result, numbers=numbers, odd_cells=odd_cells, owns_numbers=True)


def _is_stored_as_text(sample: list[str], may_be_codes: bool) -> bool:
    """Beside columns of numbers, a few whole numbers held as strings are codes on purpose."""
    distinct = set(sample)
    if not any(cell_kind(cell) == "n" for cell in distinct) or not holds_numbers(sample):
        return False
    are_few_and_whole = len(distinct) <= _MOST_LEVELS and all(cell.isdecimal() or is_missing(cell) for cell in distinct)
    return not (may_be_codes and are_few_and_whole)


def _shared_unit(sample: list[str]) -> str | None:
    """The unit typed beside every number of a column. Doses such as 10 mg and ids such as 12a stay text."""
    cells = {cell for cell in sample if not is_missing(cell) and not is_no_reading(cell)}
    matches = [match for cell in cells if (match := _WITH_UNIT.fullmatch(cell))]
    units = {match[1] or match[3] for match in matches} - {None}
    if len(matches) < len(cells) or len(units) != 1:
        return None
    (unit,) = units
    is_clear = not unit.isalpha() or len(unit) > 1 or any("." in match[2] for match in matches)
    return unit.strip() if is_clear and (len(cells) > _MOST_LEVELS or 2 * len(cells) > len(sample) > 2) else None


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
    gaps = np.isnan(table.numbers[0])
    empty = {name for name in table.unnamed & table.slots.keys() if gaps[table.slots[name]]}
    empty = {name for name in empty if np.isnan(table.numbers_of(name)).all()} - {c.column for c in table.odd_cells}
    if not empty:
        return table
    numbers, owned = table.take_numbers([name for name in table.slots if name not in empty])
    places = [number for number, name in enumerate(table.names, 1) if name in empty]
    names = [name for name in table.names if name not in empty]
    table = replace(table, names=names, numbers=numbers, unnamed=table.unnamed - empty, owns_numbers=owned)
    return table.noting(Finding("read_empty_columns", about(places)))
