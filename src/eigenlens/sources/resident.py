"""From a table that lies in this process, or on its device, to a source."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import without_alias
from eigenlens.blocks.long_integers import SplitArray
from eigenlens.errors import BadCellError, InputError
from eigenlens.sources.base import Source
from eigenlens.sources.checks import check_layout, parsed_numbers
from eigenlens.sources.memory import DenseSource, SparseSource


def resident_source(data: Any, columns: Sequence[str] | None = None) -> Source:
    """Wrap an array, sparse matrix, frame or tensor without a copy. A frame's `columns` are picked by name."""
    if type(data) not in (np.ndarray, SplitArray):
        if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data):
            check_layout(data.shape, data.dtype)
            return SparseSource(data)
        if is_device_array(data):
            from eigenlens.sources.device import DeviceSource

            return DeviceSource.of(data)
        if hasattr(data, "columns"):
            from eigenlens.sources.frames import frame_source

            if (source := frame_source(data, columns)) is not None:
                return source
        data = _as_array(data)
    check_layout(data.shape, data.dtype)
    return DenseSource(without_alias(data) if data.dtype.kind in "fiub" else parsed_numbers(data))


def is_device_array(array: object) -> bool:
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
