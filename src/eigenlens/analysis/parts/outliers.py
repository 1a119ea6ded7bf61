"""The rows that do not fit, and why."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import isfinite

from eigenlens.analysis.parts.base import AnalysisPart, View
from eigenlens.arrays import Array
from eigenlens.findings import Finding, Language
from eigenlens.report.charts.outliers import Distance, outlier_chart
from eigenlens.report.page import Block, Figure, Grid, Section, Text
from eigenlens.report.style import Spec

ROWS_ON_TERMINAL = 5


@dataclass(frozen=True, kw_only=True)
class FlaggedRow:
    row: int  # in `OutlierPart.t2`, which has the rows of `Summary.scores`
    id: str
    t2: float
    spe: float
    explanation: tuple[Finding, ...]  # a clause for each of the cells most to blame


@dataclass(frozen=True, eq=False, kw_only=True)
class OutlierPart(AnalysisPart):
    """Distance within the kept components (T2) and away from them (SPE), for each row of `Summary.scores`."""

    t2: Array
    spe: Array
    t2_limit: float  # either limit is inf where there is nothing to test
    spe_limit: float
    confidence: float
    flagged: Array  # one boolean per row
    worst: tuple[FlaggedRow, ...]  # worst first; at most a few dozen
    expected: float  # rows that chance alone would flag
    explain: Callable[[Array], list[tuple[Finding, ...]]] | None = None  # any other rows, worked out on request
    whole_counts: tuple[int, int] | None = None  # `counts`, where the rows above are a sample

    @property
    def counts(self) -> tuple[int, int]:
        """How many rows are flagged, and of how many."""
        return self.whole_counts or (int(self.flagged.sum()), len(self.flagged))

    def json(self, view: View) -> dict[str, object]:
        outliers = {
            "confidence": self.confidence,
            "t2_limit": self.t2_limit,
            "spe_limit": self.spe_limit,
            "flagged": self.counts[0],
            "expected_by_chance": self.expected,
            "worst": [
                {"id": row.id, "t2": row.t2, "spe": row.spe, "explanation": row.explanation} for row in self.worst
            ],
        }
        return {"outliers": outliers}

    def sections(self, view: View) -> list[Section]:
        count, total = self.counts
        tally = {"count": count, "total": total, "percent": 100 * self.confidence, "expected": self.expected}
        sentences = [
            view("report_flagged" if count else "report_none_flagged", **tally),
            view("report_distances" if isfinite(self.spe_limit) else "report_distance"),
        ]
        caption = [view("caption_outliers")]
        if len(view.cloud.rows) < total:
            caption.append(view("caption_outliers_sampled", count=len(view.cloud.rows)))
        blocks: list[Block] = [Text(view.joined(sentences)), Figure(self.distances(view), view.joined(caption))]
        if self.worst:
            blocks.append(self._worst_grid(view))
        return [Section(view("report_outliers"), blocks)]

    def terminal(self, view: View) -> list[Section]:
        rows = [(row.id, in_words(row.explanation, view.lang)) for row in self.worst[:ROWS_ON_TERMINAL]]
        header = [view.id_column or view("overview_sample"), view("overview_why")]
        return [Section(view("overview_outliers"), [Grid(header, rows)])] if rows else []

    def charts(self, view: View) -> dict[str, Spec]:
        return {"outliers": self.distances(view)}

    def paper(self, view: View) -> list[str]:
        code = "paper_outliers" if isfinite(self.spe_limit) else "paper_outliers_t2"
        return [*super().paper(view), view.of_method(code, percent=100 * self.confidence)]

    def distances(self, view: View) -> Spec:
        t2, spe = Distance(self.t2, self.t2_limit), Distance(self.spe, self.spe_limit)
        worst = {row.row: row.id for row in self.worst}
        return outlier_chart(view.cloud, t2, spe, flagged=self.flagged, worst=worst, confidence=self.confidence)

    def _worst_grid(self, view: View) -> Grid:
        separator, count = view("report_clause_separator"), self.counts[0]
        rows = [(row.id, row.t2, row.spe, in_words(row.explanation, view.lang, separator)) for row in self.worst]
        header = [view.id_column or view("report_row"), "T²", "SPE", view("report_why")]
        caption = view("caption_flagged" if len(rows) == count else "caption_worst", shown=len(rows), count=count)
        return Grid(header, rows, caption, remarks=True)


def in_words(explanation: Iterable[Finding], lang: Language, separator: str = "; ") -> str:
    """Why a row was flagged, as one line."""
    return separator.join(clause.message(lang) for clause in explanation)
