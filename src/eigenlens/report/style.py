"""The look that all charts share, and the pieces they are assembled from."""

import json
import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

Spec = dict[str, Any]  # a piece of Vega-Lite, which the chart functions edit in place
Size = tuple[int, int]  # width and height in pixels

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#222222", "#D9C927")
# For further levels: each is the colour farthest, in Oklab, from all before it and from grey.
FURTHER_COLOURS = (
    "#880077", "#665500", "#1122AA", "#00DD99", "#8877FF", "#AA0000", "#FF99FF", "#444466",
    "#AA44BB", "#886677", "#6633BB", "#998800", "#CC3366", "#007700", "#FF9999", "#55BB11",
    "#771133", "#7788BB", "#FF5566", "#337766", "#66DDEE", "#005533", "#BB99EE", "#99BB77",
    "#0088FF", "#AA8877", "#551188", "#22BBAA", "#DD66DD", "#009900", "#995522", "#FF7722",
)  # fmt: skip
SHAPES = ("circle", "triangle-up", "square", "diamond", "cross", "triangle-down", "triangle-left", "triangle-right")
BLUE, RED = PALETTE[0], PALETTE[5]
INK, MUTED, GREY, FAINT = "#24292F", "#6E7781", "#B4B9BF", "#D0D7DE"
CHINESE_FONTS = "PingFang SC, Microsoft YaHei, Noto Sans CJK SC"
FONT = f"Helvetica, Arial, Liberation Sans, {CHINESE_FONTS}, sans-serif"
FONT_SIZE = 12
LONGEST_NAME = 190  # pixels
LEAST_CELL = 27  # pixels across a cell of a heatmap, for its figures to stay apart
DASH = [5, 4]

_TEXT = {"labelFontSize": FONT_SIZE, "titleFontSize": FONT_SIZE + 1, "labelColor": INK, "titleColor": INK}
_CONFIG: Spec = {
    "font": FONT,
    "aria": False,  # Vega-Lite would paste titles into expressions without escaping them
    "view": {"stroke": None},
    "axis": {**_TEXT, "titleFontWeight": "normal", "titlePadding": 8, "grid": False, "domainColor": MUTED},
    "axisQuantitative": {
        "tickCount": 6,
        "labelFlush": False,
        "labelOverlap": "greedy",
        "labelSeparation": 4,
        "labelExpr": "datum.value && (abs(datum.value) < 1e-4 || abs(datum.value) >= 1e7)"
        " ? format(datum.value, '.3~e') : datum.label",
    },
    "legend": {**_TEXT, "labelLimit": 200, "titleLimit": 200, "symbolLimit": 0, "symbolOpacity": 1},
    "title": {"fontSize": FONT_SIZE + 2, "color": INK},
    "text": {"fontSize": FONT_SIZE, "color": INK},
}


def chart(
    layers: Sequence[Spec],
    width: int,
    height: int,
    *,
    narrow: Size | None = None,
    legends_below: bool = False,
    **extra: object,
) -> Spec:
    """A whole chart. It takes the width of the page, unless it has a `narrow` size: then it has only the two."""
    return {
        "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
        "width": width,
        "height": height,
        "background": "white",
        "layer": [{"encoding": {}, **layer} for layer in layers],
        "config": {**_CONFIG, "legend": {**_CONFIG["legend"], "orient": "bottom"}} if legends_below else _CONFIG,
        "usermeta": {"narrow": narrow and list(narrow)},
        **extra,
    }


def movable(spec: Spec, motion: Literal["plane", "box"]) -> Spec:
    """The chart, which the page lets the reader pan and zoom as a plane, or turn as a box."""
    return spec | {"usermeta": {**spec["usermeta"], "motion": motion}}


def no_narrower(spec: Spec, least_width: int) -> Spec:
    """The chart, which the page scrolls rather than squeeze below this width."""
    return spec | {"usermeta": {**spec["usermeta"], "least_width": least_width}}


def legends_lowered(spec: Spec, offset: str) -> Spec:
    """The chart, with as many pixels above its legends as the expression gives."""
    config = spec["config"]
    return spec | {"config": {**config, "legend": {**config["legend"], "offset": {"expr": offset}}}}


def significant(values: ArrayLike, digits: int = 6) -> list[float | None]:
    """A vector as short JSON numbers, with None where it is not finite."""
    numbers = np.asarray(values, np.float64).tolist()
    return [float(f"{number:.{digits}g}") if math.isfinite(number) else None for number in numbers]


def records(**columns: Iterable[object]) -> list[Spec]:
    """One dict a row. Arrays of floats are shortened."""
    lists = [_json_ready(column) for column in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def inline(**columns: Iterable[object]) -> Spec:
    return {"values": records(**columns)}


def _json_ready(column: Iterable[object]) -> Iterable[object]:
    if not isinstance(column, np.ndarray):
        return column
    return significant(column) if column.dtype.kind == "f" else column.tolist()


def quantity(field: str, title: str | None = None, **extra: object) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, **extra}


def category(field: str, title: str | None, domain: Sequence[str], range_: Sequence[object], **extra: object) -> Spec:
    """A channel that maps names to the entries of `range_`, going round again if it runs out."""
    scale = {"domain": list(domain), "range": [range_[i % len(range_)] for i in range(len(domain))]}
    return {"field": field, "type": "nominal", "title": title, "scale": scale, **extra}


def named_bands(field: str, names: str, **axis: object) -> Spec:
    """Bands numbered from 0 and labelled from the parameter `names`, so that equal names stay apart."""
    labels = {"labelExpr": f"{names}[datum.value]", "labelLimit": LONGEST_NAME, "ticks": False, "domain": False}
    return {"field": field, "type": "ordinal", "title": None, "axis": {**labels, "labelPadding": 6, **axis}}


def parameters(**values: object) -> list[Spec]:
    return [{"name": name, "value": value} for name, value in values.items()]


def derived(**expressions: str) -> list[Spec]:
    """Parameters that follow from others."""
    return [{"name": name, "expr": expression} for name, expression in expressions.items()]


def calculations(**expressions: str) -> list[Spec]:
    return [{"calculate": expression, "as": name} for name, expression in expressions.items()]


def tooltip(rows: Mapping[str, str]) -> Spec:
    """Hover text from headings and expressions. The colon keeps `image` or `constructor` from meaning anything."""
    return {"expr": "{" + ", ".join(f"{json.dumps(name + ':')}: {value}" for name, value in rows.items()) + "}"}


def guide(channel: str, value: float, label: str = "", *, colour: str = MUTED, beside: bool = False) -> list[Spec]:
    """A dashed line across the chart at `value` of the channel "x" or "y". `beside` labels it in the margin."""
    placed = {
        "data": {"values": [{"at": float(value)}]},
        "encoding": {channel: {"field": "at", "type": "quantitative"}},
    }
    line = {**placed, "mark": {"type": "rule", "strokeDash": DASH, "color": colour, "clip": True}}
    if not label:
        return [line]
    where = {"y": 0, "dy": -13} if channel == "x" else {"x": "width", "align": "right", "dy": -8}
    if beside and channel == "y":
        where = {"x": "width", "align": "left", "dx": 5}
    return [line, {**placed, "mark": {"type": "text", "text": label, "color": colour, **where}}]


def cell_figures(field: str) -> Spec:
    """A heatmap's number, which loses its leading zero in a narrow cell."""
    figures = f"replace(format(datum.{field}, '.2f'), bandwidth('x') < 36 ? '0.' : '.', '.')"
    return {"expr": f"isValid(datum.{field}) ? {figures} : ''"}


def zero_lines() -> list[Spec]:
    return [*guide("x", 0, colour=FAINT), *guide("y", 0, colour=FAINT)]


def text_width(text: str) -> float:
    """A generous estimate in pixels, as the reader's font is not known."""
    return FONT_SIZE * sum(map(_ems, text))


def shortened(name: str, longest: float = LONGEST_NAME) -> str:
    """Cut in the middle, since long names often differ only at the end."""
    if text_width(name) <= longest:
        return name
    forms = (f"{name[:kept]}…{name[-kept:]}" for kept in range(min(len(name) // 2, 20), 0, -1))
    return next(form for form in forms if text_width(form) <= longest)


def _ems(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF" or character in "MWmw@%":
        return 1.0
    return 0.74 if character.isupper() else 0.36 if character in "fijlrt.,:;/()[] " else 0.6
