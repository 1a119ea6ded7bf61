"""CSV, TSV and space-separated text, batch by batch.

The head and the tail of a file are read cell by cell. Arrow reads the blocks between them on several threads, with
the types that the head gave, and hands back any block that holds something unusual.
"""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eigenlens.findings import Finding
from eigenlens.io.formats.refused import refusal
from eigenlens.io.formats.text.dialect import DELIMITER_NAMES, Dialect, find_dialect
from eigenlens.io.formats.text.stream import TextStream, not_text
from eigenlens.io.raw_cells.grid import Row
from eigenlens.io.raw_cells.layout import Layout, find_layout
from eigenlens.io.raw_cells.omics import check_geo_end
from eigenlens.io.reader import HEAD_BYTES, Extent, Reader
from eigenlens.io.table import ROW_NAMES, Table
from eigenlens.options import FileOptions
from eigenlens.threads import thread_count

BLOCK_BYTES = 2**21
PACKING = 4  # gzip shrinks a table of measurements to between a half and a fifth
MOST_LANES = 16  # each holds a block and its cells, and the one thread that reads feeds no more
_CONTROL_BYTES = bytes([*range(9), *range(14, 26)])


class _Head(NamedTuple):
    """What the first lines of a file gave. It serves every later pass over the same file."""

    dialect: Dialect
    layout: Layout
    batch: Table


class TextReader(Reader):
    _known_head: _Head | None = None

    @classmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        return refusal(head) is None

    def batches(self, size: int) -> Iterator[Table]:
        """They are of the size that suits the parser's cache."""
        with self.file.stream() as stream:
            text = TextStream(stream, self.options.encoding)
            start = text.head()
            if self._known_head is None:
                self._known_head = _read_head(start, text, self.options)
                self.findings = _findings(self._known_head, text.encoding)
            yield self._known_head.batch
            if not text.finished:
                yield from _later_batches(text, self._known_head, line=1 + start.count(b"\n"))
            # The encoding is certain only now.
            self.findings = _findings(self._known_head, text.encoding)

    @property
    def can_stream(self) -> bool:
        """It is read from first to last, so it may be gzipped."""
        return not self.file.is_pipe

    @cached_property
    def extent(self) -> Extent:
        with self.file.stream() as stream:
            start = stream.read(HEAD_BYTES)
        size = self.file.stored_bytes * (PACKING if self.file.is_packed else 1)
        lines = max(start.count(b"\n"), start.count(b"\r"), 1)
        rows = size * lines // max(len(start), 1)
        return Extent(rows, rows * len(self.blank.names))

    @property
    def row_names(self) -> frozenset[str]:
        """The first column, if it has no name, as R and pandas write their index."""
        return self.blank.unnamed & {ROW_NAMES} & {self.blank.names[0]}


def _read_head(start: bytes, text: TextStream, options: FileOptions) -> _Head:
    """`start` holds the first lines, which have been taken from `text`."""
    if 20 * (len(start) - len(start.translate(None, _CONTROL_BYTES))) > len(start):
        raise not_text(text.source)
    lines = start.decode()
    dialect = find_dialect(lines, options.delimiter)
    rows = dialect.rows(lines, 1, text.source)
    layout, data = find_layout(rows, text.source, options, delimiter=dialect.delimiter, is_whole=text.finished)
    return _Head(dialect, layout, replace(_by_cell(layout, data, is_last=text.finished), owns_numbers=False))


def _later_batches(text: TextStream, head: _Head, line: int) -> Iterator[Table]:
    """The rest of `text`, which goes on at this line. Each batch has findings on its own lines only."""
    from eigenlens.io.formats.text.blocks import BlockParser

    parser, lanes = BlockParser(head.dialect, head.layout), min(thread_count(), MOST_LANES)

    def parsed(block: bytes) -> tuple[Table | None, int]:
        n_lines = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        return parser.batch(block), n_lines

    def by_cell(block: bytes, *, is_last: bool) -> Table:
        return _by_cell(head.layout, head.dialect.rows(block.decode(), line, text.source), is_last=is_last)

    waiting: deque[tuple[bytes, Future[tuple[Table | None, int]]]] = deque()
    with ThreadPoolExecutor(lanes, thread_name_prefix="eigenlens-read") as pool:
        for block in text.blocks(BLOCK_BYTES):
            if not text.finished:
                waiting.append((block, pool.submit(parsed, block)))
            while len(waiting) > (0 if text.finished else lanes):
                earlier, work = waiting.popleft()
                batch, n_lines = work.result()
                yield batch or by_cell(earlier, is_last=False)
                line += n_lines
    yield by_cell(block, is_last=True)


def _by_cell(layout: Layout, rows: list[Row], *, is_last: bool) -> Table:
    batch = layout.convert(rows, is_last=is_last)
    if is_last:
        check_geo_end(batch, rows)
    return batch


def _findings(head: _Head, encoding: str | None) -> tuple[Finding, ...]:
    findings = []
    if encoding is not None and encoding != "utf_8":
        findings.append(Finding("read_encoding", {"encoding": encoding.upper().replace("_", "-")}))
    if head.dialect.delimiter in "; |":
        findings.append(Finding(f"read_delimiter_{DELIMITER_NAMES[head.dialect.delimiter]}"))
    return (*findings, *head.layout.findings)
