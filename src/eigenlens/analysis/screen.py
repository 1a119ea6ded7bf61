"""A PCA of the training rows, by which a method without principal axes notices new rows unlike its own."""

from dataclasses import replace

import numpy as np

from eigenlens.analysis.assembly import table_of
from eigenlens.analysis.outcome import AnalysisModel
from eigenlens.analysis.preparation import Prepared
from eigenlens.analysis.statistics import fit_and_choose
from eigenlens.analysis.statistics.limits import limits_for_new_rows
from eigenlens.analysis.statistics.table import fit_scale


def with_screen(model: AnalysisModel, prepared: Prepared) -> AnalysisModel:
    """The model, with limits for new rows. The prepared rows have had any missing cells estimated."""
    table = table_of(prepared)
    # These methods can lean on a feature of little variance, so all count alike. Sparse ones would count too much.
    scale = "unit" if isinstance(table.values, np.ndarray) else prepared.scale
    pca, variance, _ = fit_and_choose(table.values, scale=scale, spent_dof=prepared.recipe.spent_dof)
    limits = limits_for_new_rows(pca, variance.n_components, table, scale=fit_scale(scale))
    return replace(model, screen=pca.truncate(variance.n_components), limits=limits)
