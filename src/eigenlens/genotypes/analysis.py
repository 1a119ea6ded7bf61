"""An analysis of genotypes: open, select variants, fit, and look at what the components are made of."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from eigenlens.analysis import held_parts
from eigenlens.analysis.method import Outcome
from eigenlens.analysis.parts.association import AssociationPart
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.statistics.components import choose
from eigenlens.analysis.statistics.labels import SIGNIFICANT, describe_labels
from eigenlens.analysis.statistics.observations import Observations
from eigenlens.analysis.summary import Summary
from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT32
from eigenlens.blocks.packed.block import PackedRows
from eigenlens.data.census import on_marked
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.genotypes import parts
from eigenlens.genotypes.calls import MISSING, weighted_sums
from eigenlens.genotypes.model import GenotypeModel
from eigenlens.genotypes.opening import budget_of, named_people, open_panel
from eigenlens.genotypes.panel import Panel
from eigenlens.genotypes.regions import on_regions, regions_of
from eigenlens.genotypes.relatives import on_few_people
from eigenlens.genotypes.selection import Selection, select, standardised
from eigenlens.genotypes.shrinkage import shrinkage
from eigenlens.model import Decomposition
from eigenlens.options import Options, Reading, flag
from eigenlens.pca.fit import fit_with_scores
from eigenlens.prepare.quality import GAPS, Quality
from eigenlens.progress import Progress
from eigenlens.sources.packed import PackedSource
from eigenlens.sources.stream import checked_around

USUAL_COMPONENTS, FEWEST_COMPONENTS = 10, 3
QUICK_CELLS = 10**8  # up to which the usual number is computed for any k, since it tells fitted people from new ones
FOLLOWS = 0.2  # the R2 with the number of missing calls from which a component is spoilt as a covariate
OFTEN_MISSING = 0.1
TAKEN = {
    "k",
    "recipe",
    "maf",
    "prune",
    "exclude_rows",
    "supplementary_rows",
    "memory",
    "xlsx",
    "lang",
    *Reading.declarations(),
}


def analyse(data: object, options: Options, command: str, progress: Progress) -> Outcome:
    _check(options)
    everyone, budget = open_panel(data, options, progress), budget_of(options)
    excluded, aside = named_people(everyone, options)
    progress("step_preparing")
    with checked_around(everyone.require_unchanged), ThreadPoolExecutor(1) as meanwhile:
        panel = everyone.noting(*excluded.findings, *aside.findings).without(
            np.union1d(excluded.places, aside.places), budget
        )
        selection = select(panel, options)
        digest = meanwhile.submit(everyone.digest)  # while the kernels load, which takes one core
        panel, selection, gaps = _with_calls(panel, selection, options)
        progress("step_fitting")
        pca, scores, variance = _fitted(panel, selection, options)
        on_people = list(on_few_people(scores[:, : _n_scores(variance, options, pca)], panel, selection.rows))

    variants, people = panel.variants.take(selection.rows), panel.people
    model = _model_of(pca, scores, variance, selection, options, panel)
    regions = regions_of(pca.axes, variants)
    tables, on_aside = {}, list[Finding]()
    if len(aside.places):
        others = everyone.only(aside.places, budget)
        placed = model.place(others)
        table = held_parts.score_table(others.people, placed.scores[:, : model.n_scores])
        tables["supplementary_scores"] = replace(table, by_sample=False)
        on_aside = [finding for finding in placed.findings if not finding.code.startswith("genotypes_matched")]

    association, cautions, notes = _on_labels(scores, panel, gaps)
    on_data = (*panel.findings, *selection.findings, *_on_gaps(panel, selection, gaps), *on_aside)
    own = parts.GenotypePart(
        people=people,
        scores=scores,
        model=model.sizes,
        counts={"read": len(panel.variants), **selection.taken, "kept": len(variants)},
        variants=variants,
        axes=model.axes,
        regions=tuple(regions),
        findings=(*on_regions(regions[: model.n_scores], is_pruned=options.prune is not None), *on_people),
    )
    methods = held_parts.methods_part(digest.result(), command, (pca.plan.reason, *notes))
    summary = Summary(
        data=parts.data_part(people, variants.names, selection.missing_calls, on_data),
        variance=variance,
        scores=held_parts.scores_part(people, scores, model.n_scores, cautions, **tables),
        methods=replace(methods, route=pca.plan.route, accuracy=float(pca.accuracy[: model.n_components].max())),
        association=association,
        own=(own,),
    )
    return Outcome(summary, model)


def _check(options: Options) -> None:
    if others := [name for name in options.chosen() if name not in TAKEN]:
        raise InputError(
            f"{flag(others[0])} is not for genotypes, which have their own preparation. Drop it, or export a table "
            "with plink2 --export A and analyse that with --recipe none."
        )
    if options.recipe not in ("auto", "genotypes"):
        raise InputError(f"--maf and --prune are for genotypes, not for --recipe {options.recipe}. Drop one.")
    if not isinstance(options.k, int | None):
        raise InputError(f"-k is {options.k}. For genotypes, nearly all of whose variance is noise, give a number.")


def _with_calls(panel: Panel, selection: Selection, options: Options) -> tuple[Panel, Selection, Array]:
    """Without the people who have no call of the selected variants. Also gives each one's number of missing calls."""
    gaps = np.zeros(len(panel.people))
    if selection.missing_calls:
        is_missing = np.tile(np.arange(4) == MISSING, (len(selection.rows), 1))
        gaps = weighted_sums(panel.codes, selection.rows, is_missing, np.ones((1, len(is_missing))), FLOAT32)[:, 0]
    if (is_empty := gaps == len(selection.rows)).any():
        panel = panel.noting(*on_marked("empty_samples", panel.people.sample_ids, is_empty))
        panel = panel.without(panel.people.places[is_empty], budget_of(options))
        return _with_calls(panel, select(panel, options), options)
    return panel, selection, gaps


def _fitted(panel: Panel, selection: Selection, options: Options) -> tuple[Decomposition, Array, VariancePart]:
    source = PackedSource(
        PackedRows(panel.codes, selection.rows, standardised(selection.frequencies)), selection.counts
    )
    source.memory = budget_of(options)
    fewest = USUAL_COMPONENTS if source.shape[0] * source.shape[1] <= QUICK_CELLS else FEWEST_COMPONENTS
    count = min(USUAL_COMPONENTS if options.k is None else max(int(options.k), fewest), *source.shape)
    pca, scores = fit_with_scores(source, count, center=selection.is_centred)
    variance = choose(pca, source, options.k, scale="none")
    if variance.reason and variance.reason.code == "k_at_least":  # whose usual sentence names a rule
        own = replace(variance.reason, code="genotypes_k_at_least")
        findings = tuple(own if finding == variance.reason else finding for finding in variance.findings)
        variance = replace(variance, reason=own, findings=findings)
    return pca, scores, variance


def _n_scores(variance: VariancePart, options: Options, pca: Decomposition) -> int:
    return min(variance.n_components if options.k else max(variance.n_components, 2), pca.n_components)


def _model_of(
    pca: Decomposition, scores: Array, variance: VariancePart, selection: Selection, options: Options, panel: Panel
) -> GenotypeModel:
    sizes = len(scores), len(selection.rows)
    return GenotypeModel(
        variants=panel.variants.take(selection.rows).stored(),
        frequencies=selection.frequencies,
        axes=pca.axes.astype(np.float32),
        eigenvalues=pca.eigenvalues,
        ratio=pca.variance_ratio,
        n_components=variance.n_components,
        n_scores=_n_scores(variance, options, pca),
        n_covariates=min(int(options.k or USUAL_COMPONENTS), pca.n_components),
        shrinkage=shrinkage(pca.eigenvalues, pca.total_variance, *sizes, variance.recommended or 0),
        training_scores=np.random.default_rng(0).permutation(scores),
    )


def _on_labels(
    scores: Array, panel: Panel, gaps: Array
) -> tuple[AssociationPart | None, tuple[Finding, ...], tuple[Finding, ...]]:
    people = panel.people
    by_place = np.zeros(people.places[-1] + 1)
    by_place[people.places] = gaps
    measures = Quality(gaps=by_place).measures(people)
    table = Observations(people.values, people.sample_ids, (), tuple(people.labels.values()), measures=measures)
    association, cautions, notes = describe_labels(scores, table)
    if association is None or GAPS not in association.measures.intersection(association.labels):
        return association, cautions, notes
    # Any of the components may serve as a covariate, and not only those of the plot.
    row = association.labels.index(GAPS)
    shares = np.where(association.p_values[row] < SIGNIFICANT, association.r_squared[row], 0)
    findings = [finding for finding in association.findings if finding.code != f"follows_{GAPS}"]
    if shares.max() >= FOLLOWS:
        params = {"component": f"PC{shares.argmax() + 1}", "r_squared": float(shares.max())}
        findings.append(Finding("genotypes_follows_missingness", params, "problem"))
    return replace(association, findings=tuple(findings)), cautions, notes


def _on_gaps(panel: Panel, selection: Selection, gaps: Array) -> Iterator[Finding]:
    share = selection.missing_calls / (len(gaps) * len(selection.rows))
    yield Finding("genotypes_scaled", {"share": share})
    yield from on_marked(
        "genotypes_often_missing", panel.people.sample_ids, gaps > (share + OFTEN_MISSING) * len(selection.rows)
    )
