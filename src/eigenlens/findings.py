"""Decisions and observations as data, and their wording in each language."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from eigenlens.catalogue import MATRICES, METHODS, STUDIES, TOOLS, TOPICS

Language = Literal["en", "zh"]
Level = Literal["problem", "result", "note"]

LISTED_ITEMS = 8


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
    return template.format_map({name: _listed(value, lang) for name, value in params.items()})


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
