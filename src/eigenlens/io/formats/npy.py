"""NumPy's .npy files.

Rows are read, not mapped: mapped pages would stay resident, and a file cut short would kill the process.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.errors import InputError
from eigenlens.io.convert.cubes import Axes, find_axes, table_of_axes
from eigenlens.io.file import File, damage_reported
from eigenlens.io.limits import check_memory
from eigenlens.io.reader import Extent, Reader
from eigenlens.io.table import Table
from eigenlens.sources.stream import Piece


class Header(NamedTuple):
    shape: tuple[int, ...]
    is_by_column: bool
    dtype: np.dtype
    length: int

    @property
    def array_bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def check_safe(self, source: str) -> None:
        if self.dtype.hasobject:
            raise InputError(f"{source} holds pickled Python objects, which are not safe to load. Save it as floats.")

    def check_loadable(self, source: str) -> None:
        self.check_safe(source)
        check_memory(self.array_bytes, source)


def read_header(file: IO[bytes]) -> Header:
    is_first_version = np.lib.format.read_magic(file) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    return Header(*read(file), length=file.tell())


class NpyReader(Reader):
    kind = "a NumPy array"

    @classmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        return head.startswith(b"\x93NUMPY")

    def batches(self, size: int) -> Iterator[Table]:
        return map(self._table, row_ranges(self.extent.rows, size // (8 * len(self.blank.names))))

    def read(self) -> Table:
        self._header.check_loadable(self.source)
        check_memory(self.extent.cells * self.dtype.itemsize, self.source)
        return self._table(slice(0, self.extent.rows))

    def pieces(self, names: Sequence[str], size: int) -> Iterator[Piece]:
        slots, header = self.blank.index_of(names), self._header
        for rows in row_ranges(self.extent.rows, size // (len(self.blank.names) * header.dtype.itemsize)):
            yield Piece(rows.stop - rows.start, partial(self._loader, rows, slots))

    @cached_property
    def blank(self) -> Table:
        header = self._header
        header.check_safe(self.source)
        one_row = (min(header.shape[0], 1), *header.shape[1:]) if len(header.shape) > 1 else header.shape
        with self.open() as file:
            zeros = np.broadcast_to(np.zeros((), header.dtype), one_row)
            table = table_of_axes(zeros, self._axes, self.source, owned=True)
            if file.seek(0, 2) < header.length + header.array_bytes:
                raise _cut_short(self.source)
        return replace(table.take_rows(np.arange(0)), format="numpy")

    @cached_property
    def extent(self) -> Extent:
        width, shape = len(self.blank.names), self._header.shape
        rows = math.prod(shape[:-1]) if self._axes.is_cube else shape[0]
        return Extent(rows, rows * width, is_exact=True)

    @cached_property
    def _header(self) -> Header:
        with self.open() as file:
            return read_header(file)

    @cached_property
    def _axes(self) -> Axes:
        header = self._header

        def slab(rows: slice) -> Array:
            return _load(self.file, header, rows).reshape(-1, *header.shape[1:])

        return find_axes(header.shape, header.dtype, slab, self.source, cube=self.options.cube)

    @property
    def _loader(self) -> Callable[..., Array]:
        """It can be sent to another process."""
        return partial(_load_pixels if self._axes.is_cube else _load, self.file, self._header)

    def _table(self, rows: slice) -> Table:
        return replace(self.blank, numbers=self._loader(rows).astype(self.dtype, copy=False))


def _load(stored: File, header: Header, rows: slice, slots: slice | Array = np.s_[:]) -> Array:
    """Some rows and columns. Each image of a stack is one row."""
    (n_rows, *row_shape), height = header.shape, rows.stop - rows.start
    values = np.empty((height, *row_shape), header.dtype, "F" if header.is_by_column else "C")
    if header.is_by_column and height < n_rows:
        columns = values.reshape(height, -1, order="F").T
        runs = [(number * n_rows + rows.start, column) for number, column in enumerate(columns)]
    else:
        runs = [(rows.start * math.prod(row_shape), values.ravel("K"))]
    with damage_reported(stored.source, NpyReader.kind), stored.open() as file:
        for first_cell, target in runs:
            file.seek(header.length + first_cell * header.dtype.itemsize)
            if file.readinto(target.view(np.uint8).data) < target.nbytes:
                raise _cut_short(stored.source)
    return values.reshape(height, -1).astype(header.dtype.newbyteorder("="), copy=False)[:, slots]


def _load_pixels(stored: File, header: Header, pixels: slice, slots: slice | Array = np.s_[:]) -> Array:
    """Some pixels of a cube, counted row by row, and some of their bands."""
    *space, bands = header.shape
    if not header.is_by_column:
        return _load(stored, header._replace(shape=(math.prod(space), bands)), pixels, slots)
    in_a_row = math.prod(space[1:])
    rows = slice(pixels.start // in_a_row, -(-pixels.stop // in_a_row))
    skipped = rows.start * in_a_row
    return _load(stored, header, rows).reshape(-1, bands)[pixels.start - skipped : pixels.stop - skipped, slots]


def _cut_short(source: str) -> InputError:
    return InputError(f"{source} is shorter than its header says. Save or copy it again.")
