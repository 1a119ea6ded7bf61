"""A header of two or three rows, in which an upper name spans several columns."""

from typing import NamedTuple

from eigenlens.io.cells import NUMBER, TEXT, clean_text
from eigenlens.io.raw_cells.grid import GROUP_NAME, CellGrid, Row, are_years

_MOST_LEVELS = 3


class StackedHeader(NamedTuple):
    levels: list[Row]
    joined: Row  # on the line of the lowest level


def stacked_header(grid: CellGrid, *, must_start_grid: bool) -> StackedHeader | None:
    """The rows above the data that name the columns together, where no one of them does by itself."""
    if len(grid.numeric) < 2:
        return None
    # A level of years passes for the first row of data.
    rows = grid.rows[: min(grid.first_data + 2, len(grid.rows) - 1)]
    for start in range(1 if must_start_grid else len(rows)):
        for end in range(start + 2, min(start + _MOST_LEVELS, len(rows)) + 1):
            levels = rows[start:end]
            are_adjacent = levels[-1].line - levels[0].line == len(levels) - 1
            if are_adjacent and _are_levels(grid, levels) and _names_each_column(grid, joined := _joined(levels, grid)):
                return StackedHeader(levels, joined)
    return None


def _are_levels(grid: CellGrid, levels: list[Row]) -> bool:
    top, lowest = levels[0], levels[-1]
    if not all(_is_names(grid, row) for row in levels) or not _is_spanning(grid, top):
        return False
    upper, lower = grid.cells_among_numbers(top), grid.cells_among_numbers(lowest)
    has_one_corner = top.cells[0].strip() in ("", lowest.cells[0].strip()) or not lowest.cells[0].strip()
    if len(set(lower)) < len(lower):
        # Two full rows that each have a name of their own are a header and a row of groups.
        return len(set(lower)) > 1 and (has_one_corner or len(upper) < len(grid.numeric))
    # The lowest names differ, so the upper ones are needed only if some column has no other.
    pairs = zip(top.cells, lowest.cells, strict=False)
    has_tall_cell = any(above.strip() and below.strip() in ("", above.strip()) for above, below in pairs)
    spans_all = len(upper) < len(grid.numeric) and grid.kinds_among_numbers(top)[0] in (TEXT, NUMBER)
    return has_tall_cell and spans_all and not grid.is_full_data(lowest)


def _is_names(grid: CellGrid, row: Row) -> bool:
    """Words or years, and no row of groups."""
    return are_years(grid.values(row)) and not GROUP_NAME.fullmatch(grid.name_of(row))


def _is_spanning(grid: CellGrid, row: Row) -> bool:
    """It has fewer names than columns. A title is alone on its line, or beside a remark such as "Unit: tonnes"."""
    names = set(grid.cells_among_numbers(row))
    is_remark = any(":" in name or "：" in name for name in names)
    n_columns = len(grid.kinds_among_numbers(row).lstrip())
    return 0 < len(names) < n_columns and grid.n_filled(row) > 1 and not is_remark


def _joined(levels: list[Row], grid: CellGrid) -> Row:
    """An empty cell has the name to its left, unless it stands below a new name or nothing below it is named."""
    width = max(grid.width, *(row.filled_width for row in levels))
    names: list[str] = []
    left = [""] * len(levels)
    for column in zip(*(row.cells_to_width(width) for row in levels), strict=True):
        parts = list(map(clean_text, column))
        first = next((level for level, part in enumerate(parts) if part), 0)
        left = [*left[:first], *parts[first:]]
        names.append(" ".join(dict.fromkeys(filter(None, left))))
        if len(set(filter(None, left))) == 1:  # a name with none below it, as above the ids, spans nothing
            left = [""] * len(levels)
    return Row(levels[-1].line, names)


def _names_each_column(grid: CellGrid, header: Row) -> bool:
    names = [name for name in header.cells if name]
    return len(set(names)) == len(names) and 10 * len(grid.cells_among_numbers(header)) >= 7 * len(grid.numeric)
