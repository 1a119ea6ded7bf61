"""A few components of a tall table, from the scatter matrix of a sample of its rows.

That matrix is a rough one. Each pass checks its leading eigenvectors against all the rows, and makes it exact on them.
Random probes go along, and bound what the sample can have missed.
"""

from operator import or_
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64, Block, SweepRequest, Totals, sum_of_squares
from eigenlens.blocks.footprint import product_bytes
from eigenlens.blocks.moments import SAFE_SPREAD, Moments
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import InputError
from eigenlens.solvers.eigen import eigenpairs
from eigenlens.solvers.lanczos.basis import Basis, Operator
from eigenlens.solvers.operand import Operand
from eigenlens.solvers.ritz import rayleigh_ritz
from eigenlens.solvers.rough.matrix import LEAST_VISIBLE, make_exact
from eigenlens.solvers.scaling import Scaling
from eigenlens.solvers.spectrum import EPS, Eigenpairs, Goal
from eigenlens.solvers.starts import random_streams
from eigenlens.sources.base import Source
from eigenlens.sources.weights import RowWeights

PROBES = 4
LEAST_OF_PROBES = 0.009  # chi-squared with that many degrees of freedom is smaller once in 100,000
PROBES_OVERSTATE = 100  # measured: the probes' bound on a power of the error is about so many times too large
SPARE_PASSES = 2  # beyond those forecast
FARTHEST_UNITS = 64  # a sample whose spread is off by more than this factor has missed something large
STEPS_A_PASS = 5  # of Lanczos on the matrix, which gain more than the next pass can show


class Sketch(NamedTuple):
    """What a sample of the rows says, scaled up to all of them."""

    rows: float  # as many unweighted ones as it is worth
    standardiser: Standardiser  # takes off the sample's mean, and divides by a power of two
    matrix: Array
    pairs: Eigenpairs  # those that the passes follow, and one more

    @classmethod
    def of(
        cls, sample: Source, total: float, width: int, precision: np.dtype, row_factors: Array | None = None
    ) -> "Sketch | None":
        """None if the sample has a bad cell or no variance, which a pass over all the rows will report.

        `total` is the number of all the rows, or their weight. The `row_factors` are the sample's own.
        """
        followed = width - PROBES
        if (STEPS_A_PASS + 1) * width > sample.width:  # no room for the search
            return None
        try:
            moments = sample.moments(True, precision, row_factors)
            scaling = Scaling.from_moments(moments, "none")
        except InputError:
            return None
        matrix = np.asarray(scaling.scatter(moments)[0])
        matrix *= total / moments.total
        pairs = eigenpairs(matrix, Goal(followed + 1, len(matrix), matrix.trace(), 0.1, 0.0)).first(followed + 1)
        standardiser = Standardiser(scaling.working.mean, np.zeros(len(matrix)), scaling.working.factor)
        rows = moments.count if row_factors is None else RowWeights.of(row_factors**2, relative=True).effective
        return cls(rows, standardiser, matrix, pairs)

    def expected_passes(self, k: int, tolerance: float) -> float:
        """From the usual sampling error of a covariance matrix. Infinite if the passes would not converge."""
        values, total = self.pairs.values, self.matrix.trace()
        rest, lead = max(total - values[:-1].sum(), 0), values[k - 1] - values[-1]
        error = 2 * np.sqrt(max(values[-1], 0) * rest / self.rows) + rest / self.rows + 1e-6 * values[0]
        if lead <= 2 * error or values[k - 1] < 10 * LEAST_VISIBLE * values[0]:
            return np.inf
        first_residual = np.sqrt(total / (self.rows * values[k - 1]))
        to_converge = 1 + np.log(2 * first_residual / tolerance) / np.log(3 * lead / error)
        return float(np.ceil(max(to_converge, np.log(PROBES_OVERSTATE) / np.log(lead / error), 2)))


class SampledSearch:
    """`first_pass` comes first, and takes the place of the pass for the mean."""

    def __init__(self, sketch: Sketch, expected_passes: float, weights: RowWeights | None = None) -> None:
        self._weights = weights
        self._sketch, self._most_passes = sketch, int(expected_passes) + SPARE_PASSES
        self._start = np.ascontiguousarray(sketch.pairs.vectors[:-1])
        self._random = next(random_streams())
        self._probes = self._outside_start(self._random.standard_normal((PROBES, len(sketch.matrix))))
        self._products: Array | None = None
        self._growths: list[float] = []  # of the probes, each time that they were multiplied by the sample's error

    def first_pass(self, source: Source) -> Moments | None:
        """The moments, or None if any column is of an unusual size, or has a bad cell."""
        (n, p), standardiser = source.shape, self._sketch.standardiser
        count, weight = n, None
        if self._weights is not None:
            standardiser = standardiser._replace(row_factors=self._weights.factors)
            count, weight = self._weights.positive, sum_of_squares(self._weights.factors)
        block = np.vstack([self._start, self._probes])
        request = SweepRequest(source.checking_precision, sums=True, axes=block, back=True)

        def of(rows: Block) -> Totals:
            return rows.sweep(standardiser.for_rows(rows.rows), request)

        def added(a: Totals, b: Totals) -> Totals:
            return Totals(sums=a.sums + b.sums, squares=a.squares + b.squares, back=a.back + b.back)

        with np.errstate(all="ignore"):
            totals = source.bounded_fold(of, added, product_bytes(p, len(block)))
        safe = SAFE_SPREAD[request.precision] ** 2
        doubtful = np.flatnonzero(~((totals.squares > n / safe) & (totals.squares < n * safe)))
        if len(doubtful) and source.fold(lambda rows: bool(rows.reach(standardiser.origin, doubtful).any()), or_):
            return None
        moments = Moments.of_totals(count, standardiser.origin, 1 / standardiser.factor, totals, weight)
        if (moments.cancelled > moments.squares).any():  # the sample's mean is too far off to centre by
            return None
        self._products = totals.back - np.outer(block @ totals.sums, totals.sums / moments.total)
        return moments

    def solve(self, operand: Operand, goal: Goal, keep_scores: bool) -> Eigenpairs | None:
        """None if the sample has misled."""
        # The work goes on in the sample's units, which differ from the operand's by a power of two.
        ratio = operand.standardiser.factor[0] / self._sketch.standardiser.factor[0]
        if self._products is None or not 1 / FARTHEST_UNITS <= ratio <= FARTHEST_UNITS:
            return None
        operand = Operand(operand.source, operand.standardiser._replace(factor=self._sketch.standardiser.factor))
        source, followed = operand.source, len(self._start)
        precision = source.checking_precision
        scores = np.empty((source.shape[0], followed + PROBES), source.dtype) if keep_scores else None
        matrix, vectors, products = self._sketch.matrix.copy(), self._start, self._products[:followed]
        self._follow_probes(self._products[followed:])
        for _ in range(self._most_passes - 1):
            make_exact(matrix, vectors, products)
            vectors = self._leading(matrix, vectors)
            both = operand.times(np.vstack([vectors, self._probes]), precision, scores)
            products = both[:followed]
            self._follow_probes(both[followed:])
            pairs = rayleigh_ritz(vectors, products, precision)
            k = goal.count(pairs.values) or followed
            if self._sketch.pairs.values[-1] + self._growths[-1] >= pairs.values[k - 1]:
                return None
            if self._are_leading(pairs, k, goal):
                kept = pairs.first(k)
                mixing = (vectors @ kept.vectors.T * ratio).astype(source.dtype)
                own_scores = None if scores is None else scores[:, :followed] @ mixing
                return Eigenpairs(kept.values * ratio**2, kept.vectors, kept.errors * ratio**2, own_scores)
        return None

    def _leading(self, matrix: Array, vectors: Array) -> Array:
        basis = Basis(Operator(lambda block: block @ matrix, len(matrix), 0), vectors, self._random)
        basis.reserve(STEPS_A_PASS * len(vectors))
        for _ in range(STEPS_A_PASS):
            basis.grow()
        return basis.vectors(basis.estimates().coordinates[: len(vectors)])

    def _outside_start(self, rows: Array) -> Array:
        return rows - (rows @ self._start.T) @ self._start

    def _follow_probes(self, products: Array) -> None:
        """One step of the power method on the sample's error, outside the start."""
        errors = self._outside_start(products - self._probes @ self._sketch.matrix)
        rounding = 16 * EPS[FLOAT64] * self._sketch.pairs.values[0]
        self._growths.append(float(np.linalg.norm(errors)) + rounding)
        self._probes = errors / self._growths[-1]

    def _are_leading(self, pairs: Eigenpairs, k: int, goal: Goal) -> bool:
        """Whether the first k pairs, and any that tie with them, have converged and exceed all other eigenvalues."""
        stands_clear = pairs.values - pairs.errors > self._ceilings()[1 : len(pairs.values) + 1]
        enough = np.flatnonzero(stands_clear[k - 1 :])
        return bool(len(enough) and goal.kept_by(pairs)[: k + enough[0]].all())

    def _ceilings(self) -> Array:
        """Upper bounds on the leading eigenvalues of Z'Z.

        They are those of a larger matrix: Z'Z itself on the start, and outside it the most that Z'Z can be there.
        """
        assert self._products is not None
        sampled, followed = self._sketch.pairs, len(self._start)
        most_error = np.exp((np.log(self._growths).sum() - np.log(LEAST_OF_PROBES) / 2) / len(self._growths))
        outside = sampled.values[-1] + sampled.errors.max() + most_error
        within = self._products[:followed] @ self._start.T
        coupling = np.linalg.qr(self._outside_start(self._products[:followed]).T, mode="reduced")[1]
        larger = np.block([[within, coupling.T], [coupling, outside * np.eye(followed)]])
        return np.linalg.eigvalsh(larger)[::-1] * (1 + 1e-5)  # the products may be float32's
