"""A label is linked, weakly linked, unrelated or undecided, and chance seldom earns it a link."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import eigenlens
from eigenlens.analysis.statistics.labels import describe_labels
from eigenlens.analysis.statistics.observations import Observations
from eigenlens.pca.fit import fit
from eigenlens.stats.association import associate, r_squared_ceiling
from eigenlens.stats.labels import Label
from eigenlens.stats.meaning import supplementary_categories

LINK_CODES = ("label_separates", "label_follows", "label_weak")


def findings_on(scores, *labels):
    part, cautions, _ = describe_labels(scores, Observations(scores, ("",) * len(scores), (), labels))
    return part.findings if part else cautions


def frame(rng, n, shift):
    """Four columns with one factor, whose mean `group` shifts."""
    group = np.arange(n) % 2
    level = rng.standard_normal(n) + shift * group
    table = pd.DataFrame(level[:, None] + 0.5 * rng.standard_normal((n, 4)), columns=list("abcd"))
    return table.assign(group=np.array(["no", "yes"])[group])


@pytest.mark.parametrize(
    ("n", "shift", "code"),
    [
        (2000, 0.6, "label_weak"),
        (2000, 2, "label_separates"),
        (2000, 0, "labels_unrelated"),
        (14, 0, "labels_undecided"),
    ],
)
def test_each_verdict_is_a_headline_and_stands_beside_the_chart(n, shift, code):
    summary = eigenlens.analyze(frame(np.random.default_rng(1), n, shift)).summary
    [verdict] = [found for found in summary.headlines if found.code.startswith("label")]
    assert verdict.code == code
    assert summary.result("zh").page().count(verdict.message("zh")) == (1 if code == "label_separates" else 2)


def test_each_label_gets_its_own_verdict():
    rng, n = np.random.default_rng(0), 3000
    scores = rng.standard_normal((n, 3))
    found = findings_on(
        scores,
        Label.quantity("faint", scores[:, 1] + 4 * rng.standard_normal(n)),
        Label.quantity("strong", scores[:, 0] + rng.standard_normal(n)),
        Label.quantity("none", rng.standard_normal(n)),
        Label.quantity("scarce", np.where(np.arange(n) < 9, rng.standard_normal(n), np.nan)),
    )
    assert [(each.code, each.params.get("label") or each.params["names"]) for each in found] == [
        ("label_follows", "strong"),
        ("label_weak", "faint"),
        ("some_labels_unrelated", ["none"]),
        ("labels_undecided", ["scarce"]),
    ]
    assert found[-1].params["rows"] == 9


def test_a_link_that_one_far_sample_makes_is_neither_claimed_nor_denied():
    scores = np.random.default_rng(0).standard_normal((500, 2))
    scores[0, 0] = 15
    found = findings_on(scores, Label.category("ward", np.arange(500) < 2))
    assert [each.code for each in found] == ["label_rests_on_one_sample"]


@pytest.mark.parametrize("n", [20, 100, 1000])
@pytest.mark.parametrize("tails", ["standard_normal", "lognormal"])
def test_a_random_label_is_rarely_linked_even_with_rare_levels_and_beside_a_true_one(n, tails):
    rng, linked = np.random.default_rng(n), 0
    for _ in range(200):
        scores = getattr(rng, tails)(size=(n, 6))
        true, random = (
            Label.quantity("true", scores[:, :3].sum(axis=1)),
            Label.category("random", rng.geometric(0.5, n)),
        )
        found = findings_on(scores, true, random)
        linked += any(each.code in LINK_CODES and each.params["label"] == "random" for each in found)
    assert linked <= 14


@pytest.mark.parametrize(("n", "levels", "truth"), [(30, 2, 0.15), (200, 5, 0.05), (60, 3, 0.3)])
def test_the_ceiling_is_above_the_true_r_squared_19_times_in_20(n, levels, truth):
    rng, codes = np.random.default_rng(0), np.arange(n) % levels
    signal = (codes - codes.mean()) / codes.std() * np.sqrt(truth / (1 - truth))
    label = Label.category("g", codes)
    found = associate(signal[:, None] + rng.standard_normal((n, 1000)), [label]).r_squared[0]
    assert np.mean([r_squared_ceiling(label, value) >= truth for value in found]) > 0.93
    assert np.median([r_squared_ceiling(label, value) for value in found]) < truth + 0.25


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.sampled_from([0.0, 1.0, 2.0, 3.0, np.nan]), max_size=8))
def test_dropping_empty_levels_leaves_each_row_its_level(codes):
    label = Label("g", np.array(codes, float), tuple("abcd"))
    trimmed = label.without_empty_levels()
    assert trimmed.decoded().tolist() == label.decoded().tolist()
    assert set(trimmed.levels) == set(label.decoded()) - {None}


@pytest.mark.parametrize("how", ["exclude_rows", "supplementary_rows", "empty"])
def test_a_level_with_no_fitted_sample_is_as_if_it_had_never_been_there(how, tmp_path):
    table = frame(np.random.default_rng(0), 30, 2).assign(id=[f"s{i}" for i in range(30)])
    table.loc[:2, "group"] = "gone"
    expected = eigenlens.analyze(table[3:])
    if how == "empty":
        table.loc[:2, list("abcd")] = np.nan
    found = eigenlens.analyze(table, **{} if how == "empty" else {how: ["s0", "s1", "s2"]})
    for name, analysis in {"expected": expected, "found": found}.items():
        analysis.write(tmp_path / name, all_tables=True)
    for name in "supplementary_categories.csv", "associations.csv":
        pd.testing.assert_frame_equal(*(pd.read_csv(tmp_path / folder / name) for folder in ("found", "expected")))
    assert set(found.summary.scores.labels[0].levels) == {"no", "yes"}


def test_an_empty_level_has_no_place_among_the_components():
    X = np.random.default_rng(0).standard_normal((10, 3))
    found = supplementary_categories(fit(X, 2), X, Label("g", 2.0 * (np.arange(10) % 2), tuple("abc")))
    assert all(np.isnan(matrix).any(axis=1).tolist() == [False, True, False] for matrix in found)
