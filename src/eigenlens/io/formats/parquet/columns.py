"""A Parquet file through Arrow: its record batches, and its plain columns of numbers straight from their buffers."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.blocks.columns import exact_columns
from eigenlens.blocks.long_integers import is_long, with_last_digits
from eigenlens.io.convert.arrow import numbers_of_array
from eigenlens.io.convert.arrow_index import RowCounter, is_flat, row_counter
from eigenlens.io.file import File, damage_reported
from eigenlens.io.pieces import held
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


class StoredColumns:
    """Threads share the file's parsed footer. Another process parses its own, as that is less to send."""

    def __init__(self, file: File) -> None:
        self.file = file

    def __reduce__(self) -> tuple[type, tuple[File]]:
        return StoredColumns, (self.file,)

    @cached_property
    def footer(self) -> pq.FileMetaData:
        with damage_reported(self.file.source, "Parquet"):
            return pq.read_metadata(self.file.seekable())

    @cached_property
    def schema(self) -> pa.Schema:
        with self.open() as parquet:
            return parquet.schema_arrow

    @contextmanager
    def open(self) -> Iterator[pq.ParquetFile]:
        with (
            damage_reported(self.file.source, "Parquet"),
            pq.ParquetFile(
                self.file.seekable(), metadata=self.footer, buffer_size=PAGE_BUFFER, pre_buffer=False
            ) as parquet,
        ):
            yield parquet

    def row_counter(self) -> RowCounter | None:
        return row_counter(self.schema, self.footer.num_rows)

    def text_columns(self) -> list[str]:
        return [field.name for field in self.schema if "string" in str(field.type) and is_flat(field.type)]

    def plain_dtypes(self) -> dict[str, np.dtype]:
        """Of the columns that `pieces` can give."""
        return {field.name: _dtype_of(field.type) for field in self.schema if _is_plain(field.type)}

    def first_row(self) -> pa.RecordBatch:
        """Enough to tell the columns. Only a list's length and a long integer's size have to be read."""
        with self.open() as parquet:
            cells = [
                next(parquet.iter_batches(1, columns=[field.name])).column(0)
                if field.type in (pa.int64(), pa.uint64()) or not is_flat(field.type)
                else pa.nulls(1, field.type)
                for field in self.schema
            ]
            return pa.RecordBatch.from_arrays(cells, schema=self.schema)

    def batches(
        self, height: int, groups: list[int] | None = None, names: list[str] | None = None
    ) -> Iterator[pa.RecordBatch]:
        """Of these row groups and columns, or of all."""
        with self.open() as parquet:
            yield from parquet.iter_batches(height, groups, names)

    def runs_of_groups(self, height: int) -> Iterator[tuple[list[int], int]]:
        """Consecutive row groups, and their rows: as many as make a piece."""
        groups: list[int] = []
        rows = 0
        for group in range(self.footer.num_row_groups):
            more = self.footer.row_group(group).num_rows
            if groups and rows + more > height:
                yield groups, rows
                groups, rows = [], 0
            groups.append(group)
            rows += more
        if groups:
            yield groups, rows

    def pieces(self, names: list[str], dtype: np.dtype, height: int) -> Iterator[Piece]:
        """A table takes a column of long integers for ids. Here it is a number, and keeps its last digits."""
        for groups, rows in self.runs_of_groups(height):
            if rows <= GROUP_ALLOWANCE * height:
                yield Piece(rows, partial(self._row_groups, groups, rows, names, dtype))
            elif rows <= SLAB_ROWS * (MOST_SLABS if len(names) > FEW_COLUMNS else 1):
                for slab in even_ranges(rows, -(-rows // SLAB_ROWS)):
                    parts = self._column_by_column(groups, slab, names, dtype, height)
                    while parts:
                        yield held(parts.pop(0))
            else:
                for batch in self.batches(height, groups, names):
                    yield held(exact_columns([_numbers(batch[name]) for name in names], dtype))

    def _row_groups(self, groups: list[int], rows: int, names: list[str], dtype: np.dtype) -> Array:
        values = np.empty((rows, len(names)), dtype, "F")
        long: dict[int, Array] = {}
        with self.open() as parquet:
            for part in row_ranges(len(names), DECODED_CELLS // max(rows, 1)):
                table = parquet.read_row_groups(groups, names[part], use_threads=False)
                for at, name in enumerate(names[part], part.start):
                    values[:, at] = column = _numbers(_whole(table[name]))
                    if is_long(column):
                        long[at] = column
        return with_last_digits(values, long)

    def _column_by_column(
        self, groups: list[int], slab: slice, names: list[str], dtype: np.dtype, height: int
    ) -> list[Array]:
        """The slab's rows as separate pieces, each of which is freed once it has been swept."""
        rows = slab.stop - slab.start
        starts = range(0, rows, height)
        parts = [np.empty((min(height, rows - start), len(names)), dtype, "F") for start in starts]
        long: dict[int, Array] = {}

        def fill(columns: slice) -> None:
            with self.open() as parquet:
                for at in range(columns.start, columns.stop):
                    head = next(parquet.iter_batches(slab.stop, groups, [names[at]], use_threads=False))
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


def _is_plain(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)


def _dtype_of(kind: pa.DataType) -> np.dtype:
    """Of a plain column. `to_pandas_dtype` imports pandas in older releases of pyarrow."""
    if pa.types.is_boolean(kind):
        return np.dtype(bool)
    letter = "f" if pa.types.is_floating(kind) else "i" if pa.types.is_signed_integer(kind) else "u"
    return np.dtype(f"{letter}{kind.bit_width // 8}")


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _numbers(column: pa.Array) -> Array:
    """With NaN for null."""
    if column.null_count or pa.types.is_boolean(column.type):
        return numbers_of_array(column.cast(pa.float64(), safe=False))
    dtype = _dtype_of(column.type)
    return np.frombuffer(column.buffers()[1], dtype, len(column), column.offset * dtype.itemsize)
