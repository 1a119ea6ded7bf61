"""The components of numbers and categories together."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.data.rows import Rows
from eigenlens.findings import Finding
from eigenlens.methods.mixed.coding import Coding
from eigenlens.pca.fit import fit
from eigenlens.solvers.planner import Plan
from eigenlens.stats.tables import dense

# Up to so many terms for each variable, dense products are quicker than sparse ones.
DENSE_TERMS, MOST_DENSE_CELLS = 8, 50_000_000
NULL = 1e-10  # of the first eigenvalue


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedAxes:
    coding: Coding
    axes: Array  # terms x components, each of length 1
    eigenvalues: Array  # the variances of the scores

    @property
    def is_correspondence(self) -> bool:
        return not self.coding.is_number.any()

    @property
    def divisor(self) -> int:
        """Correspondence analysis averages over its variables, where the analysis of mixed data adds up."""
        return len(self.coding.starts) if self.is_correspondence else 1

    @property
    def ratio(self) -> Array:
        return self.eigenvalues * self.divisor / self.coding.dimensions.sum()

    def truncate(self, k: int) -> Self:
        return replace(self, axes=self.axes[:, :k], eigenvalues=self.eigenvalues[:k])

    def transform(self, data: Matrix) -> Array:
        return self.scores(self.coding.terms(dense(data)))

    def scores(self, terms: Matrix) -> Array:
        # No centring is needed: each variable's average row is at right angles to every axis.
        return terms @ (self.axes / np.sqrt(self.divisor))

    @property
    def links(self) -> Array:
        """Variables x components: the squared correlation of a number, and the correlation ratio of categories."""
        return np.add.reduceat(self.axes**2, self.coding.starts) * self.eigenvalues * self.divisor

    def correlations(self, n: int) -> Array:
        """Terms x components, among the `n` training rows."""
        variances = np.where(self.coding.is_number, 1, 1 - self.coding.counts / n)
        spreads = np.sqrt(np.where(variances > 0, variances, np.inf))
        return self.axes * np.sqrt(self.eigenvalues * self.divisor) / spreads[:, None]

    @property
    def coordinates(self) -> Array:
        """Terms x components: each category's mean score; in correspondence analysis, its mean standard score."""
        centres = self.axes * self.coding.factors[:, None] * self.eigenvalues * np.sqrt(self.divisor)
        return centres / np.sqrt(self.eigenvalues) if self.is_correspondence else centres

    def on_gaps(self, rows: Rows) -> list[Finding]:
        gaps = (batch.missing_cells() for batch in (rows.batches() if rows.may_have_gaps else ()))
        count = sum(int(missing.sum()) for missing in gaps if missing is not None)
        return [Finding("mixed_new_gaps", {"cells": count}, "problem")] if count else []


class Fit(NamedTuple):
    model: MixedAxes
    plan: Plan


def fit_axes(coding: Coding, terms: Matrix, count: int) -> Fit:
    """At most `count` components, and none that is null."""
    n, width = terms.shape
    is_dense = width <= DENSE_TERMS * len(coding.starts) and n * width <= MOST_DENSE_CELLS
    found = fit(dense(terms) if is_dense else terms, count)
    variances = found.spreads**2 * (n - 1) / n
    real = np.count_nonzero(variances > NULL * variances[0])
    model = MixedAxes(coding=coding, axes=np.ascontiguousarray(found.axes[:real].T), eigenvalues=variances[:real])
    return Fit(replace(model, eigenvalues=model.eigenvalues / model.divisor), found.plan)
