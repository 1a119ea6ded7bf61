"""A Parquet file, in pieces of rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from eigenlens.arrays import Array
from eigenlens.blocks.base import result_dtype
from eigenlens.blocks.long_columns import exact_columns
from eigenlens.blocks.long_integers import is_long, with_last_digits
from eigenlens.io.byte_stream import damage_reported
from eigenlens.io.formats.arrow import arrow_batches, numbers_of_batch
from eigenlens.io.reader import HEAD_ROWS, Held, ScannedFile
from eigenlens.io.table import Table, text_array
from eigenlens.options import FileOptions
from eigenlens.sources.capacity import affordable_lanes
from eigenlens.sources.stream import Piece
from eigenlens.threads import even_ranges, in_parallel, thread_count

# A row group of up to this many pieces is read as one, by the thread or worker that sweeps it.
GROUP_ALLOWANCE = 2
# Measured: reading page by page holds up to 3 MB of pages and dictionary for each column. With many columns it takes
# less to read one column at a time, a slab of its rows at a time, although each slab decodes the earlier ones again.
FEW_COLUMNS = 64
SLAB_ROWS, MOST_SLABS = 2**17, 8
PAGE_BUFFER = 2**16
# Arrow decodes this many cells at a time, so that it reuses a few buffers that are still in cache when they are copied.
DECODED_CELLS = 2**17


class ParquetFile(ScannedFile):
    rows: int

    def __init__(self, path: Path, options: FileOptions) -> None:
        super().__init__(path, options)
        with _opened(self.path, self.source) as file:
            self._metadata, schema, self.rows = file.metadata, file.schema_arrow, file.metadata.num_rows
            head = [_first_row(file)] if self.rows else []
            self.blank = replace(next(arrow_batches(head, self.source)), format="parquet")
        self.cells, self.dtype = self.rows * len(self.blank.names), result_dtype(self.blank.numbers.dtype)
        index = [name for name in (schema.pandas_metadata or {}).get("index_columns", []) if name in schema.names]
        self.row_names = frozenset(self.blank.names[: len(index)])
        # These are read straight from Arrow's buffers, which keeps every digit of a 64-bit integer.
        self._plain = {field.name: np.dtype(field.type.to_pandas_dtype()) for field in schema if _is_plain(field.type)}
        if not self._plain.keys() >= self.blank.slots.keys() - self.row_names:  # vectors, decimals or repeated names
            self._plain = {}

    @property
    def numeric(self) -> list[str]:
        return [name for name in self.blank.names if name in self._plain or name in self.blank.slots]

    def dtype_of(self, names: Sequence[str]) -> np.dtype:
        if not self._are_plain(names):
            return self.dtype
        return result_dtype(np.result_type(*{self._plain[name] for name in names}))

    def pieces(self, names: Sequence[str], size: int) -> Iterator[Piece]:
        """The readers take a column of long integers for ids. Here it is a number, and keeps its last digits."""
        if not self._are_plain(names):
            yield from self._pieces_of_tables(names, size)
            return
        dtype = self.dtype_of(names)
        height, names = max(size // (len(names) * dtype.itemsize), 1), list(names)
        for groups, rows in self._runs_of_groups(height):
            if rows <= GROUP_ALLOWANCE * height:
                yield Piece(rows, partial(_row_groups, self.path, _Footer(self._metadata), groups, names, dtype))
            elif rows <= SLAB_ROWS * (MOST_SLABS if len(names) > FEW_COLUMNS else 1):
                for slab in even_ranges(rows, -(-rows // SLAB_ROWS)):
                    parts = self._column_by_column(groups, slab, names, dtype, height)
                    while parts:
                        yield Piece(len(parts[0]), Held(parts.pop(0)))
            else:
                for batch in self._batches(groups, names, height):
                    yield Piece(batch.num_rows, Held(exact_columns([_numbers(batch[name]) for name in names], dtype)))

    def tables(self, size: int) -> Iterator[Table]:
        height = max(size // (16 * len(self.blank.names)), 1)
        batches = (batch for groups, _ in self._runs_of_groups(height) for batch in self._batches(groups, None, height))
        return (replace(table, format="parquet") for table in arrow_batches(batches, self.source))

    def head(self) -> Table:
        with _opened(self.path, self.source, self._metadata) as file:
            names = [field.name for field in file.schema_arrow if "string" in str(field.type)]
            texts = next(arrow_batches(file.iter_batches(HEAD_ROWS, None, names), self.source)).texts if names else {}
        return replace(self.blank, texts={name: texts.get(name, text_array(())) for name in self.blank.texts})

    def _are_plain(self, names: Sequence[str]) -> bool:
        return all(name in self._plain for name in names)

    def _column_by_column(
        self, groups: list[int], slab: slice, names: list[str], dtype: np.dtype, height: int
    ) -> list[Array]:
        """The slab's rows as separate pieces, each of which is freed once it has been swept."""
        rows = slab.stop - slab.start
        starts = range(0, rows, height)
        parts = [np.empty((min(height, rows - start), len(names)), dtype, "F") for start in starts]
        long: dict[int, Array] = {}

        def fill(columns: slice) -> None:
            with _opened(self.path, self.source, self._metadata) as file:
                for at in range(columns.start, columns.stop):
                    head = next(file.iter_batches(slab.stop, groups, [names[at]], use_threads=False))
                    values = _numbers(head[names[at]].slice(slab.start))
                    for start, part in zip(starts, parts, strict=True):
                        part[:, at] = values[start : start + height]
                    if is_long(values):
                        long[at] = values.copy()  # a view would hold the earlier slabs' rows too

        # Each thread decodes a column from the top of its row groups, and converts it.
        lanes = affordable_lanes(thread_count(), lane_bytes=16 * slab.stop, table_bytes=8 * rows * len(names))
        in_parallel(fill, even_ranges(len(names), lanes))
        return [
            with_last_digits(part, {at: values[start : start + height] for at, values in long.items()})
            for start, part in zip(starts, parts, strict=True)
        ]

    def _batches(self, groups: list[int], names: list[str] | None, height: int) -> Iterator[pa.RecordBatch]:
        with _opened(self.path, self.source, self._metadata) as file:
            yield from file.iter_batches(height, groups, names)

    def _runs_of_groups(self, height: int) -> Iterator[tuple[list[int], int]]:
        """Consecutive row groups, and their rows: as many as make a piece."""
        groups: list[int] = []
        rows = 0
        for group in range(self._metadata.num_row_groups):
            more = self._metadata.row_group(group).num_rows
            if groups and rows + more > height:
                yield groups, rows
                groups, rows = [], 0
            groups.append(group)
            rows += more
        if groups:
            yield groups, rows


class _Footer:
    """A file's parsed metadata, which threads share. Another process parses its own, as that is less to send."""

    def __init__(self, metadata: Any = None) -> None:
        self.metadata = metadata

    def __reduce__(self) -> Any:
        return _Footer, ()


@contextmanager
def _opened(path: Path, source: str, metadata: Any = None) -> Iterator[Any]:
    with (
        damage_reported(source, "Parquet"),
        pyarrow.parquet.ParquetFile(path, metadata=metadata, buffer_size=PAGE_BUFFER, pre_buffer=False) as file,
    ):
        yield file


def _is_plain(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)


def _first_row(file: Any) -> pa.RecordBatch:
    """Enough to tell the columns. Only a list's length and a long integer's size have to be read."""
    schema = file.schema_arrow
    cells = [
        next(file.iter_batches(1, columns=[field.name])).column(0)
        if field.type in (pa.int64(), pa.uint64()) or pa.types.is_nested(field.type)
        else pa.nulls(1, field.type)
        for field in schema
    ]
    return pa.RecordBatch.from_arrays(cells, schema=schema)


def _row_groups(path: Path, footer: _Footer, groups: list[int], names: list[str], dtype: np.dtype) -> Array:
    with _opened(path, str(path), footer.metadata) as file:
        rows = sum(file.metadata.row_group(group).num_rows for group in groups)
        values = np.empty((rows, len(names)), dtype, "F")
        long: dict[int, Array] = {}
        step = max(DECODED_CELLS // max(rows, 1), 1)
        for first in range(0, len(names), step):
            table = file.read_row_groups(groups, names[first : first + step], use_threads=False)
            for at, name in enumerate(names[first : first + step], first):
                values[:, at] = column = _numbers(_whole(table[name]))
                if is_long(column):
                    long[at] = column
    return with_last_digits(values, long)


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _numbers(column: pa.Array) -> Array:
    """With NaN for null."""
    if column.null_count or pa.types.is_boolean(column.type):
        return numbers_of_batch(pa.RecordBatch.from_arrays([column.cast(pa.float64(), safe=False)], ["cell"]))[:, 0]
    dtype = np.dtype(column.type.to_pandas_dtype())
    return np.frombuffer(column.buffers()[1], dtype, len(column), column.offset * dtype.itemsize)
