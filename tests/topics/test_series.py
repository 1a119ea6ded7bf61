"""Control charts and contributions, against NumPy's SVD and planted faults."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from both_ways import assert_same, both, codes, keep_the_sample_small
from hypothesis import given, settings
from hypothesis import strategies as st

import eigenlens
from eigenlens import InputError, analyze, project
from eigenlens.prepare.timeline.order import Timeline
from eigenlens.topics.series import dating
from eigenlens.topics.series.alarms import Control, heaviest_runs
from eigenlens.topics.series.tracks import MOST_POINTS, marked_alarms, on_lines

SENSORS = [f"sensor {number}" for number in range(10)]
LOADINGS = np.random.default_rng(99).normal(size=(2, 10))


def plant(n=400, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n, 2)) @ LOADINGS + 0.2 * rng.normal(size=(n, 10))
    return pd.DataFrame(values, pd.date_range("2020-01-01", periods=n, name="date"), SENSORS)


def faulty():
    frame = plant(seed=1)
    frame.iloc[200:230, 4] += 5
    return frame


@pytest.fixture(scope="module")
def model():
    return analyze(plant(), k=2, scale="unit")


@pytest.fixture(scope="module")
def watched(model):
    return model.project(faulty().sample(frac=1, random_state=0))


def points(chart, layer=0):
    return pd.DataFrame(chart.to_dict()["layer"][layer]["data"]["values"])


def test_contributions_are_those_of_an_svd(watched):
    training = plant()
    _, sizes, axes = np.linalg.svd((training - training.mean()) / training.std())
    cells, axes, spreads = (faulty() - training.mean()) / training.std(), axes[:2], sizes[:2] / np.sqrt(399)
    expected = {"T2": (cells @ axes.T / spreads @ axes) ** 2, "SPE": (cells - cells.to_numpy() @ axes.T @ axes) ** 2}
    for name, lines in watched.alarm_contributions.groupby("statistic"):
        own = expected.pop(name)
        beyond = own[own.sum(axis=1) > lines.limit.iloc[0]]
        assert sorted(lines.index) == beyond.index.strftime("%Y-%m-%d").tolist()
        np.testing.assert_allclose(lines.sort_index()[SENSORS], beyond, 1e-6, 1e-9)
    assert not expected


def test_contributions_add_up_with_gaps_and_an_estimate_takes_no_blame(model):
    frame = faulty()
    frame.iloc[::2, 7] = np.nan
    result = model.project(frame)
    lines, dates = result.alarm_contributions, pd.to_datetime(result.alarm_contributions.index)
    distances = result.outliers.loc[dates]
    np.testing.assert_allclose(
        lines[SENSORS].sum(axis=1), np.where(lines.statistic == "T2", distances.t2, distances.spe)
    )
    assert (lines["sensor 7"] == 0).tolist() == frame.loc[dates, "sensor 7"].isna().tolist()


def test_a_planted_fault_is_the_main_alarm(watched):
    alarm = watched.to_dict()["series"]["alarms"][0]
    assert (alarm["statistic"], alarm["first"], alarm["last"], alarm["length"]) == (
        "SPE",
        "2020-07-19",
        "2020-08-17",
        30,
    )
    assert next(iter(alarm["shares"])) == "sensor 4"
    assert "series_alarm" in {finding.code for finding in watched.summary.headlines}


def test_an_alarm_by_chance_is_no_headline(model):
    assert [finding.level for finding in model.summary.series.findings] == ["note"]


def test_the_charts_run_in_time_with_the_models_limits(model, watched):
    scores, chart = points(watched.plot.series(2), 1), watched.plot.control("spe")
    assert pd.to_datetime(scores.x, unit="ms").tolist() == plant().index.tolist()
    np.testing.assert_allclose(scores.y, watched.scores.sort_index().PC2, 1e-3)
    assert points(chart, 1)["at"][0] == model.model.limits.spe != model.summary.outliers.spe_limit
    assert set(points(chart, -1).id) == set(watched.alarm_contributions.query("statistic == 'SPE'").index)
    assert chart.to_bytes("svg").count(b"2020-") >= 3
    chart.to_altair()


def test_a_towering_alarm_gets_a_log_scale(model):
    frame = plant(seed=1)
    frame.iloc[7, 0] = 1e4
    drawn = [result.plot.control("spe").to_bytes("svg") for result in (model, model.project(frame))]
    assert [b"log scale" in picture for picture in drawn] == [False, True]


def test_any_alarm_can_be_drawn_even_after_pickling(watched):
    line = watched.alarm_contributions.query("statistic == 'SPE'").loc["2020-07-25"]
    chart = pickle.loads(pickle.dumps(watched)).plot.alarm(pd.Timestamp("2020-07-25"), "spe")
    np.testing.assert_allclose(points(chart).value, np.sort(line[SENSORS].astype(float) / line.value)[::-1], 1e-5)
    with pytest.raises(InputError, match="sample 1999 is not beyond a limit"):
        watched.plot.alarm(1999)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_names_stay_text_in_every_file(lang, tmp_path):
    frame = faulty().rename(columns={"sensor 4": "=1+</script>'", "sensor 5": "value"}).reset_index()
    frame = frame.assign(date=np.tile(frame.date[:100], 4), site=np.repeat(["a.b", "<i>", "c'", "d"], 100))
    result = analyze(frame, k=2, lang=lang)
    folder = result.write(tmp_path / "results", figures="svg")
    assert (
        "=1+</script>" not in (page := (folder / "report.html").read_text("utf-8"))
        and "<i>" not in page.split("<script")[0]
    )
    header = pd.read_csv(folder / "alarm_contributions.csv").columns.tolist()
    assert header[:5] == ["date", "site", "statistic", "value_", "limit"] and "'=1+</script>'" in header
    assert {"series_PC1", "control_t2", "control_spe", "alarm_contributions"} <= {
        path.stem for path in folder.glob("figures/*")
    }
    assert json.loads((folder / "summary.json").read_text("utf-8"))["series"]["n_series"] == 4


def test_one_quiet_sample_has_an_empty_table(model, tmp_path):
    result = model.project(plant()[:1] * 0)
    result.write(tmp_path / "results")
    assert len(result.alarm_contributions) == len(pd.read_csv(tmp_path / "results/alarm_contributions.csv")) == 0


def test_without_a_residual_there_is_no_spe_chart():
    result = analyze(plant()[SENSORS[:2]], k=2)
    result.plot.control("t2")
    with pytest.raises(InputError, match="no limit for SPE"):
        result.plot.control("spe")


def test_a_table_without_times_gets_nothing():
    result = analyze(eigenlens.example_path())
    assert result.summary.series is None and "alarm_contributions" not in result.tables
    with pytest.raises(InputError, match="need a date or a time"):
        result.plot.series()


@pytest.mark.parametrize("has_ids", [False, True])
def test_the_same_streamed(has_ids, model, tmp_path, monkeypatch):
    keep_the_sample_small(monkeypatch)
    frame = faulty().sample(frac=1, random_state=0).reset_index()
    (frame.set_axis([f"s{row}" for row in frame.index]) if has_ids else frame).to_csv(
        tmp_path / "new.csv", index=has_ids
    )
    held, streamed = both(project, model.model, tmp_path / "new.csv")
    assert_same(held, streamed)
    assert held.summary.series.findings[0].message() == streamed.summary.series.findings[0].message()
    for statistic in "t2", "spe":
        pd.testing.assert_frame_equal(*(points(result.plot.control(statistic)) for result in (held, streamed)))

    monkeypatch.setattr(dating, "BYTES_PER_SAMPLE", 10**9)
    assert "series_too_long" in codes(project(model.model, tmp_path / "new.csv", memory="60KB"))


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(3000, 200_000))
def test_thinning_keeps_every_peak_that_stands_alone(seed, n):
    rng = np.random.default_rng(seed)
    values, peaks = rng.chisquare(2, n), np.arange(20) * (n // 20) + rng.integers(0, n // 40, 20)
    values[peaks] += 100
    for kept in on_lines(values, [np.arange(n)]), marked_alarms(values, 9.2, np.arange(float(n))):
        assert len(kept) <= MOST_POINTS + 2 and set(peaks) <= set(kept)


def test_a_run_ends_with_its_unit():
    timeline = Timeline(np.array([2.0, 1, 3, 1, 2, 3]), np.array([0, 0, 0, 1, 1, 1]), ("a", "b"))
    runs = heaviest_runs(Control("t2", np.array([3.0, 0, 4, 9, 0, 2]), 1), timeline, 5)
    assert [(run.first, run.last, run.peak, run.length) for run in runs] == [(3, 3, 3, 1), (0, 2, 2, 2), (5, 5, 5, 1)]
