"""How much farther from the model a new row lies because a batch correction was not fitted to it.

The correction takes from each training row a part of its own noise along with the batch's effect, and so leaves its
residual too small, most of all in a small batch. Fitting both steps again without some rows shows by how much.
"""

import numpy as np

from eigenlens.analysis.statistics.observations import Corrected
from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.model import Decomposition
from eigenlens.pca.fit import fit
from eigenlens.solvers.scaling import Scale
from eigenlens.stats.combat.correction import fit_correction
from eigenlens.stats.combat.passes import Passes
from eigenlens.stats.outliers.measures import without_null
from eigenlens.stats.outliers.observed import off_the_axes, standardised
from eigenlens.stats.outliers.spe_distribution import MAD_TO_STANDARD_DEVIATION, SpeMoments
from eigenlens.stats.outliers.usual import BatchGrowth
from eigenlens.stats.tables import sample_indices

REFITS = 6
REFITTED_CELLS, FEWEST_COLUMNS, MOST_COLUMNS = 60_000, 50, 1000
LARGE_BATCH = 500  # rows, of which one more changes nothing that matters
MOST_VARIABILITY = 9
LEVEL_DOUBT = 6  # rows, for the batches' levels being estimates. Chosen by simulation
MOST_WEIGHT = 3  # times the median, so that an outlier does not speak for its batch


def batch_growth(
    values: Array, corrected: Corrected, spe: Array, kept: Decomposition, scale: Scale
) -> BatchGrowth | None:
    """From the `values` and `spe` of the training rows, or of a sample of them. None if it makes no difference."""
    names, codes, sizes = np.unique(corrected.batch.decoded().astype(str), return_inverse=True, return_counts=True)
    share_in_hand = len(spe) / kept.n_samples
    if sizes.min() >= LARGE_BATCH * share_in_hand or sizes.max() == 1:
        return None
    # Batches of one size share a figure. The reference batch, which is left as it is, has its own.
    kinds = np.where(names == corrected.correction.reference, 0, sizes)
    rows, before, after = _left_out(values, corrected, codes, kept.n_components, scale)
    near, far = (np.bincount(kinds[codes[rows]], part, sizes.max() + 1)[kinds] for part in (before, after))
    growth = np.divide(far, near, out=np.ones(len(names)), where=(near > 0) & (far > 0))
    variances = [SpeMoments.of(part / (before.sum() or 1)).variance for part in (after / growth[codes[rows]], before)]
    variability = np.clip(variances[0] / variances[1], 1, MOST_VARIABILITY) if variances[1] > 0 else 1
    if share_in_hand < 1:  # both fall off as one over a batch's size
        growth, variability = 1 + (growth - 1) * share_in_hand, 1 + (variability - 1) * share_in_hand
    variability *= 1 + LEVEL_DOUBT / len(spe)
    levels = growth * _training_levels(spe, codes, expected=growth**-0.5)
    levels /= levels[codes].mean()
    by_batch, level_by_batch = (dict(zip(names.tolist(), part.tolist(), strict=True)) for part in (growth, levels))
    return BatchGrowth(by_batch, float(variability), level_by_batch)


def _training_levels(spe: Array, codes: Array, expected: Array) -> Array:
    """Each batch's usual SPE, up to a factor, drawn towards the `expected` as far as chance may have moved it.

    A small batch's variances are poorly known, so its rows may all be stretched too much, or too little.
    """
    if not spe.all():
        return expected
    logs, sizes = np.log(spe / expected[codes]), np.bincount(codes)
    medians = np.array([np.median(logs[codes == code]) for code in range(len(sizes))])
    offsets = medians - np.median(logs)
    within = (
        (MAD_TO_STANDARD_DEVIATION * np.median(np.abs(logs - medians[codes]))) ** 2
        * len(logs)
        / (len(logs) - len(sizes))
    )
    by_chance = np.pi / 2 * within / sizes
    between = max(np.mean(offsets**2 - by_chance), 0)
    return expected * np.exp(offsets * between / (between + by_chance)) if between else expected


def _left_out(values: Array, corrected: Corrected, codes: Array, k: int, scale: Scale) -> tuple[Array, Array, Array]:
    """Some rows, with their SPE when left out of the PCA alone, and out of the correction too.

    Batches are corrected almost independently, so each refit leaves out one row of every batch.
    """
    n, p = values.shape
    columns = sample_indices(p, int(np.clip(REFITTED_CELLS // n, FEWEST_COLUMNS, MOST_COLUMNS)))
    values, uncorrected = values[:, columns], corrected.uncorrected[:, columns]
    observed, k = ~np.isnan(uncorrected), k if len(columns) == p else min(k, len(columns) // 2)
    members = [rows for code in range(codes.max() + 1) if len(rows := np.flatnonzero(codes == code)) > 1]
    results = [np.zeros((3, 0))]
    for refit in range(REFITS if values.size <= 2 * REFITTED_CELLS else 1):
        left_out = np.array([rows[refit * len(rows) // REFITS] for rows in members])
        try:
            again = np.where(observed, _corrected_without(corrected, uncorrected, left_out), values)
            spe = [_held_out_spe(version, observed, left_out, k, scale) for version in (values, again)]
        except InputError:
            continue  # the design cannot spare these rows
        results.append(np.array([left_out, *spe]))
    rows, before, after = np.hstack(results)
    most = MOST_WEIGHT * np.median(before) if len(rows) else 0.0
    damping = np.divide(most, before, out=np.ones(len(rows)), where=before > most)
    return rows.astype(np.intp), before * damping, after * damping


def _corrected_without(corrected: Corrected, values: Array, rows: Array) -> Array:
    """The whole table, under a correction fitted to all but these rows."""
    others = np.delete(np.arange(len(values)), rows)
    refitted, _ = fit_correction(
        Passes.over(values[others]),
        corrected.batch.take(others),
        {name: label.take(others) for name, label in corrected.keep.items()},
        reference=corrected.correction.reference,
        mean_only=corrected.correction.mean_only,
    )
    return refitted.apply(values, corrected.batch, corrected.keep)


def _held_out_spe(values: Array, observed: Array, rows: Array, k: int, scale: Scale) -> Array:
    others = np.delete(values, rows, axis=0)
    model = without_null(fit(others, min(k, len(others) - 1), scale=scale))
    cells = standardised(model, values[rows], observed[rows])
    residuals = off_the_axes(model.axes.astype(np.float64), cells, observed[rows])
    return np.einsum("ij,ij->i", residuals, residuals) * model.total_variance
