"""Whether a column holds times, and how to read them as numbers that sort."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from math import isfinite, nan
from typing import Literal, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.infer import vocabulary as said
from eigenlens.prepare.timeline.dates import date_seconds, duration_seconds, plain_seconds, zone_of
from eigenlens.stats.labels import Label

Scale = Literal["calendar", "duration", "year", "number"]  # the first two are in seconds
AllAtOnce = Callable[[Sequence[str]], Array | None]  # a quick way, which gives None where it does not apply

PROBED_CELLS, FIRST_CELLS = 1000, 5
READABLE = 0.9  # of the cells
# Bare numbers under no telling name are years only in this range, since ids often start at 2001.
USUAL_YEARS = 1900, 2035
NAMED_YEARS = 1000, 2200
EPOCH_SECONDS = 3e8, 4e9  # 1979 to 2096
_NOT_THE_SAMPLES_TIME = re.compile(r".*(birth|born|出生).*|dob|weekday|day ?of ?(the )?week")


class Clock(NamedTuple):
    scale: Scale
    of_text: Callable[[str], float]
    day_first: bool = False  # of dates such as 01/02/2020
    of_all: AllAtOnce | None = None

    def read(self, column: Label) -> Array:
        """Each sample's time, or NaN."""
        return each_cell(column, self.of_text, self.of_all)


def each_cell(column: Label, of_text: Callable[[str], float], of_all: AllAtOnce | None = None) -> Array:
    """A number for each sample, from its cell as text. It is NaN where the cell is missing."""
    levels, codes = column.levels, np.nan_to_num(column.values, nan=-1)
    if levels is None:
        numbers, codes = np.unique(column.values, return_inverse=True)
        levels = tuple(map(_written, numbers.tolist()))
    of_levels = of_all(levels) if of_all else None
    if of_levels is None:
        of_levels = np.fromiter(map(of_text, levels), np.float64, len(levels))
    return np.append(of_levels, nan)[codes.astype(np.intp)]


def find_clock(column: Label, *, may_be_years: bool, day_first: bool | None = None) -> Clock | None:
    """`may_be_years` lets bare numbers count under a name that does not say so."""
    if _NOT_THE_SAMPLES_TIME.fullmatch(said.words(column.name)) or not (texts := _some_cells(column)):
        return None
    is_named = said.is_named(column.name, said.YEAR, said.DATE, said.TIME)
    if _reads(_number, texts):
        return _of_numbers(texts, column.name, is_named=is_named, may_be_years=may_be_years)
    # Under another name, 1:20 may be a dilution or a place on a chromosome.
    if (is_named or "day" in texts[0] or texts[0].count(":") == 2) and _reads(duration_seconds, texts):
        return Clock("duration", duration_seconds)
    if not any(isfinite(date_seconds(text, day_first=way)) for text in texts[:FIRST_CELLS] for way in (False, True)):
        return None
    day_first = _is_day_first(texts, otherwise=day_first)
    of_text = partial(date_seconds, day_first=day_first, zone=zone_of(texts[0]))
    return Clock("calendar", of_text, day_first, plain_seconds) if _reads(of_text, texts) else None


def _of_numbers(texts: Sequence[str], name: str, *, is_named: bool, may_be_years: bool) -> Clock | None:
    if not (is_named or may_be_years):
        return None
    numbers = np.array([number for number in map(_number, texts) if isfinite(number)])

    def are_between(low: float, high: float) -> bool:
        return bool(low <= numbers.min() and numbers.max() <= high)

    if all(isfinite(date_seconds(text)) for text in texts if isfinite(_number(text))):
        return Clock("calendar", date_seconds)  # 20240131
    if said.is_named(name, said.YEAR) and are_between(*NAMED_YEARS):
        return Clock("year", _number)
    if not is_named:
        return Clock("year", _number) if are_between(*USUAL_YEARS) and not (numbers % 1).any() else None
    for per_second in 1, 1000:
        if are_between(*(per_second * end for end in EPOCH_SECONDS)):
            return Clock("calendar", partial(_since_epoch, per_second))
    return Clock("number", _number)


def _is_day_first(texts: Sequence[str], otherwise: bool | None) -> bool:
    """The reading that makes more of the cells dates, or else the one that spaces them more evenly."""
    readings = [np.array([date_seconds(text, day_first=way) for text in texts]) for way in (False, True)]
    month_first, day_first = (np.unique(times[np.isfinite(times)]) for times in readings)
    if len(month_first) != len(day_first):
        return len(day_first) > len(month_first)
    if otherwise is not None or len(day_first) < 3:
        return bool(otherwise)
    return _unevenness(day_first) < _unevenness(month_first)


def _unevenness(times: Array) -> float:
    gaps = np.diff(times)
    return float(gaps.max() / np.median(gaps))


def _some_cells(column: Label) -> Sequence[str]:
    if column.levels is not None:
        return column.levels[:: len(column.levels) // PROBED_CELLS + 1]
    numbers = column.values[:: len(column.values) // PROBED_CELLS + 1]
    return [_written(number) for number in numbers[np.isfinite(numbers)].tolist()]


def _reads(of_text: Callable[[str], float], texts: Sequence[str]) -> bool:
    if not any(isfinite(of_text(text)) for text in texts[:FIRST_CELLS]):
        return False
    return sum(isfinite(of_text(text)) for text in texts) >= READABLE * len(texts)


def _written(number: float) -> str:
    return repr(number).removesuffix(".0")


def _number(text: str) -> float:
    try:
        number = float(text.partition("_")[0])  # reading numbers the copies of a repeated id
    except ValueError:
        return nan
    return number if isfinite(number) else nan


def _since_epoch(per_second: int, text: str) -> float:
    return _number(text) / per_second
