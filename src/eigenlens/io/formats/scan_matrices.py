"""The matrices of .npy and .h5ad files, a range of rows at a time.

Ranges are read, not mapped: mapped pages would stay resident, and a file cut short would kill the process.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import result_dtype
from eigenlens.errors import InputError, import_extra
from eigenlens.io.byte_stream import damage_reported
from eigenlens.io.formats.matrices import matrix_table, npy_header
from eigenlens.io.formats.single_cell import annotated_table, check_layer
from eigenlens.io.reader import ScannedFile, even_pieces
from eigenlens.io.table import Table
from eigenlens.io.table_rows import take_rows
from eigenlens.options import FileOptions
from eigenlens.sources.stream import Piece


class NpyFile(ScannedFile):
    rows: int

    def __init__(self, path: Path, options: FileOptions) -> None:
        super().__init__(path, options)
        with damage_reported(self.source, "a NumPy array"), self.path.open("rb") as file:
            shape, self._by_column, self._stored = npy_header(file)
            self._offset = file.tell()
        one_row = (min(shape[0], 1), *shape[1:]) if len(shape) > 1 else shape
        stand_in = np.broadcast_to(np.zeros((), self._stored), one_row)
        self.blank = replace(matrix_table(stand_in, self.source, owned=True), format="numpy", owns_numbers=True)
        self._shape, self.rows, self.cells, self.dtype = shape, shape[0], math.prod(shape), result_dtype(self._stored)
        if self.path.stat().st_size < self._offset + self.cells * self._stored.itemsize:
            raise _cut_short(self.source)

    def pieces(self, names: Sequence[str], size: int) -> Iterator[Piece]:
        layout = (self.path, self._offset, self._shape, self._stored, self._by_column)
        height = size // (len(self.blank.names) * self._stored.itemsize)
        slots = self.slots(names)
        return even_pieces(self.rows, height, lambda start, stop: partial(_npy_rows, *layout, slots, start, stop))

    def tables(self, size: int) -> Iterator[Table]:
        for piece in self.pieces(self.blank.names, size * self._stored.itemsize // 8):
            yield replace(self.blank, numbers=piece.load().astype(self.dtype, copy=False))


def _npy_rows(
    path: Path,
    offset: int,
    shape: tuple[int, ...],
    stored: np.dtype,
    by_column: bool,
    slots: Any,
    start: int,
    stop: int,
) -> Array:
    values = np.empty((stop - start, *shape[1:]), stored, "F" if by_column else "C")
    if by_column:
        columns = values.reshape(len(values), -1, order="F").T
        runs = [(number * shape[0] + start, column) for number, column in enumerate(columns)]
    else:
        runs = [(start * math.prod(shape[1:]), values.reshape(-1))]
    with damage_reported(str(path), "a NumPy array"), path.open("rb") as file:
        for first_cell, target in runs:
            file.seek(offset + first_cell * stored.itemsize)
            if file.readinto(target.view(np.uint8).data) < target.nbytes:
                raise _cut_short(str(path))
    return values.reshape(len(values), -1).astype(stored.newbyteorder("="), copy=False)[:, slots]


def _cut_short(source: str) -> InputError:
    return InputError(f"{source} is shorter than its header says. Save or copy it again.")


class H5adFile(ScannedFile):
    """As in AnnData's backed mode, the matrix stays on disk and `obs` and `var` are read."""

    rows: int

    def __init__(self, path: Path, options: FileOptions) -> None:
        super().__init__(path, options)
        anndata = import_extra("anndata", "h5ad", "Reading an .h5ad file")
        import h5py
        from scipy.sparse import csr_array

        with damage_reported(self.source, "AnnData"), h5py.File(self.path) as store:
            if "obs" not in store or "var" not in store:
                raise InputError(f"{self.source} is an HDF5 file, but not AnnData. Save it as .h5ad.")
            check_layer(options.sheet, list(store.get("layers", ())), "X" in store, self.source)
            self._key = f"layers/{options.sheet}" if options.sheet else "X"
            matrix, obs, var = store[self._key], anndata.io.read_elem(store["obs"]), anndata.io.read_elem(store["var"])
            self._indptr = None
            if isinstance(matrix, h5py.Group):
                if matrix.attrs.get("encoding-type") != "csr_matrix":
                    raise InputError(
                        f"{self.source} stores its matrix by column, so its rows cannot be read in pieces. "
                        "Save it after adata.X = adata.X.tocsr()."
                    )
                self._indptr, self.entries = matrix["indptr"][:].astype(np.int64), max(len(matrix["data"]), 1)
            stored = matrix.dtype if self._indptr is None else matrix["data"].dtype
            shape = tuple(matrix.shape if self._indptr is None else matrix.attrs["shape"])
            if shape != (len(obs), len(var)):
                raise ValueError("its matrix does not have a row for each cell and a column for each gene")
            whole = annotated_table(csr_array(shape, dtype=stored), obs, var, self.source, owned=True)
        self.blank = replace(whole, frame_library=None)
        self.rows, self.cells, self.dtype = len(obs), len(obs) * len(var), result_dtype(stored)

    def pieces(self, names: Sequence[str], size: int) -> Iterator[Piece]:
        p, slots, indptr = len(self.blank.slots), self.slots(names), self._indptr
        height = size // (8 * p) if self.entries is None else size * self.rows // (16 * self.entries)

        def load(start: int, stop: int) -> Any:
            bounds = None if indptr is None else indptr[start : stop + 1]
            return partial(_h5ad_rows, self.path, self._key, p, slots, bounds, start, stop)

        return even_pieces(self.rows, height, load)

    def tables(self, size: int) -> Iterator[Table]:
        start = 0
        for piece in self.pieces(list(self.blank.slots), size):
            described = take_rows(self.blank, np.arange(start, start + piece.rows))
            yield replace(described, numbers=piece.load().astype(self.dtype, copy=False))
            start += piece.rows


def _h5ad_rows(path: Path, key: str, p: int, slots: Any, indptr: Array | None, start: int, stop: int) -> Any:
    import h5py
    from scipy.sparse import csr_array

    with damage_reported(str(path), "AnnData"), h5py.File(path) as store:
        if indptr is None:
            return store[key][start:stop][:, slots]
        data, indices = (store[key][part][indptr[0] : indptr[-1]] for part in ("data", "indices"))
        rows = csr_array((data, indices, (indptr - indptr[0]).astype(indices.dtype)), shape=(stop - start, p))
        rows.check_format(full_check=True)
    rows.sum_duplicates()
    return rows if isinstance(slots, slice) else rows[:, slots]
