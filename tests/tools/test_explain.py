import html
import re
import xml.etree.ElementTree as ET

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from shared_data import dataset, reference

from eigenlens import InputError, analyze, example_path, explain
from eigenlens.cli import main
from eigenlens.report.page import Figure
from eigenlens.tools.explain import derivation
from eigenlens.tools.explain.explanation import result_of
from eigenlens.tools.explain.formulas import formula, fraction

POINTS = [(1, 2), (3, 4), (5, 1), (2, 3)]
BY_HAND = ["2.9167", "-0.8333", "3.3333", "1.2500", "0.8944", "72.7%", "4.5833", "4.1667", "2.9814", "-1.3416"]
HOLDS = "Both checks hold"


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_hand_calculation(lang):
    explanation = explain(POINTS, lang=lang)
    shown = explanation.html().split("<main>")[1].split("</main>")[0]
    assert [figure for figure in BY_HAND if figure not in str(explanation) or figure not in shown] == []
    for mathml in re.findall("<math.*?</math>", shown):
        assert ET.fromstring(mathml).tag == "math"


@pytest.mark.parametrize("name", ["ten_by_two", "four_by_two_hand_calculation", "four_by_three_genes", "iris_table"])
def test_the_worked_examples(name):
    true = reference("worked-examples")[name]
    explanation = explain(true.get("data") or dataset("iris.csv"), lang="en")
    text = str(explanation)
    for step in true.keys() & {
        "mean",
        "centred",
        "covariance",
        "eigenvalues",
        "eigenvectors",
        "singular_values",
        "scores",
    }:
        np.testing.assert_allclose(getattr(explanation.values, step), true[step], atol=1e-10)
        assert all(f"{value:z.4f}" in text for value in np.ravel(true[step]))
    np.testing.assert_allclose(
        explanation.values.scores[:5], true.get("scores_first5") or true["scores"][:5], atol=1e-10
    )
    assert all(f"{share:.1%}" in text for share in true["variance_ratio"] + true["cumulative_ratio"])
    assert f"{true['trace']:.4f}" in text and HOLDS in text


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(2, 14), st.integers(1, 9), st.sampled_from(["none", "unit", "pareto"]), st.integers(-9, 9))
def test_any_table_agrees_with_its_covariance_matrix(n, p, scale, power):
    X = (np.random.default_rng([n, p]).normal(size=(n, p)) + 50) * 10.0**power
    explanation = explain(X, scale=scale, lang="en", samples_in="rows")
    C = np.atleast_2d(np.cov((X / X.std(axis=0, ddof=1) ** {"none": 0, "unit": 1, "pareto": 0.5}[scale]).T))
    values, small = explanation.values, 1e-9 * np.trace(C)
    np.testing.assert_allclose(values.covariance, C[:6, :6], atol=small)
    np.testing.assert_allclose(values.eigenvalues, np.linalg.eigvalsh(C)[::-1][:n], atol=small)
    np.testing.assert_allclose(
        values.covariance_times_axis, values.eigenvalues[0] * values.eigenvectors[:, 0], atol=small
    )
    assert HOLDS in explanation.html() and "nan" not in str(explanation).split()


def test_a_large_sparse_table_shows_a_corner(monkeypatch):
    monkeypatch.setattr(derivation, "SVD_WORK", 0)
    X = scipy.sparse.random_array((300, 40), density=0.2, rng=0, format="csr")
    explanation = explain(X, lang="en")
    _, singular_values, vectors = np.linalg.svd(X.toarray() - X.mean(axis=0), full_matrices=False)
    np.testing.assert_allclose(explanation.values.singular_values, singular_values[:6])
    np.testing.assert_allclose(abs(explanation.values.singular_vectors), abs(vectors[:6, :6].T), atol=1e-8)
    text = str(explanation)
    assert "corner of 10 rows and 6 columns" in text and HOLDS in text and len(text) < 12_000


def test_incomplete_rows_and_a_dominant_column_are_mentioned():
    text = " ".join(str(explain(example_path(), lang="en")).split())
    assert "2 samples have no measurement" in text and "n = 342" in text and "body_mass_g alone has 100.0%" in text
    assert "One row has a missing cell" in str(explain([*POINTS, (1, np.nan)], lang="en"))


def test_counts_are_prepared_as_the_analysis_prepares_them(tmp_path, capsys):
    rng = np.random.default_rng(0)
    reads = rng.poisson(rng.lognormal(3, 1, (30, 1)) * rng.uniform(1, 5, 6))
    path = tmp_path / "counts.csv"
    lines = (f"ENSG{j:011}," + ",".join(map(str, row)) for j, row in enumerate(reads))
    path.write_text("\n".join(["gene,a,b,c,d,e,f", *lines]))
    logged = np.log1p(reads / reads.sum(axis=0) * 1e4)
    expected = np.linalg.eigvalsh(np.cov(logged))[::-1][:3]
    np.testing.assert_allclose(explain(path).values.eigenvalues[:3], expected)
    np.testing.assert_allclose(analyze(path).summary.variance.eigenvalues[:3], expected)
    assert not main(["explain", str(path), "--no-log", "--no-normalize", "-o", str(tmp_path)])
    assert f"{np.linalg.eigvalsh(np.cov(reads))[-1]:.4f}" in capsys.readouterr().out


def test_auto_scaling_gives_the_figures_of_the_analysis():
    eigenvalues = explain(example_path(), scale="auto").values.eigenvalues
    np.testing.assert_allclose(eigenvalues, analyze(example_path()).summary.variance.eigenvalues)


def test_a_share_of_the_variance_sets_the_number_kept():
    assert [explain(POINTS, share).values.n_kept for share in (0.7, 0.8)] == [1, 2]


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (POINTS, {"k": 3}, "at most 2 components"),
        (POINTS, {"k": "elbow"}, "as a number"),
        ([(1, np.nan), (np.nan, 2), (3.5, 4)], {}, "no missing cell"),
        (np.array(POINTS) * 1e100, {}, "Change its units"),
    ],
)
def test_refusals(data, options, cause):
    with pytest.raises(InputError, match=cause):
        explain(data, **options)


@pytest.mark.parametrize("rows", [POINTS, [(1, 2), (2, 4), (3, 5), (4, 4), (5, 5)]])
def test_the_command(rows, tmp_path, capsys):
    path = tmp_path / "points.csv"
    path.write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in rows))
    assert not main(["explain", str(path), "-o", str(tmp_path / "out"), "--lang", "zh"])
    covariance = f"{np.cov(np.transpose(rows))[0, 1]:.4f}"
    printed = capsys.readouterr().out
    assert covariance in printed and "协方差矩阵" in printed
    assert covariance in (tmp_path / "out" / "explain.html").read_text(encoding="utf-8")


def test_a_formula_reads_the_same_both_ways():
    written = formula("λ_1 =", fraction("s^2", "n − 1"))
    assert written.text == "λ₁ = s² / (n − 1)"
    assert "<msub><mi>λ</mi><mn>1</mn></msub>" in written.mathml and "<mfrac>" in written.mathml


def figures_of(explanation):
    result = result_of(explanation, "en")
    blocks = [block for section in result.parts[0].sections(result.say) for block in section.blocks]
    return [block for block in blocks if isinstance(block, Figure)]


def test_a_wider_table_is_drawn_by_two_columns_and_by_its_scores():
    X = np.random.default_rng(0).normal(size=(150, 4)) * [0, 3, 2, 1]
    drawn = figures_of(explain(X))
    assert sum(figure.caption.startswith("Only V2 and V3,") for figure in drawn) == 4
    rectangles = next(figure for figure in drawn if "rectangle" in figure.caption).spec["layer"][0]["data"]["values"]
    assert sum(row["x"] * row["y"] for row in rectangles) / 149 == pytest.approx(np.cov(X.T)[1, 2], abs=1e-3)
    scores = [row["x"] for row in drawn[-1].spec["layer"][-1]["data"]["values"]]
    assert np.var(scores, ddof=1) == pytest.approx(np.linalg.eigvalsh(np.cov(X.T))[-1], rel=1e-3)


def test_a_worked_sum_can_break_before_each_term_and_its_result():
    worked = formula("1.5 × 2.5 + (-3.5) × 4.5 + … = 7.5")
    stretches = [re.sub("<[^>]+>", "", each) for each in re.findall("<math.*?</math>", worked.mathml)]
    assert stretches == ["1.5×2.5", "+(-3.5)×4.5", "+…", "=7.5"]


def test_an_untrusted_notebook_is_left_the_text():
    explanation = explain([(1, 2), (3, 4), (5, 1), (2, 3)], lang="en")
    left = re.sub(r"<(iframe|style).*?</\1>", "", explanation._repr_html_(), flags=re.DOTALL)
    assert html.unescape(re.sub("<[^>]+>", "", left)) == explanation.text()
