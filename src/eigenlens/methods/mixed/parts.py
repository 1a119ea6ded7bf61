"""What a mixed fit shows: its variables, its categories and their map."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Self

import numpy as np

from eigenlens.analysis.parts.base import OwnPart, View
from eigenlens.analysis.parts.meaning import MeaningPart, TopFeatures
from eigenlens.analysis.statistics.meaning import TOP_FEATURES
from eigenlens.arrays import Array
from eigenlens.data.batch import items_at
from eigenlens.findings import Finding
from eigenlens.io.write.tables import LazyTable, by_component
from eigenlens.methods.mixed.axes import MixedAxes
from eigenlens.methods.mixed.charts import MOST_NAMED, Places, links_chart, map_chart
from eigenlens.methods.mixed.terms import Terms
from eigenlens.report.charts.arrows import Arrows, circle_chart
from eigenlens.report.cloud import Cloud
from eigenlens.report.controls import Choice
from eigenlens.report.page import Figure, Section
from eigenlens.report.style import Spec
from eigenlens.stats.meaning import strongest

MAPPED_COMPONENTS, LINKED_COMPONENTS = 3, 5


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedPart(OwnPart):
    """Each variable's link to each component, and where each category lies."""

    name = "mixed"

    is_correspondence: bool
    variables: tuple[str, ...]
    is_number: Array
    links: Array  # variables x components
    # These have an entry or a row for each category.
    variable_of: tuple[str, ...]
    categories: tuple[str, ...]
    counts: Array
    places: Places

    @classmethod
    def of(cls, model: MixedAxes, terms: Terms, findings: Iterable[Finding]) -> Self:
        coding, own = model.coding, terms.categories
        return cls(
            is_correspondence=model.is_correspondence,
            variables=terms.variables,
            is_number=coding.is_number[coding.starts],
            links=model.links,
            variable_of=tuple(items_at(terms.sample.feature_names, coding.variables[own])),
            categories=tuple(map(terms.level, coding.variables[own].tolist(), coding.codes[own].tolist())),
            counts=coding.counts[own],
            places=_places(model, terms),
            findings=tuple(findings),
        )

    def json(self, view: View) -> dict[str, object]:
        categories: dict[str, list[str]] = {}
        for variable, category in zip(self.variable_of, self.categories, strict=True):
            categories.setdefault(variable, []).append(category)
        analysis = "mca" if self.is_correspondence else "famd"
        return {self.name: {"analysis": analysis, "categories": categories, "links": self.links[:, : view.n_scores]}}

    def tables(self, view: View) -> dict[str, LazyTable]:
        k = view.n_scores
        kinds = ["number" if is_number else "categories" for is_number in self.is_number]
        tables = {"links": LazyTable.of(view.by_feature({**by_component(self.links[:, :k]), "kind": kinds}))}
        if self.categories:
            names = {"term": self.places.names, "variable": self.variable_of, "category": self.categories}
            coordinates = by_component(self.places.coordinates[:, :k])
            tables["categories"] = LazyTable.of({**names, "count": self.counts, **coordinates})
        return tables

    def sections(self, view: View) -> list[Section]:
        say, cloud, figures = view.under("mixed"), view.cloud, []
        if self._has_map(view):
            caption = [say("caption_correspondence_map" if self.is_correspondence else "caption_map")]
            caption += [say("caption_some_named", count=MOST_NAMED)] if len(self.categories) > MOST_NAMED else []
            drawn = partial(map_chart, cloud, self.places, colour=view.colour)
            figures.append(Figure.varying(drawn, [_pairs(view)], view.joined(caption), half=True))
        figures.append(Figure(self._links_chart(view), say("caption_links"), half=True))
        return [Section(say("report_heading"), figures)]

    def charts(self, view: View) -> dict[str, Spec]:
        on_map = {"categories": map_chart(view.cloud, self.places, (0, 1), view.colour)} if self._has_map(view) else {}
        return {**on_map, "links": self._links_chart(view)}

    def _has_map(self, view: View) -> bool:
        return bool(self.categories) and view.cloud.n_components > 1

    def _links_chart(self, view: View) -> Spec:
        names = view.cloud.names[:LINKED_COMPONENTS]
        return links_chart(self.variables, names, self.links[:, : len(names)])


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedMeaning(MeaningPart):
    """Its features are the terms. Its biplot is the map of the categories, and its circle has only the numbers."""

    places: Places
    numbers: Array  # the positions of those terms

    @classmethod
    def of(cls, model: MixedAxes, terms: Terms) -> Self:
        def largest(axis: Array) -> tuple[int, ...]:
            return tuple(strongest(axis, TOP_FEATURES).tolist())

        return cls(
            names=terms.names,
            loadings=model.axes,
            top=tuple(TopFeatures(largest(axis), largest(-axis)) for axis in model.axes.T),
            correlations=model.correlations(len(terms.sample)),
            contributions=model.axes**2,
            suits_biplot=False,
            places=_places(model, terms),
            numbers=np.flatnonzero(model.coding.is_number),
        )

    def tables(self, view: View) -> dict[str, LazyTable]:
        return super().tables(replace(view, features=self.names, display_names=None))

    def biplot(self, cloud: Cloud, colour: str | None, pair: tuple[int, int]) -> Spec:
        if not self.places.names:
            return super().biplot(cloud, colour, pair)
        return map_chart(cloud, self.places, pair, colour)

    def circle(self, cloud: Cloud, pair: tuple[int, int]) -> Spec:
        if not len(self.numbers):
            return super().circle(cloud, pair)
        assert self.correlations is not None
        arrows = Arrows(items_at(self.names, self.numbers), self.loadings[self.numbers])
        return circle_chart(cloud, arrows, self.correlations[self.numbers], {}, *pair)


def _places(model: MixedAxes, terms: Terms) -> Places:
    own = terms.categories
    return Places(items_at(terms.names, own), model.coordinates[own], model.axes[own] ** 2)


def _pairs(view: View) -> Choice:
    names = view.cloud.names[:MAPPED_COMPONENTS]
    pairs = combinations(range(len(names)), 2)
    return Choice("pair", view("control_pair"), [(f"{names[x]} – {names[y]}", (x, y)) for x, y in pairs])
