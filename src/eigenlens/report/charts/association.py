"""Labels against components."""

from collections.abc import Sequence

import numpy as np

from eigenlens.arrays import Array
from eigenlens.findings import Language, phrase
from eigenlens.report.style import (
    INK,
    LEAST_CELL,
    Spec,
    cell_figures,
    chart,
    inline,
    named_bands,
    no_narrower,
    parameters,
    quantity,
    tooltip,
)

MOST_ROWS = 40
STAR_LEVELS = (0.05, 0.01, 0.001)


def association_chart(
    labels: Sequence[str], components: Sequence[str], r_squared: Array, p_values: Array, lang: Language
) -> Spec:
    """R squared of each label with each component, starred by corrected p-value."""
    r_squared = r_squared[:, : len(components)]
    shown = np.sort(np.argsort(-np.nan_to_num(r_squared).max(axis=1), kind="stable")[:MOST_ROWS])
    r_squared, p_values = r_squared[shown], p_values[shown, : len(components)]
    rows, columns = np.indices(r_squared.shape).reshape(2, -1)
    stars = ["*" * sum(p < level for level in STAR_LEVELS) for p in p_values.ravel().tolist()]
    cells = inline(row=rows, column=columns, r2=r_squared.ravel(), p=p_values.ravel(), stars=stars)
    x = named_bands("column", "components", orient="top", labelAngle=0, labelOverlap="parity")
    placed = {"data": cells, "encoding": {"x": x, "y": named_bands("row", "labels")}}
    scale = {"domain": [0, 1], "range": ["#FFFFFF", "#005A96"], "interpolate": "rgb"}
    colour = quantity("r2", "R²", scale=scale, legend={"gradientLength": min(max(38 * len(shown) - 20, 60), 140)})
    which = {
        phrase("report_label", lang): "labels[datum.row]",
        phrase("chart_component", lang): "components[datum.column]",
    }
    hover = tooltip({**which, "R²": "format(datum.r2, '.3f')", phrase("chart_p", lang): "format(datum.p, '.2~g')"})
    fill = {"type": "rect", "stroke": "#E3E7EB", "strokeWidth": 1, "tooltip": hover}
    ink = {"type": "text", "color": {"expr": f"datum.r2 > 0.6 ? 'white' : '{INK}'"}}
    layers = [
        {**placed, "mark": fill, "encoding": {**placed["encoding"], "color": colour}},
        {**placed, "mark": {**ink, "text": cell_figures("r2"), "dy": -3}},
        {**placed, "mark": {**ink, "text": {"expr": "datum.stars"}, "dy": 12}},
    ]
    names = parameters(labels=[labels[i] for i in shown], components=list(components))
    spec = chart(layers, 62 * r_squared.shape[1], 38 * len(shown), params=names)
    return no_narrower(spec, LEAST_CELL * r_squared.shape[1])
