import csv
import json
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from shared_data import dataset, reference
from sklearn import decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline

import eigenlens
from eigenlens.cli import main
from eigenlens.methods.lda.discriminant import folds_of


def write_table(path, X, groups):
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = ([f"s{i}", *row, group] for i, (row, group) in enumerate(zip(X.tolist(), groups, strict=True)))
        csv.writer(file).writerows([["id", *(f"m{chr(97 + j % 26)}{j}" for j in range(X.shape[1])), "group"], *rows])
    return str(path)


def columns(path):
    with path.open(encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    return dict(zip(header, zip(*rows, strict=True), strict=True))


def numbers(path):
    return np.array(list(columns(path).values())[1:], float).T


def run(capsys, folder, *arguments):
    assert main([*map(str, arguments), "-o", str(folder), "--json"]) == 0, capsys.readouterr().err
    summary = json.loads(capsys.readouterr().out)
    return summary, {finding["code"]: finding["params"] for finding in summary["findings"]}


def cigars(n=200):
    """Two long groups side by side, so that the direction of most variance does not separate them."""
    rng = np.random.default_rng(0)
    codes = np.arange(n) % 2
    along, across = 10 * rng.standard_normal(n), 0.3 * rng.standard_normal(n) + 2 * codes
    return np.column_stack([along + across, along - across, rng.standard_normal(n)]), np.array(["a", "b"])[codes]


def test_kernel_equals_the_reference(tmp_path, capsys):
    expected = reference("kernel-pca")["poly_2"]
    options = ["--method", "kernel", "--kernel", "poly", "--degree", 2, "--gamma", 1, "--scale", "none", "-k", 4]
    summary, _ = run(capsys, tmp_path, dataset("iris.csv"), *options)
    assert_allclose(np.array(summary["eigenvalues"][:4]) * 149, expected["sklearn_eigenvalues"])
    assert_allclose(numbers(tmp_path / "scores.csv")[:5], expected["sklearn_scores_first5"], rtol=1e-6)


def test_kernel_picks_gamma_says_so_and_projects(tmp_path, capsys):
    X, groups = cigars()
    path = write_table(tmp_path / "data.csv", X, groups)
    _, findings = run(capsys, tmp_path / "fit", path, "--method", "kernel", "--scale", "unit", "-k", 3, "--lang", "zh")
    Z = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    gamma = findings["kernel_gamma_from_distances"]["gamma"]
    assert gamma == pytest.approx(1 / np.median(pdist(Z, "sqeuclidean")), rel=5e-3)
    expected = decomposition.KernelPCA(3, kernel="rbf", gamma=gamma).fit_transform(Z)
    run(capsys, tmp_path / "new", "project", tmp_path / "fit" / "model.npz", path)
    for folder in "fit", "new":
        assert_allclose(numbers(tmp_path / folder / "scores.csv"), expected, atol=1e-6)


@pytest.mark.parametrize("scale", ["none", "unit"])
@pytest.mark.parametrize("kernel", ["rbf", "poly", "cosine", "linear"])
def test_kernel_is_the_same_for_sparse_data(kernel, scale):
    X = np.maximum(cigars(60)[0], 0)
    dense, sparse = (
        eigenlens.analyze(data, method="kernel", kernel=kernel, scale=scale, k=0.9)
        for data in (X, scipy.sparse.csr_array(X))
    )
    assert dense.summary.variance.ratio[: dense.n_components].sum() > 0.9
    assert_allclose(sparse.summary.scores.values, dense.summary.scores.values, atol=1e-8)


def test_a_gamma_that_isolates_every_sample_is_a_problem():
    findings = eigenlens.analyze(cigars(60)[0], method="kernel", gamma=1e4).findings
    assert findings[0].code == "kernel_too_narrow"


@pytest.mark.parametrize(("name", "label"), [("iris", "Species"), ("wine", "cultivar")])
def test_lda_equals_mass(name, label, tmp_path, capsys):
    expected = reference("lda")[name]
    summary, _ = run(capsys, tmp_path, dataset(f"{name}.csv"), "--method", "lda", "--label", label)
    assert_allclose(np.sqrt(summary["eigenvalues"]), expected["svd"])
    assert_allclose(summary["variance_ratio"], expected["proportion_of_trace"])
    assert_allclose(abs(numbers(tmp_path / "scalings.csv")), np.abs(expected["scaling"]), rtol=1e-6)
    assert list(columns(tmp_path / "predictions.csv")["predicted"]) == expected["predictions"]
    assert summary["discriminant"]["accuracy"] == pytest.approx(expected["leave_one_out_accuracy"], abs=0.02)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_lda_shows_when_variance_does_not_separate(lang, tmp_path, capsys):
    X, groups = cigars()
    path = write_table(tmp_path / "data.csv", X, groups)
    options = ["--method", "lda", "--label", "group", "--scale", "none", "--lang", lang]
    summary, findings = run(capsys, tmp_path / "fit", path, *options)
    assert findings["lda_beats_pca"]["lda"] > 0.99 > 0.65 > findings["lda_beats_pca"]["pca"]
    folds = PredefinedSplit(folds_of(np.arange(200) % 2, 5))
    pipelines = (make_pipeline(decomposition.PCA(d), LinearDiscriminantAnalysis()) for d in (1, 2, 3))
    expected = [cross_val_score(pipeline, X, groups, cv=folds).mean() for pipeline in pipelines]
    assert_allclose(summary["discriminant"]["pca_accuracy"], expected)
    title = eigenlens.findings.phrase("lda_report_heading", lang)
    assert title in (tmp_path / "fit" / "report.html").read_text(encoding="utf-8")


def test_lda_predicts_rows_without_a_class_and_new_rows(tmp_path, capsys):
    X, groups = cigars()
    path = write_table(tmp_path / "data.csv", X, ["", "", *groups[2:]])
    _, findings = run(capsys, tmp_path / "fit", path, "--method", "lda")
    assert findings["lda_unlabelled"]["names"] == ["s0", "s1"]
    run(capsys, tmp_path / "new", "project", tmp_path / "fit" / "model.npz", path)
    for folder in "fit", "new":
        assert columns(tmp_path / folder / "predictions.csv")["predicted"][:2] == ("a", "b")


def test_lda_of_wide_noise_is_called_no_better_than_guessing(tmp_path, capsys):
    path = write_table(tmp_path / "noise.csv", np.random.default_rng(0).standard_normal((40, 150)), ["a", "b"] * 20)
    _, findings = run(capsys, tmp_path / "fit", path, "--method", "lda", "--label", "group")
    assert {"lda_no_better_than_guessing", "lda_shrunk_for_few_rows"} <= set(findings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--gamma 2", "belongs to --method kernel"),
        ("--method kernel --gamma 0", "above 0"),
        ("--method kernel --degree 2", "rbf kernel has no --degree"),
        ("--method kernel -k elbow", "rule for ordinary PCA"),
        ("--method kernel --kernel linear -k 5", "only 4 components"),
        ("--method lda", "Name it with --label"),
        ("--method lda --label bill_length_mm", "cannot serve as classes"),
        ("--method lda --label species -k 3", "at most 2"),
        ("--method lda --label species --shrinkage 3", "from 0 to 1"),
        ("--method lda --label species --varimax", "axes of PCA"),
    ],
)
def test_bad_options_are_explained(options, message, tmp_path, capsys):
    assert main(["--example", "-o", str(tmp_path / "out"), *options.split()]) == 2
    assert message in capsys.readouterr().err


def test_the_commands_import_no_heavy_library(tmp_path):
    script = """
import sys
from eigenlens.cli import main
import eigenlens.tools.faces.job
for method in "kernel", "lda":
    assert main(["--example", "--method", method, "--label", "species", "-o", method]) == 0
assert not {"sklearn", "pandas", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
