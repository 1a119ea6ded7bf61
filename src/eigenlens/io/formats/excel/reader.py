"""A workbook's sheet, as raw cells for the header finder that text files use too."""

from __future__ import annotations

import datetime
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple, NoReturn, cast

from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.cells import StoredNumber, number_text
from eigenlens.io.file import damage_reported
from eigenlens.io.formats.archives import ARCHIVE, ZIP, not_a_table
from eigenlens.io.formats.excel.extent import check_cells, check_extent
from eigenlens.io.raw_cells.grid import Row
from eigenlens.io.raw_cells.layout import find_layout
from eigenlens.io.reader import WholeReader
from eigenlens.io.table import Table, listed

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

_XLS = b"\xd0\xcf\x11\xe0"


class _Sheet(NamedTuple):
    name: str = ""
    first_row: int = 1
    cells: Sequence[Sequence[object]] = ()


class ExcelReader(WholeReader):
    kind = "a workbook"

    @classmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        """Only its list of members, at its end, tells a workbook from another zip archive."""
        return head.startswith((ZIP, _XLS))

    def read(self) -> Table:
        rows, findings = self._rows()
        layout, data = find_layout(rows, self.source, self.options, delimiter=None, is_whole=True)
        return layout.convert(data, is_last=True).noting(*findings, *layout.findings)

    def _rows(self) -> tuple[list[Row], list[Finding]]:
        """The cells of the sheet to read, and a finding if there were others to choose from."""
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

        with self.open() as file:
            is_ods = self.file.head.startswith(ZIP) and "content.xml" in self._checked_members(file)
            file.seek(0)
            book = CalamineWorkbook.from_filelike(file)
            sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            names = [sheet.name for sheet in sheets]
            visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names
            candidates = [_named_sheet(self.options.sheet, names, self.source)] if self.options.sheet else visible
            chosen = self._first_with_numbers(book, candidates, has_merged_cells=not is_ods)
        rows = [Row(number, list(map(_as_text, row))) for number, row in enumerate(chosen.cells, chosen.first_row)]
        others = [name for name in names if name != chosen.name]
        if self.options.sheet or not others:
            return rows, []
        return rows, [Finding("read_sheet", {"sheet": chosen.name, "others": others})]

    def _checked_members(self, file: IO[bytes]) -> list[str]:
        with damage_reported(self.source, ARCHIVE):
            archive = zipfile.ZipFile(file)
        with archive:
            if not any(member == "content.xml" or member.startswith("xl/") for member in archive.namelist()):
                _refuse_other_archive(archive, self.source)
            check_extent(archive, self.source)
            return archive.namelist()

    def _first_with_numbers(self, book: CalamineWorkbook, names: list[str], *, has_merged_cells: bool) -> _Sheet:
        """Or else the first that is not empty."""
        chosen = _Sheet()
        for name in names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=has_merged_cells)
            # xls tells its extent only once it is read.
            check_cells(sheet.height * sheet.width, f"{sheet.width:,} columns and {sheet.height:,} rows", self.source)
            cells = cast(list[list[object]], sheet.to_python(preserve_errors=True))
            top, left = sheet.start or (0, 0)
            if not chosen.cells or _has_numbers(cells):
                _fill_merged(cells, sheet.merged_cell_ranges if has_merged_cells else [], top, left)
                chosen = _Sheet(name, top + 1, cells)
            if _has_numbers(cells):
                break
        return chosen


def _refuse_other_archive(archive: zipfile.ZipFile, source: str) -> NoReturn:
    """An .npz file gets here only if it is damaged where it starts, which opening its first member shows."""
    if (members := archive.namelist()) and members[0].endswith(".npy"):
        with damage_reported(source, ARCHIVE):
            archive.open(members[0]).close()
    raise not_a_table(source)


def _named_sheet(wanted: str, names: list[str], source: str) -> str:
    by_name = {name.casefold(): name for name in names}
    name = ({str(number): name for number, name in enumerate(names, 1)} | by_name).get(str(wanted).casefold())
    if name is None:
        raise InputError(f"{source} has no sheet {wanted}, which --sheet names. Its sheets are {listed(names)}.")
    return name


def _has_numbers(cells: list[list[object]]) -> bool:
    """Whether a sheet holds a table of numbers, unlike a cover page or notes."""
    return sum(sum(type(cell) in (int, float) for cell in row[:100]) >= 2 for row in cells[:200]) >= 2


def _fill_merged(
    cells: list[list[object]], merged: Sequence[tuple[tuple[int, int], tuple[int, int]]], top: int, left: int
) -> None:
    """A group's name in a cell merged down several rows belongs to each of them."""
    for (first_row, column), (last_row, last_column) in merged:
        if column == last_column and top <= first_row < top + len(cells) and 0 <= column - left < len(cells[0]):
            for row in cells[first_row - top + 1 : last_row - top + 1]:
                row[column - left] = cells[first_row - top][column - left]


def _as_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return StoredNumber(number_text(cell))
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return str(cell).upper() if isinstance(cell, bool) else str(getattr(cell, "value", cell))
