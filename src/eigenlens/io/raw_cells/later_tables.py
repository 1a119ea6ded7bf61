"""Where one table of a file ends and another starts: at a blank line that a new header follows."""

from collections.abc import Iterator
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

from eigenlens.findings import Finding
from eigenlens.io.cells import EMPTY, NUMBER, TEXT, cell_kind, parse_number
from eigenlens.io.raw_cells.commented_header import has_marked_name, without_mark
from eigenlens.io.raw_cells.grid import Row, are_years
from eigenlens.io.table import about

# From the blank line before a table to its first row of numbers.
LONGEST_HEADING = 16
_ROWS_BELOW_HEADER = 3
_PROBED_COLUMNS = 40
_FEWEST_ROWS = 3  # fewer rows of numbers above a table are details of its export
OTHER_TABLES = "read_other_tables"


class LaterTable(NamedTuple):
    gap: int  # the place of the blank row before it
    header_line: int
    title: str


def later_tables(rows: list[Row], header: Row | None = None) -> Iterator[LaterTable]:
    """Each table that starts among these rows. A repeat of `header` starts none, unless it has a title."""
    resume, follows_text = 0, False
    for at, row in enumerate(rows):
        is_blank = row.is_blank
        if is_blank and follows_text and at >= resume and (table := _table_after(rows, at, header)):
            yield table
            resume = at + table.header_line - row.line + 2
        follows_text = not is_blank


def through_first_table(rows: list[Row]) -> list[Row]:
    """Without the tables after the first, which would blur what its rows have in common."""
    for table in later_tables(rows):
        numbered = (row for row in rows[: table.gap] if _kinds(row).count(NUMBER) > 1 and not row.is_comment)
        if len(list(islice(numbered, _FEWEST_ROWS))) == _FEWEST_ROWS:
            return rows[: table.gap]
    return rows


def on_later_tables(tables: list[LaterTable], source: str, end_line: int, *, is_chosen: bool) -> Finding:
    """`is_chosen` tells that the user named the header of the table that was read."""
    options = [f"--header {table.header_line} ({table.title})" for table in tables]
    return Finding(
        OTHER_TABLES, about(options, file=PurePath(source).name, line=end_line), "note" if is_chosen else "problem"
    )


def _table_after(rows: list[Row], gap: int, header: Row | None) -> LaterTable | None:
    start = next((at for at in range(gap, len(rows)) if not rows[at].is_blank), len(rows))
    following = rows[start : start + LONGEST_HEADING]
    titles: list[Row] = []
    for row in following:
        if row.is_blank:
            continue
        if header and header.cells in (row.cells, without_mark(row, len(header.cells)).cells):
            if not titles:
                return None
        elif row.is_comment and not has_marked_name(row):
            continue
        elif _is_sample(row, rows[gap - 1]) and not (titles and _is_years(row)):
            return None
        elif not _is_header(row, _rows_below(row, following), titles, rows[gap - 1]):
            titles += [] if row.is_comment else [row]
            continue
        first = titles.pop() if titles and _is_upper_level(titles[-1], row) else row
        return LaterTable(gap, first.line, (titles[-1] if titles else first).text)
    return None


def _kinds(row: Row) -> str:
    return "".join(map(cell_kind, row.cells[:_PROBED_COLUMNS]))


def _rows_below(row: Row, rows: list[Row]) -> list[Row]:
    return [other for other in rows if other.line > row.line and not other.is_blank][:_ROWS_BELOW_HEADER]


def _is_sample(row: Row, last_row: Row) -> bool:
    """Unlike a title with a year, it has several numbers, or is as wide as the table above."""
    numbers = _kinds(row).count(NUMBER)
    return numbers > 1 or (numbers == 1 and row.filled_width >= max(last_row.filled_width, 2))


def _is_years(row: Row) -> bool:
    values = [value for cell in row.cells[:_PROBED_COLUMNS] if (value := parse_number(cell)) is not None]
    return len(values) > 1 and are_years(values) and sorted(set(values)) in (values, values[::-1])


def _is_header(row: Row, below: list[Row], titles: list[Row], last_row: Row) -> bool:
    """Whether it has a name of its own above each column of numbers in the rows below."""
    numbered = [other for other in below if NUMBER in _kinds(other)[1:]]
    if not numbered:
        return False
    first = numbered[0]
    if _is_years(row):
        return not _is_years(first)
    # R writes no cell above its row names.
    lacks_corner = first is below[0] and len(row.cells) == len(first.cells) - 1 == row.filled_width
    cells = Row(row.line, ["", *row.cells] if lacks_corner else row.cells).cells_to_width(_PROBED_COLUMNS)
    names = [cells[column] for column, kind in enumerate(_kinds(first)) if column and kind == NUMBER]
    kinds = "".join(map(cell_kind, names))
    if 2 * kinds.count(TEXT) <= len(kinds) or 5 * kinds.count(EMPTY) > len(kinds):
        return False
    if len(names) == 1:
        # One word in place of a number is more often a remark, so the rows must be unlike the table above.
        return len(numbered) > 1 and row.filled_width == first.filled_width != last_row.filled_width
    return len(set(names)) == len(names) or (bool(titles) and _is_upper_level(titles[-1], row))


def _is_upper_level(above: Row, header: Row) -> bool:
    """Whether the header needs the row above it, as its own names repeat."""
    names = [cell for cell in header.cells[:_PROBED_COLUMNS] if cell.strip()]
    is_no_title = len(_kinds(above).replace(EMPTY, "")) > 1
    return above.line == header.line - 1 and is_no_title and len(set(names)) < len(names)
