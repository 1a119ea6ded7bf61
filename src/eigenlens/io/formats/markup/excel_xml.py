"""Excel 2003's XML spreadsheets."""

import re
from pathlib import Path
from xml.parsers import expat

from eigenlens.io.cells import StoredNumber
from eigenlens.io.file import damage_reported
from eigenlens.io.formats.decoded import DecodedReader, visible_start
from eigenlens.io.formats.markup.sheets import Sheet, chosen_table
from eigenlens.io.limits import MAX_MARKUP_BYTES
from eigenlens.io.table import Table, no_rows

_START = re.compile(
    rb"(?>(\s*(<\?[^>]*>|<!--.*?-->))*)\s*<(\w+:)?Workbook\s[^>]*urn:schemas-microsoft-com:office:spreadsheet",
    re.DOTALL,
)


class ExcelXmlReader(DecodedReader):
    kind = "an Excel 2003 XML workbook"

    @classmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        return _START.match(visible_start(head)) is not None

    def read(self) -> Table:
        workbook, parser = _Workbook(self.source), expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = workbook.start, workbook.end
        parser.CharacterDataHandler = workbook.texts.append
        with damage_reported(self.source, self.kind):
            for number, block in enumerate(self.blocks(MAX_MARKUP_BYTES)):
                parser.Parse(block if number else block.lstrip())
            parser.Parse("", True)
        if not workbook.sheets:
            raise no_rows(self.source)
        return chosen_table(workbook.sheets, self.options, self.source).noting(*self.findings)


class _Workbook:
    def __init__(self, source: str) -> None:
        self.source = source
        self.sheets: list[Sheet] = []
        self.texts: list[str] = []  # since the last element of interest began
        self._cell: dict[str, str] = {}
        self._type = self._value = ""
        self._is_in_comment = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag, attributes = _local(tag), {_local(name): value for name, value in attributes.items()}
        if tag == "Worksheet":
            self.sheets.append(Sheet(attributes.get("Name", ""), self.source))
        elif tag == "Row" and self.sheets:
            self.sheets[-1].start_row(int(attributes.get("Index", 0)))
        elif tag == "Cell":
            self._cell, self._value = attributes, ""
        elif tag == "Comment":
            self._is_in_comment = True
        elif tag in ("Data", "Visible"):
            self._type = attributes.get("Type", "")
            self.texts.clear()

    def end(self, tag: str) -> None:
        tag = _local(tag)
        if tag == "Comment":
            self._is_in_comment = False
        elif tag == "Data" and not self._is_in_comment:
            self._value = _as_text("".join(self.texts), self._type)
        elif tag == "Visible" and self.sheets:
            self.sheets[-1].is_hidden = "Hidden" in "".join(self.texts)
        elif tag == "Cell" and self.sheets:
            across, down = (1 + max(int(self._cell.get(way, 0)), 0) for way in ("MergeAcross", "MergeDown"))
            column = int(self._cell["Index"]) - 1 if "Index" in self._cell else None
            self.sheets[-1].add_cell(self._value, across=across, down=down, column=column)


def _local(name: str) -> str:
    return name.rpartition(":")[2]


def _as_text(value: str, kind: str) -> str:
    if kind == "Number":
        return StoredNumber(value.strip())
    if kind == "DateTime":
        return value.removesuffix(".000").removesuffix("T00:00:00").replace("T", " ")
    return {"1": "TRUE", "0": "FALSE"}.get(value, value) if kind == "Boolean" else value
