"""What a sheet's cells do not show: hidden rows and columns, and formulas that were never calculated.

Calamine tells neither. A sheet is parsed again only if a search of its bytes finds a sign of one.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, fromstring, iterparse

from eigenlens.io.formats.excel.extent import column_number, whole_tags

_WORKBOOK, _RELATIONS, _ODS_CONTENT = "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "content.xml"
_XLSX_SIGNS = (
    re.compile(rb"hidden=[\"'][1t]"),
    # It starts at the tag's letter, which is far rarer than its bracket.
    re.compile(rb"f(?<=[<:]f)[ >/][^<]*(?:</[\w:]+>\s*)?(?:</(?:\w+:)?c>|<(?:\w+:)?v(?: ?/>|>0?<))"),
)
_ODS_SIGNS = (re.compile(rb"visibility=[\"'](?:collapse|filter)"), re.compile(rb"table:formula="))
_TRUE = ("1", "true")


class Marks(NamedTuple):
    """Rows and columns count from 0."""

    hidden_rows: Sequence[range] = ()
    hidden_columns: Sequence[range] = ()
    uncalculated: Sequence[tuple[int, int]] = ()


def cell_name(row: int, column: int) -> str:
    """Such as B7."""
    letters, rest = "", column + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row + 1}"


def xlsx_marks(archive: zipfile.ZipFile, sheet: str) -> Marks:
    if not {_WORKBOOK, _RELATIONS}.issubset(archive.namelist()):  # as in xlsb
        return Marks()
    book = fromstring(archive.read(_WORKBOOK))
    member = _member_of(sheet, book, fromstring(archive.read(_RELATIONS)))
    if member not in archive.namelist() or not _has_any(_XLSX_SIGNS, archive, member):
        return Marks()
    rows, columns, row = [], [], -1
    results: dict[tuple[int, int], str] = {}
    for tag, element in _elements(archive, member, ("row", "col")):
        is_hidden = element.get("hidden") in _TRUE
        if tag == "col":
            columns += [range(int(element.get("min", 1)) - 1, int(element.get("max", 0)))] if is_hidden else []
        else:
            row = int(element.get("r", row + 2)) - 1
            rows += [range(row, row + 1)] if is_hidden else []
            results |= {(row, column): result for column, result in _formula_results(element)}
    # A writer that cannot calculate stores nothing, or else stores 0 for every formula and asks Excel to do it.
    asks = any(settings.get("fullCalcOnLoad") in _TRUE for settings in book.iterfind("{*}calcPr"))
    stand_ins = {"", "0"} if asks and set(results.values()) <= {"", "0"} else {""}
    return Marks(rows, columns, [cell for cell, result in results.items() if result in stand_ins])


def _member_of(sheet: str, book: Element, relations: Element) -> str:
    entries = [_attributes(entry) for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet]
    targets = {relation.get("Id"): relation.get("Target", "") for relation in relations}
    target = targets.get(entries[0].get("id"), "") if entries else ""
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _formula_results(row: Element) -> Iterator[tuple[int, str]]:
    """The column and the stored result of each formula, except those whose result is text, which may be empty."""
    column = -1
    for cell in row:
        letters = cell.get("r", "").rstrip("0123456789")
        column = column_number(letters.encode()) - 1 if letters else column + 1
        if cell.find("{*}f") is not None and cell.get("t") not in ("str", "inlineStr"):
            yield column, cell.findtext("{*}v", "").strip()


def ods_marks(archive: zipfile.ZipFile, sheet: str) -> Marks:
    if not _has_any(_ODS_SIGNS, archive, _ODS_CONTENT):
        return Marks()
    hidden: dict[str, list[range]] = {"table-row": [], "table-column": []}
    counts, uncalculated = dict.fromkeys(hidden, 0), list[tuple[int, int]]()
    for tag, element in _elements(archive, _ODS_CONTENT, ("table", *hidden)):
        attributes = _attributes(element)
        if tag == "table":
            if attributes.get("name") == sheet:
                return Marks(hidden["table-row"], hidden["table-column"], uncalculated)
            hidden, counts, uncalculated = {kind: [] for kind in hidden}, dict.fromkeys(hidden, 0), []
            continue
        start = counts[tag]
        counts[tag] += int(attributes.get("number-rows-repeated") or attributes.get("number-columns-repeated") or 1)
        if attributes.get("visibility", "visible") != "visible":
            hidden[tag].append(range(start, counts[tag]))
        uncalculated += [(start, column) for column in _ods_uncalculated(element)]
    return Marks()


def _ods_uncalculated(row: Element) -> Iterator[int]:
    column = 0
    for cell in row:
        attributes = _attributes(cell)
        if "formula" in attributes and "value-type" not in attributes and not len(cell):
            yield column
        column += int(attributes.get("number-columns-repeated", 1))


def _has_any(signs: Sequence[re.Pattern[bytes]], archive: zipfile.ZipFile, member: str) -> bool:
    carried = b""
    with archive.open(member) as xml:
        for text in whole_tags(xml):
            if any(sign.search(carried + text) for sign in signs):
                return True
            carried = text[-(2**14) :]  # a formula has at most 8,192 characters
    return False


def _elements(archive: zipfile.ZipFile, member: str, tags: Sequence[str]) -> Iterator[tuple[str, Element]]:
    """Those with these tags, each when it is whole. It is emptied afterwards, so the sheet is never held."""
    with archive.open(member) as xml:
        for _, element in iterparse(xml):
            if (tag := element.tag.rpartition("}")[2]) in tags:
                yield tag, element
                element.clear()


def _attributes(element: Element) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in element.items()}
