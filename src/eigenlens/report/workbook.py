"""A result's tables as one workbook, each with the three rules of a printed table."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xlsxwriter

from eigenlens.findings import Language, phrase
from eigenlens.io.table import made_unique
from eigenlens.io.write.tables import LazyTable
from eigenlens.report.paper_tables import SHARES, Wording, suits_three_decimals, wording
from eigenlens.report.style import FONT_SIZE, text_width

MOST_CELLS, MOST_COLUMNS = (
    500_000,
    16_384,
)  # of a sheet. Each cell takes microseconds to write, and Excel has no more columns
LONGEST_SHEET_NAME = 28  # which leaves room for a number, under Excel's 31
NARROWEST, WIDEST = 10, 60  # characters
FIRST_ROW = 2  # of the figures, below the title and the headings


def write_workbook(path: Path, tables: Mapping[str, LazyTable], lang: Language) -> None:
    """Every text is written as text, so that none becomes a formula, a link or a date."""
    with path.open("wb") as file, xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        titles = [re.split(r" \(|（", wording(name, [], lang).title)[0] for name in tables]
        names = made_unique([re.sub(r"[\[\]:*?/\\]", " ", title)[:LONGEST_SHEET_NAME].strip() for title in titles])[0]
        for sheet_name, (name, table) in zip(names, tables.items(), strict=True):
            sheet, columns = _Sheet(book, sheet_name), _gathered(table)
            own_headings = table.key_width if table.by_sample else 0
            words = wording(name, list(columns or ()), lang, own_headings=own_headings)
            if columns is None:
                words = words._replace(note=phrase("table_too_large", lang, name=name))
            sheet.fill(words, columns or {})


def _gathered(table: LazyTable) -> dict[str, list[object]] | None:
    """None if it is too large."""
    columns: dict[str, list[object]] = {}
    cells = 0
    for block in table.blocks():
        cells += sum(map(len, block.values()))
        if cells > MOST_CELLS or len(block) > MOST_COLUMNS:
            return None
        for heading, column in block.items():
            columns.setdefault(heading, []).extend(column.tolist() if isinstance(column, np.ndarray) else column)
    return columns


class _Sheet:
    def __init__(self, book: Any, name: str) -> None:
        self._book, self._sheet = book, book.add_worksheet(name)
        self._sheet.hide_gridlines(2)

    def fill(self, words: Wording, columns: Mapping[str, list[object]]) -> None:
        self._sheet.write_string(0, 0, words.title, self._book.add_format({"bold": True}))
        for place, (heading, cells) in enumerate(columns.items()):
            self._column(place, words.headings[place], cells, _number_format(heading, cells))
        self._sheet.write_string(FIRST_ROW + max(map(len, columns.values()), default=0), 0, words.note)
        self._sheet.freeze_panes(FIRST_ROW, 0)

    def _column(self, place: int, heading: str, cells: list[object], number_format: str | None) -> None:
        sheet, look = self._sheet, {"align": "right" if number_format else "left", "num_format": number_format or "@"}
        sheet.write_string(FIRST_ROW - 1, place, heading, self._book.add_format(look | {"top": 2, "bottom": 1}))
        usual, last = self._book.add_format(look), self._book.add_format(look | {"bottom": 2})
        for row, cell in enumerate(cells):
            style = last if row == len(cells) - 1 else usual
            if cell is None or (isinstance(cell, float) and not math.isfinite(cell)):
                sheet.write_blank(FIRST_ROW + row, place, None, style)
            elif number_format:
                sheet.write_number(FIRST_ROW + row, place, cell, style)
            else:
                sheet.write_string(FIRST_ROW + row, place, str(cell), style)
        texts = [heading] if number_format else [heading, *map(str, cells[:200])]
        widest = max(text_width(text[:WIDEST]) for text in texts) / (0.55 * FONT_SIZE) + 2
        sheet.set_column(place, place, min(max(widest, NARROWEST), WIDEST))


def _number_format(heading: str, cells: list[object]) -> str | None:
    """None for text."""
    if not cells or type(cells[0]) not in (int, float):
        return None
    if isinstance(cells[0], int):
        return "0"
    return "0.00%" if heading in SHARES else "0.000" if heading == "p" or suits_three_decimals(cells) else "General"
