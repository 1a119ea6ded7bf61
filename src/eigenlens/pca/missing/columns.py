"""What the observed cells say of each column by itself, for a table in memory or in batches."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import cached_rows, row_ranges
from eigenlens.blocks.standardiser import Standardiser, exact_difference
from eigenlens.errors import InputError
from eigenlens.findings import Finding, phrase
from eigenlens.solvers.scaling import Scale, Scaling, check_sample_count
from eigenlens.stats.observed_moments import observed_sums

# Without noise the likelihood has no maximum. This share of a column's spread stands in for none.
LEAST_NOISE = 1e-4


class ObservedColumns(NamedTuple):
    """Each column's mean, as `origin + offset`, and standard deviation, over its `counts` observed cells."""

    n_rows: int
    counts: Array
    origin: Array
    offset: Array
    spreads: Array  # exactly 0 for a constant column
    non_negative: Array

    @classmethod
    def of(cls, table: Array, batches: Iterable[Array] | None = None) -> "ObservedColumns":
        """`table` may be a sample of `batches`. Its range keeps the sums safe for large means and extreme units."""
        origin = np.fmin.reduce(table).astype(np.float64)
        unit = exact_difference(np.fmax.reduce(table), origin)
        unit[unit <= 0] = 1
        if batches is None:
            batches = (table[rows] for rows in row_ranges(len(table), cached_rows(len(origin))))
        n_rows, totals = 0, np.zeros((3, len(origin)))
        lows, highs = np.full(len(origin), np.inf), np.full(len(origin), -np.inf)
        for batch in batches:
            cells = exact_difference(batch, origin)
            lows, highs = np.fmin(lows, np.fmin.reduce(cells)), np.fmax(highs, np.fmax.reduce(cells))
            cells /= unit
            n_rows += len(cells)
            totals += observed_sums(cells, centre=False)
        counts, sums, squares = totals
        offset = sums / counts
        spreads = np.sqrt(np.maximum(squares - sums * offset, 0) / np.maximum(counts - 1, 1)) * (lows < highs)
        return cls(n_rows, counts, origin, offset * unit, spreads * unit, amounts(origin + lows >= 0, n_rows))

    @property
    def varying(self) -> Array:
        return self.spreads > 0

    def scaling(self, scale: Scale) -> Scaling:
        return Scaling.of(self.origin, self.offset, self.spreads, self.n_rows, scale)

    def standardised(self, rows: Array, standardiser: Standardiser) -> tuple[Array, Array]:
        """The columns that vary, with 0 in their gaps, and which of their cells were observed."""
        values = standardiser.apply(rows)
        values = np.ascontiguousarray(values if self.varying.all() else values[:, self.varying])
        observed = ~np.isnan(values)
        return zeroed(values, observed), observed

    def widened(self, values: Array, constant: float = 0.0) -> Array:
        """Values for the columns that vary, with `constant` put in for the others."""
        whole = np.full((*values.shape[:-1], len(self.spreads)), constant, np.float64)
        whole[..., self.varying] = values
        return whole


def amounts(has_no_negative: Array, n_rows: int) -> Array:
    """The columns that cannot be negative. In a wide table of mostly signed ones, some have no negative by chance."""
    is_chance = len(has_no_negative) > n_rows and has_no_negative.mean() < 0.5
    return np.zeros_like(has_no_negative) if is_chance else has_no_negative


def zeroed(values: Array, observed: Array) -> Array:
    np.copyto(values, 0, where=~observed)
    return values


def without_empty_rows(table: Array, names: list[str] | None) -> tuple[Array, list[Finding]]:
    gaps = np.isnan(table)
    if empty := np.flatnonzero(gaps.all(axis=0)).tolist():
        raise InputError(phrase("em_empty_columns", names=[names[j] for j in empty] if names else empty))
    empty = np.flatnonzero(gaps.all(axis=1)).tolist()
    check_sample_count(len(table) - len(empty))
    if not empty:
        return table, []
    return np.delete(table, empty, axis=0), [Finding("em_empty_rows", {"count": len(empty), "rows": empty}, "problem")]
