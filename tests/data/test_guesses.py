"""What an analysis makes of keys, totals, codes, long tables and doubtful columns, held and streamed."""

import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenlens import InputError, analyze, load, project
from eigenlens.io.names import split_names
from eigenlens.options.pasting import to_paste

NAMES = ["ash", "fat", "salt", "iron"]
BOTH_WAYS = pytest.mark.parametrize("how", [{}, {"memory": "1MB"}], ids=["held", "streamed"])
STREAMED_ROWS = 24_000  # more than the sample holds


def measured(n=40, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame((random.normal(20, 2, (n, 4)) + random.normal(0, 2, (n, 1))).round(2), columns=NAMES)


def answers(n=200, p=8):
    random = np.random.default_rng(1)
    values = (3 + random.normal(0, 1, (n, 1)) + random.normal(0, 0.8, (n, p))).round().clip(1, 5)
    return pd.DataFrame(values.astype(int), columns=[f"q{number + 1}" for number in range(p)])


def saved(frame, folder, name="table.csv"):
    frame.to_csv(folder / name, index=False)
    return folder / name


def found(analysis, code):
    (finding,) = [finding for finding in analysis.findings if finding.code == code]
    assert finding.message("en") != finding.message("zh")
    return finding


def pasted(option):
    flag, value = shlex.split(option)
    return {flag.removeprefix("--").replace("-", "_"): value}


def assert_same_fit(analysis, clean, **options):
    expected = analyze(clean, **options)
    assert analysis.summary.data.features == expected.summary.data.features
    np.testing.assert_allclose(analysis.summary.variance.eigenvalues, expected.summary.variance.eigenvalues, rtol=1e-6)


@pytest.mark.parametrize("samples_in", ["rows", "columns"])
@pytest.mark.parametrize("name", ["kept it", "预后"])
def test_a_doubt_that_changes_the_picture_is_a_question_whose_option_gives_the_other_reading(
    name, samples_in, tmp_path
):
    frame = measured().assign(**{name: np.random.default_rng(2).integers(0, 2, 40) * 20}).rename(index="s{}".format)
    path = saved((frame if samples_in == "rows" else frame.T).reset_index(), tmp_path)
    analysis = analyze(path, samples_in=samples_in)
    question = found(analysis, "doubt_edge")
    assert (question.level, analysis.summary.data.features) == ("problem", tuple(NAMES))
    answered = analyze(path, samples_in=samples_in, **pasted(question.params["option"]))
    assert answered.summary.data.features == (*NAMES, name)
    confirmed = analyze(path, samples_in=samples_in, label=name)
    assert confirmed.summary.data.features == tuple(NAMES)
    assert not [finding for each in (answered, confirmed) for finding in each.findings if "doubt" in finding.code]


def test_a_doubt_that_hardly_moves_it_is_a_note():
    frame = measured().assign(kept=np.random.default_rng(2).integers(0, 2, 40))
    assert found(analyze(frame, scale="none"), "doubt_edge").level == "note"


@given(st.lists(st.text("ab 1,'\"$-:值", min_size=1).map(lambda text: " ".join(text.split())).filter(bool), min_size=1))
def test_a_pasted_option_gives_back_its_names(names):
    words = shlex.split(to_paste("--measure", names))
    values = [word.removeprefix("--measure=") for word in words if word != "--measure"]
    assert [name for value in values for name in split_names(value, names.__contains__)] == names


def panel(n_places=12, years=(2019, 2020, 2021)):
    frame = measured(n_places * len(years))
    frame.insert(0, "year", np.tile(years, n_places))
    frame.insert(0, "place", np.repeat([f"town {number}" for number in range(n_places)], len(years)))
    return frame


@BOTH_WAYS
@pytest.mark.parametrize("options", [{}, {"id": "place，year"}, {"id": ["place", "year"]}])
def test_every_table_of_samples_carries_the_key(options, how, tmp_path):
    frame = panel(STREAMED_ROWS // 3 if how else 12)
    analysis = analyze(saved(frame, tmp_path), k=2, **options, **how)
    analysis.write(tmp_path / "out", all_tables=True)
    for name in "scores", "outliers", "row_cos2":
        table = pd.read_csv(tmp_path / "out" / f"{name}.csv")
        pd.testing.assert_frame_equal(table.iloc[:, :2], frame[["place", "year"]])
    assert analysis.to_dict()["key"] == ["place", "year"] and "year" in analysis.to_dict()["labels"]
    assert list(analysis.scores.columns) == ["PC1", "PC2"]


def test_a_keyed_sample_is_named_by_its_key_or_its_number(tmp_path):
    path = saved(panel(), tmp_path)
    for name in "town 1 2020", "5":
        assert_same_fit(analyze(path, exclude_rows=name), panel().drop(index=4)[NAMES])


def test_a_frame_keeps_its_own_index_beside_a_guessed_key():
    assert analyze(panel()).scores.index.equals(panel().index)
    assert analyze(panel(), id="place,year").scores.index.names == ["place", "year"]


def amounts(n):
    values = np.random.default_rng(3).lognormal(8, 0.5, (n, 4)).round()
    return pd.DataFrame(values, [f"ward {number}" for number in range(n)], NAMES)


@BOTH_WAYS
@pytest.mark.parametrize("place", [0, 0.5, 1])
def test_a_total_row_is_found_by_its_sums_wherever_it_stands(place, how, tmp_path):
    clean = amounts(STREAMED_ROWS if how else 14)
    at = int(place * len(clean))
    path = saved(pd.concat([clean[:at], clean.sum().to_frame("Ambridge").T, clean[at:]]).reset_index(), tmp_path)
    analysis = analyze(path, **how)
    assert found(analysis, "rows_totals").params["names"] == ["Ambridge"]
    assert_same_fit(analysis, clean)
    assert analyze(path, keep_totals=True, **how).summary.data.n_samples == len(clean) + 1
    assert analyze(path, exclude_rows="Ambridge", **how).summary.data.n_samples == len(clean)


def test_subtotals_and_a_total_among_samples_in_columns():
    clean = amounts(20)
    parts = [clean[:8].sum().to_frame("north").T, clean[:8], clean[8:].sum().to_frame("south").T, clean[8:]]
    frame = pd.concat([clean.sum().to_frame("Ambridge").T, *parts])
    for analysis in analyze(frame), analyze(frame.T, samples_in="columns"):
        assert found(analysis, "rows_totals").params["names"] == ["Ambridge", "north", "south"]
        assert_same_fit(analysis, clean)


def test_a_rough_total_is_a_question_and_a_nation_is_not():
    clean = amounts(30)
    with_total = pd.concat([(1.06 * clean.sum()).to_frame("Ambridge").T, clean])
    assert found(analyze(with_total), "rows_totals_unsure").level == "problem"
    assert found(analyze(with_total.rename({"Ambridge": "全国"})), "rows_totals").level == "note"


def test_a_group_of_countries_among_them_is_a_question():
    assert found(analyze(amounts(30).rename({"ward 7": "OECD"})), "rows_named_as_totals").level == "problem"


def test_a_last_row_named_like_a_total_can_be_kept(tmp_path):
    path = saved(amounts(9).rename({"ward 8": "Mean"}).reset_index(), tmp_path)
    assert [analyze(path, keep_totals=keeps).summary.data.n_samples for keeps in (False, True)] == [8, 9]


def test_long_tailed_samples_are_seldom_taken_for_totals():
    dropped = 0
    for seed in range(150):
        random = np.random.default_rng(seed)
        n, p = random.integers(5, 60), random.integers(3, 12)
        values = (random.lognormal(3, 1, (n, 1)) * random.lognormal(0, 0.5, (n, p))).round(seed % 2)
        findings = analyze(pd.DataFrame(values).add_prefix("c"), k=1).findings
        dropped += any(finding.code == "rows_totals" for finding in findings)
    assert dropped == 0


@BOTH_WAYS
@pytest.mark.parametrize("code", [99, -99, 9, -1])
def test_a_code_beyond_a_rating_scale_is_missing_in_new_rows_too(code, how, tmp_path):
    frame = answers(STREAMED_ROWS if how else 200)
    frame.loc[[57, 158], "q2"] = frame.loc[199, "q5"] = code
    analysis = analyze(saved(frame, tmp_path), k=1, **how)
    assert (analysis.summary.data.missing_cells, found(analysis, "cells_beyond_scale").params["names"]) == (
        3,
        ["q2", "q5"],
    )
    analysis.save(tmp_path / "model.npz")
    new = frame[:1].assign(q7=code)
    placed = project(load(tmp_path / "model.npz"), new).scores
    pd.testing.assert_frame_equal(placed, analysis.project(new.replace(code, np.nan)).scores)


def test_a_count_that_happens_to_be_99_stays():
    counts = pd.DataFrame(np.random.default_rng(4).poisson(1.5, (60, 8))).add_prefix("moth")
    counts.iloc[3, :3] = 99, 41, 23
    assert analyze(counts).summary.data.missing_cells == 0


@BOTH_WAYS
def test_codes_that_the_user_names(how, tmp_path):
    frame = answers(STREAMED_ROWS if how else 200).astype(str).assign(ward=lambda rows: rows.index % 2)
    frame.insert(0, "id", frame.index)
    frame.loc[5, ["q1", "q8"]], frame.loc[6, "q3"], frame.loc[9, "ward"] = "6", "refused", 77
    analysis = analyze(saved(frame, tmp_path), missing=["q1:q4=6", "refused,77"], label="ward", k=1, **how)
    assert analysis.summary.data.missing_cells == 2
    assert not [finding for finding in analysis.findings if finding.code.startswith("cells_on")]
    assert analysis.labels["ward"].isna().sum() == 1 and "77" in analysis.scores.index


@BOTH_WAYS
def test_complete_rows(how, tmp_path):
    frame = measured(STREAMED_ROWS if how else 40)
    frame.loc[[3, 30], "fat"] = frame.loc[[30, 31], "ash"] = np.nan
    analysis = analyze(saved(frame.assign(empty=np.nan), tmp_path), complete_rows=True, **how)
    assert found(analysis, "rows_incomplete").params["names"] == ["4", "31", "32"]
    assert_same_fit(analysis, frame.dropna())


@pytest.mark.parametrize("typed", ["q2:q4", "q4：q2", "2:4", "q2，q3、q4", "q2:q3,q4"])
def test_ranges_and_commas(typed):
    assert analyze(answers(), ignore=typed).summary.data.ignored == ("q2", "q3", "q4")


def test_a_range_of_rows_and_a_range_with_a_wrong_end():
    turned = answers(30).rename(index="p{}".format).T
    assert analyze(turned, samples_in="columns", label="q2:q4").summary.data.labels == ("q2", "q3", "q4")
    with pytest.raises(InputError, match="no column q44, which --ignore names"):
        analyze(answers(), ignore="q2:q44")


def long_form(feature="trait", value="value"):
    wide = measured(12).assign(plant=[f"p{number}" for number in range(12)], bed=["east", "west"] * 6)
    return wide, wide.melt(["plant", "bed"], var_name=feature, value_name=value)


def test_a_long_table_is_made_wide_with_its_labels(tmp_path):
    wide, long = long_form()
    analysis = analyze(saved(long.sample(frac=1, random_state=0), tmp_path))
    assert (found(analysis, "pivoted").level, analysis.summary.data.labels) == ("note", ("bed",))
    np.testing.assert_allclose(analysis.scores.loc[wide.plant], analyze(wide).scores, atol=1e-9)
    np.testing.assert_allclose(analysis.project(long).scores, analysis.scores.loc[wide.plant], atol=1e-9)


def test_an_unclear_pivot_asks_and_its_option_turns_it():
    long = long_form("what", "amount")[1].drop(columns="bed")
    question = found(analyze(long), "pivoted_unsure")
    turned = analyze(long, **pasted(question.params["option"]))
    assert (question.level, list(turned.scores.index)) == ("problem", NAMES)


def test_absent_pairs_are_gaps_unless_they_are_counts_and_repeats_are_refused():
    long = long_form()[1][1:]
    assert analyze(long).summary.data.missing_cells == 1
    assert found(analyze(long.rename(columns={"value": "count"})), "pivot_zeros").params == {"cells": 1}
    with pytest.raises(InputError, match="has 2 rows for plant p1, trait ash"):
        analyze(pd.concat([long, long[:1]], ignore_index=True), pivot="plant,trait,value")
    with pytest.raises(InputError, match="three different columns"):
        analyze(long, pivot="plant,value")


def test_one_feature_is_never_ordinary():
    frame = measured()[["ash"]].assign(kind=["x", "y"] * 20)
    with pytest.raises(InputError, match=r"one measurement, ash.*--measure ash"):
        analyze(frame)
    assert found(analyze(frame, measure="ash"), "one_feature").level == "problem"


@pytest.mark.parametrize(
    ("matrix", "kind"),
    [
        (measured().corr().round(2), "correlation"),
        (measured().corr().where(np.tri(4, dtype=bool)), "correlation"),
        (measured().cov(), "covariance"),
        (1 - measured().corr().to_numpy(), "distance"),
    ],
)
def test_a_symmetric_matrix_is_not_taken_for_samples(matrix, kind):
    assert analyze(matrix).to_dict()["matrix"] == kind
    assert analyze(matrix, samples_in="rows").summary.data.n_samples == 4


@pytest.mark.parametrize("samples_in", ["rows", "columns"])
@pytest.mark.parametrize("longer", ["data", "sheet"])
@pytest.mark.parametrize("spelling", ["{}.CEL.gz", "/runs/{0}/{0}.sorted.bam", "LFQ intensity {}", "lab_{}_counts"])
def test_a_sheet_joins_across_a_prefix_a_path_or_an_extension(spelling, longer, samples_in):
    short = [f"s{number}" for number in range(1, 13)]
    ids = {side: [spelling.format(name) for name in short] if side == longer else short for side in ("data", "sheet")}
    frame = measured(12).set_axis(ids["data"])
    sheet = pd.DataFrame({"sample": ids["sheet"], "diet": list("xyz") * 4})[::-1].reset_index(drop=True)
    analysis = analyze(frame if samples_in == "rows" else frame.T, samples=sheet)
    assert analysis.labels["diet"].to_dict() == dict(zip(ids["data"], list("xyz") * 4, strict=True))
    found(analysis, "sheet_trimmed")


def test_ids_that_only_end_alike_are_not_joined():
    frame = measured(6).rename(index="ctrl_{}".format)
    for ids in [f"drug_{number}" for number in range(6)], range(6):
        with pytest.raises(InputError, match=r"in common|not in"):
            analyze(frame, samples=pd.DataFrame({"run": ids, "diet": list("xy") * 3}))


def test_a_statistics_package_gives_categories_their_words(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    frame = measured()
    frame.insert(2, "v3", [1.0, 2, 2, 1] * 10)
    pyreadstat.write_sav(frame, tmp_path / "t.sav", variable_value_labels={"v3": {1: "barn", 2: "field"}})
    assert analyze(tmp_path / "t.sav").labels["v3"].tolist()[:3] == ["barn", "field", "field"]
    assert "v3" in analyze(tmp_path / "t.sav", measure="v3").summary.data.features


def test_a_model_makes_any_number_of_new_rows_wide_and_keeps_their_key():
    long = long_form("what", "amount")[1].drop(columns="bed")
    analysis = analyze(long, pivot="plant,what,amount", label="plant", missing="amount=-5")
    placed = analysis.project(long[long.plant.isin(["p1", "p2"])]).scores
    np.testing.assert_allclose(placed.loc[["p1", "p2"]], analysis.scores.loc[["p1", "p2"]], atol=1e-9)
    assert analyze(panel(), id="place,year").project(panel()[:1]).to_dict()["key"] == ["place", "year"]


def test_a_long_tables_units_join_the_names():
    long = long_form()[1]
    analysis = analyze(long.assign(unit=long.trait.map({"ash": "g", "fat": "g", "salt": "mg", "iron": "mg"})))
    assert (analysis.summary.data.features[0], analysis.summary.data.scale) == ("ash (g)", "unit")


def test_a_long_tables_names_are_one_however_they_are_typed():
    wide, long = long_form()
    long.loc[0, "trait"], long.loc[13, "plant"] = "Ash.", "Ｐ1"
    assert_same_fit(analyze(long), wide)
    genotypes = long_form()[1].replace({"ash": "Aa", "fat": "AA"})
    assert analyze(genotypes).summary.data.features[:2] == ("Aa", "AA")
