"""Decisions and observations as data, and their wording in each language."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from string import Formatter
from typing import Any, Literal

from eigenlens.catalogue import MATRICES, METHODS, STUDIES, TOOLS, TOPICS

Language = Literal["en", "zh"]
Level = Literal["problem", "result", "note"]

LISTED_ITEMS = 8
# The powers of ten that are written out. Beyond them the zeros are harder to read than an exponent.
ORDINARY_EXPONENTS = range(-6, 15)

_SCIENTIFIC = re.compile(r"[-+]?\d(?:\.\d+)?e([-+]\d{2,3})")


@dataclass(frozen=True)
class Finding:
    """The code of a phrase, with the JSON-ready values that fill its sentence."""

    code: str
    params: Mapping[str, Any] = field(default_factory=dict)
    level: Level = "note"

    def message(self, lang: Language = "en") -> str:
        return phrase(self.code, lang, **self.params)

    def __str__(self) -> str:
        return self.message()


def phrase(code: str, lang: Language = "en", /, **params: object) -> str:
    """Fill the catalogue's `str.format` template. `code.one`, where it exists, serves `count=1`."""
    templates = phrases(lang)
    template = (params.get("count") == 1 and templates.get(f"{code}.one")) or templates[code]
    return _SentenceFormatter().vformat(template, (), {name: _listed(value, lang) for name, value in params.items()})


def without_exponent(number: str) -> str:
    """A formatted number as a sentence has it: 5.27e+06 gives 5,270,000. Any other text is left as it is."""
    scientific = _SCIENTIFIC.fullmatch(number)
    if not scientific or int(scientific[1]) not in ORDINARY_EXPONENTS:
        return number
    from decimal import Decimal

    return f"{Decimal(number):,f}"


class _SentenceFormatter(Formatter):
    """Writes numbers out, unless the template asks for an exponent with `e`, as for a tolerance."""

    def format_field(self, value: Any, format_spec: str) -> str:
        text = format(value, format_spec)
        return text if isinstance(value, str) or format_spec.endswith("e") else without_exponent(text)


def phrases(lang: Language) -> dict[str, str]:
    """Every template of a language: those of `locales/LANG/`, and each method's and tool's `words/LANG.toml`."""
    return _read_phrases(lang, *METHODS.values(), *STUDIES.values(), MATRICES, *TOPICS, *TOOLS)


@cache
def _read_phrases(lang: Language, *packages: str) -> dict[str, str]:
    shared = (files("eigenlens") / "locales" / lang).iterdir()
    own = (files(package) / "words" / f"{lang}.toml" for package in packages)
    templates: dict[str, str] = {}
    for topic in (*shared, *own):
        if topic.name.endswith(".toml") and topic.is_file():
            templates |= tomllib.loads(topic.read_text(encoding="utf-8"))
    return templates


def _listed(value: object, lang: Language) -> object:
    if not isinstance(value, list | tuple):
        return value
    shown = phrase("list_separator", lang).join(map(str, value[:LISTED_ITEMS]))
    if len(value) > LISTED_ITEMS:
        return phrase("list_more", lang, shown=shown, more=len(value) - LISTED_ITEMS, total=len(value))
    return shown
