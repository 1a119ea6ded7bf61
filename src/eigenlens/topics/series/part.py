"""The samples over time: their scores, their control charts, and what each alarm is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenlens.analysis.parts.base import OwnPart, View
from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding, Level
from eigenlens.io.cells import clean_text
from eigenlens.report.controls import Choice
from eigenlens.report.page import Block, Figure, Findings, Grid, Section, Text
from eigenlens.report.style import Spec
from eigenlens.topics.series.alarms import Statistic
from eigenlens.topics.series.charts import Axis, contributions_chart, control_chart, scores_chart
from eigenlens.topics.series.contributions import NAMES, lines_of
from eigenlens.topics.series.tracks import Track

SYMBOLS: dict[Statistic, str] = {"t2": "T²", "spe": "SPE"}
SHOWN_COMPONENTS, NAMED_FEATURES = 3, 3


class ControlChart(NamedTuple):
    line: Track
    alarms: Track
    limit: float
    n_beyond: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Alarm:
    """One sample beyond a limit, or several in a row. The samples are given by their ids."""

    statistic: Statistic
    first: str
    last: str
    peak: str
    length: int
    value: float  # at the peak
    contributions: Array  # of each feature to that value

    def leading(self, names: Sequence[str]) -> list[tuple[str, float]]:
        """The features that contribute most, with their shares."""
        shares = self.contributions / (self.contributions.sum() or 1)
        return [(names[at], float(shares[at])) for at in np.argsort(-shares, kind="stable")[:NAMED_FEATURES]]

    def finding(self, names: Sequence[str], level: Level) -> Finding:
        feature, share = self.leading(names)[0]
        when = {"first": self.first, "last": self.last, "count": self.length}
        params = {"statistic": SYMBOLS[self.statistic], **when, "feature": feature, "share": share}
        return Finding("series_alarm", params, level)


@dataclass(frozen=True, eq=False, kw_only=True)
class UnchartedPart(OwnPart):
    """Only says why a series has no charts."""

    name = "series"

    def terminal(self, view: View) -> list[Section]:
        return [Section(view("series_title"), [Findings(self.findings, view.lang)])]


@dataclass(frozen=True, eq=False, kw_only=True)
class SeriesPart(OwnPart):
    """The limits are those of the outliers: the training samples' own, or for a projection the model's for new ones."""

    name = "series"
    follows = "outliers"
    leads = False

    axis: Axis
    n_samples: int  # that have a time
    n_series: int
    first: str  # the ids of the earliest and the latest
    last: str
    scores: tuple[Track, ...]  # of the leading components
    controls: Mapping[Statistic, ControlChart]  # those that have a limit
    confidence: float
    alarms: tuple[Alarm, ...]  # the heaviest few, heaviest first

    def json(self, view: View) -> dict[str, object]:
        alarms = [
            {
                "statistic": NAMES[alarm.statistic],
                **{key: getattr(alarm, key) for key in ("first", "last", "length", "peak", "value")},
                "shares": dict(alarm.leading(view.features)),
            }
            for alarm in self.alarms
        ]
        content = {"time": self.axis.time, "units": self.axis.units, "n_series": self.n_series}
        beyond = {NAMES[statistic]: chart.n_beyond for statistic, chart in self.controls.items()}
        return {"series": {**content, "first": self.first, "last": self.last, "beyond": beyond, "alarms": alarms}}

    def sections(self, view: View) -> list[Section]:
        blocks: list[Block] = [Text(view.joined([self._on_span(view), *self._on_drawing(view)]))]
        for at in range(self._n_shown(view)):
            caption = view("series_caption_scores", component=f"{view.prefix}{at + 1}")
            blocks.append(Figure(self.over_time(view, at), caption))
        if not self.controls:
            return [Section(view("series_title"), blocks)]
        limits = view("series_limits_of_model" if view.is_projection else "series_limits")
        monitoring: list[Block] = [Text(view.joined([self._on_alarms(view), limits]))]
        monitoring += [Figure(self.control(view, each), view(f"series_caption_{each}")) for each in self.controls]
        if self.alarms:
            monitoring += [self._alarm_grid(view), self._alarm_figure(view)]
        return [Section(view("series_title"), blocks), Section(view("series_control_charts"), monitoring)]

    def terminal(self, view: View) -> list[Section]:
        if not self.controls:
            return []
        unsaid = [finding for finding in self.findings if finding.level != "note" and finding not in view.headlines]
        said = [finding.message(view.lang) for finding in unsaid]
        return [Section(view("series_control_charts"), [Text(view.joined([self._on_alarms(view), *said]))])]

    def charts(self, view: View) -> dict[str, Spec]:
        charts = {f"series_{view.prefix}{at + 1}": self.over_time(view, at) for at in range(self._n_shown(view))}
        charts |= {f"control_{statistic}": self.control(view, statistic) for statistic in self.controls}
        return charts | ({"alarm_contributions": self.contributions(view)} if self.alarms else {})

    def paper(self, view: View) -> list[str]:
        return [view("series_paper", time=self.axis.time)] if self.controls else []

    def over_time(self, view: View, component: int) -> Spec:
        """The scores on one component, counted from 0."""
        if not 0 <= component < len(self.scores):
            raise InputError(f"There is no component {component + 1} to draw. Give one from 1 to {len(self.scores)}.")
        return scores_chart(self.scores[component], f"{view.prefix}{component + 1}", self.axis, view)

    def control(self, view: View, statistic: Statistic) -> Spec:
        if statistic not in self.controls:
            raise InputError(f"This chart cannot be drawn, as the analysis has no limit for {SYMBOLS[statistic]}.")
        line, alarms, limit, _ = self.controls[statistic]
        label = view("chart_limit", percent=100 * self.confidence)
        return control_chart(line, alarms, limit, SYMBOLS[statistic], label, self.axis, view)

    def contributions(self, view: View, sample: str | None = None, statistic: Statistic | None = None) -> Spec:
        """To the heaviest alarm, or to that of any sample beyond a limit."""
        for alarm in self.alarms:
            if sample in (None, alarm.peak) and statistic in (None, alarm.statistic):
                return self._bars(view, alarm.peak, alarm.statistic, alarm.contributions)
        if sample is not None and (table := self.row_tables.get("alarm_contributions")):
            for own, parts in lines_of(table, clean_text(sample)):
                if statistic in (None, own):
                    return self._bars(view, sample, own, parts)
        which, limit = f"sample {sample} is not" if sample else "no sample is", SYMBOLS[statistic] if statistic else ""
        raise InputError(f"There is no alarm to draw, as {which} beyond {f'the {limit}' if limit else 'a'} limit.")

    def _bars(self, view: View, sample: str, statistic: Statistic, parts: Array) -> Spec:
        title = view("series_share_of", statistic=SYMBOLS[statistic], sample=sample)
        return contributions_chart(view.display_names or view.features, parts, title, view)

    def _n_shown(self, view: View) -> int:
        return min(len(self.scores), max(view.n_components, 1), SHOWN_COMPONENTS)

    def _on_span(self, view: View) -> str:
        if self.axis.units:
            return view("series_span_of_panel", count=self.n_series, units=self.axis.units, time=self.axis.time)
        return view("series_span", count=self.n_samples, first=self.first, last=self.last)

    def _on_drawing(self, view: View) -> list[str]:
        if len(self.axis.lines) < self.n_series:
            return [view("series_some_lines", count=len(self.axis.lines))]
        return [view("series_thinned")] if len(self.scores[0].ids) < self.n_samples else []

    def _on_alarms(self, view: View) -> str:
        counts = {statistic: chart.n_beyond for statistic, chart in self.controls.items()}
        expected = self.n_samples * (1 - self.confidence)
        expected = round(expected) if expected >= 1 else round(expected, 2)
        if len(counts) > 1:
            return view("series_beyond_both", expected=expected, **counts)
        ((statistic, count),) = counts.items()
        return view("series_beyond", statistic=SYMBOLS[statistic], n=count, expected=expected)

    def _alarm_grid(self, view: View) -> Grid:
        names, separator = view.display_names or view.features, view("list_separator")
        header = [view(f"series_column_{name}") for name in ("first", "length", "statistic", "peak", "features")]
        rows = [
            (
                alarm.first,
                alarm.length,
                SYMBOLS[alarm.statistic],
                alarm.value,
                separator.join(
                    view("series_feature_share", name=name, share=share) for name, share in alarm.leading(names)
                ),
            )
            for alarm in self.alarms
        ]
        return Grid(header, rows, view("series_caption_alarms"), remarks=True)

    def _alarm_figure(self, view: View) -> Figure:
        def build(alarm: Alarm) -> Spec:
            return self._bars(view, alarm.peak, alarm.statistic, alarm.contributions)

        options = [(f"{SYMBOLS[alarm.statistic]} {alarm.peak}", alarm) for alarm in self.alarms]
        menu = Choice("alarm", view("series_alarm_menu"), options)
        return Figure.varying(build, [menu], view("series_caption_contributions"))
