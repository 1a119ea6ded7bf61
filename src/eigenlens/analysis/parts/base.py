"""What every part of an analysis has, and what it may know of the others."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from eigenlens.findings import Finding, phrases
from eigenlens.io.write.tables import Columns, LazyTable, named_rows
from eigenlens.report.cloud import Cloud
from eigenlens.report.part import Part, Say


@dataclass(frozen=True, eq=False, kw_only=True)
class View(Say):
    """An analysis as it is shown in one language: the phrases, and the facts that several parts draw on."""

    parts: Sequence["AnalysisPart"]
    headlines: Sequence[Finding]
    method: str
    is_projection: bool
    source: str  # the file's name, or "" for data in memory
    id_column: str | None
    features: Sequence[str]
    display_names: Sequence[str] | None
    is_scaled: bool
    prefix: str  # components are named prefix + number
    n_components: int  # kept
    n_scores: int  # the components that tables have
    cloud: Cloud  # the scores, ready to draw
    colour: str | None  # the label that colours the plots

    @property
    def method_name(self) -> str:
        code = f"report_method_{self.method}"
        return self(code) if self.has_phrase(code) else self.method

    def has_phrase(self, code: str) -> bool:
        return code in phrases(self.lang)

    def of_method(self, code: str, /, **params: object) -> str:
        """A phrase in the method's own words, where there is one with the method's name before the code."""
        own = f"{self.method}_{code}"
        return self(own if self.has_phrase(own) else code, **params)

    def for_paper(self, findings: Iterable[Finding]) -> list[str]:
        """A sentence for each finding that has a phrase "paper_" + its code."""
        said = [(f"paper_{finding.code}", finding.params) for finding in findings]
        return [self(code, **params) for code, params in said if self.has_phrase(code)]

    def by_feature(self, columns: Columns) -> Columns:
        """A table with a line for each feature. Display names come last, so that numbers start in column two."""
        shown = {"name": self.display_names} if self.display_names else {}
        return named_rows("feature", self.features, {**columns, **shown})


@dataclass(frozen=True, eq=False, kw_only=True)
class AnalysisPart(Part[View]):
    """A part is given its tables with a line for each row ready made, since it may hold only a sample of the rows."""

    row_tables: Mapping[str, LazyTable] = field(default_factory=dict)

    def tables(self, view: View) -> Mapping[str, LazyTable]:
        return self.row_tables

    def paper(self, view: View) -> list[str]:
        """Its sentences of the methods paragraph."""
        return view.for_paper(self.findings)


@dataclass(frozen=True, eq=False, kw_only=True)
class OwnPart(AnalysisPart):
    """A part that only one method, study or topic has. Its package's `__init__.py` lists its name in `PARTS`."""

    name: ClassVar[str]  # its attribute of the summary and its key in summary.json; None and null for other methods
    follows: ClassVar[str] = "scores"  # the part of the summary after which it is shown
    leads: ClassVar[bool] = True  # whether its findings come before those on labels, loadings and outliers

    @property
    def colour(self) -> str | None:
        """The label that must colour the plots, if any."""
        return None
