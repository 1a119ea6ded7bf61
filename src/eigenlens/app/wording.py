"""The page's words. They are kept apart from the findings', so that no other command has to load them."""

import tomllib
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from eigenlens.findings import Language


class Translator(NamedTuple):
    """The command's translations, which belong to a later layer."""

    error_in: Callable[[Language, str], str]
    help_in_chinese: Callable[[str], str]

    def help_in(self, lang: Language, text: str) -> str:
        return self.help_in_chinese(text) if lang == "zh" else text


@cache
def words(lang: Language) -> dict[str, str]:
    return tomllib.loads((files(__package__) / "words" / f"{lang}.toml").read_text(encoding="utf-8"))
