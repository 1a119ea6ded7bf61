"""HDF5 files, in any of the layouts that single cells come in."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.base import row_ranges
from eigenlens.errors import InputError, import_extra
from eigenlens.io.file import File, damage_reported
from eigenlens.io.formats.cells.annotated import AnnDataLayout
from eigenlens.io.formats.cells.layout import Layout, Outline
from eigenlens.io.formats.cells.loom import LoomLayout
from eigenlens.io.formats.cells.tenx import TenxLayout
from eigenlens.io.reader import Extent, Reader
from eigenlens.io.table import Table
from eigenlens.sources.stream import Piece
from eigenlens.threads import thread_count

LAYOUTS: tuple[type[Layout], ...] = AnnDataLayout, LoomLayout, TenxLayout


class Hdf5Reader(Reader):
    kind = "HDF5"

    @classmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        return head.startswith(b"\x89HDF")

    def batches(self, size: int) -> Iterator[Table]:
        start = 0
        for piece in self.pieces(self.numeric, size):
            described = self._described.take_rows(np.arange(start, start + piece.rows))
            yield replace(described, numbers=piece.load().astype(self.dtype, copy=False))
            start += piece.rows

    def read(self) -> Table:
        """It also takes a matrix that is stored by column."""
        with _layout_of(self.file, self.options.sheet) as layout, ThreadPoolExecutor(2) as meanwhile:
            # Each of these takes about as long as reading a gigabyte. Any error recurs where their results are needed.
            for job in (layout.import_libraries, self.digest) if thread_count() > 1 else ():
                meanwhile.submit(job)
            return layout.table(layout.whole())

    def pieces(self, names: Sequence[str], size: int) -> Iterator[Piece]:
        if not self.blank.texts.keys().isdisjoint(names):
            yield from super().pieces(names, size)
            return
        extent, width, row_starts = self.extent, len(self.blank.slots), self._outline.row_starts
        height = size // (8 * width) if extent.entries is None else size * extent.rows // (16 * extent.entries)
        load = partial(_load, self.file, self.options.sheet, self.blank.index_of(names))
        for rows in row_ranges(extent.rows, height):
            starts = None if row_starts is None else row_starts[rows.start : rows.stop + 1]
            yield Piece(rows.stop - rows.start, partial(load, rows, starts))

    @cached_property
    def blank(self) -> Table:
        return self._described.take_rows(np.arange(0))

    @cached_property
    def extent(self) -> Extent:
        (n_rows, width), row_starts = self._outline.zeros.shape, self._outline.row_starts
        entries = None if row_starts is None else max(int(row_starts[-1]), 1)
        return Extent(n_rows, n_rows * width, entries, is_exact=True)

    @cached_property
    def _outline(self) -> Outline:
        with _layout_of(self.file, self.options.sheet) as layout:
            return layout.outline()

    @cached_property
    def _described(self) -> Table:
        """Every row, with zeros for its numbers, as in AnnData's backed mode."""
        with _layout_of(self.file, self.options.sheet) as layout:
            return layout.table(self._outline.zeros)


@contextmanager
def _layout_of(file: File, sheet: str | None, *, is_checked: bool = False) -> Iterator[Layout]:
    h5py = import_extra("h5py", "h5ad", f"{file.source} is HDF5. Reading it")
    with damage_reported(file.source, Hdf5Reader.kind), h5py.File(file.seekable()) as store:
        if not is_checked and (name := store.visititems_links(_elsewhere) or store.visititems(_elsewhere)):
            raise InputError(f"{file.source} keeps {name} in another file, which is not read. Save it as one file.")
        if (layout := next((each for each in LAYOUTS if each.holds(store)), None)) is None:
            raise InputError(
                f"{file.source} is an HDF5 file, but not AnnData, a 10x matrix or loom. Save it as .h5ad or .npy."
            )
        with damage_reported(file.source, layout.kind):
            yield layout(store, file.source, sheet)


def _elsewhere(name: str, member: object) -> str | None:
    """The name of a link or an array that could show the bytes of any file on this machine."""
    return name if any(getattr(member, sign, None) for sign in ("filename", "external", "is_virtual")) else None


def _load(file: File, sheet: str | None, slots: slice | Array, rows: slice, starts: Array | None) -> Matrix:
    with _layout_of(file, sheet, is_checked=True) as layout:
        values = layout.rows(rows, starts)
    return values if isinstance(slots, slice) else values[:, slots]
