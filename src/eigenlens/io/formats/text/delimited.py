"""CSV, TSV and space-separated text, batch by batch.

The head and the tail of a file are read cell by cell. Arrow reads the blocks between them on several threads, with
the types that the head gave, and hands back any block that holds something unusual.
"""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigenlens.findings import Finding
from eigenlens.io.byte_stream import ByteStream
from eigenlens.io.formats.raw_cells.grid import Row
from eigenlens.io.formats.raw_cells.layout import Layout, find_layout
from eigenlens.io.formats.text.dialect import DELIMITER_NAMES, Dialect, find_dialect
from eigenlens.io.formats.text.omics import check_geo_end
from eigenlens.io.formats.text.stream import TextStream, not_text
from eigenlens.io.table import Table, concatenate
from eigenlens.options import FileOptions
from eigenlens.threads import thread_count

BLOCK_BYTES = 2**21
MOST_LANES = 16  # each holds a block and its cells, and the one thread that reads feeds no more
_CONTROL_BYTES = bytes([*range(9), *range(14, 26)])


class Head(NamedTuple):
    """What the first lines of a file gave. It serves every later pass over the same file."""

    dialect: Dialect
    layout: Layout
    batch: Table


class DelimitedText:
    """An open text table. Its `head` is known at once; `batches` can be walked once."""

    def __init__(self, stream: ByteStream, options: FileOptions, head: Head | None = None) -> None:
        self.source = stream.source
        self._text = TextStream(stream, options.encoding)
        start = self._text.head()
        self._next_line = 1 + start.count(b"\n")
        self.head = head or self._read_head(start, options)
        self.dialect, self.layout, _ = self.head

    def _read_head(self, start: bytes, options: FileOptions) -> Head:
        if 20 * (len(start) - len(start.translate(None, _CONTROL_BYTES))) > len(start):
            raise not_text(self.source)
        text, is_whole = start.decode(), self._text.finished
        dialect = find_dialect(text, options.delimiter)
        layout, rows = find_layout(
            dialect.rows(text, 1, self.source), self.source, options, delimiter=dialect.delimiter, is_whole=is_whole
        )
        return Head(dialect, layout, replace(_by_cell(layout, rows, is_last=is_whole), owns_numbers=False))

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
        return replace(table, findings=(*self.findings, *table.findings), owns_numbers=True)

    def batches(self) -> Iterator[Table]:
        """Tables with the same columns. Each counts its rows from 0, and has findings on its own lines only."""
        yield self.head.batch
        if self._text.finished:
            return
        from eigenlens.io.formats.text.blocks import BlockParser

        parser, lanes = BlockParser(self.dialect, self.layout), min(thread_count(), MOST_LANES)

        def parsed(block: bytes) -> tuple[Table | None, int]:
            n_lines = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            return parser.batch(block), n_lines

        waiting: deque[tuple[bytes, Future[tuple[Table | None, int]]]] = deque()
        with ThreadPoolExecutor(lanes, thread_name_prefix="eigenlens-read") as pool:
            for block in self._text.blocks(BLOCK_BYTES):
                if not self._text.finished:
                    waiting.append((block, pool.submit(parsed, block)))
                while len(waiting) > (0 if self._text.finished else lanes):
                    earlier, work = waiting.popleft()
                    batch, n_lines = work.result()
                    yield batch or _by_cell(self.layout, self._rows(earlier), is_last=False)
                    self._next_line += n_lines
        yield _by_cell(self.layout, self._rows(block), is_last=True)

    def _rows(self, block: bytes) -> list[Row]:
        return self.dialect.rows(block.decode(), self._next_line, self.source)


def _by_cell(layout: Layout, rows: list[Row], *, is_last: bool) -> Table:
    batch = layout.convert(rows, is_last=is_last)
    if is_last:
        check_geo_end(batch, rows)
    return batch
