"""What a table must be like to become a source, and the errors that say so."""

from collections.abc import Sequence

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import phrase


class NotANumberError(InputError, TypeError):
    """A cell that is neither a number nor text. scikit-learn's callers expect a TypeError."""


def require_columns(present: Sequence[str], wanted: Sequence[str]) -> None:
    known = set(present)
    if missing := [name for name in wanted if name not in known]:
        raise InputError(phrase("columns_missing", names=missing))


def check_layout(shape: tuple[int, ...], dtype: np.dtype) -> None:
    if len(shape) != 2:
        raise InputError(
            f"Expected a 2D array with one row for each sample, got {len(shape)}D with shape {shape}. Reshape your "
            "data: reshape(1, -1) for one sample, reshape(-1, 1) for one feature, reshape(len(X), -1) for images."
        )
    if 0 in shape:
        empty = "sample" if shape[0] == 0 else "feature"
        raise InputError(f"Found array with 0 {empty}(s) (shape={shape}) while a minimum of 1 is required.")
    if dtype.kind == "c":
        raise InputError("Complex data not supported. Pass the real and imaginary parts as separate columns.")


def parsed_numbers(cells: Array, names: Sequence[object] | None = None) -> Array:
    """An array of objects or text as float64."""
    if cells.dtype.kind not in "OUST":
        raise InputError(f"The data holds {cells.dtype}, not numbers. Convert it to numbers first.")
    try:
        return cells.astype(np.float64)
    except (TypeError, ValueError):
        for (row, column), cell in np.ndenumerate(cells):
            try:
                float(np.nan if cell is None else cell)
            except (TypeError, ValueError) as error:
                place = f"Row {row}, column {names[column] if names else column!r} (counting from 0)"
                kind = NotANumberError if isinstance(error, TypeError) else InputError
                raise kind(
                    f"{place} is not a number: {error}. Drop or encode that column, or use eigenlens.analyze, "
                    "which treats text as labels."
                ) from None
        raise
