"""Line, bar and histogram charts for any numbers."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from eigenlens.report import style
from eigenlens.report.style import BLUE, PALETTE, Spec

Mark = tuple[float, str]

MOST_DOTS = 40
HISTOGRAM_BINS = 30
BAR_HEIGHT = 22


def line_chart(
    series: Mapping[str, tuple[ArrayLike, ArrayLike]],
    x_title: str,
    y_title: str,
    *,
    log_x: bool = False,
    y_format: str | None = None,
    y_domain: tuple[float, float] | None = None,
    x_mark: Mark | None = None,
    y_mark: Mark | None = None,
) -> Spec:
    """One line for each named pair of x and y values. A mark is a labelled dashed line."""
    lines = {name: (np.asarray(x, np.float64), np.asarray(y, np.float64)) for name, (x, y) in series.items()}
    rows = []
    for name, (x, y) in lines.items():
        rows += style.records(name=[name] * len(x), x=style.significant(x, 9), y=y)
    xs = np.unique(np.concatenate([x for x, _ in lines.values()]))
    x_axis: Spec = {"format": "d", "tickMinStep": 1} if (xs == xs.round()).all() else {}
    if len(xs) <= 12 and (x_axis or log_x):
        x_axis = {"values": xs.tolist(), "format": "~g", "tickCount": 100}
    x_scale = {"nice": False, "padding": 10} | ({"type": "log"} if log_x else {"zero": False})
    y_scale = {"domain": list(y_domain)} if y_domain else {"zero": False}
    digits = ".1%" if "%" in (y_format or "") else ".4~g"
    hover = style.tooltip({x_title: "datum.x", y_title: f"format(datum.y, '{digits}')"})
    layer = {
        "data": {"values": rows},
        "mark": {"type": "line", "strokeWidth": 1.6},
        "encoding": {
            "x": style.quantity("x", x_title, scale=x_scale, axis=x_axis),
            "y": style.quantity("y", y_title, scale=y_scale, axis={"format": y_format} if y_format else {}),
            "color": _by_name(list(lines)),
        },
    }
    dots = {**layer, "mark": {"type": "circle", "size": 36, "opacity": int(len(xs) <= MOST_DOTS), "tooltip": hover}}
    return style.chart([*_guides(x_mark, y_mark), layer, dots], 520, 260)


def bar_chart(names: Sequence[str], values: ArrayLike, value_title: str, value_format: str = ".3~g") -> Spec:
    """A horizontal bar for each name, with its value written beside it."""
    placed: Spec = {
        "data": style.inline(row=range(len(names)), value=np.asarray(values, np.float64)),
        "encoding": {
            "x": style.quantity("value", value_title, axis={"format": "%"} if "%" in value_format else {}),
            "y": style.named_bands("row", "names"),
        },
    }
    figures = {"expr": f"isValid(datum.value) ? format(datum.value, '{value_format}') : ''"}
    text = {"type": "text", "text": figures, "align": "left", "dx": 4}
    beside = {**placed, "transform": [{"calculate": "max(datum.value, 0)", "as": "end"}], "mark": text}
    beside["encoding"] = {**placed["encoding"], "x": {"field": "end", "type": "quantitative"}}
    hover = {"expr": f"names[datum.row] + ': ' + format(datum.value, '{value_format}')"}
    layers = [{**placed, "mark": {"type": "bar", "color": BLUE, "tooltip": hover}}, beside]
    return style.chart(layers, 420, (BAR_HEIGHT + 4) * len(names), params=style.parameters(names=list(map(str, names))))


def histogram(series: Mapping[str, ArrayLike], x_title: str, y_title: str, *, x_mark: Mark | None = None) -> Spec:
    """Counts of each named set of values, overlaid on the same bins."""
    samples = {name: np.ma.masked_invalid(np.asarray(values, float)).compressed() for name, values in series.items()}
    edges = np.histogram_bin_edges(np.concatenate(list(samples.values())), HISTOGRAM_BINS)
    rows = []
    for name, values in samples.items():
        counts = np.histogram(values, edges)[0]
        rows += style.records(name=[name] * len(counts), low=edges[:-1], high=edges[1:], count=counts)
    bars = {
        "data": {"values": rows},
        "mark": {"type": "rect", "opacity": 0.65, "tooltip": style.tooltip({y_title: "datum.count"})},
        "encoding": {
            "x": style.quantity("low", x_title, scale={"zero": False}),
            "x2": {"field": "high"},
            "y": style.quantity("count", y_title, axis={"tickMinStep": 1, "format": ",d"}),
            "y2": {"datum": 0},
            "color": _by_name(list(samples)),
        },
    }
    return style.chart([bars, *_guides(x_mark, None)], 520, 260)


def _by_name(names: list[str]) -> Spec:
    legend = {"orient": "top", "columns": 4} if len(names) > 1 else None
    return style.category("name", None, names, PALETTE, legend=legend)


def _guides(x_mark: Mark | None, y_mark: Mark | None) -> list[Spec]:
    return [*(style.guide("x", *x_mark) if x_mark else []), *(style.guide("y", *y_mark) if y_mark else [])]
