"""Text and Parquet files, in pieces of rows."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64
from eigenlens.blocks.dense import Columns
from eigenlens.errors import InputError
from eigenlens.io.byte_stream import damage_reported, open_bytes
from eigenlens.io.delimited import DelimitedText
from eigenlens.io.scan_file import Held, ScannedFile
from eigenlens.io.table import ROW_NAMES, FileOptions, Table
from eigenlens.sources.base import result_dtype
from eigenlens.sources.frames import joined_columns
from eigenlens.sources.stream import Piece

# Gzip shrinks a table of measurements to between a half and a fifth.
PACKING = 4
# A row group up to this many times a piece's size is a piece. A larger one is read page by page.
GROUP_ALLOWANCE = 2
PAGE_BUFFER = 2**16


class TextFile(ScannedFile):
    def __init__(self, path: Path, options: FileOptions) -> None:
        super().__init__(path, options)
        with self._opened() as (stream, text):
            self.blank, self.dtype = next(text.batches()), FLOAT64
            self.findings = text.findings
        with open_bytes(self.path) as stream:
            start = stream.read(2**20)
        size = self.path.stat().st_size * (PACKING if stream.is_packed else 1)
        lines = max(start.count(b"\n"), start.count(b"\r"), 1)
        self.cells = size * lines // max(len(start), 1) * len(self.blank.names)
        first = self.blank.names[0]
        self.row_names = frozenset([first] if first == ROW_NAMES and first in self.blank.unnamed else [])

    def pieces(self, names: Sequence[str], size: int) -> Iterator[Piece]:
        wanted, slots = set(names), self.slots(names)

        def numbers(table: Table) -> Array:
            for cell in table.odd_cells:
                if cell.column in wanted:
                    raise InputError(
                        f"{self.source}, line {cell.line}: {cell.text!r} in column {cell.column} is not a number. "
                        "Correct the cell, or leave the column out."
                    )
            return table.numbers[:, slots]

        return _gathered(map(numbers, self.tables(size)), size // 2)

    def tables(self, size: int) -> Iterator[Table]:
        with self._opened() as (stream, text):
            yield from text.batches()
            self.sha256, self.findings = stream.sha256, text.findings

    @contextmanager
    def _opened(self) -> Iterator[tuple[Any, DelimitedText]]:
        with open_bytes(self.path) as stream:
            stream.source = self.source
            yield stream, DelimitedText(stream, self.options)


def _gathered(parts: Iterable[Array], size: int) -> Iterator[Piece]:
    """The parser's batches are sized for its own cache, and would be too short to repay a sweep."""
    held: list[Array] = []
    for part in parts:
        held.append(part)
        if sum(earlier.nbytes for earlier in held) >= size:
            yield Piece(sum(map(len, held)), partial(np.concatenate, held))
            held = []
    if held:
        yield Piece(sum(map(len, held)), partial(np.concatenate, held))


class ParquetFile(ScannedFile):
    rows: int

    def __init__(self, path: Path, options: FileOptions) -> None:
        import pyarrow as pa

        from eigenlens.io.columnar import arrow_batches

        super().__init__(path, options)
        with _parquet(self.path, self.source) as file:
            self._metadata, schema = file.metadata, file.schema_arrow
            self.rows = file.metadata.num_rows
            self.blank = replace(
                next(arrow_batches(file.iter_batches(1, use_threads=False), self.source)), format="parquet"
            )
        self.cells = self.rows * len(self.blank.names)
        index = [name for name in (schema.pandas_metadata or {}).get("index_columns", []) if name in schema.names]
        self.row_names = frozenset(self.blank.names[: len(index)])
        # These are read straight from Arrow's buffers, which keeps every digit of a 64-bit integer.
        self._plain = {
            field.name: np.dtype(field.type.to_pandas_dtype())
            for field in schema
            if pa.types.is_floating(field.type) or pa.types.is_integer(field.type) or pa.types.is_boolean(field.type)
        }
        if not self._plain.keys() >= self.blank.slots.keys() - self.row_names:  # vectors, decimals or repeated names
            self._plain = {}
        self.dtype = result_dtype(self.blank.numbers.dtype)

    @property
    def numeric(self) -> list[str]:
        return [name for name in self.blank.names if name in self._plain or name in self.blank.slots]

    def dtype_of(self, names: Sequence[str]) -> np.dtype:
        return result_dtype(np.result_type(*{self._plain[name] for name in names})) if self._plain else self.dtype

    def pieces(self, names: Sequence[str], size: int) -> Iterator[Piece]:
        if not self._plain:
            slots = self.slots(names)
            yield from (Piece(table.n_rows, Held(table.numbers[:, slots])) for table in self.tables(size))
            return
        height = max(size // sum(self._plain[name].itemsize for name in names), 1)
        for groups, rows in self._runs_of_groups(height):
            if rows <= GROUP_ALLOWANCE * height:
                yield Piece(rows, partial(_row_groups, self.path, _Footer(self._metadata), groups, list(names)))
                continue
            with _parquet(self.path, self.source, self._metadata) as file:
                for batch in file.iter_batches(height, groups, list(names), use_threads=False):
                    yield Piece(batch.num_rows, Held(_numbers(batch.select(list(names)))))

    def tables(self, size: int) -> Iterator[Table]:
        from eigenlens.io.columnar import arrow_batches

        height = max(size // (16 * len(self.blank.names)), 1)
        with _parquet(self.path, self.source, self._metadata) as file:
            groups = range(self._metadata.num_row_groups)
            batches = (batch for group in groups for batch in file.iter_batches(height, [group], use_threads=False))
            yield from (replace(table, format="parquet") for table in arrow_batches(batches, self.source))

    def _runs_of_groups(self, height: int) -> Iterator[tuple[list[int], int]]:
        """Consecutive row groups, and their rows: as many as make a piece."""
        groups, rows = [], 0
        for group in range(self._metadata.num_row_groups):
            more = self._metadata.row_group(group).num_rows
            if groups and rows + more > height:
                yield groups, rows
                groups, rows = [], 0
            groups, rows = [*groups, group], rows + more
        if groups:
            yield groups, rows


class _Footer:
    """A file's parsed metadata, which threads share. Another process parses its own, as that is less to send."""

    def __init__(self, metadata: Any = None) -> None:
        self.metadata = metadata

    def __reduce__(self) -> Any:
        return _Footer, ()


@contextmanager
def _parquet(path: Path, source: str, metadata: Any = None) -> Iterator[Any]:
    import pyarrow.parquet

    with (
        damage_reported(source, "Parquet"),
        pyarrow.parquet.ParquetFile(path, metadata=metadata, buffer_size=PAGE_BUFFER, pre_buffer=False) as file,
    ):
        yield file


def _row_groups(path: Path, footer: _Footer, groups: list[int], names: list[str]) -> Array | Columns:
    with _parquet(path, str(path), footer.metadata) as file:
        (batch,) = file.read_row_groups(groups, names, use_threads=False).select(names).combine_chunks().to_batches()
    return _numbers(batch)


def _numbers(batch: Any) -> Array | Columns:
    from eigenlens.io.columnar import numbers_of_batch

    columns = []
    for column in batch.columns:
        if column.null_count or column.type == "bool":
            columns.append(numbers_of_batch(batch.from_arrays([column.cast("float32", safe=False)], ["cell"]))[:, 0])
        else:
            dtype = np.dtype(column.type.to_pandas_dtype())
            columns.append(np.frombuffer(column.buffers()[1], dtype, len(column), column.offset * dtype.itemsize))
    return joined_columns(columns)
