"""A header of numbers: wavelengths, years or sample numbers, which must be told from a first row of data."""

import re
from itertools import pairwise

from eigenlens.io.cells import NUMBER, TEXT
from eigenlens.io.raw_cells.grid import CellGrid, Row, are_years

_CORNER = re.compile(r"(sample|gene|probe|feature)?[ _.]?(s|id|name)?|wavelength|样本|样品|编号", re.IGNORECASE)
_ROWS_COMPARED = 20
# The fewest cells in a row for which each pattern is unlikely to be chance.
_FEWEST_ORDERED, _FEWEST_COUNTING, _FEWEST_WHOLE = 8, 4, 3
# Whole numbers are a header above this share of fractions: the first if they are in order, else after a word.
_FRACTIONS_BELOW_ORDERED, _FRACTIONS_BELOW_WORD = 0.5, 0.8


def numeric_header(grid: CellGrid) -> Row | None:
    """The first row of numbers, if it names the columns."""
    at = grid.first_data
    if at >= len(grid.rows) - 1:
        return None
    row, below = grid.rows[at], grid.rows[at + 1 :][:_ROWS_COMPARED]
    # R writes no cell above its row names.
    if at and len(grid.rows[at - 1].cells) == grid.width - 1:
        row, below = grid.rows[at - 1], [row, *below]
    return row if _Candidate(grid, row, below).is_header() else None


class _Candidate:
    """A row of numbers, with the signs that it is unlike the rows below."""

    def __init__(self, grid: CellGrid, row: Row, below: list[Row]) -> None:
        self.grid, self.row, self.below = grid, row, below
        self.values, rows_below = grid.values(row), [grid.values(other) for other in below]
        self.values_below = [value for other in rows_below for value in other]
        self.corner_kind = grid.kinds(row)[0]
        self.is_whole = all(value.is_integer() for value in self.values)
        self.is_ordered = _is_ordered(self.values)
        self.is_alone_in_order = self.is_ordered and 2 * sum(map(_is_ordered, rows_below)) < len(below)

    def is_header(self) -> bool:
        are_distinct = len(set(self.values)) == len(self.values) > 1
        if not are_distinct or 2 * len(self.values) < len(self.grid.numeric):
            return False
        return (
            self._is_an_axis()
            or self._is_whole_above_fractions()
            or self._is_years()
            or self._counts_the_columns()
            or self._counts_beside_words()
            or self._has_a_named_corner()
            or self._stands_above_groups()
        )

    def _is_an_axis(self) -> bool:
        """Such as wavelengths: in order, unlike the rows below or outside their range."""
        values, below = self.values, self.values_below
        is_apart = not below or min(values) > max(below) or max(values) < min(below)
        return len(values) >= _FEWEST_ORDERED and (self.is_alone_in_order or (self.is_ordered and is_apart))

    def _is_whole_above_fractions(self) -> bool:
        if len(self.values) < _FEWEST_WHOLE or not self.is_whole:
            return False
        fractions = sum(not value.is_integer() for value in self.values_below) / max(len(self.values_below), 1)
        if self.is_ordered:
            return fractions > _FRACTIONS_BELOW_ORDERED
        return self.corner_kind == TEXT and fractions > _FRACTIONS_BELOW_WORD

    def _is_years(self) -> bool:
        is_enough = len(self.values) >= _FEWEST_WHOLE or self.corner_kind == TEXT
        are_only_years = are_years(self.values) and not are_years(self.values_below)
        return is_enough and self.is_whole and self.is_ordered and are_only_years

    def _counts_the_columns(self) -> bool:
        """From 0, as pandas names them."""
        count = len(self.values)
        return count >= _FEWEST_COUNTING and self.values == list(range(count)) and self.is_alone_in_order

    def _counts_beside_words(self) -> bool:
        return self.is_whole and self.is_ordered and TEXT in self.grid.kinds_among_numbers(self.row)

    def _has_a_named_corner(self) -> bool:
        """Its first cell heads the ids below. An empty one could also be a gap in a column of numbers."""
        corner = self.row.cells[0].strip()
        if corner.startswith("#") and corner[1:2].isalpha():  # as in QIIME's #OTU ID
            return self.is_whole and not any(other.cells[0].startswith("#") for other in self.below)
        if self.corner_kind == NUMBER or not _CORNER.fullmatch(corner):
            return False
        is_no_gap = bool(corner) or (self.is_whole and self.is_ordered) or 0 not in self.grid.numeric
        return is_no_gap and any(other.cells[0].strip() for other in self.below)

    def _stands_above_groups(self) -> bool:
        """Rows of groups or units follow a header, not a sample."""
        grid, row = self.grid, self.below[0]
        return grid.describes_columns(row) and (grid.is_groups(row) or grid.is_units(row))


def _is_ordered(values: list[float]) -> bool:
    return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))
