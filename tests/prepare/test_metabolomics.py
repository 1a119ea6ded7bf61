import numpy as np
import pandas as pd
import pytest
from both_ways import assert_same, assert_scores_of, both, codes, keep_the_sample_small
from omics import paragraph, problems, share_of_groups

from eigenlens import InputError, analyze

PEAKS, CONTROLS = 80, 6


def urine(seed=0, n=40, drift=0.0):
    """Two groups whose samples are diluted up to tenfold, then the controls. The last five peaks are mostly noise."""
    rng = np.random.default_rng(seed)
    groups = np.r_[np.arange(n) % 2, np.full(CONTROLS, 0.5)]
    is_sample = (np.arange(n + CONTROLS) < n)[:, None]
    logs = rng.normal(10, 2, PEAKS) + np.outer(groups, rng.normal(0, 1, PEAKS) * (rng.random(PEAKS) < 0.3))
    logs += is_sample * (rng.uniform(-1.15, 1.15, (len(logs), 1)) + rng.normal(0, 0.2, logs.shape))
    logs += rng.normal(0, np.r_[np.full(PEAKS - 5, 0.03), np.ones(5)], logs.shape)
    logs += drift * np.outer(rng.normal(size=len(logs)), rng.normal(size=PEAKS))
    ids = pd.Index(
        [f"u{number}" for number in range(n)] + [f"QC_{number}" for number in range(CONTROLS)], name="sample"
    )
    return pd.DataFrame(np.exp(logs) * (logs > 6.5), ids, [f"M{100 + peak}T{300 + peak}" for peak in range(PEAKS)])


def by_hand(table):
    values = table.where(table > 0)
    values = values.loc[:, values.count() >= len(values) / 2]
    controls = values.index[values.index.str.startswith("QC")]
    if len(controls):
        values = values.loc[:, ~(values.loc[controls].std() / values.loc[controls].mean() > 0.3)]
    values = values.fillna(values.min() / 5)
    reference = (values.loc[controls] if len(controls) else values).mean()
    logs = np.log10(values.div((values / reference).median(axis=1), axis=0))
    return logs / np.sqrt(logs.std())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rows", [slice(None), slice(-CONTROLS)], ids=["with controls", "without"])
def test_the_steps_follow_their_definitions(seed, rows):
    table = urine(seed)[rows]
    analysis = analyze(table, k=2)
    assert_scores_of(by_hand(table), analysis.scores)
    assert "Dieterle" in paragraph(analysis) and "Pareto" in paragraph(analysis)
    np.testing.assert_allclose(analysis.project(table[::-1]).scores[::-1], analysis.scores, atol=1e-9)


def test_the_groups_lead_and_not_the_dilution():
    groups = np.arange(40) % 2
    assert share_of_groups(analyze(urine()).scores[:40], groups) > 0.9
    assert share_of_groups(analyze(urine(), normalize=False).scores[:40], groups) < 0.3


def test_held_and_streamed_alike(tmp_path, monkeypatch):
    keep_the_sample_small(monkeypatch)
    urine(n=400).to_csv(tmp_path / "peaks.csv")
    held, streamed = both(analyze, tmp_path / "peaks.csv", k=2)
    assert "unsteady_in_controls" in codes(streamed)
    assert_same(held, streamed)


def test_the_controls_are_on_the_plot_with_their_spread():
    analysis = analyze(urine(), k=2)
    close = next(finding for finding in analysis.findings if finding.code == "controls_close")
    controls, others = analysis.scores[-CONTROLS:], analysis.scores[:-CONTROLS]
    assert close.params["ratio"] == pytest.approx(np.sqrt(controls.var().sum() / others.var().sum()))
    assert analysis.summary.view("en").colour == "QC"
    assert "controls_spread" in problems(analyze(urine(drift=1), max_rsd=0))


def test_a_label_may_mark_the_controls():
    table = urine()
    marked = table.reset_index(drop=True).assign(kind=np.where(table.index.str.startswith("QC"), "Pooled QC", "urine"))
    analysis = analyze(marked, k=2)
    assert_scores_of(by_hand(table), analysis.scores)
    assert [label.name for label in analysis.summary.scores.labels] == ["kind"]
    with pytest.raises(InputError, match="--max-rsd needs 3 or more QC samples"):
        analyze(table[:-CONTROLS], max_rsd=20)


def test_chemicals_alone_are_asked_about_and_central_metabolites_are_clear():
    pollutants = [f"{number}-chlorobenzoate" for number in range(PEAKS)]
    asked = analyze(urine()[:-CONTROLS].set_axis(pollutants, axis=1))
    assert asked.to_dict()["recipe"] == "none" and "recipe_metabolomics_likely" in problems(asked)
    central = ["Alanine", "Glycine", "L-Valine", "Lactate", "Citric acid", "Glucose", "Creatinine", "Taurine"]
    assert analyze(urine()[:-CONTROLS].set_axis(central + pollutants[8:], axis=1)).to_dict()["recipe"] == "metabolomics"


def test_logged_values_are_left_alone():
    assert analyze(np.log2(urine() + 1000)).to_dict()["recipe"] == "none"


def test_a_few_negative_areas_are_missing():
    table = urine()
    table.iloc[0, 3] = table.iloc[7, 9] = -12.5
    analysis = analyze(table, k=2)
    assert "negatives_missing" in codes(analysis)
    assert_scores_of(by_hand(table).to_numpy(), analysis.scores)


@pytest.mark.parametrize("option", ["exclude_rows", "supplementary_rows"])
def test_controls_that_are_left_out_still_tell_the_recipe(option):
    table = urine().set_axis([f"f{number}" for number in range(PEAKS)], axis=1)
    table = pd.concat([table, 2 * table.add_suffix("b")], axis=1)
    analysis = analyze(table, k=2, **{option: list(table.index[-CONTROLS:])})
    assert "controls_left_out" in codes(analysis)
    assert_scores_of(by_hand(table[:-CONTROLS]).to_numpy(), analysis.scores)


@pytest.mark.parametrize("levels", [["QC", "ON", "BC"], ["pool", "riffle", "run"]])
def test_a_level_that_only_sounds_like_controls(levels):
    table = pd.DataFrame(np.random.default_rng(0).lognormal(3, 1.5, (45, 120))).add_prefix("f")
    assert analyze(table.assign(site=levels * 15)).to_dict()["recipe"] == "none"


def test_controls_in_which_nothing_is_steady_refuse_nothing():
    assert "controls_all_unsteady" in problems(analyze(urine(drift=30).clip(1e-30, 1e30), k=2, min_valid=0))
