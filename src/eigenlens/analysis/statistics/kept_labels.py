"""Whether the labels that a batch correction kept have any effect to keep.

ComBat writes its estimate of their effects, noise included, into every row. Only the uncorrected values can tell.
"""

from collections.abc import Collection

import numpy as np

from eigenlens.analysis.statistics.observations import Observations
from eigenlens.analysis.statistics.regular import regular_rows
from eigenlens.arrays import Array
from eigenlens.stats.combat.design import Design, owners_of_columns
from eigenlens.stats.combat.overlap import kept_effects
from eigenlens.stats.combat.passes import Passes


def p_values_before_correction(table: Observations, names: Collection[str]) -> dict[str, float]:
    """For each of these labels that was kept: the least p-value of its effect on any uncorrected feature."""
    corrected = table.corrected
    if corrected is None or corrected.uncorrected_in_full is None or corrected.keep.keys().isdisjoint(names):
        return {}
    rows = regular_rows(table)
    design = corrected.correction.design(len(table.ids), corrected.batch, corrected.keep)
    values, batch, kept = corrected.uncorrected_in_full[rows], design.codes[rows], design.kept(slice(None))[rows]
    owners = owners_of_columns(corrected.correction.covariates)
    return {name: _least_p(values, batch, kept, owners, name) for name in corrected.keep if name in names}


def _least_p(values: Array, batch: Array, kept: Array, owners: Array, name: str) -> float:
    """`owners` names the label of each column of `kept`.

    A finer or coarser split of the same groups would account for the effect, so the test does not allow for one.
    """
    own = owners == name
    in_test = own.copy()
    for other in set(owners) - {name}:
        both = kept[:, own | (owners == other)]
        if np.linalg.matrix_rank(both - both.mean(axis=0)) == both.shape[1]:
            in_test |= owners == other
    return float(kept_effects(Passes.over(values), Design.of_columns(batch, kept[:, in_test]), own[in_test])[1].min())
