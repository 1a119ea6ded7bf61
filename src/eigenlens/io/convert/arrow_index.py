"""The index that pandas stores in Arrow and Parquet, as columns of text."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa


class RowCounter(NamedTuple):
    """A RangeIndex, which is stored as its name and bounds alone."""

    name: str
    numbers: range


def row_counter(schema: pa.Schema, n_rows: int) -> RowCounter | None:
    """None if it only counts from 0, or was left in the schema when rows were taken out."""
    for index in _index_entries(schema):
        if isinstance(index, dict) and index.get("kind") == "range":
            name, numbers = index.get("name"), range(index["start"], index["stop"], index["step"])
            if len(numbers) == n_rows and (name is not None or numbers != range(n_rows)):
                return RowCounter("" if name is None else str(name), numbers)
    return None


def stored_levels(schema: pa.Schema) -> list[str]:
    """The columns that hold the index, as far as they can be written as text."""
    stored = [name for name in _index_entries(schema) if isinstance(name, str) and schema.names.count(name) == 1]
    return [name for name in stored if is_flat(schema.field(name).type)]


def index_columns(batch: pa.RecordBatch, counter: RowCounter | None, start: int) -> list[tuple[str, pa.Array]]:
    """The header and cells of the index of a batch that follows `start` rows. Several levels come after their join."""
    if counter:
        numbers = counter.numbers[start : start + batch.num_rows]
        cells = np.arange(numbers.start, numbers.stop, numbers.step, dtype=np.int64)
        column = pa.Array.from_buffers(pa.int64(), len(cells), [None, pa.py_buffer(cells)])
        return [(counter.name, printable(column))]
    levels = [(written_name(name), printable(batch[name])) for name in stored_levels(batch.schema)]
    if len(levels) < 2:
        return levels
    import pyarrow.compute as pc

    texts = [column.cast(pa.string()) for _, column in levels]
    joined = pc.binary_join_element_wise(*texts, " ", null_handling="replace")
    header = " ".join(name for name, _ in levels) if all(name for name, _ in levels) else ""
    return [(header, joined), *((name or f"level_{at}", column) for at, (name, column) in enumerate(levels))]


def written_name(stored_name: str) -> str:
    return "" if stored_name.startswith("__index_level_") else stored_name


def is_flat(kind: pa.DataType) -> bool:
    """Whether a cell of this type is one number, or can be written as text."""
    if pa.types.is_dictionary(kind):
        return is_flat(kind.value_type)
    is_text = pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)
    return is_text or pa.types.is_decimal(kind) or (pa.types.is_primitive(kind) and not pa.types.is_interval(kind))


def printable(column: pa.Array) -> pa.Array:
    """As strings, or as a dictionary."""
    if not pa.types.is_timestamp(column.type):
        return column if pa.types.is_dictionary(column.type) else column.cast(pa.large_string())
    import pyarrow.compute as pc

    return pc.replace_substring_regex(column.cast(pa.large_string()), r"( 00:00:00(\.0+)?|\.0+)$", "")


def _index_entries(schema: pa.Schema) -> list[object]:
    return list((schema.pandas_metadata or {}).get("index_columns", []))
