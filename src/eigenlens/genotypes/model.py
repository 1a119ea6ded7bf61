"""What an analysis of genotypes saves, and how it places new people."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenlens.analysis import held_parts
from eigenlens.analysis.method import OwnModel
from eigenlens.analysis.model import for_projecting
from eigenlens.analysis.parts.scores import ScoresPart
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.summary import Summary
from eigenlens.arrays import Array
from eigenlens.data.census import on_marked
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.genotypes import parts
from eigenlens.genotypes.calls import MISSING, weighted_sums
from eigenlens.genotypes.matching import Matches, match
from eigenlens.genotypes.opening import budget_of, named_people, open_panel
from eigenlens.genotypes.panel import Panel
from eigenlens.genotypes.selection import standardised
from eigenlens.genotypes.shrinkage import have_training_scores, seem_fitted
from eigenlens.genotypes.variants import StoredVariants
from eigenlens.options import Options
from eigenlens.progress import Progress, silent
from eigenlens.sources.stream import checked_around
from eigenlens.stats.tables import sample_indices

# Shares of the model's variants: a refusal under one, and a problem under the other.
FEWEST_MATCHED, MOST_MATCHED = 0.01, 0.5
FEW_CALLS = 0.1  # of the matched variants, under which a person's place is a problem
DRAWN_ROWS = 2000


class Placed(NamedTuple):
    scores: Array  # NaN for a person who has no call
    matches: Matches
    missing_calls: int
    findings: list[Finding]


@dataclass(frozen=True, eq=False, kw_only=True)
class GenotypeModel(OwnModel):
    """It holds no id and no call."""

    variants: StoredVariants
    frequencies: Array  # of the counted alleles
    axes: Array  # float32, which halves the file and keeps the promise
    eigenvalues: Array
    ratio: Array
    n_components: int
    n_scores: int
    n_covariates: int  # the components in pca.eigenvec
    shrinkage: Array  # for each component, the share of its true size that a new person's score has
    training_scores: Array  # in random order

    def transform(self, data: object, **options: object) -> Array:
        """The scores that `eigenlens.project` gives, as an array with a row of NaN for each person left out."""
        chosen = Options.from_keywords(options)
        panel = open_panel(data, for_projecting(chosen), silent)
        scores = self.place(panel).scores[:, : self.n_scores]
        scores[np.isin(panel.people.places, named_people(panel, chosen)[0].places)] = np.nan
        return scores

    def project(self, data: object, options: Options, command: str, progress: Progress) -> Summary:
        panel = open_panel(data, for_projecting(options), progress)
        excluded, _ = named_people(panel, options)
        panel = panel.noting(*excluded.findings).without(excluded.places, budget_of(options))
        progress("step_projecting")
        placed = self.place(panel)
        if not len(with_calls := np.flatnonzero(~np.isnan(placed.scores[:, 0]))):
            raise InputError(f"{panel.source}: none of the people to project has a call of the model's variants.")
        people, scores = panel.people.take(with_calls).without_empty_levels(), placed.scores[with_calls]
        names, trained = panel.variants.names[placed.matches.in_data], len(self.training_scores)
        drawn = self.training_scores[sample_indices(trained, DRAWN_ROWS)]
        on_projecting = Finding("projected", {"count": len(people), "trained": trained}, "result")
        counts = {
            "matched": len(names),
            "swapped": int(placed.matches.are_swapped.sum()),
            "model": len(self.frequencies),
        }
        return Summary(
            data=parts.data_part(people, names, placed.missing_calls, (*panel.findings, *placed.findings)),
            variance=VariancePart(eigenvalues=self.eigenvalues, ratio=self.ratio, n_components=self.n_components),
            scores=held_parts.scores_part(people, scores, self.n_scores),
            methods=held_parts.methods_part(panel.digest(), command),
            own=(parts.PlinkFiles(people=people, scores=scores, model=self.sizes, counts=counts),),
            training=ScoresPart(ids=("",) * len(drawn), values=drawn, n_total=trained, findings=(on_projecting,)),
        )

    @property
    def sizes(self) -> parts.Sizes:
        return parts.Sizes(self.eigenvalues[: self.n_covariates], len(self.training_scores), len(self.frequencies))

    def place(self, panel: Panel) -> Placed:
        """Each score is scaled up by the share of its axis that the person's calls cover, and by the shrinkage."""
        matches, n_people = match(self.variants.restored(), panel.variants), len(panel.people)
        findings = self._on_matches(matches, panel)
        tables = standardised(self.frequencies[matches.in_model])
        axes = self.axes[:, matches.in_model].astype(np.float64)
        tables[matches.are_swapped] = tables[matches.are_swapped][:, [3, 1, 2, 0]]
        is_called = np.tile(np.arange(4) != MISSING, (len(tables), 1))
        with checked_around(panel.require_unchanged):
            sums = weighted_sums(panel.codes, matches.in_data, tables, axes)
            covered = weighted_sums(panel.codes, matches.in_data, is_called, np.vstack([axes**2, np.ones(len(tables))]))
        calls = covered[:, -1]
        scores = np.divide(sums, covered[:, :-1], out=np.zeros(sums.shape), where=covered[:, :-1] > 0)
        are_same = have_training_scores(sums, self.training_scores)
        scores[are_same] = sums[are_same]
        were_fitted = self._were_fitted(are_same, scores, calls / len(self.frequencies))
        scores[~were_fitted] /= self.shrinkage
        scores[calls == 0] = np.nan

        ids = panel.people.sample_ids
        findings += on_marked("empty_samples", ids, calls == 0)
        findings += on_marked("genotypes_few_calls", ids, (calls > 0) & (calls < FEW_CALLS * len(tables)))
        if not were_fitted.all():
            factors = 1 / self.shrinkage[: self.n_scores]
            findings.append(
                Finding("genotypes_corrected", {"least": float(factors.min()), "most": float(factors.max())})
            )
        findings += [Finding("genotypes_were_fitted", {"count": int(were_fitted.sum())})] if were_fitted.any() else []
        return Placed(scores, matches, n_people * len(tables) - int(calls.sum()), findings)

    def _were_fitted(self, are_same: Array, scores: Array, coverage: Array) -> Array:
        """Their scores do not shrink. No id is needed, so none is kept."""
        were_fitted = are_same.copy()
        if len(others := np.flatnonzero(~were_fitted & (coverage > 0))):
            were_fitted[others] = seem_fitted(scores[others], coverage[others], self.training_scores, self.shrinkage)
        return were_fitted

    def _on_matches(self, matches: Matches, panel: Panel) -> list[Finding]:
        total, count = len(self.frequencies), len(matches.in_model)
        if count < max(FEWEST_MATCHED * total, min(len(self.axes), total)):
            by, way_out = ("place", "the same build of the genome") if matches.by_place else ("name", "the same names")
            raise InputError(
                f"{panel.source} has only {count:,} of the model's {total:,} variants, by {by} and alleles; "
                f"{matches.clashing:,} more have other alleles. Check that both use {way_out}, and the same strand."
            )
        params = {
            "count": count,
            "total": total,
            "swapped": int(matches.are_swapped.sum()),
            "clashing": matches.clashing,
        }
        params["absent"] = total - count - matches.clashing
        code = "genotypes_matched_by_place" if matches.by_place else "genotypes_matched_by_name"
        return [Finding(code, params, "problem" if count < MOST_MATCHED * total else "note")]
