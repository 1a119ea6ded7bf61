"""How the rows of a cloud look in any chart: colour, shape, size and hover text."""

import json
import math

from eigenlens.errors import InputError
from eigenlens.findings import phrase
from eigenlens.report.cloud import Cloud, DrawnLabel, can_shape
from eigenlens.report.style import BLUE, FURTHER_COLOURS, GREY, PALETTE, SHAPES, Spec, category, quantity, tooltip

LEGEND_ROWS = 20
LABELS_ON_HOVER = 12

_BAR = "M-1,-0.3H1V0.3H-1Z"


def point_layer(cloud: Cloud, colour: str | None, shape: str | None, position: list[Spec], hover: Spec) -> Spec:
    """The dataset "points", placed by the transforms `position`. The caller encodes x and y."""
    n = len(cloud.rows)
    size, opacity = (64, 0.85) if n <= 100 else (40, 0.8) if n <= 1000 else (14, 0.65)
    rows = {"id": "datum.id", **hover}
    for label in cloud.drawn_labels[:LABELS_ON_HOVER]:
        heading = label.name
        while heading in rows:
            heading = phrase("chart_label_named", cloud.lang, name=heading)
        rows[heading] = f"datum.{label.field}"
    legend_entries = [
        {"calculate": _legend_entry(label), "as": f"{label.field}_shown"} for label in cloud.drawn_labels if label.rest
    ]
    mark = {"type": "point", "filled": True, "clip": True, "color": BLUE, "invalid": "show", "tooltip": tooltip(rows)}
    return {
        "data": {"name": "points"},
        "transform": [{"filter": "isValid(datum.scores[0])"}, *position, *legend_entries],
        "mark": {**mark, "size": {"expr": "datum.extreme ? 30 : 9"} if cloud.is_sampled else size, "opacity": opacity},
        "encoding": _colour_and_shape(cloud, colour, shape),
    }


def _colour_and_shape(cloud: Cloud, colour: str | None, shape: str | None) -> Spec:
    encoding: Spec = {}
    if colour is not None:
        colouring = cloud.label(colour)
        encoding["color"] = colour_channel(colouring)
        if colouring.levels and len(colouring.levels) > len(PALETTE):
            # Past the safe colours, each eight levels also take the next shape, unless shapes show another label.
            shapes = [SHAPES[i // len(PALETTE)] for i in range(len(colouring.levels))]
            encoding["shape"] = _by_level(colouring, shapes, SHAPES[0])
    if shape is not None:
        encoding["shape"] = _shape_channel(cloud.label(shape))
    return encoding


def _shape_channel(label: DrawnLabel) -> Spec:
    if not can_shape(label):
        raise InputError(
            f"Shapes can show up to {len(SHAPES)} categories, which {label.name!r} is not. Use it as colour."
        )
    is_cross_free = "cross" not in SHAPES[: len(label.levels or ())]
    return _by_level(label, list(SHAPES), "cross" if is_cross_free else _BAR)


def colour_channel(label: DrawnLabel) -> Spec:
    if label.levels is not None:
        return _by_level(label, [*PALETTE, *FURTHER_COLOURS], GREY)
    missing = {"test": f"!isValid(datum.{label.field})", "value": GREY}
    scale = {"scheme": {"name": "viridis", "extent": [0, 0.95]}, "zero": False}
    return quantity(label.field, label.name, scale=scale, condition=missing, legend={"gradientLength": 140})


def _by_level(label: DrawnLabel, looks: list[str], rest_look: str) -> Spec:
    levels = label.levels or []
    looks = [looks[i % len(looks)] for i in range(len(levels))]
    legend = {"columns": max(math.ceil(len(levels) / LEGEND_ROWS), 1), "symbolSize": 70, "symbolOpacity": 1}
    if label.rest is None:
        return category(label.field, label.name, levels, looks, legend=legend)
    return category(f"{label.field}_shown", label.name, [*levels, label.rest], [*looks, rest_look], legend=legend)


def _legend_entry(label: DrawnLabel) -> str:
    cell = f"datum.{label.field}"
    return f"indexof({json.dumps(label.levels)}, {cell}) < 0 ? {json.dumps(label.rest)} : {cell}"
