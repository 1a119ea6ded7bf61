"""An analysis that reads its file in pieces, against the same analysis in memory."""

import json
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
from engine.cases import planted

import eigenlens
from eigenlens import InputError, analyze, scan
from eigenlens.analysis import pipeline, streamed, streamed_survey
from eigenlens.analysis.options import Options

pd = pytest.importorskip("pandas")
ROWS, BUDGET = 3000, "200KB"


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(streamed_survey, "ENOUGH_SAMPLED", 600)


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


def assert_same_analysis(path, whole=None, **options):
    whole, pieces = whole or analyze(path, **options), analyze(path, memory=BUDGET, **options)
    expected, found = whole.to_dict(), pieces.to_dict()
    assert "streamed" in [finding.code for finding in pieces.findings]
    for key in "n_samples", "features", "labels", "missing_cells", "scale", "n_components":
        assert found[key] == expected[key], key
    on_data = [{f.code for f in result.summary.data.findings} - {"streamed"} for result in (whole, pieces)]
    assert on_data[0] == on_data[1]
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
    assert assert_same_analysis(saved(frame, tmp_path), log=True)[1].model.preparation.log_unit == 5e-6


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
    obs = pd.DataFrame(
        {"kind": pd.Categorical(kind.astype(str)), "depth": counts.sum(axis=1)}, map("c{}".format, range(ROWS))
    )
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
    assert not streamed.should_stream(path, Options()) and not streamed.should_stream(path, Options(memory="1GB"))
    monkeypatch.setattr(streamed, "memory_budget", lambda: 500_000)
    steps = []
    outcome = pipeline.run(path, Options(), lambda code, done=0, total=None: steps.append((code, done, total)))
    assert "streamed" in [finding.code for finding in outcome.summary.all_findings]
    assert list(dict.fromkeys(code for code, *_ in steps)) == ["step_surveying", "step_fitting", "step_scoring"]
    assert steps[-1][1:] == (ROWS, ROWS)


@pytest.mark.parametrize(
    ("cell", "message"),
    [(np.nan, r"missing cells \(1, such as mass of sample s2345"), (np.inf, "missing cells"), (-999, "-999 in mass")],
)
@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_one_missing_cell_outside_the_sample_is_refused(cell, message, name, tmp_path):
    frame = measurements()
    frame.loc[2345, "mass"] = cell
    with pytest.raises(InputError, match=message):
        analyze(saved(frame, tmp_path, name), memory=BUDGET)


def test_a_negative_cell_under_a_logarithm_is_named(tmp_path):
    frame = measurements()
    frame.loc[2345, "mass"] = -1
    with pytest.raises(InputError, match="mass of sample s2345 is -1"):
        analyze(saved(frame, tmp_path), memory=BUDGET, log=True)


@pytest.mark.parametrize(
    "option",
    [
        {"batch": "batch"},
        {"method": "robust"},
        {"k": "cv"},
        {"bootstrap": 20},
        {"supplementary_rows": "s1"},
        {"samples": "sheet.csv"},
        {"samples_in": "columns"},
    ],
)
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
