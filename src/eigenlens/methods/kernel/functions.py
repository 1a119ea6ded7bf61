"""The kernels, computed one tile of rows against rows at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.base import row_ranges
from eigenlens.blocks.standardiser import exact_difference
from eigenlens.sources.capacity import require_room_for_result
from eigenlens.stats.tables import dense, sample_indices
from eigenlens.threads import in_parallel

KERNELS = ("linear", "poly", "rbf", "sigmoid", "cosine", "precomputed")
# Measured: a tile of this side stays in the level-2 cache between its two uses.
TILE = 256
# With gamma * |x|^2 above this, |x|^2 + |y|^2 - 2xy loses the distances between neighbours.
CANCELLING = 1e5
# With gamma * |x|^2 below this, exp leaves few digits after the 1 that centring removes.
FLAT = 0.01
ROWS_FOR_ORIGIN = 31
FEW_ROWS = 8  # for which widening the other side would cost more than it saves


@dataclass(frozen=True, eq=False)
class Kernel:
    """A named kernel, or a function of two rows. `suited_to` fills in the last three fields."""

    name: str | Callable[[Matrix, Matrix], float]
    gamma: float = 1.0
    degree: float = 3
    coef0: float = 1
    origin: Array | None = None  # taken off every row, where that changes nothing but the rounding
    by_differences: bool = False
    less_one: bool = False  # every value is given less 1

    def suited_to(self, values: Matrix) -> "Kernel":
        """The same kernel once centred, in the form that loses the fewest digits on these rows."""
        if self.name not in ("linear", "rbf"):
            return self
        # A median is exact for a constant column, and is 0 for a sparse one, which therefore stays sparse.
        origin = np.median(dense(values[sample_indices(values.shape[0], ROWS_FOR_ORIGIN)]).astype(np.float64), axis=0)
        shifted = replace(self, origin=origin, by_differences=False, less_one=False)
        if self.name == "linear":
            return shifted
        reach = self.gamma * squared_lengths(shifted.prepared(values))
        return replace(shifted, by_differences=bool(reach.max() > CANCELLING), less_one=bool(np.median(reach) < FLAT))

    def prepared(self, values: Matrix) -> Matrix:
        """Dense or CSR rows as `tile` takes them."""
        if self.name == "precomputed" or callable(self.name):
            return values
        if isinstance(values, np.ndarray):
            rows = values.astype(np.float64) if self.origin is None else exact_difference(values, self.origin)
        else:
            from scipy.sparse import csr_array

            rows = csr_array(values, dtype=np.float64)
            if self.origin is not None and self.origin.any():
                rows = rows - csr_array(np.ones((rows.shape[0], 1))) @ csr_array(self.origin[None])
        if self.name == "cosine":
            lengths = np.sqrt(squared_lengths(rows))
            rows = rows * (1 / np.where(lengths > 0, lengths, 1))[:, None]
        return np.ascontiguousarray(rows) if isinstance(rows, np.ndarray) else rows.tocsr()

    def tile(self, left: Matrix, right: Matrix, out: Array | None = None) -> Array:
        """The kernel of each left row with each right row."""
        out = np.empty((left.shape[0], right.shape[0])) if out is None else out
        if callable(self.name):
            others = list(right)
            out[:] = [[self.name(row, other) for other in others] for row in left]
        elif self.name == "rbf":
            self._exponents(left, right, out)
            (np.expm1 if self.less_one else np.exp)(out, out=out)
        else:
            _products(left, right, out)
            if self.name in ("poly", "sigmoid"):
                out *= self.gamma
                out += self.coef0
                self._bend(out)
        return out

    def times(self, values: Matrix, basis: "Matrix | None", weights: Array) -> Array:
        """kernel(values, basis) @ weights, for a prepared basis. The kernel matrix is never formed."""
        require_room_for_result(values.shape[0], weights.shape[1])
        product = np.zeros((values.shape[0], weights.shape[1]))

        def fill(part: slice) -> None:
            rows = self.prepared(values[part])
            if basis is None:  # the rows are the kernel's values already
                product[part] = rows @ weights
                return
            for columns in row_ranges(len(weights), TILE * TILE // rows.shape[0]):
                product[part] += self.tile(rows, basis[columns]) @ weights[columns]

        with np.errstate(over="ignore", invalid="ignore", under="ignore"):
            in_parallel(fill, list(row_ranges(len(product), TILE)))
        return product

    def _exponents(self, left: Matrix, right: Matrix, out: Array) -> None:
        """Write -gamma * |x - y|^2 for each pair of rows."""
        if self.by_differences:
            from scipy.spatial.distance import cdist

            if not isinstance(left, np.ndarray) and not isinstance(right, np.ndarray):
                used = np.union1d(left.indices, right.indices)
                left, right = left[:, used], right[:, used]
            np.multiply(cdist(dense(left), dense(right), "sqeuclidean"), -self.gamma, out=out)
            return
        gamma = float(self.gamma)  # a NumPy scalar would widen float32 rows
        own, other = -gamma * squared_lengths(left), -gamma * squared_lengths(right)
        is_dense = isinstance(left, np.ndarray) and isinstance(right, np.ndarray)
        if is_dense and left.shape[1] < TILE // 2 and len(left) > FEW_ROWS:
            # Two more columns let one product give the whole exponent, for less than three more passes over it cost.
            widened = np.column_stack([2 * gamma * left, own, np.ones_like(own)])
            np.matmul(widened, np.column_stack([right, np.ones_like(other), other]).T, out=out)
        else:
            _products(left, right, out)
            out *= 2 * gamma
            out += own[:, None]
            out += other

    def _bend(self, out: Array) -> None:
        """Take the sigmoid or the power, in place."""
        if self.name == "sigmoid":
            np.tanh(out, out=out)
        elif self.degree in (2, 3, 4, 5):  # several times quicker than pow
            base = out.copy()
            for _ in range(int(self.degree) - 1):
                out *= base
        else:
            out **= self.degree


def squared_lengths(rows: Matrix) -> Array:
    return np.einsum("ij,ij->i", rows, rows) if isinstance(rows, np.ndarray) else (rows * rows).sum(axis=1)


def _products(left: Matrix, right: Matrix, out: Array) -> None:
    if isinstance(left, np.ndarray) and isinstance(right, np.ndarray):
        np.matmul(left, right.T, out=out)
    else:
        out[:] = dense(left @ right.T)
