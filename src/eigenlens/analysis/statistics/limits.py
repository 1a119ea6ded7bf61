"""The limits that a fit gets, for its own rows and for new ones."""

from dataclasses import replace
from typing import NamedTuple

from eigenlens.analysis.parts.outliers import OutlierPart
from eigenlens.analysis.statistics.batch_growth import batch_growth
from eigenlens.analysis.statistics.outliers import NO_ROWS, describe_outliers, rows_with_hidden_errors
from eigenlens.analysis.statistics.table import Table
from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.model import Decomposition
from eigenlens.stats.outliers.calibration import Growth, Training
from eigenlens.stats.outliers.limits import Calibrated, Limits, calibrate, training_limits
from eigenlens.stats.outliers.measures import distances_from_scores
from eigenlens.stats.outliers.usual import on_observed_cells

DRAWN_ERROR = 3  # the axes' error adds about so many times more to SPE at its limit than on average


class Judged(NamedTuple):
    outliers: OutlierPart
    findings: tuple[Finding, ...]
    new_limits: Limits


def limits_for_new_rows(model: Decomposition, k: int, table: Table, *, scale: str | bool) -> Limits:
    """`new_row_limits`, allowing for the table's gaps and batch correction. `scale` is the fit's."""
    return _calibrate(model, k, table, scale=scale).limits


def _calibrate(
    model: Decomposition,
    k: int,
    table: Table,
    *,
    scale: str | bool,
    projected: tuple[Array, Array] | None = None,
    confidence: float | None = None,
) -> Calibrated:
    training = Training.of(model, k, table.values, projected, table.estimated)
    by_batch, growth = None, None
    if table.corrected:
        found = distances_from_scores(model.truncate(k), training.scores, training.norms)
        by_batch = batch_growth(table, found.spe, k, scale)
    if by_batch and table.batch is not None:
        growth = Growth(by_batch.of(table.batch) / by_batch.levels(table.batch), by_batch.variability)
    limits, measured = calibrate(model, k, training, confidence, growth)
    return Calibrated(replace(limits, usual=limits.usual and replace(limits.usual, batch_growth=by_batch)), measured)


def judge_training_rows(
    model: Decomposition,
    k: int,
    table: Table,
    projected: tuple[Array, Array],
    *,
    scale: str | bool,
    own_limits: Limits | None = None,
    own_new_limits: Limits | None = None,
) -> Judged:
    """`projected` are the rows' scores and norms. A robust fit has its own limits, which hold for complete rows."""
    kept, has_gaps = model.truncate(k), table.estimated is not None
    confidence = own_limits.confidence if own_limits else None
    new_limits, measured = _calibrate(model, k, table, scale=scale, projected=projected, confidence=confidence)
    usual = new_limits.usual
    found = distances_from_scores(kept, *projected)
    found = on_observed_cells(kept, usual, found, table.values, table.estimated, seen=True, known=measured)
    if own_limits is None:
        limits = replace(training_limits(kept, found.spe, has_gaps=has_gaps), usual=usual)
        hidden = rows_with_hidden_errors(kept, usual, table.values, table.estimated)
        return Judged(*describe_outliers(model, table, found, limits, seen=True, hidden=hidden), new_limits)

    limits = replace(own_limits, usual=usual)
    outliers, findings = describe_outliers(model, table, found, limits, seen=False, hidden=NO_ROWS)
    if usual:
        usual = replace(usual, flagged_share=float(outliers.flagged.mean()))
    own_new_limits = replace(own_new_limits or own_limits, usual=usual)
    if has_gaps or table.corrected:
        # The fit knew of neither. It also took cells drawn at random for observed ones, which adds to its axes' error.
        drawn = 0.0 if table.estimated is None else float(table.estimated.mean())
        spe = new_limits.spe * (1 + DRAWN_ERROR * drawn * (k + 1) / model.n_samples)
        t2 = max(own_new_limits.t2, new_limits.t2)
        own_new_limits = replace(own_new_limits, t2=t2, spe=max(own_new_limits.spe, spe))
    return Judged(outliers, findings, own_new_limits)
