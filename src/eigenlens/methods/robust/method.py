"""Robust PCA: axes and limits from the regular rows alone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigenlens.analysis.incomplete import completed
from eigenlens.analysis.outcome import Outcome
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.principal import Fit, described
from eigenlens.arrays import Array
from eigenlens.data.selection import missing_mask
from eigenlens.errors import InputError
from eigenlens.findings import Finding, phrases
from eigenlens.methods.robust.extension import extended
from eigenlens.methods.robust.robpca import fit_robust
from eigenlens.options import Options
from eigenlens.pca.missing.components import filled_at_random
from eigenlens.pca.missing.model import ProbabilisticModel
from eigenlens.prepare.preparation import Prepared, dense
from eigenlens.stats.outliers.limits import Limits

ROBUST_SCREE = 10


class Completed(NamedTuple):
    prepared: Prepared  # with expected values in its gaps
    imputer: ProbabilisticModel | None
    # With the noise that expected values lack. Without it rows with gaps look regular, and complete ones outlying.
    values_to_fit: Array


def run(prepared: Prepared, options: Options) -> Outcome:
    if isinstance(options.k, str):
        raise InputError(f"-k {options.k} is a rule for ordinary PCA. With --method robust give a number or a share.")
    if options.bootstrap:
        raise InputError("--bootstrap refits ordinary PCA, so it cannot judge --method robust. Drop one of the two.")
    n, p = prepared.dataset.values.shape
    if isinstance(options.k, int) and options.k > (most := min(n - 1, p)):
        raise InputError(f"-k is {options.k}, but {n:,} samples of {p:,} features give at most {most}. Ask for fewer.")
    prepared, imputer, values = _completed_robustly(
        prepared._replace(dataset=dense(prepared.dataset, "robust PCA")), options.k
    )
    robust = fit_robust(values, options.k, scale=prepared.scale)
    k = robust.decomposition.n_components
    regular = ~robust.is_outlier(values, new=False)
    model = extended(robust.decomposition, values[regular], ROBUST_SCREE)
    variance = VariancePart(eigenvalues=model.eigenvalues, ratio=model.variance_ratio, n_components=k)
    limits = Limits(k, robust.score_cutoff**2, robust.orthogonal_cutoff**2, robust.confidence)
    new_limits = replace(limits, t2=robust.new_score_cutoff**2, spe=robust.new_orthogonal_cutoff**2)
    fit = Fit(model, variance, robust.findings, limits, new_limits)
    outcome = described(prepared._replace(regular=regular), options, fit, imputer)
    assert outcome.summary.outliers is not None
    # The fit saw drawn cells, but the verdict on a row rests on its observed ones. The statistics follow the verdict.
    if imputer and ((flagged := outcome.summary.outliers.flagged) == regular).any():
        regular, fit = ~flagged, fit._replace(findings=_recounted(robust.findings, int(flagged.sum())))
        outcome = described(prepared._replace(regular=regular), options, fit, imputer)
    return _worded_as_robust(outcome)


def _recounted(findings: Sequence[Finding], count: int) -> list[Finding]:
    return [
        replace(found, params={**found.params, "count": count}) if found.code == "robust_fitted" else found
        for found in findings
    ]


def _worded_as_robust(outcome: Outcome) -> Outcome:
    """With what would only be true of an ordinary fit put right."""
    summary = outcome.summary
    data = replace(summary.data, findings=tuple(map(_in_robust_words, summary.data.findings)))
    methods = replace(summary.methods, findings=(Finding("robust_route"), *summary.methods.findings))
    return outcome._replace(summary=replace(summary, data=data, methods=methods))


def _in_robust_words(finding: Finding) -> Finding:
    """Preparation speaks of standard deviations and of every sample, which would not be true of this fit."""
    code = f"robust_{finding.code}"
    return replace(finding, code=code) if code in phrases("en") else finding


def _completed_robustly(prepared: Prepared, k: int | float | None) -> Completed:
    """Missing cells estimated from the regular rows alone, since outliers would otherwise steer the estimates."""
    values = prepared.dataset.values
    if (missing := missing_mask(values)) is None:
        return Completed(prepared, None, values)
    filled = np.where(missing, np.nanmedian(values, axis=0), values)
    # Medians are a rough filling, behind which milder outliers hide until the second round.
    for _ in range(2):
        regular = ~fit_robust(filled, k, scale=prepared.scale).is_outlier(filled, new=False)
        regular |= (~missing[:, missing[regular].all(axis=0)]).any(axis=1)  # the only rows that have some feature
        whole, imputer = completed(prepared, k, regular)
        assert imputer is not None
        filled = filled_at_random(values, imputer, seed=0)
    return Completed(whole, imputer, filled)
