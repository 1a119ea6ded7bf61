"""The correlations of the variables, and the two tests of them that a thesis reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenlens.analysis.parts.base import OwnPart, View
from eigenlens.arrays import Array
from eigenlens.data.batch import items_at
from eigenlens.findings import Finding, Level
from eigenlens.io.table import about, made_unique
from eigenlens.io.write.tables import Columns, LazyTable, named_rows
from eigenlens.options import Options
from eigenlens.report.page import Block, Figure, Section, Text
from eigenlens.report.paper_tables import paper_blocks
from eigenlens.report.style import Spec
from eigenlens.topics.suitability.chart import correlation_chart
from eigenlens.topics.suitability.measures import Adequacy, Sphericity, adequacy, dependent_variables, sphericity

MOST_VARIABLES, MOST_DRAWN = 100, 50
# Kaiser's (1974) grades, each with the KMO from which it holds.
GRADES = {"marvellous": 0.9, "meritorious": 0.8, "middling": 0.7, "mediocre": 0.6, "miserable": 0.5, "unacceptable": 0}
SIGNIFICANT, SMALLEST_P = 0.05, 0.001


@dataclass(frozen=True, eq=False, kw_only=True)
class SuitabilityPart(OwnPart):
    name, follows, leads = "kmo", "data", False

    names: Sequence[str]
    correlations: Array
    kmo: Adequacy | None = None
    bartlett: Sphericity | None = None
    is_asked: bool = False  # so that its tables are written

    @classmethod
    def of(
        cls, correlations: Array, names: Sequence[str], n_samples: int | None, options: Options, rounding: float = 1e-12
    ) -> Self:
        """PCA needs neither test, so a poor result is a problem only where factors are to be named or added up."""
        level: Level = "problem" if options.rotation or options.composite else "note"
        findings, kmo, bartlett = list[Finding](), None, None
        if len(dependent := dependent_variables(correlations, rounding)):
            findings.append(Finding("kmo_singular", about(items_at(names, dependent)), level))
        else:
            kmo = adequacy(correlations)
            bartlett = sphericity(correlations, n_samples) if n_samples else None
        if level == "problem" and kmo and not kmo.overall >= GRADES["miserable"]:
            findings.append(Finding("kmo_low", {"kmo": kmo.overall}, level))
        if level == "problem" and bartlett and bartlett.p >= SIGNIFICANT:
            findings.append(Finding("bartlett_not_significant", {"p": bartlett.p}, level))
        return cls(
            names=made_unique(list(names))[0],
            correlations=correlations,
            kmo=kmo,
            bartlett=bartlett,
            is_asked=options.wants_standard_tables,
            findings=tuple(findings),
        )

    def json(self, view: View) -> dict[str, object]:
        return {
            "kmo": self.kmo and self.kmo.overall,
            "kmo_by_feature": self.kmo and dict(zip(self.names, self.kmo.by_variable, strict=True)),
            "bartlett": self.bartlett and self.bartlett._asdict(),
        }

    def tables(self, view: View) -> dict[str, LazyTable]:
        matrix = named_rows("feature", self.names, dict(zip(self.names, self.correlations, strict=True)))
        tables = {"correlation_matrix": matrix, **self._tests()}
        return {name: LazyTable.of(columns, detail=not self.is_asked) for name, columns in tables.items()}

    def sections(self, view: View) -> list[Section]:
        blocks: list[Block] = [Text(self._verdict(view))]
        blocks += [Figure(chart, view("caption_correlation_matrix")) for chart in self.charts(view).values()]
        if self.kmo is not None:
            low = items_at(self.names, np.flatnonzero(self.kmo.by_variable < GRADES["miserable"]))
            blocks += paper_blocks("kmo", self._tests()["kmo"], view.lang)
            blocks += [Text(view("kmo_low_variables", names=low))] if low else []
        return [Section(view("report_suitability"), blocks)]

    def terminal(self, view: View) -> list[Section]:
        return [Section("", [Text(self._verdict(view))])] if self.kmo else []

    def charts(self, view: View) -> dict[str, Spec]:
        is_drawn = len(self.names) <= MOST_DRAWN
        return {"correlation_matrix": correlation_chart(self.correlations, self.names)} if is_drawn else {}

    def paper(self, view: View) -> list[str]:
        if not (self.kmo and self.is_asked):
            return []
        return [view("paper_kmo", kmo=self.kmo.overall), *self._on_bartlett(view, "paper_bartlett")]

    def _tests(self) -> dict[str, Columns]:
        if self.kmo is None:
            return {}
        figures = {
            "n_features": len(self.names),
            "kmo": self.kmo.overall,
            **(self.bartlett._asdict() if self.bartlett else {}),
        }
        return {
            "suitability": {name: np.array([value]) for name, value in figures.items()},
            "kmo": {"feature": self.names, "kmo": self.kmo.by_variable},
        }

    def _verdict(self, view: View) -> str:
        if self.kmo is None:
            return self.findings[0].message(view.lang)
        grade = next((name for name, least in GRADES.items() if self.kmo.overall >= least), "unacceptable")
        said = view("kmo_verdict", kmo=np.nan_to_num(self.kmo.overall), grade=view(f"kmo_grade_{grade}"))
        return view.joined([said, *(self._on_bartlett(view, "bartlett_verdict") or [view("bartlett_needs_n")])])

    def _on_bartlett(self, view: View, code: str) -> list[str]:
        if self.bartlett is None:
            return []
        chi2, df, p = self.bartlett
        return [view(code, chi2=chi2, df=df, p=f"< {SMALLEST_P}" if p < SMALLEST_P else f"= {p:.3f}")]
