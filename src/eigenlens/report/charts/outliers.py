"""Distance within the model against distance from it."""

import numpy as np

from eigenlens.analysis.summary import OutlierPart
from eigenlens.findings import phrase
from eigenlens.report.charts.placement import name_layers
from eigenlens.report.charts.style import BLUE, RED, Spec, category, chart, guide, inline, quantity, tooltip
from eigenlens.report.cloud import Cloud

SIZE, NARROW = (420, 320), (210, 300)  # pixels. Fixed, since the names are placed for them
NAMED_ROWS = 5
STRETCHED = 5  # an axis that runs this many times past its limit is drawn on a square-root scale


def outlier_chart(cloud: Cloud, outliers: OutlierPart) -> Spec:
    """T2 against SPE with their limits. Where the model leaves no residual, T2 is drawn against the row number."""
    lang, rows = cloud.lang, cloud.rows
    axes = [(phrase("chart_t2", lang), outliers.t2, outliers.t2_limit)]
    if np.isfinite(outliers.spe_limit):
        axes.append((phrase("chart_spe", lang), outliers.spe, outliers.spe_limit))
    else:
        axes.insert(0, (phrase("chart_row_order", lang), np.arange(1.0, len(outliers.t2) + 1), np.inf))
    named = outliers.worst[:NAMED_ROWS]
    marked = [row.row for row in outliers.worst]
    encoding, limits, fractions = {}, [], []
    for channel, (title, values, limit) in zip("xy", axes, strict=True):
        top = 1.08 * float(max(np.nanmax(values), limit if np.isfinite(limit) else 0)) or 1
        exponent = 0.5 if top > STRETCHED * limit else 1
        title = title if exponent == 1 else phrase("chart_root_scale", lang, title=title)
        scale = {"type": "pow", "exponent": exponent, "domain": [0, top], "nice": False}
        encoding[channel] = quantity(channel, title, scale=scale)
        fractions.append((values[marked] / top) ** exponent)
        if np.isfinite(limit):
            limits += guide(channel, limit, phrase("chart_limit", lang, percent=100 * outliers.confidence), beside=True)
    states = [phrase("chart_within", lang), phrase("chart_flagged", lang)]
    legend = {"orient": "bottom"} if named else None
    encoding["color"] = category("state", None, states, [BLUE, RED], legend=legend)
    encoding["shape"] = category("state", None, states, ["circle", "triangle-up"], legend=legend)
    state = [states[flag] for flag in outliers.flagged[rows].tolist()]
    hover = tooltip({"id": "datum.id", axes[0][0]: "datum.x", axes[1][0]: "datum.y"})
    size = f"{40 if len(rows) <= 1000 else 14} * (datum.state == '{states[1]}' ? 2 : 1)"
    points = {
        "data": {"name": "distances"},
        "mark": {"type": "point", "filled": True, "size": {"expr": size}, "tooltip": hover},
        "encoding": encoding,
    }
    distances = inline(id=cloud.drawn_ids, x=axes[0][1][rows], y=axes[1][1][rows], state=state)["values"]
    anchors = np.column_stack([fractions[0], 1 - fractions[1]]) * SIZE
    names = name_layers([row.id for row in named], anchors[: len(named)], SIZE, NARROW, points=anchors)
    return chart([points, *limits, *names], *SIZE, narrow=NARROW, datasets={"distances": distances})
