"""Finding the template that a finished English message was made from, and with which values."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from eigenlens.cli.messages.template import Slot, Template, Value
from eigenlens.findings import LISTED_ITEMS, Language, phrase, without_exponent

# A name may imitate the words around it, and so fit in very many ways. The search stops after this many characters.
WORK_AT_LEAST, WORK_PER_CHARACTER, WORK_PER_TRY = 400_000, 40, 20
DEEPEST = 6  # phrases within phrases

_NUMBER = re.compile(r"[-+]?(?:\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?%?|inf|nan)")
_MORE = re.compile(r" and (\d{1,3}(?:,\d{3}){0,5}) more\Z")
_SENTENCE_END = re.compile(r"[.?]\s[A-Z][a-z]* [a-z]| [a-z]+[.?]\Z")


class Reading(NamedTuple):
    """One way to read some text. Of several, that which recognises the most English is taken."""

    values: Mapping[str, Value]
    recognised: int = 0  # characters
    numbers: tuple[str, ...] = ()  # as they were written
    left_over: tuple[str, ...] = ()  # phrases that no template fits

    def __or__(self, other: "Reading") -> "Reading":
        return Reading(
            {**self.values, **other.values},
            self.recognised + other.recognised,
            self.numbers + other.numbers,
            self.left_over + other.left_over,
        )


class Match(NamedTuple):
    translation: str
    reading: Reading


def match(text: str, templates: Sequence[Template], sources: Mapping[str, str], lang: Language) -> Match | None:
    """The text's translation, or None if no template fits it. The longest templates should come first."""
    return _Search(templates, sources, lang, work=WORK_AT_LEAST + WORK_PER_CHARACTER * len(text)).best(text, depth=0)


class _Search:
    def __init__(self, templates: Sequence[Template], sources: Mapping[str, str], lang: Language, work: int) -> None:
        self._templates, self._sources, self._work_left = templates, sources, work
        self._lang: Language = lang
        self._known: dict[str, Match | None] = {}

    def best(self, text: str, depth: int) -> Match | None:
        if depth > DEEPEST:
            return None
        if text not in self._known:
            matches = self._matches(text, depth)
            self._known[text] = max(matches, key=lambda found: found.reading.recognised, default=None)
        return self._known[text]

    def _matches(self, text: str, depth: int) -> Iterator[Match]:
        for template in self._templates:
            if not template.may_fit(text):
                continue
            inner = text[len(template.literals[0]) : len(text) - len(template.literals[-1])]
            readings = self._readings(template, 0, inner, depth) if template.slots else [Reading({})]
            if reading := max(readings, key=lambda reading: reading.recognised, default=None):
                yield Match(template.filled(reading.values), reading | Reading({}, template.fixed_length))

    def _readings(self, template: Template, index: int, text: str, depth: int) -> Iterator[Reading]:
        """Every way to share the text among the slots from `index` on."""
        slot = template.slots[index]
        if index == len(template.slots) - 1:
            if last := self._read_slot(template, slot, text, depth):
                yield last
            return
        literal = template.literals[index + 1]
        end = text.find(literal)
        while end >= 0 and self._work_left > 0:
            self._work_left -= len(text) + WORK_PER_TRY
            if first := self._read_slot(template, slot, text[:end], depth):
                for rest in self._readings(template, index + 1, text[end + len(literal) :], depth):
                    yield first | rest
            end = text.find(literal, end + 1)

    def _read_slot(self, template: Template, slot: Slot, text: str, depth: int) -> Reading | None:
        if slot.kind == "number":
            if not _NUMBER.fullmatch(text):
                return None
            return Reading({slot.name: Value(without_exponent(text))}, len(text), numbers=(text,))
        if slot.kind == "phrase":
            return self._read_phrase(slot, text.strip(), depth, is_required=template.is_vague)
        if template.is_vague and not template.literals[0] and _SENTENCE_END.search(text):
            return None  # no name, but the rest of a message that has no template
        return Reading({slot.name: self._names(slot, text)})

    def _read_phrase(self, slot: Slot, text: str, depth: int, *, is_required: bool) -> Reading | None:
        if not text:
            return Reading({slot.name: Value("", is_translated=True)})
        self._work_left -= len(text)
        if self._work_left > 0 and (found := self.best(text, depth + 1)):
            return found.reading._replace(values={slot.name: Value(found.translation, is_translated=True)})
        # Such as another library's error, which is quoted as it is.
        return None if is_required else Reading({slot.name: Value(text)}, -1, left_over=(text,))

    def _names(self, slot: Slot, text: str) -> Value:
        if slot.kind == "source" and text in self._sources and not os.path.lexists(text):
            return Value(self._sources[text], is_translated=True)
        if slot.kind == "list" and text.count(", ") >= LISTED_ITEMS - 1 and (tail := _MORE.search(text)):
            more = int(tail[1].replace(",", ""))
            shown = text[: tail.start()]
            return Value(phrase("list_more", self._lang, shown=shown, more=more, total=LISTED_ITEMS + more))
        return Value(text)
