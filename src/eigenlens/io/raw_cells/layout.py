"""The columns of a table of raw cells, their types and decimal marks, and the conversion of its rows."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.cells import (
    are_plain_numbers,
    cell_kind,
    clean_text,
    decimal_evidence,
    holds_numbers,
    is_missing,
    parse_number,
)
from eigenlens.io.raw_cells import omics
from eigenlens.io.raw_cells.footnotes import split_footer
from eigenlens.io.raw_cells.grid import Heading, Row, find_heading, header_misfit
from eigenlens.io.table import OddCell, Table, about, column_names, no_rows, text_array
from eigenlens.options import FileOptions

_TYPED_CELLS = 400_000
_CELLS_AT_ONCE = 2_000
_DECIMAL_MARKS = {".": ".", ",": ",", "point": ".", "comma": ","}


@dataclass(frozen=True, eq=False)
class Layout:
    """What the head of a file says about all of it. `blank` is the table with no rows."""

    blank: Table
    header: Row | None
    first_line: int
    required_cells: int
    marks: Mapping[str, str]
    findings: tuple[Finding, ...]

    @cached_property
    def numeric(self) -> list[int]:
        return [column for column, name in enumerate(self.blank.names) if name not in self.blank.texts]

    @cached_property
    def textual(self) -> list[int]:
        return [column for column, name in enumerate(self.blank.names) if name in self.blank.texts]

    def convert(self, rows: list[Row], *, is_last: bool) -> Table:
        """Rows of raw cells as a batch of the table."""
        rows, findings = split_footer(rows, len(self.blank.names)) if is_last else (rows, [])
        data: list[Row] = []
        skipped = []
        after_gap = False
        for row in rows:
            if row.is_blank:
                after_gap = True
                continue
            if row.is_comment or (self.header and row.cells == self.header.cells):
                skipped.append(row.line)
            else:
                if after_gap and data:
                    self._refuse_second_table(row)
                data.append(self._fitted(row, is_last and row is rows[-1]))
            after_gap = False
        if skipped:
            findings.insert(0, Finding("read_lines_skipped", about(skipped)))
        numbers, odd_cells = self._numbers(data)
        names = self.blank.names
        texts = {names[column]: cleaned_texts([row.cells[column] for row in data]) for column in self.textual}
        return replace(self.blank, numbers=numbers, texts=texts, odd_cells=odd_cells, findings=tuple(findings))

    def _refuse_second_table(self, row: Row) -> None:
        cells = [
            cell for column in self.numeric[:20] if column < len(row.cells) and (cell := row.cells[column].strip())
        ]
        if len(set(cells)) == len(cells) > 1 and set(map(cell_kind, cells)) == {"t"}:
            raise InputError(
                f"{self.blank.source}, line {row.line}: a second table seems to start here ({row.text}). "
                f"Save each table by itself, or read this one with --header {row.line}."
            )

    def _fitted(self, row: Row, ends_file: bool) -> Row:
        width, count = len(self.blank.names), len(row.cells)
        if count == width:
            return row
        if count >= self.required_cells and row.filled_width <= width:
            return Row(row.line, (row.cells + [""] * width)[:width])
        if any("\n" in cell for cell in row.cells):
            way_out = "A quote that opens on this line may never be closed."
        elif count > width:
            way_out = "Remove the extra cells, or put quotes around a cell that holds the delimiter."
        elif ends_file:
            way_out = "The file seems to be cut short: copy it again, or remove this line."
        else:
            way_out = "Complete the row, with NA for each missing value, or remove it."
        raise InputError(
            f"{self.blank.source}, line {row.line}: the row has {count} cell{'s' * (count != 1)}, "
            f"but the table has {self.required_cells} columns. {way_out}"
        )

    def _numbers(self, rows: list[Row]) -> tuple[Array, list[OddCell]]:
        numbers = np.empty((len(rows), len(self.numeric)))
        odd_cells: list[OddCell] = []
        decimal, names = self.blank.decimal, list(self.blank.slots)
        marks = [self.marks.get(name, decimal) for name in names] if self.marks else [decimal] * len(names)
        is_numeric = [True] * len(self.blank.names)
        for column in self.textual:
            is_numeric[column] = False
        for at, row in enumerate(rows):
            cells = list(compress(row.cells, is_numeric))
            values = None if self.marks else _plain_numbers(cells, decimal)
            if values is None:
                values = list(map(_number_or_nan, cells, marks))
                odd_cells += [
                    OddCell(at, name, row.line, clean_text(cell))
                    for name, cell, value in zip(names, cells, values, strict=True)
                    if value != value and not is_missing(cell)
                ]
            numbers[at] = values
        return numbers, odd_cells


def _plain_numbers(cells: list[str], decimal: str) -> list[float] | None:
    """A whole row at once, where it holds nothing unusual, such as 1_000 or inf, which Python would accept."""
    joined = "\0".join(cells)
    if "_" in joined or (decimal == "," and "." in joined):
        return None
    try:
        values = list(map(float, joined.replace(",", ".").split("\0") if decimal == "," else cells))
    except ValueError:
        return None
    return values if len(values) == len(cells) and math.isfinite(sum(values)) else None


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
    if options.decimal is not None and options.decimal not in _DECIMAL_MARKS:
        raise InputError(f"--decimal is {options.decimal!r}. Give point or comma.")
    heading = find_heading(rows, options.header, source)
    body = split_footer(heading.data, heading.width)[0] if is_whole else heading.data
    body = [row for row in body if not row.is_blank and not row.is_comment]
    if not body:
        raise no_rows(source, omics.why_empty(heading.preamble))
    fitting = [row for row in body if len(row.cells) == heading.width] or body
    header = _header_cells(heading, fitting, source)
    names, unnamed, findings = column_names(header, source)
    named = Row(0, header).filled_width
    required = max(named, *(row.filled_width for row in fitting[:100]))

    step = -(-len(fitting) // max(_TYPED_CELLS // len(names), 12))
    padded = [(row.cells + [""] * len(names))[: len(names)] for row in fitting[::step]]
    numeric, unusual = _numeric_columns(names, padded)

    def columns() -> Iterator[tuple[str, Sequence[str]]]:
        return (pair for pair in zip(names, zip(*padded, strict=True), strict=True) if pair[0] in numeric)

    marks: dict[str, str] = {}
    if options.decimal:
        decimal = _DECIMAL_MARKS[options.decimal]
    elif all(decimal_evidence(cells)[0] != "," for cells in unusual) and any(
        decimal_evidence(cells)[0] for _, cells in columns()
    ):
        decimal = "."
    else:
        decimal, marks = _decimal_marks(dict(columns()), delimiter, source)

    facts = {
        clean_text(row.cells[0]) or f"line {row.line}": dict(zip(names, row.cells, strict=False))
        for row in heading.groups
    }
    blank = Table(
        source,
        names,
        np.empty((0, len(numeric))),
        {name: text_array(()) for name in names if name not in numeric},
        unnamed=unnamed,
        decimal=decimal,
        format="text" if delimiter else "workbook",
        column_facts=facts,
    )
    blank = omics.recognised(blank, heading.preamble)
    if decimal == ",":
        findings.append(Finding("read_decimal_comma"))
    if marks:
        findings.append(Finding("read_other_decimal", about(list(marks))))
    findings = _heading_findings(heading, names) + findings
    return Layout(blank, heading.header, body[0].line, required, marks, tuple(findings)), heading.data


def _numeric_columns(names: list[str], rows: list[list[str]]) -> tuple[set[str], list[Sequence[str]]]:
    """Their names, and the cells of those that may not be plain. A wide table is judged many columns at a time."""
    numeric, unusual, step = set[str](), list[Sequence[str]](), max(_CELLS_AT_ONCE // len(rows), 1)
    for start in range(0, len(names), step):
        some, parts = names[start : start + step], [row[start : start + step] for row in rows]
        if len(some) > 1 and are_plain_numbers(list(chain.from_iterable(parts))):
            numeric.update(some)
            continue
        for name, cells in zip(some, zip(*parts, strict=True), strict=True):
            if holds_numbers(cells):
                numeric.add(name)
                unusual.append(cells)
    return numeric, unusual


def _header_cells(heading: Heading, body: list[Row], source: str) -> list[str]:
    """One cell for each column."""
    if heading.header is None:
        return [""] * heading.width
    cells, named = heading.header.cells, heading.header.filled_width
    widest = max(body[:100], key=lambda row: row.filled_width)
    if widest.filled_width <= len(cells):
        return (cells + [""] * heading.width)[: max(heading.width, named)]
    # R writes no cell at all above its row names.
    if len(cells) == heading.width - 1 == named and len({row.cells[0] for row in body}) == len(body):
        return ["", *cells]
    raise header_misfit(heading.header, widest, source)


def _decimal_marks(
    columns: Mapping[str, Sequence[str]], delimiter: str | None, source: str
) -> tuple[str, dict[str, str]]:
    """The table's decimal mark, and the columns that are written with the other one."""
    evidence = {name: decimal_evidence(cells) for name, cells in columns.items()}
    proven = {name: mark for name, (mark, _) in evidence.items() if mark}
    if proven:
        decimal = Counter(proven.values()).most_common(1)[0][0]
        return decimal, {name: mark for name, mark in proven.items() if mark != decimal}
    doubtful = {name: cell for name, (_, cell) in evidence.items() if cell}
    # Plain hundreds beside 1,234 or 1.234 suggest that the mark groups thousands.
    has_hundreds = any(re.fullmatch(r"\d{3}", cell.strip()) for name in doubtful for cell in columns[name])
    for name, cell in doubtful.items():
        if "," in cell and delimiter == ";" and not has_hundreds:
            return ",", {}
        is_usual = (has_hundreds and delimiter != ";") if "," in cell else not has_hundreds
        if delimiter != "," and not is_usual:
            raise InputError(
                f"{source}, column {name}: {cell} may be {cell.replace(',', '.')} with three decimals, or the whole "
                f"number {re.sub('[.,]', '', cell)}. Add --decimal point or --decimal comma."
            )
    return ".", {}


def _heading_findings(heading: Heading, names: list[str]) -> list[Finding]:
    findings = []
    if above := heading.preamble:
        findings.append(Finding("read_preamble", {"count": len(above), "text": above[0].text}))
    if heading.header is None:
        findings.append(Finding("read_no_header", {"last": names[-1]}))
    elif above or parse_number(names[-1]) is not None:
        findings.append(Finding("read_header", {"line": heading.header.line}))
    return findings + [Finding("read_units", {"line": row.line, "text": row.text}) for row in heading.units]
