"""Robust PCA: axes and limits from the regular rows alone."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigenlens.analysis.gaps import Imputing
from eigenlens.analysis.method import Method, refuse_device, refuse_weights
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.principal import PrincipalFit
from eigenlens.analysis.statistics.describe import describe
from eigenlens.analysis.statistics.limits import OwnLimits
from eigenlens.analysis.statistics.observations import observe
from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.methods.robust.extension import extended
from eigenlens.methods.robust.robpca import fit_robust
from eigenlens.options import Options
from eigenlens.pca.missing.components import filled_at_random
from eigenlens.pca.missing.imputer import fit_imputer
from eigenlens.pca.missing.model import ProbabilisticModel
from eigenlens.prepare.prepared import Prepared
from eigenlens.stats.outliers.limits import Limits

ROBUST_SCREE = 10


class RobustMethod(Method):
    def check(self, options: Options) -> None:
        refuse_device(options)
        refuse_weights(options)
        if isinstance(options.k, str):
            raise InputError(
                f"-k {options.k} is a rule for ordinary PCA. With --method robust give a number or a share."
            )
        if options.bootstrap:
            raise InputError(
                "--bootstrap refits ordinary PCA, so it cannot judge --method robust. Drop one of the two."
            )

    def fit(self, prepared: Prepared, options: Options) -> PrincipalFit:
        n, p = prepared.rows.sample.values.shape
        if isinstance(wanted := options.k, int) and wanted > (most := min(n - 1, p)):
            raise InputError(f"-k is {wanted}, but {n:,} samples of {p:,} features give at most {most}. Ask for fewer.")
        assert not isinstance(wanted, str)
        prepared, imputer, values = _completed_robustly(prepared.dense("robust PCA"), wanted)
        robust = fit_robust(values, wanted, scale=prepared.scale)
        k, regular = robust.decomposition.n_components, ~robust.is_outlier(values, new=False)
        model = extended(robust.decomposition, values[regular], ROBUST_SCREE)
        variance = VariancePart(eigenvalues=model.eigenvalues, ratio=model.variance_ratio, n_components=k)
        training = Limits(k, robust.score_cutoff**2, robust.orthogonal_cutoff**2, robust.confidence)
        limits = OwnLimits(
            training, replace(training, t2=robust.new_score_cutoff**2, spe=robust.new_orthogonal_cutoff**2)
        )
        if imputer:
            # The fit saw drawn cells, but the verdict on a row rests on its observed ones.
            rows = replace(observe(prepared, prepared.rows.sample), labels=())
            regular = ~training.flags(
                *describe(model, rows, variance, scale=prepared.scale, own_limits=limits).distances
            )
        findings = tuple(_with_count(finding, int((~regular).sum())) for finding in robust.findings)
        return PrincipalFit(
            prepared=prepared,
            variance=replace(variance, findings=findings),
            imputer=imputer,
            decomposition=model,
            on_method=[Finding("robust_route")],
            own_limits=limits,
            regular=regular,
        )


METHOD = RobustMethod()


class _Completed(NamedTuple):
    prepared: Prepared  # with expected values in its gaps
    imputer: ProbabilisticModel | None
    # With the noise that expected values lack. Without it rows with gaps look regular, and complete ones outlying.
    values_to_fit: Array


def _with_count(finding: Finding, outliers: int) -> Finding:
    return (
        replace(finding, params={**finding.params, "count": outliers}) if finding.code == "robust_fitted" else finding
    )


def _completed_robustly(prepared: Prepared, k: int | float | None) -> _Completed:
    """Missing cells estimated from the regular rows alone, since outliers would otherwise steer the estimates."""
    values = prepared.rows.sample.values
    if (missing := prepared.rows.sample.missing_cells()) is None:
        return _Completed(prepared, None, values)
    filled = np.where(missing, np.nanmedian(values, axis=0), values)
    # Medians are a rough filling, behind which milder outliers hide until the second round.
    for _ in range(2):
        regular = ~fit_robust(filled, k, scale=prepared.scale).is_outlier(filled, new=False)
        regular |= (~missing[:, missing[regular].all(axis=0)]).any(axis=1)  # the only rows that have some feature
        imputer = fit_imputer(values[regular], prepared.scale, k)
        filled = filled_at_random(values, imputer, seed=0)
    return _Completed(prepared.then(Imputing(imputer.impute)), imputer, filled)
