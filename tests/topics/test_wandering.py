"""The question on series that wander, judged by simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from eigenlens import analyze
from eigenlens.data.batch import Batch, RowNumbers
from eigenlens.prepare.timeline.order import Timeline
from eigenlens.topics.series.wandering import on_wandering

TRIALS = 60


def walks(rng, n):
    return rng.normal(size=(n, 12)).cumsum(axis=0)


def independent(rng, n):
    k = rng.integers(1, 4)
    return rng.normal(size=(n, k)) @ rng.normal(size=(k, 12)) + 10 ** rng.uniform(-2.5, 0) * rng.normal(size=(n, 12))


def sorted_by_a_column(rng, n):
    values = independent(rng, n)
    return values[values[:, 0].argsort()]


def sorted_by_group(rng, n):
    means = rng.normal(size=(rng.integers(2, 12), 12)) * 10 ** rng.uniform(0, 2)
    return means[np.sort(rng.integers(0, len(means), n))] + rng.normal(size=(n, 12))


def stationary(rng, n):
    return lfilter([1], [1, -0.8], rng.normal(size=(n + 50, 12)), axis=0)[50:]


def rate(make, n, is_timed=False):
    rng, places = np.random.default_rng(n), np.arange(n)
    names = {"places": places, "sample_ids": RowNumbers(places), "feature_names": list("abcdefghijkl")}
    timeline = Timeline.of_file(places) if is_timed else None
    return np.mean([bool(on_wandering(Batch(values=make(rng, n), **names), timeline)) for _ in range(TRIALS)])


def asked(result):
    return [found for found in result.findings if found.level == "problem" and "--changes" in found.message()]


@pytest.mark.parametrize("n", [50, 2000])
@pytest.mark.parametrize("is_timed", [False, True])
def test_walks_are_asked_about(n, is_timed):
    assert rate(walks, n, is_timed) >= 0.95


@pytest.mark.parametrize("n", [50, 2000])
@pytest.mark.parametrize("make", [independent, sorted_by_a_column, sorted_by_group, stationary])
def test_other_tables_are_not(make, n):
    assert rate(make, n) <= 0.02


def test_the_question_follows_the_times_and_its_option_settles_it():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(walks(rng, 300), pd.date_range("2020-01-01", periods=300), list("abcdefghijkl"))
    shuffled = frame.mask(rng.random(frame.shape) < 0.05).sample(frac=1, random_state=0)
    assert asked(analyze(shuffled)) and asked(analyze(frame.to_numpy()))
    assert not asked(analyze(shuffled.to_numpy())) and not asked(analyze(frame, changes="difference"))


@pytest.mark.parametrize(("make", "wanders"), [(walks, True), (stationary, False)])
def test_a_panel_is_judged_within_its_units(make, wanders):
    rng, dates = np.random.default_rng(0), pd.date_range("2020-01-01", periods=80, name="date")
    units = {
        unit: pd.DataFrame(make(rng, 80) + 50 * rng.normal(size=12), dates, list("abcdefghijkl")) for unit in "WXYZ"
    }
    assert bool(asked(analyze(pd.concat(units, names=["site"]).reset_index()))) == wanders
