"""Which language to speak."""

import locale
import os
import sys
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import get_args

from eigenlens.findings import Language


def language(chosen: Language | None = None) -> Language:
    """The chosen language, or else Chinese under a Chinese locale and English under any other."""
    if chosen:
        return chosen
    settings = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, settings), None) or _windows_locale()
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


def _windows_locale() -> str:
    """As Windows names it. `locale.getlocale` raises for a name such as zh-CN."""
    return locale.setlocale(locale.LC_CTYPE) if sys.platform == "win32" else ""


def language_of_command(arguments: Sequence[str]) -> Language:
    """The language of a command line, found without the parser, whose own errors and help need it."""
    flags = takewhile(lambda argument: argument != "--", arguments)
    words = [word for flag in flags for word in (flag.split("=", 1) if flag.startswith("--lang=") else [flag])]
    named = {value for flag, value in pairwise(words) if flag == "--lang"}
    return language(next((lang for lang in get_args(Language) if lang in named), None))
