"""Users' text made safe for a terminal. The command's errors need it before NumPy is loaded."""

import re

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


def printable(text: str) -> str:
    """The text without the control characters that could steer a terminal."""
    return _CONTROL.sub(" ", text)
