"""Numbers and categories as one table of terms, whose ordinary PCA is the analysis.

A number is one term, standardised. A category is one too: its indicator over the root of its share. So a variable
can give any one component a variance of at most 1, whichever kind it is. Variances divide by n, as FactoMineR's do.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from eigenlens.arrays import Array

NUMBER = -1  # in place of a category's code
MISSING = -2  # the code of the category that missing cells form


@dataclass(frozen=True, eq=False, kw_only=True)
class Coding:
    """Each array has an entry for each term. A variable's terms stand together."""

    variables: Array  # the column that it comes from
    codes: Array  # its category
    counts: Array  # of the training rows that are in the category, or that have the number
    means: Array  # 0 for a category
    factors: Array  # 0 for a number that does not vary

    @classmethod
    def of(cls, values: Array, is_category: Sequence[bool]) -> Self:
        """`values` has a category's codes from 0, and NaN in missing cells."""
        terms = [
            (variable, *term)
            for variable, column in enumerate(values.T)
            for term in (_categories(column) if is_category[variable] else [_number(column)])
        ]
        variables, codes, counts, means, factors = map(np.array, zip(*terms, strict=True))
        return cls(variables=variables, codes=codes, counts=counts, means=means, factors=factors)

    @property
    def is_number(self) -> Array:
        return self.codes == NUMBER

    @cached_property
    def starts(self) -> Array:
        """Each variable's first term."""
        return np.flatnonzero(np.diff(self.variables, prepend=-1))

    @property
    def dimensions(self) -> Array:
        """What each variable adds to the total variance: 1 for a number, and one less than its categories."""
        sizes = np.bincount(self.variables)
        return np.where(self.is_number[self.starts], self.factors[self.starts] > 0, sizes - 1)

    def terms(self, values: Array) -> csr_array:
        """Rows x terms. A missing number, or a category that has no term, leaves the variable's terms at 0."""
        n, p = values.shape
        cells, places = np.empty((p, n)), np.empty((p, n), np.int32)
        for variable, start in enumerate(self.starts.tolist()):
            column = values[:, variable].astype(np.float64, copy=False)
            if self.codes[start] == NUMBER:
                cells[variable] = np.where(np.isnan(column), 0, (column - self.means[start]) * self.factors[start])
                places[variable] = start
            else:
                found = self.terms_of(variable, column)
                cells[variable], places[variable] = np.append(self.factors, 0)[found], np.maximum(found, start)
        starts = np.arange(0, n * p + 1, p, dtype=np.int32 if n * p < 2**31 else np.int64)
        return csr_array((cells.T.ravel(), places.T.ravel(), starts), shape=(n, len(self.codes)))

    def terms_of(self, variable: int, column: Array) -> Array:
        """The term of each cell of a categorical variable, or -1 where there is none."""
        own, codes = np.flatnonzero(self.variables == variable), _codes(column)
        by_code = np.full(max(self.codes[own].max(), codes.max(initial=0)) + 1 - MISSING, -1, np.int32)
        by_code[self.codes[own] - MISSING] = own
        return by_code[codes - MISSING]


def _codes(column: Array) -> Array:
    return np.where(np.isnan(column), MISSING, column).astype(np.intp)


def _categories(column: Array) -> list[tuple[int, int, float, float]]:
    counts = np.bincount(_codes(column) - MISSING)
    codes = sorted((np.flatnonzero(counts) + MISSING).tolist(), key=lambda code: code == MISSING)
    return [(code, counts[code - MISSING], 0.0, np.sqrt(len(column) / counts[code - MISSING])) for code in codes]


def _number(column: Array) -> tuple[int, int, float, float]:
    """Missing cells count as the mean."""
    known = column[~np.isnan(column)].astype(np.float64, copy=False)
    if known.min() == known.max():
        return NUMBER, len(known), known[0], 0.0
    centred = known - known.mean()
    peak = abs(centred).max()  # squares of very large or small values stay in range
    return NUMBER, len(known), known.mean(), 1 / (peak * np.sqrt(np.square(centred / peak).sum() / len(column)))
