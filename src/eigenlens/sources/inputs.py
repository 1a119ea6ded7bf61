"""From whatever the caller passes to a source, or to an error that says what is wrong with it."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.long_integers import SplitArray
from eigenlens.errors import BadCellError, InputError
from eigenlens.findings import phrase
from eigenlens.sources.base import Source
from eigenlens.sources.memory import DenseSource, SparseSource


class NotANumberError(InputError, TypeError):
    """A cell that is neither a number nor text. scikit-learn's callers expect a TypeError."""


def as_source(data: Any, columns: Sequence[str] | None = None) -> Source:
    """Wrap an array, sparse matrix, frame, tensor or Dask collection without a copy. `columns` are picked by name."""
    if type(data) not in (np.ndarray, SplitArray):
        if isinstance(data, Source):
            return data if columns is None or data.names in (None, list(columns)) else data.with_columns(columns)
        if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data):
            check_layout(data.shape, data.dtype)
            return SparseSource(data)
        if is_dask_collection(data):
            from eigenlens.sources.partitioned import dask_source

            return dask_source(data, columns)
        if is_device_array(data):
            from eigenlens.sources.device import DeviceSource

            return DeviceSource.of(data)
        if hasattr(data, "columns"):
            from eigenlens.sources.frames import frame_source

            if (source := frame_source(data, columns)) is not None:
                return source
        data = _as_array(data)
    check_layout(data.shape, data.dtype)
    return DenseSource(data if data.dtype.kind in "fiub" else parsed_numbers(data))


def require_columns(present: Sequence[str], wanted: Sequence[str]) -> None:
    known = set(present)
    if missing := [name for name in wanted if name not in known]:
        raise InputError(phrase("columns_missing", names=missing))


def is_dask_collection(data: Any) -> bool:
    """Whether it is one of Dask's own. Others, such as xarray's, have the same method whatever they hold."""
    if not hasattr(type(data), "__dask_graph__"):
        return False
    return any(base.__module__.partition(".")[0] == "dask" for base in type(data).__mro__)


def is_device_array(array: Any) -> bool:
    """JAX's arrays cannot be written to and lack float64 by default, so they are copied to the host."""
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack__"):
        return False
    import array_api_compat as compat

    if compat.is_torch_array(array) or compat.is_cupy_array(array):
        return True
    return hasattr(array, "__array_namespace__") and not compat.is_jax_array(array)


def _as_array(data: Any) -> Array:
    if np.ma.is_masked(data) and data.ndim == 2:
        row, column = np.unravel_index(np.ma.getmaskarray(data).argmax(), data.shape)
        raise BadCellError(int(row), int(column), "a masked cell")
    try:
        return np.asarray(data)
    except ValueError as error:
        raise InputError("The rows differ in length. Give every row one value for each column.") from error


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
