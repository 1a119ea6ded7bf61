"""Dates as people write them, in English and Chinese, read as seconds since 1970."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from math import nan

import numpy as np

from eigenlens.arrays import Array

EPOCH = datetime(1970, 1, 1)
MINUTE, HOUR, DAY = 60, 3600, 86_400

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_NUMERALS = "一 二 三 四 五 六 七 八 九 十 十一 十二".split()  # noqa: SIM905
_NUMBER_OF = {word: number for number, word in enumerate(_NUMERALS, 1)} | {
    name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, 4, None)
}
_LAST_OF_THIS_CENTURY = 68  # of two-digit years, as in POSIX

_YEAR, _SHORT_YEAR = r"(?P<year>1[5-9]\d\d|2[01]\d\d)", r"(?P<year>(1[5-9]|2[01])?\d\d)"
_NAMED_MONTH = rf"(?P<month>{'|'.join(word for word in _NUMBER_OF if word.isascii())})\.?"
_NUMERAL = r"\d{1,3}|[一二三四五六七八九十]{1,2}"
_TIME = (
    r"(?P<hour>\d\d?)[:时点]((?P<minute>\d\d?)分?(:?(?P<second>\d\d?(\.\d+)?)秒?)?)? ?(?P<half>[ap]m)?"
    r"( ?(z|utc))?"
)
_AND_TIME = rf"(,?[ t]?{_TIME})?"
_COPY = r"(_\d+)?"  # which reading adds to a repeated id
_DATES = (
    rf"{_YEAR} ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?(?P<day>\d\d?)[日号]?{_AND_TIME}",
    rf"(?P<first>\d\d?)[-/.](?P<next>\d\d?)[-/.]{_YEAR}{_AND_TIME}",
    rf"(?P<first>\d\d?)/(?P<next>\d\d?)/(?P<year>\d\d)( {_TIME})?",
    rf"{_YEAR}(?P<month>\d\d)((?P<day>\d\d)(t?(?P<hour>\d\d)((?P<minute>\d\d)(?P<second>\d\d)?)?)?)?",
    rf"{_YEAR}([-/]|[-_ ]?m)(?P<month>\d\d?)",
    rf"{_YEAR} ?年 ?(?P<month>{_NUMERAL}) ?月份?",
    rf"(?P<month>\d\d?)/{_YEAR}",
    rf"{_YEAR}[-_ :年]?q(?P<quarter>[1-4])",
    rf"{_YEAR} ?年? ?第?(?P<quarter>[1-4一二三四])季度?",
    rf"q(?P<quarter>[1-4])[-_ /]?{_YEAR}",
    rf"(?P<quarter>[1-4])q[- ]?{_YEAR}",
    rf"{_YEAR} ?年[度末底]?",
    rf"{_NAMED_MONTH}[- ]?{_YEAR}",
    rf"{_NAMED_MONTH}-(?P<year>\d\d)",
    rf"{_YEAR}[- ]{_NAMED_MONTH}",
    rf"(?P<day>\d\d?)[- ]?{_NAMED_MONTH}[- ]?{_SHORT_YEAR}( {_TIME})?",
    rf"{_NAMED_MONTH} (?P<day>\d\d?),? {_YEAR}{_AND_TIME}",
)
_MAY_BE_A_DATE = re.compile(r"(1[5-9]|2[01])\d\d|\d/\d\d?/\d\d|[a-z]{3}[- ]?\d\d")
_PLAIN_LINES = re.compile(r"(?:[12]\d{3}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?\n)++", re.ASCII)
_DURATION = re.compile(rf"(?=\d)((?P<days>\d+) days?,? ?)?({_TIME})?{_COPY}")
_ORDINAL = re.compile(rf"[qmw第]??({_NUMERAL}|[a-z]+)\.?(月份?|季度?|[日号周时点])?")


def date_seconds(text: str, *, day_first: bool = False, zone: float = 0) -> float:
    """NaN if it is no date. A time that states its zone is given in the one `zone` seconds east of Greenwich."""
    if moment := _iso(text):
        return (moment - EPOCH).total_seconds() if moment.tzinfo is None else moment.timestamp() + zone
    text = text.lower()
    for form in _date_forms() if _MAY_BE_A_DATE.search(text) else ():
        if match := form.fullmatch(text):
            return _seconds_of(match.groupdict(), day_first)
    return nan


def plain_seconds(texts: Sequence[str]) -> Array | None:
    """What `date_seconds` gives for each, at once, if all are written as 2024-01-31 or 2024-01-31 08:30:00."""
    try:
        are_plain = _PLAIN_LINES.fullmatch("\n".join(texts) + "\n")
        return np.array(texts, "datetime64[s]").astype(np.float64) if are_plain else None
    except ValueError:  # no such day
        return None


def zone_of(text: str) -> float:
    """Seconds east of Greenwich, or 0 if the date does not say."""
    moment = _iso(text)
    return (moment.replace(tzinfo=UTC) - moment).total_seconds() if moment and moment.tzinfo else 0


def duration_seconds(text: str) -> float:
    """Of a time of day, or of a span such as "2 days 01:30:00". NaN for anything else."""
    match = _DURATION.fullmatch(text.lower())
    if not match or not (match["days"] or match["hour"]):
        return nan
    return DAY * int(match["days"] or 0) + _time_of_day(match.groupdict())


def ordinal(text: str) -> float:
    """The number of a month, a quarter or the like, as in 3, Mar, Q3 or 三月. NaN for anything else."""
    if not (match := _ORDINAL.fullmatch(text.lower())):
        return nan
    return int(match[1]) if match[1].isdecimal() else _NUMBER_OF.get(match[1], nan)


@cache
def _date_forms() -> list[re.Pattern[str]]:
    """Compiled only if they are needed, which for most tables they are not."""
    return [re.compile(form + _COPY) for form in _DATES]


def _iso(text: str) -> datetime | None:
    """The usual form has a quick way."""
    try:
        return datetime.fromisoformat(text) if text[4:5] == "-" and "_" not in text else None
    except ValueError:
        return None


def _seconds_of(parts: dict[str, str], day_first: bool) -> float:
    year = int(parts["year"])
    if year < 100:
        year += 2000 if year <= _LAST_OF_THIS_CENTURY else 1900
    month, day = parts.get("month") or "1", parts.get("day") or "1"
    if "first" in parts:
        month, day = (parts["next"], parts["first"]) if day_first else (parts["first"], parts["next"])
    try:
        number = 3 * _whole(parts["quarter"]) - 2 if "quarter" in parts else _whole(month)
        return (datetime(year, number, int(day)) - EPOCH).total_seconds() + _time_of_day(parts)
    except ValueError:
        return nan


def _whole(word: str) -> int:
    return _NUMBER_OF.get(word) or int(word)


def _time_of_day(parts: dict[str, str]) -> float:
    hour = int(parts.get("hour") or 0)
    if half := parts.get("half"):
        hour = hour % 12 + (12 if half == "pm" else 0)
    return HOUR * hour + MINUTE * int(parts.get("minute") or 0) + float(parts.get("second") or 0)
