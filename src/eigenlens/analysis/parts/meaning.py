"""What the components stand for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations

import numpy as np

from eigenlens.analysis.parts.base import AnalysisPart, View
from eigenlens.arrays import Array
from eigenlens.io.write.tables import Columns, LazyTable, by_component, named_rows
from eigenlens.report.charts.arrows import MOST_ARROWS, Arrows, biplot_chart, circle_chart
from eigenlens.report.charts.loadings import Bars, curves_chart, loadings_chart
from eigenlens.report.cloud import Cloud
from eigenlens.report.controls import Choice, component_choice
from eigenlens.report.page import Block, Figure, Grid, Section, Text
from eigenlens.report.style import Spec

BARS_EACH_WAY = 7
CURVES = 4  # the most that are drawn unasked
FEATURES_ON_PAGE, FEATURES_ON_TERMINAL = 5, 3
COMPONENTS_ON_TERMINAL = 5


@dataclass(frozen=True)
class TopFeatures:
    """Indices of one component's features with the largest loadings, strongest first."""

    positive: tuple[int, ...]
    negative: tuple[int, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class MeaningPart(AnalysisPart):
    """Matrices are features x components."""

    names: tuple[str, ...]  # to show: from the annotation table where there is one
    loadings: Array
    top: tuple[TopFeatures, ...]
    correlations: Array | None = None  # their squares are cos2
    contributions: Array | None = None
    positions: Array | None = None  # wavelengths or the like, where the features lie along a curve
    supplementary: Mapping[str, Array] = field(default_factory=dict)  # a quantity's correlation with each component
    loading_intervals: tuple[Array, Array] | None = None  # lower and upper 95% bootstrap bounds
    suits_biplot: bool = True  # whether a feature's loadings point to where that feature is high

    def json(self, view: View) -> dict[str, object]:
        top_features = {
            f"{view.prefix}{i + 1}": {
                side: [{"feature": self.names[j], "loading": self.loadings[j, i]} for j in features]
                for side, features in vars(top).items()
            }
            for i, top in enumerate(self.top)
        }
        return {"top_features": top_features}

    def tables(self, view: View) -> dict[str, LazyTable]:
        def written(matrix: Array, suffix: str = "") -> Columns:
            return by_component(matrix[:, : view.n_scores], view.prefix, suffix)

        tables = {"loadings": LazyTable.of(view.by_feature(written(self.loadings)))}
        if self.loading_intervals is not None:
            lower, upper = self.loading_intervals
            bounds = {**written(lower, "_lower"), **written(upper, "_upper")}
            tables["loading_intervals"] = LazyTable.of(view.by_feature(bounds))
        if (correlations := self.correlations) is not None:
            tables["correlations"] = LazyTable.of(view.by_feature(written(correlations)), detail=True)
            tables["cos2"] = LazyTable(lambda: [view.by_feature(written(correlations**2))], detail=True)
        if self.contributions is not None:
            tables["contributions"] = LazyTable.of(view.by_feature(written(self.contributions)), detail=True)
        if self.supplementary:
            by_label = named_rows("label", list(self.supplementary), written(np.array([*self.supplementary.values()])))
            tables["supplementary_correlations"] = LazyTable.of(by_label, detail=True)
        return {**tables, **self.row_tables}

    def sections(self, view: View) -> list[Section]:
        k = self._drawn(view)
        blocks: list[Block] = [Text(view("report_loadings")), self._top_grid(view)]
        if self.positions is not None:
            blocks.append(Figure(self.curves(view.cloud, *self.kept_curves(view)), view("caption_curves")))
        else:
            blocks += [self._bars_figure(view, first) for first in range(min(k, 2))]
            blocks += self._arrow_figures(view) if k > 1 else []
        return [Section(view("report_meaning"), blocks)]

    def terminal(self, view: View) -> list[Section]:
        def listed(features: tuple[int, ...], component: int) -> str:
            shown = features[:FEATURES_ON_TERMINAL]
            return ", ".join(f"{self.names[j]} {self.loadings[j, component]:+.2g}" for j in shown)

        count = min(max(view.n_components, 2), COMPONENTS_ON_TERMINAL)
        rows = [
            (f"{view.prefix}{i + 1}", listed(top.positive, i), listed(top.negative, i))
            for i, top in enumerate(self.top[:count])
        ]
        header = ["", view("overview_positive"), view("overview_negative")]
        return [Section(view("overview_loadings"), [Grid(header, rows)])]

    def charts(self, view: View) -> dict[str, Spec]:
        cloud, k = view.cloud, self._drawn(view)
        if self.positions is not None:
            return {"curves": self.curves(cloud, *self.kept_curves(view))}
        charts = {f"loadings-{i + 1}": self.bars(cloud, i) for i in range(min(k, 2))}
        if k > 1 and self.suits_biplot:
            charts["biplot"] = self.biplot(cloud, view.colour, (0, 1))
        if k > 1 and self.correlations is not None:
            charts["circle"] = self.circle(cloud, (0, 1))
        return charts

    def bars(self, cloud: Cloud, component: int) -> Spec:
        """The strongest features each way, from most positive to most negative."""
        top, loadings = self.top[component], self.loadings[:, component]
        features = [*top.positive[:BARS_EACH_WAY], *top.negative[:BARS_EACH_WAY][::-1]]
        if len(loadings) <= 2 * BARS_EACH_WAY:
            features = np.argsort(-loadings, kind="stable").tolist()

        def drawn(matrix: Array | None) -> Array | None:
            return None if matrix is None or component >= matrix.shape[1] else matrix[features, component]

        lower, upper = self.loading_intervals or (None, None)
        names = [self.names[i] for i in features]
        bars = Bars(names, loadings[features], *map(drawn, (self.correlations, self.contributions, lower, upper)))
        return loadings_chart(bars, cloud.title(component), cloud.lang)

    def kept_curves(self, view: View) -> range:
        """The components to draw unless others are asked for. One of noise would scribble over them."""
        return range(min(max(view.n_components, 2), CURVES, self._drawn(view)))

    def curves(self, cloud: Cloud, *components: int) -> Spec:
        """The loadings along the spectrum."""
        assert self.positions is not None
        curves = {cloud.title(i): self.loadings[:, i] for i in components}
        return curves_chart(curves, self.positions, self.names, cloud.lang)

    def biplot(self, cloud: Cloud, colour: str | None, pair: tuple[int, int]) -> Spec:
        return biplot_chart(cloud, Arrows(self.names, self.loadings), *pair, colour)

    def circle(self, cloud: Cloud, pair: tuple[int, int]) -> Spec:
        assert self.correlations is not None
        return circle_chart(cloud, Arrows(self.names, self.loadings), self.correlations, self.supplementary, *pair)

    def _drawn(self, view: View) -> int:
        """How many components the charts can show."""
        return min(view.cloud.n_components, len(self.top))

    def _top_grid(self, view: View) -> Grid:
        def listed(features: tuple[int, ...]) -> str:
            return view("report_listed", names=[self.names[i] for i in features[:FEATURES_ON_PAGE]]) or "–"

        shown = self.top[: max(view.n_components, 2)]
        rows = [
            (name, listed(top.positive), listed(top.negative))
            for name, top in zip(view.cloud.names, shown, strict=False)
        ]
        header = [view(code) for code in ("chart_component", "report_positive", "report_negative")]
        return Grid(header, rows, lists=True)

    def _bars_figure(self, view: View, first: int) -> Figure:
        menu = component_choice("component", view("chart_component"), view.cloud.names, range(self._drawn(view)), first)
        caption = view("caption_loadings" if self.loading_intervals is None else "caption_loadings_intervals")
        return Figure.varying(partial(self.bars, view.cloud), [menu], caption, half=True)

    def _arrow_figures(self, view: View) -> list[Figure]:
        cloud, figures = view.cloud, []
        pairs = combinations(range(min(self._drawn(view), 3)), 2)
        menu = Choice(
            "pair", view("control_pair"), [(f"{cloud.names[x]} – {cloud.names[y]}", (x, y)) for x, y in pairs]
        )
        some = [view("caption_some_features", count=len(self.names))] if len(self.names) > MOST_ARROWS else []
        if self.suits_biplot:
            caption = view.joined([view("caption_biplot"), *some])
            figures.append(Figure.varying(partial(self.biplot, cloud, view.colour), [menu], caption, half=True))
        if self.correlations is not None:
            dashed = [view("caption_supplementary")] if self.supplementary else []
            caption = view.joined([view("caption_circle"), *some, *dashed])
            figures.append(Figure.varying(partial(self.circle, cloud), [menu], caption, half=True))
        return figures
