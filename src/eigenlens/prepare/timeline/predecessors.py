"""Which sample comes just before each one."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.rows import Rows
from eigenlens.prepare.timeline.columns import SampleColumns
from eigenlens.prepare.timeline.key import TimeKey
from eigenlens.prepare.timeline.order import Timeline

# In place of a position: why a sample has none before it.
FIRST, AFTER_EXCLUDED, UNDATED = -1, -2, -3


class Predecessors(NamedTuple):
    positions: Array
    is_simultaneous: Array  # whether that one has the same time


def find_predecessors(rows: Rows, places: Array, key: TimeKey | None, excluded: Rows | None) -> Predecessors:
    """An excluded sample breaks its series. To step over it would move a jump that it holds to the next sample."""
    others = list(excluded.batches()) if excluded else []
    if key is None:
        timeline = Timeline.of_file(np.concatenate([places, *(batch.places for batch in others)]))
    else:
        timeline = Timeline.read(key, map(SampleColumns.of, chain(rows.batches(), others)))
    if others:
        timeline = _without_excluded_copies(timeline, rows.count)
    order, starts = timeline.order, timeline.starts
    earlier = np.roll(order, 1)
    positions, is_simultaneous = np.full(len(timeline.times), UNDATED), np.zeros(len(timeline.times), bool)
    positions[order] = np.select([starts, earlier >= rows.count], [FIRST, AFTER_EXCLUDED], earlier)
    is_simultaneous[order] = ~starts & (timeline.times[order] == timeline.times[earlier])
    return Predecessors(positions[: rows.count], is_simultaneous[: rows.count])


def _without_excluded_copies(timeline: Timeline, n_kept: int) -> Timeline:
    """A sample that was excluded for having another's time leaves no hole."""
    pairs, times = timeline.times + 1j * timeline.units, timeline.times.copy()
    times[n_kept:][np.isin(pairs[n_kept:], pairs[:n_kept])] = np.nan
    return Timeline(times, timeline.units, timeline.unit_names)
