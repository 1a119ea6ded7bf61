import numpy as np
import pandas as pd
import pytest
from both_ways import assert_same_but_for_signs, codes
from hypothesis import given, settings
from hypothesis import strategies as st
from omics import paragraph, problems
from scipy.spatial.distance import pdist, squareform

from eigenlens import InputError, analyze
from eigenlens.cli import main

NAMES = ["age", "body weight", "total", "sex", "year", "score (%)", "id", "q8"]  # which would not be fitted as columns
_rng = np.random.default_rng(0)
SAMPLES = _rng.normal(size=(150, 2)) @ _rng.normal(size=(2, 8)) + _rng.normal(size=(150, 8))
CORRELATIONS = pd.DataFrame(np.corrcoef(SAMPLES.T), NAMES, NAMES).round(3)
LOWER = np.tri(8, dtype=bool)


def spelt(matrix, **options):
    return matrix.to_csv(**options)


def as_in_a_paper(matrix):
    cells = matrix.map(lambda r: f"{r:.3f}".replace("0.", ".") + "**" * (abs(r) > 0.3)).where(LOWER, "")
    cells = cells.mask(np.eye(8, dtype=bool), "—").set_axis(range(1, 9), axis=1)
    cells.insert(0, "SD", 1.5 + np.arange(8))
    cells.insert(0, "M", 10.5 + np.arange(8))
    return cells.set_axis([f"{i}. {name}" for i, name in enumerate(NAMES, 1)]).to_csv(index_label="Variable")


def as_in_spss(matrix):
    above = pd.DataFrame([[3.5] * 8, [1.2] * 8, [150] * 8], [""] * 3, NAMES)
    both = pd.concat([above, matrix]).rename_axis("VARNAME_").reset_index()
    return both.set_axis(["MEAN", "STDDEV", "N", *["CORR"] * 8]).to_csv(index_label="ROWTYPE_")


def as_spss_prints(matrix):
    lines = [",," + ",".join(NAMES)]
    for name, row in matrix.iterrows():
        lines += [
            f"{name},Pearson Correlation," + ",".join(map(str, row)),
            ",Sig. (2-tailed)" + ",.012" * 8,
            ",N" + ",150" * 8,
        ]
    return "\n".join(lines)


WAYS = {
    "with p-values": as_spss_prints,
    "whole": spelt,
    "lower": lambda matrix: spelt(matrix.where(LOWER)),
    "upper": lambda matrix: spelt(matrix.where(LOWER.T)),
    "zeros above": lambda matrix: spelt(matrix.where(LOWER, 0)),
    "no diagonal": lambda matrix: spelt(matrix.where(~LOWER.T)),
    "no first row": lambda matrix: spelt(matrix.where(~LOWER.T).iloc[1:, :-1]),
    "no last row": lambda matrix: spelt(matrix.where(~LOWER).iloc[:-1, 1:]),
    "short lines": lambda matrix: "\n".join(line.rstrip(",") for line in spelt(matrix.where(LOWER)).splitlines()),
    "no row names": lambda matrix: spelt(matrix, index=False),
    "no names": lambda matrix: spelt(matrix, index=False, header=False),
    "rows in another order": lambda matrix: spelt(matrix[::-1]),
    "names last": lambda matrix: spelt(matrix.where(LOWER).assign(name=NAMES), index=False),
    "decimal commas": lambda matrix: spelt(matrix, sep=";", decimal=","),
    "a paper's": as_in_a_paper,
    "SPSS's": as_in_spss,
}


@pytest.mark.parametrize("way", WAYS)
def test_a_correlation_matrix_however_it_is_written(way, tmp_path):
    (tmp_path / "r.csv").write_text(WAYS[way](CORRELATIONS), encoding="utf-8")
    analysis = analyze(tmp_path / "r.csv")
    np.testing.assert_allclose(analysis.to_dict()["eigenvalues"], np.linalg.eigvalsh(CORRELATIONS)[::-1], atol=1e-12)
    assert not problems(analysis)


@pytest.mark.parametrize(("scale", "of"), [("unit", np.corrcoef), ("none", np.cov), ("unit", np.cov)])
def test_a_matrix_gives_what_its_samples_give(scale, of):
    table = SAMPLES * np.linspace(1, 3, 8)
    given, expected = (
        analyze(of(table.T), n_samples=150, scale=scale, oblimin=True),
        analyze(table, scale=scale, oblimin=True),
    )
    for name in "loadings", "oblimin", "communalities", "score_coefficients", "kmo", "suitability":
        pd.testing.assert_frame_equal(getattr(given, name), getattr(expected, name), atol=1e-6)
    assert given.to_dict()["n_samples"] == 150
    assert "matrix of 8 features" in paragraph(given)


@settings(max_examples=15)
@given(st.integers(4, 40), st.integers(2, 3), st.sampled_from([1e-6, 1, 1e9]))
def test_distances_give_back_their_points(n, width, size):
    points = np.random.default_rng(n).normal(size=(n, width)) * size
    left, sizes, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    analysis = analyze(squareform(pdist(points)), k=width)
    assert_same_but_for_signs(left * sizes, analysis.scores)
    np.testing.assert_allclose(analysis.to_dict()["eigenvalues"], sizes**2)


def test_distances_take_labels_and_lose_excluded_samples():
    ids, sites = [f"s{i}" for i in range(30)], ["a", "b"] * 15
    points = SAMPLES[:30] + 9 * (np.arange(30) % 2)[:, None]
    distances = pd.DataFrame(squareform(pdist(points, "cityblock")), ids, ids)
    sheet = pd.DataFrame({"sample": ids, "site": sites})[::-1]
    analysis = analyze(distances, samples=sheet, exclude_rows=["s0"], k=2)
    assert {"label_separates", "matrix_not_euclidean"} <= set(codes(analysis))
    pd.testing.assert_frame_equal(analysis.scores, analyze(distances.iloc[1:, 1:], k=2).scores)
    assert list(analyze(distances.assign(site=sites)).labels["site"]) == sites


def changed(value, *places):
    matrix = CORRELATIONS.copy()
    for place in places:
        matrix.iloc[place] = value
    return matrix


def test_misprints_and_unlike_units_are_problems():
    assert "total × age" in problems(analyze(changed(0.001, (2, 0))))["matrix_uneven"].message()
    strongest = np.unravel_index(abs(CORRELATIONS.to_numpy() * ~LOWER).argmax(), (8, 8))
    wrong = analyze(changed(-CORRELATIONS.iloc[strongest], strongest, strongest[::-1]))
    assert "matrix_not_definite" in problems(wrong)
    assert wrong.to_dict()["kmo"] is None
    assert "matrix_unlike_spreads" in problems(analyze(np.cov((SAMPLES * 3.0 ** np.arange(8)).T)))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (changed(np.nan, (1, 0), (0, 1)), {}, "no usable number for body weight × age"),
        (changed(7, (1, 0), (0, 1)), {}, "do not show of what"),
        (CORRELATIONS, {"matrix": "distance"}, "no distance matrix has"),
        (CORRELATIONS, {"composite": True}, "--composite has no meaning"),
        (CORRELATIONS, {"k": "parallel"}, "needs more than this matrix tells"),
        (CORRELATIONS, {"k": 9}, "8 components"),
        (SAMPLES, {"n_samples": 40}, "this table has samples"),
        (CORRELATIONS - 0.15 * np.eye(8), {}, "do not show of what"),
        (CORRELATIONS.where(LOWER, CORRELATIONS / 2), {}, "Keep one triangle"),
        (SAMPLES, {"matrix": "covariance"}, "needs as many of each"),
        (abs(SAMPLES[:8]), {"matrix": "covariance"}, "not symmetric"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(InputError, match=message):
        analyze(table, **options)


def test_reliabilities_on_the_diagonal_give_way_and_cohorts_are_samples():
    found = analyze(CORRELATIONS - 0.15 * np.eye(8), matrix="correlation").to_dict()
    np.testing.assert_allclose(found["eigenvalues"], np.linalg.eigvalsh(CORRELATIONS)[::-1], atol=1e-12)
    cohorts = pd.DataFrame(10 * np.exp(SAMPLES[:8] / 2)).where(LOWER.T).add_prefix("month")
    assert analyze(cohorts.rename(index="cohort{}".format)).to_dict()["n_samples"] == 8


def test_a_matrix_has_no_model_and_can_be_taken_for_samples(tmp_path):
    with pytest.raises(InputError, match="no model"):
        analyze(CORRELATIONS).save(tmp_path / "model.npz")
    with pytest.raises(InputError, match="has no scores"):
        analyze(CORRELATIONS).plot.biplot()
    assert analyze(CORRELATIONS.to_numpy(), matrix="no").to_dict()["n_samples"] == 8
    assert analyze(SAMPLES[:8]).to_dict()["n_samples"] == 8


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("matrix", [CORRELATIONS, np.sqrt(1 - CORRELATIONS)], ids=["correlations", "distances"])
def test_the_command_leaves_nothing_of_an_earlier_run(tmp_path, matrix, lang):
    matrix.to_csv(tmp_path / "m.csv")
    assert main(["--example", "-o", str(tmp_path / "out")]) == 0
    assert main([str(tmp_path / "m.csv"), "-o", str(tmp_path / "out"), "--lang", lang, "--xlsx"]) == 0
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert not names & {"model.npz", "outliers.csv"}
    assert ("scores.csv" in names) != ("loadings.csv" in names)
