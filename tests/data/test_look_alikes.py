"""Ordinary tables that resemble those with totals, codes, keys or samples in columns are read as they are."""

import numpy as np
import pandas as pd
import pytest

from eigenlens import analyze


def frame(values, names):
    return pd.DataFrame(values, columns=names.split(","))


def years(random):
    levels = random.normal(75, 4, (31, 1)) + random.normal(0.2, 0.15, (31, 5)).cumsum(axis=1)
    return frame(levels.round(2), "2015,2016,2017,2018,2019")


def thermometers(random):
    return frame((random.normal(20, 5, (40, 1)) + random.normal(0, 0.1, (40, 5))).round(2), "a,b,c,d,e")


def ratings(random, names="Price,Brand,Quality,Design,Location,Service,Overall experience"):
    return frame(random.integers(1, 6, (100, names.count(",") + 1)), names)


def repeated_tests(random):
    marks = frame(random.normal(60, 9, (36, 4)).round(), "reading,maths,writing,science")
    return marks.assign(subject=np.repeat(list("abcdefghijkl"), 3), test=["pre", "post", "later"] * 12)


def shops(random):
    own = pd.DataFrame({"shop": np.repeat(list("abcde"), 4), "floor": np.repeat([850, 1200, 430, 3100, 960], 4)})
    return own.join(frame(random.normal(50, 9, (20, 3)).round(1), "sales,staff,stock"))


def blank_first(random):
    values = (random.lognormal(0, 0.3, (12, 10)) * np.geomspace(1, 500, 10)).round(2)
    values[0] = np.eye(10)[3]
    return frame(values, "Al,Ca,Fe,K,Mg,Mn,Cu,P,Si,Ti").rename(index="rock {}".format)


def cars(random):
    table = frame(random.integers(1, 5, (60, 3)), "gears,doors,seats").assign(cylinders=random.choice([4, 8], 60))
    return table.assign(turn=random.choice([-1, 1], 60), mpg=random.normal(25, 4, 60).round(1))


def series(random):
    table = frame(random.lognormal([2, 9, 4], 0.3, (12, 3)).round(1), "rating,votes,runtime")
    return table.assign(Series=list("abcdefghijkl")).set_index("Series")


def yields(random):
    curves = random.normal(2, 1, (60, 1)) + random.normal(0, 0.02, (60, 27)).cumsum(axis=1)
    return frame(curves.round(3), "SR_3M,SR_6M," + ",".join(f"SR_{years}Y" for years in range(1, 26)))


def latencies(random):
    return frame(random.normal(200, 20, (30, 5)).round(1), "debt_long,N200_lat,a,b,c")


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "make", [years, thermometers, ratings, repeated_tests, shops, blank_first, cars, series, yields, latencies]
)
def test_every_number_is_fitted(make, seed):
    table = make(np.random.default_rng(seed))
    data = analyze(table, k=1).summary.data
    assert (data.n_samples, data.missing_cells) == (len(table), 0)
    assert list(data.features) == list(table.select_dtypes("number"))


def test_only_summaries_follow_a_total_out_of_the_fit():
    parts = frame(np.random.default_rng(0).lognormal(3, 0.5, (30, 5)).round(1), "a,b,c,d,e")
    table = parts.assign(mid=parts.mean(axis=1).round(2), span=np.ptp(parts, axis=1), pH=np.linspace(5, 8, 30) ** 0.9)
    assert analyze(table).summary.data.labels == ("mid", "span")


def test_a_large_company_is_no_total_and_one_called_total_is_asked_about():
    values = np.random.default_rng(0).lognormal(5, 0.3, (8, 4)).round()
    values[0, 0] = values[1:, 0].sum() * 1.05
    table = frame(values, "a,b,c,d")
    assert analyze(table.set_axis(["中国石油", *"甲乙丙丁戊己庚"])).summary.data.n_samples == 8
    findings = analyze(table.set_axis([*"abc", "Total", *"efgh"])).findings
    assert ("rows_named_as_totals", "problem") in [(finding.code, finding.level) for finding in findings]
