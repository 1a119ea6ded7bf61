"""How the lines of a text file divide into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from eigenlens.errors import InputError
from eigenlens.io.limits import MAX_LINE_BYTES
from eigenlens.io.raw_cells.grid import COMMENT_MARKS, Row

DELIMITER_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}
_PREFERENCE = "\t;|, "
_SAMPLE_LINES = 40
_WIDE_LINES = 3
_SAMPLE_CHARACTERS = 20_000
_QUOTED_CELL = r'"(?<![^,;\t|\n]")(?:[^"]++|"")*+'


@dataclass(frozen=True)
class Dialect:
    """With `aligned`, any run of spaces and tabs is one delimiter."""

    delimiter: str
    aligned: bool = False

    def rows(self, text: str, first_line: int, source: str) -> list[Row]:
        lines = text.replace("\0", "").rstrip("\x1a").removesuffix("\n").split("\n")
        if self.aligned:
            lines = [line.replace("\t", " ").strip() for line in lines]
        if '"' not in text:
            split = str.split if self.aligned else lambda line: line.split(self.delimiter)
            return [Row(number, split(line)) for number, line in enumerate(lines, first_line)]
        padded = self.aligned or self.delimiter != " "
        # The limit is the whole process's, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
        reader = csv.reader((line + "\n" for line in lines), delimiter=self.delimiter, skipinitialspace=padded)
        rows, line = [], first_line
        try:
            for cells in reader:
                rows.append(Row(line, cells))
                line = first_line + reader.line_num
        except csv.Error as error:
            raise _unclosed_quote(source, line) from error
        if rows[-1].cells and rows[-1].cells[-1].endswith("\n") and not lines[-1].rstrip().endswith('"'):
            raise _unclosed_quote(source, rows[-1].line)
        return rows


def quoted_cells(text: bytes) -> Iterator[re.Match[bytes]]:
    """The last may be open still."""
    return re.finditer(_QUOTED_CELL.encode() + b'"?', text)


def _unclosed_quote(source: str, line: int) -> InputError:
    return InputError(
        f"{source}, line {line}: a quote opens here and is never closed. Close or remove it, or, if the file is "
        "cut short, copy it again."
    )


def find_dialect(head: str, chosen: str | None) -> Dialect:
    # The lines inside a quoted cell tell nothing of the delimiter.
    records = re.sub(_QUOTED_CELL + '"', lambda cell: '"q"' if "\n" in cell[0] else cell[0], head)
    lines = [line for line in records.split("\n") if line.strip() and not line.startswith(COMMENT_MARKS)]
    # Titles and footnotes are at the ends, so the middle shows the table itself.
    start = max(min(len(lines) // 2, len(lines) - _SAMPLE_LINES) - _SAMPLE_LINES // 4, 0)
    sample = lines[start : start + _SAMPLE_LINES]
    stated = re.match(r'"?sep=([,;\t|])', head)
    delimiter = _named(chosen) if chosen else stated[1] if stated else _likeliest(sample)
    if delimiter == "\t" and not chosen and _are_lined_up_by_hand(sample):
        return Dialect(" ", aligned=True)
    return Dialect(delimiter, aligned=delimiter == " " and not _has_empty_cells(sample))


def _are_lined_up_by_hand(lines: list[str]) -> bool:
    """Some have a run of spaces where others have a tab, so only both together give equal numbers of cells."""
    is_ragged = len({line.rstrip().count("\t") for line in lines}) > 1
    return is_ragged and len({len(line.split()) for line in lines}) == 1 and any("  " in line for line in lines)


def _has_empty_cells(lines: list[str]) -> bool:
    """Two spaces in a row are an empty cell only if that gives every line the same number of cells."""
    has_even_spaces = len({line.count(" ") for line in lines}) == 1
    return has_even_spaces and len({len(line.split()) for line in lines}) > 1 and not any('"' in line for line in lines)


def _named(chosen: str) -> str:
    delimiter = ({name: mark for mark, name in DELIMITER_NAMES.items()} | {"\\t": "\t"}).get(chosen, chosen)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0' or delimiter.isalnum():
        raise InputError(f"--delimiter is {chosen!r}. Give one punctuation mark, or tab or space.")
    return delimiter


def _likeliest(sample: list[str]) -> str:
    # A few lines of a very wide table are enough.
    sample = sample[: max(_WIDE_LINES, len(sample) * 10 * _SAMPLE_CHARACTERS // (sum(map(len, sample)) + 1))]
    unquoted = [re.sub(r'"[^"]*"', "q", line).replace("\0", "").strip(" ") for line in sample]
    agreeing = {mark: _lines_agreeing(mark, unquoted) for mark in _candidates(unquoted)}
    best = [mark for mark, count in agreeing.items() if count == max(agreeing.values())]
    if len(best) > 1:
        return _sniffed(unquoted, best)
    return best[0] if best else ","


def _candidates(lines: list[str]) -> list[str]:
    """The marks that half of the lines have."""
    present = [mark for mark in DELIMITER_NAMES if 2 * sum(mark in line for line in lines) >= max(len(lines), 1)]
    # A space is part of the text, unless the only other candidate is a comma that is always between digits.
    may_be_decimal = present == [",", " "] and not any(re.search(r"\D,|,\D", line[:2000]) for line in lines)
    return present if len(present) < 2 or may_be_decimal else [mark for mark in present if mark != " "]


def _sniffed(lines: list[str], marks: list[str]) -> str:
    """CleverCSV's choice among marks that divide the lines equally well."""
    from clevercsv import Sniffer

    text = "\n".join(line for line in lines if any(mark in line for mark in marks if mark != " "))
    found = Sniffer().detect(text[:_SAMPLE_CHARACTERS].rpartition("\n")[0] or text[:2000], delimiters=marks)
    return found.delimiter if found and found.delimiter in marks else min(marks, key=_PREFERENCE.index)


def _lines_agreeing(mark: str, lines: list[str]) -> int:
    """How many lines the mark divides into the most usual number of cells."""
    widths = Counter(len(line.split(None if mark == " " else mark)) for line in lines if mark in line)
    return max(widths.values())
