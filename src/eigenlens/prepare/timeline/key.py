"""A time key: the columns that give each sample a time of its own, or one within each unit of a panel."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Schema
from eigenlens.prepare.timeline.clocks import Clock, Scale, each_cell
from eigenlens.prepare.timeline.columns import ID, TIME_IN_ID, UNIT_IN_ID, SampleColumns
from eigenlens.prepare.timeline.dates import DAY, HOUR, MINUTE, duration_seconds, ordinal

# What a column beside a year or a date may add to it: its length, and the number that it counts from.
MONTHS_IN = {"quarter": 3, "month": 1}
SECONDS_IN = {"week": (7 * DAY, 1), "day": (DAY, 1), "hour": (HOUR, 0), "minute": (MINUTE, 0), "clock": (1, 0)}


@dataclass(frozen=True, eq=False)
class TimeKey:
    column: str
    clock: Clock
    finer: tuple[tuple[str, str], ...] = ()  # such as the month beside a year: what each counts, and its column
    units: tuple[str, ...] = ()  # the columns that tell the series of a panel apart

    @property
    def time_columns(self) -> tuple[str, ...]:
        return self.column, *(name for _, name in self.finer)

    @property
    def scale(self) -> Scale:
        return "calendar" if self.finer else self.clock.scale

    def times(self, columns: SampleColumns) -> Array:
        """NaN where a sample has none."""
        times = self.clock.read(columns[self.column])
        counts = {
            kind: each_cell(columns[name], duration_seconds if kind == "clock" else ordinal)
            for kind, name in self.finer
        }
        if counts and self.clock.scale == "year":
            within_year = sum(length * (counts[kind] - 1) for kind, length in MONTHS_IN.items() if kind in counts)
            times = _start_of_month(12 * (times - 1970) + within_year)
        for kind, (length, first) in SECONDS_IN.items():
            if kind in counts:
                times = times + length * (counts[kind] - first)
        return times

    def unit_codes(self, columns: SampleColumns, known: dict[str, int]) -> Array:
        """Each sample's unit, by its number in `known`, to which new ones are added."""
        if not self.units:
            return np.zeros(len(columns.ids), np.int32)
        cells = [map(_unit_name, columns[name].decoded().tolist()) for name in self.units]
        names = map(" ".join, zip(*cells, strict=True))
        return np.fromiter((known.setdefault(name, len(known)) for name in names), np.int32)


def shown_names(columns: Sequence[str], schema: Schema) -> list[str]:
    """As the user knows them."""
    return [(schema.id_name or "id") if name in (ID, TIME_IN_ID, UNIT_IN_ID) else name for name in columns]


def _unit_name(cell: str | float | None) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0") if isfinite(cell) else ""
    return cell or ""


def _start_of_month(months: Array) -> Array:
    """Both are counted from 1970."""
    starts = np.nan_to_num(months).astype(np.int64).astype("datetime64[M]")
    return np.where(np.isnan(months), np.nan, starts.astype("datetime64[s]").astype(np.int64))
