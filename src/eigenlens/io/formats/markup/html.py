"""The tables of a web page."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path

from eigenlens.errors import InputError
from eigenlens.io.cells import StoredNumber, clean_text, parse_number
from eigenlens.io.formats.decoded import DecodedReader, visible_start
from eigenlens.io.formats.markup.sheets import Sheet, chosen_table
from eigenlens.io.limits import MAX_MARKUP_BYTES, check_memory
from eigenlens.io.table import Table

_START = re.compile(
    rb"(?>(\s*(<\?xml[^>]*>|<!--.*?-->))*)\s*"  # Python 3.11.2 gets the shorter (...)*+ wrong
    rb"<(!doctype\s+html|html|head|body|meta|link|title|style|script|table|div|form|center|p|h[1-6])[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_INVISIBLE = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_BREAKS = frozenset({"br", "p", "div", "li"})
_SECTIONS = frozenset({"thead", "tbody", "tfoot"})
_WIDEST_SPAN, _TALLEST_SPAN = 16_384, 65_534  # Excel's columns, and HTML's own limit


class HtmlReader(DecodedReader):
    kind = "HTML"

    @classmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        return _START.match(visible_start(head)) is not None

    def read(self) -> Table:
        parser = _TableParser(self.source)
        try:
            for block in self.blocks(MAX_MARKUP_BYTES):
                parser.feed(block)
        except AssertionError as error:  # which is how the parser reports a broken declaration
            raise InputError(
                f"{self.source}, line {parser.getpos()[0]}: this is not valid HTML. Save or download it again."
            ) from error
        if parser.open_tables:
            raise InputError(f"{self.source} ends in the middle of a table. Save or download it again.")
        if not (sheets := [sheet for sheet in parser.sheets if sheet.is_table()]):
            raise InputError(
                f"{self.source} is a web page with no table. If it is the page that shows a file, download the raw "
                "file. If Excel saved it with a folder beside it, give sheet001.htm from that folder."
            )
        return chosen_table(sheets, self.options, self.source).noting(*self.findings)


@dataclass
class _Cell:
    across: int
    down: int
    stored: str | None  # Excel writes the exact number beside the rounded one that it shows
    texts: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # the open tags whose text is no part of the value


@dataclass
class _OpenTable:
    sheet: Sheet
    cell: _Cell | None = None
    is_in_row: bool = False

    def end_cell(self) -> None:
        if cell := self.cell:
            text = clean_text("".join(cell.texts))
            # A date has a stored number too.
            if cell.stored and None not in (parse_number(cell.stored), parse_number(text.strip("$€£¥￥% "))):
                text = StoredNumber(cell.stored)
            self.sheet.add_cell(text, across=cell.across, down=cell.down)
        self.cell = None


class _TableParser(HTMLParser):
    """Cells and rows need no end tags. A table in another's cell is a table of its own."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.source = source
        self.sheets: list[Sheet] = []
        self.open_tables: list[_OpenTable] = []
        self._n_cells = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "table":
            self.sheets.append(Sheet("", self.source))
            self.open_tables.append(_OpenTable(self.sheets[-1]))
        if not self.open_tables:
            return
        table, attributes = self.open_tables[-1], dict(attrs)
        if tag in ("tr", "td", "th"):
            table.end_cell()
            if tag == "tr" or not table.is_in_row:
                table.sheet.start_row()
                table.is_in_row = True
            if tag != "tr":
                across, down = _span(attributes, "colspan", _WIDEST_SPAN), _span(attributes, "rowspan", _TALLEST_SPAN)
                table.cell = _Cell(across, down, attributes.get("x:num") or attributes.get("sdval"))
        elif cell := table.cell:
            if tag in cell.skipped or _is_aside(tag, attributes):
                cell.skipped.append(tag)
            elif tag in _BREAKS:
                cell.texts.append(" ")
            elif tag == "sup" and "".join(cell.texts[-1:])[-1:].isdigit():
                cell.texts.append("^")  # or else 10 with a raised 3 would be read as 103

    def handle_endtag(self, tag: str) -> None:
        if tag == "html" and self.open_tables:  # The page is complete, though a table was left open.
            while self.open_tables:
                self.open_tables.pop().end_cell()
        if not self.open_tables:
            return
        table = self.open_tables[-1]
        if tag in ("td", "th", "tr", "table", *_SECTIONS):
            table.end_cell()
            table.is_in_row = table.is_in_row and tag in ("td", "th")
            if tag in _SECTIONS:
                table.sheet.end_merges()
            if tag == "table":
                self._n_cells += self.open_tables.pop().sheet.n_cells
                check_memory(8 * self._n_cells, self.source)
        elif table.cell and tag in table.cell.skipped:
            table.cell.skipped.remove(tag)

    def handle_data(self, data: str) -> None:
        if self.open_tables and (cell := self.open_tables[-1].cell) and not cell.skipped:
            cell.texts.append(data)


def _span(attributes: dict[str, str | None], name: str, most: int) -> int:
    digits = re.match(r"\s*(\d{1,9})", attributes.get(name) or "")
    return min(max(int(digits[1]), 1), most) if digits else 1


def _is_aside(tag: str, attributes: dict[str, str | None]) -> bool:
    """Code, the marks of footnotes, and hidden keys for sorting."""
    if tag in ("script", "style") or (tag == "sup" and "reference" in (attributes.get("class") or "")):
        return True
    return tag in ("span", "div") and _INVISIBLE.search(attributes.get("style") or "") is not None
