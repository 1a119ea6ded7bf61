"""The survey recipe: worded answers become numbers, items are standardised and background stays out."""

import numpy as np
import pandas as pd
import pytest
from both_ways import assert_same, assert_same_but_for_signs, both, codes, keep_the_sample_small
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenlens import InputError, analyze, project
from eigenlens.data.held import read_rows
from eigenlens.data.interpretation import Needs
from eigenlens.options import Options

AGREEMENT = "Strongly disagree|Disagree|Neutral|Agree|Strongly agree"
SEVEN_POINTS = "Strongly disagree|Disagree|Somewhat disagree|Neutral|Somewhat agree|Agree|Strongly agree"
SCALES = [
    AGREEMENT,
    SEVEN_POINTS,
    "Strongly disagree|Disagree|Agree|Strongly agree",
    "Disagree strongly|Disagree a little|Neither agree nor disagree|Agree a little|Agree strongly",
    "Very dissatisfied|Somewhat dissatisfied|Neither satisfied nor dissatisfied|Somewhat satisfied|Very satisfied",
    "Not at all satisfied|Slightly satisfied|Moderately satisfied|Very satisfied|Extremely satisfied",
    "Never|Rarely|Sometimes|Often|Always",
    "Never|Almost never|Sometimes|Fairly often|Very often",
    "Not important|Slightly important|Moderately important|Important|Very important",
    "Not at all important|Not very important|Somewhat important|Very important",
    "Extremely unlikely|Unlikely|Neutral|Likely|Extremely likely",
    "1 - Strongly agree|2 - Agree|3 - So-so|4 - Disagree|5 - Strongly disagree",
    "Never (1)|Rarely (2)|Sometimes (3)|Often (4)",
    "1 Strongly disagree|2|3|4|5|6|7 Strongly agree",
    "非常不同意|不同意|一般|同意|非常同意",
    "非常不同意|不同意|比较不同意|中立|比较同意|同意|非常同意",
    "很不满意|不太满意|一般|比较满意|非常满意",
    "完全不符合|比较不符合|有点不符合|有点符合|比较符合|完全符合",
    "从不|很少|有时|经常|总是",
    "A.非常不重要|B.不重要|C.一般|D.重要|E.非常重要",
    "非常不可能|不太可能|不确定|比较可能|非常可能",
]


def ratings(points=5, n=120, p=6, seed=0):
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(n, 2)) @ rng.normal(size=(2, p)) + rng.normal(size=(n, p))
    cells = np.rint((points + 1) / 2 + hidden * points / 5).clip(1, points).astype(int)
    return pd.DataFrame(cells, columns=[f"q{number}" for number in range(1, p + 1)])


def worded(numbers, scale=AGREEMENT):
    return numbers.map(lambda number: scale.split("|")[number - 1])


def values_of(data, **options):
    return read_rows(data, Options(**options), Needs(scales="auto")).sample.values


def message(result, code):
    return next(str(finding) for finding in result.findings if finding.code == code)


@pytest.mark.parametrize("scale", SCALES)
def test_each_scale_is_numbered_in_its_order(scale, tmp_path):
    numbers = ratings(scale.count("|") + 1)
    worded(numbers, scale).to_csv(tmp_path / "answers.csv", index=False)
    np.testing.assert_array_equal(values_of(tmp_path / "answers.csv"), numbers)


@pytest.mark.parametrize("in_words", [False, True])
def test_the_components_are_those_of_the_correlations_of_the_items(in_words):
    numbers, rng = ratings(p=8), np.random.default_rng(0)
    frame = (worded(numbers) if in_words else numbers).assign(age=rng.integers(18, 70, 120), sex=["f", "m"] * 60)
    result = analyze(frame, k=2)
    values, vectors = np.linalg.eigh(numbers.corr())
    np.testing.assert_allclose(result.variance["eigenvalue"], values[::-1], 1e-9)
    assert_same_but_for_signs((numbers - numbers.mean()) / numbers.std() @ vectors[:, :-3:-1], result.scores)
    assert result.summary.data.recipe == "survey" and set(result.summary.data.labels) == {"age", "sex"}


@settings(max_examples=20, deadline=None, derandomize=True)
@given(seed=st.integers(0, 99), kept=st.sets(st.integers(1, 7), min_size=1))
def test_case_spacing_and_unused_points_change_no_number(seed, kept):
    numbers, rng = ratings(7, seed=seed), np.random.default_rng(seed)
    numbers["q2"] = rng.choice(sorted(kept), len(numbers))
    typings = [str.upper, str.title, " {} ".format, "{}.".format, lambda text: text.replace(" ", "_")]
    frame = worded(numbers, SEVEN_POINTS).map(lambda text: typings[rng.integers(len(typings))](text))
    np.testing.assert_array_equal(values_of(frame), numbers)


def test_scales_of_two_lengths_keep_their_own_steps():
    five, seven = ratings(5, p=3), ratings(7, p=3).add_prefix("b")
    np.testing.assert_array_equal(values_of(worded(five).join(worded(seven, SEVEN_POINTS))), five.join(seven))


def test_an_end_that_nobody_chose_is_still_on_the_scale():
    numbers, new = ratings().clip(2), ratings(seed=1)
    model = analyze(worded(numbers), k=2).model
    np.testing.assert_allclose(model.transform(worded(new)), analyze(numbers, k=2).model.transform(new), atol=1e-10)
    np.testing.assert_allclose(model.transform(worded(new[:1])), model.transform(new)[:1], atol=1e-10)


def test_declined_and_stray_answers_are_missing():
    frame = worded(ratings())
    frame.loc[:3, "q1"] = "Don’t know", "不适用", "Agre", None
    frame.loc[:20, "q2"] = "Pass"
    result = analyze(frame, missing="Pass")
    assert result.summary.data.missing_cells == 25
    assert "q1 = Agre" in message(result, "cells_off_the_scale") and "不适用" in message(result, "answers_declined")
    assert "q2" in analyze(frame).summary.data.labels  # so common a word may be a point of the scale


def test_a_rare_answer_is_numbered_the_same_held_and_streamed(tmp_path, monkeypatch):
    keep_the_sample_small(monkeypatch)
    frame = worded(ratings(n=900))
    frame.loc[777, "q3"] = "Somewhat agree"
    frame.to_csv(path := tmp_path / "answers.csv", index=False)
    held, streamed = both(analyze, path, k=2)
    assert_same(held, streamed)
    assert any("somewhat agree = 4" in str(finding) for finding in streamed.findings)
    held.save(tmp_path / "model.npz")
    for projected in both(project, tmp_path / "model.npz", path):
        np.testing.assert_allclose(projected.scores, held.scores, atol=1e-9)


def test_a_new_answer_that_is_off_the_scale_is_named():
    new = worded(ratings(seed=1))
    new.loc[4, "q2"] = "Somewhat agree"
    assert "q2 = Somewhat agree" in message(analyze(worded(ratings())).project(new), "cells_off_the_scale")


def test_a_few_worded_labels_beside_measurements_stay_labels():
    measured = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 4)), columns=["ash", "fat", "salt", "sugar"])
    frame = measured.join(worded(ratings(p=3)))
    assert analyze(frame).summary.data.features == (*measured,)
    result = analyze(frame, measure="q1")
    assert result.summary.data.features == (*measured, "q1") and result.summary.data.recipe == "none"


def test_a_short_questionnaire_is_not_a_long_table():
    frame = worded(ratings(n=10)).assign(age=[23, 45, 31, 52, 38, 27, 61, 44, 35, 29])
    assert analyze(frame).summary.data.features == (*frame.columns[:6],)


def test_no_recipe_leaves_the_table_as_it_is():
    assert analyze(ratings(), recipe="none").summary.data.scale == "none"
    with pytest.raises(InputError, match="no column of measurements"):
        analyze(worded(ratings()), recipe="none")


def look_alikes():
    rng, five = np.random.default_rng(0), ratings(p=12)

    def named(cells, stem):
        return pd.DataFrame(np.asarray(cells)).add_prefix(stem)

    return {
        "genotypes": named(rng.integers(1, 4, (120, 12)), "m"),
        "counts": named(rng.poisson(1.2, (120, 12)).clip(0, 5), "trap"),
        "covers": named(five, "sp"),
        "pixels": named(five, "px"),
        "films": named(five, "movie_"),
        "few films each": named(five, "item").mask(rng.random(five.shape) < 0.5),
        "users": named(five, "item").rename(index="u{}".format).rename_axis("user_id"),
        "an array": five.to_numpy(),
    }


@pytest.mark.parametrize("kind", look_alikes())
def test_other_small_whole_numbers_are_no_questionnaire(kind):
    assert not any("survey" in code for code in codes(analyze(look_alikes()[kind])))


def test_ratings_with_plain_names_are_only_asked_about():
    frame = ratings().set_axis(["taste", "smell", "colour", "texture", "crunch", "finish"], axis=1)
    result = analyze(frame)
    assert result.summary.data.recipe == "none" and "recipe_survey_likely" in codes(result)
    assert analyze(frame, recipe="survey").summary.data.scale == "unit"


def test_an_export_with_numbered_questions_and_a_code_for_skipped_ones():
    rng = np.random.default_rng(0)
    answers = (3 + rng.normal(size=(150, 1)) + rng.normal(0, 0.8, (150, 10))).round().clip(1, 5)
    answers[:15, -2:] = np.repeat([[-1], [-2], [-3]], 5, axis=0)
    items = pd.DataFrame(answers, columns=[f"{number}、我对服务{number}感到满意" for number in range(3, 13)])
    table = pd.DataFrame({"1、您的年龄": rng.integers(1, 6, 150), "2、您的学历": rng.integers(1, 5, 150)}).join(items)
    found = analyze(table, ignore=",".join(items.columns[:2])).to_dict()
    assert (found["recipe"], found["missing_cells"], found["features"]) == ("survey", 30, list(items.columns[2:]))
