"""pandas, Polars and Arrow frames, read through narwhals."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64, without_alias
from eigenlens.blocks.columns import SeparateColumns, exact_columns
from eigenlens.errors import BadCellError, InputError
from eigenlens.sources.base import Source
from eigenlens.sources.checks import check_layout, parsed_numbers, require_columns
from eigenlens.sources.memory import DenseSource

if TYPE_CHECKING:
    import pandas as pd

# A shorter or smaller frame is copied into one array: reading it column by column would cost more than the copy.
ROWS_READ_IN_PLACE, CELLS_READ_IN_PLACE = 4_000, 1_000_000
PAST_NUMPY = nw.Int128, nw.UInt128


def frame_source(data: Any, wanted: Sequence[str] | None) -> Source | None:
    """None if `data` is not a frame."""
    is_pandas = nw.dependencies.is_pandas_dataframe(data)
    try:
        frame = data if is_pandas else nw.from_native(data, pass_through=True)
    except nw.exceptions.DuplicateError:
        raise InputError("Column names repeat in this table. Give each column a name of its own.") from None
    if isinstance(frame, nw.LazyFrame):
        raise InputError("This frame is lazy. Collect it first, or pass its file to eigenlens.scan.")
    if not (is_pandas or isinstance(frame, nw.DataFrame)):
        return None
    labels = frame.columns.tolist() if is_pandas else frame.columns
    names = labels if all(isinstance(label, str) for label in labels) else None
    if names and wanted is not None and names != list(wanted):
        names = _matched(names, list(wanted))
        frame = frame[names] if is_pandas else frame.select(nw.col(names))
    check_layout(frame.shape, FLOAT64)
    source = DenseSource(_pandas_values(frame) if is_pandas else _other_values(frame))
    source.names = names
    return source


def _reads_in_place(n: int, p: int) -> bool:
    return n >= max(p, ROWS_READ_IN_PLACE) and n * p >= CELLS_READ_IN_PLACE


def _matched(names: list[str], wanted: list[str]) -> list[str]:
    require_columns(names, wanted)
    if len(set(names)) < len(names) or len(set(wanted)) < len(wanted):
        raise InputError("Column names repeat, so they cannot be matched. Put the columns in the order used in fit.")
    return wanted


def _pandas_values(frame: "pd.DataFrame") -> Array | SeparateColumns:
    dtypes = set(frame.dtypes)
    if len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), np.dtype) and dtype.kind in "fiub":
        ends = [frame.iloc[:, end].to_numpy() for end in (0, -1)] if _reads_in_place(*frame.shape) else []
        if not ends or (ends[0].base is not None and ends[0].base is ends[1].base):  # one array already
            return without_alias(frame.to_numpy())
    columns = (column for _, column in frame.items())
    return _joined([_numbers(nw.from_native(column, series_only=True)) for column in columns])


def _other_values(frame: nw.DataFrame) -> Array | SeparateColumns:
    native, schema = frame.to_native(), frame.schema
    if not all(dtype.is_float() or (dtype.is_integer() and dtype not in PAST_NUMPY) for dtype in schema.values()):
        return _joined(list(map(_numbers, frame.iter_columns())))
    if not _reads_in_place(*frame.shape) and all(dtype.is_float() for dtype in schema.values()):
        return frame.to_numpy()
    return _joined([native[name].to_numpy() for name in schema])  # wrapping a column takes ten times as long


def _numbers(column: nw.Series) -> Array:
    dtype = column.dtype
    if dtype.is_temporal():
        raise InputError(f"Column {column.name!r} holds dates or times. Drop it, or convert it to a number.")
    values = (column.cast(nw.Float64) if dtype in PAST_NUMPY else column).to_numpy()
    if values.dtype.kind in "fiub":
        return without_alias(values)
    if column.null_count():
        raise BadCellError(int(column.is_null().to_numpy().argmax()), column.name, "NaN")
    return parsed_numbers(values[:, None], [column.name])[:, 0]


def _joined(columns: list[Array]) -> Array | SeparateColumns:
    joined = exact_columns(columns, np.result_type(*{column.dtype for column in columns}))
    return joined if _reads_in_place(*joined.shape) else joined[:]
