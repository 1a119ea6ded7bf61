"""Decisions and observations as data, and their wording in each language."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, Literal

Language = Literal["en", "zh"]
Level = Literal["problem", "result", "note"]

LISTED_ITEMS = 8


@dataclass(frozen=True)
class Finding:
    """A code from `locales/` with the JSON-ready values that fill its sentence."""

    code: str
    params: Mapping[str, Any] = field(default_factory=dict)
    level: Level = "note"

    def message(self, lang: Language = "en") -> str:
        return phrase(self.code, lang, **self.params)

    def __str__(self) -> str:
        return self.message()


def phrase(code: str, lang: Language = "en", /, **params: Any) -> str:
    """Fill the catalogue's `str.format` template. `code.one`, where it exists, serves `count=1`."""
    templates = phrases(lang)
    template = (params.get("count") == 1 and templates.get(f"{code}.one")) or templates[code]
    return template.format_map({name: _listed(value, lang) for name, value in params.items()})


@cache
def phrases(lang: Language) -> dict[str, str]:
    """Every template of a language. Each topic has its own flat TOML file."""
    templates: dict[str, str] = {}
    for topic in files("eigenlens").joinpath("locales", lang).iterdir():
        if topic.name.endswith(".toml"):
            templates |= tomllib.loads(topic.read_text(encoding="utf-8"))
    return templates


def _listed(value: Any, lang: Language) -> Any:
    if not isinstance(value, list | tuple):
        return value
    shown = phrase("list_separator", lang).join(map(str, value[:LISTED_ITEMS]))
    if len(value) > LISTED_ITEMS:
        return phrase("list_more", lang, shown=shown, more=len(value) - LISTED_ITEMS, total=len(value))
    return shown
