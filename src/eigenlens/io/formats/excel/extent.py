"""How far a workbook's sheets reach. Calamine fills the rectangle around all cells, so this is checked first."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO

from eigenlens.errors import InputError
from eigenlens.io.limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, checked_archive_size

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^<>]*(?<!/)>')
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
_ODS_START = re.compile(rb"<table:table(-row)?([\s/][^>]*)?>")
_ODS_ROWS, _ODS_COLUMNS = (
    re.compile(rb"number-%s-repeated\s*=\s*[\"'](\d{1,18})" % way) for way in (b"rows", b"columns")
)
_ODS_FILLED = re.compile(rb".*office:(?:\w+-)?value[^>]*", re.DOTALL)


def check_extent(archive: zipfile.ZipFile, source: str) -> None:
    """Refuse an xlsx or ods file in which a stray cell far away would exhaust memory."""
    if checked_archive_size(archive, source) > MAX_WORKBOOK_BYTES:
        raise InputError(f"{source} unpacks to more than {MAX_WORKBOOK_BYTES // 2**30} GiB, the limit. Save it as CSV.")
    for name in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            with archive.open(name) as sheet:
                letters, rows = _last_cell(sheet)
            check_cells(column_number(letters) * rows, f"column {letters.decode()} and row {rows:,}", source)
        elif name == "content.xml":
            with archive.open(name) as content:
                _check_ods_extent(content, source)


def check_cells(count: int, extent: str, source: str) -> None:
    if count > MAX_WORKBOOK_CELLS:
        raise InputError(
            f"{source} has a sheet that reaches {extent}, and the limit is {MAX_WORKBOOK_CELLS:,} cells. "
            "Delete stray cells far from the table, or save it as CSV."
        )


def _check_ods_extent(content: IO[bytes], source: str) -> None:
    """A few bytes can repeat a cell or a row millions of times. All the sheets are loaded together."""
    earlier = width = height = row = column = 0
    for text in whole_tags(content):
        position = 0
        for start in [*_ODS_START.finditer(text), None]:
            cells = text[position : start and start.start()]
            if filled := _ODS_FILLED.match(cells):
                width, height = max(width, column + _ods_width(filled[0])), row
                beside = f" beside {earlier:,} cells on other sheets" if earlier else ""
                check_cells(earlier + width * height, f"{width:,} columns and {height:,} rows{beside}", source)
            if start is None:
                column += _ods_width(cells)
            elif start[1]:
                repeats = _ODS_ROWS.search(start[0])
                position, column, row = start.end(), 0, row + (int(repeats[1]) if repeats else 1)
            else:
                position, earlier, width, height, row = start.end(), earlier + width * height, 0, 0, 0


def _ods_width(cells: bytes) -> int:
    written = cells.count(b"<table:table-cell") + cells.count(b"<table:covered-table-cell")
    return written + sum(int(repeats) - 1 for repeats in _ODS_COLUMNS.findall(cells))


def whole_tags(xml: IO[bytes]) -> Iterator[bytes]:
    carried = b""
    while chunk := xml.read(2**22):
        text = carried + chunk
        end = text.rfind(b">") + 1 or len(text)
        yield text[:end]
        carried = text[end:]


def _last_cell(sheet: IO[bytes]) -> tuple[bytes, int]:
    letters, rows, carried = b"A", 1, b""
    while chunk := sheet.read(2**22):
        stated = None if carried else _DIMENSION.search(chunk, 0, 4096)
        # The stated extent includes cells that only have a format, so a large one proves nothing.
        if stated and len(chunk) == 2**22 and column_number(stated[1]) * int(stated[2]) <= MAX_WORKBOOK_CELLS:
            return stated[1], int(stated[2])
        if cells := _FILLED_CELL.findall(carried + chunk):
            letters = max(letters, *{cell[0] for cell in cells}, key=column_number)
            rows = max(rows, *map(int, {cell[1] for cell in cells}))
        carried = chunk[-200:]
    return letters, rows


def column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
