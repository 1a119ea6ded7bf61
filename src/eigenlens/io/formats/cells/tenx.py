"""Cell Ranger's .h5 files: one group `matrix` since its version 3, and one for each genome before."""

from functools import cached_property

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.errors import InputError
from eigenlens.io.convert.tenx import Features, tenx_table
from eigenlens.io.formats.cells.layout import Group, Layout, Outline, sparse_rows, texts, zeros
from eigenlens.io.limits import check_memory
from eigenlens.io.table import Table, listed

_PARTS = "data", "indices", "indptr", "shape", "barcodes"


class TenxLayout(Layout):
    """It stores genes by cells, column by column, which is cells by genes, row by row."""

    kind = "a 10x matrix"

    def __init__(self, store: Group, source: str, sheet: str | None) -> None:
        super().__init__(store, source, sheet)
        names = _matrices_in(store)
        if sheet not in names and (sheet or len(names) > 1):
            raise InputError(f"{source} holds the matrices {listed(names)}. Choose one of them with --sheet.")
        self._matrix = store[sheet or names[0]]
        self._n_features, self._n_cells = map(int, self._matrix["shape"][:])

    @classmethod
    def holds(cls, store: Group) -> bool:
        return bool(_matrices_in(store))

    def whole(self) -> Matrix:
        check_memory(sum(self._matrix[part].nbytes for part in ("data", "indices")), self.source)
        return self.rows(slice(None), self._starts())

    def outline(self) -> Outline:
        return Outline(zeros((self._n_cells, len(self._features.genes)), self._matrix["data"].dtype), self._starts())

    def rows(self, rows: slice, starts: Array | None) -> Matrix:
        assert starts is not None
        return self._features.only_genes(sparse_rows(self._matrix, starts, self._n_features))

    def table(self, values: Matrix) -> Table:
        barcodes = texts(self._matrix["barcodes"])
        if values.shape[0] != len(barcodes) or len(self._features.ids) != self._n_features:
            raise ValueError("its matrix does not have a row for each gene and a column for each cell")
        return tenx_table(values, barcodes, self._features, self.source)

    def _starts(self) -> Array:
        return self._matrix["indptr"][:].astype(np.int64)

    @cached_property
    def _features(self) -> Features:
        if "features" not in self._matrix:
            return Features(texts(self._matrix["genes"]), texts(self._matrix["gene_names"]))
        return Features(*(texts(self._matrix["features"][part]) for part in ("id", "name", "feature_type")))


def _matrices_in(store: Group) -> list[str]:
    return [name for name, held in store.items() if hasattr(held, "keys") and all(part in held for part in _PARTS)]
