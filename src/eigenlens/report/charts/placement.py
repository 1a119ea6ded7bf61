"""Places for names near their points, such that no two names collide. Everything here is in pixels."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from eigenlens.arrays import Array
from eigenlens.report.style import FONT_SIZE, INK, MUTED, Size, Spec, records, shortened, text_width

LINE_HEIGHT = 1.5 * FONT_SIZE  # as in a Chinese font, which also stands in where there is no Helvetica or Arial
TOUCHING = 8  # a name farther from its point is tied to it by a line

_GAPS = np.array([5, 12, 22, 35, 50, 68, 90, 115, 145, 180, 220, 270])
_TURNS = np.linspace(0, 2 * np.pi, 24, endpoint=False)


def name_boxes(
    names: Sequence[str],
    anchors: Array,
    size: tuple[float, float],
    hub: Array | None = None,
    points: Array | None = None,
) -> Array:
    """Each name's centre and half size, as rows of x, y, half width, half height.

    In turn, each takes the nearest free place. With a hub, the points are the tips of arrows from it, and a name
    prefers to lie beyond its tip and off every arrow. Names also keep off `points` where they can.
    """
    directions = np.tile(np.column_stack([np.cos(_TURNS), np.sin(_TURNS)]), (len(_GAPS), 1))
    gaps = np.repeat(_GAPS, len(_TURNS))
    avoided = anchors if hub is None else np.concatenate([hub + t * (anchors - hub) for t in np.linspace(1, 0.1, 16)])
    avoided = avoided if points is None else np.concatenate([avoided, points])
    boxes = np.empty((len(names), 4))
    for i, (name, anchor) in enumerate(zip(names, anchors, strict=True)):
        half = np.array([text_width(name) + 4, LINE_HEIGHT]) / 2
        centres = anchor + directions * gaps[:, None] + (2 * directions).clip(-1, 1) * half
        centres = centres.clip(half, np.subtract(size, half))
        cost = gaps + 25.0 * np.minimum(_overlaps(centres, half + 2, avoided, np.zeros((1, 2))), 3)
        cost += 1e4 * _overlaps(centres, half, boxes[:i, :2], boxes[:i, 2:])
        if hub is not None:
            cost -= 8 * directions @ (anchor - hub) / (np.hypot(*(anchor - hub)) or 1)
        boxes[i] = *centres[cost.argmin()], *half
    return boxes


def name_layers(
    names: Sequence[str],
    anchors: Array,
    size: Size,
    narrow: Size,
    hub: Array | None = None,
    points: Array | None = None,
) -> list[Spec]:
    """The names, legible over points, and their tie lines. They are placed for both of the chart's sizes."""
    names = list(map(shortened, names))
    ties: Spec = {"values": []}
    texts: Spec = {"values": []}
    for fitted in size, narrow:
        factor, width = np.divide(fitted, size), [fitted[0]] * len(names)
        tips = anchors * factor
        boxes = name_boxes(names, tips, fitted, *(None if part is None else part * factor for part in (hub, points)))
        centres, halves = boxes[:, :2], boxes[:, 2:]
        nearest = tips.clip(centres - halves, centres + halves)
        lines = records(x=tips[:, 0], y=tips[:, 1], x2=nearest[:, 0], y2=nearest[:, 1], width=width)
        ties["values"] += compress(lines, np.hypot(*(nearest - tips).T) > TOUCHING)
        texts["values"] += records(name=names, x=centres[:, 0], y=centres[:, 1], width=width)
    for_this_size = [{"filter": f"datum.width == (width == {narrow[0]} ? width : {size[0]})"}]
    text = {"type": "text", **at("x", "y"), "text": {"expr": "datum.name"}, "color": INK}
    layers = [
        {"data": ties, "mark": {"type": "rule", "color": MUTED, "strokeWidth": 0.6}, "encoding": segments()},
        {"data": texts, "mark": {**text, "stroke": "white", "strokeWidth": 3, "strokeJoin": "round", "opacity": 0.9}},
        {"data": texts, "mark": text},
    ]
    return [{**layer, "transform": for_this_size} for layer in layers]


def at(*channels: str) -> Spec:
    """Mark properties that take pixels straight from fields of the same names."""
    return {channel: {"expr": f"datum.{channel}"} for channel in channels}


def segments() -> Spec:
    """The same for a rule's two ends. Vega-Lite drops a rule that has them only as mark properties."""
    return {channel: {"value": pixels} for channel, pixels in at("x", "y", "x2", "y2").items()}


def _overlaps(centres: Array, half: Array, others: Array, other_halves: Array) -> Array:
    across, down = (np.abs(centres[:, i, None] - others[:, i]) < half[i] + other_halves[:, i] for i in range(2))
    return np.count_nonzero(across & down, axis=1)
