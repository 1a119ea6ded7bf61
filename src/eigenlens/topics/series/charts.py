"""Scores over time, control charts, and the contributions to an alarm."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.prepare.timeline.clocks import Scale
from eigenlens.prepare.timeline.dates import DAY, HOUR, MINUTE
from eigenlens.report import style
from eigenlens.report.charts.basic import bar_chart
from eigenlens.report.part import Say
from eigenlens.report.style import BLUE, FAINT, INK, PALETTE, RED, Spec
from eigenlens.topics.series.tracks import Track

WIDTH, HEIGHT = 680, 190
MOST_DOTS, MOST_STRONG_POINTS = 80, 1000
MOST_BARS = 12
STRETCHED = 10  # a chart that runs this many times past its limit is drawn on a log scale
DEPTH = 100  # and then reaches this many times below the limit
# The form of a date on an axis that spans at least so many seconds. Numbers read the same in every language.
_DATE_FORMS = (
    (5 * 365 * DAY, "%Y"),
    (150 * DAY, "%Y-%m"),
    (5 * DAY, "%Y-%m-%d"),
    (5 * MINUTE, "%m-%d %H:%M"),
    (5, "%H:%M:%S"),
    (0, "%M:%S.%L"),
)
_UNIT_COLOURS = tuple(colour for colour in PALETTE if colour != RED)  # which marks the alarms


class Axis(NamedTuple):
    """What the charts of one analysis share."""

    time: Sequence[str]  # the names of the columns
    scale: Scale
    units: Sequence[str]
    lines: Mapping[int, str]  # the name of each unit that is drawn


def scores_chart(track: Track, title: str, axis: Axis, say: Say) -> Spec:
    y = style.quantity("y", title, axis={"tickCount": 4, "minExtent": 40})
    layers = [*style.guide("y", 0, colour=FAINT), *_lines(track, _time(track, axis, say), y, title, axis, say)]
    return style.chart(layers, WIDTH, HEIGHT, legends_below=True)


def control_chart(line: Track, alarms: Track, limit: float, title: str, label: str, axis: Axis, say: Say) -> Spec:
    """`label` is the limit's."""
    top = float(max(line.values.max(), alarms.values.max(initial=0), limit)) or 1
    scale: Spec = {"domain": [0, 1.08 * top], "nice": False}
    ticks: Spec = {"tickCount": 4}
    shown = title
    if top > STRETCHED * limit > 0:
        bottom = max(limit / DEPTH, min(float(line.values.min()), limit / 2))
        scale = {"type": "log", "domain": [bottom, 1.5 * top], "nice": False, "clamp": True}
        powers = np.arange(np.ceil(np.log10(bottom)), np.log10(1.5 * top))
        ticks = {"values": (10 ** powers[:: len(powers) // 6 + 1]).tolist(), "format": ",~g"}
        shown = say("series_log_scale", title=title)
    x, y = _time(line, axis, say), style.quantity("y", shown, scale=scale, axis={**ticks, "minExtent": 40})
    size = 50 if len(alarms.ids) <= MOST_DOTS else 20
    marks = {
        "data": _data(alarms, axis),
        "mark": {"type": "point", "shape": "triangle-up", "filled": True, "color": RED, "size": size, "opacity": 1}
        | {"tooltip": _hover(title, say)},
        "encoding": {"x": x, "y": y},
    }
    layers = [*_lines(line, x, y, title, axis, say), *style.guide("y", limit, label, colour=INK, beside=True), marks]
    return style.chart(layers if len(alarms.ids) else layers[:-1], WIDTH, HEIGHT, legends_below=True)


def contributions_chart(names: Sequence[str], parts: Array, title: str, say: Say) -> Spec:
    """The largest shares, and the rest as one bar, so that they add up to the whole."""
    shares, order = parts / (parts.sum() or 1), np.argsort(-parts, kind="stable")
    largest = order if len(order) <= MOST_BARS else order[: MOST_BARS - 1]
    shown, values = [names[at] for at in largest], shares[largest].tolist()
    if len(rest := order[len(largest) :]):
        shown, values = [*shown, say("series_other_features", count=len(rest))], [*values, shares[rest].sum()]
    return bar_chart(shown, values, title, ".1%")


def _lines(track: Track, x: Spec, y: Spec, title: str, axis: Axis, say: Say) -> list[Spec]:
    """A line for each unit, and dots that tell their samples when the pointer is on them."""
    is_short, is_crowded = len(track.ids) <= MOST_DOTS, len(axis.lines) > len(_UNIT_COLOURS)
    encoding = {"x": x, "y": y, "detail": {"field": "unit"}}
    if axis.units and not is_crowded:
        names = list(axis.lines.values())
        encoding["color"] = style.category("unit", ", ".join(axis.units), names, _UNIT_COLOURS, legend={"columns": 7})
    width = 1.6 if is_short else 1
    line = {"type": "line", "color": BLUE, "strokeWidth": width, "strokeJoin": "round"}
    dots = {"type": "circle", "color": BLUE, "size": 24, "opacity": int(is_short), "tooltip": _hover(title, say)}
    is_faint = is_crowded or len(track.ids) > MOST_STRONG_POINTS  # so that the limit and the alarms show on it
    inner = [{"mark": line | {"opacity": 0.45 if is_faint else 1}}, {"mark": dots}]
    return [{"data": _data(track, axis), "encoding": encoding, "layer": inner}]


def _data(track: Track, axis: Axis) -> Spec:
    columns = {"x": _on_axis(track.times, axis).tolist(), "y": style.significant(track.values, 4), "id": track.ids}
    if axis.units:
        columns["unit"] = [axis.lines.get(unit, "") for unit in track.units.tolist()]
    return style.inline(**columns)


def _on_axis(times: Array, axis: Axis) -> Array:
    if axis.scale == "calendar":
        return (1000 * times).round().astype(np.int64)
    return (times / HOUR).round(7) if axis.scale == "duration" else times


def _time(track: Track, axis: Axis, say: Say) -> Spec:
    is_unnamed, span = list(axis.time) == ["id"], float(np.ptp(track.times))
    title = say("series_time") if is_unnamed else say("list_separator").join(axis.time)
    if axis.scale == "calendar":
        form = next(form for least, form in _DATE_FORMS if span >= least) if span else "%Y-%m-%d %H:%M"
        labels = {"format": form, "tickCount": 6, "labelOverlap": "greedy", "labelSeparation": 8, "labelFlush": False}
        return {
            "field": "x",
            "type": "temporal",
            "title": title,
            "scale": {"type": "utc", "padding": 8},
            "axis": labels,
        }
    ticks = {"format": "d", "tickMinStep": 1} if axis.scale == "year" else {}
    title = say("series_in_hours", title=title) if axis.scale == "duration" else title
    return style.quantity("x", title, scale={"zero": False, "nice": False, "padding": 8}, axis=ticks)


def _hover(title: str, say: Say) -> Spec:
    return style.tooltip({say("overview_sample"): "datum.id", title: "datum.y"})
