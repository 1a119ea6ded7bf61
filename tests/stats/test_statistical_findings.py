import csv
import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from shared_data import dataset

import eigenlens
from eigenlens.analysis.measuring import Placement, measure
from eigenlens.analysis.statistics.batch import describe_batch
from eigenlens.analysis.statistics.components import fit_and_choose
from eigenlens.analysis.statistics.describe import describe
from eigenlens.analysis.statistics.labels import category_table
from eigenlens.analysis.statistics.observations import Corrected, Observations
from eigenlens.analysis.statistics.outliers import describe_new_outliers
from eigenlens.data.batch import Batch
from eigenlens.data.rows import HeldRows
from eigenlens.errors import InputError
from eigenlens.methods.pca.method import METHOD
from eigenlens.options import Options
from eigenlens.prepare.prepared import Prepared
from eigenlens.stats.combat.correction import fit_combat
from eigenlens.stats.labels import Label
from eigenlens.stats.outliers.limits import distances


def table_of(X, labels=(), **details):
    n, p = X.shape
    return Observations(X, [f"r{i}" for i in range(n)], tuple(f"c{j}" for j in range(p)), tuple(labels), **details)


def rows_of(X, labels=()):
    table, by_name = table_of(X), {label.name: label for label in labels}
    return HeldRows(
        Batch(
            values=X, places=np.arange(X.shape[0]), sample_ids=table.ids, feature_names=table.features, labels=by_name
        )
    )


def summarise(X, k=None, scale="none", labels=(), **options):
    prepared, chosen = replace(Prepared.as_read(rows_of(X, labels)), scale=scale), Options(k=k, **options)
    return METHOD.fit(prepared, chosen).outcome(chosen, command="").summary


def by_code(summary):
    return {finding.code: finding for finding in summary.all_findings}


def planted(n, p, spreads, seed=0):
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.normal(size=(p, len(spreads))))[0].T
    return rng.normal(size=(n, len(spreads))) * spreads @ axes + rng.normal(size=(n, p))


def penguins():
    X = np.genfromtxt(eigenlens.example_path(), delimiter=",", skip_header=1, usecols=range(2, 6))
    return X[~np.isnan(X).any(axis=1)]


@pytest.mark.parametrize("shape", [(500, 20), (60, 1500), (3000, 1100)])
def test_a_weak_component_is_not_hidden_by_a_strong_one(shape):
    assert summarise(planted(*shape, [300, 40, 12])).variance.n_components == 3


@pytest.mark.parametrize(
    ("name", "columns", "scale", "k"),
    [("wine", range(13), "unit", 3), ("iris", range(4), "unit", 2), ("gasoline", range(1, 402), "none", 4)],
)
def test_the_recommendation_for_well_known_tables(name, columns, scale, k):
    X = np.loadtxt(dataset(f"{name}.csv"), delimiter=",", skiprows=1, usecols=columns)
    assert summarise(X, scale=scale).variance.recommended == k


@pytest.mark.parametrize("shape", [(200, 8), (20, 300), (8, 8)])
def test_noise_is_called_noise(shape):
    tables = [np.random.default_rng(seed).normal(size=shape) for seed in range(60)]
    codes = [fit_and_choose(X, scale="unit")[1].reason.code for X in tables]
    assert codes.count("k_none_above_noise") >= 52  # 57 expected at the 95th percentile


def test_a_large_table_gets_more_components_when_the_first_are_all_signal():
    _, variance = fit_and_choose(planted(1100, 1050, np.linspace(12, 8, 25)), scale="none")
    assert (variance.n_components, variance.reason.code) == (25, "k_above_noise")


def test_a_close_choice_is_called_close():
    X = np.loadtxt(dataset("decathlon.csv"), delimiter=",", skiprows=1, usecols=range(1, 11))
    assert by_code(summarise(X, scale="unit"))["k_borderline"].params == {"most": 3}
    assert "k_borderline" not in by_code(summarise(planted(200, 10, [9, 8]), scale="unit"))


def test_the_users_choice_is_kept_beside_the_recommendation():
    X = planted(200, 10, [9, 6, 4])
    assert [summarise(X, k).variance.n_components for k in (5, 0.5, "gavish_donoho")] == [5, 1, 3]
    assert summarise(X, 5).variance.recommended == 3
    with pytest.raises(InputError, match="1 to 10"):
        summarise(X, 11)


def test_a_mass_typed_in_kilograms_is_a_headline_in_original_units():
    X = penguins()
    assert not [finding for finding in summarise(X, scale="unit").all_findings if finding.level == "problem"]
    X[0, 3] /= 1000
    summary = summarise(X, scale="unit")
    assert "r0" in str(summary.headlines[0]) and "c3 is 3.75, expected about 3," in str(summary.headlines[0])
    assert summary.outliers.explain(np.array([0])) == [summary.outliers.worst[0].explanation]


def test_new_rows_are_judged_by_frozen_limits_and_explained_before_the_logarithm():
    X = planted(400, 12, [9, 6]) / 10 + 5
    model, variance = fit_and_choose(X[:390], scale="none")
    limits = describe(model, table_of(X[:390]), variance, scale="none").new_limits
    new, true = X[390:].copy(), np.exp(X[393, 4])
    new[3, 4] = np.log(123_456)
    table = table_of(new, undo=lambda row, column, values: np.exp(values))
    placed = Placement(model.transform(new), distances(model.truncate(limits.n_components), new))
    part = describe_new_outliers(model, table, measure(rows_of(new), lambda batch: placed, None), limits)
    params = part.worst[0].explanation[0].params
    assert (part.worst[0].id, params["feature"], part.spe_limit) == ("r3", "c4", limits.spe)
    assert params["value"] == pytest.approx(123_456, rel=1e-4) and params["expected"] == pytest.approx(true, rel=0.3)


def test_a_dominant_column_is_named_unless_scaling_removed_it():
    assert by_code(summarise(penguins()))["column_dominates"].params["feature"] == "c3"
    assert "column_dominates" not in by_code(summarise(penguins(), scale="unit"))


def test_a_total_column_is_named_with_its_parts():
    X = planted(100, 5, [4])
    finding = by_code(summarise(np.column_stack([X, X[:, 0] + X[:, 2], np.ones(100)])))["columns_dependent"]
    assert finding.params == {"rank": 5, "size": 6, "names": ["c0", "c2", "c5"]}


def test_a_nearly_constant_column_is_not_called_a_copy():
    X = planted(100, 5, [4])
    X[:, 3] *= 1e-20
    found = by_code(summarise(X))
    assert found["columns_negligible"].params == {"names": ["c3"]} and "columns_dependent" not in found
    assert by_code(summarise(np.column_stack([X, X[:, 0]])))["columns_dependent"].params["names"] == ["c0", "c5"]
    assert "columns_negligible" not in by_code(summarise(X, scale="unit"))


def test_ties_and_weak_leading_components_are_reported():
    assert by_code(summarise(planted(500, 12, [12, 6, 6])))["near_tie"].params["components"] == ["PC2", "PC3"]
    assert not {"near_tie", "leading_explain_little"} & set(by_code(summarise(planted(500, 12, [12, 6, 3]))))
    assert "leading_explain_little" in by_code(summarise(planted(300, 200, [5, 3])))


@pytest.mark.parametrize(
    ("name", "code"),
    [("batch", "batch_drives_component"), ("SeqPlate", "batch_drives_component"), ("批次", "batch_drives_component")]
    + [(name, "label_separates") for name in ("diet", "planet", "platelets")],
)
def test_a_batch_that_drives_a_component_is_a_problem(name, code):
    codes = np.arange(60) % 3
    X = planted(60, 20, [1]) + 3 * (codes == 1)[:, None]
    assert by_code(summarise(X, labels=[Label.category(name, codes)]))[code].params["component"] == "PC1"


def test_a_batch_that_coincides_with_a_group_is_not_offered_a_correction():
    codes = np.arange(60) % 2
    labels = [Label.category("batch", codes), Label.category("group", codes)]
    assert "batch_entangled" in by_code(summarise(planted(60, 20, [1]) + 3 * codes[:, None], labels=labels))


def test_each_level_of_a_category_is_placed_at_its_mean_score():
    X, codes = planted(30, 4, [3]), np.arange(30) % 2
    model = fit_and_choose(X, scale="unit")[0].truncate(2)
    columns = category_table(model, table_of(X, [Label.category("g", codes), Label.quantity("q", codes)]))
    assert (columns["label"], columns["level"]) == (["g", "g"], ["0", "1"])
    np.testing.assert_allclose(columns["PC2"], [model.transform(X)[codes == code, 1].mean() for code in (0, 1)])


def test_the_bladder_batch_share_given_cancer_falls():
    X = np.loadtxt(dataset("bladder_expression.csv.gz"), delimiter=",", skiprows=1, usecols=range(1, 58)).T
    sheet = list(csv.DictReader(dataset("bladder_samples.csv").read_text().splitlines()))
    batch, cancer = (Label.category(name, [row[name] for row in sheet]) for name in ("batch", "cancer"))
    result = fit_combat(X, batch.decoded(), {"cancer": cancer.decoded()})
    after = table_of(result.corrected, corrected=Corrected(result.correction, batch, {"cancer": cancer}, X))
    part = describe_batch(after, [batch, cancer], scale="none")
    [finding] = part.findings
    assert part.share_before == pytest.approx(0.16, abs=0.01) and part.share_after < 0.01
    assert part.design.sum() == 57 and part.design[part.batches.index("1")].max() == 11
    assert "given cancer" in str(finding)


def test_many_rows_are_sampled_and_the_summary_says_so():
    n = 70_000
    codes = np.arange(n) * 2 // n  # sorted, so the first rows would not do as a sample
    X = planted(n, 4, [1]) + 3 * codes[:, None]
    summary = summarise(X, labels=[Label.category("half", codes)])
    assert {"labels_from_sample", "shares_from_sample"} <= set(by_code(summary))
    assert summary.association.share_alone[0] == pytest.approx(9 / 14, abs=0.01)
    assert not [finding for finding in summary.all_findings if finding.level == "problem"]


def test_wide_sparse_data_stays_small_in_memory():
    X = scipy.sparse.random_array((1200, 20_000), density=0.005, format="csr", rng=0)
    model, variance = fit_and_choose(X, 3, scale="unit")
    table = table_of(X, [Label.category("group", np.arange(1200) % 3)])
    tracemalloc.start()
    found = describe(model, table, variance, scale="unit")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1200 * 20_000 * 8 / 4 and np.isfinite(found.new_limits.spe)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.data())
def test_any_small_table_gives_strict_json_in_both_languages(data):
    n, p = data.draw(st.integers(2, 12)), data.draw(st.integers(1, 7))
    rng = np.random.default_rng(data.draw(st.integers(0, 1000)))
    X = (rng.random((n, p)) < 0.2) * 1.0 if data.draw(st.booleans()) else rng.standard_cauchy((n, p))
    X[0, 0] = X[1, 0] + 1
    X *= data.draw(st.sampled_from([1e-20, 1, 1e20]))
    X = data.draw(st.sampled_from([np.asarray, np.float32, scipy.sparse.csr_array]))(X)
    k = data.draw(st.none() | st.integers(1, min(n, p)) | st.sampled_from([0.9, "elbow", "gavish-donoho"]))
    labels = [Label.category("batch", rng.integers(2, size=n)), Label.quantity("age", rng.integers(3, size=n))]
    summary = summarise(X, k, data.draw(st.sampled_from(["none", "unit", "pareto"])), labels, varimax=True)
    assert np.isfinite([summary.outliers.t2, summary.outliers.spe]).all()
    for lang in "en", "zh":
        content = json.loads(json.dumps(summary.result(lang).json(), allow_nan=False))
        assert 1 <= content["n_components"] <= len(content["eigenvalues"])
        assert sum(content["variance_ratio"]) == pytest.approx(1, abs=1e-4)
