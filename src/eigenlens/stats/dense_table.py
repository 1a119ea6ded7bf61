"""Tables in and out for the methods that need every cell at hand, and may accept missing ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import BadCellError, InputError
from eigenlens.sources.base import T
from eigenlens.sources.host import on_host
from eigenlens.sources.inputs import as_source
from eigenlens.sources.memory import DenseSource


def dense_table(data: object, purpose: str, *, n_features: int | None = None, gaps: bool = True) -> Array:
    """An array or frame as a 2D array, not copied if it is one. With `gaps`, missing cells are allowed, as NaN."""
    source = on_host(as_source(masked_as_nan(data)))
    if not isinstance(source, DenseSource):
        raise InputError(
            f"{purpose} needs a dense table in memory, not a sparse one. "
            "Keep the features that matter and convert it, for example with toarray()."
        )
    table = source.values[:]
    if n_features not in (None, table.shape[1]):
        raise InputError(f"The data has {table.shape[1]} columns, but the model was fitted to {n_features}.")
    is_bad = np.isinf(table) if gaps else ~np.isfinite(table)
    if is_bad.any():
        row, column = map(int, np.unravel_index(is_bad.argmax(), table.shape))
        found = "NaN" if np.isnan(table[row, column]) else "infinity"
        raise BadCellError(row, source.names[column] if source.names else column, found)
    return table


def masked_as_nan(data: T) -> T | Array:
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        return np.ma.filled(data.astype(np.promote_types(data.dtype, np.float32)), np.nan)
    return data


def shaped_like(data: Any, values: Array, names: Sequence[str] | None = None) -> Any:
    """`values` as a frame of the same library and index as `data`, if that is a frame."""
    if not hasattr(data, "columns"):
        return values
    import narwhals as nw

    if nw.dependencies.is_pandas_dataframe(data):
        return type(data)(values, index=data.index, columns=data.columns if names is None else names)
    frame = nw.from_native(data, eager_only=True)
    return nw.from_numpy(values, schema=list(names or frame.columns), backend=frame.implementation).to_native()
