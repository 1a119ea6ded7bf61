"""A header that starts with #, as NumPy and QIIME write it, which must be told from a comment."""

import re

from eigenlens.io.raw_cells.grid import CellGrid, Row

# The mark is part of a short name, as in #SampleID and #OTU ID.
_MARKED_NAME = re.compile(r"#[^\W\d][\w.-]*( [\w.-]+)?")
_QIIME_DIRECTIVE = "#q2:"


def commented_header(grid: CellGrid, rows: list[Row]) -> Row | None:
    """The comment above the table that has one name for each column. Only a marked name may have comments below it."""
    above = [row for row in rows if row.line < grid.rows[0].line and not row.cells[0].startswith(_QIIME_DIRECTIVE)]
    candidates = [*filter(has_marked_name, above[:-1]), *above[-1:]]
    return next((row for row in reversed(candidates) if _names_each_column(grid, row)), None)


def outranks_first_row(grid: CellGrid, comment: Row) -> bool:
    """Whether it is the header although the row below is words too: a row of groups, or a sample in a table of text."""
    first = grid.rows[0]
    if grid.numeric:
        return grid.first_data == 1 and (grid.is_groups(first) or grid.is_units(first))
    return has_marked_name(comment) or grid.is_like_later_rows(first)


def without_mark(row: Row, width: int) -> Row:
    first, *others = row.cells
    cells = [first.lstrip().lstrip("#"), *others]
    is_mark_alone = not cells[0].strip() and len(cells) == width + 1
    return Row(row.line, cells[1:] if is_mark_alone else cells)


def has_marked_name(row: Row) -> bool:
    """Prose has a space after each comma."""
    first, *others = row.cells
    return bool(others and _MARKED_NAME.fullmatch(first)) and not any(cell.startswith(" ") for cell in others)


def _names_each_column(grid: CellGrid, row: Row) -> bool:
    if not row.cells[0].lstrip().startswith("#"):
        return False
    names = without_mark(row, grid.width)
    return len(names.cells) == grid.width and names.filled_width >= grid.rows[0].filled_width
