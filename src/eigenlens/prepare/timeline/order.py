"""Samples in the order of time, one unit of a panel after another."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenlens.arrays import Array
from eigenlens.prepare.timeline.columns import SampleColumns
from eigenlens.prepare.timeline.key import TimeKey


@dataclass(frozen=True, eq=False)
class Timeline:
    times: Array  # for each sample; NaN where it has none
    units: Array  # for each sample, a position in `unit_names`
    unit_names: tuple[str, ...] = ("",)

    @classmethod
    def read(cls, key: TimeKey, pieces: Iterable[SampleColumns]) -> "Timeline":
        known: dict[str, int] = {}
        times, units = zip(*((key.times(piece), key.unit_codes(piece, known)) for piece in pieces), strict=True)
        return cls(np.concatenate(times), np.concatenate(units), tuple(known) or ("",))

    @classmethod
    def of_file(cls, places: Array) -> "Timeline":
        """One series, in the order in which it was read."""
        return cls(places.astype(np.float64), np.zeros(len(places), np.int32))

    @cached_property
    def order(self) -> Array:
        """The positions of the samples that have a time. Those with the same one follow the file's direction."""
        timed = np.flatnonzero(~np.isnan(self.times))
        steps = np.diff(self.times[timed])[np.diff(self.units[timed]) == 0]
        if np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0):
            timed = timed[::-1]
        return timed[np.lexsort((self.times[timed], self.units[timed]))]

    @cached_property
    def starts(self) -> Array:
        """For each sample of `order`, whether it is the first of its unit."""
        return np.diff(self.units[self.order], prepend=-1) != 0

    def series(self) -> list[Array]:
        """Each unit's part of `order`."""
        return np.split(self.order, np.flatnonzero(self.starts)[1:])
