"""What differs in the summary of a matrix: it has samples or features, but not both."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from eigenlens.analysis.parts.base import View
from eigenlens.analysis.parts.data import DataPart
from eigenlens.analysis.parts.scores import ScoresPart
from eigenlens.analysis.summary import Summary
from eigenlens.findings import Language
from eigenlens.io.write.outputs import PathLike
from eigenlens.report.page import Findings, Section
from eigenlens.report.result import Result
from eigenlens.report.style import Spec
from eigenlens.version import __version__


@dataclass(frozen=True, eq=False, kw_only=True)
class MatrixData(DataPart):
    """`n_samples` is 0 where it is not known."""

    kind: str

    @property
    def order(self) -> int:
        return self.n_samples if self.kind == "distance" else len(self.features)

    def json(self, view: View) -> dict[str, object]:
        return super().json(view) | {"n_samples": self.n_samples or None, "matrix": self.kind}

    def sections(self, view: View) -> list[Section]:
        return [Section(view("report_data"), [Findings(self.findings, view.lang)])]

    def paper(self, view: View) -> list[str]:
        opening = view(f"paper_opening_{self.kind}", count=self.order, version=__version__)
        return [opening, *view.for_paper(self.findings)]


@dataclass(frozen=True, eq=False, kw_only=True)
class NoScores(ScoresPart):
    def sections(self, view: View) -> list[Section]:
        return []

    def charts(self, view: View) -> dict[str, Spec]:
        return {}


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class MatrixSummary(Summary):
    data: MatrixData

    def result(self, lang: Language = "en", model: object = None, inputs: Iterable[PathLike] = ()) -> Result[View]:
        result, data = super().result(lang, model, inputs), self.data
        size = result.say(f"matrix_size_{data.kind}", count=data.order)
        return replace(result, subtitle=size, terminal_title=result.say("report_title", method=data.name, name=size))
