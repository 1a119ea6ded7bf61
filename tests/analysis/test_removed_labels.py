"""A batch correction that takes a label's effect with it says so."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway
from shared_data import dataset

import eigenlens
from eigenlens.analysis.statistics.removed_labels import on_removed_labels
from eigenlens.data.held import read_rows
from eigenlens.options import Options
from eigenlens.prepare.training import prepare
from eigenlens.stats.combat.overlap import overlap
from eigenlens.stats.labels import Label

BATCH = np.repeat([0, 1], 24)
UNEVEN = np.repeat([0, 1, 0, 1], [20, 4, 4, 20])
EVEN = np.arange(48) % 2


def measured(rng, batch, effect, p=30):
    """Noise, a shift for each batch, and `effect` times a random direction."""
    shifts = rng.standard_normal((batch.max() + 1, p))[batch]
    return rng.standard_normal((len(batch), p)) + shifts + np.outer(effect, rng.standard_normal(p))


def problems(effect, labels, **options):
    X = measured(np.random.default_rng(0), BATCH, effect)
    table = pd.DataFrame(X).add_prefix("gene").assign(batch=BATCH, **labels)
    found = eigenlens.analyze(table, batch="batch", **{"label": list(labels)} | options).findings
    return {each.params["label"]: each for each in found if each.code.endswith(("removes_label", "confounds_label"))}


def named(codes):
    return np.array(["control", "treated"])[codes]


@pytest.mark.parametrize("method", ["pca", "robust", "kernel", "lda"])
def test_every_method_names_the_option_that_protects_the_label(method):
    [problem] = problems(UNEVEN, {"diet": named(UNEVEN)}, method=method).values()
    assert problem.level == "problem" and all("--keep diet" in problem.message(lang) for lang in ("en", "zh"))
    assert not problems(UNEVEN, {"diet": named(UNEVEN)}, method=method, keep="diet")


def test_a_quantity_with_gaps_is_named_beside_a_kept_label():
    age = 40 + 10 * BATCH + 5 * np.random.default_rng(1).standard_normal(48)
    labels = {"sex": named(EVEN), "age at onset": np.where(np.arange(48) == 3, np.nan, age)}
    [problem] = problems(age / 8 + EVEN, labels, keep="sex").values()
    assert '--keep "age at onset"' in str(problem)


def test_a_label_that_the_batches_determine_cannot_be_saved():
    assert problems(BATCH, {"diet": named(BATCH)})["diet"].code == "batch_confounds_label"


def test_labels_that_lose_nothing_or_are_technical_raise_nothing():
    assert not problems(EVEN, {"diet": named(EVEN), "ward": named(UNEVEN)})
    assert not problems(UNEVEN, dict.fromkeys(["plate", "ScanDate", "operator"], named(UNEVEN)))
    assert not problems(UNEVEN, {"diet": named(UNEVEN), "same diet": named(1 - UNEVEN)}, keep="diet")
    assert not problems(EVEN, {"mouse": [f"m{i // 2}" for i in range(48)]})


@pytest.mark.parametrize(("n", "batches"), [(12, 2), (30, 5), (200, 4)])
def test_a_label_dealt_out_at_random_is_rarely_named_though_it_has_an_effect(n, batches):
    rng, batch, alarms = np.random.default_rng(n), np.arange(n) % batches, 0
    for _ in range(150):
        group = rng.integers(0, 3, n)
        labels = [Label.category("g", group)]
        alarms += len(on_removed_labels(measured(rng, batch, group), labels, Label.category("b", batch), []))
    assert alarms <= 12


def test_an_effect_spread_thinly_over_many_features_is_noticed():
    rng, labels, batch = np.random.default_rng(0), [Label.category("g", UNEVEN)], Label.category("b", BATCH)
    tables = [
        measured(rng, BATCH, 0 * UNEVEN, 2000) + np.outer(UNEVEN, rng.choice([-0.3, 0.3], 2000)) for _ in range(10)
    ]
    assert sum(len(on_removed_labels(X, labels, batch, [])) for X in tables) >= 9


def test_the_overlap_of_one_contrast_is_an_analysis_of_variance():
    batch, age = np.arange(30) % 3, np.random.default_rng(0).standard_normal(30)
    expected = f_oneway(*(age[batch == code] for code in range(3))).pvalue
    assert overlap(age[:, None], batch, np.empty((30, 0))).p_value == pytest.approx(expected)


def test_a_corrected_cell_is_traced_back_whatever_its_size():
    X = 1e20 * measured(np.random.default_rng(0), BATCH, EVEN, 5)
    options = Options.from_keywords({"batch": "batch"})
    prepared = prepare(read_rows(pd.DataFrame(X).add_prefix("gene").assign(batch=BATCH), options), options)
    batch = prepared.rows.sample
    assert prepared.preparation.undo(batch, 30, 2, batch.values[[30], 2]) == pytest.approx([X[30, 2]])


def test_the_bladder_data_asks_to_keep_cancer():
    found = eigenlens.analyze(
        dataset("bladder_expression.csv.gz"), samples=dataset("bladder_samples.csv"), batch="batch"
    )
    assert any("--keep cancer" in str(each) for each in found.findings if each.level == "problem")


def test_a_kept_label_is_not_denied_beside_a_finer_split_of_its_groups():
    X = measured(np.random.default_rng(0), BATCH, 3 * EVEN)
    subgroup = np.array(list("abcd"))[np.arange(48) % 4]
    table = pd.DataFrame(X).add_prefix("gene").assign(batch=BATCH, diet=named(EVEN), subgroup=subgroup)
    found = eigenlens.analyze(table, batch="batch", keep=["diet", "subgroup"]).findings
    assert {each.params["label"] for each in found if each.code == "label_separates"} == {"diet", "subgroup"}
