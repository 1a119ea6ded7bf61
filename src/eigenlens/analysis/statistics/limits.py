"""The limits that a fit gets, for its own rows and for new ones."""

from dataclasses import replace
from typing import NamedTuple

from eigenlens.analysis.measuring import Measured
from eigenlens.analysis.parts.outliers import OutlierPart
from eigenlens.analysis.statistics.batch_growth import batch_growth
from eigenlens.analysis.statistics.observations import Observations
from eigenlens.analysis.statistics.outliers import describe_outliers, rows_with_hidden_errors
from eigenlens.arrays import Array
from eigenlens.model import Decomposition
from eigenlens.solvers.scaling import Scale
from eigenlens.stats.outliers.calibration import Growth, Training
from eigenlens.stats.outliers.limits import Calibrated, Limits, calibrate, training_limits
from eigenlens.stats.outliers.measures import Distances, distances_from_scores
from eigenlens.stats.outliers.usual import on_observed_cells
from eigenlens.threads import single_threaded_blas

DRAWN_ERROR = 3  # the axes' error adds about so many times more to SPE at its limit than on average


class OwnLimits(NamedTuple):
    """Those of a fit that leaves its outliers out. They hold for complete rows, and know of no batch correction."""

    training: Limits
    new: Limits


def limits_for_new_rows(model: Decomposition, k: int, table: Observations, *, scale: Scale) -> Limits:
    """`new_row_limits`, allowing for the table's gaps and batch correction. `scale` is the fit's."""
    return _calibrate(model, k, table, scale=scale).limits


def calibrate_limits(
    model: Decomposition,
    k: int,
    table: Observations,
    projected: tuple[Array, Array],
    *,
    scale: Scale,
    own: OwnLimits | None = None,
) -> tuple[Limits, Distances]:
    """The limits for new rows, and the training rows' own distances. `projected` are their scores and norms."""
    kept, confidence = model.truncate(k), own.training.confidence if own else None
    limits, known = _calibrate(model, k, table, scale=scale, projected=projected, confidence=confidence)
    found = distances_from_scores(kept, *projected)
    found = on_observed_cells(kept, limits.usual, found, table.values, table.estimated, seen=True, known=known)
    if own is None:
        return limits, found

    usual = limits.usual and replace(limits.usual, flagged_share=float(own.training.flags(*found).mean()))
    if table.estimated is None and table.corrected is None:
        return replace(own.new, usual=usual), found
    # The fit took cells drawn at random for observed ones, which adds to its axes' error.
    drawn = 0.0 if table.estimated is None else float(table.estimated.mean())
    spe = limits.spe * (1 + DRAWN_ERROR * drawn * (k + 1) / model.n_samples)
    return replace(own.new, t2=max(own.new.t2, limits.t2), spe=max(own.new.spe, spe), usual=usual), found


def judge_training_rows(
    model: Decomposition, in_hand: Observations, measured: Measured, new_limits: Limits, own: OwnLimits | None = None
) -> OutlierPart:
    """The outliers among the rows that were fitted."""
    assert measured.distances is not None
    kept, usual = model.truncate(new_limits.n_components), new_limits.usual
    with single_threaded_blas:
        if own is not None:
            return describe_outliers(model, in_hand, measured, replace(own.training, usual=usual), seen=False)
        limits = training_limits(kept, measured.distances.spe, has_gaps=measured.estimates.count > 0)
        hidden = rows_with_hidden_errors(kept, usual, in_hand.values, in_hand.estimated)
        return describe_outliers(model, in_hand, measured, replace(limits, usual=usual), seen=True, hidden=hidden)


def _calibrate(
    model: Decomposition,
    k: int,
    table: Observations,
    *,
    scale: Scale,
    projected: tuple[Array, Array] | None = None,
    confidence: float | None = None,
) -> Calibrated:
    training = Training.of(model, k, table.values, projected, table.estimated)
    by_batch, growth = None, None
    if corrected := table.corrected:
        found = distances_from_scores(model.truncate(k), training.scores, training.norms)
        if by_batch := batch_growth(table.values, corrected, found.spe, model.truncate(k), scale):
            batches = corrected.batch.decoded()
            growth = Growth(by_batch.of(batches) / by_batch.levels(batches), by_batch.variability)
    limits, known = calibrate(model, k, training, confidence, growth)
    return Calibrated(replace(limits, usual=limits.usual and replace(limits.usual, batch_growth=by_batch)), known)
