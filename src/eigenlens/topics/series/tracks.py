"""The points to draw of a quantity over time: few enough for a page, with every peak among them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.prepare.timeline.order import Timeline

MOST_POINTS = 1200  # the lowest and the highest of each pixel
MOST_LINES = 40


class Track(NamedTuple):
    """Samples in the order of time, unit by unit."""

    times: Array
    values: Array
    units: Array
    ids: Sequence[str]


def drawn_series(timeline: Timeline) -> list[Array]:
    """Every unit's samples, or those of a few units spread evenly among many."""
    bounds = np.append(np.flatnonzero(timeline.starts), len(timeline.order))
    units = np.linspace(0, len(bounds) - 2, min(len(bounds) - 1, MOST_LINES)).round().astype(np.intp)
    return [timeline.order[bounds[unit] : bounds[unit + 1]] for unit in units]


def on_lines(values: Array, series: Sequence[Array]) -> Array:
    """The positions of the samples that the lines go through."""
    kept = []
    for rows in series:
        if len(rows) > (most := MOST_POINTS // len(series)):
            rows = rows[
                np.unique([0, len(rows) - 1, *_peaks(values[rows], most // 2), *_peaks(-values[rows], most // 2)])
            ]
        kept.append(rows)
    return np.concatenate(kept)


def marked_alarms(values: Array, limit: float, times: Array) -> Array:
    """The positions of those beyond the limit, in any unit. Of very many, the highest in each stretch of time."""
    rows = np.flatnonzero((values > limit) & ~np.isnan(times))
    if len(rows) <= MOST_POINTS // 2:
        return rows
    own = times[rows]
    stretches = ((own - own.min()) / (np.ptp(own) or 1) * (MOST_POINTS // 2)).astype(np.intp)
    order = np.lexsort((-values[rows], stretches))
    return rows[order[np.diff(stretches[order], prepend=-1) > 0]]


def _peaks(values: Array, count: int) -> list[int]:
    """Where the highest value is in each of so many stretches."""
    bounds = np.linspace(0, len(values), count + 1).astype(np.intp).tolist()
    return [start + int(values[start:stop].argmax()) for start, stop in pairwise(bounds)]
