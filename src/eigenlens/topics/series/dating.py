"""The time of every sample of a finished analysis, where it has a time key."""

from typing import NamedTuple

import numpy as np

from eigenlens.analysis.topic import Finished
from eigenlens.data.rows import is_in_hand
from eigenlens.prepare.steps.changes import Changes
from eigenlens.prepare.timeline.clocks import Scale
from eigenlens.prepare.timeline.columns import SampleColumns, is_in_ids
from eigenlens.prepare.timeline.key import TimeKey, shown_names
from eigenlens.prepare.timeline.order import Timeline
from eigenlens.prepare.timeline.search import find_time_key

# A few samples often differ in a label by chance. An id that is a date needs no such evidence.
FEWEST_DATED_BY_LABEL = 6
BYTES_PER_SAMPLE = 64  # about, to order a stream's samples and pick those to draw


class Dating(NamedTuple):
    time: list[str]  # the names of the columns
    units: list[str]
    scale: Scale
    of_sample: Timeline  # of the samples in hand
    of_all: Timeline | None  # None where a stream has too many for the memory


def date_samples(finished: Finished) -> Dating | None:
    rows = finished.prepared.rows
    if (key := _key_of(finished)) is None:
        return None
    schema, of_sample = rows.sample.schema, Timeline.read(key, [SampleColumns.of(rows.sample)])
    is_named_by_time = all(is_in_ids(name, schema) for name in (*key.time_columns, *key.units))
    if np.isnan(of_sample.times).all() or (not is_named_by_time and rows.count < FEWEST_DATED_BY_LABEL):
        return None
    of_all: Timeline | None
    if is_in_hand(rows):
        of_all = of_sample
    elif schema.room is not None and rows.count * BYTES_PER_SAMPLE > schema.room:
        of_all = None
    elif is_named_by_time:  # which saves a pass
        of_all = Timeline.read(key, (SampleColumns(schema, block.ids) for block in finished.measured.blocks))
    else:
        of_all = Timeline.read(key, map(SampleColumns.of, rows.batches("step_scoring")))
    return Dating(shown_names(key.time_columns, schema), shown_names(key.units, schema), key.scale, of_sample, of_all)


def _key_of(finished: Finished) -> TimeKey | None:
    """The one that the changes followed, if they were taken."""
    rows = finished.prepared.rows
    for step in finished.model.preparation.steps:
        if isinstance(step, Changes):
            return step.key_of(rows)
    return find_time_key(rows.sample, rows.count)
