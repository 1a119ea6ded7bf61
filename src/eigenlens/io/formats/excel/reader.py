"""A workbook's sheet, as raw cells for the header finder that text files use too."""

import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NoReturn

from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.file import damage_reported
from eigenlens.io.formats.archives import ARCHIVE, ZIP, not_a_table
from eigenlens.io.formats.excel.books import Book, CalamineBook, Sheet, XlrdBook
from eigenlens.io.formats.excel.extent import check_extent
from eigenlens.io.formats.excel.marks import cell_name, ods_marks, xlsx_marks
from eigenlens.io.raw_cells.grid import Row
from eigenlens.io.raw_cells.layout import Layout, find_layout
from eigenlens.io.raw_cells.stored import StoredCells, StoredRow
from eigenlens.io.reader import WholeReader
from eigenlens.io.table import Table, about, listed

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
# Excel 2 to 4, and many instruments still, write their records with no container. The first gives version and length.
_BARE_RECORDS = tuple(bytes([9, version, length, 0]) for version in (0, 2, 4, 8) for length in (4, 6, 8, 16))


class ExcelReader(WholeReader):
    kind = "a workbook"

    @classmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        """Only its list of members, at its end, tells a workbook from another zip archive."""
        return head.startswith((ZIP, _COMPOUND_FILE, *_BARE_RECORDS))

    def read(self) -> Table:
        with self.open() as file:
            sheet, others = self._zipped_sheet(file) if self.file.head.startswith(ZIP) else self._xls_sheet(file)
        findings = [Finding("read_sheet", {"sheet": sheet.name, "others": others})] if others else []
        if sheet.marks.uncalculated:
            self._empty_uncalculated(sheet)
        rows: list[Row] = [StoredRow(number, StoredCells(row)) for number, row in enumerate(sheet.cells, sheet.top + 1)]
        layout, data = find_layout(rows, self.source, self.options, delimiter=None, is_whole=True)
        on_marks = _on_marks(sheet, layout, layout.samples(data)) if any(sheet.marks) else ()
        return layout.convert(data, is_last=True).noting(*findings, *layout.findings, *on_marks)

    def _zipped_sheet(self, file: IO[bytes]) -> tuple[Sheet, list[str]]:
        is_ods = "content.xml" in self._checked_members(file)
        file.seek(0)
        sheet, others = self._chosen_sheet(CalamineBook(file, self.source, has_merged_cells=not is_ods))
        with zipfile.ZipFile(file) as archive:
            return sheet._replace(marks=(ods_marks if is_ods else xlsx_marks)(archive, sheet.name)), others

    def _xls_sheet(self, file: IO[bytes]) -> tuple[Sheet, list[str]]:
        """Each library reads some files that the other does not. Only xlrd tells what is hidden, from the formats."""
        content = file.read()
        for with_formats in (True, False):
            with suppress(XlrdBook.Refusal):
                return self._chosen_sheet(XlrdBook(content, self.options.encoding, with_formats=with_formats))
        file.seek(0)
        return self._chosen_sheet(CalamineBook(file, self.source, has_merged_cells=True))

    def _chosen_sheet(self, book: Book) -> tuple[Sheet, list[str]]:
        """The named sheet, the first with numbers or the first that is not empty, and any others to choose from."""
        if self.options.sheet:
            return book.sheet(_named_sheet(self.options.sheet, book.names, self.source)), []
        chosen = None
        for sheet in map(book.sheet, book.visible or book.names):
            if _has_numbers(sheet.cells):
                chosen = sheet
                break
            chosen = chosen if chosen and chosen.cells else sheet
        chosen = chosen or Sheet("", [])
        return chosen, [name for name in book.names if name != chosen.name]

    def _checked_members(self, file: IO[bytes]) -> list[str]:
        with damage_reported(self.source, ARCHIVE):
            archive = zipfile.ZipFile(file)
        with archive:
            if not any(member == "content.xml" or member.startswith("xl/") for member in archive.namelist()):
                _refuse_other_archive(archive, self.source)
            check_extent(archive, self.source)
            return archive.namelist()

    def _empty_uncalculated(self, sheet: Sheet) -> None:
        """Some writers store 0 for a formula that they cannot calculate."""
        for row, column in sheet.marks.uncalculated:
            if 0 <= row - sheet.top < len(sheet.cells) and 0 <= column - sheet.left < len(sheet.cells[0]):
                sheet.cells[row - sheet.top][column - sheet.left] = ""
        if not any(type(cell) in (int, float) for row in sheet.cells for cell in row):
            raise InputError(
                f"{self.source} has no numbers, as its formulas were never calculated, from cell "
                f"{cell_name(*sheet.marks.uncalculated[0])} on. Open it in Excel or LibreOffice, recalculate it, "
                "and save it."
            )


def _on_marks(sheet: Sheet, layout: Layout, samples: list[Row]) -> Iterator[Finding]:
    """What lies outside the table's rows changes no number."""
    marks, places, names = sheet.marks, {row.line - 1 for row in samples}, layout.blank.names
    if cells := [cell_name(row, column) for row, column in marks.uncalculated if row in places]:
        yield Finding("read_uncalculated", about(cells), "problem")
    end = max(places, default=0) + 1
    if rows := [
        row + 1 for span in marks.hidden_rows for row in range(span.start, min(span.stop, end)) if row in places
    ]:
        yield Finding("read_hidden_rows", about(rows), "problem")
    hidden = (at for at in range(len(names)) if any(at + sheet.left in span for span in marks.hidden_columns))
    if columns := [names[at] for at in hidden if any(row.cells[at].strip() for row in samples)]:
        are_only_text = layout.blank.texts.keys() >= set(columns)
        yield Finding("read_hidden_columns", about(columns), "note" if are_only_text else "problem")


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
