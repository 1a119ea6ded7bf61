"""The blocks of a page as plain text, for a terminal. Figures are left out."""

import re
import unicodedata
from collections.abc import Sequence

from eigenlens.report.page import Block, Bullets, Formula, Section, Table, Text, cell_text

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")
# A word, or a Chinese character with any punctuation that must not start the next line.
_UNBROKEN = re.compile(r"\s*(?:[^\s\u2e80-\uffef]+|\S)[，。；：、）]*")


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return _CONTROL.sub(" ", text)


def sections_text(title: str, sections: Sequence[Section], width: int) -> str:
    parts = [_underlined(title, "=")]
    for section in sections:
        parts += [_underlined(section.title, "-"), *(_block_text(block, width) for block in section.blocks)]
    return "\n\n".join(filter(None, parts))


def table_text(table: Table, indent: str = "") -> str:
    cells = [[printable(cell_text(cell)) for cell in row] for row in (table.header, *table.rows) if row]
    widths = [max(map(_columns, column)) for column in zip(*cells, strict=True)]
    lines = [table.caption] if table.caption else []
    for row in cells:
        padded = [_padded(*cell) for cell in zip(row, widths, table.numeric, strict=True)]
        lines.append("  ".join(padded).rstrip())
    return "\n".join(indent + line for line in lines)


def _block_text(block: Block, width: int) -> str:
    match block:
        case Text(text):
            return _wrapped(text, width)
        case Bullets(items):
            return "\n".join("- " + _wrapped(item, width - 2).replace("\n", "\n  ") for item in items)
        case Formula(text=text):
            return f"    {text}"
        case Table():
            return table_text(block, "    ")
    return ""


def _wrapped(text: str, width: int) -> str:
    """`textwrap` counts a Chinese character as one column, and breaks only at spaces."""
    lines = [""]
    for piece in _UNBROKEN.findall(printable(text)):
        if lines[-1] and _columns(lines[-1] + piece) > width:
            lines.append(piece.lstrip())
        else:
            lines[-1] += piece
    return "\n".join(lines)


def _underlined(title: str, line: str) -> str:
    return f"{printable(title)}\n{line * _columns(title)}"


def _padded(cell: str, width: int, to_the_right: bool) -> str:
    padding = " " * (width - _columns(cell))
    return padding + cell if to_the_right else cell + padding


def _columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 0 if unicodedata.combining(c) else 1 for c in text)
