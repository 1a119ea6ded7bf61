"""Arrow's parser, for the blocks of a text table that hold nothing unusual."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyarrow import csv

from eigenlens.arrays import Array
from eigenlens.io.cells import MISSING, MISSING_TEXT
from eigenlens.io.convert.arrow import numbers_of_batch, texts_of_array
from eigenlens.io.formats.text.dialect import Dialect
from eigenlens.io.raw_cells.layout import Layout, cleaned_texts
from eigenlens.io.table import Table

# Measured: Arrow spends about 25 microseconds on each column of each block. Beyond this many numeric columns, it is
# quicker to give it all the cells as one column.
WIDE = 400
_SIMPLE_TEXT = re.compile(rb'"([^"]*)"|([^"]*)')
_NEWLINE = ord("\n")


class BlockParser:
    def __init__(self, dialect: Dialect, layout: Layout) -> None:
        self.dialect, self.layout, blank = dialect, layout, layout.blank
        self._is_wide = len(layout.numeric) > WIDE
        self._names = ["cell"] if self._is_wide else blank.names
        text = pa.dictionary(pa.int32(), pa.string())
        self._types = csv.ConvertOptions(
            column_types={
                name: text if name in blank.texts and not self._is_wide else pa.float64() for name in self._names
            },
            null_values=sorted(MISSING | MISSING_TEXT | {cell.title() for cell in MISSING}),
            decimal_point=blank.decimal,
        )
        self._numeric = np.array(layout.numeric, np.intp)

    def batch(self, block: bytes) -> Table | None:
        """None if the block must be read cell by cell."""
        layout, delimiter = self.layout, self.dialect.delimiter
        if layout.marks or not layout.numeric or b"\0" in block:
            return None
        if b'"' in block and delimiter != " " and f'{delimiter} "'.encode() in block:
            return None
        if self.dialect.aligned:
            block = _single_spaced(block)
        try:
            numbers, texts = self._as_one_column(block) if self._is_wide else self._by_column(block)
        except ValueError:  # ArrowInvalid is one
            return None
        # Infinities, and rows with no number, which may be blank or comments, are told apart cell by cell.
        if not np.isfinite(numbers).all() and (np.isinf(numbers).any() or np.isnan(numbers).all(axis=1).any()):
            return None
        return replace(layout.blank, numbers=numbers, texts=texts)

    def _by_column(self, block: bytes) -> tuple[Array, dict[str, Array]]:
        records = self._records(block, newlines_in_values=b'"' in block)
        texts = {name: texts_of_array(records.column(name)) for name in self.layout.blank.texts}
        return numbers_of_batch(records.select(self.layout.numeric)), texts

    def _as_one_column(self, block: bytes) -> tuple[Array, dict[str, Array]]:
        """Each cell goes on a line of its own, with zeros written over the text."""
        names, cells = self.layout.blank.names, np.frombuffer(block, np.uint8).copy()
        ends = np.flatnonzero((cells == ord(self.dialect.delimiter)) | (cells == _NEWLINE))
        if not np.array_equal(
            np.flatnonzero(cells[ends] == _NEWLINE) + 1, range(len(names), len(ends) + 1, len(names))
        ):
            raise ValueError("the rows differ in length")
        texts = {}
        for column in self.layout.textual:
            found = []
            for at in range(column, len(ends), len(names)):
                start, stop = ends[at - 1] + 1 if at else 0, ends[at]
                if not (simple := _SIMPLE_TEXT.fullmatch(block, start, stop)):
                    raise ValueError("a quote needs a parser")
                found.append((simple[1] or simple[2] or b"").decode())
                cells[start:stop] = ord("0")
            texts[names[column]] = cleaned_texts(found)
        cells[ends] = _NEWLINE
        numbers = numbers_of_batch(self._records(cells.data, ignore_empty_lines=False)).reshape(-1, len(names))
        if numbers.size != len(ends):
            raise ValueError("a quote joins cells")
        return numbers.take(self._numeric, axis=1) if texts else numbers, texts

    def _records(self, block: bytes | memoryview, **parsing: bool) -> pa.RecordBatch:
        table = csv.read_csv(
            pa.BufferReader(block),
            csv.ReadOptions(column_names=self._names, use_threads=False, block_size=len(block) + 1),
            csv.ParseOptions(delimiter=self.dialect.delimiter, **parsing),
            self._types,
        )
        if not table.num_rows:
            raise ValueError("the block is blank")
        return table.combine_chunks().to_batches()[0]


def _single_spaced(block: bytes) -> bytes:
    block = block.replace(b"\t", b" ")
    while b"  " in block:
        block = block.replace(b"  ", b" ")
    return block.replace(b"\n ", b"\n").replace(b" \n", b"\n").removeprefix(b" ")
