"""The loadings of one component as bars, and of a spectrum as curves."""

import re
from collections.abc import Mapping

import numpy as np

from eigenlens.analysis.summary import MeaningPart
from eigenlens.arrays import Array
from eigenlens.findings import Language, phrase
from eigenlens.report.charts.basic import BAR_HEIGHT, line_chart
from eigenlens.report.charts.style import (
    BLUE,
    INK,
    RED,
    Spec,
    chart,
    inline,
    named_bands,
    parameters,
    quantity,
    shortened,
    tooltip,
)

BARS_EACH_WAY = 7
CURVES = 4  # drawn unless others are asked for
MOST_CURVE_POINTS = 2000

_UNITS = {"wavelength": re.compile(r"(?<![a-z])nm(?![a-z])"), "wavenumber": re.compile(r"cm(\^?-1|⁻¹)")}


def top_features_chart(meaning: MeaningPart, component: int, title: str, lang: Language) -> Spec:
    """The strongest features each way, from most positive to most negative."""
    top, loadings = meaning.top[component], meaning.loadings[:, component]
    features = [*top.positive[:BARS_EACH_WAY], *top.negative[:BARS_EACH_WAY][::-1]]
    if len(loadings) <= 2 * BARS_EACH_WAY:
        features = np.argsort(-loadings, kind="stable").tolist()
    names = [meaning.names[i] for i in features]
    columns = {"row": range(len(features)), "loading": loadings[features], "name": names}
    hover = {phrase("chart_feature", lang): "datum.name", phrase("chart_loading", lang): "datum.loading"}
    for name, matrix, style in (("r", meaning.correlations, ".2f"), ("contribution", meaning.contributions, ".1%")):
        if matrix is not None:
            columns[name] = matrix[features, component]
            hover[phrase(f"chart_{name}", lang)] = f"format(datum.{name}, '{style}')"
    y = named_bands("row", "names")
    colour = {"expr": f"datum.loading < 0 ? '{RED}' : '{BLUE}'"}
    x = quantity("loading", phrase("chart_loading_on", lang, component=title), axis={"tickCount": 4})
    mark = {"type": "bar", "color": colour, "tooltip": tooltip(hover)}
    layers = [{"data": inline(**columns), "mark": mark, "encoding": {"x": x, "y": y}}]
    if meaning.loading_intervals is not None and component < meaning.loading_intervals[0].shape[1]:
        low, high = (bound[features, component] for bound in meaning.loading_intervals)
        whiskers = {"x": {"field": "low", "type": "quantitative"}, "x2": {"field": "high"}, "y": y}
        data = inline(row=columns["row"], low=low, high=high)
        layers.append({"data": data, "mark": {"type": "rule", "color": INK, "strokeWidth": 1.5}, "encoding": whiskers})
    return chart(layers, 320, BAR_HEIGHT * len(features), params=parameters(names=list(map(shortened, names))))


def curves_chart(meaning: MeaningPart, positions: Array, titles: Mapping[int, str], lang: Language) -> Spec:
    """The loadings of the components in `titles`, along the spectrum."""
    order = np.argsort(positions, kind="stable")
    series = {}
    for component, title in titles.items():
        curve = meaning.loadings[order, component]
        shown = peaks_kept(curve)
        series[title] = positions[order][shown], curve[shown]
    unit = next((unit for unit, pattern in _UNITS.items() if all(map(pattern.search, meaning.names))), "position")
    spec = line_chart(series, phrase(f"chart_{unit}", lang), phrase("chart_loading", lang), y_mark=(0, ""))
    return spec | {"width": 680, "height": 280}


def peaks_kept(curve: Array) -> Array:
    """The points to draw of a long curve: the lowest and highest of each stretch, so no narrow peak is lost."""
    if len(curve) <= MOST_CURVE_POINTS:
        return np.arange(len(curve))
    stretches = np.array_split(np.arange(len(curve)), MOST_CURVE_POINTS // 2)
    return np.unique([(rows[curve[rows].argmin()], rows[curve[rows].argmax()]) for rows in stretches])
