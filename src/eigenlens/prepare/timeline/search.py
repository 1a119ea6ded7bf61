"""Finding a table's time key, from the samples in hand."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch, RowNumbers, items_at
from eigenlens.data.infer import vocabulary as said
from eigenlens.prepare.timeline.clocks import READABLE, each_cell, find_clock
from eigenlens.prepare.timeline.columns import ID, TIME_IN_ID, UNIT_IN_ID, SampleColumns, halves
from eigenlens.prepare.timeline.dates import DAY, date_seconds, duration_seconds, ordinal
from eigenlens.prepare.timeline.key import TimeKey
from eigenlens.stats.tables import sample_indices

JUDGED_SAMPLES = 20_000
FEW_REPEATS = 0.1  # the share of samples that may have another's time, as when the clocks go back
RECURRING = 0.4  # the share of a panel's samples that are not the first of their unit is at least this

_FINER = {
    "quarter": re.compile("quarter|qtr|季度?"),
    "month": re.compile("month|mnth|mon?|月份?"),
    "week": re.compile("week|周次?"),
    "day": re.compile("day|日"),
    "hour": re.compile("hour|hr|小?时"),
    "minute": re.compile("minute|分钟?"),
    "clock": re.compile("time( of day)?|时间|时刻"),
}


def find_time_key(sample: Batch, count: int) -> TimeKey | None:
    """The first column of times that tells the `count` samples apart, alone or within the units of a panel."""
    keys = dated_columns(sample)
    if not keys:
        return None
    columns, schema = _judged(sample), sample.schema
    seen = len(columns.ids) / count  # a repeat shows only if both its samples are among those judged
    timed = {name for key in keys for name in key.time_columns}
    for key in keys:
        rest_of_key = tuple(name for name in schema.key if name not in timed) if key.column in schema.key else ()
        if rest_of_key and schema.id_name:  # the user's own
            return replace(key, units=rest_of_key)
        times = key.times(columns)
        repeats = _repeats(times)
        if repeats <= FEW_REPEATS * seen and key.column != TIME_IN_ID:
            return key
        others = [(name,) for name in sample.labels if name not in timed and _may_name_units(columns, name)]
        for units in [(UNIT_IN_ID,)] if key.column == TIME_IN_ID else filter(None, [rest_of_key, *others]):
            panel = replace(key, units=units)
            codes = panel.unit_codes(columns, {})
            if _repeats(codes) >= RECURRING * seen and _repeats(times, codes) < FEW_REPEATS * min(repeats, seen):
                return panel
    return None


def dated_columns(sample: Batch, day_first: bool | None = None) -> list[TimeKey]:
    """Each column of times, whether or not they repeat. Those that name the samples come first."""
    schema = sample.schema
    names = list(dict.fromkeys([*schema.key, *sample.labels]))
    if not (schema.key or isinstance(sample.sample_ids, RowNumbers)):
        names.insert(0, TIME_IN_ID if _has_two_halves(sample.sample_ids[0]) else ID)
    if not names:
        return []
    columns, keys = _judged(sample), []
    # A frame's index is called "id" if it has no name. In a file, that name says that numbers are no years.
    is_an_id = schema.format != "frame" and said.is_named(schema.id_name or "", said.ID)
    for name in names:
        may_be_years = name in (*schema.key, TIME_IN_ID) or (name == ID and not is_an_id)
        if clock := find_clock(columns[name], may_be_years=may_be_years, day_first=day_first):
            keys.append(_with_finer(TimeKey(name, clock), columns))
    finer = {name for key in keys for _, name in key.finer}
    return [key for key in keys if key.column not in finer]


def _has_two_halves(sample_id: str) -> bool:
    """A date with its time of day is one thing."""
    match = halves(sample_id)
    return match is not None and np.isnan(date_seconds(sample_id))


def _with_finer(key: TimeKey, columns: SampleColumns) -> TimeKey:
    """With the month beside a year, the hour beside a date and so on."""
    found = {
        kind: name
        for name in columns.labels
        for kind, heading in _FINER.items()
        if name != key.column and said.is_named(name, heading) and _counts(columns, name, kind)
    }
    kinds: list[str] = []
    if key.clock.scale == "year":
        kinds = _first_of(["month", "week", "quarter", "day"], found)
        kinds += ["day"] if kinds == ["month"] and "day" in found else []
    is_by_day = "day" in kinds or (key.clock.scale == "calendar" and not np.nansum(key.times(columns) % DAY))
    if is_by_day:
        kinds += _first_of(["clock", "hour"], found)
        kinds += ["minute"] if "hour" in kinds and "minute" in found else []
    return replace(key, finer=tuple((kind, found[kind]) for kind in kinds))


def _first_of(kinds: Sequence[str], found: dict[str, str]) -> list[str]:
    return [kind for kind in kinds if kind in found][:1]


def _counts(columns: SampleColumns, name: str, kind: str) -> bool:
    numbers = each_cell(columns[name], duration_seconds if kind == "clock" else ordinal)
    return bool(np.isfinite(numbers).mean() >= READABLE)


def _may_name_units(columns: SampleColumns, name: str) -> bool:
    values = columns[name].values
    return not np.nansum(values % 1)


def _judged(sample: Batch) -> SampleColumns:
    if len(sample) <= JUDGED_SAMPLES:
        return SampleColumns.of(sample)
    rows = sample_indices(len(sample), JUDGED_SAMPLES)
    labels = {name: label.take(rows).without_empty_levels() for name, label in sample.labels.items()}
    return SampleColumns(sample.schema, items_at(sample.sample_ids, rows), labels)


def _repeats(values: Array, within: Array | None = None) -> float:
    """The share of the samples whose value an earlier one has, or an earlier one of the same unit."""
    pairs = values if within is None else values + 1j * within
    return 1 - len(np.unique(pairs, equal_nan=False)) / len(pairs)
