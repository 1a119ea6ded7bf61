"""The parts of a summary of genotypes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eigenlens.analysis.parts.base import OwnPart, View
from eigenlens.analysis.parts.data import DataPart
from eigenlens.analysis.sample_tables import labels_table
from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.data.batch import Batch
from eigenlens.data.rows import HeldRows
from eigenlens.findings import Finding
from eigenlens.genotypes.chart import Genome, chromosome_chart
from eigenlens.genotypes.panel import FAMILIES, NO_FAMILY, OWN_IDS
from eigenlens.genotypes.regions import Region
from eigenlens.genotypes.variants import Variants
from eigenlens.io.write.outputs import write_text
from eigenlens.io.write.tables import Columns, LazyTable, by_component
from eigenlens.report.controls import component_choice
from eigenlens.report.page import Figure, Section
from eigenlens.report.style import Spec

MOST_LISTED = 10_000  # variants in summary.json
_LINES_AT_ONCE = 100_000


class Sizes(NamedTuple):
    """Of a fit."""

    eigenvalues: Array
    n_people: int
    n_variants: int


@dataclass(frozen=True, eq=False, kw_only=True)
class _Data(DataPart):
    def json(self, view: View) -> dict[str, object]:
        return super().json(view) | ({} if len(self.features) <= MOST_LISTED else {"features": None})


@dataclass(frozen=True, eq=False, kw_only=True)
class PlinkFiles(OwnPart):
    """The components as PLINK 2 writes them, and reads them as covariates."""

    name = "genotypes"

    people: Batch
    scores: Array
    model: Sizes
    counts: Mapping[str, int] = field(default_factory=dict)  # of the variants

    def json(self, view: View) -> dict[str, object]:
        return {self.name: {"variants": self.counts}}

    def files(self) -> dict[str, Callable[[Path], object]]:
        return {"pca.eigenvec": self._write_vectors, "pca.eigenval": self._write_values}

    def _write_values(self, path: Path) -> None:
        """Those of the relationship matrix ZZ' / m."""
        eigenvalues, n_people, n_variants = self.model
        write_text(path, "".join(f"{value:g}\n" for value in eigenvalues * (n_people - 1) / n_variants))

    def _write_vectors(self, path: Path) -> None:
        """The training people's have length 1."""
        lengths = np.sqrt(self.model.eigenvalues * (self.model.n_people - 1))
        vectors, traces = self.scores[:, : len(lengths)] / np.where(lengths > 0, lengths, 1), self.people.traces
        ids = {"FID": traces[FAMILIES].tolist()} if (traces[FAMILIES] != NO_FAMILY).any() else {}
        ids["IID"] = ["_".join(name.split()) for name in traces[OWN_IDS]]
        line = "\t".join(["%s"] * len(ids) + ["%g"] * len(lengths)) + "\n"
        lines = (line % row for row in zip(*ids.values(), *vectors.T.tolist(), strict=True))
        write_text(path, "#" + "\t".join([*ids, *by_component(vectors)]) + "\n" + "".join(lines))


@dataclass(frozen=True, eq=False, kw_only=True)
class GenotypePart(PlinkFiles):
    """What the components are made of, along the genome."""

    variants: Variants
    axes: Array
    regions: tuple[Region | None, ...]  # one for each axis

    def json(self, view: View) -> dict[str, object]:
        regions = {f"PC{number}": region._asdict() for number, region in enumerate(self.regions, 1) if region}
        return {self.name: {"variants": self.counts, "regions": regions}}

    def tables(self, view: View) -> dict[str, LazyTable]:
        def block(rows: slice) -> Columns:
            some = self.variants.take(np.arange(rows.start, rows.stop))
            places = {"chromosome": some.chromosome_column, "position": some.positions} if have_places else {}
            loadings = by_component(self.axes[: view.n_scores, rows].T)
            return {"feature": some.names, **loadings, **places, "allele": some.counted}

        have_places = self.variants.have_places
        return {"loadings": LazyTable(lambda: map(block, row_ranges(len(self.variants), _LINES_AT_ONCE)))}

    def sections(self, view: View) -> list[Section]:
        drawn = range(min(view.cloud.n_components, len(self.axes)))
        first = next((component for component in drawn if self.regions[component]), 0)
        menu = component_choice("component", view("chart_component"), view.cloud.names, drawn, first)
        caption = view("caption_chromosomes" if self.variants.have_places else "caption_variants")
        return [Section(view("report_meaning"), [Figure.varying(partial(self.chart, view), [menu], caption)])]

    def charts(self, view: View) -> dict[str, Spec]:
        return {f"chromosomes-{index + 1}": self.chart(view, index) for index in range(min(2, view.cloud.n_components))}

    def chart(self, view: View, component: int) -> Spec:
        return chromosome_chart(self.axes[component], self._genome, f"PC{component + 1}", view)

    @cached_property
    def _genome(self) -> Genome:
        return Genome.of(self.variants)


def data_part(people: Batch, names: Array, missing_calls: int, findings: Iterable[Finding]) -> DataPart:
    schema = people.schema
    return _Data(
        name=schema.file_name,
        n_samples=len(people),
        features=tuple(names.tolist()),
        labels=tuple(people.labels),
        id_column=schema.id_name,
        key=schema.key,
        samples_in=schema.samples_in,
        missing_cells=missing_calls,
        scale="binomial",
        recipe="genotypes",
        places=people.places,
        inputs=schema.paths,
        findings=tuple(findings),
        row_tables={"labels": labels_table(HeldRows(people))} if people.labels else {},
    )
