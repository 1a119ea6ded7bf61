import numpy as np
import pytest

import eigenlens
from eigenlens import InputError, analyze, project

pd = pytest.importorskip("pandas")


def study(n=90, p=14, seed=0, gaps=False):
    """Positive measurements on two factors, from three batches and two groups."""
    rng, fixed = np.random.default_rng(seed), np.random.default_rng(99)
    batch, group = np.arange(n) % 3, np.arange(n) % 2
    logs = rng.normal(size=(n, 2)) @ fixed.normal(size=(2, p)) + rng.normal(size=(n, p)) / 3
    values = np.exp((logs + fixed.normal(size=(3, p))[batch] + np.outer(group, fixed.normal(size=p))) / 4) * 100
    if gaps:
        values[rng.random(values.shape) < 0.05] = np.nan
    frame = pd.DataFrame(values, [f"s{seed}_{i}" for i in range(n)], [f"m{chr(97 + j)}" for j in range(p)])
    return frame.assign(batch=batch + 1, group=np.array(["control", "case"])[group], nothing=np.nan)


PREPARATIONS = [
    {},
    {"scale": "pareto", "top_variable": 6},
    {"log": True, "normalize": True, "top_variable": 6},
    {"log": True, "batch": "batch", "keep": "group", "top_variable": 8, "scale": "unit"},
    {"batch": "batch", "reference_batch": 2, "mean_only": True},
    {"method": "robust", "k": 3},
]


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("options", PREPARATIONS)
def test_a_saved_model_repeats_the_training_scores_in_any_order_and_subset(tmp_path, options, gaps):
    frame = study(gaps=gaps)
    analysis = analyze(frame, **options)
    analysis.save(tmp_path / "model.npz")
    for rows in (frame.iloc[::-1, ::-1], frame.iloc[[7]]):
        scores = project(tmp_path / "model.npz", rows).scores
        np.testing.assert_allclose(scores, analysis.scores.loc[rows.index], atol=1e-9)


def test_new_rows_are_tested_against_the_frozen_limits():
    analysis = analyze(study(n=600), log=True, k=5)
    new = study(n=1000, seed=1)
    new.loc["s1_5", "mc"] /= 1000
    outliers = analysis.project(new).outliers
    assert outliers.outlier["s1_5"]
    assert outliers.explanation["s1_5"].startswith("mc is 0.")
    assert 0.003 < outliers.outlier.mean() < 0.04


def test_gaps_in_new_rows_are_estimated_through_a_model_of_complete_data():
    training, complete = study(n=300), study(seed=1)
    analysis = analyze(training, k=2)
    new = complete.assign(ma=np.nan, mb=np.nan)
    new.iloc[0, :14] = np.nan
    others = list(training.columns[2:14])
    weights = np.linalg.lstsq(training[others].assign(one=1), training[["ma", "mb"]])[0]
    regressed = complete.copy()
    regressed[["ma", "mb"]] = complete[others].assign(one=1).to_numpy() @ weights
    scores, true, by_regression = (analysis.project(rows).scores for rows in (new, complete[1:], regressed[1:]))
    assert list(scores.index) == list(new.index[1:])
    assert np.linalg.norm(scores - true) < 1.1 * np.linalg.norm(by_regression - true)


def test_only_the_columns_that_the_model_uses_are_needed():
    frame = study()
    analysis = analyze(frame, top_variable=5)
    used = list(analysis.loadings.index)
    np.testing.assert_allclose(analysis.project(frame[used]).scores, analysis.scores, atol=1e-9)
    with pytest.raises(InputError, match=used[2]):
        analysis.project(frame.drop(columns=used[2]))


def test_without_names_columns_match_by_position():
    frame = study().iloc[:, :14]
    for trained, new in ((frame, frame.to_numpy()), (frame.to_numpy(), frame)):
        analysis = analyze(trained, top_variable=5)
        np.testing.assert_allclose(analysis.project(new).scores, analysis.scores, atol=1e-9)
        with pytest.raises(InputError, match="13"):
            analysis.project(np.asarray(new)[:, 1:])


@pytest.mark.parametrize(
    ("change", "message"), [({"batch": 9}, "9"), ({"group": "other"}, "other"), ({"ma": 0.0}, "ma of sample s0_0 is 0")]
)
def test_what_the_preparation_cannot_repeat_is_refused(change, message):
    analysis = analyze(study(), log=True, batch="batch", keep="group")
    with pytest.raises(InputError, match=message):
        analysis.project(study().assign(**change))


def test_the_preparation_cannot_be_overridden():
    with pytest.raises(InputError, match="--scale"):
        analyze(study()).project(study(), scale="unit")


def test_a_saved_estimator_projects_by_name(tmp_path):
    frame = study()
    pca = eigenlens.PCA(3, whiten=True).fit(frame.iloc[:, :14])
    pca.save(tmp_path / "pca.npz")
    result = project(tmp_path / "pca.npz", frame.iloc[:, ::-1])
    np.testing.assert_allclose(result.scores, pca.transform(frame.iloc[:, :14]), atol=1e-12)
    result.write(tmp_path / "out")
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"report.html", "scores.csv", "summary.json"}
    with pytest.raises(InputError, match="not been fitted"):
        project(eigenlens.PCA(), frame)


def test_the_model_file_holds_no_sample_id(tmp_path):
    analyze(study(gaps=True), batch="batch").save(tmp_path / "model.npz")
    assert b"s0_1" not in (tmp_path / "model.npz").read_bytes()


def test_a_loaded_analysis_transforms_raw_data_row_for_row(tmp_path):
    analysis = analyze(eigenlens.example_path(), log=True, k=3)
    analysis.save(tmp_path / "model.npz")
    scores = eigenlens.load(tmp_path / "model.npz").transform(pd.read_csv(eigenlens.example_path()))
    assert np.flatnonzero(np.isnan(scores).any(axis=1)).tolist() == [3, 271]
    np.testing.assert_allclose(np.delete(scores, [3, 271], axis=0), analysis.scores, atol=1e-12)
