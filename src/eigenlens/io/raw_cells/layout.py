"""The columns of a table of raw cells, and the conversion of its rows."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.cells import clean_text, is_missing, parse_number
from eigenlens.io.raw_cells import omics
from eigenlens.io.raw_cells.column_types import DECIMAL_MARKS, ColumnTypes, find_types
from eigenlens.io.raw_cells.footnotes import split_footer
from eigenlens.io.raw_cells.grid import Row
from eigenlens.io.raw_cells.heading import Heading, find_heading, header_misfit
from eigenlens.io.raw_cells.later_tables import LaterTable, later_tables, on_later_tables
from eigenlens.io.table import OddCell, Table, about, column_names, no_rows, text_array
from eigenlens.options import FileOptions

# The rows by which the number of columns is judged.
_MEASURED_ROWS = 100


@dataclass(frozen=True, eq=False)
class Layout:
    """What the head of a file says about all of it. `blank` is the table with no rows."""

    blank: Table
    header: Row | None
    required_cells: int
    marks: Mapping[str, str]
    findings: tuple[Finding, ...]
    is_chosen: bool = False  # whether the user named its header's line
    keeps_totals: bool = False

    @cached_property
    def numeric(self) -> list[int]:
        return [column for column, name in enumerate(self.blank.names) if name not in self.blank.texts]

    @cached_property
    def textual(self) -> list[int]:
        return [column for column, name in enumerate(self.blank.names) if name in self.blank.texts]

    def split(self, rows: list[Row]) -> tuple[list[Row], list[Row]]:
        """The rows of this table, and the rest, if another table starts among them."""
        return _split_at_next_table(rows, self.header)

    def samples(self, rows: list[Row]) -> list[Row]:
        """Those of a whole file's rows of data that `convert` makes rows of the table."""
        own = self._split_footer(self.split(rows)[0])[0]
        return [row for row in own if not row.is_blank and not self._is_skipped(row)]

    def on_later_tables(self, rest: Iterable[list[Row]]) -> Finding:
        """`rest` is what `split` gave second, and then any other stretches of the file's rows."""
        tables, end_line = list[LaterTable](), 0
        for rows in rest:
            end_line = end_line or rows[0].line
            tables += later_tables(rows, self.header)
        return on_later_tables(tables, self.blank.source, end_line, is_chosen=self.is_chosen)

    def convert(self, rows: list[Row], *, is_last: bool) -> Table:
        """Rows of raw cells as a batch of the table. If it ends among them, a finding names the tables after it."""
        rows, rest = self.split(rows)
        ends_file = is_last and not rest
        rows, findings = self._split_footer(rows) if is_last or rest else (rows, [])
        if rest:
            findings.append(self.on_later_tables([rest]))
        data: list[Row] = []
        skipped = []
        for row in rows:
            if row.is_blank:
                continue
            if self._is_skipped(row):
                skipped.append(row.line)
            else:
                data.append(self._fitted(row, ends_file=ends_file and row is rows[-1]))
        if skipped:
            findings.insert(0, Finding("read_lines_skipped", about(skipped)))
        numbers, odd_cells = self._numbers(data)
        names = self.blank.names
        texts = {names[column]: cleaned_texts([row.cells[column] for row in data]) for column in self.textual}
        return replace(self.blank, numbers=numbers, texts=texts, odd_cells=odd_cells, findings=tuple(findings))

    def _split_footer(self, rows: list[Row]) -> tuple[list[Row], list[Finding]]:
        return split_footer(rows, len(self.blank.names), keeps_totals=self.keeps_totals)

    def _is_skipped(self, row: Row) -> bool:
        return row.is_comment or (self.header is not None and row.cells == self.header.cells)

    def _fitted(self, row: Row, *, ends_file: bool) -> Row:
        width, count = len(self.blank.names), len(row.cells)
        if count == width:
            return row
        if count >= self.required_cells and row.filled_width <= width:
            return Row(row.line, row.cells_to_width(width))
        if any("\n" in cell for cell in row.cells):
            way_out = "A quote that opens on this line may never be closed."
        elif count > width:
            way_out = "Remove the extra cells, or put quotes around a cell that holds the delimiter."
        elif ends_file:
            way_out = "The file seems to be cut short: copy it again, or remove this line."
        else:
            way_out = "Complete the row, with NA for each missing value, or remove it."
        cells = "1 cell" if count == 1 else f"{count} cells"
        raise InputError(
            f"{self.blank.source}, line {row.line}: the row has {cells}, "
            f"but the table has {self.required_cells} columns. {way_out}"
        )

    def _numbers(self, rows: list[Row]) -> tuple[Array, list[OddCell]]:
        numbers = np.empty((len(rows), len(self.numeric)))
        odd_cells: list[OddCell] = []
        decimal, names = self.blank.decimal, list(self.blank.slots)
        marks = [self.marks.get(name, decimal) for name in names] if self.marks else [decimal] * len(names)
        is_numeric = [name not in self.blank.texts for name in self.blank.names]
        for at, row in enumerate(rows):
            values = None if self.marks else row.plain_numbers(is_numeric, decimal)
            if values is None:
                cells = list(compress(row.cells, is_numeric))
                values = list(map(_number_or_nan, cells, marks))
                odd_cells += [
                    OddCell(at, name, row.line, clean_text(cell))
                    for name, cell, value in zip(names, cells, values, strict=True)
                    if value != value and not is_missing(cell)
                ]
            numbers[at] = values
        return numbers, odd_cells


def _split_at_next_table(rows: list[Row], header: Row | None) -> tuple[list[Row], list[Row]]:
    """The rest starts one row early, with the table's last, by which the next table was told from it."""
    later = next(later_tables(rows, header), None)
    return (rows[: later.gap], rows[later.gap - 1 :]) if later else (rows, [])


def _number_or_nan(cell: str, decimal: str) -> float:
    if not cell or cell == "NA":
        return math.nan
    if decimal == "." and "_" not in cell:
        try:
            value = float(cell)
            return value if math.isfinite(value) else math.nan
        except ValueError:
            pass
    number = parse_number(cell, decimal)
    return math.nan if number is None else number


def cleaned_texts(cells: Sequence[str]) -> Array:
    """Equal cells share one string, which keeps a long column of labels small."""
    cleaned = {cell: clean_text(cell) for cell in set(cells)}
    return text_array(map(cleaned.__getitem__, cells))


def find_layout(
    rows: list[Row], source: str, options: FileOptions, *, delimiter: str | None, is_whole: bool
) -> tuple[Layout, list[Row]]:
    """The layout of a table from its first rows, and those of them that are data. A workbook has no `delimiter`."""
    if options.decimal is not None and options.decimal not in DECIMAL_MARKS:
        raise InputError(f"--decimal is {options.decimal!r}. Give point or comma.")
    heading = find_heading(rows, options.header, source)
    body = _typical_rows(heading, source, is_whole=is_whole)
    header = _header_cells(heading, body, source)
    names, unnamed, on_names = column_names(header, source)
    types = find_types(names, body, options.decimal, delimiter, source)
    blank = Table(
        source,
        names,
        np.empty((0, len(types.numeric))),
        {name: text_array(()) for name in names if name not in types.numeric},
        unnamed=unnamed,
        decimal=types.decimal,
        format="text" if delimiter else "workbook",
        column_facts=_column_facts(heading, names),
    )
    widest = max(row.filled_width for row in [Row(0, header), *body[:_MEASURED_ROWS]])
    layout = Layout(
        blank=omics.recognised(blank, heading.preamble),
        header=heading.header,
        required_cells=1 if _is_triangle(heading.data) else widest,
        marks=types.other_marks,
        findings=(*_heading_findings(heading, names), *on_names, *_decimal_findings(types)),
        is_chosen=bool(options.header),
        keeps_totals=options.keep_totals,
    )
    return layout, heading.data


def _is_triangle(rows: list[Row]) -> bool:
    """Whether each has one cell more than the last, as when half a matrix is typed."""
    widths = [row.filled_width for row in rows[:_MEASURED_ROWS] if not row.is_blank]
    return len(widths) >= 3 and widths[0] <= 2 and widths == list(range(widths[0], widths[0] + len(widths)))


def _typical_rows(heading: Heading, source: str, *, is_whole: bool) -> list[Row]:
    """The rows of data, or those among them that have the usual width."""
    rows, rest = _split_at_next_table(heading.data, heading.header)
    rows = split_footer(rows, heading.width)[0] if is_whole or rest else rows
    body = [row for row in rows if not row.is_blank and not row.is_comment]
    if not body:
        raise no_rows(source, omics.why_empty(heading.preamble))
    return [row for row in body if len(row.cells) == heading.width] or body


def _column_facts(heading: Heading, names: list[str]) -> dict[str, dict[str, str]]:
    return {name: dict(zip(names, map(clean_text, row.cells), strict=False)) for name, row in heading.facts.items()}


def _header_cells(heading: Heading, body: list[Row], source: str) -> list[str]:
    """One cell for each column."""
    if heading.header is None:
        return [""] * heading.width
    cells, named = heading.header.cells, heading.header.filled_width
    widest = max(body[:_MEASURED_ROWS], key=lambda row: row.filled_width)
    if widest.filled_width <= len(cells):
        return heading.header.cells_to_width(max(heading.width, named))
    # R writes no cell at all above its row names.
    if len(cells) == heading.width - 1 == named and len({row.cells[0] for row in body}) == len(body):
        return ["", *cells]
    raise header_misfit(heading.header, widest, source)


def _decimal_findings(types: ColumnTypes) -> Iterator[Finding]:
    if types.decimal == ",":
        yield Finding("read_decimal_comma")
    if types.other_marks:
        yield Finding("read_other_decimal", about(list(types.other_marks)))


def _heading_findings(heading: Heading, names: list[str]) -> Iterator[Finding]:
    if above := heading.preamble:
        yield Finding("read_preamble", {"count": len(above), "text": above[0].text})
    if heading.header is None:
        yield Finding("read_no_header", {"last": names[-1]})
    elif heading.levels:
        example = max(names, key=lambda name: " " in name)
        lines = {"first": heading.levels[0].line, "line": heading.header.line}
        yield Finding("read_header_joined", {**lines, "name": example})
    elif above or parse_number(names[-1]) is not None:
        yield Finding("read_header", {"line": heading.header.line})
    for row in heading.units:
        yield Finding("read_units", {"line": row.line, "text": row.text})
