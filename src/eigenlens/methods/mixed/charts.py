"""The map of the categories among the samples, and each variable's link to each component."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.report import style
from eigenlens.report.charts.arrows import LEGEND_COLUMNS, NARROW, SIDE, Frame
from eigenlens.report.charts.keyed_names import keyed_names
from eigenlens.report.charts.points import point_layer
from eigenlens.report.cloud import Cloud
from eigenlens.report.style import GREY, INK, Spec

MOST_NAMED, MOST_MARKED = 16, 300
MOST_VARIABLES = 40


class Places(NamedTuple):
    """Of the categories. The matrices are categories x components."""

    names: Sequence[str]
    coordinates: Array
    contributions: Array


def map_chart(cloud: Cloud, places: Places, pair: tuple[int, int], colour: str | None) -> Spec:
    """The categories that give the two components most are marked, and the first of those are named."""
    x, y = pair
    marked = np.argsort(-places.contributions[:, [x, y]].sum(axis=1), kind="stable")[:MOST_MARKED]
    names, spots = [places.names[i] for i in marked], places.coordinates[marked][:, [x, y]]
    low, high = (ends[[x, y]] for ends in cloud.extent)
    low, high = np.minimum(low, spots.min(axis=0)), np.maximum(high, spots.max(axis=0))
    frame = Frame((low + high) / 2, 0.56 * ((high - low).max() or 1))
    axes = frame.axes(cloud.title(x), cloud.title(y))

    samples = point_layer(cloud, colour, None, style.calculations(x=f"datum.scores[{x}]", y=f"datum.scores[{y}]"), {})
    is_crowded = len(cloud.rows) > 1000
    samples["mark"] |= {"color": GREY, "opacity": 0.25 if is_crowded else 0.5, "size": 12 if is_crowded else 24}
    samples["encoding"] |= axes
    for channel in ("color", "shape"):
        if "columns" in (legend := samples["encoding"].get(channel, {}).get("legend", {})):
            legend["columns"] = LEGEND_COLUMNS
    look = {"shape": "diamond", "filled": True, "size": 80, "color": INK, "opacity": 1, "stroke": "white"}
    categories = {
        "data": style.inline(name=names, x=spots[:, 0], y=spots[:, 1]),
        "mark": {"type": "point", **look, "strokeWidth": 0.6, "tooltip": {"expr": "datum.name"}},
        "encoding": axes,
    }
    written = keyed_names(names[:MOST_NAMED], frame.pixels(spots[:MOST_NAMED]), (SIDE, SIDE), NARROW)
    layers = [*style.zero_lines(), samples, *written.layers, categories]
    spec = style.chart(layers, SIDE, SIDE, narrow=NARROW, legends_below=True, datasets={"points": cloud.points})
    return style.legends_lowered(spec, written.legend_offset)


def links_chart(variables: Sequence[str], components: Sequence[str], links: Array) -> Spec:
    """A heatmap of the variables that are most closely linked, in the table's order."""
    shown = np.sort(np.argsort(-links.max(axis=1), kind="stable")[:MOST_VARIABLES])
    rows, columns = np.indices(links[shown].shape).reshape(2, -1)
    where = {
        "x": style.named_bands("column", "components", orient="top", labelAngle=0, labelOverlap="parity"),
        "y": style.named_bands("row", "variables"),
    }
    cells = style.inline(row=rows, column=columns, link=links[shown].ravel())
    scale = {"domain": [0, 1], "range": ["#FFFFFF", "#005A96"], "interpolate": "rgb"}
    fill = {**where, "color": style.quantity("link", scale=scale, legend=None)}
    ink = {"expr": f"datum.link > 0.6 ? 'white' : '{INK}'"}
    figures = {"type": "text", "text": style.cell_figures("link"), "color": ink}
    hover = {"expr": "variables[datum.row] + ', ' + components[datum.column] + ': ' + format(datum.link, '.3f')"}
    layers = [
        {
            "data": cells,
            "mark": {"type": "rect", "stroke": "#E3E7EB", "strokeWidth": 1, "tooltip": hover},
            "encoding": fill,
        },
        {"data": cells, "mark": figures, "encoding": where},
    ]
    names = style.parameters(variables=[variables[i] for i in shown], components=list(components))
    least_width = style.LEAST_CELL * len(components)
    spec = style.chart(layers, 62 * len(components), 26 * len(shown), params=names)
    return style.no_narrower(spec, least_width)
