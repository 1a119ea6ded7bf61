"""What a reader needs to describe and repeat the analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from eigenlens.analysis.parts.base import AnalysisPart, View
from eigenlens.report.page import Block, Code, Findings, Grid, Quote, Section


@dataclass(frozen=True, eq=False, kw_only=True)
class MethodsPart(AnalysisPart):
    """Its findings are notes, such as the route's reason and any sampling."""

    method: str = "pca"
    command: str = ""
    versions: Mapping[str, str] = field(default_factory=dict)
    input_sha256: str | None = None
    route: str | None = None
    accuracy: float | None = None  # the worst bound among the kept components

    def json(self, view: View) -> dict[str, object]:
        keys = ("command", "versions", "input_sha256", "route", "accuracy")
        return {"methods": {key: getattr(self, key) for key in keys}}

    def sections(self, view: View) -> list[Section]:
        paragraph = view.joined(sentence for part in view.parts for sentence in part.paper(view))
        blocks: list[Block] = [Quote(paragraph)]
        if self.command:
            blocks.append(Code(self.command))
        facts = {
            "input": view.source,
            "hash": self.input_sha256,
            "route": self.route,
            "accuracy": self.accuracy is not None and view("report_accuracy", bound=self.accuracy),
            "versions": ", ".join(f"{name} {version}" for name, version in self.versions.items()),
        }
        blocks.append(Grid([], [(view(f"report_fact_{name}"), fact) for name, fact in facts.items() if fact]))
        if self.findings:
            blocks.append(Findings(self.findings, view.lang))
        return [Section(view("report_methods"), blocks)]
