import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.stats
from both_ways import keep_the_sample_small
from hypothesis import given
from hypothesis import strategies as st
from omics import paragraph, problems

import eigenlens
from eigenlens import InputError, analyze
from eigenlens.cli import main
from eigenlens.report import workbook
from eigenlens.topics.composite.ranking import ranks

INDICATORS = [
    "人均GDP(元)",
    "城镇化率(%)",
    "专利数(件)",
    "失业率(%)",
    "森林覆盖率(%)",
    "单位能耗(吨)",
    "绿地面积(公顷)",
]
LESS_IS_BETTER = ["失业率(%)", "单位能耗(吨)"]


def yearbook(n=31, seed=0):
    rng = np.random.default_rng(seed)
    wealth, nature = rng.normal(size=(2, n, 1))
    values = wealth * [1, 1, 1, -1, 0, -0.7, 0.2] + nature * [0, 0, 0.2, 0, 1, -0.4, 1] + rng.normal(0, 0.35, (n, 7))
    places = pd.Index([f"地区{chr(0x4E00 + i)}" for i in range(n)], name="地区")
    return pd.DataFrame(((values + 6) * [9000, 8, 700, 0.6, 5, 0.1, 900]).round(3), places, INDICATORS)


def by_hand(table, k):
    """The standardised indicators, and the composite score."""
    standardised = scipy.stats.zscore(table * np.where(table.columns.isin(LESS_IS_BETTER), -1, 1), ddof=1)
    values, vectors = (part[..., ::-1][..., :k] for part in np.linalg.eigh(np.corrcoef(standardised, rowvar=False)))
    return np.asarray(standardised), np.asarray(
        standardised @ (vectors * np.sign(vectors.sum(axis=0))) @ values / values.sum()
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("k", [1, 3])
def test_the_score_follows_the_formula(seed, k):
    table = yearbook(seed=seed)
    analysis = analyze(table, k=k, composite=True, reverse=LESS_IS_BETTER)
    standardised, expected = by_hand(table, k)
    np.testing.assert_allclose(analysis.composite["score"], expected, atol=1e-9)
    assert list(analysis.composite["rank"]) == list(scipy.stats.rankdata(-expected))
    weights = analysis.indicator_weights
    np.testing.assert_allclose(standardised @ weights.coefficient, expected, atol=1e-9)
    np.testing.assert_allclose(weights.weight, weights.coefficient / weights.coefficient.sum())
    moves = abs(scipy.stats.rankdata(-by_hand(table, 2)[1]) - analysis.composite["rank"])
    assert analysis.rank_movement.loc[2, "largest_move"] == moves.max()
    assert "composite score" in paragraph(analysis)


def test_every_output_has_the_same_signs(tmp_path):
    table = yearbook()
    analysis = analyze(table, k=4, composite=True, reverse=LESS_IS_BETTER)
    assert (analysis.loadings.sum() > 0).all()
    np.testing.assert_allclose(by_hand(table, 4)[0] @ analysis.loadings.to_numpy(), analysis.scores, atol=1e-9)
    assert (np.sign(analysis.component_matrix) == np.sign(analysis.loadings)).all(axis=None)
    analysis.save(tmp_path / "model.npz")
    np.testing.assert_allclose(eigenlens.project(tmp_path / "model.npz", table).scores, analysis.scores, atol=1e-9)


@pytest.mark.parametrize("rotation", ["varimax", "promax"])
def test_after_a_rotation_the_standardised_scores_count_by_their_variances(rotation):
    analysis = analyze(yearbook(), k=2, composite=True, reverse=LESS_IS_BETTER, **{rotation: True})
    variances = analysis.total_variance.rotated_variance.to_numpy()[:2]
    assert (getattr(analysis, rotation).sum() > 0).all()
    np.testing.assert_allclose(analysis.composite["score"], analysis.rotated_scores @ variances / variances.sum())


def test_an_indicator_that_was_not_reversed_is_asked_about():
    assert problems(analyze(yearbook(), k=2, composite=True))["composite_against"].params["names"] == LESS_IS_BETTER
    assert not problems(analyze(yearbook(), k=2, composite=True, reverse="4,单位能耗(吨)"))


@pytest.mark.parametrize("memory", [None, "40KB"])
@pytest.mark.parametrize("options", [{}, {"id": "地区,年份"}])
def test_a_panel_is_ranked_within_each_year_too(tmp_path, monkeypatch, memory, options):
    keep_the_sample_small(monkeypatch)
    panel = pd.concat({year: yearbook(seed=year) for year in range(2005, 2023)}, names=["年份"]).swaplevel()
    panel.to_csv(tmp_path / "panel.csv")
    found = analyze(tmp_path / "panel.csv", k=2, composite=True, reverse=LESS_IS_BETTER, memory=memory, **options)
    expected = pd.Series(by_hand(panel, 2)[1], panel.index)
    np.testing.assert_allclose(found.composite["score"], expected, atol=1e-9)
    assert list(found.composite["rank_in_year"]) == list(expected.groupby("年份").rank(ascending=False))


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(0, 2)), min_size=1))
def test_ties_share_the_better_rank(rows):
    table = pd.DataFrame(rows, columns=["score", "group"], dtype=float)
    expected = table.groupby("group").score.rank(method="min", ascending=False)
    assert list(ranks(table.score.to_numpy(), table.group.to_numpy())) == list(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale": "none"}, "Drop --scale"),
        ({"reverse": "失业"}, "no column 失业"),
        ({"method": "kernel"}, "axes of PCA"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        analyze(yearbook(), composite=True, **options)


@pytest.mark.parametrize("signs", [("+", "-"), ("正向", "负向"), ("效益型", "成本型")])
def test_one_command_takes_a_yearbook_to_a_chapter(tmp_path, signs, capsys):
    table = yearbook().rename(index={"地区一": "=1+1", "地区丁": "3-1"})
    book = openpyxl.Workbook()
    directions = [signs[name in LESS_IS_BETTER] for name in INDICATORS]
    for row in (
        ["表1 各地区主要指标"],
        ["地区", *INDICATORS],
        ["指标属性", *directions],
        *table.itertuples(),
        ["资料来源：统计年鉴"],
    ):
        book.active.append(list(row))
    book.active["A4"].data_type = "s"
    book.save(tmp_path / "年鉴.xlsx")
    words = [str(tmp_path / "年鉴.xlsx"), "-o", str(tmp_path / "out"), "--lang", "zh", "-k", "2"]
    assert main([*words, "--composite", "--xlsx"]) == 0
    assert "综合得分" in capsys.readouterr().out
    sheets = openpyxl.load_workbook(tmp_path / "out/tables.xlsx")
    assert {"KMO 和 Bartlett 球形检验", "公因子方差", "总方差解释", "成分矩阵", "成分得分系数矩阵", "指标权重"} <= {
        *sheets.sheetnames
    }
    heading, *rows = sheets["综合得分及排名"].iter_rows(min_row=2, max_row=33)
    assert [cell.value for cell in heading] == ["地区", "综合得分", "排名"]
    assert [(row[0].value, row[0].data_type) for row in rows] == [(name, "s") for name in table.index]
    np.testing.assert_allclose([row[1].value for row in rows], by_hand(table, 2)[1], atol=1e-9)


def test_a_table_too_large_for_a_sheet_is_named_instead(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_CELLS", 80)
    folder = analyze(yearbook(), k=2, xlsx=True, lang="en").write(tmp_path)
    assert "scores.csv" in openpyxl.load_workbook(folder / "tables.xlsx")["Principal scores"]["A3"].value


@pytest.mark.parametrize(
    ("name", "more", "less", "is_turned"),
    [
        ("指标属性", "+", "—", False),
        ("指标属性", "", "-", False),
        ("指标属性", "1", "-1", False),
        ("type", "benefit", "cost", False),
        ("属性", "+", "-", True),
        ("属性", "正向", "逆向", True),
    ],
)
def test_directions_however_they_are_written(tmp_path, name, more, less, is_turned):
    directions = pd.DataFrame([[less if own in LESS_IS_BETTER else more for own in INDICATORS]], [name], INDICATORS)
    table = pd.concat([directions, yearbook()]).rename_axis("地区")
    (table.T.rename_axis("指标") if is_turned else table).to_csv(tmp_path / "t.csv")
    found = analyze(tmp_path / "t.csv", k=2, composite=True)
    np.testing.assert_allclose(found.composite["score"], by_hand(yearbook(), 2)[1], atol=1e-9)


def test_sentences_are_about_the_indicators_as_they_were_given():
    analysis = analyze(yearbook(), k=2, composite=True, reverse=[*LESS_IS_BETTER, "城镇化率(%)"])
    assert problems(analysis)["composite_against_reversed"].params["names"] == ["城镇化率(%)"]
    said, correlations = analysis.summary.meaning.findings[0].params, yearbook().corrwith(analysis.scores.PC1)
    assert (correlations[said["positive"]] > 0).all() and (correlations[said["negative"]] < 0).all()
