"""The PCA that a table with missing cells would have if it were complete.

The PCA of the filled table is not that: expected values lack the cells' noise, so it understates the variances or,
with scaling, overstates the leading shares.
"""

from dataclasses import replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.model import Decomposition
from eigenlens.pca.fit import fit
from eigenlens.pca.missing.imputer import fit_imputer
from eigenlens.pca.missing.model import ProbabilisticModel
from eigenlens.pca.missing.tail import with_tail_restored
from eigenlens.solvers.scaling import Scale
from eigenlens.sources.weights import RowWeights
from eigenlens.threads import matmul, single_threaded_blas


def fit_with_gaps(values: Array, k: int, *, scale: Scale = "none", weights: RowWeights | None = None) -> Decomposition:
    """The first k components of a table in which NaN marks a missing cell. Any `weights` are relative."""
    imputer = fit_imputer(values, scale, k, None if weights is None else weights.values)
    if imputer.has_full_covariance:
        return imputer.decomposition.truncate(k)
    gaps = np.isnan(values)
    in_use = np.flatnonzero(~gaps.all(axis=1))
    filled, gaps = imputer.impute(values[in_use]), gaps[in_use]
    pca = fit(stand_in(filled, gaps, imputer), k, scale=scale, weights=weights and weights.take(in_use))
    pca = with_tail_restored(pca, imputer, filled, gaps)
    return replace(pca, plan=imputer.decomposition.plan)


def errors_at_random(gaps: Array, imputer: ProbabilisticModel, seed: int) -> Array:
    """For each gap, a draw of how far the true value lies from the expected one. Other cells get 0.

    The error of estimating the same cells of a row drawn from the model has just that distribution.
    """
    errors, (rank, p) = np.zeros(gaps.shape), imputer.loadings.shape
    units = (imputer.decomposition.column_spreads > 0) / imputer.standardiser.factor

    def draw(rows: Array) -> Array:
        random = np.random.default_rng([seed, rows[0]])
        drawn = random.standard_normal((len(rows), rank)) @ imputer.loadings
        drawn += np.float64(imputer.noise_spread) * random.standard_normal((len(rows), p), np.float32)
        errors[rows] = drawn
        return drawn

    def record(rows: Array, observed: Array, expected: Array) -> None:
        errors[rows] = (errors[rows] - expected) * (~observed * units)

    imputer.with_expected(draw, ~gaps, record)
    return errors


def filled_at_random(values: Array, imputer: ProbabilisticModel, seed: int) -> Array:
    """Each missing cell drawn from its distribution given its row."""
    rows = np.flatnonzero(np.isnan(values).any(axis=1))
    if not len(rows):
        return values
    filled, gapped = values.copy(), values[rows]
    filled[rows] = imputer.impute(gapped) + errors_at_random(np.isnan(gapped), imputer, seed)
    return filled


def for_drawing(imputer: ProbabilisticModel, seen: Array) -> ProbabilisticModel:
    """The imputer to draw from, for a table in which these shares of the features' cells were observed.

    Fitted loadings have taken up some noise, the more the wider the table, and drawn cells add theirs. Weak
    components would come out too large, so the loadings are shortened by as much.
    """
    if imputer.has_full_covariance:
        return imputer
    informative = imputer.loadings * np.sqrt(seen)
    sizes, turn = np.linalg.eigh(informative @ informative.T)
    excess = len(seen) / imputer.decomposition.n_samples * (1 + seen.mean()) / 2
    shorter = _root_of_ratio(np.maximum(sizes - excess, 0) / (1 + excess), sizes)
    return replace(imputer, loadings=shorter[:, None] * (turn.T @ imputer.loadings))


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
        positions = np.linalg.qr(np.column_stack([np.ones(len(table)), matmul(table, to_positions.T)]))[0]
        along = matmul(positions.T, noise)
        # Loadings from fewer cells have taken up more noise than the complete table's would. It is given back.
        rank, counts = len(to_positions), len(gaps) - np.count_nonzero(gaps, axis=0)
        taken_up = lacking / np.maximum(counts - rank - 1, counts / 2)
        turn, sizes, axes = np.linalg.svd(matmul(positions.T, table), full_matrices=False)
        excess = turn * (sizes - np.sqrt(np.maximum(sizes**2 - taken_up.sum(), sizes**2 / 2))) @ axes
        louder = _root_of_ratio(lacking + rank * taken_up, lacking - _column_squares(along))
        noise *= louder
        table += noise
        table -= np.matmul(positions, excess + along * louder, out=noise)

        # Each column keeps its variance, which for one without gaps is known exactly.
        varying = imputer.decomposition.column_spreads > 0
        table *= _root_of_ratio(squares * varying, _column_squares(table)) / standardiser.factor
        table += standardiser.undo(mean * varying)
        return table.astype(filled.dtype, copy=False)


def _root_of_ratio(wanted: Array, present: Array) -> Array:
    return np.sqrt(np.divide(wanted, present, out=np.zeros(len(wanted)), where=present > 1e-12 * wanted))


def _column_squares(table: Array) -> Array:
    return np.einsum("ij,ij->j", table, table)
