"""Distance within the model against distance from it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.findings import phrase
from eigenlens.report.charts.placement import name_layers
from eigenlens.report.cloud import Cloud
from eigenlens.report.style import BLUE, RED, Spec, category, chart, guide, inline, quantity, tooltip

SIZE, NARROW = (420, 320), (210, 300)  # pixels. Fixed, since the names are placed for them
NAMED_ROWS = 5
STRETCHED = 5  # an axis that runs this many times past its limit is drawn on a square-root scale


class Distance(NamedTuple):
    values: Array  # one for each row of the cloud
    limit: float  # inf where there is none


def outlier_chart(
    cloud: Cloud, t2: Distance, spe: Distance, *, flagged: Array, worst: Mapping[int, str], confidence: float
) -> Spec:
    """T2 against SPE with their limits. `worst` has the ids of the worst rows, in order, by their numbers.

    Where the model leaves no residual, T2 is drawn against the row number.
    """
    lang, rows = cloud.lang, cloud.rows
    x, y, codes = t2, spe, ("chart_t2", "chart_spe")
    if not np.isfinite(spe.limit):
        x, y, codes = Distance(np.arange(1.0, len(t2.values) + 1), np.inf), t2, ("chart_row_order", "chart_t2")
    titles = [phrase(code, lang) for code in codes]
    named = list(worst.values())[:NAMED_ROWS]
    encoding, limits, fractions = {}, [], []
    for channel, title, (values, limit) in zip("xy", titles, (x, y), strict=True):
        top = 1.08 * float(max(np.nanmax(values), limit if np.isfinite(limit) else 0)) or 1
        exponent = 0.5 if top > STRETCHED * limit else 1
        title = title if exponent == 1 else phrase("chart_root_scale", lang, title=title)
        scale = {"type": "pow", "exponent": exponent, "domain": [0, top], "nice": False}
        encoding[channel] = quantity(channel, title, scale=scale)
        fractions.append((values[list(worst)] / top) ** exponent)
        if np.isfinite(limit):
            limits += guide(channel, limit, phrase("chart_limit", lang, percent=100 * confidence), beside=True)
    within, beyond = states = [phrase("chart_within", lang), phrase("chart_flagged", lang)]
    legend = {"orient": "bottom"} if named else None
    encoding["color"] = category("state", None, states, [BLUE, RED], legend=legend)
    encoding["shape"] = category("state", None, states, ["circle", "triangle-up"], legend=legend)
    state = np.where(flagged[rows], beyond, within)
    hover = tooltip({"id": "datum.id", titles[0]: "datum.x", titles[1]: "datum.y"})
    size = f"{40 if len(rows) <= 1000 else 14} * (datum.state == '{beyond}' ? 2 : 1)"
    points = {
        "data": {"name": "distances"},
        "mark": {"type": "point", "filled": True, "size": {"expr": size}, "tooltip": hover},
        "encoding": encoding,
    }
    distances = inline(id=cloud.drawn_ids, x=x.values[rows], y=y.values[rows], state=state)["values"]
    anchors = np.column_stack([fractions[0], 1 - fractions[1]]) * SIZE
    names = name_layers(named, anchors[: len(named)], SIZE, NARROW, points=anchors)
    return chart([points, *limits, *names], *SIZE, narrow=NARROW, datasets={"distances": distances})
