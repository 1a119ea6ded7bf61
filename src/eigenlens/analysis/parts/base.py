"""What every part of an analysis has, and what it may know of the others."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

from eigenlens.findings import LISTED_ITEMS, Finding, phrases
from eigenlens.io.write.tables import Columns, LazyTable, named_rows
from eigenlens.report.cloud import Cloud
from eigenlens.report.part import Part, Say


@dataclass(frozen=True, eq=False, kw_only=True)
class Numbering:
    """The part that knows how the samples are named."""

    first_row_number: int | None = None  # None where they have ids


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

    def __call__(self, code: str, /, **params: object) -> str:
        """The phrase in the method's own words, where there is one with the method's name before the code.

        Beside `code.one` for `count`, a phrase may have `code.n.one` or `code.n.p.one` for where those are 1.
        """
        if self.has_phrase(own := f"{self.method}_{code}"):
            code = own
        elif self.first_row_number is not None and self.has_phrase(numbered := f"numbered_{code}"):
            code = numbered
        singular = ".".join([code, *(name for name in ("n", "p") if params.get(name) == 1), "one"])
        return super().__call__(singular if singular != f"{code}.one" and self.has_phrase(singular) else code, **params)

    @property
    def first_row_number(self) -> int | None:
        """Where the samples have no ids and go by their row numbers: 1, or 0 as in a frame."""
        return next((part.first_row_number for part in self.parts if isinstance(part, Numbering)), None)

    @property
    def method_name(self) -> str:
        code = f"report_method_{self.method}"
        return self(code) if self.has_phrase(code) else self.method

    def has_phrase(self, code: str) -> bool:
        return code in phrases(self.lang)

    def of_method(self, code: str, /, **params: object) -> str:
        """The same as a call, for where a reader should see that methods differ."""
        return self(code, **params)

    def reworded(self, findings: Iterable[Finding], /) -> list[Finding]:
        """The findings, with any row numbers called so."""
        return [finding if self.first_row_number is None else self._by_row(finding) for finding in findings]

    def _by_row(self, finding: Finding) -> Finding:
        params, alone = dict(finding.params), f"row_{finding.code}"
        if params.get("count") == 1 and self.has_phrase(alone):
            return replace(finding, code=alone)
        # Other findings' `names` are those of features.
        for key in params.keys() & ({"names", "id"} if self.has_phrase(alone) else {"ids"}):
            rows = params[key] if isinstance(params[key], list | tuple) else [params[key]]
            code = "row_numbers_many" if len(rows) > LISTED_ITEMS else "row_numbers"
            params[key] = self(code, rows=rows, count=len(rows))
        return replace(finding, params=params)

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
