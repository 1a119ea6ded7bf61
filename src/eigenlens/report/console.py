"""Text shown as it is, never read as markup or a control sequence. Help and errors need this without NumPy."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


def printable(text: str) -> str:
    """The text without the control characters that could steer a terminal."""
    return _CONTROL.sub(" ", text)


def plain_console() -> "Console":
    from rich.console import Console

    class PlainConsole(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # rich would end the process as a failure

    return PlainConsole(markup=False, highlight=False, emoji=False)
