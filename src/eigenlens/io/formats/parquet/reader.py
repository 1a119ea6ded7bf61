"""The reader of Parquet files. Arrow is imported only once a file turns out to be one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import result_dtype
from eigenlens.io.file import damage_reported
from eigenlens.io.limits import check_memory
from eigenlens.io.reader import HEAD_ROWS, Extent, Reader
from eigenlens.io.table import Table, concatenate, text_array
from eigenlens.sources.stream import Piece

if TYPE_CHECKING:
    from pyarrow import RecordBatch

    from eigenlens.io.formats.parquet.columns import StoredColumns

# Each column of a batch has a cost of its own, so a table that is held anyway is read in taller batches.
HELD_BATCH_CELLS, HELD_BATCH_ROWS = 2**21, 1024


class ParquetReader(Reader):
    kind = "Parquet"

    @classmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        return head.startswith(b"PAR1\x15")

    def batches(self, size: int) -> Iterator[Table]:
        height, stored = max(size // (16 * len(self.blank.names)), 1), self._stored
        runs = stored.runs_of_groups(height)
        return self._tables(batch for groups, _ in runs for batch in stored.batches(height, groups))

    def read(self) -> Table:
        width = max(len(self._stored.schema), 1)
        check_memory(self._stored.footer.num_rows * width * 4, self.source)
        return concatenate(self._tables(self._stored.batches(max(HELD_BATCH_CELLS // width, HELD_BATCH_ROWS))))

    def pieces(self, names: Sequence[str], size: int) -> Iterator[Piece]:
        if not self._are_plain(names):
            return super().pieces(names, size)
        dtype = self.dtype_of(names)
        return self._stored.pieces(list(names), dtype, height=max(size // (len(names) * dtype.itemsize), 1))

    # Each column that is read costs a page and a dictionary, so these avoid `head`.

    @cached_property
    def blank(self) -> Table:
        first = [self._stored.first_row()] if self._stored.footer.num_rows else []
        return next(self._tables(first)).take_rows(np.arange(0))

    @cached_property
    def first_texts(self) -> Mapping[str, Array]:
        names = self._stored.text_columns()
        texts = next(self._tables(self._stored.batches(HEAD_ROWS, names=names))).texts if names else {}
        return {name: texts.get(name, text_array(())) for name in self.blank.texts}

    def first_numbers(self, names: Sequence[str]) -> Array:
        return next(piece for piece in self.pieces(names, 8 * HEAD_ROWS * len(names)) if piece.rows).load()[:HEAD_ROWS]

    @cached_property
    def extent(self) -> Extent:
        rows = self._stored.footer.num_rows
        return Extent(rows, rows * len(self.blank.names), is_exact=True)

    @property
    def row_names(self) -> frozenset[str]:
        """With the folders' keys, which are no measurements either."""
        return self.blank.categories | {name for name in [self.blank.index_name] if name}

    @property
    def numeric(self) -> list[str]:
        """Booleans and long integers too, which are text in a table."""
        return [name for name in self.blank.names if name in self._plain or name in self.blank.slots]

    def dtype_of(self, names: Sequence[str]) -> np.dtype:
        if not self._are_plain(names):
            return self.dtype
        return result_dtype(np.result_type(*{self._plain[name] for name in names}))

    @cached_property
    def _stored(self) -> StoredColumns:
        from eigenlens.io.formats.parquet.columns import StoredColumns

        return StoredColumns(self.file)

    @cached_property
    def _plain(self) -> dict[str, np.dtype]:
        """The columns that are read straight from Arrow's buffers: none beside vectors, decimals or repeated names."""
        plain = self._stored.plain_dtypes()
        return plain if plain.keys() >= self.blank.slots.keys() - self.row_names else {}

    def _are_plain(self, names: Sequence[str]) -> bool:
        return all(name in self._plain for name in names)

    def _tables(self, batches: Iterable[RecordBatch]) -> Iterator[Table]:
        from eigenlens.io.convert.arrow import arrow_batches

        with damage_reported(self.source, self.kind):
            counter = self._stored.row_counter()
            # Parts cut from one frame count on from each other, and must have the same columns as the first.
            is_needless = counter is not None and not counter.name and self.has_siblings
            for table in arrow_batches(batches, self.source, None if is_needless else counter):
                yield replace(_with_keys(table, self.folder_keys), format="parquet")


def _with_keys(table: Table, keys: Mapping[str, str]) -> Table:
    """With a column of text for each key that the file does not hold itself."""
    texts = {name: np.full(table.n_rows, key, object) for name, key in keys.items() if name not in table.names}
    categories = table.categories.union(texts)
    return replace(table, names=[*table.names, *texts], texts={**table.texts, **texts}, categories=categories)
