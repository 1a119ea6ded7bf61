"""Robust PCA: axes and limits from the regular rows alone."""

from dataclasses import replace

import numpy as np

from eigenlens.analysis.extension import extended
from eigenlens.analysis.incomplete import completed
from eigenlens.analysis.options import Options
from eigenlens.analysis.outcome import Outcome
from eigenlens.analysis.preparation import Prepared, dense
from eigenlens.analysis.principal import Fit, described
from eigenlens.analysis.selection import missing_mask
from eigenlens.analysis.summary import VariancePart
from eigenlens.errors import InputError
from eigenlens.methods.probabilistic import ProbabilisticModel
from eigenlens.methods.robust import fit_robust
from eigenlens.stats.outliers import Limits

ROBUST_SCREE = 10


def run(prepared: Prepared, options: Options) -> Outcome:
    if isinstance(options.k, str):
        raise InputError(f"-k {options.k} is a rule for ordinary PCA. With --method robust give a number or a share.")
    if options.bootstrap:
        raise InputError("--bootstrap refits ordinary PCA, so it cannot judge --method robust. Drop one of the two.")
    n, p = prepared.dataset.values.shape
    if isinstance(options.k, int) and options.k > (most := min(n - 1, p)):
        raise InputError(f"-k is {options.k}, but {n:,} samples of {p:,} features give at most {most}. Ask for fewer.")
    prepared, imputer = _completed_robustly(prepared._replace(dataset=dense(prepared.dataset, "robust PCA")), options.k)
    values = prepared.dataset.values
    robust = fit_robust(values, options.k, scale=prepared.scale)
    k = robust.decomposition.n_components
    model = extended(robust.decomposition, values[~robust.is_outlier(values, new=False)], ROBUST_SCREE)
    variance = VariancePart(eigenvalues=model.eigenvalues, ratio=model.variance_ratio, n_components=k)
    limits = Limits(k, robust.score_cutoff**2, robust.orthogonal_cutoff**2, robust.confidence)
    new_limits = replace(limits, t2=robust.new_score_cutoff**2, spe=robust.new_orthogonal_cutoff**2)
    return described(prepared, options, Fit(model, variance, robust.findings, limits, new_limits), imputer)


def _completed_robustly(prepared: Prepared, k: int | float | None) -> tuple[Prepared, ProbabilisticModel | None]:
    """Missing cells estimated from the regular rows alone, since outliers would otherwise steer the estimates."""
    values = prepared.dataset.values
    if (missing := missing_mask(values)) is None:
        return prepared, None
    filled = np.where(missing, np.nanmedian(values, axis=0), values)
    # Medians are a rough filling, behind which milder outliers hide until the second round.
    for _ in range(2):
        regular = ~fit_robust(filled, k, scale=prepared.scale).is_outlier(filled, new=False)
        regular |= (~missing[:, missing[regular].all(axis=0)]).any(axis=1)  # the only rows that have some feature
        whole, imputer = completed(prepared, k, regular)
        filled = whole.dataset.values
    return whole, imputer
