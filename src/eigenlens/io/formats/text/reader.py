"""CSV, TSV and space-separated text, batch by batch.

The head and the tail of a file are read cell by cell. Arrow reads the blocks between them on several threads, with
the types that the head gave, and hands back any block that holds something unusual.
"""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eigenlens.findings import Finding
from eigenlens.io.formats.refused import refusal
from eigenlens.io.formats.text.dialect import DELIMITER_NAMES, Dialect, find_dialect
from eigenlens.io.formats.text.stream import TextStream, has_blank_line, not_text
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
    rest: list[Row]  # from the table's end, if another table starts in the head


class _Ending(NamedTuple):
    """What follows a table: `rest`, which is empty unless another table does, and then `blocks` from `line` on."""

    rest: list[Row]
    line: int
    blocks: Iterator[bytes]

    def stretches(self, dialect: Dialect, source: str) -> Iterator[list[Row]]:
        """The rows among which a table could start."""
        yield self.rest
        line = self.line
        for block in self.blocks:
            if has_blank_line(block):
                yield dialect.rows(block.decode(), line, source)
            line += block.count(b"\n")


class TextReader(Reader):
    _known_head: _Head | None = None
    _on_later_tables: tuple[Finding, ...] = ()

    @classmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        return refusal(head) is None

    def batches(self, size: int) -> Iterator[Table]:
        """They are of the size that suits the parser's cache."""
        with self.file.stream() as stream:
            text = TextStream(stream, self.options.encoding)
            first_line, start = text.head(self.options.header or 1)
            if self._known_head is None:
                self._known_head = _read_head(start, first_line, text, self.options)
                self.findings = _findings(self._known_head, text)
            head, line = self._known_head, first_line + start.count(b"\n")
            yield head.batch
            if head.rest or text.finished:
                ending = _Ending(head.rest, line, text.blocks(BLOCK_BYTES))
            else:
                ending = yield from _later_batches(text, head, line)
            if ending.rest and not self._on_later_tables:
                self._on_later_tables = (head.layout.on_later_tables(ending.stretches(head.dialect, self.source)),)
            # The encoding is certain only now.
            self.findings = (*_findings(head, text), *self._on_later_tables)

    @property
    def can_stream(self) -> bool:
        """It is read from first to last, so it may be compressed."""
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


def _read_head(start: bytes, first_line: int, text: TextStream, options: FileOptions) -> _Head:
    """`start` holds the first lines, which have been taken from `text`."""
    if 20 * (len(start) - len(start.translate(None, _CONTROL_BYTES))) > len(start):
        raise not_text(text.source)
    lines = start.decode()
    dialect = find_dialect(lines, options.delimiter)
    rows = dialect.rows(lines, first_line, text.source)
    layout, data = find_layout(rows, text.source, options, delimiter=dialect.delimiter, is_whole=text.finished)
    batch, rest = _by_cell(layout, data, is_last=text.finished)
    return _Head(dialect, layout, replace(batch, owns_numbers=False), rest)


def _later_batches(text: TextStream, head: _Head, line: int) -> Generator[Table, None, _Ending]:
    """The rest of the table in `text`, which goes on at this line. Each batch has findings on its own lines only."""
    from eigenlens.io.formats.text.blocks import BlockParser

    parser, lanes = BlockParser(head.dialect, head.layout), min(thread_count(), MOST_LANES)

    def parsed(block: bytes) -> tuple[Table | None, int]:
        n_lines = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        return parser.batch(block), n_lines

    def by_cell(block: bytes, *, is_last: bool) -> tuple[Table, list[Row]]:
        return _by_cell(head.layout, head.dialect.rows(block.decode(), line, text.source), is_last=is_last)

    waiting: deque[tuple[bytes, Future[tuple[Table | None, int]]]] = deque()
    with ThreadPoolExecutor(lanes, thread_name_prefix="eigenlens-read") as pool:
        for block in text.blocks(BLOCK_BYTES):
            if not text.finished:
                waiting.append((block, pool.submit(parsed, block)))
            while len(waiting) > (0 if text.finished else lanes):
                earlier, work = waiting.popleft()
                batch, n_lines = work.result()
                batch, rest = (batch, []) if batch else by_cell(earlier, is_last=False)
                yield batch
                line += n_lines
                if rest:
                    unread = [block] if text.finished else text.blocks(BLOCK_BYTES)
                    return _Ending(rest, line, chain([later for later, _ in waiting], unread))
    batch, rest = by_cell(block, is_last=True)
    yield batch
    return _Ending(rest, line, iter(()))


def _by_cell(layout: Layout, rows: list[Row], *, is_last: bool) -> tuple[Table, list[Row]]:
    """Also the rows from the table's end, if another table starts among them."""
    own, rest = layout.split(rows)
    batch = layout.convert(own, is_last=is_last or bool(rest))
    if is_last:
        check_geo_end(batch, rows)
    return batch, rest


def _findings(head: _Head, text: TextStream) -> tuple[Finding, ...]:
    findings = []
    if text.encoding is not None and text.encoding != "utf_8":
        name = text.encoding.upper().replace("_", "-")
        findings.append(text.on_garbling or Finding("read_encoding", {"encoding": name}))
    if head.dialect.delimiter in "; |":
        findings.append(Finding(f"read_delimiter_{DELIMITER_NAMES[head.dialect.delimiter]}"))
    return (*findings, *head.layout.findings)
