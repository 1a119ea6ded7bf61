"""From whatever the caller passes to a source, or to an error that says what is wrong with it."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import BadCellError, InputError
from eigenlens.sources.base import Source
from eigenlens.sources.memory import DenseSource, SparseSource


class NotANumberError(InputError, TypeError):
    """A cell that is neither a number nor text. scikit-learn's callers expect a TypeError."""


def as_source(data: Any, columns: Sequence[str] | None = None) -> Source:
    """Wrap an array, sparse matrix or frame without copying it. A frame's `columns` are picked by name."""
    if type(data) is not np.ndarray:
        if isinstance(data, Source):
            return data
        if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data):
            _check_layout(data)
            return SparseSource(data)
        if hasattr(data, "columns"):
            from eigenlens.sources.frames import frame_source

            if (source := frame_source(data, columns)) is not None:
                return source
        data = _as_array(data)
    _check_layout(data)
    return DenseSource(data if data.dtype.kind in "fiub" else parsed_numbers(data))


def _as_array(data: Any) -> Array:
    if np.ma.is_masked(data) and data.ndim == 2:
        row, column = np.unravel_index(np.ma.getmaskarray(data).argmax(), data.shape)
        raise BadCellError(int(row), int(column), "a masked cell")
    try:
        return np.asarray(data)
    except ValueError as error:
        raise InputError("The rows differ in length. Give every row one value for each column.") from error


def _check_layout(data: Any) -> None:
    shape = data.shape
    if len(shape) != 2:
        raise InputError(
            f"Expected a 2D array with one row for each sample, got {len(shape)}D with shape {shape}. Reshape your "
            "data: reshape(1, -1) for one sample, reshape(-1, 1) for one feature, reshape(len(X), -1) for images."
        )
    if 0 in shape:
        empty = "sample" if shape[0] == 0 else "feature"
        raise InputError(f"Found array with 0 {empty}(s) (shape={shape}) while a minimum of 1 is required.")
    if data.dtype.kind == "c":
        raise InputError("Complex data not supported. Pass the real and imaginary parts as separate columns.")


def parsed_numbers(cells: Array, names: Sequence[Any] | None = None) -> Array:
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
