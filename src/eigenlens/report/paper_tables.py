"""Tables as a paper prints them, with a title, worded headings and a note, for the page and the workbook.

A table NAME has the phrases `table_NAME` and perhaps `table_NAME_note`, and a column has `column_HEADING`.
"""

import math
from typing import NamedTuple

import numpy as np

from eigenlens.findings import Language, phrases
from eigenlens.io.write.tables import Column, Columns
from eigenlens.report.page import Block, Grid, Number, Text, cell_text

SHARES = frozenset({"share", "cumulative", "variance_ratio", "rotated_share", "rotated_cumulative", "weight"})
MOST_COLUMNS = 12  # on the page
SMALLEST_FIXED, LARGEST_FIXED = 0.01, 1e5  # of a column's largest figure, for three decimals to suit it


class Wording(NamedTuple):
    title: str
    headings: list[str]
    note: str


def wording(name: str, headings: list[str], lang: Language, *, own_headings: int = 0) -> Wording:
    """The first `own_headings` are the user's, as are all those of a table that has no title."""
    words = phrases(lang)
    if (title := words.get(f"table_{name}")) is None:
        return Wording(name, headings, "")
    worded = [words.get(f"column_{heading}", heading) for heading in headings[own_headings:]]
    return Wording(title, headings[:own_headings] + worded, words.get(f"table_{name}_note", ""))


def suits_three_decimals(column: Column) -> bool:
    largest = np.fmax.reduce(abs(np.asarray(column, np.float64)), initial=0)
    return bool(largest == 0 or SMALLEST_FIXED <= largest < LARGEST_FIXED)


def paper_blocks(name: str, columns: Columns, lang: Language, *, own_headings: int = 0) -> list[Block]:
    shown = dict(list(columns.items())[:MOST_COLUMNS])
    title, headings, note = wording(name, list(shown), lang, own_headings=own_headings)
    rows = list(zip(*(_cells(heading, column) for heading, column in shown.items()), strict=True))
    return [Grid(headings, rows, title), *([Text(note)] if note else [])]


def _cells(heading: str, column: Column) -> list[object]:
    if not isinstance(column, np.ndarray) or column.dtype.kind != "f":
        return list(column)
    if not suits_three_decimals(column):
        return [Number(cell_text(value)) for value in column.tolist()]
    form = "z.2%" if heading in SHARES else "z.3f"
    return [Number("" if math.isnan(value) else format(value, form).replace("-", "−")) for value in column.tolist()]
