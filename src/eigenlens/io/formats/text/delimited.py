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

from eigenlens.io.formats.text.dialect import Dialect, find_dialect
from eigenlens.io.formats.text.stream import TextStream, not_text
from eigenlens.io.raw_cells.grid import Row
from eigenlens.io.raw_cells.layout import Layout, find_layout
from eigenlens.io.raw_cells.omics import check_geo_end
from eigenlens.io.table import Table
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


def read_head(start: bytes, text: TextStream, options: FileOptions) -> Head:
    """`start` holds the first lines, which have been taken from `text`."""
    if 20 * (len(start) - len(start.translate(None, _CONTROL_BYTES))) > len(start):
        raise not_text(text.source)
    lines = start.decode()
    dialect = find_dialect(lines, options.delimiter)
    rows = dialect.rows(lines, 1, text.source)
    layout, data = find_layout(rows, text.source, options, delimiter=dialect.delimiter, is_whole=text.finished)
    return Head(dialect, layout, replace(_by_cell(layout, data, is_last=text.finished), owns_numbers=False))


def later_batches(text: TextStream, head: Head, line: int) -> Iterator[Table]:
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
