"""The loadings of one component as bars, and of a spectrum as curves."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.findings import Language, phrase
from eigenlens.report import style
from eigenlens.report.charts.basic import BAR_HEIGHT, line_chart
from eigenlens.report.style import BLUE, INK, RED, Spec

MOST_CURVE_POINTS = 2000

_UNITS = {"wavelength": re.compile(r"(?<![a-z])nm(?![a-z])"), "wavenumber": re.compile(r"cm(\^?-1|⁻¹)")}


class Bars(NamedTuple):
    """The features to draw, from the top down, with one number of each kind for each."""

    names: Sequence[str]
    loadings: Array
    correlations: Array | None = None
    contributions: Array | None = None
    lower: Array | None = None  # the ends of each loading's interval
    upper: Array | None = None


def loadings_chart(bars: Bars, title: str, lang: Language) -> Spec:
    """The loadings on the component that has this title."""
    rows = range(len(bars.names))
    columns = {"row": rows, "loading": bars.loadings, "name": bars.names}
    hover = {phrase("chart_feature", lang): "datum.name", phrase("chart_loading", lang): "datum.loading"}
    for name, values, digits in (("r", bars.correlations, ".2f"), ("contribution", bars.contributions, ".1%")):
        if values is not None:
            columns[name] = values
            hover[phrase(f"chart_{name}", lang)] = f"format(datum.{name}, '{digits}')"
    y = style.named_bands("row", "names")
    colour = {"expr": f"datum.loading < 0 ? '{RED}' : '{BLUE}'"}
    x = style.quantity("loading", phrase("chart_loading_on", lang, component=title), axis={"tickCount": 4})
    mark = {"type": "bar", "color": colour, "tooltip": style.tooltip(hover)}
    layers = [{"data": style.inline(**columns), "mark": mark, "encoding": {"x": x, "y": y}}]
    if bars.lower is not None and bars.upper is not None:
        whiskers = {"x": {"field": "low", "type": "quantitative"}, "x2": {"field": "high"}, "y": y}
        data = style.inline(row=rows, low=bars.lower, high=bars.upper)
        layers.append({"data": data, "mark": {"type": "rule", "color": INK, "strokeWidth": 1.5}, "encoding": whiskers})
    names = style.parameters(names=[style.shortened(name) for name in bars.names])
    return style.chart(layers, 320, BAR_HEIGHT * len(rows), params=names)


def curves_chart(curves: Mapping[str, Array], positions: Array, names: Sequence[str], lang: Language) -> Spec:
    """Each component's loadings, by its title, along the spectrum. The features' names give the unit."""
    order = np.argsort(positions, kind="stable")
    series = {}
    for title, loadings in curves.items():
        curve = loadings[order]
        shown = peaks_kept(curve)
        series[title] = positions[order][shown], curve[shown]
    unit = next((unit for unit, pattern in _UNITS.items() if all(map(pattern.search, names))), "position")
    spec = line_chart(series, phrase(f"chart_{unit}", lang), phrase("chart_loading", lang), y_mark=(0, ""))
    return spec | {"width": 680, "height": 280}


def peaks_kept(curve: Array) -> Array:
    """The points to draw of a long curve: the lowest and highest of each stretch, so no narrow peak is lost."""
    if len(curve) <= MOST_CURVE_POINTS:
        return np.arange(len(curve))
    stretches = np.array_split(np.arange(len(curve)), MOST_CURVE_POINTS // 2)
    return np.unique([(rows[curve[rows].argmin()], rows[curve[rows].argmax()]) for rows in stretches])
