"""Errors that the user can fix. Each message gives the place, the cause and the way out."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """Bad data, a bad file or a bad option. The command prints the message and exits with status 2."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'{purpose} needs {module}. In the eigenlens folder, run: pip install ".[{extra}]"'
        ) from error
