"""The statistics of a robust run are those of its regular rows, and its words are true of it."""

import numpy as np
import pandas as pd
import pytest
from shared_data import dataset

import eigenlens
from eigenlens.analysis.statistics.observations import Observations
from eigenlens.analysis.statistics.regular import on_rows_left_out
from eigenlens.pca.fit import fit
from eigenlens.stats.association import variance_shares
from eigenlens.stats.labels import Label

FEATURES = list("abcdef")


def contaminated(seed=0, n=120, outliers=12):
    """`dose` and `group` follow the factor of the regular rows. The first rows lie far off, and come from one site."""
    rng = np.random.default_rng(seed)
    group = np.arange(n) % 2
    factor = rng.standard_normal(n) + 2 * group
    X = factor[:, None] + 0.4 * rng.standard_normal((n, 6))
    X[:outliers] += 15 * rng.standard_normal((outliers, 6))
    return pd.DataFrame(X, columns=FEATURES).assign(
        dose=factor + 0.5 * rng.standard_normal(n),
        group=np.array(["low", "high"])[group],
        site=np.where(np.arange(n) < outliers, "far", "near"),
    )


def by_code(analysis):
    return {found.code: found for found in analysis.findings}


def test_every_statistic_of_a_label_is_that_of_the_regular_rows(tmp_path):
    table = contaminated()
    found = eigenlens.analyze(table, method="robust", label="dose", scale="none")
    found.write(tmp_path, all_tables=True)
    regular = ~found.outliers["outlier"].to_numpy()
    bulk, scores = table[regular], found.scores["PC1"][regular]
    assert by_code(found)["robust_labels_regular"].params["rows"] == len(bulk)

    tests = found.to_dict()["association"]
    assert tests["dose"]["r_squared"][0] == pytest.approx(scores.corr(bulk.dose) ** 2)
    between = bulk.groupby("group")[FEATURES].transform("mean").var().sum()
    assert tests["group"]["share_alone"] == pytest.approx(between / bulk[FEATURES].var().sum())
    assert found.summary.meaning.supplementary["dose"][0] == pytest.approx(scores.corr(bulk.dose))
    np.testing.assert_allclose(found.summary.meaning.correlations[:, 0], bulk[FEATURES].corrwith(scores))

    categories = pd.read_csv(tmp_path / "supplementary_categories.csv").set_index("level")
    assert set(categories.index) == {"low", "high"}
    high = scores[bulk.group == "high"]
    error = scores.std() * np.sqrt(1 / len(high) - 1 / len(scores))
    assert categories.loc["high", "PC1"] == pytest.approx(high.mean(), rel=1e-5)
    assert categories.loc["high", "PC1_v_test"] == pytest.approx((high.mean() - scores.mean()) / error, rel=1e-5)
    contributions = pd.read_csv(tmp_path / "row_contributions.csv")["PC1"]
    assert contributions[regular].sum() == pytest.approx(1, rel=1e-5) and not contributions[~regular].any()


def test_outliers_do_not_hide_the_batches_share():
    table = contaminated().drop(columns=["dose", "site"]).assign(batch=np.arange(120) // 2 % 2)
    table[FEATURES] += 2 * table[["batch"]].to_numpy()
    found = eigenlens.analyze(table, method="robust", batch="batch", scale="none")
    bulk = table[~found.outliers["outlier"].to_numpy()]
    between = bulk.groupby("batch")[FEATURES].transform("mean").var().sum()
    assert found.summary.batch.share_before == pytest.approx(between / bulk[FEATURES].var().sum())
    assert len(found.summary.batch.scores_before) == len(table)


def test_a_label_that_marks_the_outliers_is_a_headline():
    table = contaminated().assign(heat=lambda rows: np.arange(120) % 7 + 9.0 * (rows.site == "far"))
    summary = eigenlens.analyze(table, method="robust", label=["dose", "heat"]).summary
    marking = {found.params["label"]: found for found in summary.findings if found.code.endswith("_outlying")}
    assert set(marking) == {"site", "heat"} and marking["site"] in summary.headlines
    assert marking["site"].params["level"] == "far" and marking["site"].params["flagged"] == 12


def test_a_level_too_small_to_test_is_still_named_when_all_of_it_is_flagged():
    table = contaminated()
    table.loc[0, "group"] = "odd"
    assert by_code(eigenlens.analyze(table, method="robust"))["robust_levels_lost"].params["names"] == ["odd"]


@pytest.mark.parametrize("n", [30, 500])
def test_a_random_label_rarely_marks_the_outliers(n):
    rng, marking = np.random.default_rng(n), 0
    for _ in range(300):
        labels = Label.category("g", rng.geometric(0.4, n)), Label.quantity("q", rng.lognormal(0, 2, n))
        table = Observations(np.empty((n, 0)), (), (), labels, regular=rng.random(n) > 0.1)
        marking += sum(found.level == "result" for found in on_rows_left_out(table))
    assert marking <= 9


@pytest.mark.parametrize("scale", ["auto", "none", "unit", "pareto"])
def test_the_words_on_scaling_are_true(scale):
    table = contaminated()[FEATURES] * [1, 1, 1, 1, 1, 1000]
    summary = eigenlens.analyze(table, method="robust", scale=scale).summary
    page = summary.result("en").page()
    assert "standard deviation" not in page and "unit variance" not in page and "Hotelling's T² or" not in page
    assert ("median absolute deviation" in page) == (scale != "none")
    assert ("square root of their median" in page) == (scale == "pareto")
    assert "标准差" not in summary.result("zh").page()


def test_the_estimator_claims_no_scaling_for_any_spelling_of_none():
    X = contaminated()[FEATURES]
    for scale in False, None, "none":
        assert "robust_scaled" not in {found.code for found in eigenlens.RobustPCA(1, scale=scale).fit(X).findings_}


def test_octane_follows_pc1_once_the_samples_with_alcohol_are_left_out():
    link = by_code(eigenlens.analyze(dataset("octane.csv"), method="robust"))["label_follows"].params
    assert link["component"] == "PC1" and link["r_squared"] == pytest.approx(0.75, abs=0.01)


def test_rows_that_are_all_alike_leave_a_label_no_share():
    table = np.random.default_rng(0).standard_normal((10, 3))
    model = fit(table, 2)
    alike = np.tile(model.mean, (6, 1))
    shares = variance_shares(model, alike, [Label("dose", np.arange(6.0))], norms=np.zeros(6))
    assert shares.alone.tolist() == shares.adjusted.tolist() == [0]
