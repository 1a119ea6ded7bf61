"""The words of an ARFF file, and its list of attributes."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from eigenlens.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\{{.*\}}|[a-z]+)", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_BEFORE_COMMA = re.compile(rf"\s*+((?:{_QUOTED})(?=\s*(?:,|$))|[^,]*+)\s*(,|$)")
_BEFORE_SPACE = re.compile(rf"{_QUOTED}|[^\s,]+")
_ESCAPED = {"n": " ", "t": " ", "r": " "}


class Line(NamedTuple):
    number: int
    text: str


class Attribute(NamedTuple):
    name: str
    type: Literal["numeric", "nominal", "text"]
    levels: tuple[str, ...] = ()


def content_lines(blocks: Iterator[str]) -> Iterator[Line]:
    """Without comments and blank lines."""
    lines = (line for block in blocks if block for line in block.removesuffix("\n").split("\n"))
    for number, line in enumerate(lines, 1):
        if "%" in line and (before := _BEFORE_COMMENT.match(line)):
            line = before[0]
        if line := line.strip(" \t\x1a"):
            yield Line(number, line)


def read_attributes(lines: Iterator[Line], source: str) -> list[Attribute]:
    """It uses up the lines as far as @data."""
    attributes: list[Attribute] = []
    for number, text in lines:
        keyword = text.split(maxsplit=1)[0].lower() if text.strip() else ""
        if keyword.startswith("@data") and attributes:
            return attributes
        if keyword == "@attribute":
            # A long list of levels may go on over several lines.
            while "{" in text and "}" not in text and (more := next(lines, None)) and not more.text.startswith("@"):
                text += " " + more.text
            attributes.append(_attribute(text, f"{source}, line {number}"))
        elif keyword not in ("@relation", "@input", "@inputs", "@output", "@outputs"):  # The last four are KEEL's.
            raise InputError(
                f"{source}, line {number}: an ARFF file needs @attribute here, not {text[:40]!r}. "
                "Correct the line, or start it with % if it is a comment."
            )
    raise InputError(f"{source} starts as an ARFF file does, but has no @data line. If it is cut short, copy it again.")


def _attribute(text: str, place: str) -> Attribute:
    match = _ATTRIBUTE.match(text)
    name, kind = (unquoted(match[1]), match[2]) if match else ("", "")
    if kind.startswith("{"):
        levels = split_at_commas(kind[1:-1]) if "," in kind else split_at_spaces(kind[1:-1])
        return Attribute(name, "nominal", tuple(map(unquoted, levels)))
    if kind.lower() in ("numeric", "real", "integer"):
        return Attribute(name, "numeric")
    if kind.lower() in ("string", "date"):
        return Attribute(name, "text")
    if kind.lower() == "relational":
        raise InputError(f"{place}: {name} holds a table in each row. Give each of its values an attribute of its own.")
    raise InputError(
        f"{place}: the attribute has no known type. Write its name, in quotes if it has spaces, and then numeric, "
        "string, date or {its levels}."
    )


def split_at_commas(text: str) -> list[str]:
    """The values keep their quotes, and may keep the spaces around them."""
    if "'" not in text and '"' not in text:
        return text.split(",")
    values = []
    for match in _BEFORE_COMMA.finditer(text):
        values.append(match[1])
        if not match[2]:
            break
    return values


def split_at_spaces(text: str) -> list[str]:
    """As Weka does, to which any run of commas and spaces is one delimiter."""
    return _BEFORE_SPACE.findall(text)


def unquoted(value: str) -> str:
    """No text for a missing value."""
    value = value.strip()
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return re.sub(r"\\(.)", lambda match: _ESCAPED.get(match[1], match[1]), value[1:-1])
    return "" if value in ("?", "<null>") else value
