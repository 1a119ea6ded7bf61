"""`--method autoencoder`."""

from eigenlens.analysis.assembly import model_of
from eigenlens.analysis.incomplete import completed
from eigenlens.analysis.outcome import Outcome
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.principal import outcome_of
from eigenlens.analysis.scored import refuse_options_of_pca, summary_of_scores
from eigenlens.analysis.screen import with_screen
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.methods.autoencoder.model import HIDDEN, fit_autoencoder
from eigenlens.methods.autoencoder.options import AutoencoderOptions
from eigenlens.methods.autoencoder.part import AutoencoderPart
from eigenlens.methods.autoencoder.training import Schedule
from eigenlens.options import Options
from eigenlens.prepare.preparation import Prepared
from eigenlens.solvers.planner import Plan

DEFAULT_K = 2


def run(prepared: Prepared, options: Options) -> Outcome:
    if not isinstance(options.k, int | None):
        raise InputError(f"-k {options.k} is for ordinary PCA. With --method autoencoder give a whole number.")
    refuse_options_of_pca(options)
    own = options.of(AutoencoderOptions)
    widths = HIDDEN if own.hidden is None else own.hidden
    schedule = Schedule(device=options.device or "auto")
    schedule = schedule if own.max_steps is None else schedule._replace(max_steps=own.max_steps)
    prepared, imputer = completed(prepared)
    values = prepared.dataset.values
    k = options.k or min(DEFAULT_K, values.shape[1])
    network = fit_autoencoder(values, k, hidden=widths, scale=prepared.scale, schedule=schedule, seed=own.seed or 0)
    findings = list(network.findings)
    findings += [Finding("autoencoder_default_k", {"k": k})] if options.k is None else []
    variance = VariancePart(eigenvalues=network.code_spreads**2, ratio=network.variance_ratio, n_components=k)
    plan = Plan("adam" if widths else "pca", "float32", Finding("autoencoder_shares"))
    codes = network.transform(values)
    part = AutoencoderPart(
        comparison=network.comparison,
        steps=network.steps,
        stopping_errors=network.stopping_errors,
        findings=tuple(findings),
    )
    summary = summary_of_scores(prepared, options, codes, variance, "AE", plan, (), own=(part,))
    model = model_of(prepared, options, network, variance, summary.scores, imputer=imputer)
    return outcome_of(prepared, options, summary, with_screen(model, prepared))
