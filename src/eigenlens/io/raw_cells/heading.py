"""What stands above a table's data: its titles, its header, and rows of units or of groups."""

from itertools import takewhile
from typing import NamedTuple

from eigenlens.errors import InputError
from eigenlens.io.cells import EMPTY, TEXT, parse_number
from eigenlens.io.raw_cells.commented_header import commented_header, outranks_first_row, without_mark
from eigenlens.io.raw_cells.grid import CellGrid, Row
from eigenlens.io.raw_cells.later_tables import through_first_table
from eigenlens.io.raw_cells.numeric_header import numeric_header
from eigenlens.io.raw_cells.stacked_header import stacked_header
from eigenlens.io.table import made_unique

_PROBED_ROWS = 200


class Heading(NamedTuple):
    """`facts` are the rows that describe the columns, by name. `data` is every row below, blank ones too."""

    width: int
    preamble: list[Row]
    header: Row | None
    levels: list[Row]  # the rows that the header was joined from, if it was
    units: list[Row]
    facts: dict[str, Row]
    data: list[Row]


def find_heading(rows: list[Row], header_line: int | None, source: str) -> Heading:
    """`header_line` is the user's choice: a line from 1, or 0 for no header."""
    filled = [row for row in rows if not row.is_blank]
    if not filled:
        raise InputError(f"{source} is empty. Check that it was saved or exported completely.")
    header = _row_on_line(filled, header_line, source) if header_line else None
    grid = _grid_from_line(rows, header_line or 0)
    stacked = None if header_line == 0 else stacked_header(grid, must_start_grid=header is not None)
    levels = stacked.levels if stacked else []
    if stacked:
        header = stacked.joined
    elif header_line is None:
        header = _likeliest_header(grid, filled)
    if header:
        units, groups, start = _beside_header(grid, header, levels)
    else:
        units, groups, start = [], [], _headerless_start(grid, source, is_asked=header_line == 0)
    preamble = _preamble(filled, start, but=[header, *levels, *units, *groups])
    names = made_unique([grid.name_of(row) or f"line {row.line}" for row in groups])[0]
    facts = dict(zip(names, groups, strict=True))
    return Heading(grid.width, preamble, header, levels, units, facts, [row for row in rows if row.line >= start])


def header_misfit(header: Row, row: Row, source: str) -> InputError:
    return InputError(
        f"{source}, line {row.line}: the row has {row.filled_width} cells, but line {header.line} names "
        f"{header.filled_width} columns. Give every column a name, and put quotes around cells that hold the "
        "delimiter. If that line is a title and there is no header, use --header 0."
    )


def _row_on_line(rows: list[Row], line: int, source: str) -> Row:
    if found := next((row for row in rows if row.line == line), None):
        return found
    raise InputError(f"{source} has nothing on line {line}, which --header names. Lines count from 1.")


def _grid_from_line(rows: list[Row], line: int) -> CellGrid:
    candidates = [row for row in through_first_table([row for row in rows if row.line >= line]) if not row.is_blank]
    return CellGrid([row for row in candidates if not row.is_comment][:_PROBED_ROWS] or candidates)


def _preamble(rows: list[Row], start: int, *, but: list[Row | None]) -> list[Row]:
    used = {row.line for row in but if row}
    return [row for row in rows if row.line < start and row.line not in used]


def _is_qualtrics(grid: CellGrid) -> bool:
    """Qualtrics puts each question's wording and then its import id under the header."""
    return len(grid.rows) > 2 and grid.rows[2].cells[0].startswith('{"ImportId"')


def _likeliest_header(grid: CellGrid, rows: list[Row]) -> Row | None:
    worded, commented = _text_header(grid), commented_header(grid, rows)
    if commented and (worded is None or outranks_first_row(grid, commented)):
        return without_mark(commented, grid.width)
    if worded is None and (numbered := numeric_header(grid)):
        return without_mark(numbered, grid.width)
    return worded


def _text_header(grid: CellGrid) -> Row | None:
    if _is_qualtrics(grid):
        return grid.rows[0]
    above = list(filter(grid.is_wide, grid.rows[: grid.first_data]))
    worded = list(filter(grid.is_words, above)) if grid.numeric else above
    if not worded:
        return None
    if len(grid.numeric) > 1:
        return _wordiest(grid, _last_run(worded))
    # With hardly a column of numbers the data is words too, and the header is the fullest of the first rows.
    fitting = [row for row in worded if len(row.cells) >= grid.width - 1] or worded
    return max(fitting[:5], key=lambda row: _n_named(grid, row)) if grid.n_active > 2 else fitting[0]


def _n_named(grid: CellGrid, row: Row) -> int:
    """How many columns it would name. R leaves the cell above its row names empty, or leaves it out."""
    later = [other for other in grid.rows[:6] if other.line > row.line]
    lacks_corner = len(row.cells) == grid.width - 1 and bool(later) and grid.is_like_later_rows(later[0])
    return grid.n_filled(row) + int(lacks_corner or (grid.kinds(row)[0] == EMPTY and row is grid.rows[0]))


def _last_run(rows: list[Row]) -> list[Row]:
    """The last rows that have at most one line between them."""
    start = len(rows) - 1
    while start and rows[start].line - rows[start - 1].line <= 2:
        start -= 1
    return rows[start:]


def _wordiest(grid: CellGrid, rows: list[Row]) -> Row:
    """Of the lines just above the data, the header has the most different words. The later line wins a tie."""

    def distinct_words(row: Row) -> int:
        return len({cell for cell in grid.cells_among_numbers(row) if parse_number(cell) is None})

    later = [row for row in rows[1:] if not grid.is_units(row) and not grid.is_groups(row)]
    return max(reversed([rows[0], *later]), key=distinct_words)


def _beside_header(grid: CellGrid, header: Row, levels: list[Row]) -> tuple[list[Row], list[Row], int]:
    """The rows of units, the rows of group labels, and the line on which the data starts."""
    if _is_qualtrics(grid) and header is grid.rows[0]:
        return [], [], grid.rows[2].line + 1
    line_above = (levels[0] if levels else header).line - 1
    groups = [row for row in grid.rows if row.line == line_above and grid.is_wide(row) and grid.is_groups(row)]
    units: list[Row] = []
    later = (row for row in grid.rows if row.line > header.line)
    below = list(takewhile(lambda row: not grid.is_full_data(row) or grid.is_named_directions(row), later))
    # One word all along a row, such as "failed", is a sample's, unless rows of groups stand with it.
    has_groups = any(map(grid.is_groups, below))
    last_line = header.line
    for row in below:
        if grid.is_types(row):
            units.append(row)
        elif grid.is_named_directions(row) or grid.is_groups(row):
            groups.append(row)
        elif grid.is_units(row):
            units.append(row)
        elif grid.describes_columns(row) and (has_groups or len(set(grid.cells_among_numbers(row))) > 1):
            groups.append(row)
        else:
            break
        last_line = row.line
    return units, groups, last_line + 1


def _headerless_start(grid: CellGrid, source: str, *, is_asked: bool) -> int:
    """The first line of data. Unless no header `is_asked` for, a line of words just above it is a header too short."""
    start = grid.first_data if grid.first_data < len(grid.rows) else 0
    while start and _continues_data(grid, grid.rows[start - 1]):
        start -= 1
    if start and not is_asked:
        above, first = grid.rows[start - 1], grid.rows[start]
        names = above.filled_width
        if above.line == first.line - 1 and names > 1 and set(grid.kinds(above)[:names]) == {TEXT}:
            raise header_misfit(above, first, source)
    return grid.rows[start].line


def _continues_data(grid: CellGrid, row: Row) -> bool:
    kinds = grid.kinds_among_numbers(row)
    # Files of word vectors start with their numbers of rows and columns.
    tells_shape = len(row.cells) == 2 < grid.width and row.cells[1].strip() == str(grid.width - 1)
    if TEXT in kinds or not kinds.strip() or tells_shape:
        return False
    return len(row.cells) == grid.width or TEXT not in grid.kinds(row)
