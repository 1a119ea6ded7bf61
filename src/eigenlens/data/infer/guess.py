"""What evidence gives: a guess, which may be in doubt."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

# What every shell leaves alone inside double quotes, which unlike single ones also work on Windows.
_SAFE_IN_DOUBLE_QUOTES = re.compile(r'[^"$`\\!]*')
_NEEDS_NO_QUOTES = re.compile(r"[\w.,:/=+-]+")


class Guess(NamedTuple):
    """That a column is no measurement. `reason` ends the code of the finding that says why."""

    reason: str
    is_clear: bool = True
    is_aside: bool = True  # False where it is safer to fit the column all the same


def clearly(reason: str) -> Guess:
    return Guess(reason)


def probably(reason: str) -> Guess:
    return Guess(reason, is_clear=False)


def possibly(reason: str) -> Guess:
    return Guess(reason, is_clear=False, is_aside=False)


class Doubt(NamedTuple):
    """Columns with one unclear guess. It becomes a question if the other reading would change the result."""

    guess: Guess
    names: tuple[str, ...]


def to_paste(flag: str, names: Sequence[str]) -> str:
    """An option as it is typed on a command line."""
    values = names if any(re.search("[,，、]", name) for name in names) else [",".join(names)]
    return " ".join(f"{flag}{'=' if value.startswith('-') else ' '}{_quoted(value)}" for value in values)


def _quoted(value: str) -> str:
    if _NEEDS_NO_QUOTES.fullmatch(value):
        return value
    return f'"{value}"' if _SAFE_IN_DOUBLE_QUOTES.fullmatch(value) else shlex.quote(value)
