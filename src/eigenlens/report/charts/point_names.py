"""The names of the points of a score chart.

They are placed here for a saved figure. The page places them again whenever its view changes (scripts/names.js).
"""

from collections.abc import Sequence

import numpy as np

from eigenlens.arrays import Array
from eigenlens.report import style
from eigenlens.report.charts.placement import HALO, TIE, Board
from eigenlens.report.cloud import Cloud
from eigenlens.report.style import Size, Spec

NAMED_UNASKED = 30  # rows
MOST_NAMED = 150
LONGEST_NAME = 130  # pixels

Names = Sequence[str | None]  # one for each row of the cloud; None for a row that is to have none


def named_rows(cloud: Cloud, names: Names | None = None) -> list[Spec]:
    """The drawn rows that have a name, by default their id. Of too many, those farthest from the centre."""
    texts = cloud.drawn_ids if names is None else [names[row] for row in cloud.rows.tolist()]
    distances = np.abs(cloud.values[cloud.rows]).max(axis=1)
    order = [i for i in np.argsort(-distances, kind="stable").tolist() if texts[i] and np.isfinite(distances[i])]
    return [
        {"name": style.shortened(str(texts[i]), LONGEST_NAME), "full": texts[i], "scores": cloud.points[i]["scores"]}
        for i in order[:MOST_NAMED]
    ]


def name_places(named: list[Spec], pixels: Array, size: Size) -> list[list[float] | None]:
    """For each name, the offsets from its point to its middle and to the end of its tie. None if there is no room."""
    board = Board(pixels, size)
    for i, row in enumerate(named):
        if not board.place(i, row["name"]):
            board.boxes[i] = np.nan
    offsets = np.column_stack([board.boxes[:, :2] - pixels, board.tie_ends() - pixels]).round(1)
    return [row.tolist() if np.isfinite(row).all() else None for row in offsets]


def point_name_layers() -> list[Spec]:
    """They draw the parameter `named` at its `places`."""
    transform = [
        *style.calculations(i="sequence(showNames ? length(places) : 0)"),
        {"flatten": ["i"]},
        {"filter": "isValid(places[datum.i])"},
        *style.calculations(x="named[datum.i].scores[ix]", y="named[datum.i].scores[iy]"),
    ]
    offsets = [{"expr": f"places[datum.i][{i}]"} for i in range(4)]
    where = {channel: {"field": channel, "type": "quantitative"} for channel in "xy"}
    layer = {"data": {"values": [{}]}, "transform": transform, "encoding": where}
    tie = {**TIE, "x2Offset": offsets[2], "y2Offset": offsets[3], "clip": True}
    text = {"type": "text", "text": {"expr": "named[datum.i].name"}, "dx": offsets[0], "dy": offsets[1], "clip": True}
    # A whole name has no hover text, which would only stand in the way of its point's.
    in_full = "named[datum.i].name == named[datum.i].full ? null : named[datum.i].full"
    return [
        {**layer, "mark": tie, "encoding": {**where, "x2": {"field": "x"}, "y2": {"field": "y"}}},
        {**layer, "mark": {**text, **HALO}},
        {**layer, "mark": {**text, "tooltip": {"expr": in_full}}},
    ]
