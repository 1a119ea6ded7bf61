"""The PCA that a table with missing cells would have if it were complete.

The PCA of the filled table is not that: expected values lack the cells' noise, so it understates the variances or,
with scaling, overstates the leading shares.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.methods.pca import fit
from eigenlens.methods.probabilistic import ProbabilisticModel
from eigenlens.methods.probabilistic_imputer import fit_imputer
from eigenlens.model import Decomposition
from eigenlens.threads import single_threaded_blas


def fit_with_gaps(values: Array, k: int, *, scale: Any = False) -> Decomposition:
    """The first k components of a table in which NaN marks a missing cell."""
    imputer = fit_imputer(values, scale, k)
    if imputer.has_full_covariance:
        return imputer.decomposition.truncate(k)
    gaps = np.isnan(values)
    in_use = ~gaps.all(axis=1)
    pca = fit(stand_in(imputer.impute(values[in_use]), gaps[in_use], imputer), k, scale=scale)
    return replace(pca, plan=imputer.decomposition.plan)


def errors_at_random(gaps: Array, imputer: ProbabilisticModel, seed: int) -> Array:
    """For each gap, a draw of how far the true value lies from the expected one. Other cells get 0.

    The error of estimating the same cells of a row drawn from the model has just that distribution.
    """
    random, rank = np.random.default_rng(seed), len(imputer.loadings)
    drawn = random.standard_normal((len(gaps), rank)) @ imputer.loadings
    drawn += imputer.noise_spread * random.standard_normal(gaps.shape, np.float32)
    errors = np.zeros(gaps.shape)
    units = (imputer.decomposition.column_spreads > 0) / imputer.standardiser.factor

    def record(rows: Array, observed: Array, expected: Array) -> None:
        errors[rows] = (drawn[rows] - expected) * ~observed * units

    imputer.with_expected(drawn.__getitem__, ~gaps, record)
    return errors


def filled_at_random(values: Array, imputer: ProbabilisticModel, seed: int) -> Array:
    """Each missing cell drawn from its distribution given its row."""
    rows = np.flatnonzero(np.isnan(values).any(axis=1))
    if not len(rows):
        return values
    filled, gapped = values.copy(), values[rows]
    filled[rows] = imputer.impute(gapped) + errors_at_random(np.isnan(gapped), imputer, seed)
    return filled


def stand_in(filled: Array, gaps: Array, imputer: ProbabilisticModel) -> Array:
    """A table whose PCA stands for the complete one's, from the table with expected values in its `gaps`.

    It gets the noise that those lack, from a fixed seed, so that even its least eigenvalues are like the complete
    table's. None is put along the rows' latent positions, where it would turn the leading axes at random.
    """
    standardiser = imputer.decomposition.standardiser
    standardiser = standardiser._replace(factor=standardiser.factor / imputer.decomposition.total_spread)
    with single_threaded_blas:
        table, noise = standardiser.apply(filled), errors_at_random(gaps, imputer, seed=0)
        noise *= standardiser.factor
        mean = table.mean(axis=0)
        table -= mean
        lacking = _column_squares(noise)
        squares = _column_squares(table) + lacking

        to_positions = imputer.loadings * (imputer.standardiser.factor / standardiser.factor)
        positions = np.linalg.qr(table @ to_positions.T)[0]
        noise -= noise.mean(axis=0)
        noise -= positions @ (positions.T @ noise)

        # Loadings from fewer cells have taken up more noise than the complete table's would. It is given back.
        rank, counts = positions.shape[1], len(gaps) - gaps.sum(axis=0)
        taken_up = lacking / np.maximum(counts - rank - 1, counts / 2)
        turn, sizes, axes = np.linalg.svd(positions.T @ table, full_matrices=False)
        smaller = np.sqrt(np.maximum(sizes**2 - taken_up.sum(), sizes**2 / 2))
        table -= positions @ turn @ ((sizes - smaller)[:, None] * axes)
        table += _with_squares(noise, lacking + rank * taken_up)

        # Each column keeps its variance, which for one without gaps is known exactly.
        varying = imputer.decomposition.column_spreads > 0
        table = _with_squares(table, squares * varying) + mean * varying
        return standardiser.undo(table).astype(filled.dtype, copy=False)


def _with_squares(table: Array, squares: Array) -> Array:
    """Scales each column, in place, to this sum of squares."""
    present = _column_squares(table)
    table *= np.sqrt(np.divide(squares, present, out=np.zeros(len(squares)), where=present > 0))
    return table


def _column_squares(table: Array) -> Array:
    return np.einsum("ij,ij->j", table, table)
