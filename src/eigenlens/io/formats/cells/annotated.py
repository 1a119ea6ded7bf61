"""AnnData's layout. Only `obs`, `var` and one matrix are read: other layers and embeddings can be larger."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.errors import InputError, import_extra
from eigenlens.io.convert.matrices import annotated_table, check_layer
from eigenlens.io.formats.cells.layout import Group, Layout, Outline, sparse_rows, zeros
from eigenlens.io.limits import check_memory
from eigenlens.io.table import Table

if TYPE_CHECKING:
    from pandas import DataFrame


class AnnDataLayout(Layout):
    kind = "AnnData"

    def __init__(self, store: Group, source: str, sheet: str | None) -> None:
        super().__init__(store, source, sheet)
        check_layer(sheet, list(store["layers"]) if "layers" in store else [], "X" in store, source)
        self._matrix = store[f"layers/{sheet}" if sheet else "X"]

    @classmethod
    def holds(cls, store: Group) -> bool:
        return "obs" in store and "var" in store

    def import_libraries(self) -> object:
        return import_extra("anndata", "h5ad", f"{self.source} is AnnData. Reading it")

    def whole(self) -> Matrix:
        if self._order is None:
            check_memory(self._matrix.nbytes, self.source)
            return self._matrix[...]
        check_memory(sum(self._matrix[part].nbytes for part in ("data", "indices")), self.source)
        if self._order == "csr":
            return sparse_rows(self._matrix, self._starts(self._shape[0]), self._shape[1])
        return sparse_rows(self._matrix, self._starts(self._shape[1]), self._shape[0]).T

    def outline(self) -> Outline:
        if self._order is None:
            return Outline(zeros(self._matrix.shape, self._matrix.dtype), None)
        if self._order != "csr":
            raise InputError(
                f"{self.source} stores its matrix by column, so its rows cannot be read in pieces. "
                "Save it after adata.X = adata.X.tocsr()."
            )
        return Outline(zeros(self._shape, self._matrix["data"].dtype), self._starts(self._shape[0]))

    def rows(self, rows: slice, starts: Array | None) -> Matrix:
        return self._matrix[rows] if starts is None else sparse_rows(self._matrix, starts, self._shape[1])

    def table(self, values: Matrix) -> Table:
        obs, var = self._frame("obs"), self._frame("var")
        if values.shape != (len(obs), len(var)):
            raise ValueError("its matrix does not have a row for each cell and a column for each gene")
        return annotated_table(values, obs, var, self.source, owned=True)

    @property
    def _order(self) -> str | None:
        """csr or csc, or None for a dense matrix. Before version 0.7 the attributes had other names."""
        if hasattr(self._matrix, "shape"):
            return None
        attributes = self._matrix.attrs
        return str(attributes.get("encoding-type") or attributes["h5sparse_format"])[:3]

    @property
    def _shape(self) -> tuple[int, ...]:
        attributes = self._matrix.attrs
        return tuple(map(int, attributes["shape" if "shape" in attributes else "h5sparse_shape"]))

    def _starts(self, count: int) -> Array:
        starts = self._matrix["indptr"][:].astype(np.int64)
        if len(starts) != count + 1:
            raise ValueError("its matrix does not have the size that it states")
        return starts

    def _frame(self, name: str) -> DataFrame:
        self.import_libraries()
        from anndata.io import read_elem

        stored = self.store[name]
        with _old_formats_allowed():
            return self._frame_of_records(stored[...]) if hasattr(stored, "shape") else read_elem(stored)

    def _frame_of_records(self, records: Array) -> DataFrame:
        """As before version 0.7: the first field is the index, and a category's levels are kept in `uns`."""
        from pandas import Categorical, DataFrame

        columns = {name: _decoded(records[name]) for name in records.dtype.names or () if records[name].ndim == 1}
        for name in columns:
            if (key := f"uns/{name}_categories") in self.store:
                columns[name] = Categorical.from_codes(columns[name], _decoded(np.atleast_1d(self.store[key][...])))
        return DataFrame(columns).set_index(next(iter(columns))).rename_axis(None)


def _decoded(cells: Array) -> Array:
    if cells.dtype.kind not in "SO":
        return cells
    return np.array([cell.decode("utf-8", "replace") if isinstance(cell, bytes) else cell for cell in cells], object)


@contextmanager
def _old_formats_allowed() -> Iterator[None]:
    from anndata import OldFormatWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", OldFormatWarning)
        yield
