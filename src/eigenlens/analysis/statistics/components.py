"""How many components to compute, to recommend and to keep."""

from functools import partial

import numpy as np

from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.arrays import Array, Matrix
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.model import Decomposition
from eigenlens.pca.choose import (
    WHOLE_SPECTRUM,
    cross_validate,
    cross_validate_with_gaps,
    fit_until_decided,
    require_suitable,
    rule_named,
)
from eigenlens.pca.fit import fit
from eigenlens.solvers.scaling import Scale
from eigenlens.sources.base import Source
from eigenlens.sources.weights import RowWeights
from eigenlens.stats import rules
from eigenlens.stats.meaning import reconstruction_error
from eigenlens.stats.noise import noise_levels, with_heavy_rows
from eigenlens.stats.recommendation import parallel_line, recommend
from eigenlens.stats.spectrum import Spectrum

Count = int | float | str | None

# Every component is computed while that costs about as little as a few do: up to this side, or this much work.
WHOLE_SIDE = 100
WHOLE_WORK = 2e9
# On a larger table each component within the noise is slow to converge.
FIRST_TRY = 20
SECOND_TRY = 60
MLE_COLUMNS = 300
REASONS = {
    "parallel": "k_above_noise",
    "noise-floor": "k_noise_floor",
    "clear-drop": "k_clear_drop",
    "at-least-one": "k_none_above_noise",
}


def components_to_compute(n: int, p: int, k: int | None = None) -> int:
    """Enough for a scree plot and a recommendation, unless that would slow down a fit whose k is given."""
    size = min(n, p)
    if size <= WHOLE_SIDE or n * p * size <= (WHOLE_WORK if n >= p else WHOLE_WORK / 10):
        return size
    if size <= WHOLE_SPECTRUM:
        return min(size, rules.SCREE_LENGTH if k is None else max(k + 1, 10))
    return min(size, FIRST_TRY if k is None else max(k, 3))


def fit_and_choose(
    values: "Matrix | Source", k: Count = None, *, scale: Scale, spent_dof: int = 0, weights: RowWeights | None = None
) -> tuple[Decomposition, VariancePart]:
    """A fit with all the components computed, and what `choose` makes of it."""
    if isinstance(k, str):
        model, kept = fit_until_decided(values, k, scale=scale, weights=weights)
        return model, _account(model, with_heavy_rows(Spectrum.of(model), weights), k, kept, spent_dof)
    n, p = values.shape[0] if weights is None else weights.positive, values.shape[1]
    size, count = min(n, p), components_to_compute(n, p, k if isinstance(k, int) else None)
    model = fit(values, count, scale=scale, weights=weights)
    if isinstance(k, float) and rules.cumulative(Spectrum.of(model), k).at_least:
        model = fit(values, k, scale=scale, weights=weights)
    elif k is None and size > WHOLE_SPECTRUM and rules.parallel(with_heavy_rows(Spectrum.of(model), weights)).at_least:
        model = fit(values, SECOND_TRY, scale=scale, weights=weights)
    return model, choose(model, values, k, scale=scale, spent_dof=spent_dof, weights=weights)


def choose(
    model: Decomposition,
    values: "Matrix | Source",
    k: Count = None,
    *,
    scale: Scale,
    estimated: Array | None = None,
    spent_dof: int = 0,
    weights: RowWeights | None = None,
) -> VariancePart:
    """Recommend a number of components, and keep that many unless `k` asks for a number, a share or a rule.

    `estimated` marks the missing cells, where the model's covariances rest on the observed ones alone.
    `spent_dof` are the degrees of freedom that a batch correction took from each column.
    """
    spectrum = with_heavy_rows(Spectrum.of(model, estimated=estimated), weights)
    if isinstance(k, str):
        require_suitable(rule_named(k), model.n_samples, model.n_features)
        if rule_named(k) != "cv":
            verdict = rules.SPECTRUM_RULES[rule_named(k)](spectrum)
        elif estimated is None or isinstance(values, Source):
            verdict = cross_validate(model, values, partial(fit, scale=scale), weights)
        else:
            verdict = cross_validate_with_gaps(model, np.where(estimated, np.nan, values), scale=scale, weights=weights)
        return _account(model, spectrum, k, max(verdict.k, 1), spent_dof)
    if isinstance(k, float):
        return _account(model, spectrum, k, rules.cumulative(spectrum, k).k, spent_dof)
    if k is not None and not 1 <= k <= model.n_components:
        raise InputError(
            f"{k} components were asked for, but {model.n_samples:,} samples of {model.n_features:,} features "
            f"give 1 to {model.n_components}. Ask for a number in that range."
        )
    return _account(model, spectrum, k, k, spent_dof)


def _account(
    model: Decomposition, spectrum: Spectrum, request: Count, kept: int | None, spent_dof: int
) -> VariancePart:
    free = spectrum.less_dof(spent_dof)
    medians, thresholds = noise_levels(free)
    verdicts = {
        name: rules.parallel(free, thresholds) if name == "parallel" else rule(spectrum)
        for name, rule in rules.SPECTRUM_RULES.items()
        if name != "mle" or (spectrum.is_complete and model.n_features <= min(model.n_samples, MLE_COLUMNS))
    }
    parallel = verdicts["parallel"]
    deciding, line = recommend(free, model.axes, parallel, thresholds)
    verdicts[deciding.rule] = deciding
    recommended, reason = deciding.k, _reason(spectrum, deciding, asked=kept is not None)
    findings = [reason]
    if kept is None:
        kept = recommended
        possible = rules.parallel(free, medians).k
        if reason.code == "k_above_noise" and possible > kept:
            findings.append(Finding("k_borderline", {"most": possible}, "result" if kept == 1 else "note"))
    else:
        if isinstance(request, str) and rule_named(request) == "parallel":
            kept, line = max(parallel.k, 1), parallel_line(free, parallel.k, thresholds)
        params = {"count": kept, "share": float(model.variance_ratio[:kept].sum())}
        if isinstance(request, str):
            rule = rule_named(request)
            verdicts[rule] = rules.Verdict(rule, kept)
            findings.insert(0, Finding("kept_by_rule", {**params, "rule": rule}, "result"))
        else:
            findings.insert(0, Finding("kept_as_asked", params, "result"))
    # Centring leaves a wide table with one component that is empty by construction.
    listed = max(len(spectrum.shares), kept)
    return VariancePart(
        eigenvalues=model.eigenvalues[:listed].astype(np.float64),
        ratio=model.variance_ratio[:listed].astype(np.float64),
        n_components=kept,
        recommended=recommended,
        reason=reason,
        verdicts=tuple(verdicts.values()),
        deciding_rule=deciding.rule,
        noise_ratio=line.shares,
        noise_rule=line.rule,
        reconstruction_error=reconstruction_error(model.truncate(kept)),
        findings=tuple(findings),
    )


def _reason(spectrum: Spectrum, deciding: rules.Verdict, *, asked: bool) -> Finding:
    params = {"count": deciding.k, "share": float(spectrum.shares[: deciding.k].sum())}
    code = "k_at_least" if deciding.at_least else REASONS[deciding.rule]
    if spectrum.size == 1:
        code = "k_only_one"
    return Finding(code, params, "problem" if code == "k_none_above_noise" else "note" if asked else "result")
