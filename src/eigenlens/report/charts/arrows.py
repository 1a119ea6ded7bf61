"""Features as arrows in the plane of two components: the biplot and the correlation circle."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.findings import phrase
from eigenlens.report import style
from eigenlens.report.charts.keyed_names import KeyedNames, keyed_names
from eigenlens.report.charts.placement import at, name_layers, segments
from eigenlens.report.charts.points import point_layer
from eigenlens.report.cloud import Cloud
from eigenlens.report.style import BLUE, DASH, GREY, INK, RED, Spec

SIDE, NARROW = 390, (270, 270)  # pixels. Fixed, since the names are placed for them
LEGEND_COLUMNS = 4
MOST_ARROWS = 16
ARROWS_EACH_WAY = 3
MOST_SUPPLEMENTARY = 4
CIRCLE_MARGIN = 1.18

_HEAD = "M0,-0.2L0.7,2L-0.7,2Z"


class Arrows(NamedTuple):
    names: Sequence[str]
    loadings: Array  # features x components


def drawn_features(loadings: Array) -> Array:
    """All of a few features or, of many, those that reach farthest each way along each axis. Longest first."""
    chosen = np.arange(len(loadings))
    if len(loadings) > MOST_ARROWS:
        chosen = np.unique(
            [np.argpartition(way, ARROWS_EACH_WAY)[:ARROWS_EACH_WAY] for way in (*loadings.T, *-loadings.T)]
        )
    return chosen[np.argsort(-np.hypot(*loadings[chosen].T), kind="stable")]


def biplot_chart(cloud: Cloud, arrows: Arrows, x: int = 0, y: int = 1, colour: str | None = None) -> Spec:
    """Scores, and loadings stretched by one common factor."""
    loadings = arrows.loadings[:, [x, y]]
    features = drawn_features(loadings)
    low, high = (ends[[x, y]] for ends in cloud.extent)
    tips = loadings[features] * 0.45 * ((high - low).max() or 1) / np.abs(loadings[features]).max()
    low, high = np.minimum(low, 1.2 * tips.min(axis=0)), np.maximum(high, 1.2 * tips.max(axis=0))
    frame = Frame((low + high) / 2, 0.54 * (high - low).max())
    points = point_layer(cloud, colour, None, style.calculations(x=f"datum.scores[{x}]", y=f"datum.scores[{y}]"), {})
    points["mark"] |= {
        "opacity": 0.55 if len(cloud.rows) <= 1000 else 0.25,
        "size": 30 if len(cloud.rows) <= 1000 else 12,
    }
    points["encoding"] |= frame.axes(cloud.title(x), cloud.title(y))
    for channel in ("color", "shape"):
        if "columns" in (legend := points["encoding"].get(channel, {}).get("legend", {})):
            legend["columns"] = LEGEND_COLUMNS
    names = frame.keyed_names([arrows.names[i] for i in features], tips)
    layers = [*style.zero_lines(), points, *frame.arrows(tips, INK), *names.layers]
    spec = style.chart(layers, SIDE, SIDE, narrow=NARROW, legends_below=True, datasets={"points": cloud.points})
    return style.legends_lowered(spec, names.legend_offset)


def circle_chart(
    cloud: Cloud, arrows: Arrows, correlations: Array, supplementary: Mapping[str, Array], x: int = 0, y: int = 1
) -> Spec:
    """Each feature's correlation with two components. Supplementary quantities are dashed."""
    features = drawn_features(arrows.loadings[:, [x, y]])
    tips = np.nan_to_num(correlations[features][:, [x, y]])
    extra = {name: np.nan_to_num(row[[x, y]]) for name, row in supplementary.items()}
    extra_names = sorted(extra, key=lambda name: -np.hypot(*extra[name]))[:MOST_SUPPLEMENTARY]
    extra_tips = np.reshape([extra[name] for name in extra_names], (-1, 2))
    frame = Frame(np.zeros(2), CIRCLE_MARGIN)
    angles = np.linspace(0, 2 * np.pi, 121)
    axes = frame.axes(*(phrase("chart_correlation", cloud.lang, component=cloud.title(i)) for i in (x, y)))
    circle = {
        "data": style.inline(step=range(len(angles)), x=np.cos(angles).round(4), y=np.sin(angles).round(4)),
        "mark": {"type": "line", "color": GREY, "strokeWidth": 1},
        "encoding": {**axes, "order": style.quantity("step")},
    }
    names = frame.keyed_names([*(arrows.names[i] for i in features), *extra_names], np.concatenate([tips, extra_tips]))
    layers = [
        *style.zero_lines(),
        circle,
        *frame.arrows(tips, BLUE),
        *frame.arrows(extra_tips, RED, DASH),
        *names.layers,
    ]
    return style.chart(layers, SIDE, SIDE, narrow=NARROW)


class Frame:
    """A square window on the plane, and the way from its units to pixels."""

    def __init__(self, middle: Array, reach: float) -> None:
        self.middle, self.reach = middle, reach
        self.hub = self.pixels(np.zeros(2))

    def pixels(self, points: Array) -> Array:
        return SIDE / 2 * (1 + (points - self.middle) / self.reach * [1, -1])

    def axes(self, *titles: str) -> Spec:
        axes = {}
        for name, title, middle in zip("xy", titles, self.middle, strict=True):
            domain = [float(middle - self.reach), float(middle + self.reach)]
            axes[name] = style.quantity(name, title, scale={"domain": domain, "nice": False, "zero": False})
        return axes

    def arrows(self, tips: Array, colour: str, dash: Sequence[int] = (1, 0)) -> list[Spec]:
        x, y = self.pixels(tips).T
        x2, y2 = np.broadcast_to(self.hub, tips.shape).T
        data = style.inline(x=x, y=y, x2=x2, y2=y2, angle=np.degrees(np.arctan2(x - x2, y2 - y)))
        shaft = {"type": "rule", "color": colour, "strokeWidth": 1.2, "strokeDash": list(dash)}
        head = {"type": "point", "color": colour, "opacity": 1, "shape": _HEAD, "size": 70, "filled": True}
        sides = {"x": "width", "y": "height", "x2": "width", "y2": "height"}
        fitted = style.calculations(**{end: f"datum.{end} * {side} / {SIDE}" for end, side in sides.items()})
        return [
            {"data": data, "transform": fitted, "mark": shaft, "encoding": segments()},
            {"data": data, "transform": fitted, "mark": {**head, **at("x", "y", "angle")}},
        ]

    def names(self, names: Sequence[str], tips: Array) -> list[Spec]:
        return name_layers(names, self.pixels(tips), (SIDE, SIDE), NARROW, self.hub)

    def keyed_names(self, names: Sequence[str], tips: Array) -> KeyedNames:
        return keyed_names(names, self.pixels(tips), (SIDE, SIDE), NARROW, self.hub)
