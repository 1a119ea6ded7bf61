"""The first three components together, in a box that the reader can turn."""

from itertools import product

import numpy as np

from eigenlens.findings import phrase
from eigenlens.report.charts.placement import at, segments
from eigenlens.report.charts.points import point_layer
from eigenlens.report.cloud import Cloud
from eigenlens.report.controls import Choice, Setting, label_choices
from eigenlens.report.page import Figure
from eigenlens.report.style import GREY, Spec, calculations, chart, derived, movable, parameters, significant

TURN, TILT = 30, 20
WALL_LINES = 5

_DERIVED = {
    "right": "[cos(turn * PI / 180), sin(turn * PI / 180), 0]",
    "up": "[-right[1] * sin(tilt * PI / 180), right[0] * sin(tilt * PI / 180), cos(tilt * PI / 180)]",
    "near": "[right[1] * up[2], -right[0] * up[2], sin(tilt * PI / 180)]",
    "pixels": "min((width - 70) / (abs(right[0]) * half[0] + abs(right[1]) * half[1]),"
    " (height - 60) / (abs(up[0]) * half[0] + abs(up[1]) * half[1] + abs(up[2]) * half[2])) / 2",
}


def space_chart(
    cloud: Cloud, colour: str | None = None, shape: str | None = None, *, turn: float = TURN, tilt: float = TILT
) -> Spec:
    """A parallel projection with the same scale on all three axes. Angles are in degrees."""
    low, high = (ends[:3] for ends in cloud.extent)
    half = 0.53 * np.maximum(high - low, 0.05 * (high - low).max() or 1)
    centred = "[" + ", ".join(f"datum.scores[{i}] - middle[{i}]" for i in range(3)) + "]"
    position = [*calculations(at=centred), *_on_screen("at"), *calculations(depth=_along("near", "at"))]
    points = point_layer(cloud, colour, shape, position, {cloud.names[i]: f"datum.scores[{i}]" for i in range(3)})
    points["mark"] |= at("x", "y")
    points["encoding"]["order"] = {"field": "depth", "type": "quantitative"}
    params = parameters(turn=turn, tilt=tilt, middle=significant((low + high) / 2), half=significant(half))
    params += derived(**_DERIVED)
    layers = [_far_walls(half), points, _titles(cloud)]
    spec = chart(layers, 600, 380, datasets={"points": cloud.points}, params=params)
    return movable(spec, "box")


def space_explorer(cloud: Cloud, caption: str, colour: str | None) -> Figure:
    sliders = [
        Setting("range", "turn", phrase("control_turn", cloud.lang), TURN, (-180, 180)),
        Setting("range", "tilt", phrase("control_tilt", cloud.lang), TILT, (0, 80)),
    ]
    controls: list[Choice | Setting] = [*label_choices(cloud, colour), *sliders]
    return Figure.varying(lambda **chosen: space_chart(cloud, **chosen), controls, caption)


def _along(direction: str, field: str) -> str:
    return "(" + " + ".join(f"{direction}[{i}] * datum.{field}[{i}]" for i in range(3)) + ")"


def _on_screen(field: str, suffix: str = "") -> list[Spec]:
    x, y = f"width / 2 + pixels * {_along('right', field)}", f"height / 2 - pixels * {_along('up', field)}"
    return calculations(**{f"x{suffix}": x, f"y{suffix}": y})


def _far_walls(half: np.ndarray) -> Spec:
    lines = []
    for wall, side, turn, step in product(range(3), (-1, 1), (1, 2), np.linspace(-1, 1, WALL_LINES)):
        along, across = (wall + turn) % 3, (wall - turn) % 3
        ends = np.empty((2, 3))
        ends[:, wall], ends[:, across], ends[:, along] = side, step, (-1, 1)
        start, end = map(significant, ends * half)
        lines.append({"wall": wall, "side": side, "start": start, "end": end, "edge": bool(abs(step) == 1)})
    far = {"filter": "datum.side == (near[datum.wall] >= 0 ? -1 : 1)"}
    stroke = {"expr": f"datum.edge ? '{GREY}' : '#E8EBEE'"}
    return {
        "data": {"values": sorted(lines, key=lambda line: bool(line["edge"]))},
        "transform": [far, *_on_screen("start"), *_on_screen("end", "2")],
        "mark": {"type": "rule", "color": stroke},
        "encoding": segments(),
    }


def _titles(cloud: Cloud) -> Spec:
    """The first two lie along the near edges of the floor, and the third along the left edge."""
    place = (
        "datum.i == 0 ? [0, (near[1] >= 0 ? 1 : -1) * half[1], -half[2]]"
        " : datum.i == 1 ? [(near[0] >= 0 ? 1 : -1) * half[0], 0, -half[2]]"
        " : [(right[0] >= 0 ? -1 : 1) * half[0], (right[1] >= 0 ? -1 : 1) * half[1], 0]"
    )
    angle = "datum.i == 2 ? -90 : -atan(up[datum.i] / (right[datum.i] || 1e-9)) * 180 / PI"
    mark = {"type": "text", **at("x", "y"), "text": {"expr": "datum.title"}, "fontSize": 13, "angle": {"expr": angle}}
    return {
        "data": {"values": [{"i": i, "title": cloud.title(i)} for i in range(3)]},
        "transform": [*calculations(at=place), *_on_screen("at")],
        "mark": {**mark, "dy": {"expr": "datum.i == 2 ? -14 : 16"}},
    }
