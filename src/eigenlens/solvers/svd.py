"""The exact route: QR of the rows, then the SVD of R. Nothing is squared, so it always keeps the promise."""

import numpy as np
import scipy.linalg
from scipy.linalg.lapack import dgesdd

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64
from eigenlens.solvers.eigen import lapack_threads
from eigenlens.solvers.operand import Operand
from eigenlens.solvers.spectrum import EPS, Eigenpairs


def svd(operand: Operand) -> Eigenpairs:
    return eigenpairs_of_factor(operand.r_factor())


def eigenpairs_of_factor(factor: Array) -> Eigenpairs:
    """The eigenpairs of F'F, from F."""
    with lapack_threads(min(factor.shape)):
        # Called directly, LAPACK is quicker on a tiny table, but counts its workspace in 32 bits.
        if min(factor.shape) > 10_000:
            (_, singular, vectors), failed = np.linalg.svd(factor, full_matrices=False), False
        else:
            _, singular, vectors, failed = dgesdd(factor, full_matrices=False)
        if failed:
            _, singular, vectors = scipy.linalg.svd(factor, full_matrices=False, lapack_driver="gesvd")
    return Eigenpairs(singular * singular, vectors, singular * (50 * EPS[FLOAT64] * singular[0]), None, 0.0)
