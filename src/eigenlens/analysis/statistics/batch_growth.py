"""How much farther from the model a new row lies because a batch correction was not fitted to it.

The correction takes from each training row a part of its own noise along with the batch's effect, and so leaves its
residual too small, most of all in a small batch. Fitting both steps again without some rows shows by how much.
"""

import numpy as np

from eigenlens.analysis.statistics.batch_refits import (
    REFITTED_CELLS,
    Refitting,
    refitting_in_hand,
    refitting_of_stream,
    rows_by_batch,
)
from eigenlens.analysis.statistics.observations import Corrected
from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.model import Decomposition
from eigenlens.pca.fit import fit
from eigenlens.solvers.scaling import Scale
from eigenlens.stats.outliers.measures import without_null
from eigenlens.stats.outliers.observed import off_the_axes, standardised
from eigenlens.stats.outliers.spe_distribution import MAD_TO_STANDARD_DEVIATION, SpeMoments
from eigenlens.stats.outliers.usual import BatchGrowth

REFITS = 6
LARGE_BATCH = 500  # rows, of which one more changes nothing that matters
MOST_VARIABILITY = 9
LEVEL_DOUBT = 6  # rows, for the batches' levels being estimates. Chosen by simulation
MOST_WEIGHT = 3  # times the median, so that an outlier does not speak for its batch


def batch_growth(
    values: Array, corrected: Corrected, spe: Array, kept: Decomposition, scale: Scale
) -> BatchGrowth | None:
    """From the `values` and `spe` of the rows in hand. None if it makes no difference.

    A stream's sample has too little of a small batch to tell, so there it takes a pass.
    """
    batch = corrected.stream.design()[0] if corrected.stream else corrected.batch
    names, codes = batch.levels or (), batch.values.astype(np.intp)
    sizes, is_reference = np.bincount(codes), np.array([name == corrected.correction.reference for name in names])
    if sizes.min() >= LARGE_BATCH or sizes.max() == 1:
        return None
    if corrected.stream:
        refitting, spe = refitting_of_stream(corrected.stream, codes, kept)
        tried_sizes = np.bincount(refitting.codes, minlength=len(sizes))
        growth, variability = _growth(refitting, tried_sizes, scale)
        growth = np.where(is_reference | (sizes == 1), 1, _at_sizes(sizes, tried_sizes, growth))
    else:
        # Batches of one size share a figure. The reference batch, which is left as it is, has its own.
        refitting = refitting_in_hand(values, corrected, codes, kept.n_components)
        growth, variability = _growth(refitting, np.where(is_reference, 0, sizes), scale)
    variability *= 1 + LEVEL_DOUBT / len(spe)
    levels = growth * _training_levels(spe, codes, expected=growth**-0.5)
    levels /= levels[codes].mean()
    by_batch, level_by_batch = (dict(zip(names, part.tolist(), strict=True)) for part in (growth, levels))
    return BatchGrowth(by_batch, variability, level_by_batch)


def _growth(refitting: Refitting, kinds: Array, scale: Scale) -> tuple[Array, float]:
    """Of each batch's SPE, which is the same for those of one kind, and of SPE's variability."""
    rows, before, after = _left_out(refitting, scale)
    codes = refitting.codes[rows]
    near, far = (np.bincount(kinds[codes], part, kinds.max() + 1)[kinds] for part in (before, after))
    growth = np.divide(far, near, out=np.ones(len(kinds)), where=(near > 0) & (far > 0))
    variances = [SpeMoments.of(part / (before.sum() or 1)).variance for part in (after / growth[codes], before)]
    return growth, float(np.clip(variances[0] / variances[1], 1, MOST_VARIABILITY)) if variances[1] > 0 else 1.0


def _at_sizes(sizes: Array, tried_sizes: Array, growth: Array) -> Array:
    """The growth of batches of these sizes. What it is over 1 falls off as one over the size."""
    distinct, first = np.unique(tried_sizes, return_index=True)
    first = first[distinct > 1][::-1]
    return np.interp(1 / sizes, [0, *1 / tried_sizes[first]], [1, *growth[first]])


def _training_levels(spe: Array, codes: Array, expected: Array) -> Array:
    """Each batch's usual SPE, up to a factor, drawn towards the `expected` as far as chance may have moved it.

    A small batch's variances are poorly known, so its rows may all be stretched too much, or too little.
    """
    if not spe.all():
        return expected
    logs, sizes = np.log(spe / expected[codes]), np.bincount(codes)
    medians = np.array([np.median(logs[rows]) for rows in rows_by_batch(codes)])
    offsets = medians - np.median(logs)
    within = (
        (MAD_TO_STANDARD_DEVIATION * np.median(np.abs(logs - medians[codes]))) ** 2
        * len(logs)
        / (len(logs) - len(sizes))
    )
    by_chance = np.pi / 2 * within / sizes
    between = max(np.mean(offsets**2 - by_chance), 0)
    return expected * np.exp(offsets * between / (between + by_chance)) if between else expected


def _left_out(refitting: Refitting, scale: Scale) -> tuple[Array, Array, Array]:
    """Some rows, with their SPE when left out of the PCA alone, and out of the correction too.

    Batches are corrected almost independently, so each refit leaves out one row of every batch.
    """
    values, observed = refitting.values, ~np.isnan(refitting.uncorrected)
    members = [rows for rows in rows_by_batch(refitting.codes) if len(rows) > 1]
    results = [np.zeros((3, 0))]
    for refit in range(REFITS if values.size <= 2 * REFITTED_CELLS else 1):
        left_out = np.array([rows[refit * len(rows) // REFITS] for rows in members])
        try:
            again = np.where(observed, refitting.corrected_by(np.delete(np.arange(len(values)), left_out)), values)
            spe = [_held_out_spe(version, observed, left_out, refitting.k, scale) for version in (values, again)]
        except InputError:
            continue  # the design cannot spare these rows
        results.append(np.array([left_out, *spe]))
    rows, before, after = np.hstack(results)
    most = MOST_WEIGHT * np.median(before) if len(rows) else 0.0
    damping = np.divide(most, before, out=np.ones(len(rows)), where=before > most)
    return rows.astype(np.intp), before * damping, after * damping


def _held_out_spe(values: Array, observed: Array, rows: Array, k: int, scale: Scale) -> Array:
    others = np.delete(values, rows, axis=0)
    model = without_null(fit(others, min(k, len(others) - 1), scale=scale))
    cells = standardised(model, values[rows], observed[rows])
    residuals = off_the_axes(model.axes.astype(np.float64), cells, observed[rows])
    return np.einsum("ij,ij->i", residuals, residuals) * model.total_variance
