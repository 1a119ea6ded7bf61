"""What new rows will be like, learnt from the training rows by leaving each one out."""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.model import Decomposition
from eigenlens.stats.outliers.gross_errors import Tails
from eigenlens.stats.outliers.held_out import EXTRA_COMPONENTS, HeldOut, ObservedCells, held_out, rows_to_hold_out
from eigenlens.stats.outliers.measures import distances_from_scores
from eigenlens.stats.outliers.observed import GappedDistances, Residuals, float32_if_large, measure, standardised
from eigenlens.stats.outliers.spe_distribution import SpeMoments, is_typical, new_row_quantile
from eigenlens.stats.tables import dense, sample_indices

ROWS_FOR_MOMENTS = 20_000
GAPPED_WORK, FEWEST_GAPPED_ROWS, MOST_GAPPED_ROWS = 2e8, 400, 3_000  # a row with gaps costs k * k * p
FEWEST_FOR_MOMENTS = 3
ROWS_PER_AXIS = 2  # chosen by simulation, on wide tables of 10 to 20 rows
# What is usual for each column is learnt from so many cells, within these numbers of rows.
USUAL_CELLS, FEWEST_USUAL_ROWS, MOST_USUAL_ROWS = 100_000, 30, 1_000


class Growth(NamedTuple):
    """What an earlier step that was fitted to the training rows hides: how much farther they would lie as new ones."""

    of_rows: Array  # a factor on each row's squared distances
    variability: float  # a factor on SPE's variance, beyond what follows from that


class Training(NamedTuple):
    values: Matrix
    scores: Array
    norms: Array
    estimated: Array | None  # True for the cells that were missing

    @classmethod
    def of(
        cls,
        model: Decomposition,
        k: int,
        values: Matrix,
        projected: tuple[Array, Array] | None,
        estimated: Array | None = None,
    ) -> "Training":
        """`projected` are the rows' scores and norms, if already known."""
        scores, norms = projected or model.truncate(k + EXTRA_COMPONENTS).transform_with_norms(values)
        return cls(values, scores, norms, estimated)

    def values_of(self, rows: Array) -> Matrix:
        """For a sample in order. No copy is made of a table that is taken whole."""
        return self.values if len(rows) == len(self.norms) else self.values[rows]

    def spe_shares(self, kept: Decomposition, rows: Array) -> Array:
        """With any estimates taken as values."""
        return distances_from_scores(kept, self.scores[rows], self.norms[rows]).spe / kept.total_variance


class UsualDistances(NamedTuple):
    fitted_spe: SpeMoments  # of a complete training row
    new_spe: SpeMoments  # of a complete new row
    left_out: HeldOut  # some rows' distances, had they had no part in the fit
    measured: (
        GappedDistances | None
    )  # of every row, where a table with gaps is short enough for all to have been needed


def usual_cells(model: Decomposition, kept: Decomposition, training: Training) -> tuple[Residuals, Tails]:
    count = int(np.clip(USUAL_CELLS // model.n_features, FEWEST_USUAL_ROWS, MOST_USUAL_ROWS))
    rows = sample_indices(len(training.norms), count)
    observed = None if training.estimated is None else ~training.estimated[rows]
    values = dense(training.values_of(rows))
    # The residuals' sizes are mean squares, which must not take in an outlier.
    typical = np.flatnonzero(is_typical(training.spe_shares(kept, rows)))
    filled = float32_if_large(standardised(model, values if len(typical) == len(rows) else values[typical], None))
    residuals = Residuals.of(model, kept.n_components, filled, None if observed is None else observed[typical])
    return residuals, Tails.of(kept, residuals, values, observed)


def usual_distances(
    model: Decomposition, kept: Decomposition, training: Training, residuals: Residuals, growth: Growth | None
) -> UsualDistances:
    count, k = len(training.norms), kept.n_components
    rows = rows_to_hold_out(count, model.n_features, k)
    # A row left out is off the mean of n - 1 others, and a new row off the mean of all n.
    grown = (1 - 1 / model.n_samples**2) * (1.0 if growth is None else growth.of_rows[rows])
    every_row = None
    if training.estimated is None:
        in_fit = training.spe_shares(kept, rows)
        squared_scores, left_out = held_out(
            model, k, training.values_of(rows), training.scores[rows], training.norms[rows]
        )
        left_out = left_out * grown
        fitted = SpeMoments.of(training.spe_shares(kept, sample_indices(count, ROWS_FOR_MOMENTS)))
    else:
        affordable = int(np.clip(GAPPED_WORK / (k * k * model.n_features), FEWEST_GAPPED_ROWS, MOST_GAPPED_ROWS))
        many = np.union1d(rows, sample_indices(count, affordable))
        measured = measure(kept, residuals, training.values, training.estimated, many)
        every_row = measured if len(many) == count else None
        moments, some = measured.complete_moments(), measured.take(np.searchsorted(many, rows))
        squared_scores, as_new = _held_out_with_gaps(model, k, training, rows, some)
        as_new = as_new._replace(spe=as_new.spe * grown)
        has_residual = some.share > 0
        squared_scores, in_fit = squared_scores[has_residual], some.as_complete(moments)[has_residual]
        left_out = as_new.as_complete(as_new.complete_moments())[has_residual]
        fitted = SpeMoments.of(measured.as_complete(moments)[measured.share > 0])
    new = SpeMoments.of(left_out)
    if len(rows) < count:
        # A sample tells how much leaving a row out changes the moments; many more rows tell what they are.
        typical = is_typical(left_out) & is_typical(in_fit)
        before, after = SpeMoments.of(in_fit[typical]), SpeMoments.of(left_out[typical])
        new = SpeMoments(*(np.multiply(after, fitted) / before).tolist()) if all(before) else after
    if growth is not None:
        new = new._replace(variance=new.variance * growth.variability)
    return UsualDistances(fitted, new, HeldOut(squared_scores, left_out), every_row)


def _held_out_with_gaps(
    model: Decomposition, k: int, training: Training, rows: Array, in_fit: GappedDistances
) -> tuple[Array, GappedDistances]:
    """The rows' squared scores when left out, and `in_fit` with what that adds to the SPE of their observed cells."""
    assert training.estimated is not None
    values, scores, observed = training.values_of(rows), training.scores[rows], ~training.estimated[rows]
    # A row with no more cells than components fits any axes, and so does nothing to fix them.
    some = ~training.estimated[sample_indices(len(training.norms), ROWS_FOR_MOMENTS)]
    gaps = ObservedCells(observed, np.mean(some & (np.count_nonzero(some, axis=1) > k)[:, None], axis=0))
    squared_scores, left_out = held_out(model, k, values, scores, training.norms[rows], gaps=gaps)
    residuals = standardised(model, values, None) - scores[:, :k] / model.total_spread @ model.axes[:k]
    added = left_out - np.einsum("ij,ij->i", residuals * observed, residuals)
    added = np.divide(added, in_fit.share, out=np.zeros(len(rows)), where=in_fit.share > 0)
    return squared_scores, in_fit._replace(spe=np.maximum(in_fit.spe + added, 0))


def reach_of_new_rows(kept: Decomposition, squared_scores: Array) -> Array:
    """New rows' variance on each component, over what the T2 limit assumes. It is small where that is largely noise."""
    n, k = kept.n_samples, kept.n_components
    assumed = (n * n - 1) / (n * max(n - k - 2, 1))
    typical = squared_scores[is_typical(squared_scores.sum(axis=1))]
    return np.clip(typical.mean(axis=0) / assumed, 0.01, 1) if len(typical) else np.ones(k)


def spe_tail(kept: Decomposition, reach: float, confidence: float) -> float:
    """The share of new rows to flag by SPE, for as many to be flagged as the two limits promise together.

    New rows may never reach the T2 limit. Lowering it would flag the training rows themselves, so SPE takes up what T2
    leaves unused.
    """
    from scipy.special import fdtrc, fdtri

    n, k = kept.n_samples, kept.n_components
    used_by_t2 = fdtrc(k, n - k, fdtri(k, n - k, confidence) / reach) if n > k else 0.0
    return float(min(2 * (1 - confidence) - used_by_t2, 0.5))


def spe_quantile(
    kept: Decomposition,
    residuals: Residuals,
    moments: SpeMoments,
    reach: Array,
    tail: float,
    *,
    rows: float,
    gaps: float,
) -> float:
    """The SPE that a share `tail` of new rows exceed. So many `rows`, with this share of `gaps`, gave its moments.

    SPE is a weighted sum of squared normals. Beside the residuals' own weights there is one for each real component,
    whose axis is in error by about one row's noise, and by more where gaps leave fewer rows and add their estimates'.
    """
    own = np.concatenate([(residuals.factors**2).sum(axis=1), residuals.noise])
    of_axes = reach * own.sum() / max(kept.n_samples - kept.n_components - 1, 1) * (1 + gaps) / (1 - gaps)
    weights = np.concatenate([own, of_axes])
    if not (squares := float(weights @ weights)):
        return new_row_quantile(moments, weights, tail, max(rows, FEWEST_FOR_MOMENTS))
    # Where the axes' errors make SPE vary, the rows left out share those errors. They then tell less than so many
    # would, and can be far more alike than new rows will be.
    from_axes = float(of_axes @ of_axes) / squares
    independent = max(rows - ROWS_PER_AXIS * reach.sum() * from_axes, FEWEST_FOR_MOMENTS)
    lacking = max(2 * squares * (moments.mean / weights.sum()) ** 2 - moments.variance, 0)
    moments = moments._replace(variance=moments.variance + min(2 * from_axes, 1) * lacking)
    return new_row_quantile(moments, weights, tail, independent)
