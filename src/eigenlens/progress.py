"""How long work says where it is."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, code: str, done: float = 0, total: float | None = None) -> None:
        """The step worded by the phrase `code` has got this far."""


def silent(code: str, done: float = 0, total: float | None = None) -> None:
    """Show nothing."""
