"""AnnData's .h5ad files. Only `obs`, `var` and one matrix are read: other layers and embeddings can be larger."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.base import row_ranges
from eigenlens.errors import InputError, import_extra
from eigenlens.io.convert.matrices import annotated_table, check_layer
from eigenlens.io.file import File, damage_reported
from eigenlens.io.limits import check_memory
from eigenlens.io.reader import Extent, Reader
from eigenlens.io.table import Table
from eigenlens.sources.stream import Piece

if TYPE_CHECKING:
    from h5py import Dataset, Group


class _Outline(NamedTuple):
    """All but the matrix's values, as in AnnData's backed mode."""

    table: Table  # every row, with zeros for its numbers
    row_starts: Array | None  # among the stored values, if they are sparse


class H5adReader(Reader):
    kind = "AnnData"

    @classmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        return head.startswith(b"\x89HDF")

    def batches(self, size: int) -> Iterator[Table]:
        start = 0
        for piece in self.pieces(self.numeric, size):
            described = self._outline.table.take_rows(np.arange(start, start + piece.rows))
            yield replace(described, numbers=piece.load().astype(self.dtype, copy=False))
            start += piece.rows

    def read(self) -> Table:
        """It also takes a matrix that is stored by column."""
        with self._stored_matrix() as stored:
            from anndata.io import read_elem

            parts = stored.values() if _is_sparse(stored) else [stored]
            check_memory(sum(part.nbytes for part in parts), self.source)
            values = read_elem(stored)
            if _is_sparse(stored):
                values.check_format(full_check=True)
            return self._annotated(values, stored.file)

    def pieces(self, names: Sequence[str], size: int) -> Iterator[Piece]:
        if not self.blank.texts.keys().isdisjoint(names):
            yield from super().pieces(names, size)
            return
        extent, width, row_starts = self.extent, len(self.blank.slots), self._outline.row_starts
        height = size // (8 * width) if extent.entries is None else size * extent.rows // (16 * extent.entries)
        load = partial(_load, self.file, self._key, width, self.blank.index_of(names))
        for rows in row_ranges(extent.rows, height):
            starts = None if row_starts is None else row_starts[rows.start : rows.stop + 1]
            yield Piece(rows.stop - rows.start, partial(load, rows, starts))

    @cached_property
    def blank(self) -> Table:
        return self._outline.table.take_rows(np.arange(0))

    @cached_property
    def extent(self) -> Extent:
        table, row_starts = self._outline
        entries = None if row_starts is None else max(int(row_starts[-1]), 1)
        return Extent(table.n_rows, table.n_rows * len(table.slots), entries, is_exact=True)

    @property
    def _key(self) -> str:
        return f"layers/{self.options.sheet}" if self.options.sheet else "X"

    @cached_property
    def _outline(self) -> _Outline:
        from scipy.sparse import csr_array

        with self._stored_matrix() as stored:
            if not _is_sparse(stored):
                return _Outline(self._annotated(csr_array(stored.shape, dtype=stored.dtype), stored.file), None)
            if stored.attrs.get("encoding-type") != "csr_matrix":
                raise InputError(
                    f"{self.source} stores its matrix by column, so its rows cannot be read in pieces. "
                    "Save it after adata.X = adata.X.tocsr()."
                )
            zeros = csr_array(tuple(stored.attrs["shape"]), dtype=stored["data"].dtype)
            return _Outline(self._annotated(zeros, stored.file), stored["indptr"][:].astype(np.int64))

    @contextmanager
    def _stored_matrix(self) -> Iterator[Dataset | Group]:
        import_extra("anndata", "h5ad", f"{self.source} is HDF5, of which only .h5ad is read. Reading an .h5ad file")
        with _open_store(self.file) as store:
            if "obs" not in store or "var" not in store:
                raise InputError(
                    f"{self.source} is an HDF5 file, but not AnnData. Save it as .h5ad, or give the 10x folder."
                )
            check_layer(self.options.sheet, list(store.get("layers", ())), "X" in store, self.source)
            yield store[self._key]

    def _annotated(self, values: Matrix, store: Group) -> Table:
        from anndata.io import read_elem

        obs, var = read_elem(store["obs"]), read_elem(store["var"])
        if values.shape != (len(obs), len(var)):
            raise ValueError("its matrix does not have a row for each cell and a column for each gene")
        return annotated_table(values, obs, var, self.source, owned=True)


@contextmanager
def _open_store(file: File) -> Iterator[Group]:
    import h5py  # It comes with anndata.

    with damage_reported(file.source, H5adReader.kind), h5py.File(file.seekable()) as store:
        yield store


def _is_sparse(stored: Dataset | Group) -> bool:
    """A sparse matrix is a group of three arrays."""
    return isinstance(stored, Mapping)


def _load(file: File, key: str, width: int, slots: slice | Array, rows: slice, starts: Array | None) -> Matrix:
    """Some rows and columns. `starts` are where the rows of a sparse matrix start, and where the last one ends."""
    from scipy.sparse import csr_array

    with _open_store(file) as store:
        if starts is None:
            return store[key][rows][:, slots]
        data, indices = (store[key][part][starts[0] : starts[-1]] for part in ("data", "indices"))
        values = csr_array((data, indices, (starts - starts[0]).astype(indices.dtype)), shape=(len(starts) - 1, width))
        values.check_format(full_check=True)
    values.sum_duplicates()
    return values if isinstance(slots, slice) else values[:, slots]
