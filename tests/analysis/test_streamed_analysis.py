"""An analysis that reads its file in pieces, against the same analysis in memory."""

import json
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import planted

import eigenlens
from eigenlens import InputError, analyze, scan
from eigenlens.analysis import run as pipeline
from eigenlens.data import opening
from eigenlens.data.streaming import survey
from eigenlens.options import Options
from eigenlens.prepare.steps.selection.most_variable import most_variable

pd = pytest.importorskip("pandas")
ROWS, BUDGET = 3000, "200KB"


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(survey, "ENOUGH_SAMPLED", 600)


def measurements():
    rng = np.random.default_rng(0)
    site = np.arange(ROWS) * 3 // ROWS  # sorted, so the file's head shows one site only
    values = np.exp((planted(rng, ROWS, [3, 2, 1, 0.2, 0.2, 0.2]) + 3 * site[:, None]) / 8) * np.logspace(0, 3, 6)
    values[2777, 3] *= 9
    frame = pd.DataFrame(values, columns=["length", "width", "height", "mass", "speed", "force"])
    frame.insert(0, "sample", [f"s{row}" for row in range(ROWS)])
    return frame.assign(site=np.array(["north", "south", "west"])[site], batch=rng.integers(1, 4, ROWS))


def saved(frame, folder, name="t.csv"):
    (frame.to_csv if name.endswith(".csv") else frame.to_parquet)(folder / name, index=False)
    return folder / name


def is_streamed(result):
    return "streamed" in [finding.code for finding in result.findings]


def on_the_data(result):
    """The findings, but for the figures of those that rest on the sample."""
    findings = [found for found in result.summary.data.findings if not found.code.startswith("streamed")]
    return {(found.code, "" if found.code.startswith("scale_") else str(found)) for found in findings}


def assert_same_analysis(path, whole=None, **options):
    whole, pieces = whole or analyze(path, **options), analyze(path, memory=BUDGET, **options)
    expected, found = whole.to_dict(), pieces.to_dict()
    assert is_streamed(pieces)
    for key in "n_samples", "features", "labels", "missing_cells", "scale", "n_components":
        assert found[key] == expected[key], key
    assert on_the_data(pieces) == on_the_data(whole)
    for name in "scores", "loadings", "variance":
        pd.testing.assert_frame_equal(getattr(pieces, name), getattr(whole, name), rtol=1e-6, atol=1e-7)
    pd.testing.assert_frame_equal(pieces.outliers.iloc[:, :3], whole.outliers.iloc[:, :3], rtol=1e-6, atol=1e-7)
    assert found["outliers"]["flagged"] == expected["outliers"]["flagged"]
    worst = [[(row.id, list(map(str, row.explanation))) for row in r.summary.outliers.worst] for r in (whole, pieces)]
    assert worst[0] == worst[1]
    return whole, pieces


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"log": True, "k": 0.9},
        {"normalize": True, "log": True, "top_variable": 4},
        {"top_variable": 4, "k": "elbow"},
    ],
)
def test_same_roles_preparation_and_results(name, options, tmp_path):
    whole, pieces = assert_same_analysis(saved(measurements(), tmp_path, name), **options)
    assert pieces.summary.methods.input_sha256 == whole.summary.methods.input_sha256
    new = measurements()[::50]
    pd.testing.assert_frame_equal(pieces.project(new).scores, whole.project(new).scores, atol=1e-8)


def test_the_worst_row_is_drawn_with_its_labels_though_not_sampled(tmp_path):
    summary = analyze(saved(measurements(), tmp_path), memory=BUDGET).summary
    row = summary.outliers.worst[0].row
    assert len(summary.scores.ids) < 700 and summary.scores.n_total == summary.outliers.counts[1] == ROWS
    assert summary.scores.ids[row] == "s2777" and summary.scores.labels[0].decoded()[row] == "west"
    assert "site" in summary.association.labels


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("with_ids", [True, False])
def test_empty_rows_and_columns_are_left_out(name, with_ids, tmp_path):
    frame = measurements().assign(height=np.nan)
    frame.iloc[[0, 1500, *range(2000, 2400), ROWS - 1], 1:7] = np.nan
    assert_same_analysis(saved(frame if with_ids else frame.drop(columns="sample"), tmp_path, name))


def test_a_column_that_counts_the_rows_is_no_measurement(tmp_path):
    assert_same_analysis(
        saved(measurements().assign(sample=np.arange(ROWS) + 500).rename(columns={"sample": "n"}), tmp_path)
    )


def test_zeros_outside_the_sample_settle_the_logarithm(tmp_path):
    frame = measurements()
    frame.loc[[1234, 2345], "length"] = 0, 1e-5
    assert assert_same_analysis(saved(frame, tmp_path), log=True)[1].model.preparation.steps[0].unit == 5e-6


@pytest.mark.parametrize("ids", [["s2777,s5", "s2345"], "2346,2778,100-900"])
def test_excluded_rows_may_hold_anything(ids, tmp_path):
    frame = measurements()
    frame.loc[2345, ["mass", "speed"]] = np.nan, -1
    path = saved(frame if isinstance(ids, list) else frame.drop(columns="sample"), tmp_path)
    assert_same_analysis(path, exclude_rows=ids, log=True)
    with pytest.raises(InputError, match="names s9999"):
        analyze(path, memory=BUDGET, exclude_rows="s9999")


def test_an_array(tmp_path):
    np.save(tmp_path / "t.npy", measurements().iloc[:, 1:7].to_numpy())
    assert_same_analysis(tmp_path / "t.npy")


@pytest.mark.filterwarnings("ignore")
def test_raw_counts_of_single_cells(tmp_path):
    anndata, rng = pytest.importorskip("anndata"), np.random.default_rng(0)
    kind = rng.integers(0, 3, ROWS)
    counts = rng.poisson(rng.gamma(0.4, 2, (3, 60))[kind]).astype(np.float32)
    counts[77] = 0
    obs = pd.DataFrame({"kind": pd.Categorical(kind.astype(str)), "depth": counts.sum(axis=1)}, map(str, range(ROWS)))
    anndata.AnnData(scipy.sparse.csr_matrix(counts), obs).write_h5ad(tmp_path / "t.h5ad")
    _, pieces = assert_same_analysis(tmp_path / "t.h5ad", top_variable=30)
    assert {"raw_counts", "zero_total_samples"} <= {finding.code for finding in pieces.findings}


def test_several_files_and_a_scan(tmp_path):
    frame = measurements()
    whole = analyze(saved(frame, tmp_path), ignore="mass")
    for number, rows in enumerate([slice(0, 900), slice(0, 0), slice(900, None)], 9):
        saved(frame[rows], tmp_path, f"part-{number}.parquet")
    assert_same_analysis(str(tmp_path / "part-*.parquet"), whole, ignore="mass")
    pd.testing.assert_frame_equal(analyze(scan(tmp_path, ignore="mass")).scores, whole.scores, atol=1e-8)
    saved(frame.drop(columns="speed"), tmp_path, "part-12.parquet")
    with pytest.raises(InputError, match=r"part-12\.parquet does not have the columns .* speed"):
        analyze(tmp_path)


def test_it_streams_by_itself_when_the_machine_or_container_is_too_small(tmp_path, monkeypatch):
    path = saved(measurements(), tmp_path)
    assert not is_streamed(analyze(path)) and not is_streamed(analyze(path, memory="1GB"))
    monkeypatch.setattr(opening, "memory_budget", lambda: 500_000)
    steps = []
    outcome = pipeline.run(path, Options(), lambda code, done=0, total=None: steps.append((code, done, total)))
    assert "streamed" in [finding.code for finding in outcome.summary.all_findings]
    assert list(dict.fromkeys(code for code, *_ in steps)) == ["step_surveying", "step_fitting", "step_scoring"]
    assert steps[-1][1:] == (ROWS, ROWS)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_numbers_in_text_and_detection_limits(name, tmp_path):
    frame = measurements()
    low, high = frame.mass.quantile([0.1, 0.999]).round(2)
    frame["mass"] = [f"<{low}" if cell < low else f">{high}" if cell > high else repr(cell) for cell in frame.mass]
    frame["speed"] = [f"{cell} km/h" for cell in frame.speed]
    frame.loc[2345, "mass"] = "<LOD"
    _, pieces = assert_same_analysis(saved(frame, tmp_path, name), log=True)
    assert {"cells_below", "cells_above", "cells_undetected", "read_unit_in_cells"} <= {f.code for f in pieces.findings}


def assert_near(pieces, whole, within):
    """In the components that are kept, and in the total variance."""
    found, expected = (result.summary.variance.eigenvalues for result in (pieces, whole))
    np.testing.assert_allclose(found[:2], expected[:2], rtol=within)
    np.testing.assert_allclose(found.sum(), expected.sum(), rtol=within)
    assert np.abs(pieces.loadings - whole.loadings).max(axis=None) < 2 * within


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_every_kind_of_missing_cell_outside_the_sample_is_estimated_and_reported(name, tmp_path):
    frame = measurements().astype({"width": str})
    frame.loc[[2345, 1234], "mass"], frame.loc[[2346, 99], "speed"], frame.loc[2347, "force"] = np.nan, np.inf, -999
    frame.loc[[2348, 1500, 1501], "width"] = "n.d.", "broken", "-9999"
    path = saved(frame, tmp_path, name)
    whole, pieces = analyze(path, k=2), analyze(path, k=2, memory=BUDGET)
    assert pieces.summary.data.missing_cells == 8 and not pieces.scores.isna().any(axis=None)
    assert {code for code, _ in on_the_data(pieces) ^ on_the_data(whole)} <= {"cells_imputed"}
    (params,) = (found.params for found in pieces.findings if found.code == "cells_imputed")
    assert (params["count"], params["rows"]) == (8, 8)
    assert_near(pieces, whole, 0.003)
    pd.testing.assert_frame_equal(pieces.project(path).scores, pieces.scores, atol=1e-9)


@pytest.mark.parametrize("scale", ["none", "unit"])
def test_many_missing_cells_leave_the_variances_of_the_complete_table(scale, tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "ENOUGH_SAMPLED", 5000)
    rng = np.random.default_rng(0)
    complete = pd.DataFrame(planted(rng, 20_000, [3, 2, *[1] * 6]), columns=list("abcdefgh")).assign(constant=7.0)
    path = saved(complete.mask(rng.random(complete.shape) < 0.2), tmp_path, "t.parquet")
    pieces = analyze(path, k=2, scale=scale, memory="1MB")
    # Expected values in the gaps would move these eigenvalues by 6% to 12%.
    assert_near(pieces, analyze(complete, k=2, scale=scale), 0.04)
    assert "constant_features" in {found.code for found in pieces.findings}
    pd.testing.assert_frame_equal(analyze(path, k=2, scale=scale, memory="1MB").scores, pieces.scores, check_exact=True)


@pytest.mark.parametrize("gaps", ["scattered", "in a few features"])
def test_missing_cells_spare_the_components_that_the_sample_is_too_small_to_show(gaps, tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "ENOUGH_SAMPLED", 30)
    monkeypatch.setattr(survey, "FEWEST_SAMPLED", 30)
    rng = np.random.default_rng(0)
    complete = rng.normal(size=(1500, 3)) * [1, 0.3, 0.2] @ rng.normal(size=(3, 200)) + rng.normal(size=(1500, 200))
    missing = rng.random(complete.shape) < (0.2 if gaps == "scattered" else 0.7 * (np.arange(200) < 50))
    missing[0] = False
    np.save(tmp_path / "t.npy", np.where(missing, np.nan, complete))
    found = analyze(tmp_path / "t.npy", k=3, memory="800KB").summary.variance.eigenvalues
    np.testing.assert_allclose(found[:3], np.linalg.eigvalsh(np.cov(complete.T))[:-4:-1], rtol=0.05)


@pytest.mark.parametrize(("size", "mean"), [(1, 0), (1e-30, 1e-22), (1e30, 0)])
def test_gaps_in_a_wide_feature_of_its_own_leave_the_variances(size, mean, tmp_path):
    rng = np.random.default_rng(0)
    complete = np.column_stack([6 * rng.normal(size=6000), planted(rng, 6000, [4, 2, 1, 0.5, 0.5])]) * size + mean
    missing = (rng.random(complete.shape) < 0.5) & (np.arange(6) == 0)
    np.save(tmp_path / "t.npy", np.where(missing, np.nan, complete))
    found = analyze(tmp_path / "t.npy", k=3, scale="none", memory="1MB").summary.variance.eigenvalues
    np.testing.assert_allclose(found[:3], np.linalg.eigvalsh(np.cov(complete.T))[:-4:-1], rtol=0.05)


def test_a_code_that_is_said_to_be_a_reading_stays_one(tmp_path):
    frame = measurements()
    frame.loc[2345, "mass"] = -999
    assert_same_analysis(saved(frame, tmp_path), measure="MASS,speed")


@settings(max_examples=30, derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), cuts=st.sets(st.integers(1, 39), max_size=6), mean=st.sampled_from([0, 1e9]))
def test_the_most_variable_features_do_not_depend_on_the_batches(seed, cuts, mean):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(40, 9)) + np.arange(40)[:, None] * rng.random(9) / 9 + mean
    values[2:][rng.random((38, 9)) < 0.4] = np.nan
    top = most_variable(np.split(values, sorted(cuts)), 4)
    assert top.tolist() == sorted(np.argsort(-np.nanvar(values, axis=0))[:4])


def test_a_column_with_few_values_is_not_taken_for_empty(tmp_path):
    frame = measurements().assign(rare=np.nan)
    frame.loc[[1234, 2345], "rare"] = 1.5, 2.5
    assert "rare" in analyze(saved(frame, tmp_path), memory=BUDGET).summary.data.features


def sheet_of(frame):
    """Shuffled, without two of the samples, and with one that the data lacks."""
    sheet = frame[["sample", "site"]].assign(age=np.arange(ROWS) / 7).drop([5, 2345]).sample(frac=1, random_state=0)
    return pd.concat([sheet, pd.DataFrame({"sample": ["lost"], "site": "east", "age": 1})])


def test_a_sample_sheet_is_joined_to_every_row(tmp_path):
    frame = measurements()
    path, sheet = saved(frame.drop(columns="site"), tmp_path), saved(sheet_of(frame), tmp_path, "sheet.csv")
    whole, pieces = assert_same_analysis(path, samples=sheet, exclude_rows="s7")
    assert {"sheet_unlisted", "sheet_unused"} <= {found.code for found in pieces.findings}
    shown = pieces.summary.scores
    labels = pd.DataFrame({label.name: label.decoded() for label in shown.labels}, shown.ids)
    pd.testing.assert_frame_equal(labels, whole.labels.loc[labels.index], check_names=False, check_dtype=False)
    assert "s2777" in shown.ids and "site" in pieces.summary.association.labels


def test_a_sheet_of_rows_that_the_sample_missed(tmp_path):
    path = saved(measurements(), tmp_path)
    sampled = analyze(path, memory=BUDGET).summary.scores.ids
    missed = sorted(set(measurements()["sample"]) - set(sampled))[::1000]
    assert_same_analysis(path, samples=pd.DataFrame({"sample": missed, "checked": "yes"}))


def assert_same_projection(model, path, **options):
    whole, pieces = (eigenlens.project(model, path, **options, **more) for more in ({}, {"memory": BUDGET}))
    assert "streamed" in {found.code for found in pieces.findings} and len(pieces.summary.scores.ids) < 700
    assert {str(found) for found in pieces.findings if found.code != "streamed"} == set(map(str, whole.findings))
    assert set(pieces.tables) == set(whole.tables)
    for name in pieces.tables:
        found, expected = (getattr(r, name).drop(columns="explanation", errors="ignore") for r in (pieces, whole))
        pd.testing.assert_frame_equal(found, expected, rtol=1e-6, atol=1e-8)
    for key in "n_samples", "missing_cells", "features", "labels":
        assert pieces.to_dict()[key] == whole.to_dict()[key]
    return pieces


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("t.csv", {}),
        ("t.parquet", {"normalize": True, "log": True, "top_variable": 4}),
        ("t.csv", {"batch": "batch", "keep": "site"}),
        ("t.parquet", {"method": "lda", "label": "site"}),
        ("t.parquet", {"method": "robust"}),
    ],
)
def test_projection(name, options, tmp_path):
    frame = measurements()
    model = analyze(frame[::10], **options)
    frame.iloc[[3, 2000], 1:7] = np.nan
    frame.loc[[17, 2345], "mass"] = 50 if "method" in options else np.nan
    assert_same_projection(model, saved(frame.iloc[:, ::-1], tmp_path, name), exclude_rows="s1,s2999")


def test_projection_with_batches_from_a_sheet(tmp_path):
    frame = measurements()
    path, model = saved(frame.drop(columns="batch"), tmp_path), analyze(frame[::10], batch="batch")
    assert_same_projection(model, path, samples=frame[["sample", "batch"]][::-1])


def test_projection_by_position_and_by_an_estimator(tmp_path):
    frame = measurements().drop(columns="batch")
    values = frame.iloc[:, 1:7].to_numpy()
    np.save(tmp_path / "t.npy", values)
    assert_same_projection(analyze(frame[::10]), tmp_path / "t.npy")
    assert_same_projection(analyze(values[::10], top_variable=3), saved(frame, tmp_path))
    model = eigenlens.PCA(2, whiten=True).fit(frame.iloc[:, 1:7])
    np.testing.assert_allclose(
        assert_same_projection(model, tmp_path / "t.csv").scores, model.transform(frame.iloc[:, 1:7])
    )


def test_a_file_with_features_in_rows_is_projected_in_pieces(tmp_path, monkeypatch):
    frame = measurements()[:50].iloc[:, :7]
    frame.set_index("sample").T.to_csv(tmp_path / "t.csv")
    model = analyze(frame)
    monkeypatch.setattr(opening, "memory_budget", lambda: 2000)
    projected = model.project(tmp_path / "t.csv")
    assert is_streamed(projected)
    np.testing.assert_allclose(projected.scores, model.scores, atol=1e-9)


def test_a_negative_cell_under_a_logarithm_is_named(tmp_path):
    frame = measurements()
    frame.loc[2345, "mass"] = -1
    with pytest.raises(InputError, match="mass of sample s2345 is -1"):
        analyze(saved(frame, tmp_path), memory=BUDGET, log=True)


@pytest.mark.parametrize(
    ("options", "table"),
    [({"batch": "batch"}, "corrected"), ({"supplementary_rows": "s1,s2345"}, "supplementary_scores")],
)
def test_an_option_gives_its_own_table(options, table, tmp_path):
    whole, pieces = assert_same_analysis(saved(measurements(), tmp_path), **options)
    pd.testing.assert_frame_equal(getattr(pieces, table), getattr(whole, table), rtol=1e-6, atol=1e-7)


def test_samples_in_columns(tmp_path):
    measurements().iloc[:, :7].set_index("sample").T.to_csv(tmp_path / "t.csv")
    assert_same_analysis(tmp_path / "t.csv", samples_in="columns")


@pytest.mark.parametrize("option", [{"method": "robust"}, {"k": "cv"}, {"bootstrap": 20}])
def test_what_needs_all_the_rows_is_refused(option, tmp_path):
    with pytest.raises(InputError, match=r"needs all the rows at once.*--memory"):
        analyze(saved(measurements(), tmp_path), memory=BUDGET, **option)


def test_the_command_writes_everything(tmp_path):
    path = saved(measurements(), tmp_path)
    command = [sys.executable, "-m", "eigenlens", path, "--memory", BUDGET, "--json", "--all-tables", "--lang", "zh"]
    summary = json.loads(subprocess.run([*command, "-o", tmp_path / "out"], capture_output=True, check=True).stdout)
    whole = analyze(path)
    assert summary["n_samples"] == ROWS and "分块读取" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out/scores.csv", index_col=0), whole.scores, atol=1e-8)
    assert pd.read_csv(tmp_path / "out/outliers.csv")["outlier"].sum() == whole.outliers["outlier"].sum()
    assert eigenlens.load(tmp_path / "out/model.npz").n_samples == ROWS
    command[3:] = ["project", tmp_path / "out/model.npz", path, "--memory", BUDGET, "--json", "-o", tmp_path / "new"]
    summary = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert summary["n_samples"] == ROWS and "streamed" in [found["code"] for found in summary["findings"]]
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "new/scores.csv", index_col=0), whole.scores, atol=1e-8)


def test_ids_that_a_scan_leaves_out_still_name_the_rows(tmp_path):
    path = saved(measurements().assign(sample=np.arange(ROWS) + 500), tmp_path)
    with pytest.warns(UserWarning, match="sample: the numbers identify"):
        source = scan(path)
    pd.testing.assert_frame_equal(analyze(source).scores, analyze(path).scores, rtol=1e-6, atol=1e-7)


def test_large_integers_beside_float32_columns(tmp_path):
    frame = measurements().iloc[:, 1:7].astype("float32")
    path = saved(frame.assign(force=frame.force.round().astype(int) + 10**9), tmp_path, "t.parquet")
    whole, pieces = analyze(path).scores, analyze(path, memory=BUDGET).scores
    pd.testing.assert_frame_equal(pieces, whole, atol=1e-4, check_dtype=False)
