"""What one answer on a rating scale says. The words themselves are in answers.toml."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from eigenlens.io.cells import MISSING_TEXT

_LONGEST_ANSWER = 60
_NUMBER_FIRST = re.compile(r"[(\[]?([+-]?\d{1,2})(?:\.0)?(?!\.?\d)分?(.*)")
_NUMBER_LAST = re.compile(r"(\D*?)(?:[(\[=:]| - ) ?([+-]?\d{1,2})分?[)\]]?")
_LETTER_FIRST = re.compile(r"^\(?[a-g][.)、] ?")
_SEPARATORS = re.compile(r"[\W_]+")
_SPACE_IN_CHINESE = re.compile(r"(?<=[一-鿿]) (?=[一-鿿])")


class Answer(NamedTuple):
    """`5 - Strongly Agree` has the words "strongly agree" and the number 5."""

    words: str
    number: float | None = None

    @classmethod
    def of(cls, cell: str) -> "Answer":
        if cell in MISSING_TEXT or len(cell) > _LONGEST_ANSWER:
            return cls("" if cell in MISSING_TEXT else cell)
        text, number = unicodedata.normalize("NFKC", cell).casefold().strip(), None
        if match := _NUMBER_FIRST.fullmatch(text):
            number, text = float(match[1]), match[2]
        elif match := _NUMBER_LAST.fullmatch(text):
            text, number = match[1], float(match[2])
        text = _LETTER_FIRST.sub("", text).replace("'", "").replace("’", "")
        return cls(_SPACE_IN_CHINESE.sub("", _SEPARATORS.sub(" ", text).strip()), number)

    @property
    def is_blank(self) -> bool:
        return not self.words and self.number is None

    @property
    def declines(self) -> bool:
        """Whether it is such as "don't know"."""
        return self.words in _entries()["no_answer"]

    @property
    def is_on_a_scale(self) -> bool:
        return any(self.words in positions for positions in families().values())


@cache
def families() -> Mapping[str, Mapping[str, float]]:
    """For agreement, frequency and the others: the position of each answer."""
    return {name: _positions(family) for name, family in _entries()["families"].items()}


@cache
def _entries() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("answers.toml").read_text(encoding="utf-8"))


def _positions(family: Mapping[str, Any]) -> dict[str, float]:
    positions = dict.fromkeys(_entries()["middle"] if "pairs" in family else (), 0.0)
    for word, opposite in family.get("pairs", ()):
        for position, forms in _entries()["forms"].items():
            in_its_language = (form for form in forms if form in "+-" or form.isascii() == word.isascii())
            positions |= {form.replace("+", word).replace("-", opposite): float(position) for form in in_its_language}
    for position, answers in family.get("answers", {}).items():
        positions |= dict.fromkeys(answers, float(position))
    return positions
