"""An English sentence with slots, and its translation."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from string import Formatter
from typing import NamedTuple

# What a slot holds, as in `{way_out:phrase}`. One without a kind holds the user's own text, which is never changed.
KINDS = {
    "number": "a number, and nothing else",
    "list": "the user's names, which may end in 'and 5 more'",
    "source": "a file's name, or one of the stand-ins of sources.toml",
    "phrase": "more English, which is translated in turn",
}
# With less fixed text than this, a template could fit a sentence that it was not written for.
FEWEST_TELLING_CHARACTERS = 25

_WIDE = re.compile(r"[\u2e80-\uffef]")
_WIDE_PUNCTUATION = tuple("，。；：、？（）")


class Slot(NamedTuple):
    name: str
    kind: str


class Value(NamedTuple):
    text: str
    is_translated: bool = False


@dataclass(frozen=True)
class Template:
    """The English reads `literals[0]`, `slots[0]`, `literals[1]` and so on, and ends in a literal."""

    literals: tuple[str, ...]
    slots: tuple[Slot, ...]
    translation: str

    @classmethod
    def parse(cls, english: str, translation: str) -> "Template":
        literals, slots = [""], []
        for literal, name, kind, _ in Formatter().parse(english):
            literals[-1] += literal
            if name is not None:
                slots.append(Slot(name, kind or ""))
                literals.append("")
        if slots and slots[-1].kind == "phrase" and not literals[-1] and literals[-2].endswith(". "):
            literals[-2] = literals[-2].rstrip()  # a last sentence may be absent, with the space before it
        return cls(tuple(literals), tuple(slots), translation)

    @property
    def fixed_length(self) -> int:
        return sum(map(len, self.literals))

    @property
    def is_vague(self) -> bool:
        return self.fixed_length < FEWEST_TELLING_CHARACTERS

    def may_fit(self, text: str) -> bool:
        """Whether the text has all the literals in order, which one pass tells."""
        if not self.slots:
            return text == self.literals[0]
        first, *middle, last = self.literals
        if not (text.startswith(first) and text.endswith(last)):
            return False
        position = len(first)
        for literal in middle:
            if (found := text.find(literal, position)) < 0:
                return False
            position = found + len(literal)
        return position <= len(text) - len(last)

    def filled(self, values: Mapping[str, Value]) -> str:
        """The translation. The spaces that set a slot off are dropped where it now holds Chinese, or nothing."""
        text, follows_translation = "", False
        for literal, name, _, _ in Formatter().parse(self.translation):
            text = _joined(text, literal) if follows_translation else text + literal
            if name is not None:
                value, follows_translation = values[name]
                text = _joined(text, value) if follows_translation else text + value
        return text


def _joined(start: str, end: str) -> str:
    left, right = start.rstrip(" "), end.lstrip(" ")
    are_wide = _WIDE.match(left[-1:]) and _WIDE.match(right[:1])
    if are_wide or left.endswith(_WIDE_PUNCTUATION) or right.startswith(_WIDE_PUNCTUATION):
        return left + right
    return start + end
