"""What one cell means: a number as people write it, a missing value, or text."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from eigenlens.arrays import Array

Limit = Literal["below", "above", "undetected"]

# The kinds of cell, one letter each, so that a row's kinds make a string. A stand-in is such as NA or <0.5.
NUMBER, STAND_IN, TEXT, EMPTY = "n", "m", "t", " "

# Larger integers are ids, which a float would round.
LARGEST_EXACT = 2**53
# In a column of text only these are missing: "None" and "-" can be a treatment and a strand.
MISSING_TEXT = frozenset({"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "NaT"})
_MISSING_WORDS = ("none", "nil", "missing", "n.a.", "#na", "-nan", "\\n", "缺失", "无")
_ALSO_CATEGORIES = frozenset({"none", "无"})  # so without a number beside them, they are text
_MISSING_MARKS = ("-", "--", "---", "–", "—", ".", "..", "?", "/")
MISSING = frozenset({*map(str.casefold, MISSING_TEXT), *_MISSING_WORDS, *_MISSING_MARKS})

# Not n.d., which stands for "not determined" as often as for "not detected".
_UNDETECTED = re.compile(
    r"[<≤＜]=? ?[a-z. ]*|b\.?d\.?l?\.?|b?l?lo[dq]|b(lq|ql)|below (detection( limit)?|l?lo[dq])|trace|tr\.?"
    r"|not detected|non-?detect|未检出|([<≤＜]=? ?|低于|小于)(检出|检测|定量)限",
    re.IGNORECASE,
)
# As in ND (<0.1).
_BEFORE_LIMIT = r"(?:(?:n\.?d\.?|bdl|未检出) ?[(（]?)?"
_NO_READING = re.compile(
    rf"{_BEFORE_LIMIT}[<>≤≥＜＞].{{0,20}}|{_UNDETECTED.pattern}|n\.? ?[dqnbm]\.?|n/[df]|undetermined|filtered|未测"
    r"|#[a-z/0]+[!?]|[+-]?inf(inity)?",
    re.IGNORECASE,
)
# A unit may follow the number, but not a letter that could multiply it, as in >5k. Its only digit is a power: m3.
_LIMIT = re.compile(
    _BEFORE_LIMIT + r"([<≤>≥])[a-z (=]*([+-]?[\d.,][\d., ']{0,30}(?:e[+-]?\d+)?)"
    r"(?!\s*[kmb万亿]$)\D{0,20}(?:(?<=[mlg])[-^]?[123]\)?)?",
    re.IGNORECASE,
)
_AS_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("−–\xa0\u202f\u2009’", "--   '")
_PLAIN = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_USUAL = re.compile(r"-?\d{1,20}(?:\.\d+)?", re.ASCII)  # spares most cells the full parser
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?", re.ASCII),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. ']\d{3})+(,\d*)?", re.ASCII),
}
_NEGATIVE = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")
_TWO_READINGS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
# Leading zeros, or more digits than a float keeps.
_CODE = re.compile(r"\n(?:0\d+|\d{16,})\n")
_OTHER_MARK = {".": ",", ",": "."}


class StoredNumber(str):
    """A workbook's number: its point is a decimal point however the text cells beside it are written."""


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in MISSING


def is_no_reading(cell: str) -> bool:
    """Text that stands in for a number, such as n.d., <0.5 or #DIV/0!."""
    return _NO_READING.fullmatch(cell.strip()) is not None


def limit_reading(cell: str, decimal: str) -> tuple[Limit, float] | None:
    """What a cell beyond the range of an instrument counts as. It is not missing: it is known to be low, or high."""
    text = cell.translate(_AS_ASCII).strip()
    if (match := _LIMIT.fullmatch(text)) and (limit := parse_number(match[2], decimal)) is not None:
        return ("below", min(limit, limit / 2)) if match[1] in "<≤" else ("above", limit)
    return ("undetected", 0.0) if _UNDETECTED.fullmatch(text) else None


def parse_number(cell: str, decimal: str = ".") -> float | None:
    """The finite number in a cell. `decimal` only settles cells with two readings, such as 1,234."""
    if isinstance(cell, StoredNumber):
        decimal = "."
    text = cell.strip() if cell.isascii() else cell.translate(_AS_ASCII).strip()
    if negative := _NEGATIVE.fullmatch(text):
        text = "-" + (negative[1] or negative[2])
    if _GROUPED[decimal].fullmatch(text):
        text = _ungrouped(text, decimal)
    elif not _PLAIN.fullmatch(text):
        if not _GROUPED[_OTHER_MARK[decimal]].fullmatch(text):
            return None
        text = _ungrouped(text, _OTHER_MARK[decimal])
    value = float(text.replace(",", "."))
    return value if math.isfinite(value) else None


def _ungrouped(text: str, decimal: str) -> str:
    return text.replace(_OTHER_MARK[decimal], "").replace(" ", "").replace("'", "")


def cell_kind(cell: str) -> str:
    """NUMBER, STAND_IN, TEXT or EMPTY."""
    if not cell.strip():
        return EMPTY
    if _USUAL.fullmatch(cell) or parse_number(cell) is not None:
        return NUMBER
    return STAND_IN if is_missing(cell) or is_no_reading(cell) else TEXT


def holds_numbers(cells: Sequence[str]) -> bool:
    """Whether a column is numbers, perhaps with gaps and a few words. An empty column counts as numbers."""
    joined = "\n".join(cells)
    if "." not in joined and "," not in joined and _has_code(joined) and StoredNumber not in map(type, cells):
        return False
    if _are_plain(cells, joined):
        return True
    kinds: Counter[str] = Counter()
    for cell, count in Counter(cells).items():
        kinds[cell_kind(cell)] += count
    numbers, words = kinds[NUMBER], kinds[TEXT]
    if not numbers:
        marks = {cell.strip() for cell in cells} - MISSING_TEXT
        return not words and len(marks) < 2 and _ALSO_CATEGORIES.isdisjoint(map(str.casefold, marks))
    return numbers > 2 * words or (numbers >= words and re.search(r"\d[.,]\d", joined) is not None)


def are_plain_numbers(cells: Sequence[str]) -> bool:
    """Whether `holds_numbers` is true of every choice among these cells, none of which can prove a decimal comma."""
    joined = "\n".join(cells)
    return _are_plain(cells, joined) and not _has_code(joined)


def _has_code(joined: str) -> bool:
    return _CODE.search(f"\n{joined}\n") is not None


def _are_plain(cells: Sequence[str], joined: str) -> bool:
    if not joined.isascii() or joined.encode().translate(None, b"0123456789\n.eE+-"):
        return False
    try:
        list(map(float, filter(None, cells)))
    except ValueError:
        return False
    return True


def decimal_evidence(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """The decimal mark that a column's cells prove, and else a cell that can be read in two ways."""
    doubtful = None
    for cell in cells:
        if ("." in cell or "," in cell) and not isinstance(cell, StoredNumber):
            text = cell.strip()
            if _TWO_READINGS.fullmatch(text):
                doubtful = doubtful or text
            elif _PLAIN.fullmatch(text) or parse_number(text) is not None:
                last = max(".,", key=text.rfind)
                return (last if text.count(last) == 1 else _OTHER_MARK[last]), None
    return None, doubtful


def number_text(value: float) -> str:
    """A number as an id or a level: 3, not 3.0. NaN gives no text."""
    return "" if value != value else repr(float(value)).removesuffix(".0")


def moment_texts(moments: Array) -> list[str]:
    """Of datetime64 values, as ISO 8601 with a space, and without a time that is midnight."""
    return [text.removesuffix("T00:00:00").replace("T", " ") for text in np.datetime_as_string(moments).tolist()]


def clean_texts(cells: list[str]) -> list[str]:
    joined = "".join(cells)
    return cells if joined.isascii() and joined.isprintable() and " " not in joined else list(map(clean_text, cells))


def clean_text(cell: str) -> str:
    """One spelling for names that look the same, so that they match across files."""
    text = " ".join(cell.split())
    return text if text.isascii() else unicodedata.normalize("NFC", text.strip("\ufeff\u200b"))
