"""Columns as labels: categories or quantities."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.infer import vocabulary as said
from eigenlens.findings import Finding
from eigenlens.io.cells import MISSING_TEXT, clean_text, holds_numbers, number_text
from eigenlens.io.table import Table, about, numbers_in, text_array
from eigenlens.stats.labels import Label

_MOST_CODES = 12
# Beyond this a year, a date or a counter groups nothing, and is better seen as a trend.
_MOST_NUMERIC_LEVELS = 100


def column_label(table: Table, name: str, *, is_category: bool | None = None) -> Label:
    """A column as a label. `is_category` settles a numeric column, otherwise judged by its name and values."""
    if name in table.texts:
        return category_label(name, table.texts[name])
    values = table.numbers_of(name)
    if name in table.value_labels and name in table.categories:
        is_category = True
    elif is_category is None or (is_category and len(np.unique(values)) > _MOST_NUMERIC_LEVELS):
        is_category = _are_codes(name, values)
    if is_category:
        return category_label(name, in_words(table, name), order=values)
    return Label.quantity(name, np.where(np.isfinite(values), values, np.nan))


def in_words(table: Table, name: str) -> Array:
    """A column as text, with the words that its file has for its codes."""
    cells = table.texts_of(name)
    if not (words := {number_text(code): word for code, word in table.value_labels.get(name, {}).items()}):
        return cells
    return text_array(words.get(cell, cell) for cell in cells)


def cells_label(name: str, cells: list[str], decimal: str) -> Label:
    """A row of text, such as one of GEO's lines, as a label."""
    texts = text_array(map(clean_text, cells))
    if not holds_numbers(texts.tolist()):
        return category_label(name, texts)
    values = numbers_in(texts, decimal)
    return category_label(name, texts, order=values) if _are_codes(name, values) else Label.quantity(name, values)


def spelling_findings(labels: Iterable[Label]) -> Iterator[Finding]:
    """Levels that may be one group typed in two ways. They are not merged: Aa and AA can differ."""
    for label in labels:
        if not label.levels or len(label.levels) > _MOST_NUMERIC_LEVELS:
            continue
        spellings = defaultdict(list)
        for level in label.levels:
            spellings[however_typed(level)].append(level)
        if alike := [level for levels in spellings.values() if len(levels) > 1 for level in levels]:
            yield Finding("label_spellings", about(alike, label=label.name), "problem")


def however_typed(name: str) -> str:
    """Without its case, the width of its letters or a closing full stop."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".。")


def _are_codes(name: str, values: Array) -> bool:
    """Whether numbers stand for categories: whole ones, with no more levels than their name allows."""
    known, words = values[np.isfinite(values)], said.words(name)
    if not len(known) or not np.array_equal(known, np.round(known)):
        return False
    levels = len(np.unique(known))
    if said.CODE.fullmatch(words) and words not in ("y", "target", "outcome"):
        return True
    if said.ID.fullmatch(words):
        return levels <= max(_MOST_NUMERIC_LEVELS, len(known) / 2)
    if said.YEAR.fullmatch(words) or said.DATE.fullmatch(words):
        return levels <= _MOST_NUMERIC_LEVELS
    return not said.QUANTITY.fullmatch(words) and levels <= min(_MOST_CODES, max(len(known) / 2, 2))


def category_label(name: str, cells: Array, order: Array | None = None) -> Label:
    """Levels in order of first appearance, or of `order`, so that years and codes run upward."""
    texts = cells.tolist()
    distinct = dict.fromkeys(texts if order is None else cells[np.argsort(order, kind="stable")].tolist())
    levels = tuple(level for level in distinct if level not in MISSING_TEXT)
    codes = dict.fromkeys(MISSING_TEXT, np.nan) | {level: float(code) for code, level in enumerate(levels)}
    return Label(name, np.fromiter(map(codes.__getitem__, texts), np.float64, len(texts)), levels)
