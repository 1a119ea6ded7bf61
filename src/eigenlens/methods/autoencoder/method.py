"""`--method autoencoder`."""

from eigenlens.analysis.gaps import completed
from eigenlens.analysis.method import Method, refuse_options_of_axes, refuse_weights
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.scored import ScoredFit
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.methods.autoencoder.model import HIDDEN, fit_autoencoder
from eigenlens.methods.autoencoder.options import AutoencoderOptions
from eigenlens.methods.autoencoder.part import AutoencoderPart
from eigenlens.methods.autoencoder.training import Schedule
from eigenlens.options import Options
from eigenlens.prepare.prepared import Prepared
from eigenlens.solvers.planner import Plan

DEFAULT_K = 2


class AutoencoderMethod(Method):
    def check(self, options: Options) -> None:
        if not isinstance(options.k, int | None):
            raise InputError(f"-k {options.k} is for ordinary PCA. With --method autoencoder give a whole number.")
        refuse_options_of_axes(options)
        refuse_weights(options)

    def fit(self, prepared: Prepared, options: Options) -> ScoredFit:
        own = options.of(AutoencoderOptions)
        widths = HIDDEN if own.hidden is None else own.hidden
        schedule = Schedule(device=options.device or "auto")
        schedule = schedule if own.max_steps is None else schedule._replace(max_steps=own.max_steps)
        prepared, imputer = completed(prepared)
        values = prepared.rows.sample.values
        k = int(options.k or min(DEFAULT_K, values.shape[1]))
        network = fit_autoencoder(values, k, hidden=widths, scale=prepared.scale, schedule=schedule, seed=own.seed or 0)
        on_k = [Finding("autoencoder_default_k", {"k": k})] if options.k is None else []
        part = AutoencoderPart(
            comparison=network.comparison,
            steps=network.steps,
            stopping_errors=network.stopping_errors,
            findings=(*network.findings, *on_k),
        )
        return ScoredFit(
            prepared=prepared,
            variance=VariancePart(eigenvalues=network.code_spreads**2, ratio=network.variance_ratio, n_components=k),
            imputer=imputer,
            projector=network,
            scores=network.transform(values),
            plan=Plan("adam" if widths else "pca", "float32", Finding("autoencoder_shares")),
            prefix="AE",
            parts=[part],
        )


METHOD = AutoencoderMethod()
