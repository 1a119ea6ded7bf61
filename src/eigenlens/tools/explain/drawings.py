"""The steps of the derivation, drawn. Those in the plane of the data need a table of two columns."""

import numpy as np

from eigenlens.arrays import Array
from eigenlens.report import style
from eigenlens.report.charts.arrows import NARROW, SIDE, Frame
from eigenlens.report.charts.basic import bar_chart
from eigenlens.report.controls import Setting
from eigenlens.report.page import Figure
from eigenlens.report.part import Say
from eigenlens.report.style import BLUE, GREY, INK, RED, Spec
from eigenlens.tools.explain.derivation import Derivation

MOST_BARS = 10
# The rectangles overlap, so the more there are, the fainter each is.
TOTAL_OPACITY, MOST_OPACITY = 6, 0.15


class Drawings:
    """All on one scale, so that the eye can follow a point from step to step."""

    def __init__(self, derivation: Derivation, centred: Array, say: Say) -> None:
        self._derivation, self._model, self._centred, self._say = derivation, derivation.model, centred, say
        reach = 1.2 * max(np.hypot(*centred.T).max(), self._model.spreads[0])
        self._frame = Frame(np.zeros(2), reach)
        self._titles = [self._say("explain_centred_axis", name=name) for name in derivation.features]

    def data(self) -> Figure:
        rows, mean = self._model.standardiser.undo(self._centred), self._model.mean
        frame = Frame(mean, 1.2 * np.hypot(*(rows - mean).T).max())
        centre = {"type": "point", "shape": "cross", "size": 140, "color": RED, "filled": True}
        layers = [_points(rows, frame.axes(*self._derivation.features)), _placed(mean[None], centre)]
        return self._figure(layers, "data")

    def centring(self) -> Figure:
        return self._figure(self._plane(), "centring")

    def covariance(self) -> Figure:
        colour = {"expr": f"datum.x * datum.y < 0 ? '{RED}' : '{BLUE}'"}
        opacity = min(TOTAL_OPACITY / len(self._centred), MOST_OPACITY)
        areas = _placed(self._centred, {"type": "rect", "color": colour, "opacity": opacity})
        areas["encoding"] |= {"x2": {"datum": 0}, "y2": {"datum": 0}}
        return self._figure([areas, *self._plane()], "covariance")

    def turning(self) -> Figure:
        """The variance along the line is v'Cv, from the whole table's covariance even where few rows are drawn."""
        covariance = self._derivation.covariance
        params = style.parameters(angle=0, C=covariance.tolist(), total=float(np.trace(covariance))) + style.derived(
            v="[cos(angle * PI / 180), sin(angle * PI / 180)]",
            along="clamp(C[0][0] * v[0] * v[0] + 2 * C[0][1] * v[0] * v[1] + C[1][1] * v[1] * v[1], 0, total)",
        )
        layers = [*self._projection(), *self._plane(), *self._gauge()]
        slider = Setting("range", "angle", self._say("explain_turn"), 0, (-90, 90))
        spec = style.chart(layers, SIDE, SIDE, narrow=NARROW, params=params)
        best = np.degrees(np.arctan2(*self._model.axes[0][::-1]))
        return Figure.varying(lambda: spec, [slider], self._say("explain_figure_turning", angle=(best + 90) % 180 - 90))

    def eigenvectors(self) -> Figure:
        tips = self._model.axes * self._model.spreads[:, None]
        tips = tips[self._model.spreads > 0]
        names = self._frame.names(["v₁", "v₂"][: len(tips)], tips)
        return self._figure([*self._plane(), *self._frame.arrows(tips, RED), *names], "eigenvectors")

    def projection(self) -> Figure:
        params = style.parameters(v=self._model.axes[0].tolist())
        return self._figure([*self._projection(), *self._plane()], "projection", params=params)

    def _plane(self) -> list[Spec]:
        return [*style.zero_lines(), _points(self._centred, self._frame.axes(*self._titles))]

    def _projection(self) -> list[Spec]:
        """The line along the parameter v, and each row's way to it."""
        feet = style.calculations(t="datum.x * v[0] + datum.y * v[1]", x2="datum.t * v[0]", y2="datum.t * v[1]")
        ends = style.calculations(x="datum.x * v[0]", y="datum.y * v[1]", x2="-datum.x", y2="-datum.y")
        line = _placed(np.full((1, 2), 2 * self._frame.reach), {"type": "rule", "color": GREY, "clip": True})
        drops = _placed(self._centred, {"type": "rule", "color": RED, "strokeWidth": 1.3})
        for layer, transform in ((line, ends), (drops, feet)):
            layer |= {"transform": transform}
            layer["encoding"] |= {"x2": {"field": "x2"}, "y2": {"field": "y2"}}
        shadows = _placed(self._centred, {"type": "circle", "color": BLUE, "size": 40, "opacity": 1})
        return [line, drops, shadows | {"transform": feet + style.calculations(x="datum.x2", y="datum.y2")}]

    def _gauge(self) -> list[Spec]:
        """One bar above the plane, split into variance and error."""
        one: Spec = {"values": [{}]}
        digits = ".4f" if 1e-2 <= self._model.total_variance < 1e10 else ".4e"
        split = {"expr": "width * along / total"}
        bar, text = {"type": "rect", "y": -22, "y2": -10}, {"type": "text", "y": -34, "fontSize": 13}
        readings = [
            f"'{self._say('explain_variance')} ' + format(along, '{digits}')",
            f"'{self._say('explain_error')} ' + format(total - along, '{digits}')",
            "format(angle, '.1f') + '°'",
        ]
        marks = [
            {**bar, "x": 0, "x2": split, "color": BLUE},
            {**bar, "x": split, "x2": "width", "color": RED},
            {**text, "x": 0, "align": "left", "color": BLUE, "text": {"expr": readings[0]}},
            {**text, "x": "width", "align": "right", "color": RED, "text": {"expr": readings[1]}},
            {**text, "x": "width", "y": 8, "align": "right", "text": {"expr": readings[2]}},
        ]
        return [{"data": one, "mark": mark} for mark in marks]

    def _figure(self, layers: list[Spec], name: str, **extra: list[Spec]) -> Figure:
        spec = style.chart(layers, SIDE, SIDE, narrow=NARROW, legends_below=False, **extra)
        return Figure(spec, self._say(f"explain_figure_{name}"), half=True)


def shares_figure(derivation: Derivation, say: Say) -> Figure:
    shares = derivation.variance_ratio[:MOST_BARS]
    spec = bar_chart([f"PC{i + 1}" for i in range(len(shares))], shares, say("chart_share"), ".1%")
    return Figure(spec, say("explain_figure_shares"))


def scores_figure(derivation: Derivation, say: Say) -> Figure:
    """For two columns it has the scale of the other drawings, since the scores are the same points, turned."""
    scores = derivation.drawn_scores
    frame = Frame(np.zeros(2), 1.2 * max(np.hypot(*scores.T).max(), derivation.model.spreads[0]))
    titles = [f"PC{i + 1} ({share:.1%})" for i, share in enumerate(derivation.variance_ratio[:2])]
    layers = [*style.zero_lines(), _points(scores, frame.axes(*titles))]
    spec = style.chart(layers, SIDE, SIDE, narrow=NARROW, legends_below=False)
    is_plane = derivation.plane is not None
    return Figure(spec, say("explain_figure_scores" if is_plane else "explain_figure_leading_scores"), half=True)


def _points(rows: Array, axes: Spec) -> Spec:
    mark = {"type": "circle", "color": INK, "size": 60 if len(rows) <= 50 else 20, "opacity": 0.85}
    return _placed(rows, mark) | {"encoding": axes}


def _placed(rows: Array, mark: Spec) -> Spec:
    encoding = {channel: {"field": channel, "type": "quantitative"} for channel in "xy"}
    return {"data": style.inline(x=rows[:, 0].tolist(), y=rows[:, 1].tolist()), "mark": mark, "encoding": encoding}
