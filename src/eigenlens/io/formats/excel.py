"""Excel and OpenDocument workbooks, as raw cells for the header finder that text files use too."""

import datetime
import re
import zipfile
from collections.abc import Iterator
from typing import IO, Any

from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.byte_stream import damage_reported
from eigenlens.io.cells import StoredNumber, number_text
from eigenlens.io.formats.raw_cells.grid import Row
from eigenlens.io.formats.raw_cells.layout import find_layout
from eigenlens.io.limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, checked_archive_size
from eigenlens.io.table import Table, listed
from eigenlens.options import FileOptions

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^<>]*(?<!/)>')
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
_ODS_START = re.compile(rb"<table:table(-row)?([\s/][^>]*)?>")
_ODS_ROWS, _ODS_COLUMNS = (
    re.compile(rb"number-%s-repeated\s*=\s*[\"'](\d{1,18})" % way) for way in (b"rows", b"columns")
)
_ODS_FILLED = re.compile(rb".*office:(?:\w+-)?value[^>]*", re.DOTALL)


def read_workbook(file: IO[bytes], source: str, options: FileOptions, *, is_ods: bool) -> Table:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with damage_reported(source, "a workbook"):
        _check_size(file, source)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets]
        shown = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names
        chosen, cells, first_row = "", list[list[Any]](), 0
        for name in [_named_sheet(options.sheet, names, source)] if options.sheet else shown:
            sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
            if sheet.height * sheet.width > MAX_WORKBOOK_CELLS:  # xls tells its extent only once it is read
                raise _too_far(source, f"{sheet.width:,} columns and {sheet.height:,} rows")
            raw = sheet.to_python(preserve_errors=True)
            top, left = sheet.start or (0, 0)
            if not cells or _has_numbers(raw):
                chosen, cells, first_row = name, raw, top + 1
                _fill_merged(cells, [] if is_ods else sheet.merged_cell_ranges, top, left)
            if _has_numbers(raw):
                break
    rows = [Row(number, list(map(_as_text, row))) for number, row in enumerate(cells, first_row)]
    cells.clear()
    layout, data = find_layout(rows, source, options, delimiter=None, is_whole=True)
    table = layout.convert(data, is_last=True)
    others = [name for name in names if name != chosen]
    choice = [Finding("read_sheet", {"sheet": chosen, "others": others})] if others and not options.sheet else []
    return table.noting(*choice, *layout.findings)


def _named_sheet(wanted: str, names: list[str], source: str) -> str:
    by_name = {name.casefold(): name for name in names}
    name = ({str(number): name for number, name in enumerate(names, 1)} | by_name).get(str(wanted).casefold())
    if name is None:
        raise InputError(f"{source} has no sheet {wanted}, which --sheet names. Its sheets are {listed(names)}.")
    return name


def _has_numbers(cells: list[list[Any]]) -> bool:
    """Whether a sheet holds a table of numbers, unlike a cover page or notes."""
    return sum(sum(type(cell) in (int, float) for cell in row[:100]) >= 2 for row in cells[:200]) >= 2


def _fill_merged(cells: list[list[Any]], merged: list[Any], top: int, left: int) -> None:
    """A group's name in a cell merged down several rows belongs to each of them."""
    for (first_row, column), (last_row, last_column) in merged:
        if column == last_column and top <= first_row < top + len(cells) and 0 <= column - left < len(cells[0]):
            for row in cells[first_row - top + 1 : last_row - top + 1]:
                row[column - left] = cells[first_row - top][column - left]


def _as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if type(cell) in (int, float):
        return StoredNumber(number_text(cell))
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return str(cell).upper() if isinstance(cell, bool) else str(getattr(cell, "value", cell))


def _check_size(file: IO[bytes], source: str) -> None:
    """The reader fills the rectangle around all cells, so one stray cell far away can exhaust memory."""
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        if checked_archive_size(archive, source) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{source} unpacks to more than {MAX_WORKBOOK_BYTES // 2**30} GiB, the limit. Save it as CSV."
            )
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                with archive.open(name) as sheet:
                    letters, rows = _last_cell(sheet)
                if _column_number(letters) * rows > MAX_WORKBOOK_CELLS:
                    raise _too_far(source, f"column {letters.decode()} and row {rows:,}")
            elif name == "content.xml":
                with archive.open(name) as content:
                    _check_ods_extent(content, source)


def _check_ods_extent(content: IO[bytes], source: str) -> None:
    """A few bytes can repeat a cell or a row millions of times. All the sheets are loaded together."""
    earlier = width = height = row = column = 0
    for text in _whole_tags(content):
        position = 0
        for start in [*_ODS_START.finditer(text), None]:
            cells = text[position : start and start.start()]
            if filled := _ODS_FILLED.match(cells):
                width, height = max(width, column + _ods_width(filled[0])), row
                if earlier + width * height > MAX_WORKBOOK_CELLS:
                    beside = f" beside {earlier:,} cells on other sheets" if earlier else ""
                    raise _too_far(source, f"{width:,} columns and {height:,} rows{beside}")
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


def _whole_tags(xml: IO[bytes]) -> Iterator[bytes]:
    carried = b""
    while chunk := xml.read(2**22):
        text = carried + chunk
        end = text.rfind(b">") + 1 or len(text)
        yield text[:end]
        carried = text[end:]


def _too_far(source: str, extent: str) -> InputError:
    return InputError(
        f"{source} has a sheet that reaches {extent}, and the limit is {MAX_WORKBOOK_CELLS:,} cells. "
        "Delete stray cells far from the table, or save it as CSV."
    )


def _last_cell(sheet: IO[bytes]) -> tuple[bytes, int]:
    letters, rows, carried = b"A", 1, b""
    while chunk := sheet.read(2**22):
        stated = None if carried else _DIMENSION.search(chunk, 0, 4096)
        # The stated extent includes cells that only have a format, so a large one proves nothing.
        if stated and len(chunk) == 2**22 and _column_number(stated[1]) * int(stated[2]) <= MAX_WORKBOOK_CELLS:
            return stated[1], int(stated[2])
        if cells := _FILLED_CELL.findall(carried + chunk):
            letters = max(letters, *{cell[0] for cell in cells}, key=_column_number)
            rows = max(rows, *map(int, {cell[1] for cell in cells}))
        carried = chunk[-200:]
    return letters, rows


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
