"""How the variance is spread over the components."""

import numpy as np

from eigenlens.arrays import Array
from eigenlens.findings import Language, phrase
from eigenlens.report.charts.basic import line_chart
from eigenlens.report.style import BLUE, GREY, RED, Spec, category, chart, inline, quantity, tooltip

USUAL_BARS = 20
MOST_BARS = 100
MOST_CURVE_POINTS = 200


def scree_chart(
    ratio: Array, eigenvalues: Array, n_kept: int, lang: Language, *, noise_ratio: Array | None, noise_name: str
) -> Spec:
    """Each component's share, against what noise alone would reach."""
    n = min(len(ratio), max(USUAL_BARS, n_kept + 5), MOST_BARS)
    kept, dropped = phrase("chart_kept", lang), phrase("chart_not_kept", lang)
    numbers = np.arange(1, n + 1)
    roles = [kept if number <= n_kept else dropped for number in numbers]
    looks = {role: colour for role, colour in ((kept, BLUE), (dropped, GREY)) if role in roles}
    x_title, y_title = phrase("chart_component", lang), phrase("chart_share", lang)
    ticks = numbers if n <= 12 else numbers[(numbers == 1) | (numbers % (5 if n <= 40 else 10) == 0)]
    x_axis = {"labelAngle": 0, "values": ticks.tolist()}
    encoding = {
        "x": {"field": "number", "type": "ordinal", "title": x_title, "axis": x_axis},
        "y": quantity("share", y_title, axis={"format": "~%"}),
        "color": category("role", None, list(looks), list(looks.values()), legend={"orient": "top"}),
    }
    rows = {x_title: "datum.number", y_title: "format(datum.share, '.1%')"}
    hover = tooltip({**rows, phrase("chart_eigenvalue", lang): "datum.eigenvalue"})
    bars = inline(number=numbers, share=ratio[:n], eigenvalue=eigenvalues[:n], role=roles)
    layers = [{"data": bars, "mark": {"type": "bar", "tooltip": hover}, "encoding": encoding}]
    if noise_ratio is not None:
        level = noise_ratio[:n]
        line = inline(number=numbers[: len(level)], share=level, role=[noise_name] * len(level))
        dashed = category("role", None, [noise_name], [[3, 2]], legend={"orient": "top", "symbolStrokeColor": RED})
        placed = {"x": encoding["x"], "y": encoding["y"], "strokeDash": dashed}
        layers.append({"data": line, "mark": {"type": "line", "color": RED}, "encoding": placed})
    return chart(layers, 380, 244)


def cumulative_chart(ratio: Array, k: int, lang: Language) -> Spec:
    """The share that the first k components hold together."""
    total = np.cumsum(ratio)
    shown = np.union1d(np.geomspace(1, len(total), MOST_CURVE_POINTS).round().astype(int), [k])
    return line_chart(
        {"": (shown, total[shown - 1])},
        phrase("chart_components", lang),
        phrase("chart_cumulative", lang),
        y_format="~%",
        y_domain=(0, min(1.25 * float(total[-1]), 1)),
        x_mark=(k, phrase("chart_kept_share", lang, k=k, share=total[k - 1])),
    )
