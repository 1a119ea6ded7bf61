"""Loom files: a dense matrix of genes by cells, with arrays that describe its rows and its columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.base import result_dtype, row_ranges
from eigenlens.errors import import_extra
from eigenlens.io.convert.matrices import annotated_table, check_layer
from eigenlens.io.formats.cells.layout import Group, Layout, Outline, texts, zeros
from eigenlens.io.limits import check_memory
from eigenlens.io.table import Table
from eigenlens.stats.tables import dense, stacked

if TYPE_CHECKING:
    from pandas import DataFrame

# By the format's conventions, and as scanpy and Seurat write them.
_CELL_IDS = "CellID", "obs_names", "cell_names"
_GENE_IDS = "Accession", "Gene", "var_names", "gene_names"
_CELLS_AT_ONCE = 2**23
_CHUNK = 64  # the usual side of the blocks that it is compressed in


class LoomLayout(Layout):
    kind = "a loom file"

    def __init__(self, store: Group, source: str, sheet: str | None) -> None:
        super().__init__(store, source, sheet)
        check_layer(sheet, list(store.get("layers", ())), True, source)
        self._matrix = store[f"layers/{sheet}" if sheet else "matrix"]

    @classmethod
    def holds(cls, store: Group) -> bool:
        return all(name in store for name in ("matrix", "row_attrs", "col_attrs"))

    def whole(self) -> Matrix:
        """Sparse, unless it has missing cells or few zeros."""
        from scipy.sparse import csr_array

        n_genes, n_cells = self._matrix.shape
        blocks, stored = [], 0
        for rows in row_ranges(n_cells, max(_CELLS_AT_ONCE // (_CHUNK * max(n_genes, 1)), 1) * _CHUNK):
            blocks.append(csr_array(self.rows(rows, None)))
            stored += blocks[-1].nnz
            check_memory(2 * stored * (4 + blocks[-1].dtype.itemsize), self.source)
        values = stacked(blocks) if blocks else zeros((0, n_genes), self._matrix.dtype)
        return values if 2 * stored < n_genes * n_cells and np.isfinite(values.data).all() else dense(values)

    def outline(self) -> Outline:
        return Outline(zeros(self._matrix.shape[::-1], self._matrix.dtype), None)

    def rows(self, rows: slice, starts: Array | None) -> Matrix:
        return np.ascontiguousarray(self._matrix[:, rows].T, result_dtype(self._matrix.dtype))

    def table(self, values: Matrix) -> Table:
        obs = self._frame("col_attrs", _CELL_IDS, values.shape[0])
        var = self._frame("row_attrs", _GENE_IDS, values.shape[1])
        table = annotated_table(values, obs, var.rename(columns={"Gene": "symbol"}), self.source, owned=True)
        return replace(table, format="loom", is_transposed=True)

    def _frame(self, group: str, ids: Sequence[str], count: int) -> DataFrame:
        pandas = import_extra("pandas", "h5ad", f"{self.source} is a loom file. Reading it")
        columns = {
            name: texts(stored) if stored.dtype.kind in "SO" else stored[:]
            for name, stored in self.store[group].items()
            if getattr(stored, "shape", None) == (count,)
        }
        index = next((columns.pop(name) for name in ids if name in columns), range(1, count + 1))
        return pandas.DataFrame(columns, index=index)
