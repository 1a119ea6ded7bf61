"""Text shown as it is, never read as markup or a control sequence. Help and errors need this without NumPy."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")
# A word or a Chinese character, with any punctuation that must not end this line or start the next.
_UNBROKEN = re.compile(r"\s*[（“\[]*(?:[^\s\u2e80-\uffef]+|\S)[，。；：、？）”]*")


def printable(text: str) -> str:
    """The text without the control characters that could steer a terminal."""
    return _CONTROL.sub(" ", text)


def wrapped(prose: str, width: int) -> list[str]:
    """The lines of a paragraph. rich and `textwrap` break only at spaces, which Chinese does not have."""
    from rich.cells import cell_len

    lines = [""]
    for piece in _UNBROKEN.findall(printable(prose)):
        if lines[-1] and cell_len(lines[-1] + piece) > width:
            lines.append(piece.lstrip())
        else:
            lines[-1] += piece
    return lines


def plain_console() -> "Console":
    from rich.console import Console

    class PlainConsole(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # rich would end the process as a failure

    return PlainConsole(markup=False, highlight=False, emoji=False)
