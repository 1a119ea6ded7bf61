"""From a finished analysis and its samples' times to what the control charts show."""

from collections.abc import Iterable, Sequence
from math import isfinite, log

import numpy as np

from eigenlens.analysis.measuring import Measured
from eigenlens.analysis.parts.base import OwnPart
from eigenlens.analysis.topic import Finished
from eigenlens.arrays import Array
from eigenlens.findings import Finding, Level
from eigenlens.io.cells import clean_text
from eigenlens.model import Decomposition
from eigenlens.prepare.timeline.order import Timeline
from eigenlens.topics.series.alarms import Control, Run, heaviest_runs
from eigenlens.topics.series.charts import Axis
from eigenlens.topics.series.contributions import contributions, contributions_table, pick
from eigenlens.topics.series.dating import BYTES_PER_SAMPLE, Dating
from eigenlens.topics.series.part import Alarm, ControlChart, SeriesPart, UnchartedPart
from eigenlens.topics.series.tracks import Track, drawn_series, marked_alarms, on_lines

MOST_COMPONENTS, MOST_ALARMS = 6, 10
# Among n samples, chance takes a chi-square of one degree past its 99% limit by less than this times ln(n) limits.
BY_CHANCE = 1 / 3


def monitor(finished: Finished, dating: Dating) -> OwnPart:
    measured, timeline = finished.measured, dating.of_all
    if timeline is None:
        megabytes = measured.count * BYTES_PER_SAMPLE // 10**6 + 1
        return UnchartedPart(findings=(Finding("series_too_long", {"megabytes": megabytes}),))
    controls, series, order = _controls(finished), drawn_series(timeline), timeline.order
    runs = [run for control in controls for run in heaviest_runs(control, timeline, MOST_ALARMS)]
    runs = sorted(runs, key=lambda run: -run.weight)[:MOST_ALARMS]
    ends = order[[timeline.times[order].argmin(), timeline.times[order].argmax()]]

    scores = [(values[rows], rows) for values in _scores(measured) for rows in [on_lines(values, series)]]
    lines = [on_lines(control.values, series) for control in controls]
    marks = [marked_alarms(control.values, control.limit, timeline.times) for control in controls]
    in_runs = np.array([row for run in runs for row in (run.first, run.last, run.peak)], np.intp)
    ids = _ids_at(measured, [ends, in_runs, *lines, *marks, *(rows for _, rows in scores)])

    def track(values: Array, rows: Array) -> Track:
        return Track(timeline.times[rows], values, timeline.units[rows], [ids[row] for row in rows.tolist()])

    charts = {
        control.statistic: ControlChart(
            line=track(control.values[line], line),
            alarms=track(control.values[marked], marked),
            limit=control.limit,
            n_beyond=int(np.count_nonzero(control.values > control.limit)),
        )
        for control, line, marked in zip(controls, lines, marks, strict=True)
    }
    alarms = _alarms(finished, runs, controls, ids)
    tables = {}
    if controls:
        tables["alarm_contributions"] = contributions_table(_kept(finished), finished.prepared.rows, controls)
    outliers, sample, findings = finished.summary.outliers, finished.prepared.rows.sample, []
    if alarms:
        level: Level = "result" if runs[0].weight > BY_CHANCE * log(len(order)) else "note"
        findings.append(alarms[0].finding(sample.display_names or sample.feature_names, level))
    if undated := measured.count - len(order):
        findings.append(Finding("series_undated", {"count": undated}))
    return SeriesPart(
        axis=Axis(dating.time, dating.scale, dating.units, _drawn_names(timeline, series)),
        n_samples=len(order),
        n_series=int(np.count_nonzero(timeline.starts)),
        first=ids[int(ends[0])],
        last=ids[int(ends[1])],
        scores=tuple(track(values, rows) for values, rows in scores),
        controls=charts,
        confidence=outliers.confidence if outliers else 0,
        alarms=alarms,
        findings=tuple(findings),
        row_tables=tables,
    )


def _controls(finished: Finished) -> list[Control]:
    """Those that have a limit: the training samples' own for a fit, and the model's for new samples."""
    outliers, distances = finished.summary.outliers, finished.measured.distances
    if outliers is None or distances is None:
        return []
    both = Control("t2", distances.t2, outliers.t2_limit), Control("spe", distances.spe, outliers.spe_limit)
    return [control for control in both if isfinite(control.limit)]


def _kept(finished: Finished) -> Decomposition:
    model = finished.model
    assert model.limits is not None
    return model.principal_axes.truncate(model.limits.n_components)


def _alarms(
    finished: Finished, runs: Sequence[Run], controls: Sequence[Control], ids: dict[int, str]
) -> tuple[Alarm, ...]:
    """Each run, with the contributions at its peak."""
    by_statistic = {control.statistic: control for control in controls}
    peaks, parts = np.unique(np.array([run.peak for run in runs], np.intp)), {}
    for picked in pick(finished.prepared.rows, peaks):
        for control in controls:
            for row, own in zip(picked.positions, contributions(_kept(finished), picked, control), strict=True):
                parts[control.statistic, int(row)] = own
    return tuple(
        Alarm(
            statistic=run.statistic,
            first=ids[run.first],
            last=ids[run.last],
            peak=ids[run.peak],
            length=run.length,
            value=float(by_statistic[run.statistic].values[run.peak]),
            contributions=parts[run.statistic, run.peak],
        )
        for run in runs
    )


def _scores(measured: Measured) -> Array:
    """Every sample's, with a row for each of the leading components."""
    return np.concatenate([block.scores[:, :MOST_COMPONENTS] for block in measured.blocks]).T


def _ids_at(measured: Measured, wanted: Iterable[Array]) -> dict[int, str]:
    positions, ids = np.unique(np.concatenate(list(wanted))), dict[int, str]()
    for block in measured.blocks:
        low, high = np.searchsorted(positions, [block.rows.start, block.rows.stop])
        ids |= {row: clean_text(block.ids[row - block.rows.start]) for row in positions[low:high].tolist()}
    return ids


def _drawn_names(timeline: Timeline, series: Sequence[Array]) -> dict[int, str]:
    units = [int(timeline.units[rows[0]]) for rows in series]
    return {unit: timeline.unit_names[unit] for unit in units}
