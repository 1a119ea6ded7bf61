"""Bare matrices, dense or sparse."""

import math
from dataclasses import replace

import numpy as np

from eigenlens.arrays import Matrix
from eigenlens.blocks.base import result_dtype
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.limits import check_columns, check_memory
from eigenlens.io.table import Table, no_rows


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
