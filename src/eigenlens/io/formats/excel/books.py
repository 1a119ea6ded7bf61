"""A workbook's sheets, through either of the two libraries that read them."""

import io
from collections.abc import Iterable
from typing import IO, Any, NamedTuple, Protocol, cast

from eigenlens.io.formats.excel.extent import check_cells
from eigenlens.io.formats.excel.marks import Marks

Corner = tuple[int, int]


class Sheet(NamedTuple):
    """`cells` is a rectangle that starts at row `top` and column `left`, both from 0."""

    name: str
    cells: list[list[object]]
    top: int = 0
    left: int = 0
    marks: Marks = Marks()


class Book(Protocol):
    names: list[str]
    visible: list[str]

    def sheet(self, name: str) -> Sheet: ...


class CalamineBook:
    def __init__(self, file: IO[bytes], source: str, *, has_merged_cells: bool) -> None:
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

        self._book, self._source, self._has_merged = CalamineWorkbook.from_filelike(file), source, has_merged_cells
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.names = [sheet.name for sheet in sheets]
        self.visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

    def sheet(self, name: str) -> Sheet:
        stored = self._book.get_sheet_by_name(name, load_merged_cells=self._has_merged)
        # xls tells its extent only once it is read.
        check_cells(stored.height * stored.width, f"{stored.width:,} columns and {stored.height:,} rows", self._source)
        top, left = stored.start or (0, 0)
        sheet = Sheet(name, cast(list[list[object]], stored.to_python(preserve_errors=True)), top, left)
        _fill_merged(sheet, stored.merged_cell_ranges if self._has_merged else [])
        return sheet


class XlrdBook:
    """An xls file of any version. Its sheets span at most 65,536 rows and 256 columns, which is within the limit."""

    class Refusal(Exception):
        """xlrd raises errors of any type on what it cannot read."""

    def __init__(self, content: bytes, encoding: str | None, *, with_formats: bool) -> None:
        import xlrd

        try:
            self._book = xlrd.open_workbook(
                file_contents=content,
                logfile=io.StringIO(),
                encoding_override=encoding,
                formatting_info=with_formats,
                ragged_rows=True,
                # It means that two streams share a sector, which some exporters write and Excel accepts.
                ignore_workbook_corruption=True,
            )
        except Exception as error:
            raise self.Refusal from error
        self.names = self._book.sheet_names()
        self.visible = [sheet.name for sheet in self._book.sheets() if not sheet.visibility]

    def sheet(self, name: str) -> Sheet:
        stored = self._book.sheet_by_name(name)
        rows = [list(map(self._value, row)) for row in stored.get_rows()]
        # A cell with only a format counts for xlrd.
        filled = [[column for column, cell in enumerate(row) if cell != ""] for row in rows]
        left = min((columns[0] for columns in filled if columns), default=0)
        right = max((columns[-1] + 1 for columns in filled if columns), default=0)
        cells = [(row + [""] * (right - len(row)))[left:right] for row in rows] if right else []
        marks = Marks(_hidden(stored.rowinfo_map), _hidden(stored.colinfo_map))
        sheet = Sheet(name, cells, 0, left, marks)
        merged = (((top, first), (bottom - 1, end - 1)) for top, bottom, first, end in stored.merged_cells)
        _fill_merged(sheet, merged)
        return sheet

    def _value(self, cell: Any) -> object:
        import xlrd

        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code.get(cell.value, "#VALUE!")
        if cell.ctype != xlrd.XL_CELL_DATE:
            return cell.value
        try:
            moment = xlrd.xldate_as_datetime(cell.value, self._book.datemode)
        except (OverflowError, ValueError):
            return cell.value
        return moment.time() if 0 <= cell.value < 1 else moment


def _hidden(lines: dict[int, Any]) -> list[range]:
    return [range(place, place + 1) for place, line in sorted(lines.items()) if line.hidden]


def _fill_merged(sheet: Sheet, merged: Iterable[tuple[Corner, Corner]]) -> None:
    """A group's name in a cell merged down several rows belongs to each of them."""
    cells, top, left = sheet.cells, sheet.top, sheet.left
    for (first_row, column), (last_row, last_column) in merged:
        if column == last_column and top <= first_row < top + len(cells) and 0 <= column - left < len(cells[0]):
            for row in cells[first_row - top + 1 : last_row - top + 1]:
                row[column - left] = cells[first_row - top][column - left]
