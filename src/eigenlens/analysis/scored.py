"""What kernel PCA, LDA and the autoencoder share: they give scores, but no principal axes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from eigenlens.analysis.assembly import data_part, methods_part, table_of
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.statistics import describe_batch, describe_scores
from eigenlens.analysis.summary import Summary
from eigenlens.arrays import Array
from eigenlens.blocks.moments import Moments
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.options import Options, flag
from eigenlens.pca.fit import checked_scale
from eigenlens.prepare.preparation import Prepared
from eigenlens.solvers.planner import Plan
from eigenlens.solvers.scaling import Scaling
from eigenlens.sources.inputs import as_source


def refuse_options_of_pca(options: Options) -> None:
    for name in "varimax", "bootstrap":
        if getattr(options, name):
            raise InputError(f"{flag(name)} is for the axes of PCA, which --method {options.method} lacks. Drop it.")
    if isinstance(options.k, str):
        raise InputError(
            f"-k {options.k} is a rule for ordinary PCA. With --method {options.method} give a number or a share."
        )


def standardiser_of(prepared: Prepared) -> Standardiser:
    """The centring and scaling that PCA would use."""
    moments = as_source(prepared.dataset.values).fold(lambda block: Moments.of(block, scatter=False), Moments.merge)
    return Scaling.from_moments(moments, checked_scale(prepared.scale)).standardiser


def summary_of_scores(
    prepared: Prepared,
    options: Options,
    scores: Array,
    variance: VariancePart,
    prefix: str,
    plan: Plan,
    findings: Sequence[Finding],
    untested: Sequence[str] = (),
    **parts: Any,
) -> Summary:
    table = table_of(prepared)
    tested = tuple(label for label in table.labels if label.name not in untested)
    scores_part, association = describe_scores(scores, replace(table, labels=tested), prefix)
    cautions = scores_part.findings
    if prepared.recipe.correction:
        column, *keep = (prepared.dataset.labels[name] for name in prepared.recipe.labels)
        # Only its findings: its charts set the principal components before and after side by side.
        cautions += describe_batch(prepared.uncorrected, table, column, tuple(keep), scale=prepared.scale)[1]
    return Summary(
        data=data_part(prepared),
        variance=replace(variance, findings=tuple(findings)),
        scores=replace(scores_part, labels=table.labels, findings=cautions),
        methods=methods_part(prepared.dataset, options.method, route=plan.route, findings=(plan.reason,)),
        association=association,
        **parts,
    )
