"""A table of tagged cells, which may span rows and columns, and the choice among several such tables."""

from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.cells import NUMBER, cell_kind
from eigenlens.io.limits import MAX_COLUMNS, MAX_WORKBOOK_CELLS, check_columns
from eigenlens.io.raw_cells.grid import Row
from eigenlens.io.raw_cells.layout import find_layout
from eigenlens.io.table import Table, listed
from eigenlens.options import FileOptions


class Sheet:
    """As in a workbook, a cell merged down several rows fills each of them, and one merged across only its first."""

    def __init__(self, name: str, source: str) -> None:
        self.name, self.source = name, source
        self.rows: list[Row] = []
        self._last_cells: list[str] = []
        self.is_hidden = False
        self._width = 0
        self._merged: dict[int, tuple[int, str]] = {}  # for a column, the last line that is covered, and the text

    @property
    def n_cells(self) -> int:
        return self._width * len(self.rows)

    def start_row(self, line: int | None = None) -> None:
        self.end_row()
        self._last_cells = []
        self.rows.append(Row(line or (self.rows[-1].line + 1 if self.rows else 1), self._last_cells))
        self._reach(0)

    def end_row(self) -> None:
        if self.rows and self._merged:
            line = self.rows[-1].line
            self._merged = {column: cover for column, cover in self._merged.items() if cover[0] >= line}
            self._fill_to(max(self._merged, default=-1) + 1)

    def end_merges(self) -> None:
        self.end_row()
        self._merged = {}

    def add_cell(self, text: str, *, across: int = 1, down: int = 1, column: int | None = None) -> None:
        """In the next free column, unless `column` gives one, counted from 0."""
        if not self.rows:
            self.start_row()
        line, cells = self.rows[-1].line, self._last_cells
        if column is None:
            column = len(cells)
            while self._merged.get(column, (0, ""))[0] >= line:
                column += 1
        self._reach(column + across)
        self._fill_to(column)
        if down > 1:
            covered = range(len(cells), len(cells) + across)
            self._merged |= dict.fromkeys(covered, (line + down - 1, text if across == 1 else ""))
        cells += [text] + [""] * (across - 1)

    def has_numbers(self) -> bool:
        """Whether it is a table of numbers, unlike a menu or a title."""
        return sum(sum(cell_kind(cell) == NUMBER for cell in row.cells[:100]) >= 2 for row in self.rows[:200]) >= 2

    def n_filled(self) -> int:
        return sum(bool(cell.strip()) for row in self.rows for cell in row.cells)

    def is_table(self) -> bool:
        return sum(row.filled_width > 1 for row in self.rows[:200]) > 1

    def table(self, options: FileOptions) -> Table:
        self.end_row()
        rows = [Row(row.line, row.cells_to_width(self._width)) for row in self.rows]
        layout, data = find_layout(rows, self.source, options, delimiter=None, is_whole=True)
        return layout.convert(data, is_last=True).noting(*layout.findings)

    def _fill_to(self, end: int) -> None:
        line, cells = self.rows[-1].line, self._last_cells
        for column in range(len(cells), end):
            last_line, text = self._merged.get(column, (0, ""))
            cells.append(text if last_line >= line else "")

    def _reach(self, width: int) -> None:
        self._width = max(self._width, width)
        if self._width > MAX_COLUMNS:
            check_columns(self._width, self.source)
        if self.n_cells > MAX_WORKBOOK_CELLS:
            raise InputError(
                f"{self.source} has a table of more than {MAX_WORKBOOK_CELLS:,} cells, the limit. Save it as CSV."
            )


def chosen_table(sheets: list[Sheet], options: FileOptions, source: str) -> Table:
    """The one that --sheet names or numbers, or the first with numbers, or else the fullest."""
    if options.sheet:
        numbered = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
        known = numbered | {sheet.name.casefold(): sheet for sheet in reversed(sheets) if sheet.name}
        if (sheet := known.get(str(options.sheet).casefold())) is None:
            raise InputError(
                f"{source} has no table {options.sheet}, which --sheet names. Its tables are {listed(_names(sheets))}."
            )
        return sheet.table(options)
    visible = [sheet for sheet in sheets if not sheet.is_hidden] or sheets
    chosen = next(filter(Sheet.has_numbers, visible), None) or max(visible, key=Sheet.n_filled)
    others = _names(sheets)
    name = others.pop(sheets.index(chosen))
    table = chosen.table(options)
    return table.noting(Finding("read_table", {"name": name, "others": others})) if others else table


def _names(sheets: list[Sheet]) -> list[str]:
    return [sheet.name or str(number) for number, sheet in enumerate(sheets, 1)]
