"""Arrow data. Arrow's own conversions to NumPy import pandas, so these go through its buffers."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.io.cells import LARGEST_EXACT, clean_texts
from eigenlens.io.convert.arrow_index import RowCounter, index_columns, is_flat, printable, stored_levels, written_name
from eigenlens.io.table import Table, about, column_names, no_rows, text_array, uneven_vectors


def numbers_of_batch(batch: pa.RecordBatch) -> Array:
    """Columns of one float type as a row-major array, with NaN for null."""
    if not batch.num_columns or not batch.num_rows:
        return np.empty((batch.num_rows, batch.num_columns))
    return batch.to_tensor(null_to_nan=True, row_major=True).to_numpy()


def numbers_of_array(column: pa.Array) -> Array:
    return numbers_of_batch(pa.RecordBatch.from_arrays([column], ["column"])).ravel()


def texts_of_array(column: pa.Array) -> Array:
    if not pa.types.is_dictionary(column.type):
        column = column.dictionary_encode()
    levels = column.dictionary
    if not (pa.types.is_string(levels.type) or pa.types.is_large_string(levels.type)):
        levels = levels.cast(pa.large_string())
    texts = text_array([*clean_texts([level or "" for level in levels.to_pylist()]), ""])
    codes = numbers_of_array(column.indices)
    return texts[np.nan_to_num(codes, nan=-1).astype(np.intp)]


def arrow_batches(batches: Iterable[pa.RecordBatch], source: str, counter: RowCounter | None = None) -> Iterator[Table]:
    """A table for each batch that has rows. The first batch settles the columns. `counter` numbers their rows."""
    blank, start = None, 0
    for batch in batches:
        if not batch.num_rows:
            continue
        index = index_columns(batch, counter, start)
        header, columns, findings = _flat_columns(batch, source)
        header, columns = [name for name, _ in index] + header, [column for _, column in index] + columns
        blank = blank or _with_index(_blank_table(header, columns, source, findings), len(index))
        if len(columns) != len(blank.names):
            raise uneven_vectors(source)
        yield _filled(blank, dict(zip(blank.names, columns, strict=True)), batch.num_rows)
        start += batch.num_rows
    if blank is None:
        raise no_rows(source)


def _with_index(blank: Table, n_columns: int) -> Table:
    """The first of these columns names the rows, and any others are the levels that it joins."""
    return (
        replace(blank, index_name=blank.names[0], categories=frozenset(blank.names[1:n_columns]))
        if n_columns
        else blank
    )


def _blank_table(header: list[str], columns: list[pa.Array], source: str, findings: list[Finding]) -> Table:
    names, unnamed, on_names = column_names(header, source)
    texts = {name: text_array(()) for name, column in zip(names, columns, strict=True) if not _is_numbers(column)}
    fractional = {
        column.type for column in columns if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)
    }
    dtype = np.float32 if fractional and fractional <= {pa.float16(), pa.float32()} else np.float64
    numbers = np.empty((0, len(names) - len(texts)), dtype)
    return Table(source, names, numbers, texts, unnamed=unnamed, findings=(*findings, *on_names))


def _filled(blank: Table, columns: dict[str, pa.Array], n_rows: int) -> Table:
    kind = pa.from_numpy_dtype(blank.numbers.dtype)
    stored = {name: columns[name] for name in blank.slots}
    floats = [column if column.type == kind else column.cast(kind, safe=False) for column in stored.values()]
    rounded = [name for name, column in stored.items() if kind == pa.float32() and pa.types.is_integer(column.type)]
    return replace(
        blank,
        numbers=numbers_of_batch(pa.RecordBatch.from_arrays(floats, list(stored))) if floats else np.empty((n_rows, 0)),
        texts={name: texts_of_array(printable(columns[name])) for name in blank.texts},
        integers={name: numbers_of_array(stored[name]).astype(np.float64) for name in rounded},
    )


def _is_numbers(column: pa.Array) -> bool:
    kind = column.type
    if pa.types.is_integer(kind) and kind.bit_width == 64:
        first = column.slice(0, 1).to_pylist()[0]
        return first is None or abs(first) < LARGEST_EXACT
    return (
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind)
    )


def _flat_columns(batch: pa.RecordBatch, source: str) -> tuple[list[str], list[pa.Array], list[Finding]]:
    """All but the index. A column of vectors becomes a column for each entry."""
    index = stored_levels(batch.schema)
    header, columns, nested, unusable = [], [], [], []
    for name, stored in zip(batch.schema.names, batch.columns, strict=True):
        if name in index:
            continue
        column = stored.storage if isinstance(stored, pa.FixedShapeTensorArray) else stored
        kind = column.type
        is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
        if is_list and pa.types.is_floating(kind.value_type):
            entries = _entries(column, source)
            header += [f"{name}_{number}" for number in range(len(entries))]
            columns += entries
        elif is_flat(kind):
            header.append(written_name(name))
            columns.append(column)
        elif pa.types.is_nested(kind) or "binary" in str(kind):
            nested.append(name)
        else:
            unusable.append(f"{name} ({getattr(kind, 'extension_name', kind)})")
    left_out = {"read_nested_columns": nested, "read_unusable_columns": unusable}
    return header, columns, [Finding(code, about(names)) for code, names in left_out.items() if names]


def _entries(vectors: pa.Array, source: str) -> list[pa.Array]:
    if vectors.null_count or len(vectors.value_lengths().unique()) != 1:
        raise uneven_vectors(source)
    flat = numbers_of_array(vectors.flatten())
    entries = np.ascontiguousarray(flat.reshape(len(vectors), len(flat) // len(vectors)).T)
    kind = pa.from_numpy_dtype(entries.dtype)
    return [pa.Array.from_buffers(kind, len(entry), [None, pa.py_buffer(entry)]) for entry in entries]
