"""A PCA of the training rows, by which a method without principal axes notices new rows unlike its own."""

from dataclasses import replace

import numpy as np

from eigenlens.analysis.assembly import table_of
from eigenlens.analysis.outcome import AnalysisModel
from eigenlens.analysis.statistics.limits import limits_for_new_rows
from eigenlens.analysis.statistics.table import fit_scale
from eigenlens.pca.fit import fit
from eigenlens.prepare.preparation import Prepared
from eigenlens.stats.noise import TRACY_WIDOM_99, noise_edge
from eigenlens.stats.spectrum import Spectrum

COMPUTED, MOST_KEPT = 20, 10  # the limits are calibrated on the components past the kept ones


def with_screen(model: AnalysisModel, prepared: Prepared) -> AnalysisModel:
    """The model, with limits for new rows. The prepared rows have had any missing cells estimated."""
    table = table_of(prepared)
    # These methods can lean on a feature of little variance, so all count alike. Sparse ones would count too much.
    scale = fit_scale("unit" if isinstance(table.values, np.ndarray) else prepared.scale)
    pca = fit(table.values, min(COMPUTED, *table.values.shape), scale=scale)
    k = _count_above_noise(Spectrum.of(pca).less_dof(prepared.recipe.spent_dof))
    return replace(model, screen=pca.truncate(k), limits=limits_for_new_rows(pca, k, table, scale=scale))


def _count_above_noise(spectrum: Spectrum) -> int:
    """Roughly, since the limits hold for any number, and parallel analysis takes longer than a small fit."""
    edge, width = noise_edge(spectrum.column_shares, spectrum.dof)
    return int(np.clip(np.count_nonzero(spectrum.shares > edge + TRACY_WIDOM_99 * width), 1, MOST_KEPT))
