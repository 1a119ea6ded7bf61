import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import eigenlens

N = 40
CLASSES = np.arange(N) % 2
BATCHES = {"lopsided": np.where(np.arange(N) % 10 < 8, CLASSES, 1 - CLASSES), "small": np.arange(N) // 4}


def table(X, **labels):
    names = {name: [f"{name[0]}{code}" for code in codes] for name, codes in labels.items()}
    return pa.table({f"m{j}x": column for j, column in enumerate(X.T)} | names)


def batched(seed, batch, signal=0.0, gaps=0.0, p=200):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((N, p)) + 2 * rng.standard_normal((N, p))[batch]
    X[:, :15] += signal * CLASSES[:, None]
    X[rng.random(X.shape) < gaps] = np.nan
    return table(X, group=CLASSES, batch=batch)


def lda(data, **options):
    return eigenlens.analyze(data, method="lda", label="group", samples_in="rows", **options)


@pytest.mark.parametrize(
    ("design", "options"),
    [("lopsided", {"keep": "group"}), ("lopsided", {"keep": "group", "top_variable": 30}), ("small", {})],
)
def test_a_batch_correction_leaves_noise_at_chance(design, options):
    fits = (lda(batched(seed, BATCHES[design]), batch="batch", **options) for seed in range(5))
    assert np.mean([fit.summary.discriminant.accuracy for fit in fits]) == pytest.approx(0.5, abs=0.1)


def test_a_real_difference_survives_and_new_rows_need_no_class():
    data = batched(0, BATCHES["lopsided"], signal=3, gaps=0.01, p=40)
    analysis = lda(data, batch="batch", keep="group", top_variable=30, supplementary_rows="1")
    assert analysis.summary.discriminant.accuracy > 0.95
    scores = analysis.model.transform(data.drop_columns("group"))
    assert_allclose(scores[1:], analysis.summary.scores.values, atol=1e-8)
    assert_allclose(scores[0], np.asarray(analysis.supplementary_scores["LD1"]), atol=1e-8)


def test_replicates_of_a_subject_are_held_out_together():
    subjects, accuracies = np.arange(60) // 3, []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((20, 50))[subjects] + 0.2 * rng.standard_normal((60, 50))
        accuracies.append(lda(table(X, group=subjects % 2, patient_id=subjects)).summary.discriminant.accuracy)
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.15)


def test_a_label_that_overlaps_with_the_classes_is_not_tested_against_discriminants_of_noise():
    X = np.random.default_rng(0).standard_normal((N, 200))
    analysis = lda(table(X, group=CLASSES, stage=np.arange(N) % 4, site=np.arange(N) // 20))
    assert analysis.summary.association.labels == ("site",)


@pytest.mark.parametrize(("signal", "code"), [(0, "combat_kept_unsupported"), (2, "label_separates")])
def test_keeping_a_label_does_not_make_it_significant(signal, code):
    data = batched(1, BATCHES["lopsided"], signal, p=400)
    summary = eigenlens.analyze(data, batch="batch", keep="group", samples_in="rows").summary
    row = summary.association.labels.index("group")
    assert summary.association.r_squared[row, 0] > 0.5
    assert (summary.association.p_values[row, 0] < 0.05) == bool(signal)
    assert [found.code for found in summary.findings if found.params.get("label") == "group"] == [code]
