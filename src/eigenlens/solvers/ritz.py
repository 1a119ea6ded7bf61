"""Checking approximate eigenvectors against the data, in one pass that also improves them."""

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64, cached_rows, row_ranges
from eigenlens.solvers.basis import tidying_matrix
from eigenlens.solvers.operand import Operand
from eigenlens.solvers.spectrum import EPS, Eigenpairs
from eigenlens.threads import WORTH_A_THREAD, even_ranges, in_parallel, matmul, thread_count


def checked(operand: Operand, vectors: Array, keep_scores: bool, found_in: np.dtype) -> Eigenpairs:
    """The best pairs in the span of `vectors`, with errors from residuals measured on the data."""
    source, precision = operand.source, FLOAT64 if found_in == FLOAT64 else operand.source.checking_precision
    scores = np.empty((source.shape[0], len(vectors)), source.dtype) if keep_scores and source.resident else None
    vectors = tidied(vectors)
    pairs = rayleigh_ritz(vectors, operand.times(vectors, precision, scores), precision, scores)
    # Going from one side's vectors to the other's can widen an angle by the root of 2.
    return pairs._replace(errors=pairs.errors * 2**0.5) if operand.standardiser.by_row else pairs


def tidied(vectors: Array) -> Array:
    """Nearly orthonormal rows made so, in float64."""
    vectors = vectors.astype(FLOAT64, order="C", copy=False)
    return matmul(tidying_matrix(vectors), vectors)


def rayleigh_ritz(
    vectors: Array, products: Array, precision: np.dtype = FLOAT64, scores: Array | None = None
) -> Eigenpairs:
    """From orthonormal rows and their products with Z'Z, in this precision. Any `scores` are turned with them."""
    projection = matmul(products, vectors.T)
    residuals = matmul(projection, vectors)
    np.subtract(products, residuals, out=residuals)
    values, rotation = np.linalg.eigh((projection + projection.T) / 2)
    values, rotation = np.maximum(values[::-1], 0), np.ascontiguousarray(rotation.T[::-1])
    if scores is not None:
        mix_columns(scores, rotation)
    # Rounding within the span does not show in a residual.
    rounding = EPS[precision] * (16 * np.sqrt(values[0] * values) + 128 * values) + 16 * EPS[FLOAT64] * values[0]
    residuals = matmul(rotation, residuals)
    # A float32 residual is itself noisy.
    errors = (1.01 if precision == FLOAT64 else 1.5) * np.sqrt(np.einsum("ij,ij->i", residuals, residuals)) + rounding
    return Eigenpairs(values, matmul(rotation, vectors), errors, scores)


def mix_columns(columns: Array, mixing: Array) -> None:
    """`columns = columns @ mixing.T`, in place."""
    weights = np.ascontiguousarray(mixing.T, columns.dtype)

    def mix(part: slice) -> None:
        share = columns[part]
        for rows in row_ranges(len(share), max(cached_rows(len(mixing)), min(len(mixing), len(share) // 16))):
            share[rows] = share[rows] @ weights

    in_parallel(mix, even_ranges(len(columns), thread_count() if len(columns) * mixing.size > WORTH_A_THREAD else 1))
