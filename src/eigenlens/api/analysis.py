"""The result of `analyze` and `project`."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from eigenlens.analysis import project as projection
from eigenlens.analysis.outcome import AnalysisModel, Outcome, Table
from eigenlens.analysis.run import own_index
from eigenlens.analysis.summary import Summary
from eigenlens.analysis.summary_json import summary_dict
from eigenlens.api.frames import as_frame, library_for
from eigenlens.api.results import check_results, write_results
from eigenlens.findings import Finding, Language
from eigenlens.io.write.outputs import PathLike, replacing
from eigenlens.language import language
from eigenlens.options import Options, input_paths
from eigenlens.report.compact import notebook_html, terminal_text
from eigenlens.report.document import render_report
from eigenlens.report.plots import Plots

_NEEDS = {
    "corrected": "batch=",
    "varimax": "varimax=True",
    "loading_intervals": "bootstrap=",
    "supplementary_scores": "supplementary_rows=",
}
_BY_SAMPLE = {
    "scores",
    "outliers",
    "labels",
    "predictions",
    "row_cos2",
    "row_contributions",
    "corrected",
    "imputed",
    "reconstruction",
}


class Analysis:
    """Tables, findings, charts and a model.

    Each name in `tables`, such as `scores`, `loadings`, `variance` and `outliers`, is an attribute that gives a
    labelled frame in the caller's frame library.
    """

    def __init__(self, outcome: Outcome, model: AnalysisModel, data: Any, inputs: Iterable[Path], lang: Language):
        self.model = model
        self.lang = lang
        self._outcome = outcome
        self._inputs = (*inputs, *outcome.inputs)
        self._tables: dict[str, Table] = {**outcome.tables, **outcome.details}
        self._library = library_for(data)
        index = own_index(data, self.summary.data.id_column, self.summary.data.samples_in)
        self._index = None if index is None else index[outcome.rows]

    @property
    def summary(self) -> Summary:
        """Everything that the report shows, as typed parts."""
        return self._outcome.summary

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Every decision and observation, problems first. `finding.message(lang)` words one."""
        return self.summary.all_findings

    @property
    def n_components(self) -> int:
        return self.summary.variance.n_components

    @property
    def tables(self) -> tuple[str, ...]:
        return tuple(self._tables)

    @cached_property
    def plot(self) -> Plots:
        """The charts: `.scree()`, `.scores()`, `.biplot()` and others."""
        return Plots(self.summary, self.lang)

    def to_dict(self, lang: Language | None = None) -> dict[str, Any]:
        """The content of summary.json."""
        return summary_dict(self.summary, lang or self.lang)

    def report(self, path: PathLike, lang: Language | None = None) -> Path:
        """Write the report as one HTML file that needs no network."""
        with replacing(path, self._inputs) as draft:
            draft.write_text(
                render_report(self.summary, lang or self.lang), encoding="utf-8", errors="backslashreplace"
            )
        return Path(path)

    def save(self, path: PathLike) -> None:
        """Write the model, with all its preparation, for `eigenlens.load` and `project`."""
        with replacing(path, self._inputs) as draft:
            self.model.save(draft)

    def write(self, folder: PathLike, *, figures: str | None = None, all_tables: bool = False) -> Path:
        """Write the files that the command does."""
        check_results(folder, self._inputs, is_projection=self._outcome.model is None)
        write_results(self._outcome, folder, self._inputs, self.lang, figures=figures, all_tables=all_tables)
        return Path(folder)

    def project(self, data: Any, **options: Any) -> "Analysis":
        """New samples on these components."""
        return projected(self.model, data, Options.from_keywords({"lang": self.lang} | options))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._tables:
            way_out = "" if name.startswith("_") else f" Its tables are {', '.join(self._tables)}."
            raise AttributeError(
                f"This analysis has no {name!r}." + (f" It needs {_NEEDS[name]}" if name in _NEEDS else way_out)
            )
        frame = as_frame(self._tables[name], self._library)
        if self._index is not None and name in _BY_SAMPLE:
            frame.index = self._index
        setattr(self, name, frame)
        return frame

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._tables]

    def __repr__(self) -> str:
        return terminal_text(self.summary, self.lang)

    def _repr_html_(self) -> str:
        return notebook_html(self.summary, self.lang)


def projected(model: object, data: object, options: Options) -> Analysis:
    """The analysis of new samples on a model, an estimator or the path of either."""
    outcome, frozen = projection.run(model, data, options)
    return Analysis(outcome, frozen, data, input_paths(data, options), language(options.lang))
