"""Rows of raw cells, from a text file or a workbook, and what each looks like beside the others."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

from eigenlens.io.cells import EMPTY, NUMBER, STAND_IN, TEXT, cell_kind, clean_text, parse_number

COMMENT_MARKS = ("#", "!", "```")
GROUP_NAME = re.compile(
    r"(sample[ _.]?)?(label|class|group|condition|treatment|batch|phenotype|type|genotype|tissue|sex)(e?s)?"
    r"|分组|组别|类别|批次",
    re.IGNORECASE,
)
_UNIT = re.compile(
    r"[(\[（].*[)\]）]|.*[/%°‰²³µμ℃].*|[kcmnud]?(m|g|l|s|mol|M|Pa|Hz|V|A|J|N|W)[23]?|pp[mbt]|min|h|d|days?|y(ea)?rs?|K"
    r"|in|ft|lbs?|ha|t|a\.?u\.?|ntu|psu|usd|eur|counts?|units?|厘米|毫米|米|千?克|公斤|岁|秒|元",
    re.IGNORECASE,
)
# Unlike M, day or A/G, these never name groups of samples.
_SURE_UNIT = re.compile(
    r"[(\[（]?(pp[mbt]|(wt\.? ?|vol\.? ?)?[%‰]|°[CF]?|[℃℉]|percent|mph|feet|miles|mm ?Hg|k?Pa"
    r"|[kmnuµμp]?(g|mol|eq|S)/\w+|[kcmnµμ][mgl][23²³]?"
    r"|[百千万亿]*(元|美元|人|吨|公顷|千瓦时)(/\w+)?)[)\]）]?"
)
_UNITS_NAME = re.compile(r"[(\[（]?(units?|einheit|(计量)?单位)[)\]）]?[:：]?", re.IGNORECASE)
_DIRECTIONS_NAME = re.compile(r"(指标)?(属性|方向|性质|极性)|指标类型|direction|polarity|sign", re.IGNORECASE)
DIRECTION = re.compile(
    r"[(（]?[-+−–—＋－±↑↓][)）]?|(正|负|逆|反|适度|适中|中性)向?(指标|型)?|(效益|成本|极大|极小|中间|区间)型(指标)?"
    r"|pos(itive)?|neg(ative)?|benefit|cost|max|min",
    re.IGNORECASE,
)
# Orange and some databases write a row of types, and Orange one of roles.
_TYPE_OR_ROLE = re.compile(
    r"continuous|discrete|string|numeric(al)?|categorical|nominal|ordinal|float(32|64)?|double|int(eger|32|64)?|text"
    r"|class|meta|ignore|time",
    re.IGNORECASE,
)
# A row that fills this share of the columns in use is part of the table, and no title.
_WIDE_SHARE = 0.6
_PROBED_COLUMNS = 30
# Fewer words in place of numbers are more likely a sample's remarks than a row that describes the columns.
_FEWEST_DESCRIBED = 3
_FIRST_YEAR, _LAST_YEAR = 1800, 2100


class Row(NamedTuple):
    line: int
    cells: Sequence[str]

    @property
    def is_blank(self) -> bool:
        return not any(map(str.strip, self.cells))

    @property
    def is_comment(self) -> bool:
        """A row that starts with # may still be data, with ids such as #1."""
        first = self.cells[0].lstrip() if self.cells else ""
        if not first.startswith(COMMENT_MARKS) or re.fullmatch(r"#(\d\w*|N/A)", first):
            return False
        kinds = "".join(map(cell_kind, self.cells[1:_PROBED_COLUMNS]))
        return first[0] != "#" or first == "#" or kinds.count(NUMBER) <= kinds.count(TEXT)

    @property
    def text(self) -> str:
        text = clean_text(" ".join(self.cells[:20]))
        return text if len(text) <= 60 else text[:59] + "…"

    def cells_to_width(self, width: int) -> list[str]:
        return [*self.cells[:width], *[""] * (width - len(self.cells))]

    @property
    def filled_width(self) -> int:
        return next((end for end in range(len(self.cells), 0, -1) if self.cells[end - 1].strip()), 0)

    def plain_numbers(self, is_numeric: list[bool], decimal: str) -> list[float] | None:
        """All at once, where they hold nothing unusual, such as 1_000 or inf, which Python would accept."""
        cells = list(compress(self.cells, is_numeric))
        joined = "\0".join(cells)
        if "_" in joined or (decimal == "," and "." in joined):
            return None
        try:
            values = list(map(float, joined.replace(",", ".").split("\0") if decimal == "," else cells))
        except ValueError:
            return None
        return values if len(values) == len(cells) and math.isfinite(sum(values)) else None


def are_directions(name: str, cells: Iterable[str]) -> bool:
    """Whether a row or a column says if more or less of each indicator is better. 1 and -1 need a name that says so."""
    filled = {cell for cell in map(str.strip, cells) if cell}
    numbers = {"1", "+1", "-1"} if _DIRECTIONS_NAME.fullmatch(name) and "-1" in filled else set()
    return bool(filled) and all(map(DIRECTION.fullmatch, filled - numbers))


class CellGrid:
    """The first rows of a table, and what most of them have in common. Of many columns, only some are probed."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        cells_by_width: Counter[int] = Counter()
        for row in rows:
            cells_by_width[len(row.cells)] += len(row.cells)
        self.width = cells_by_width.most_common(1)[0][0]
        spread = range(0, self.width, self.width // _PROBED_COLUMNS + 1)
        self._probed = sorted({*range(min(self.width, _PROBED_COLUMNS)), *spread})
        self._kinds = {row.line: self._kinds_of_cells(row.cells) for row in rows}
        body = [self.kinds(row) for row in rows if len(row.cells) == self.width]
        # The probed columns that are filled in a quarter of the rows.
        self.n_active = sum(4 * (len(body) - column.count(EMPTY)) >= len(body) for column in zip(*body, strict=True))
        self.numeric = _numeric_places(body)
        self.first_data = next((at for at, row in enumerate(rows) if self.is_full_data(row)), len(rows))

    def kinds(self, row: Row) -> str:
        """The kind of its cell in each probed column."""
        return self._kinds.get(row.line) or self._kinds_of_cells(row.cells)

    def kinds_among_numbers(self, row: Row) -> str:
        kinds = self.kinds(row)
        return "".join(kinds[place] for place in self.numeric)

    def cells_among_numbers(self, row: Row) -> list[str]:
        """Its filled cells in the columns of numbers."""
        columns = (self._probed[place] for place in self.numeric)
        return [cell for column in columns if column < len(row.cells) and (cell := row.cells[column].strip())]

    def values(self, row: Row) -> list[float]:
        return [value for cell in self.cells_among_numbers(row) if (value := parse_number(cell)) is not None]

    def n_filled(self, row: Row) -> int:
        return len(self._probed) - self.kinds(row).count(EMPTY)

    def is_wide(self, row: Row) -> bool:
        # R leaves the cell above its row names empty.
        return self.n_filled(row) >= max(min(2, self.n_active), _WIDE_SHARE * self.n_active) or (
            self.n_active == 2 and self.kinds(row)[0] == EMPTY and self._names_the_other_column(row)
        )

    def name_of(self, row: Row) -> str:
        """Its first word outside the columns of numbers, or else its first cell if that is a word unlike the others."""
        numeric = set(self.numeric)
        words = [place for place, kind in enumerate(self.kinds(row)) if kind == TEXT]
        if beside := [place for place in words if place not in numeric]:
            return clean_text(row.cells[self._probed[beside[0]]])
        is_named = words[:1] == [0] and row.cells[0] not in row.cells[1:]
        return clean_text(row.cells[0]) if is_named else ""

    def is_like_later_rows(self, row: Row) -> bool:
        """Whether one of its words comes again further down its column, as a group does and a name does not."""
        later = [other for other in self.rows if other.line > row.line and other.cells != row.cells]
        words = {(column, cell) for column, cell in enumerate(row.cells[:_PROBED_COLUMNS]) if cell.strip()}
        return any(not words.isdisjoint(enumerate(other.cells[:_PROBED_COLUMNS])) for other in later)

    def is_words(self, row: Row) -> bool:
        kinds = self.kinds_among_numbers(row)
        if row is self.rows[0] and set(kinds) == {STAND_IN}:  # Na and Nd are elements before they are missing values.
            return all(re.fullmatch("[A-Z][a-z]", cell) for cell in self.cells_among_numbers(row))
        return kinds.count(TEXT) >= max(1, kinds.count(NUMBER))

    def is_units(self, row: Row) -> bool:
        cells, kinds = self.cells_among_numbers(row), self.kinds_among_numbers(row)
        if not cells or NUMBER in kinds:
            return False
        has_other_text = self.kinds(row).count(TEXT) > kinds.count(TEXT)
        if has_other_text:
            return self._is_surely_units(row)
        # With an id column, a row that leaves it empty is no sample.
        if self.n_active > len(self.numeric) and EMPTY in self.kinds(row):
            return True
        return _are_mostly_units(cells) or set(cells) == {"-"}

    def is_groups(self, row: Row) -> bool:
        cells = self.cells_among_numbers(row)
        if len(cells) < 2 or not self.is_words(row):
            return False
        if GROUP_NAME.fullmatch(row.cells[0].strip()):
            return True
        if self._is_directions(row):
            return not _UNITS_NAME.fullmatch(self.name_of(row)) and set(cells) != {"min"}
        are_levels = 1 < len(set(cells)) <= len(cells) / 2
        return are_levels and not _are_mostly_units(cells) and not self._is_surely_units(row)

    def is_named_directions(self, row: Row) -> bool:
        """Such a row may look like numbers or like gaps."""
        name, *cells = map(clean_text, row.cells or [""])
        return bool(_DIRECTIONS_NAME.fullmatch(name)) and are_directions(name, cells)

    def is_types(self, row: Row) -> bool:
        cells = [cell for cell in map(str.strip, row.cells) if cell]
        return bool(cells) and all(map(_TYPE_OR_ROLE.fullmatch, cells))

    def describes_columns(self, row: Row) -> bool:
        """A name, and then only words above the numbers, whether or not they form groups."""
        kinds = self.kinds_among_numbers(row)
        has_one_name = self.kinds(row).count(TEXT) <= kinds.count(TEXT) + 1
        return has_one_name and NUMBER not in kinds and kinds.count(TEXT) >= max(_FEWEST_DESCRIBED, len(kinds) / 2)

    def _is_directions(self, row: Row) -> bool:
        """Whether more or less of each indicator is better."""
        return all(map(DIRECTION.fullmatch, self.cells_among_numbers(row)))

    def _is_surely_units(self, row: Row) -> bool:
        cells = self.cells_among_numbers(row)
        if _UNITS_NAME.fullmatch(self.name_of(row)):
            return True
        return len(cells) > 1 and 2 * sum(_SURE_UNIT.fullmatch(cell) is not None for cell in cells) > len(cells)

    def _names_the_other_column(self, row: Row) -> bool:
        return self.kinds_among_numbers(row) == TEXT if self.numeric else self.kinds(row).strip() == TEXT

    def is_full_data(self, row: Row) -> bool:
        kinds = self.kinds_among_numbers(row)
        return self.is_wide(row) and len(row.cells) >= self.width and kinds.count(NUMBER) > kinds.count(TEXT)

    def _kinds_of_cells(self, cells: Sequence[str]) -> str:
        return "".join([cell_kind(cells[column]) if column < len(cells) else EMPTY for column in self._probed])


def are_years(values: list[float]) -> bool:
    return all(_FIRST_YEAR <= value <= _LAST_YEAR and value.is_integer() for value in values)


def _numeric_places(rows: list[str]) -> list[int]:
    """Where rows of these kinds hold numbers. Those with few, such as a title with a year, have no say."""
    most = max(kinds.count(NUMBER) for kinds in rows)
    columns = zip(*(kinds for kinds in rows if 3 * kinds.count(NUMBER) >= most), strict=True)
    return [place for place, column in enumerate(columns) if column.count(NUMBER) >= max(1, column.count(TEXT))]


def _are_mostly_units(cells: list[str]) -> bool:
    return 2 * sum(_UNIT.fullmatch(cell) is not None for cell in cells) >= len(cells)
