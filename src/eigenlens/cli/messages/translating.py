"""Errors and help in the user's language. What no template fits stays in English."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files

from eigenlens.cli.messages.matching import Match, match
from eigenlens.cli.messages.template import Template
from eigenlens.findings import Language, phrases, without_exponent

_EXPONENT = re.compile(r"\de[-+]\d")
_FIELD = re.compile(r"\{(\w+)[^{}]*\}")


def error_in(lang: Language, message: str) -> str:
    if lang == "zh":
        found = match_error(message)
        return found.translation if found else message
    # The templates also tell an English message's numbers from its names.
    if _EXPONENT.search(message) and (found := match_error(message)):
        for number in found.reading.numbers:
            message = message.replace(f" {number}", f" {without_exponent(number)}")
    return message


def help_in_chinese(text: str) -> str:
    found = match(text, _help_templates(), {}, "zh")
    return found.translation if found else text


def match_error(message: str) -> Match | None:
    return match(message, _error_templates(), translations("sources"), "zh")


def topics() -> list[str]:
    """The names of the catalogue's files."""
    names = (file.name for file in (files(__package__) / "zh").iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


@cache
def translations(topic: str) -> dict[str, str]:
    """The Chinese template for each English one of a file."""
    return tomllib.loads((files(__package__) / "zh" / f"{topic}.toml").read_text(encoding="utf-8"))


@cache
def _help_templates() -> list[Template]:
    return _longest_first(translations("help").items())


@cache
def _error_templates() -> list[Template]:
    pairs = [pair for topic in topics() if topic != "help" for pair in translations(topic).items()]
    return _longest_first([*pairs, *_worded_as_findings()])


def _worded_as_findings() -> Iterator[tuple[str, str]]:
    """Some errors take their sentence from `findings.phrase`, which has it in both languages already."""
    chinese = phrases("zh")
    for code, english in phrases("en").items():
        translation = chinese.get(code, "")
        has_same_fields = set(_FIELD.findall(english)) == set(_FIELD.findall(translation))
        if english.endswith(".") and ". " in english and has_same_fields:  # a cause, and a way out
            yield _FIELD.sub(r"{\1:list}", english), _FIELD.sub(r"{\1}", translation)


def _longest_first(pairs: Iterable[tuple[str, str]]) -> list[Template]:
    templates = (Template.parse(english, translation) for english, translation in pairs)
    return sorted(templates, key=lambda template: -template.fixed_length)
