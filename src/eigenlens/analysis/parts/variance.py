"""The variance of each component, and how many to keep."""

from dataclasses import dataclass

import numpy as np

from eigenlens.analysis.parts.base import AnalysisPart, View
from eigenlens.arrays import Array
from eigenlens.findings import Finding, without_exponent
from eigenlens.io.write.tables import Columns, LazyTable
from eigenlens.report.charts.variance import cumulative_chart, scree_chart
from eigenlens.report.page import Block, Figure, Grid, Number, Section, Text, percent
from eigenlens.report.style import Spec
from eigenlens.stats.rules import ROUNDING, Verdict

FEWEST_ROWS, MOST_ROWS = 5, 10


@dataclass(frozen=True, eq=False, kw_only=True)
class VariancePart(AnalysisPart):
    """Its findings are those of the fit, and on the number of components. They lead the headlines."""

    eigenvalues: Array  # of every component computed
    ratio: Array
    n_components: int  # kept: the user's choice, or else `recommended`
    recommended: int | None = None
    reason: Finding | None = None  # for `recommended`
    verdicts: tuple[Verdict, ...] = ()  # each is worded by the phrase "rule_" + its rule
    deciding_rule: str | None = None  # the one among `verdicts` that gave `recommended`
    noise_ratio: Array | None = None  # the share that noise reaches, for the leading components
    noise_rule: str | None = None  # the rule that drew that line
    reconstruction_error: float | None = None  # root mean square per cell, in original units

    @property
    def share_kept(self) -> float:
        return float(self.ratio[: self.n_components].sum())

    def json(self, view: View) -> dict[str, object]:
        rules = {
            verdict.rule: {"k": verdict.k, "at_least": verdict.at_least, "decided": verdict.rule == self.deciding_rule}
            for verdict in self.verdicts
        }
        return {
            "n_components": self.n_components,
            "recommended_components": self.recommended,
            "eigenvalues": self.eigenvalues,
            "variance_ratio": self.ratio,
            "noise_ratio": self.noise_ratio,
            "rules": rules,
            "reconstruction_rmse": self.reconstruction_error,
        }

    def tables(self, view: View) -> dict[str, LazyTable]:
        if view.is_projection:
            return {}
        return {"variance": LazyTable.of(variance_table(self.eigenvalues, self.ratio, view.prefix)), **self.row_tables}

    def sections(self, view: View) -> list[Section]:
        if not (charts := self.charts(view)):
            return []
        scree_caption = "caption_scree" if self.noise_rule is None else f"caption_scree_{self.noise_rule}"
        blocks: list[Block] = [
            Text(self._introduction(view)),
            Figure(charts["scree"], view(scree_caption), half=True),
            Figure(charts["cumulative"], view("caption_cumulative"), half=True),
            self.grid(view),
        ]
        if self.verdicts:
            blocks.append(self._rules_grid(view))
        return [Section(view("report_components"), blocks)]

    def terminal(self, view: View) -> list[Section]:
        if view.is_projection:
            return []
        rows = [(name, _eigenvalue(value), *shares) for name, value, *shares in self._rows(view, MOST_ROWS)]
        header = [view.of_method(f"overview_{name}") for name in ("component", "eigenvalue", "share", "cumulative")]
        return [Section(view.of_method("overview_variance", count=self.n_components), [Grid(header, rows)])]

    def charts(self, view: View) -> dict[str, Spec]:
        if view.is_projection or view.cloud.shares is None:
            return {}
        return {"scree": self.scree(view), "cumulative": self.cumulative(view)}

    def paper(self, view: View) -> list[str]:
        sentences = []
        if view.cloud.shares is not None:
            sentences.append(view.of_method("paper_kept", count=self.n_components, share=self.share_kept))
        was_asked = any(finding.code in ("kept_as_asked", "kept_by_rule") for finding in self.findings)
        unheeded = self.reason if was_asked or self.recommended != self.n_components else None
        return sentences + view.for_paper(finding for finding in self.findings if finding != unheeded)

    def scree(self, view: View) -> Spec:
        name = view("chart_cut_off" if self.noise_rule == "clear-drop" else "chart_noise")
        ratio, noise = self.ratio, self.noise_ratio
        spec = scree_chart(ratio, self.eigenvalues, self.n_components, view.lang, noise_ratio=noise, noise_name=name)
        return _titled(spec, view("chart_component"))

    def cumulative(self, view: View) -> Spec:
        return _titled(cumulative_chart(self.ratio, self.n_components, view.lang), view("chart_components"))

    def grid(self, view: View) -> Grid:
        """The kept components and the next two."""
        rows = self._rows(view, min(max(self.n_components + 2, FEWEST_ROWS), MOST_ROWS))
        codes = ("chart_component", "chart_eigenvalue", "report_share", "report_cumulative")
        return Grid([view.of_method(code) for code in codes], rows, view("caption_variance"), half=True)

    def _rows(self, view: View, most: int) -> list[tuple[str, float, Number, Number]]:
        totals = np.cumsum(self.ratio[:most])
        return [
            (f"{view.prefix}{i + 1}", self.eigenvalues[i], percent(self.ratio[i]), percent(total))
            for i, total in enumerate(totals)
        ]

    def _introduction(self, view: View) -> str:
        sentences = [self.reason.message(view.lang)] if self.reason else []
        if not sentences or self.recommended != self.n_components:
            sentences.append(view.of_method("report_kept", count=self.n_components, share=self.share_kept))
        if view.has_phrase(meaning := f"report_variance_{view.method}"):
            sentences.append(view(meaning))
        if self.reconstruction_error is not None and not view.is_scaled:  # the features share a unit
            sentences.append(view("report_reconstruction", error=self.reconstruction_error))
        return view.joined(sentences)

    def _rules_grid(self, view: View) -> Grid:
        """What each rule would keep, the deciding one first."""
        rows = []
        for verdict in sorted(self.verdicts, key=lambda verdict: verdict.rule != self.deciding_rule):
            name = view("rule_kaiser_standardised" if self._cuts_at_one(verdict, view) else f"rule_{verdict.rule}")
            if verdict.rule == self.deciding_rule:
                name = view("report_rule_decided", rule=name)
            rows.append((name, Number(f"≥ {verdict.k}" if verdict.at_least else verdict.k)))
        return Grid([view("report_rule"), view("report_rule_keeps")], rows, view("caption_rules"), half=True)

    def _cuts_at_one(self, verdict: Verdict, view: View) -> bool:
        """Whether this is Kaiser's rule in its textbook form. The mean eigenvalue is 1 if standardised and tall."""
        if verdict.rule != "kaiser":
            return False
        is_standardised = np.isclose(self.eigenvalues[0], self.ratio[0] * len(view.features))
        return bool(is_standardised and verdict.k == np.count_nonzero(self.eigenvalues > 1 + ROUNDING))


def _titled(spec: Spec, title: str) -> Spec:
    """With this title below it, since a method may have its own word for a component."""
    for layer in spec["layer"]:
        if "title" in (across := layer.get("encoding", {}).get("x", {})):
            across["title"] = title
    return spec


def _eigenvalue(value: float) -> Number:
    """Five significant digits, or all of those before the point."""
    return Number(f"{value:,.0f}" if 1e5 <= value < 1e15 else without_exponent(f"{value:,.5g}"))


def variance_table(eigenvalues: Array, ratio: Array, prefix: str = "PC") -> Columns:
    return {
        "component": [f"{prefix}{i + 1}" for i in range(len(ratio))],
        "eigenvalue": eigenvalues,
        "variance_ratio": ratio,
        "cumulative": np.minimum(np.cumsum(ratio), 1.0),
    }
