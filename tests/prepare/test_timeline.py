"""Which columns are a time key, and the times that they are read as."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import eigenlens
from eigenlens.data.held import read_rows
from eigenlens.options import Options
from eigenlens.prepare.timeline.columns import SampleColumns
from eigenlens.prepare.timeline.dates import date_seconds, plain_seconds
from eigenlens.prepare.timeline.order import Timeline
from eigenlens.prepare.timeline.search import find_time_key

N = 48
VALUES = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 3)), columns=["ash", "fat", "salt"])
DAYS, HOURS, MONTHS, QUARTERS = (pd.date_range("2019-10-01", periods=N, freq=step) for step in ("D", "h", "MS", "QS"))
YEARS = np.arange(N) + 1970


def timeline_of(data, **options):
    sample = read_rows(data, Options.from_keywords(options)).sample
    key = find_time_key(sample, len(sample))
    return key and Timeline.read(key, [SampleColumns.of(sample)])


def seconds(dates):
    return (dates - pd.Timestamp(0)).total_seconds().to_numpy()


def quarters(form):
    return [form.format(y=date.year, q=date.quarter, n="一二三四"[date.quarter - 1]) for date in QUARTERS]


WRITTEN = [
    *((DAYS.strftime(form), DAYS) for form in ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%Y%m%d")),
    *((DAYS.strftime(form), DAYS) for form in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y")),
    *((HOURS.strftime(form), HOURS) for form in ("%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p", "%Y年%m月%d日 %H时")),
    *((MONTHS.strftime(form), MONTHS) for form in ("%Y-%m", "%YM%m", "%Y年%m月", "%b %Y", "%b-%y", "%Y%m")),
    *((MONTHS.strftime(form), MONTHS) for form in ("%d/%m/%Y", "%m/%d/%Y")),  # only their spacing tells these apart
    *((quarters(form), QUARTERS) for form in ("{y}Q{q}", "Q{q} {y}", "{y}年第{n}季度", "{y}年{q}季度")),
    (seconds(HOURS).astype(int), HOURS),
]


@pytest.mark.parametrize(("cells", "dates"), WRITTEN, ids=[str(cells[1]) for cells, _ in WRITTEN])
def test_dates_as_they_are_written(cells, dates, tmp_path):
    VALUES.set_axis(pd.Index(cells, name="date")).to_csv(tmp_path / "table.csv")
    np.testing.assert_array_equal(timeline_of(tmp_path / "table.csv").times, seconds(dates))


@settings(max_examples=50, derandomize=True)
@given(st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)))
def test_any_moment_is_read_as_it_was_written(moment):
    moment = moment.replace(microsecond=0)
    expected = np.datetime64(moment, "s").astype(np.int64)
    for form in "%Y-%m-%d %H:%M:%S", "%Y/%m/%d %H:%M:%S", "%d %b %Y %I:%M:%S %p", "%Y年%m月%d日%H时%M分%S秒":
        assert date_seconds(moment.strftime(form)) == expected


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (VALUES.set_axis(DAYS), seconds(DAYS)),
        (VALUES.set_axis(DAYS.tz_localize("Asia/Shanghai")), seconds(DAYS)),
        (VALUES.set_axis(QUARTERS.to_period("Q")), seconds(QUARTERS)),
        (VALUES.set_axis(HOURS - HOURS[0]), 3600 * np.arange(N)),
        (VALUES.set_axis(YEARS), YEARS),
        (VALUES.assign(年份=YEARS), YEARS),
        (VALUES.assign(time=np.arange(N) / 2), np.arange(N) / 2),
        (VALUES.assign(year=MONTHS.year, month=MONTHS.month), seconds(MONTHS)),
        (VALUES.assign(year=MONTHS.year, month=MONTHS.strftime("%b")), seconds(MONTHS)),
        (VALUES.assign(年份=QUARTERS.year, 季度=quarters("第{n}季度")), seconds(QUARTERS)),
        (VALUES.assign(year=HOURS.year, month=HOURS.month, day=HOURS.day, hour=HOURS.hour), seconds(HOURS)),
        (VALUES.assign(Date=HOURS.strftime("%Y-%m-%d"), Time=HOURS.strftime("%H:%M:%S")), seconds(HOURS)),
    ],
)
def test_times_in_an_index_or_in_several_columns(frame, expected):
    timeline = timeline_of(frame)
    np.testing.assert_array_equal(timeline.times, expected)
    assert len(timeline.series()) == 1


PANEL = pd.MultiIndex.from_product([["Hebei", "Inner Mongolia", "Anhui", "Hubei"], range(2001, 2013)])


@pytest.mark.parametrize(
    "frame",
    [
        VALUES.set_axis(PANEL),
        VALUES.set_axis(PANEL.swaplevel()),
        VALUES.set_axis(PANEL.set_names(["province", "year"])).reset_index(),
        VALUES.set_axis(PANEL.set_names(["省份", "年份"])).reset_index().assign(id=[f"s{row}" for row in range(N)]),
    ],
)
def test_a_panel_is_several_series(frame):
    shuffled = np.random.default_rng(0).permutation(N)
    series = timeline_of(frame.iloc[shuffled]).series()
    assert sorted(shuffled[rows].tolist() for rows in series) == np.arange(N).reshape(4, 12).tolist()


def test_one_repeated_time_makes_no_panel():
    hours = HOURS.where(HOURS[20] != HOURS, HOURS[19])
    assert len(timeline_of(VALUES.assign(shift=["a", "b"] * (N // 2), date=hours)).series()) == 1


@pytest.mark.parametrize(
    "frame",
    [
        VALUES,
        VALUES.assign(id=[f"GSM{2000 + row}" for row in range(N)]),
        VALUES.assign(patient_id=np.arange(N) + 2001),
        VALUES.assign(name=[f"Vintage {year}" for year in YEARS]),
        VALUES.assign(dilution=[f"1:{row + 10}" for row in range(N)]),
        VALUES.assign(birth_date=DAYS),
        VALUES.assign(year=np.arange(N) % 3 + 2007),
        eigenlens.example_path(),
    ],
)
def test_what_is_no_time_key(frame):
    assert timeline_of(frame) is None


@settings(derandomize=True, deadline=None)
@given(st.lists(st.datetimes(datetime(1700, 1, 1), datetime(2200, 1, 1)), min_size=1), st.sampled_from([10, 16, 19]))
def test_plain_dates_read_at_once_as_one_by_one(moments, length):
    texts = [moment.isoformat(" ")[:length] for moment in moments]
    assert plain_seconds(texts).tolist() == list(map(date_seconds, texts))


@pytest.mark.parametrize("odd", ["2021-02-30", "2021-02-03 04:05+01:00", "1234567890", "2021-02-03_2", ""])
def test_one_odd_date_leaves_them_to_be_read_one_by_one(odd):
    assert plain_seconds(["2021-02-01", odd]) is None


@pytest.mark.parametrize(("step", "zone"), [("D", None), ("90min", None), ("250ms", None), ("h", "Asia/Shanghai")])
def test_a_frames_times_name_its_samples_as_pandas_writes_them(step, zone):
    times = pd.date_range("1969-12-31", periods=N, freq=step, tz=zone)
    ids = read_rows(VALUES.set_axis(times), Options()).sample.sample_ids
    assert list(ids) == [str(time).removesuffix(" 00:00:00") for time in times]


@pytest.mark.parametrize("name", ["time", "position"])
def test_a_log_with_its_newest_row_first_has_the_same_measurements(name):
    log = VALUES.assign(**{name: 0.5 + np.arange(N) / 4})[[name, *VALUES]]
    for rows in log, log[::-1].reset_index(drop=True):
        assert list(read_rows(rows, Options()).sample.feature_names) == list(VALUES)
