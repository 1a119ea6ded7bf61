"""A heatmap of correlations."""

from collections.abc import Sequence

import numpy as np

from eigenlens.arrays import Array
from eigenlens.report import style
from eigenlens.report.style import INK, Spec

WIDEST_CELL, NARROWEST_CELL, USUAL_WIDTH = 48, 14, 560  # pixels
COLOURS = ["#B84A00", "#FFFFFF", "#005A96"]


def correlation_chart(correlations: Array, names: Sequence[str]) -> Spec:
    rows, columns = np.indices(correlations.shape).reshape(2, -1)
    cells = style.inline(row=rows, column=columns, r=correlations.ravel().round(3))
    angle = 0 if max(map(style.text_width, names)) <= NARROWEST_CELL else -90
    bands = {
        "x": style.named_bands("column", "names", labelAngle=angle, labelOverlap=False),
        "y": style.named_bands("row", "names"),
    }
    colour = style.quantity("r", "r", scale={"domain": [-1, 0, 1], "range": COLOURS, "interpolate": "rgb"})
    hover = style.tooltip({"x": "names[datum.column]", "y": "names[datum.row]", "r": "format(datum.r, '.3f')"})
    figures = {
        "type": "text",
        "text": {"expr": f"bandwidth('x') < {style.LEAST_CELL} ? '' : {style.cell_figures('r')['expr']}"},
        "color": {"expr": f"abs(datum.r) > 0.6 ? 'white' : '{INK}'"},
    }
    layers = [
        {"mark": {"type": "rect", "stroke": "white", "tooltip": hover}, "encoding": {**bands, "color": colour}},
        {"mark": figures, "encoding": bands},
    ]
    side = min(max(USUAL_WIDTH // len(names), NARROWEST_CELL), WIDEST_CELL)
    height = min(side, 26) * len(names)
    params = style.parameters(names=list(names))
    least_width = NARROWEST_CELL * len(names)
    spec = style.chart(layers, side * len(names), height, data=cells, params=params)
    return style.no_narrower(spec, least_width)
