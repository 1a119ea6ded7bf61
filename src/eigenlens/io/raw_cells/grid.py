"""Where the table lies among rows of raw cells, from a text file or a workbook: its titles, header and first row."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from eigenlens.errors import InputError
from eigenlens.io.cells import cell_kind, clean_text, parse_number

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
_CORNER = re.compile(r"(sample|gene|probe|feature)?[ _.]?(s|id|name)?|wavelength|样本|样品|编号", re.IGNORECASE)
_PROBED_ROWS = 200
_PROBED_COLUMNS = 30


class Row(NamedTuple):
    line: int
    cells: list[str]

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
        return first[0] != "#" or first == "#" or kinds.count("n") <= kinds.count("t")

    @property
    def text(self) -> str:
        text = clean_text(" ".join(self.cells[:20]))
        return text if len(text) <= 60 else text[:59] + "…"

    @property
    def filled_width(self) -> int:
        return next((end for end in range(len(self.cells), 0, -1) if self.cells[end - 1].strip()), 0)


@dataclass
class Heading:
    """What stands above the data. `data` is every row below it, blank ones too."""

    width: int
    data: list[Row]
    header: Row | None = None
    preamble: list[Row] = field(default_factory=list)
    units: list[Row] = field(default_factory=list)
    groups: list[Row] = field(default_factory=list)


def find_heading(rows: list[Row], header_line: int | None, source: str) -> Heading:
    filled = [row for row in rows if not row.is_blank]
    if not filled:
        raise InputError(f"{source} is empty. Check that it was saved or exported completely.")
    header = None
    if header_line:
        header = next((row for row in filled if row.line == header_line), None)
        if header is None:
            raise InputError(f"{source} has nothing on line {header_line}, which --header names. Lines count from 1.")
    candidates = [row for row in filled if row.line >= (header_line or 0)]
    shape = _Shape([row for row in candidates if not row.is_comment][:_PROBED_ROWS] or candidates)
    if header_line is None:
        header = shape.text_header() or shape.commented_header(filled) or shape.numeric_header()
    heading = Heading(shape.width, [], header)
    if header is None:
        start = shape.headerless_start(source, asked=header_line == 0)
    else:
        start = shape.sort_extra_headings(heading, header)
    heading.data = [row for row in rows if row.line >= start]
    used = {row.line for row in (*heading.units, *heading.groups, *([header] if header else []))}
    heading.preamble = [row for row in filled if row.line < start and row.line not in used]
    return heading


class _Shape:
    """The kinds of cell in the first rows, and what most of those rows have in common."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        cells_by_width: Counter[int] = Counter()
        for row in rows:
            cells_by_width[len(row.cells)] += len(row.cells)
        self.width = cells_by_width.most_common(1)[0][0]
        spread = range(0, self.width, self.width // _PROBED_COLUMNS + 1)
        self.probed = sorted({*range(min(self.width, _PROBED_COLUMNS)), *spread})
        self.kinds = {row.line: self._kinds(row) for row in rows}
        body = [self.kinds[row.line] for row in rows if len(row.cells) == self.width]
        self.active = sum(4 * (len(body) - column.count(" ")) >= len(body) for column in zip(*body, strict=True))
        with_numbers = [kinds for kinds in body if "n" in kinds]
        most = max((kinds.count("n") for kinds in with_numbers), default=0)
        columns = zip(*(kinds for kinds in with_numbers if 3 * kinds.count("n") >= most), strict=True)
        self.numeric = [place for place, column in enumerate(columns) if column.count("n") >= max(1, column.count("t"))]
        self.first_data = next((at for at, row in enumerate(rows) if self._is_full_data(row)), len(rows))
        # Qualtrics puts each question's wording and then its import id under the header.
        self.is_qualtrics = len(rows) > 2 and rows[2].cells[0].startswith('{"ImportId"')

    def _kinds(self, row: Row) -> str:
        cells = row.cells
        return "".join([cell_kind(cells[column]) if column < len(cells) else " " for column in self.probed])

    def _among_numbers(self, row: Row) -> str:
        kinds = self.kinds.get(row.line) or self._kinds(row)
        return "".join(kinds[place] for place in self.numeric)

    def _cells_among_numbers(self, row: Row) -> list[str]:
        columns = (self.probed[place] for place in self.numeric)
        return [cell for column in columns if column < len(row.cells) and (cell := row.cells[column].strip())]

    def _filled(self, row: Row) -> int:
        return len(self.probed) - self.kinds[row.line].count(" ")

    def _is_wide(self, row: Row) -> bool:
        # R leaves the cell above its row names empty.
        return self._filled(row) >= max(min(2, self.active), 0.6 * self.active) or (
            self.active == 2 and self._among_numbers(row) == "t" and self.kinds[row.line][0] == " "
        )

    def _is_full_data(self, row: Row) -> bool:
        kinds = self._among_numbers(row)
        return self._is_wide(row) and len(row.cells) >= self.width and kinds.count("n") > kinds.count("t")

    def _is_words(self, row: Row) -> bool:
        kinds = self._among_numbers(row)
        if row is self.rows[0] and set(kinds) == {"m"}:  # Na and Nd are elements before they are missing values.
            return all(re.fullmatch("[A-Z][a-z]", cell) for cell in self._cells_among_numbers(row))
        return kinds.count("t") >= max(1, kinds.count("n"))

    def _is_units(self, row: Row) -> bool:
        cells = self._cells_among_numbers(row)
        if not cells or "n" in self._among_numbers(row):
            return False
        has_other_text = self.kinds[row.line].count("t") > self._among_numbers(row).count("t")
        if has_other_text and not re.fullmatch(r"[(\[]?(units?|einheit|单位)[)\]]?", row.cells[0].strip(), re.I):
            return False
        # With an id column, a row that leaves it empty is no sample.
        if self.active > len(self.numeric) and not has_other_text and " " in self.kinds[row.line]:
            return True
        return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) >= len(cells) or set(cells) == {"-"}

    def _is_groups(self, row: Row) -> bool:
        cells = self._cells_among_numbers(row)
        if len(cells) < 2 or not self._is_words(row):
            return False
        repeats = 1 < len(set(cells)) <= len(cells) / 2 and 2 * sum(bool(_UNIT.fullmatch(c)) for c in cells) < len(
            cells
        )
        return repeats or GROUP_NAME.fullmatch(row.cells[0].strip()) is not None

    def text_header(self) -> Row | None:
        if self.is_qualtrics:
            return self.rows[0]
        above = [row for row in self.rows[: self.first_data] if self._is_wide(row)]
        words = [row for row in above if self._is_words(row)] if self.numeric else above
        if len(self.numeric) < 2:
            fitting = [row for row in words if len(row.cells) >= self.width - 1] or words
            return max(fitting[:5], key=self._filled, default=None) if self.active > 2 else next(iter(fitting), None)
        # Of the lines just above the data, the header has the most different words.
        run = words[-1:]
        for row in reversed(words[:-1]):
            if row.line < run[0].line - 2:
                break
            run.insert(0, row)
        named = [row for row in run if row is run[0] or not (self._is_units(row) or self._is_groups(row))]
        return max(reversed(named), key=self._distinct_words, default=None)

    def _distinct_words(self, row: Row) -> int:
        return len({cell for cell in self._cells_among_numbers(row) if parse_number(cell) is None})

    def commented_header(self, rows: list[Row]) -> Row | None:
        """The last comment, where it has one name for each column, as NumPy and QIIME write it."""
        above = [row for row in rows if row.line < self.rows[0].line]
        if not above or not above[-1].cells[0].lstrip().startswith("#"):
            return None
        first, *others = above[-1].cells
        cells = [first.lstrip().lstrip("#"), *others]
        if not cells[0].strip() and len(cells) == self.width + 1:
            cells = cells[1:]
        row = Row(above[-1].line, cells)
        return row if len(cells) == self.width and row.filled_width >= self.rows[0].filled_width else None

    def numeric_header(self) -> Row | None:
        """The first row of numbers, where they are wavelengths, years or sample numbers and not data."""
        if self.first_data >= len(self.rows) - 1:
            return None
        row, below = self.rows[self.first_data], self.rows[self.first_data + 1 :][:20]
        if self.first_data and len(self.rows[self.first_data - 1].cells) == self.width - 1:
            row, below = self.rows[self.first_data - 1], [row, *below]
        values, others = self._values(row), [self._values(other) for other in below]
        if len(set(values)) < max(2, len(values)) or 2 * len(values) < len(self.numeric):
            return None
        rest = [value for other in others for value in other]
        whole = all(value.is_integer() for value in values)
        fractions = sum(not value.is_integer() for value in rest) / max(len(rest), 1)
        ordered = _is_ordered(values)
        stands_out = ordered and 2 * sum(map(_is_ordered, others)) < len(others)
        apart = not rest or min(values) > max(rest) or max(values) < min(rest)
        corner, corner_kind = row.cells[0].strip(), self.kinds[row.line][0]
        named_corner = corner_kind != "n" and _CORNER.fullmatch(corner) and any(o.cells[0].strip() for o in below)
        signs = (
            len(values) >= 8 and (stands_out or (ordered and apart)),
            len(values) >= 3 and whole and fractions > (0.5 if ordered else 0.8 if corner_kind == "t" else 1),
            whole
            and ordered
            and _are_years(values)
            and not _are_years(rest)
            and (len(values) >= 3 or corner_kind == "t"),
            len(values) >= 4 and values == list(range(len(values))) and stands_out,
            whole and ordered and "t" in self._among_numbers(row),
            named_corner and (corner or (whole and ordered) or 0 not in self.numeric),
        )
        return row if any(signs) else None

    def _values(self, row: Row) -> list[float]:
        return [value for cell in self._cells_among_numbers(row) if (value := parse_number(cell)) is not None]

    def sort_extra_headings(self, heading: Heading, header: Row) -> int:
        """Note the rows of units and of group labels beside the header. Gives the line on which the data starts."""
        if self.is_qualtrics and header is self.rows[0]:
            return self.rows[2].line + 1
        above = [row for row in self.rows if row.line == header.line - 1 and self._is_wide(row)]
        heading.groups += [row for row in above if self._is_groups(row)]
        last = header.line
        for row in self.rows[: self.first_data]:
            if row.line <= header.line:
                continue
            if self._is_groups(row):
                heading.groups.append(row)
            elif self._is_units(row):
                heading.units.append(row)
            else:
                break
            last = row.line
        return last + 1

    def headerless_start(self, source: str, asked: bool) -> int:
        start = self.first_data if self.first_data < len(self.rows) else 0
        while start and self._continues_data(self.rows[start - 1]):
            start -= 1
        if start and not asked:
            above, first = self.rows[start - 1], self.rows[start]
            names = above.filled_width
            if above.line == first.line - 1 and names > 1 and set(self.kinds[above.line][:names]) == {"t"}:
                raise header_misfit(above, first, source)
        return self.rows[start].line

    def _continues_data(self, row: Row) -> bool:
        kinds = self._among_numbers(row)
        # Files of word vectors start with their numbers of rows and columns.
        tells_shape = len(row.cells) == 2 < self.width and row.cells[1].strip() == str(self.width - 1)
        return (
            "t" not in kinds
            and bool(kinds.strip())
            and not tells_shape
            and (len(row.cells) == self.width or "t" not in self.kinds[row.line])
        )


def _is_ordered(values: list[float]) -> bool:
    return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))


def _are_years(values: list[float]) -> bool:
    return all(1800 <= value <= 2100 for value in values)


def header_misfit(header: Row, row: Row, source: str) -> InputError:
    return InputError(
        f"{source}, line {row.line}: the row has {row.filled_width} cells, but line {header.line} names "
        f"{header.filled_width} columns. Give every column a name, and put quotes around cells that hold the "
        "delimiter. If that line is a title and there is no header, use --header 0."
    )
