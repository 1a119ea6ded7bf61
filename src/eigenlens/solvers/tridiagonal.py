"""LAPACK's steps for a symmetric matrix, taken one by one, so that only the wanted eigenvectors are paid for."""

import numpy as np
from scipy.linalg import lapack

from eigenlens.arrays import Array

PANEL_COLUMNS = 16  # measured: quicker than LAPACK's own 32
BY_INDEX = 2  # how dstemr is told which pairs to find
FEW_OF_THE_ORDER = 10  # measured: for more than a tenth of the pairs, it is quicker to find them all


class Tridiagonal:
    """A symmetric matrix as Q T Q'. Its methods raise LinAlgError where LAPACK gives up."""

    def __init__(self, matrix: Array) -> None:
        reduced, self._diagonal, self._beside, self._scales, _ = lapack.dsytrd(
            matrix.T, lower=True, lwork=PANEL_COLUMNS * len(matrix)
        )
        self._reflections = np.asfortranarray(reduced[1:, :-1])

    def pairs(self, k: int) -> tuple[Array, Array]:
        """At least k of T's leading eigenvalues, descending, and its eigenvectors as rows."""
        order = len(self._diagonal)
        if FEW_OF_THE_ORDER * k > order:
            values, vectors, failed = lapack.dstevd(self._diagonal, self._beside)
        else:
            beside = np.append(self._beside, 0)
            found, values, vectors, failed = lapack.dstemr(self._diagonal, beside, BY_INDEX, 0, 0, order - k + 1, order)
            values, vectors, failed = values[:k], vectors[:, :k], failed or found != k
        if failed:
            raise np.linalg.LinAlgError("The tridiagonal matrix's eigenvectors did not converge.")
        return values[::-1], vectors.T[::-1]

    def turned_back(self, vectors: Array) -> Array:
        """The matrix's eigenvectors from T's, both as rows."""
        arguments = "L", "N", self._reflections, self._scales, np.asfortranarray(vectors[:, 1:].T)
        workspace = int(lapack.dormqr(*arguments, lwork=-1, overwrite_c=True)[1][0])
        rest = lapack.dormqr(*arguments, lwork=workspace, overwrite_c=True)[0]
        return np.hstack([vectors[:, :1], rest.T])
