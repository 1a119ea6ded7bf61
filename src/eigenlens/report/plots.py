"""The report's charts, one at a time, for notebooks and papers. Components are numbered from 1."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal, TypeVar

from eigenlens.analysis.summary import Summary
from eigenlens.errors import InputError
from eigenlens.findings import Language
from eigenlens.report.charts.arrows import biplot_chart, circle_chart
from eigenlens.report.charts.association import association_chart
from eigenlens.report.charts.loadings import CURVES, curves_chart, top_features_chart
from eigenlens.report.charts.outliers import outlier_chart
from eigenlens.report.charts.scores import batch_chart, score_chart
from eigenlens.report.charts.space import TILT, TURN, space_chart
from eigenlens.report.charts.variance import cumulative_chart, scree_chart
from eigenlens.report.cloud import Cloud
from eigenlens.report.export import Chart
from eigenlens.report.subject import Subject

Part = TypeVar("Part")


class Plots:
    """`colour` and `shape` take a label's name, one value for each row, or None. `color` is the same as `colour`."""

    def __init__(self, summary: Summary, lang: Language = "en") -> None:
        self._subject = Subject(summary, lang)
        self._summary, self._lang = summary, lang

    def __repr__(self) -> str:
        return f"<eigenlens plots: {', '.join(f'.{name}()' for name in dir(self) if not name.startswith('_'))}>"

    def scree(self) -> Chart:
        """Each component's share of the variance, and the noise level."""
        return Chart(scree_chart(self._summary.variance, self._lang))

    def cumulative(self) -> Chart:
        """The share of the variance in the first k components."""
        return Chart(cumulative_chart(self._summary.variance, self._lang))

    def scores(
        self,
        x: int = 1,
        y: int = 2,
        *,
        colour: Any = ...,
        shape: Any = None,
        ellipses: bool | None = None,
        color: Any = ...,
    ) -> Chart:
        """Rows on two components. By default, up to eight groups get 95% ellipses."""
        single = self._summary.scores.values.shape[1] == 1 and (x, y) == (1, 2)
        cloud, colour, shape = self._labelled(self._cloud(x) if single else self._cloud(x, y), colour, color, shape)
        return Chart(score_chart(cloud, x - 1, y - 1, colour, shape, ellipses=ellipses))

    def scores3d(
        self, *, colour: Any = ..., shape: Any = None, turn: float = TURN, tilt: float = TILT, color: Any = ...
    ) -> Chart:
        """Rows on the first three components, seen from the given angles in degrees."""
        cloud, colour, shape = self._labelled(self._cloud(3), colour, color, shape)
        return Chart(space_chart(cloud, colour, shape, turn=turn, tilt=tilt))

    def loadings(self, component: int = 1) -> Chart:
        """The features with the largest loadings on one component."""
        meaning = _needed(self._summary.meaning, "loadings")
        title = self._cloud(component, among=len(meaning.top)).title(component - 1)
        return Chart(top_features_chart(meaning, component - 1, title, self._lang))

    def curves(self, *components: int) -> Chart:
        """Loadings along a spectrum: of the given components, or else the first four."""
        meaning = _needed(self._summary.meaning, "loadings")
        positions = _needed(meaning.positions, "spectrum: its features are not named by wavelength or the like")
        components = components or tuple(range(1, min(CURVES, meaning.loadings.shape[1]) + 1))
        cloud = self._cloud(*components, among=meaning.loadings.shape[1])
        titles = {number - 1: cloud.title(number - 1) for number in components}
        return Chart(curves_chart(meaning, positions, titles, self._lang))

    def biplot(self, x: int = 1, y: int = 2, *, colour: Any = ..., color: Any = ...) -> Chart:
        """Rows as points and features as arrows."""
        meaning = _needed(self._summary.meaning, "loadings")
        cloud, colour, _ = self._labelled(self._cloud(x, y, among=meaning.loadings.shape[1]), colour, color, None)
        return Chart(biplot_chart(cloud, meaning, x - 1, y - 1, colour))

    def circle(self, x: int = 1, y: int = 2) -> Chart:
        """The correlation of each feature with two components."""
        meaning = _needed(self._summary.meaning, "loadings")
        correlations = _needed(meaning.correlations, "correlations between features and components")
        return Chart(circle_chart(self._cloud(x, y, among=correlations.shape[1]), meaning, correlations, x - 1, y - 1))

    def associations(self) -> Chart:
        """A heatmap of labels against components."""
        association = _needed(self._summary.association, "labels to set against the components")
        return Chart(association_chart(association, self._subject.cloud.names, self._lang))

    def batch(self, when: Literal["before", "after"] = "after") -> Chart:
        """Rows coloured by batch, before or after the correction."""
        batch = _needed(self._summary.batch, "batch correction")
        if when not in ("before", "after"):
            raise InputError(f'when is {when!r}. Use "before" or "after".')
        cloud = self._subject.before_correction(batch) if when == "before" else self._subject.cloud
        return Chart(batch_chart(cloud, batch))

    def outliers(self) -> Chart:
        """Hotelling's T2 against the squared prediction error, with their limits."""
        return Chart(outlier_chart(self._subject.cloud, _needed(self._summary.outliers, "outlier limits")))

    def _cloud(self, *numbers: int, among: int | None = None) -> Cloud:
        """A cloud that reaches the given components."""
        available = self._summary.scores.values.shape[1]
        available = available if among is None else min(available, among)
        for number in numbers:
            if not isinstance(number, Integral) or not 1 <= number <= available:
                raise InputError(f"There is no component {number!r} to draw. Give a number from 1 to {available}.")
        usual = self._subject.cloud
        return usual if max(numbers) <= usual.n_components else self._subject.cloud_of(max(numbers))

    def _labelled(self, cloud: Cloud, colour: Any, color: Any, shape: Any) -> tuple[Cloud, str | None, str | None]:
        """The names of the colour and the shape, in a cloud that has any that were given as values."""
        colour = color if colour is ... else colour
        names: list[str | None] = []
        for role, given in (("colour", self._subject.colour if colour is ... else colour), ("shape", shape)):
            if given is not None and not isinstance(given, str):
                name = str(getattr(given, "name", None) or self._subject.say(f"chart_{role}_title"))
                added = Cloud.of(cloud.values, labels={name: given}).labels
                cloud = replace(cloud, labels=(*added, *(label for label in cloud.labels if label.name != name)))
                given = name
            names.append(given)
        return cloud, names[0], names[1]


def figures(summary: Summary, format: str, lang: Language = "en") -> dict[str, bytes]:
    """Each chart that applies, by file name."""
    plots, meaning, k = Plots(summary, lang), summary.meaning, summary.scores.values.shape[1]
    charts: dict[str, Callable[[], Chart]] = {"scores": plots.scores}
    if Subject(summary, lang).cloud.shares is not None and summary.training is None:
        charts |= {"scree": plots.scree, "cumulative": plots.cumulative}
    if k >= 3:
        charts["scores3d"] = plots.scores3d
    if meaning and meaning.positions is not None:
        charts["curves"] = plots.curves
    elif meaning:
        charts["loadings-1"] = plots.loadings
        if min(k, len(meaning.top)) >= 2:
            charts["loadings-2"] = lambda: plots.loadings(2)
            if not summary.discriminant:
                charts["biplot"] = plots.biplot
            if meaning.correlations is not None:
                charts["circle"] = plots.circle
    if summary.association:
        charts["associations"] = plots.associations
    if summary.batch:
        charts |= {"batch-before": lambda: plots.batch("before"), "batch-after": plots.batch}
    if summary.outliers:
        charts["outliers"] = plots.outliers
    return {f"{name}.{format}": draw().to_bytes(format) for name, draw in charts.items()}


def _needed(part: Part | None, what: str) -> Part:
    if part is None:
        raise InputError(f"This chart cannot be drawn, as the analysis has no {what}.")
    return part
