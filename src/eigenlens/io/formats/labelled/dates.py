"""Dates and times, which these packages store as numbers with a display format."""

import re
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.io.cells import moment_texts, number_text
from eigenlens.io.table import text_array

_FURTHEST = 10**15  # from the origin. NumPy's dates overflow not far beyond


class Clock(NamedTuple):
    formats: str  # a pattern for the display formats that count in this way
    origin: str  # whose precision is that of the text
    step: float = 1  # how many of the origin's units one stands for


SPSS_CLOCKS = (Clock(r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[\d.]*", "1582-10-14T00:00:00"),)
STATA_CLOCKS = (
    Clock(r"%-?t[cC].*", "1960-01-01T00:00:00", 0.001),
    Clock(r"%-?t?d.*", "1960-01-01"),
    Clock(r"%-?tw.*", "1960-01-01", 365.25 / 52),
    Clock(r"%-?tm.*", "1960-01"),
    Clock(r"%-?tq.*", "1960-01", 3),
    Clock(r"%-?th.*", "1960-01", 6),
)
SAS_CLOCKS = (
    Clock(r"(DATETIME|DATEAMPM|MDYAMPM|NLDATM\w*|DT[A-Z]+|(E|B|IS)8601D[TNZ])[\d.]*", "1960-01-01T00:00:00"),
    Clock(
        r"(DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQ)[BCDNPS]?|MONYY|YYMON|YEAR|JULIAN|WEEKDAT[EX]|WORDDAT[EX]"
        r"|NLDATE\w*|(E|B|IS)8601DA)[\d.]*",
        "1960-01-01",
    ),
)


def clock_of(display_format: str | None, clocks: tuple[Clock, ...]) -> Clock | None:
    return next((clock for clock in clocks if re.fullmatch(clock.formats, display_format or "")), None)


def date_texts(values: Array, clock: Clock) -> Array:
    is_date = np.abs(values) < _FURTHEST
    steps = np.floor(np.where(is_date, values, 0) * clock.step + 1e-6).astype(np.int64)
    dates = moment_texts(np.datetime64(clock.origin) + steps)
    return text_array(
        date if fits else number_text(value) for date, fits, value in zip(dates, is_date, values, strict=True)
    )
