"""What a reader needs to describe and repeat the analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from eigenlens.analysis.parts.base import AnalysisPart, View
from eigenlens.options.pasting import typed
from eigenlens.options.repeat import named_like
from eigenlens.report.next_steps import NextStep
from eigenlens.report.page import Block, Code, Findings, Grid, Quote, Section
from eigenlens.report.result import MODEL


@dataclass(frozen=True, eq=False, kw_only=True)
class MethodsPart(AnalysisPart):
    """Its findings are notes, such as the route's reason and any sampling."""

    method: str = "pca"
    command: str = ""
    versions: Mapping[str, str] = field(default_factory=dict)
    input_sha256: str | None = None
    route: str | None = None
    accuracy: float | None = None  # the worst bound among the kept components
    layout: tuple[str, ...] = ()  # the options, as typed, that new data is read with
    model_name: str | None = None  # of the file that a projection's model came from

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

    def next_steps(self, view: View, files: Sequence[str], /) -> list[NextStep]:
        new = named_like(view.source)
        if not files:
            return [NextStep(view("next_write"), 'result.write("results")')]
        if view.is_projection and self.model_name is None:
            return [NextStep(view("next_project_in_python"), f'eigenlens.project(model, "{new}")')]
        if not view.is_projection and MODEL not in files:
            return [NextStep(view("next_no_model"))]
        command = typed(["eigenlens", "project", self.model_name or MODEL, new, *self.layout])
        return [NextStep(view("next_project_more" if view.is_projection else "next_project", name=new), command)]
