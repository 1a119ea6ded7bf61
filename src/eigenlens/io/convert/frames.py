"""Data frames. pandas is read directly, as its columns may be of mixed types; the others come through Arrow."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.io.cells import LARGEST_EXACT, clean_text, moment_texts, number_text
from eigenlens.io.table import Table, column_names, concatenate, text_array, uneven_vectors

if TYPE_CHECKING:
    from pandas import DataFrame, Index, Series

_LONG_COLUMN = 10_000  # rows that repay a call to pandas for each column


def frame_table(data: Any, source: str) -> Table | None:
    """None if `data` is not a frame."""
    import narwhals as nw

    if nw.dependencies.is_pandas_dataframe(data):
        return pandas_table(data, source)
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return None
    if frame.implementation.is_pandas():
        return pandas_table(frame.to_native(), source)
    from eigenlens.io.convert.arrow import arrow_batches
    from eigenlens.io.convert.arrow_index import row_counter

    stored = frame.to_arrow()
    table = concatenate(arrow_batches(stored.to_batches(), source, row_counter(stored.schema, stored.num_rows)))
    return replace(table, format="frame")


def pandas_table(frame: DataFrame, source: str) -> Table:
    """The index is the first column, unless it only counts the rows."""
    dtypes = frame.dtypes.tolist()  # asked for once, as pandas takes longer over it than over a small table's cells
    if any(_may_hold_numbers(frame, at) for at, dtype in enumerate(dtypes) if dtype.kind == "O"):
        frame = _with_objects_typed(_with_vectors_spread(frame, source))
        dtypes = frame.dtypes.tolist()
    index_header = _index_header(frame.index)
    names, unnamed, findings = column_names(index_header + [_as_text(name) for name in frame.columns], source)
    columns, is_numeric = names[len(index_header) :], _are_numbers(frame, dtypes)
    texts = {names[0]: _texts(frame.index.to_flat_index())} if index_header else {}
    texts |= {columns[at]: _texts(frame.iloc[:, at]) for at in np.flatnonzero(~is_numeric)}
    is_single = max((dtype.itemsize for dtype in dtypes if dtype.kind == "f"), default=8) <= 4
    numbers = _numbers(frame, np.flatnonzero(is_numeric), np.float32 if is_single else np.float64)
    rounded = [at for at in np.flatnonzero(is_numeric) if is_single and dtypes[at].kind != "f"]
    integers = {columns[at]: frame.iloc[:, at].to_numpy(np.float64, na_value=np.nan) for at in rounded}
    return Table(
        source,
        names,
        numbers,
        texts,
        integers=integers,
        index_name=names[0] if index_header else None,
        unnamed=unnamed,
        format="frame",
        owns_numbers=False,
        findings=tuple(findings),
    )


def _may_hold_numbers(frame: DataFrame, column: int) -> bool:
    return len(frame) > 0 and not isinstance(frame.iat[0, column], str)


def _with_objects_typed(frame: DataFrame) -> DataFrame:
    """Transposing a frame, or dropping its text rows, leaves numbers held as objects."""
    objects = frame.iloc[:, np.flatnonzero(frame.dtypes == "object")]
    return frame.infer_objects() if (objects.infer_objects().dtypes != "object").any() else frame


def _index_header(index: Index) -> list[str]:
    """The cell that heads the index, or none if it only counts the rows."""
    if index.name is not None:
        return [str(index.name)]
    is_counter = index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))
    return [] if is_counter else [""]


def _are_numbers(frame: DataFrame, dtypes: list[Any]) -> Array:
    """For each column. Integers too long for a float are ids."""
    is_numeric = np.array([dtype.kind in "iuf" for dtype in dtypes], bool)  # a category's kind is "O"
    long = [at for at, dtype in enumerate(dtypes) if dtype.kind in "iu" and dtype in (np.int64, np.uint64)]
    if long and len(frame):
        is_numeric[long] = np.abs(frame.iloc[:1, long].to_numpy(np.float64)[0]) < LARGEST_EXACT
    return is_numeric


def _numbers(frame: DataFrame, columns: Array, kind: type) -> Array:
    """Pandas copies columns that are picked by a list, but not a slice of them."""
    is_slice = len(columns) and columns[-1] - columns[0] + 1 == len(columns)
    if not is_slice and len(frame) > _LONG_COLUMN:
        numbers: Array = np.empty((len(frame), len(columns)), kind, "F")
        for slot, column in enumerate(columns.tolist()):
            numbers[:, slot] = frame.iloc[:, column].to_numpy(kind, na_value=np.nan)
        return numbers
    numeric = frame.iloc[:, slice(columns[0], columns[-1] + 1) if is_slice else columns]
    is_plain = all(isinstance(dtype, np.dtype) for dtype in set(numeric.dtypes))
    return numeric.to_numpy(kind) if is_plain else numeric.to_numpy(kind, na_value=np.nan)


def _with_vectors_spread(frame: DataFrame, source: str) -> DataFrame:
    """A column of vectors becomes a column for each entry, as it does in Arrow."""
    objects = np.flatnonzero((frame.dtypes == "object").to_numpy()) if len(frame) else ()
    firsts = {int(at): frame.iat[0, at] for at in objects}
    vectors = [
        at
        for at, first in firsts.items()
        if isinstance(first, list | np.ndarray) and len(first) and isinstance(first[0], float | np.floating)
    ]
    for at in reversed(vectors):
        import pandas as pd  # Already loaded, as this is its frame.

        try:
            entries = np.stack(frame.iloc[:, at].tolist())
        except ValueError as error:
            raise uneven_vectors(source) from error
        spread = pd.DataFrame(entries, frame.index).add_prefix(f"{frame.columns[at]}_")
        frame = pd.concat([frame.iloc[:, :at], spread, frame.iloc[:, at + 1 :]], axis=1)
    return frame


def _texts(column: Series | Index) -> Array:
    try:
        codes, levels = column.factorize()
    except TypeError:  # Lists and arrays have no hash.
        codes, levels = column.astype(str).factorize()
    return text_array([*_level_texts(levels), ""])[codes]


def _level_texts(levels: Index) -> Iterable[str]:
    """NumPy writes times far faster than pandas, but knows no zones and pads fractions differently."""
    if isinstance(levels.dtype, np.dtype) and levels.dtype.kind == "M":
        seconds = levels.to_numpy().astype("datetime64[s]")
        if (seconds == levels.to_numpy()).all():
            return moment_texts(seconds)
    return map(_as_text, levels.tolist())


def _as_text(value: object) -> str:
    if isinstance(value, tuple):
        return " ".join(filter(None, map(_as_text, value)))
    return number_text(value) if isinstance(value, float) else clean_text(str(value)).removesuffix(" 00:00:00")
