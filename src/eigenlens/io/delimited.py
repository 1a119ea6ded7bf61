"""CSV, TSV and space-separated text, batch by batch.

The head and the tail of a file are read cell by cell. Arrow reads the blocks between them on several threads, with
the types that the head gave, and hands back any block that holds something unusual.
"""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from eigenlens.findings import Finding
from eigenlens.io.byte_stream import ByteStream
from eigenlens.io.cells import MISSING, MISSING_TEXT
from eigenlens.io.dialect import DELIMITER_NAMES, find_dialect
from eigenlens.io.grid import Row
from eigenlens.io.layout import find_layout
from eigenlens.io.omics import check_geo_end
from eigenlens.io.table import FileOptions, Table, concatenate
from eigenlens.io.text_stream import TextStream, not_text
from eigenlens.threads import thread_count

BLOCK_BYTES = 2**21
# Arrow spends about 25 microseconds on each column of each block, so wide tables need longer blocks, or Python.
_BLOCK_BYTES_PER_COLUMN = 2**11
_WIDEST_FOR_ARROW = 8_000
_CONTROL_BYTES = bytes([*range(9), *range(14, 26)])


class DelimitedText:
    """An open text table. `dialect` and `layout` are known at once; `batches` can be walked once."""

    def __init__(self, stream: ByteStream, options: FileOptions) -> None:
        self.source = stream.source
        self._text = TextStream(stream, options.encoding)
        head = self._text.head()
        if 20 * (len(head) - len(head.translate(None, _CONTROL_BYTES))) > len(head):
            raise not_text(self.source)
        text = head.decode()
        self.dialect = find_dialect(text, options.delimiter)
        rows = self.dialect.rows(text, 1, self.source)
        self._next_line = 1 + text.count("\n")
        self.layout, self._head_rows = find_layout(
            rows, self.source, options, delimiter=self.dialect.delimiter, is_whole=self._text.finished
        )

    @property
    def findings(self) -> tuple[Finding, ...]:
        """How the file was read. The encoding is certain only after the last batch."""
        findings = []
        if self._text.encoding not in (None, "utf_8"):
            findings.append(Finding("read_encoding", {"encoding": self._text.encoding.upper().replace("_", "-")}))
        if self.dialect.delimiter in "; |":
            findings.append(Finding(f"read_delimiter_{DELIMITER_NAMES[self.dialect.delimiter]}"))
        return (*findings, *self.layout.findings)

    def table(self) -> Table:
        table = concatenate(self.batches())
        return replace(table, findings=(*self.findings, *table.findings))

    def batches(self) -> Iterator[Table]:
        """Tables with the same columns. Each counts its rows from 0, and has findings on its own lines only."""
        rows, self._head_rows = self._head_rows, []
        yield self._by_cell(rows, is_last=self._text.finished)
        del rows
        if self._text.finished:
            return
        n_columns, lanes = len(self.layout.blank.names), thread_count()
        size = max(BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN * n_columns * (n_columns <= _WIDEST_FOR_ARROW))
        waiting: deque[tuple[bytes, Future[tuple[Table | None, int]]]] = deque()
        with ThreadPoolExecutor(lanes, thread_name_prefix="eigenlens-read") as pool:
            for block in self._text.blocks(size):
                if not self._text.finished:
                    waiting.append((block, pool.submit(self._by_arrow, block)))
                while len(waiting) > (0 if self._text.finished else lanes):
                    earlier, work = waiting.popleft()
                    batch, n_lines = work.result()
                    yield batch or self._by_cell(self._rows(earlier), is_last=False)
                    self._next_line += n_lines
        yield self._by_cell(self._rows(block), is_last=True)

    def _rows(self, block: bytes) -> list[Row]:
        return self.dialect.rows(block.decode(), self._next_line, self.source)

    def _by_cell(self, rows: list[Row], *, is_last: bool) -> Table:
        batch = self.layout.convert(rows, is_last=is_last)
        if is_last:
            check_geo_end(batch, rows)
        return batch

    def _by_arrow(self, block: bytes) -> tuple[Table | None, int]:
        """The block as a batch, or None if it must be read cell by cell; and its number of lines."""
        n_lines = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        layout, delimiter = self.layout, self.dialect.delimiter
        has_quotes = b'"' in block
        if len(layout.blank.names) > _WIDEST_FOR_ARROW or layout.marks or not layout.numeric or b"\0" in block:
            return None, n_lines
        if has_quotes and delimiter != " " and f'{delimiter} "'.encode() in block:
            return None, n_lines
        if self.dialect.aligned:
            block = _single_spaced(block)

        import pyarrow as pa
        from pyarrow import csv

        from eigenlens.io.columnar import numbers_of_batch, texts_of_array

        try:
            parsed = csv.read_csv(
                pa.BufferReader(block),
                csv.ReadOptions(column_names=layout.blank.names, use_threads=False, block_size=len(block) + 1),
                csv.ParseOptions(delimiter=delimiter, newlines_in_values=has_quotes),
                self._arrow_types,
            ).combine_chunks()
        except pa.ArrowInvalid:
            return None, n_lines
        if not parsed.num_rows:
            return None, n_lines
        (records,) = parsed.to_batches()
        numbers = numbers_of_batch(records.select(layout.numeric))
        # Infinities, and rows with no number, which may be blank or comments, are told apart cell by cell.
        if not np.isfinite(numbers).all() and (np.isinf(numbers).any() or np.isnan(numbers).all(axis=1).any()):
            return None, n_lines
        texts = {name: texts_of_array(records.column(name)) for name in layout.blank.texts}
        return replace(layout.blank, numbers=numbers, texts=texts), n_lines

    @cached_property
    def _arrow_types(self) -> Any:
        import pyarrow as pa
        from pyarrow import csv

        blank = self.layout.blank
        text = pa.dictionary(pa.int32(), pa.string())
        return csv.ConvertOptions(
            column_types={name: text if name in blank.texts else pa.float64() for name in blank.names},
            null_values=sorted(MISSING | MISSING_TEXT | {cell.title() for cell in MISSING}),
            decimal_point=blank.decimal,
        )


def _single_spaced(block: bytes) -> bytes:
    block = block.replace(b"\t", b" ")
    while b"  " in block:
        block = block.replace(b"  ", b" ")
    return block.replace(b"\n ", b"\n").replace(b" \n", b"\n").removeprefix(b" ")
