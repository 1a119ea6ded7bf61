"""Each row's batch and kept columns, and the checks that their effects can be told apart."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import phrase
from eigenlens.stats.combat.passes import TILE_CELLS, Runs
from eigenlens.stats.combat.variables import Covariate

# A direction of the design that keeps less than this share of its variance counts as lost.
RANK_TOLERANCE = 1e-9
ROUNDING_PER_ROW = 1e-13  # in a sum of products of kept columns, with room to spare


@dataclass(frozen=True, eq=False)
class Design:
    """The batch of every row, as `codes`, and `kept(rows)`, the design matrix of some rows with no intercept.

    That matrix is made for a few rows at a time, since a long table's would be large.
    """

    codes: Array
    kept: Callable[[slice | Array], Array]

    @classmethod
    def of_columns(cls, batch: Array, kept: Array) -> Self:
        return cls(np.unique(batch, return_inverse=True)[1], kept.__getitem__)

    @classmethod
    def of_covariates(cls, codes: Array, covariates: tuple[Covariate, ...], keep: Mapping[str, object]) -> Self:
        if absent := [covariate.name for covariate in covariates if covariate.name not in keep]:
            raise InputError(phrase("combat_kept_absent", names=absent))
        numbers = {covariate: covariate.read(keep, len(codes)) for covariate in covariates}

        def kept(rows: slice | Array) -> Array:
            columns = (covariate.columns(numbers[covariate][rows]) for covariate in covariates)
            return np.hstack([np.empty((len(codes[rows]), 0)), *columns])

        return cls(codes, kept)

    @cached_property
    def sizes(self) -> Array:
        """The number of rows in each batch."""
        return np.bincount(self.codes)

    @cached_property
    def n_kept(self) -> int:
        return int(self.kept(slice(0)).shape[1])

    @property
    def negligible(self) -> float:
        """A sum of squares of the kept columns that is no larger than this stands for zero."""
        return max(RANK_TOLERANCE, ROUNDING_PER_ROW * len(self.codes))

    @cached_property
    def kept_means(self) -> Array:
        """Batches x kept columns."""
        sums = np.zeros((len(self.sizes), self.n_kept))
        for runs in self._runs():
            sums[runs.batches] += runs.reduce(self.kept(runs.rows))
        return sums / self.sizes[:, None]

    @cached_property
    def within(self) -> Array:
        """The scatter matrix of the kept columns about their batch means."""
        scatter = np.zeros((self.n_kept, self.n_kept))
        for runs in self._runs():
            centred = self.centred(runs)
            scatter += centred.T @ centred
        return scatter

    def centred(self, runs: Runs) -> Array:
        """The kept columns of some rows, less their batch means."""
        return self.kept(runs.rows) - runs.for_each_row(self.kept_means[runs.batches])

    def _runs(self) -> Iterator[Runs]:
        height = TILE_CELLS // (self.n_kept or 1)
        return (Runs.of(self.codes, start, start + height) for start in range(0, len(self.codes), height))


def scatter_between(means: Array, counts: Array) -> Array:
    """The scatter matrix of batch means (... x batches x columns) that stand for `counts` (... x batches) rows."""
    weights = counts[..., None]
    overall = (weights * means).sum(axis=-2, keepdims=True) / np.maximum(weights.sum(axis=-2, keepdims=True), 1)
    return (weights * (means - overall)).mT @ (means - overall)


def owners_of_columns(covariates: tuple[Covariate, ...]) -> Array:
    """For each kept column, the name of its covariate."""
    return np.array([covariate.name for covariate in covariates for _ in range(covariate.n_columns)], str)


def check_design(design: Design, covariates: tuple[Covariate, ...], batch_name: str) -> float:
    """Refuse a design that cannot be fitted. Return the largest share of a kept contrast that the batches explain."""
    n_rows, n_batches = len(design.codes), len(design.sizes)
    if n_batches == 1:
        raise InputError(phrase("combat_one_batch", batch=batch_name))
    if n_batches == n_rows:
        raise InputError(phrase("combat_all_alone", name=batch_name))
    for covariate in covariates:
        if len(covariate.levels) == n_rows:
            raise InputError(phrase("combat_all_alone", name=covariate.name))
    if not design.n_kept:
        return 0.0

    owners, names = owners_of_columns(covariates), [covariate.name for covariate in covariates]
    left = _shares_within_batches(design, np.ones(design.n_kept, bool))
    if (left < RANK_TOLERANCE).any():
        guilty = [name for name in names if (_shares_within_batches(design, owners == name) < RANK_TOLERANCE).any()]
        raise InputError(phrase("combat_confounded", batch=batch_name, names=guilty or names))
    if n_batches + len(left) >= n_rows:
        raise InputError(phrase("combat_saturated", n=n_rows, batches=n_batches, effects=len(left)))
    return float(1 - left.min(initial=1))


def _shares_within_batches(design: Design, is_chosen: Array) -> Array:
    """For each independent direction of some kept columns, the share of its variance that lies within batches."""
    within = design.within[np.ix_(is_chosen, is_chosen)]
    squares, directions = np.linalg.eigh(within + scatter_between(design.kept_means[:, is_chosen], design.sizes))
    varies = squares > design.negligible
    whitening = directions[:, varies] / np.sqrt(squares[varies])
    return np.linalg.eigvalsh(whitening.T @ within @ whitening)
