"""Rows on a pair of components."""

import math
from functools import partial

import numpy as np

from eigenlens.arrays import Array
from eigenlens.findings import phrase
from eigenlens.report import style
from eigenlens.report.charts.point_names import (
    MOST_NAMED,
    NAMED_UNASKED,
    Names,
    name_places,
    named_rows,
    point_name_layers,
)
from eigenlens.report.charts.points import colour_channel, point_layer
from eigenlens.report.cloud import MOST_COMPONENTS, Cloud
from eigenlens.report.controls import Choice, Setting, component_choice, label_choices
from eigenlens.report.page import Figure
from eigenlens.report.roll import roll
from eigenlens.report.style import FAINT, GREY, INK, Spec

ELLIPSE_RADIUS = math.sqrt(-2 * math.log(0.05))  # holds 95% of a normal distribution in the plane
ELLIPSE_STEPS = 72
MOST_ELLIPSES = 8  # drawn without being asked for
SIZE = 600, 440
MARGIN = 1.08  # the axes reach this much farther than the points
TICK_SPACING = 65

_POSITION = style.calculations(x="datum.scores[ix]", y="datum.scores[iy]")
_MATCHES = "search != '' && indexof(lower(datum.id), lower(search)) >= 0"


def score_chart(
    cloud: Cloud,
    x: int = 0,
    y: int = 1,
    colour: str | None = None,
    shape: str | None = None,
    *,
    ellipses: bool | None = None,
    names: Names | bool | None = None,
) -> Spec:
    """Components x and y, counted from 0, on equal axes. A single component is drawn against the row number.

    `names` says whether the points are named by their ids, as a few are by default, or gives other names.
    """
    if names is None:
        names = len(cloud.values) <= NAMED_UNASKED
    if cloud.n_components == 1:
        return _single_component(cloud, colour, shape, names)
    named = [] if names is False else named_rows(cloud, None if names is True else names)
    return _plane(cloud, x, y, colour, shape, ellipses=ellipses, named=named, are_names_placed=True)


def _plane(
    cloud: Cloud,
    x: int,
    y: int,
    colour: str | None = None,
    shape: str | None = None,
    *,
    ellipses: bool | None = None,
    named: list[Spec],
    are_names_placed: bool = False,
) -> Spec:
    hover = {"x": "names[ix] + ' = ' + datum.x", "y": "names[iy] + ' = ' + datum.y"}
    points = point_layer(cloud, colour, shape, _POSITION, hover)
    points["encoding"] |= {"x": _equal_axis("x", cloud.title(x)), "y": _equal_axis("y", cloud.title(y))}
    points["mark"]["opacity"] = {"expr": f"search == '' ? {points['mark']['opacity']} : {_MATCHES} ? 1 : 0.15"}
    # For notebooks, as the page has gestures of its own. A bare wheel must go on scrolling the page.
    zoom = {"type": "interval", "encodings": ["x", "y"], "zoom": "wheel![event.ctrlKey || event.metaKey]"}
    points["params"] = [{"name": "zoom", "select": zoom, "bind": "scales"}]

    label = cloud.label(colour) if colour is not None else None
    groups = list(label.groups) if label else []
    if ellipses is None:
        ellipses = len(groups) <= MOST_ELLIPSES
    layers = style.zero_lines()
    datasets = {"points": cloud.points}
    if cloud.is_sampled:
        datasets["density"] = cloud.density
        layers.append(_density())
    if cloud.behind is not None:
        datasets["behind"] = cloud.points_behind
        layers.append(_training_rows(phrase("chart_training_rows", cloud.lang)))
    layers += [_ellipses(groups, colour_channel(label) if label and groups else None), points, *_matches(bool(named))]

    extents = [_extent(cloud, []), _extent(cloud, groups)]
    params = style.parameters(ix=x, iy=y, names=list(cloud.names), extents=extents, ellipses=ellipses)
    params += style.parameters(search="", found=[], focus=[])
    # A view of the plane is its middle and its units per pixel.
    params += style.derived(
        low="extents[+ellipses][0]",
        high="extents[+ellipses][1]",
        perPixel=f"{MARGIN} * max((high[ix] - low[ix]) / width, (high[iy] - low[iy]) / height) || 1",
        whole="[(low[ix] + high[ix]) / 2, (low[iy] + high[iy]) / 2, perPixel]",
        seen="length(focus) ? focus : whole",
    )
    if named:
        places = (
            name_places(named, _pixels(named, extents[1 if ellipses else 0], [x, y]), SIZE) if are_names_placed else []
        )
        params += style.parameters(named=named, places=places, showNames=True)
        layers += point_name_layers()
    spec = style.chart(layers, *SIZE, datasets=datasets, params=params)
    return style.movable(spec, "plane")


def score_explorer(cloud: Cloud, caption: str = "", colour: str | None = None, n_total: int = 0) -> Figure:
    """The score chart with every control. It starts coloured by `colour`, or else by the first label that groups rows.

    `n_total` counts all the rows, where the cloud holds only a sample.
    """
    lang = cloud.lang
    if colour is None:
        telling = (label for label in cloud.labels if label.levels is None or 1 < len(label.levels) < len(cloud.values))
        colour = next((label.name for label in telling), None)
    controls: list[Choice | Setting] = []
    offered = range(min(cloud.n_components, MOST_COMPONENTS))
    if cloud.n_components > 1:
        controls += [
            component_choice("x", phrase("control_x", lang), cloud.names, offered, 0),
            component_choice("y", phrase("control_y", lang), cloud.names, offered, 1),
        ]
    controls += label_choices(cloud, colour)
    if cloud.n_components == 1:
        return Figure.varying(partial(score_chart, cloud), controls, caption)
    if any(label.groups for label in cloud.drawn_labels):
        few = colour is None or len(cloud.label(colour).groups) <= MOST_ELLIPSES
        controls.append(Setting("checkbox", "ellipses", phrase("control_ellipses", lang), few))
    named = named_rows(cloud) if len(cloud.values) <= MOST_NAMED else []
    if named:
        is_small = len(cloud.values) <= NAMED_UNASKED
        controls.append(Setting("checkbox", "showNames", phrase("control_names", lang), is_small))
    controls.append(Setting("zoom", "zoom", "", None))
    controls.append(Setting("search", "search", phrase("control_search", lang), roll(cloud, n_total)))
    return Figure.varying(partial(_plane, cloud, named=named), controls, caption)


def _equal_axis(channel: str, title: str) -> Spec:
    """Both axes take the same units per pixel, at whatever size the page gives the chart."""
    i, pixels = (0, "width") if channel == "x" else (1, "height")
    ends = [f"seen[{i}] {sign} seen[2] * {pixels} / 2" for sign in "-+"]
    scale = {"domain": [{"expr": end} for end in ends], "nice": False, "zero": False}
    ticks = {"tickCount": {"expr": f"{pixels} / {TICK_SPACING}"}}
    return style.quantity(channel, title, scale=scale, axis=ticks | {"minExtent": 28} if channel == "y" else ticks)


def _extent(cloud: Cloud, groups: list[Spec]) -> list[list[float | None]]:
    low, high = cloud.extent
    for group in groups:
        mean, reach = np.array(group["mean"]), ELLIPSE_RADIUS * np.array(group["spread"])
        low, high = np.minimum(low, mean - reach), np.maximum(high, mean + reach)
    return [style.significant(low), style.significant(high)]


def _pixels(rows: list[Spec], extent: list[list[float | None]], pair: list[int]) -> Array:
    """Where the rows lie in the whole view, at the chart's own size."""
    low, high = np.array(extent, np.float64)[:, pair]
    per_pixel = MARGIN * ((high - low) / SIZE).max() or 1
    scores = np.array([row["scores"] for row in rows])[:, pair]
    return np.divide(SIZE, 2) + (scores - (low + high) / 2) / per_pixel * [1, -1]


def _placed(**more: Spec) -> Spec:
    return {"x": {"field": "x", "type": "quantitative"}, "y": {"field": "y", "type": "quantitative"}, **more}


def _ellipses(groups: list[Spec], colour: Spec | None) -> Spec:
    outline = style.calculations(
        angle=f"2 * PI * datum.step / {ELLIPSE_STEPS}",
        x=f"datum.mean[ix] + {ELLIPSE_RADIUS} * datum.spread[ix] * cos(datum.angle)",
        y=f"datum.mean[iy] + {ELLIPSE_RADIUS} * datum.spread[iy] * cos(datum.angle - acos(datum.correlation[ix][iy]))",
    )
    steps = [*style.calculations(step=f"sequence({ELLIPSE_STEPS + 1})"), {"flatten": ["step"]}]
    encoding = _placed(order={"field": "step", "type": "quantitative"})
    if colour:
        encoding["color"] = {"field": "level", "type": "nominal", "scale": colour["scale"], "title": colour["title"]}
    return {
        "data": {"values": groups},
        "transform": [{"filter": "ellipses"}, *steps, *outline],
        "mark": {"type": "line", "strokeWidth": 1.2, "clip": True},
        "encoding": encoding,
    }


def _density() -> Spec:
    corners = style.calculations(
        across="datum.pair[0] == ix ? 0 : 1",
        x="datum.low[datum.across] + datum.step[datum.across] * (datum.across ? datum.b : datum.a)",
        y="datum.low[1 - datum.across] + datum.step[1 - datum.across] * (datum.across ? datum.a : datum.b)",
        x2="datum.x + datum.step[datum.across]",
        y2="datum.y + datum.step[1 - datum.across]",
    )
    this_pair = {"filter": "datum.pair[0] == min(ix, iy) && datum.pair[1] == max(ix, iy)"}
    shade = style.quantity("count", scale={"type": "sqrt", "range": [0.02, 0.5]}, legend=None)
    return {
        "data": {"name": "density"},
        "transform": [this_pair, {"flatten": ["a", "b", "count"]}, *corners],
        "mark": {"type": "rect", "color": INK, "clip": True, "opacity": 1},
        "encoding": _placed(x2={"field": "x2"}, y2={"field": "y2"}, fillOpacity=shade),
    }


def _training_rows(name: str) -> Spec:
    legend = {"datum": name, "scale": {"range": [GREY]}, "legend": {"title": None, "symbolFillColor": "white"}}
    return {
        "data": {"name": "behind"},
        "transform": _POSITION,
        "mark": {"type": "point", "size": 22, "strokeWidth": 1, "clip": True},
        "encoding": _placed(stroke=legend),
    }


def _matches(can_be_named: bool) -> list[Spec]:
    """A ring and the id at each row that the page's search has `found`. An exact match stands out."""
    chosen = {"filter": "isValid(datum.scores[0]) && indexof(found, datum.id) >= 0"}
    found = {"data": {"name": "points"}, "transform": [chosen, *_POSITION], "encoding": _placed()}
    is_exact = "datum.id == found[0] && lower(datum.id) == lower(search)"
    ring = {"type": "point", "size": 180, "color": INK, "strokeWidth": {"expr": f"{is_exact} ? 3 : 1"}, "opacity": 1}
    name = {
        "type": "text",
        "text": {"expr": "showNames ? '' : datum.id" if can_be_named else "datum.id"},
        "dy": -15,
        "fontWeight": {"expr": f"{is_exact} ? 'bold' : 'normal'"},
    }
    return [{**found, "mark": {**mark, "clip": True}} for mark in (ring, name)]


def _single_component(cloud: Cloud, colour: str | None, shape: str | None, names: Names | bool) -> Spec:
    position = [{"window": [{"op": "row_number", "as": "x"}]}, *style.calculations(y="datum.scores[0]")]
    points = point_layer(cloud, colour, shape, position, {cloud.names[0]: "datum.y"})
    points["encoding"] |= {
        "x": style.quantity("x", phrase("chart_row_order", cloud.lang), axis={"labels": False, "ticks": False}),
        "y": style.quantity("y", cloud.title(0), scale={"padding": 10}),
    }
    points["encoding"]["x"]["scale"] = {"zero": False, "nice": False, "padding": 10}
    layers, datasets = [*style.guide("y", 0, colour=FAINT), points], {"points": cloud.points}
    if names is False:
        return style.chart(layers, 600, 300, datasets=datasets)
    # Each row has a place of its own along the axis, so its name stands there.
    texts = cloud.drawn_ids if names is True else [names[row] or "" for row in cloud.rows.tolist()]
    shown = [
        style.shortened(text) for text, point in zip(texts, cloud.points, strict=True) if point["scores"][0] is not None
    ]
    points["encoding"]["x"]["axis"] = {
        "values": [i for i, text in enumerate(shown, 1) if text],
        "tickCount": len(shown),
        "labelExpr": "named[datum.value - 1]",
        "labelAngle": -90,
        "labelFontSize": {"expr": f"clamp(0.8 * width / {len(shown)}, 8, {style.FONT_SIZE})"},
        "labelSeparation": -2,
    }
    return style.chart(layers, 600, 300, datasets=datasets, params=style.parameters(named=shown))
