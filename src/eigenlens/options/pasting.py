"""Words as they are typed on a command line, on Windows too."""

import re
import shlex
from collections.abc import Iterable, Sequence

# What every shell leaves alone inside double quotes, which unlike single ones also work on Windows.
_SAFE_IN_DOUBLE_QUOTES = re.compile(r'[^"$`\\!]*')
_NEEDS_NO_QUOTES = re.compile(r"[\w.,:/=+-]+")


def typed(words: Iterable[str]) -> str:
    return " ".join(map(_quoted, words))


def to_paste(flag: str, names: Sequence[str]) -> str:
    """An option with its names, which share one flag unless a comma would split them."""
    values = names if any(re.search("[,，、]", name) for name in names) else [",".join(names)]
    return " ".join(f"{flag}{'=' if value.startswith('-') else ' '}{_quoted(value)}" for value in values)


def _quoted(value: str) -> str:
    if _NEEDS_NO_QUOTES.fullmatch(value):
        return value
    return f'"{value}"' if _SAFE_IN_DOUBLE_QUOTES.fullmatch(value) else shlex.quote(value)
