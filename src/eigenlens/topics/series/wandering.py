"""Whether the features wander as random walks do, which gives a large first component though they share nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eigenlens.analysis.parts.base import OwnPart, View
from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.findings import Finding
from eigenlens.prepare.timeline.order import Timeline

FEWEST_SAMPLES, FEWEST_FEATURES = 30, 3
# A walk is still one when it is thinned, while a cycle or a stationary series loses its smoothness.
MOST_SAMPLES, MOST_FEATURES, MOST_UNITS = 200, 60, 10
# Roughness is the sum of squared steps over the variance: n times von Neumann's ratio. For a walk of any length its
# median is 8 and its 99th percentile 40. For AR(1) it is about 2n(1 - phi) + 6, and for independent rows 2n.
SMOOTH, TYPICALLY_SMOOTH = 50, 14.5
# Consecutive steps have a correlation of 0 in a walk, and of -0.5 in noise about a level, as in a sorted table.
LEAST_PERSISTENCE = -0.2
# Without times, steps that all go one way or trace a curve show a table that was sorted.
MOST_DRIFT, MOST_PERSISTENCE = 0.5, 0.4
CLIPPED = 3  # times the median step, so that a few jumps between groups count for little


@dataclass(frozen=True, eq=False, kw_only=True)
class WanderingPart(OwnPart):
    name = "wandering"

    share: float  # of the features that were judged
    roughness: float  # their geometric mean

    def json(self, view: View) -> dict[str, object]:
        return {"wandering": {"share": self.share, "roughness": self.roughness}}


def on_wandering(sample: Batch, timeline: Timeline | None, time: Sequence[str] = ()) -> WanderingPart | None:
    """In the order of the `time` columns, or else in that of the table. None unless most of the features wander."""
    width = len(sample.feature_names)
    if sample.is_sparse or len(sample) < FEWEST_SAMPLES or width < FEWEST_FEATURES:
        return None
    features = _evenly(width, MOST_FEATURES)
    is_timed = timeline is not None
    judged = [_smooth_features(_cells(sample, rows, features), is_timed=is_timed) for rows in _series(sample, timeline)]
    smooth = [feature for of_unit in judged for feature in of_unit]
    if len(smooth) < max(FEWEST_FEATURES, len(judged) * len(features) / 2):
        return None
    roughnesses, persistences = np.transpose(smooth)
    roughness, persistence = float(np.exp(np.log(roughnesses).mean())), persistences.mean()
    if roughness > TYPICALLY_SMOOTH or not LEAST_PERSISTENCE <= persistence <= (1 if is_timed else MOST_PERSISTENCE):
        return None
    finding = Finding("series_wander" if is_timed else "series_wander_in_file", {"time": list(time)}, "problem")
    return WanderingPart(findings=(finding,), share=len(smooth) / len(judged) / len(features), roughness=roughness)


def _series(sample: Batch, timeline: Timeline | None) -> list[Array]:
    """Some rows of each of a few series, in order. Most samples must be in series that are long enough to judge."""
    if timeline is None:
        return [_evenly(len(sample), MOST_SAMPLES)]
    long = [rows for rows in timeline.series() if len(rows) >= FEWEST_SAMPLES]
    if 2 * sum(map(len, long)) < len(sample):
        return []
    return [long[unit][_evenly(len(long[unit]), MOST_SAMPLES)] for unit in _evenly(len(long), MOST_UNITS)]


def _evenly(total: int, most: int) -> Array:
    return np.linspace(0, total - 1, min(total, most)).round().astype(np.intp)


def _cells(sample: Batch, rows: Array, features: Array) -> Array:
    """With NaN for those that were estimated, which would look like jumps."""
    cells = sample.values[np.ix_(rows, features)].astype(np.float64)
    if sample.estimated is not None:
        cells[sample.estimated[np.ix_(rows, features)]] = np.nan
    return cells


def _smooth_features(cells: Array, *, is_timed: bool) -> list[tuple[float, float]]:
    """The roughness and the persistence of each column that could be a walk."""
    smooth = []
    for column in cells.T:
        values = column[~np.isnan(column)]
        if len(values) < FEWEST_SAMPLES or not (extent := np.ptp(values)):
            continue
        values = (values - values[0]) / extent  # so that squares stay in range
        steps = np.diff(values)
        roughness = steps @ steps / values.var()
        if roughness > SMOOTH or not (usual := np.median(abs(steps))):
            continue
        steps = steps.clip(-CLIPPED * usual, CLIPPED * usual) / usual
        drift, spread = steps.mean(), steps.std()
        if is_timed or abs(drift) < MOST_DRIFT * spread:
            steps -= drift
            smooth.append((roughness, steps[1:] @ steps[:-1] / (steps @ steps) if spread else 1.0))
    return smooth
