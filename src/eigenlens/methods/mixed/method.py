"""`--method mixed`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eigenlens.analysis.method import Method
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.scored import ScoredFit
from eigenlens.data.worded.wording import Categories
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.methods.mixed.axes import MixedAxes, fit_axes
from eigenlens.methods.mixed.coding import Coding
from eigenlens.methods.mixed.findings import on_links, on_supplementary, on_variables
from eigenlens.methods.mixed.options import MixedOptions
from eigenlens.methods.mixed.parts import MixedMeaning, MixedPart
from eigenlens.methods.mixed.terms import Terms
from eigenlens.options import Options, flag
from eigenlens.options.groups import Correcting, Ranking, SingleSteps
from eigenlens.prepare.preparation import Preparation
from eigenlens.prepare.prepared import Prepared
from eigenlens.report.cloud import MOST_COMPONENTS
from eigenlens.solvers.share import count_for_share

COMPUTED = 50
# They would take the codes of categories for amounts, or the fit would ignore them.
REFUSED = {*SingleSteps.declarations(), *Correcting.declarations(), *Ranking.declarations(), "top_variable", "weights"}


class MixedMethod(Method):
    def check(self, options: Options) -> None:
        super().check(options)
        refused = [flag(name) for name in options.chosen() if name in REFUSED]
        refused += [flag(name) for name in ("log", "normalize") if getattr(options, name)]
        refused += [f"--recipe {options.recipe}"] if options.recipe not in ("auto", "none") else []
        refused += [f"--scale {options.scale}"] if options.scale not in ("auto", "unit") else []
        refused += [f"--matrix {options.matrix}"] if options.matrix not in (None, "no") else []
        if refused:
            raise InputError(
                f"{refused[0]} cannot be used with --method mixed, which standardises the numbers of a table of "
                "samples and takes its categories as they are. Drop one of the two."
            )

    def categorical(self, options: Options) -> Sequence[str]:
        return options.of(MixedOptions).categorical

    def preparing(self, options: Options) -> Options:
        return replace(options, recipe="none", scale="unit")

    def fit(self, prepared: Prepared, options: Options) -> ScoredFit:
        prepared = prepared.dense("--method mixed")
        sample = prepared.rows.sample
        coding = Coding.of(sample.values, [name in sample.schema.wordings for name in sample.feature_names])
        if not (most := min(int(coding.dimensions.sum()), len(sample) - 1)):
            raise InputError(f"{sample.schema.source}: every sample is the same, so there is nothing to analyse.")
        table = coding.terms(sample.values)
        wanted = most if isinstance(options.k, float) else max(COMPUTED, int(options.k or 0))
        model, plan = fit_axes(coding, table, min(wanted, most))
        variance = _variance(model, len(sample), options.k)
        model, terms = model.truncate(max(variance.n_components, MOST_COMPONENTS)), Terms(coding, sample)
        findings = [*on_links(model, terms), *on_variables(model, terms), *on_supplementary(terms, prepared)]
        return ScoredFit(
            prepared=prepared,
            variance=variance,
            projector=model,
            scores=model.scores(table),
            plan=plan,
            meaning=MixedMeaning.of(model, terms),
            parts=[MixedPart.of(model, terms, findings)],
            preparation=_with_fitted_categories(prepared.preparation, terms),
            is_screened=False,
        )


METHOD = MixedMethod()


def _variance(model: MixedAxes, n: int, k: int | float | str | None) -> VariancePart:
    ratio, dimensions = model.ratio, int(model.coding.dimensions.sum())
    if isinstance(k, int) and k > len(ratio):
        raise InputError(f"-k is {k}, but these variables give only {len(ratio)} components. Ask for at most that.")
    # Unrelated variables have the same variance in every dimension. This is Marchenko and Pastur's edge for n rows.
    noise = min((1 + np.sqrt(dimensions / n)) ** 2 / dimensions, 1)
    above = int(np.count_nonzero(ratio > noise))
    recommended = max(above, 1)
    params = {"count": recommended, "share": float(ratio[:recommended].sum()), "noise": float(noise)}
    reason = Finding("mixed_kept", params, "result") if above else Finding("mixed_only_noise", params, "problem")
    if k is None:
        kept, findings = recommended, [reason]
    else:
        kept = k if isinstance(k, int) else min(count_for_share(ratio, float(k)), len(ratio))
        findings = [Finding("kept_as_asked", {"count": kept, "share": float(ratio[:kept].sum())}, "result")]
        findings += [] if above else [reason]
    return VariancePart(
        eigenvalues=model.eigenvalues,
        ratio=ratio,
        n_components=kept,
        recommended=recommended,
        reason=reason,
        findings=tuple(findings),
    )


def _with_fitted_categories(preparation: Preparation, terms: Terms) -> Preparation:
    """A category that only excluded rows had is as new to the model as any other."""
    wordings = {}
    for variable, name in enumerate(terms.sample.feature_names):
        if isinstance(own := preparation.wordings.get(name), Categories):
            fitted = set(terms.coding.codes[terms.coding.variables == variable].tolist())
            wordings[name] = replace(own, codes={text: code for text, code in own.codes.items() if code in fitted})
    return replace(preparation, wordings=wordings)
