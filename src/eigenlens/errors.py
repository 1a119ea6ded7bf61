"""Errors that the user can fix. Each message gives the place, the cause and the way out."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """Bad data, a bad file or a bad option. The command prints the message and exits with status 2.

    Parameters
    ----------
    *args
        The message, which gives the place, the cause and the way out.

    Attributes
    ----------
    args
        As for any exception.

    Examples
    --------
    >>> import eigenlens
    >>> try:
    ...     eigenlens.analyze(eigenlens.example_path(), scale="huge")
    ... except eigenlens.InputError as error:
    ...     print(error)
    --scale is 'huge'. Choose one of auto, none, unit, pareto.
    """


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(f'{purpose} needs {module}. In the eigenlens folder, run: pip install ".[{extra}]"') from error


class BadCellError(InputError):
    """A cell that holds no finite number. Rows and columns count from 0."""

    def __init__(self, row: int, column: int | str, found: str) -> None:
        super().__init__(row, column, found)
        self.row, self.column, self.found = row, column, found

    def __str__(self) -> str:
        way_out = (
            "Replace it with a finite number, or drop the row."
            if self.found == "infinity"
            else "Drop or fill the missing values, or use eigenlens.ProbabilisticPCA, which models them."
        )
        return f"The data contains {self.found} at row {self.row}, column {self.column!r} (counting from 0). {way_out}"
