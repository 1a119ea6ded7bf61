"""Matrices, dense or sparse: bare, or with their rows and columns described beside them, as in AnnData."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.arrays import Matrix
from eigenlens.blocks.base import result_dtype
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.cells import clean_text
from eigenlens.io.convert.frames import pandas_table
from eigenlens.io.limits import check_columns, check_memory
from eigenlens.io.table import Table, column_names, listed, made_unique, no_rows, text_array


def matrix_table(matrix: Matrix, source: str, *, owned: bool) -> Table:
    """Samples in rows and every column a measurement. Each image of a stack becomes one row."""
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{source} holds values of type {matrix.dtype}, not real numbers. Convert it to floats.")
    if matrix.shape[:1] == (0,):
        raise no_rows(source)
    if matrix.ndim < 2 or 0 in matrix.shape:
        raise InputError(
            f"{source} has shape {matrix.shape}. Give one row for each sample and a column for each feature."
        )
    n_rows, n_columns = matrix.shape[0], math.prod(matrix.shape[1:])
    check_columns(n_columns, source)
    kind = result_dtype(matrix.dtype)
    if isinstance(matrix, np.ndarray):
        if matrix.dtype != kind:
            check_memory(matrix.size * np.dtype(kind).itemsize, source)
        numbers = matrix.astype(kind, copy=False).reshape(n_rows, n_columns)
        owned = owned or matrix.dtype != kind
    else:
        from scipy.sparse import csr_array

        check_memory(n_rows * 64, source)  # Even an empty row gets an id.
        numbers = csr_array(matrix, dtype=kind)
        if not numbers.has_canonical_format:
            numbers = numbers if owned else numbers.copy()
            numbers.sum_duplicates()
    names = [f"V{number}" for number in range(1, n_columns + 1)]
    table = Table(source, names, numbers, unnamed=frozenset(names), format="array", is_matrix=True, owns_numbers=owned)
    if matrix.ndim == 2:
        return table
    shape = " × ".join(map(str, matrix.shape[1:]))
    return replace(table, hint="pixels").noting(Finding("read_flattened", {"shape": shape, "features": n_columns}))


if TYPE_CHECKING:
    from anndata import AnnData
    from pandas import DataFrame

_SYMBOL_COLUMNS = ("gene_symbols", "gene_symbol", "feature_name", "gene_name", "symbol")
_TRUE = ("True", "TRUE", "1", "1.0")  # as Python and R write it


def anndata_table(data: AnnData, source: str, layer: str | None) -> Table:
    check_layer(layer, list(data.layers), data.X is not None, source)
    values = data.layers[layer] if layer else data.X
    values = values.to_memory() if hasattr(values, "to_memory") else values
    return annotated_table(
        values if hasattr(values, "nnz") else np.asarray(values), data.obs, data.var, source, owned=False
    )


def check_layer(layer: str | None, layers: list[str], has_matrix: bool, source: str) -> None:
    if layer not in layers and (layer or not has_matrix):
        way_out = f"Choose one of {listed(layers)} with --sheet." if layers else "It has no layers."
        raise InputError(f"{source} has no {f'layer {layer}' if layer else 'matrix X'}. {way_out}")


def annotated_table(values: Matrix, obs: DataFrame, var: DataFrame, source: str, *, owned: bool) -> Table:
    table = matrix_table(values, source, owned=owned)
    table = with_names(table, str(obs.index.name or "cell"), list(map(str, obs.index)), list(map(str, var.index)))
    symbol = next((name for name in _SYMBOL_COLUMNS if name in var.columns), None)
    marks = var["highly_variable"].astype(str).isin(_TRUE) if "highly_variable" in var.columns else ()
    return replace(
        table,
        format="h5ad",
        hint="expression",
        row_facts=pandas_table(obs.reset_index(drop=True), source) if len(obs.columns) else None,
        display_names=dict(zip(table.slots, map(str, var[symbol]), strict=True)) if symbol else None,
        variable_genes=frozenset(compress(table.slots, marks)),
    )


def with_names(table: Table, id_name: str, ids: list[str], features: list[str]) -> Table:
    """A bare matrix with names for its columns, and a first column of ids."""
    names, _, findings = column_names(features, table.source)
    id_name = made_unique([*names, id_name])[0][-1]
    texts = {id_name: text_array(map(clean_text, ids))}
    return replace(table, names=[id_name, *names], texts=texts, unnamed=frozenset()).noting(*findings)
