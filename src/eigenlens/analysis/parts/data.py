"""What was read, and how it was prepared."""

from dataclasses import dataclass
from typing import Literal

from eigenlens.analysis.parts.base import AnalysisPart, Numbering, View
from eigenlens.arrays import Array
from eigenlens.io.write.outputs import PathLike
from eigenlens.report.page import Block, Findings, Grid, Section
from eigenlens.version import __version__


@dataclass(frozen=True, eq=False, kw_only=True)
class DataPart(AnalysisPart, Numbering):
    """Its findings are on reading, roles, dropped and imputed cells, and each step of preparation."""

    name: str  # of the file, or "" for data in memory
    n_samples: int
    features: tuple[str, ...]
    display_names: tuple[str, ...] | None = None  # of the features, from an annotation table
    labels: tuple[str, ...] = ()
    id_column: str | None = None
    key: tuple[str, ...] = ()  # the columns that name the samples together, where no single one does
    ignored: tuple[str, ...] = ()
    samples_in: Literal["rows", "columns"] = "rows"
    missing_cells: int = 0
    scale: Literal["none", "unit", "pareto", "binomial"] = "none"
    is_scale_known: bool = True  # a saved estimator need not say whether it centres or scales
    recipe: str = "none"
    batch: str | None = None  # the label whose effect was removed
    kept: tuple[str, ...] = ()  # the labels whose effects that correction kept
    places: Array | None = None  # where the samples were in the data as read; needed only for a frame
    inputs: tuple[PathLike, ...] = ()  # the files that were read

    def json(self, view: View) -> dict[str, object]:
        return {
            "source": self.name,
            "method": view.method,
            "n_samples": self.n_samples,
            "n_features": len(self.features),
            "features": self.features,
            "labels": self.labels,
            "id": self.id_column,
            "key": self.key,
            "ignored": self.ignored,
            "samples_in": self.samples_in,
            "missing_cells": self.missing_cells,
            "scale": self.scale,
            "recipe": self.recipe,
        }

    def sections(self, view: View) -> list[Section]:
        facts = {
            "samples": view(f"report_samples_in_{self.samples_in}", count=self.n_samples),
            "features": view("report_counted", count=len(self.features), names=self.features),
            "id": self._naming(view),
            "labels": self.labels and view("report_listed", names=self.labels),
            "ignored": self.ignored and view("report_listed", names=self.ignored),
            "missing": f"{self.missing_cells:,}",
            "scaling": self.is_scale_known and view.of_method(f"report_scale_{self.scale}"),
        }
        blocks: list[Block] = [Grid([], [(view(f"report_fact_{name}"), fact) for name, fact in facts.items() if fact])]
        if self.findings:
            blocks.append(Findings(view.reworded(self.findings), view.lang))
        return [Section(view("report_data"), blocks)]

    def terminal(self, view: View) -> list[Section]:
        notes = [finding for finding in self.findings if finding not in view.headlines]
        return [Section(view("overview_data"), [Findings(view.reworded(notes), view.lang)])] if notes else []

    def paper(self, view: View) -> list[str]:
        opening = "paper_projection" if view.is_projection else "paper_opening"
        size = {"n": self.n_samples, "p": len(self.features)}
        sentences = [view(opening, method=view.method_name, version=__version__, **size), *super().paper(view)]
        if self.batch is not None:
            sentences.append(
                view("paper_batch_kept" if self.kept else "paper_batch", column=self.batch, kept=self.kept)
            )
        return [*sentences, view.of_method(f"paper_scale_{self.scale}")] if self.is_scale_known else sentences

    def _naming(self, view: View) -> str | None:
        if self.first_row_number is not None:
            return view("report_row_numbers", first=self.first_row_number)
        return view("report_listed", names=self.key) if self.key else self.id_column
