"""From kernel scores back to rows: kernel ridge regression (Bakir, Weston and Scholkopf 2004) with an intercept."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.methods.kernel.functions import Kernel
from eigenlens.methods.kernel.matrix import KernelMatrix
from eigenlens.methods.kernel.model import finite_result, require_few_rows
from eigenlens.methods.kernel.spectrum import MOST_PASSES
from eigenlens.sources.capacity import memory_budget
from eigenlens.stats.tables import sample_indices


@dataclass(frozen=True, eq=False)
class PreImage:
    kernel: Kernel
    basis: Array  # prepared scores
    coefficients: Array
    intercept: Array

    def rows(self, scores: Array) -> Array:
        return finite_result(self.kernel.times(scores, self.basis, self.coefficients) + self.intercept)


def fit_preimage(
    scores: Array, values: Array, kernel: Kernel, alpha: float, landmarks: int | None = None, memory: int | None = None
) -> PreImage:
    """The intercept is not penalised, so the pre-images of the training rows have those rows' mean."""
    chosen = sample_indices(len(scores), landmarks or len(scores))
    memory = memory_budget() if memory is None else memory
    require_few_rows(len(chosen), memory, "Learn the pre-images with n_landmarks=2000, or drop fit_inverse_transform.")
    kernel, mean = replace(kernel.suited_to(scores), less_one=False), values.mean(axis=0, dtype=np.float64)
    basis = kernel.prepared(scores[chosen])
    targets = np.column_stack([values[chosen] - mean, np.ones(len(chosen))])
    with np.errstate(over="ignore", invalid="ignore", under="ignore"):
        solved = _ridge(kernel, basis, targets, alpha, memory)
    intercept = solved[:, :-1].sum(axis=0) / solved[:, -1].sum()
    coefficients = solved[:, :-1] - np.outer(solved[:, -1], intercept)
    if len(chosen) < len(scores):
        intercept = -kernel.times(scores, basis, coefficients).mean(axis=0)
    return PreImage(kernel, basis, coefficients, mean + intercept)


def _ridge(kernel: Kernel, basis: Array, targets: Array, alpha: float, memory: int) -> Array:
    """Solves (K + alpha I) x = targets."""
    n = len(basis)
    failure = InputError(
        f"Pre-images cannot be learnt with alpha={alpha:g}, as the kernel of the scores is singular or not positive. "
        "Raise alpha, or scale the data down."
    )
    if 8 * n * n <= memory:
        matrix = KernelMatrix(kernel, basis, 0).whole()
        matrix.flat[:: n + 1] += alpha
        try:
            return scipy.linalg.cho_solve(scipy.linalg.cho_factor(matrix.T, overwrite_a=True), targets)
        except ValueError as error:
            raise failure from error
    from scipy.sparse.linalg import LinearOperator, cg

    tiles, lengths = KernelMatrix(kernel, basis, memory), np.linalg.norm(targets, axis=0)
    # All columns as one vector, so that they share each pass over the tiles.
    stacked = (targets / np.where(lengths > 0, lengths, 1)).T.ravel()
    operator = LinearOperator(
        (len(stacked),) * 2, lambda x: tiles.times(x.reshape(-1, n)).ravel() + alpha * x, dtype=float
    )
    solution, unconverged = cg(operator, stacked, rtol=1e-10, maxiter=MOST_PASSES)
    if unconverged:
        raise failure
    return solution.reshape(-1, n).T * lengths
