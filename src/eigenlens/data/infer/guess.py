"""What evidence gives: a guess, which may be in doubt."""

from typing import NamedTuple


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
