"""What every solver is asked for and what it returns. Eigenvalues here are those of Z'Z, not yet divided by n-1."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT32, FLOAT64
from eigenlens.solvers.share import count_for_share

EPS = {FLOAT32: 2.0**-23, FLOAT64: 2.0**-52}
DEFAULT_TOLERANCE = {FLOAT32: 1e-4, FLOAT64: 1e-6}
# What "machine precision" asks of a bound; the errors themselves are some tens of times smaller.
MACHINE_TOLERANCE = {FLOAT32: 1e-8, FLOAT64: 1e-11}


class Eigenpairs(NamedTuple):
    values: Array  # descending
    vectors: Array  # one a row
    errors: Array  # bounds each value's error, and each vector's angle times its gap
    scores: Array | None = None  # Z times the vectors, where a solver had them anyway
    rest: float | None = None  # the sum of all later values, where it is known better than by subtraction

    def first(self, k: int) -> "Eigenpairs":
        if k >= len(self.values):
            return self
        scores = None if self.scores is None else np.ascontiguousarray(self.scores[:, :k])
        rest = None if self.rest is None else self.rest + sum(self.values[k:].tolist())
        return Eigenpairs(self.values[:k], self.vectors[:k], self.errors[:k], scores, rest)


@dataclass(slots=True)
class Goal:
    """How many components are wanted, and the accuracy promise that they must keep."""

    wanted: int | float  # a count, or a fraction of `total`
    rank: int  # no more than this many can be non-null
    total: float  # the sum of all eigenvalues
    tolerance: float
    eps: float  # of the input's type

    @property
    def left_out(self) -> float | None:
        """The sum of the eigenvalues that a fraction does without."""
        return (1 - self.wanted) * self.total if isinstance(self.wanted, float) else None

    def count(self, values: Array) -> int | None:
        """How many of these leading values are wanted, or None if they are not yet enough."""
        if isinstance(self.wanted, float):
            needed = count_for_share(values, self.wanted, total=self.total, eps=self.eps)
        else:
            needed = max(self.wanted, 1)
        needed = min(needed, self.rank)
        return needed if needed <= len(values) else None

    def null_level(self, largest: float) -> float:
        """At or below this, the promise allows an error of 100%, so an eigenvalue may be reported as 0."""
        return (100 * self.eps) ** 2 * largest

    def kept_by(self, pairs: Eigenpairs) -> Array:
        """Which components are shown to keep the promise."""
        values, errors = np.maximum(pairs.values, 0), pairs.errors
        # A tenth of the allowance is left for rounding the results.
        allowed = 0.9 * (self.tolerance * values + 100 * self.eps * np.sqrt(values[0] * values))
        return (errors <= allowed) | (values + errors <= self.null_level(values[0]))

    def met_by(self, pairs: Eigenpairs) -> bool:
        k = self.count(pairs.values)
        return k is not None and bool(self.kept_by(pairs)[:k].all())
