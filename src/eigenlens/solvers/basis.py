"""Orthonormal rows: growing a Krylov basis, and tidying or completing a set of axes."""

import numpy as np
from scipy.linalg.lapack import dtrtri

from eigenlens.arrays import Array
from eigenlens.sources.capacity import affordable_lanes
from eigenlens.threads import WORTH_A_THREAD, even_ranges, in_parallel, matmul, thread_count


def remove_span(block: Array, basis: Array) -> Array:
    """Take the basis's directions out of `block`, in place, and return how much of each there was."""

    def of(rows: slice) -> tuple[Array, Array]:
        overlap = (basis[rows] @ block.T).T
        return overlap, overlap @ basis[rows]

    threads = thread_count() if basis.size * len(block) > WORTH_A_THREAD / 2 else 1
    threads = affordable_lanes(threads, lane_bytes=block.nbytes, table_bytes=basis.nbytes)
    parts = in_parallel(of, even_ranges(len(basis), threads))
    for _, within in parts:
        block -= within
    return np.concatenate([overlap for overlap, _ in parts], axis=1)


def orthonormal_extension(block: Array, basis: Array, rng: np.random.Generator, lengths: Array) -> Array:
    """Orthonormal rows that span `block`, which has just been cleared of `basis` and had these squared `lengths`.

    Where the block has lost rank, random directions take the place of the lost ones.
    """
    eps = np.finfo(block.dtype).eps
    while True:
        rows = block.astype(np.float64)
        values, rotation = np.linalg.eigh(rows @ rows.T)
        # Little cancelled, so rounding has left the rows orthogonal to the basis and to each other.
        clean = values[0] > max(lengths.max(), values[-1]) / 100
        rows = rotation.T @ rows
        norms = np.sqrt(values) if clean else np.sqrt(np.einsum("ij,ij->i", rows, rows))
        lost = norms <= eps * np.sqrt(lengths.max())
        if lost.any():
            rows[lost] = rng.standard_normal((lost.sum(), rows.shape[1]))
            norms[lost] = np.linalg.norm(rows[lost], axis=1)
        block = (rows / norms[:, None]).astype(block.dtype, copy=False)
        if clean:
            return block
        lengths = np.ones(len(block))
        remove_span(block, basis)


def random_extension(count: int, basis: Array, rng: np.random.Generator) -> Array:
    """`count` more orthonormal rows. But for their signs, they depend only on the span of the basis."""
    drawn = rng.standard_normal((count, basis.shape[1]))
    rows = extension(drawn, basis, rng)
    # Rounding decides how those lie within their span. This turns them to where Gram-Schmidt would put them.
    turn = np.linalg.qr(matmul(rows.astype(np.float64, copy=False), drawn.T))[0]
    return matmul(turn.T.astype(rows.dtype), rows)


def extension(rows: Array, basis: Array, rng: np.random.Generator) -> Array:
    """Orthonormal rows that span what `rows` adds to the basis."""
    block = rows.astype(basis.dtype)
    lengths = np.einsum("ij,ij->i", block, block)
    remove_span(block, basis)
    return orthonormal_extension(block, basis, rng, lengths)


def tidying_matrix(rows: Array) -> Array:
    """The triangular matrix that makes nearly orthogonal rows orthonormal, correcting each by the earlier ones."""
    products = matmul(rows, rows.T).astype(np.float64, copy=False)
    norms = np.sqrt(products.diagonal())
    return dtrtri(np.linalg.cholesky(products / norms / norms[:, None]).T)[0].T / norms
