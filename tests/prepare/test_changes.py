"""--changes, against NumPy's and pandas's differences."""

import numpy as np
import pandas as pd
import pytest
from both_ways import assert_same, assert_same_refusal, assert_scores_of, both, codes, keep_the_sample_small
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenlens import InputError, analyze, project
from eigenlens.data.held import read_rows
from eigenlens.options import Options
from eigenlens.prepare.training import prepare

FEATURES = ["oil", "gold", "corn", "zinc"]


def prices(n=60, seed=0):
    values = 50 * np.exp(np.random.default_rng(seed).normal(0, 0.02, (n, 4)).cumsum(axis=0))
    return pd.DataFrame(values, pd.bdate_range("2021-01-04", periods=n, name="date"), FEATURES)


def panel(n_units=3, n=20):
    frames = {f"firm {unit}": prices(n, unit) * (unit + 1) for unit in range(n_units)}
    return pd.concat(frames, names=["firm"]).reset_index()


def prepared(frame, **options):
    options = Options.from_keywords({"changes": "difference"} | options)
    return prepare(read_rows(frame, options), options)


def changes(frame, **options):
    sample = prepared(frame, **options).rows.sample
    return pd.DataFrame(sample.values, frame.index[sample.places], FEATURES)


def assert_equal(found, expected):
    pd.testing.assert_frame_equal(found.sort_index(), expected.sort_index(), check_freq=False, rtol=1e-10, atol=1e-14)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.permutations(range(60)), st.sampled_from(["difference", "returns"]))
def test_each_unit_goes_in_the_order_of_time_however_the_rows_lie(order, kind):
    frame = panel()
    levels = np.log(frame[FEATURES]) if kind == "returns" else frame[FEATURES]
    expected = levels.groupby(frame.firm).diff().dropna()
    assert_equal(
        changes(frame.iloc[list(order)].set_axis([f"s{row}" for row in order]), changes=kind),
        expected.set_axis([f"s{row}" for row in expected.index]),
    )


def test_newest_first_and_the_callers_frame_is_left_alone():
    frame = prices()[::-1].copy()
    result = analyze(frame, changes="returns", k=2, scale="none")
    assert_scores_of(np.diff(np.log(prices().to_numpy()), axis=0), result.scores.sort_index())
    assert_equal(frame, prices())
    assert "The first sample, 2021-01-04, has no change and was left out." in map(str, result.findings)


def test_without_times_it_follows_the_file():
    frame = prices()[::-1].reset_index(drop=True)
    assert_equal(changes(frame), frame.diff().dropna())


def test_returns_keep_their_digits():
    frame = prices(8)
    frame["oil"] = [1e9, 1e9 + 1, 1e-30, 1, 1, 1, 1, 1]
    np.testing.assert_allclose(
        changes(frame, changes="returns").oil[:2], [1e-9 - 5e-19, np.log(1e-39 / (1 + 1e-9))], 1e-14
    )


def test_a_change_to_or_from_a_gap_is_missing_and_an_empty_row_is_stepped_over():
    frame = prices()
    frame.iloc[10, 1] = frame.iloc[30] = frame.iloc[40, :2] = frame.iloc[41, 2:] = np.nan
    assert_equal(changes(frame), frame.dropna(how="all").diff().dropna(how="all"))
    assert {"changes_gaps", "changes_empty", "cells_imputed"} <= codes(analyze(frame, changes="difference"))


def test_excluding_a_jump_does_not_move_it_to_the_next_sample():
    frame = prices()
    frame.iloc[20:] += 1000
    day, expected = str(frame.index[20].date()), frame.diff().dropna().drop(frame.index[20:22])
    assert_equal(changes(frame, exclude_rows=day), expected)
    assert analyze(prices(), changes="difference").project(frame, exclude_rows=day).scores.index.equals(expected.index)


@pytest.mark.parametrize("direction", [1, -1])
def test_samples_with_one_time_keep_the_tables_order(direction):
    frame = prices()
    frame.index = frame.index.where(frame.index != frame.index[9], frame.index[8])
    work = prepared(frame[::direction])
    np.testing.assert_allclose(work.rows.sample.values[::direction], np.diff(frame, axis=0))
    assert [found.code for found in work.findings if found.level == "problem"] == ["changes_repeated"]


def test_a_sample_without_a_time_is_left_out():
    frame = prices().rename(index=lambda date: str(date.date())).rename(index={"2021-01-08": "unknown"})
    assert_equal(changes(frame), frame.drop("unknown").diff().dropna())
    assert "changes_undated" in codes(prepared(frame))


def test_a_panel_without_its_units_is_asked_about():
    assert "changes_times_shared" in codes(prepared(panel().drop(columns="firm")))


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (
            prices().assign(gold=lambda rows: rows.gold.mask(rows.index == "2021-01-06", 0)),
            {},
            "gold of sample 2021-01-06 is 0",
        ),
        (prices(), {"log": True}, "--changes difference"),
        (prices(), {"supplementary_rows": "2021-01-06"}, "--supplementary-rows"),
        (prices().assign(gold=lambda rows: rows.gold.mask(np.arange(60) % 2 > 0)), {}, "value of gold.*--ignore"),
        (prices(2), {}, "only one sample"),
    ],
)
def test_refusals(frame, options, message):
    with pytest.raises(InputError, match=message):
        analyze(frame, changes="returns", **options)


def test_a_saved_model_repeats_it_on_a_few_new_samples(tmp_path):
    fitted = analyze(panel(), changes="returns", k=2)
    fitted.save(tmp_path / "model.npz")
    new = panel().iloc[[25, 5, 4, 24]]
    np.testing.assert_allclose(project(tmp_path / "model.npz", new).scores, fitted.scores.loc[[25, 5]], 1e-9)
    assert np.isnan(fitted.model.transform(new)[:, 0]).tolist() == [False, False, True, True]
    assert "changes_times_absent" in codes(fitted.project(new[FEATURES].to_numpy()))
    with pytest.raises(InputError, match="with the one before"):
        fitted.project(new[:1])


def test_the_model_remembers_that_the_day_comes_first():
    frame = prices().rename(index=lambda date: date.strftime("%d/%m/%Y"))
    assert analyze(frame, changes="difference").project(frame.loc[["12/01/2021", "01/02/2021"]]).scores.index == [
        "01/02/2021"
    ]


@pytest.mark.parametrize(("lang", "words"), [("en", "in the order of date within each firm"), ("zh", "一阶差分")])
def test_the_methods_paragraph_states_it(lang, words):
    summary = analyze(panel(), changes="difference").summary
    assert words in " ".join(summary.data.paper(summary.view(lang)))


def test_a_shuffled_panel_is_the_same_streamed(tmp_path, monkeypatch):
    keep_the_sample_small(monkeypatch)
    frame, path = panel(3, 300).sample(frac=1, random_state=0), tmp_path / "panel.csv"
    frame.to_csv(path, index=False)
    held, streamed = both(analyze, path, changes="returns", k=2, exclude_rows="firm 1 2021-03-01")
    assert len(held.scores) == 900 - 3 - 2
    assert_same(held, streamed)
    assert_same(*both(project, held.model, path))
    frame.iloc[700, -1] = -1
    frame.to_csv(path, index=False)
    assert_same_refusal("zinc of sample .* is -1", analyze, path, changes="returns")
