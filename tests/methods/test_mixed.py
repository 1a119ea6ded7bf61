"""--method mixed, against the textbook forms of FAMD and MCA."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from both_ways import assert_same, assert_same_but_for_signs, both, codes, keep_the_sample_small
from hypothesis import given, settings
from hypothesis import strategies as st

import eigenlens
from eigenlens import InputError, analyze, project
from eigenlens.methods.mixed import axes

CATEGORIES = ["drink", "shift", "town"]


def people(n=200, seed=0):
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(n, 2)) @ np.random.default_rng(9).normal(size=(2, 6)) + 0.6 * rng.normal(size=(n, 6))

    def cut(column, names):
        return np.array(names)[pd.qcut(hidden[:, column], len(names), labels=False)]

    numbers = {"height": 170 + 9 * hidden[:, 0], "mass": 70 + 5 * hidden[:, 1], "pulse": 60 + hidden[:, 2]}
    drink, shift, town = cut(3, ["tea", "milk", "<18"]), cut(4, ["day", "night"]), cut(5, [*"ABCDE"])
    return pd.DataFrame({**numbers, "drink": drink, "shift": shift, "town": town})


def mixed(data, **options):
    return analyze(data, method="mixed", **{"k": 3, **options})


def message(result, code):
    return next(str(finding) for finding in result.findings if finding.code == code)


def by_kernel(frame):
    """Eigenvalues and scores from the sum of each variable's projector, which needs no weighting of categories."""
    n, total = len(frame), 0
    for _, column in frame.items():
        basis = column.to_frame() if column.dtype.kind == "f" else pd.get_dummies(column, dtype=float)
        centred = (basis - basis.mean()).to_numpy()
        total += centred @ np.linalg.pinv(centred, 1e-9)
    values, vectors = np.linalg.eigh(total)
    return values[::-1], (vectors * np.sqrt(n * values.clip(0)))[:, ::-1]


def components(table):
    return table.filter(like="PC").to_numpy()


@pytest.mark.parametrize("dense_terms", [0, 100], ids=["sparse", "dense"])
def test_mixed_data_is_the_sum_of_its_variables_projectors(dense_terms, monkeypatch):
    monkeypatch.setattr(axes, "DENSE_TERMS", dense_terms)
    frame = people()
    result, (values, scores) = mixed(frame), by_kernel(frame)
    np.testing.assert_allclose(result.variance["eigenvalue"], values[:10], 1e-9)
    np.testing.assert_allclose(result.variance["variance_ratio"], values[:10] / 10, 1e-9)
    assert_same_but_for_signs(scores[:, :3], result.scores)


def test_links_and_categories_are_those_of_the_scores():
    frame = people()
    result = mixed(frame)
    scores, links = result.scores, result.links
    np.testing.assert_allclose(components(links.loc[["mass"]])[0], scores.corrwith(frame["mass"]) ** 2, atol=1e-10)
    between = scores.groupby(frame["town"]).transform("mean").var() / scores.var()
    np.testing.assert_allclose(components(links.loc[["town"]])[0], between, atol=1e-10)
    towns = result.categories.query("variable == 'town'")
    np.testing.assert_allclose(components(towns), scores.groupby(frame["town"]).mean(), atol=1e-10)
    assert towns["count"].tolist() == [40] * 5
    np.testing.assert_allclose(result.correlations.loc["town = B"], scores.corrwith(frame["town"] == "B"), atol=1e-10)


def test_categories_alone_give_the_correspondence_analysis_of_their_indicators():
    frame = people()[CATEGORIES]
    shares = pd.get_dummies(frame, dtype=float).to_numpy() / frame.size
    rows, columns = shares.sum(axis=1, keepdims=True), shares.sum(axis=0, keepdims=True)
    left, sizes, right = np.linalg.svd((shares - rows * columns) / np.sqrt(rows * columns), full_matrices=False)
    result = mixed(frame)
    np.testing.assert_allclose(result.variance["eigenvalue"], sizes[:7] ** 2, 1e-9)
    expected = np.vstack([left / np.sqrt(rows), right.T / np.sqrt(columns.T)])[:, :3] * sizes[:3]
    assert_same_but_for_signs(expected, np.vstack([result.scores, components(result.categories)]))
    assert result.to_dict()["mixed"]["analysis"] == "mca"


@settings(max_examples=15, deadline=None, derandomize=True)
@given(n=st.integers(12, 60), seed=st.integers(0, 99), gaps=st.sampled_from([0, 0.1]), width=st.integers(0, 3))
def test_a_missing_number_is_the_mean_and_a_missing_category_is_one_more(n, seed, gaps, width):
    frame = people(n, seed).iloc[:, 3 - width :]
    frame = frame.mask(np.random.default_rng(seed).random(frame.shape) < gaps).dropna(how="all")
    filled = frame.fillna(frame.mean(numeric_only=True)).fillna("gap")
    result = mixed(frame, categorical=CATEGORIES)
    expected = by_kernel(filled)[0][:3] / (1 if width else 3)
    np.testing.assert_allclose(result.variance["eigenvalue"][:3], expected, 1e-8)
    np.testing.assert_allclose(result.project(frame).scores, result.scores, atol=1e-9)
    assert ("mixed_missing_categories" in codes(result)) == frame[CATEGORIES].isna().any(axis=None)


def test_files_and_frames_of_every_kind_agree(tmp_path):
    frame = people()
    frame.to_csv(tmp_path / "people.csv", index=False)
    frame.to_parquet(tmp_path / "people.parquet")
    expected = mixed(frame).scores.to_numpy()
    typed = frame.astype(dict.fromkeys(CATEGORIES, "category"))
    for data in tmp_path / "people.csv", tmp_path / "people.parquet", typed, pl.from_pandas(frame):
        np.testing.assert_allclose(np.array(mixed(data).summary.scores.values[:, :3]), expected, atol=1e-9)


def test_ids_dates_free_text_and_named_labels_stay_out():
    frame = people()
    others = {
        "id": [f"p{row}" for row in range(200)],
        "street": [f"street {row % 80}" for row in range(200)],
        "seen": [f"2024-03-{row % 9 + 1:02}" for row in range(200)],
    }
    result = mixed(frame.assign(**others), label="town")
    assert result.summary.data.features == (*frame.columns[:5],)
    assert set(result.summary.data.labels) == {"town", "street", "seen"}
    assert "--categorical street" in message(result, "role_many_categories")
    assert "street" in mixed(frame.assign(**others), categorical="street").summary.data.features


@pytest.mark.parametrize("kind", ["truth", "pandas categories", "named"])
def test_categories_that_look_like_numbers(kind):
    words = people()[CATEGORIES]
    numbers, options = words.apply(lambda column: pd.factorize(column)[0] + 1), {}
    if kind == "truth":
        frame = words.assign(shift=words["shift"] == "day")
    elif kind == "named":
        frame, options = numbers, {"categorical": "drink:town"}
    else:
        frame = numbers.astype("category")
    result = mixed(frame, **options)
    assert_same_but_for_signs(mixed(words).scores, result.scores)
    np.testing.assert_allclose(result.project(frame[:1].assign(extra=0.5)).scores, result.scores[:1], atol=1e-10)


def test_the_factors_of_a_full_design_are_fitted():
    design = pd.MultiIndex.from_product([[*"abcd"], [*"uvw"], [*"xyz"]], names=["soil", "seed", "feed"]).to_frame(False)
    result = mixed(design.assign(crop=np.random.default_rng(0).normal(size=36)))
    assert result.summary.data.features == ("soil", "seed", "feed", "crop") and not result.summary.data.key


def test_missing_names_a_category_as_it_is_written():
    frame = people()
    result = mixed(frame, missing="milk,1")
    np.testing.assert_allclose(result.scores, mixed(frame.replace("milk", None)).scores, atol=1e-10)


def test_a_new_category_counts_as_the_average_one(tmp_path, monkeypatch):
    keep_the_sample_small(monkeypatch)
    trained, new = mixed(people()), people(600, seed=1)
    trained.save(tmp_path / "model.npz")
    each = [trained.model.transform(new[431:432].assign(town=town)) for town in "ABCDE"]
    new.loc[431, "town"], new.loc[7, "mass"] = "<5", np.nan
    new[new.columns[::-1]].to_csv(tmp_path / "new.csv", index=False)
    held, streamed = both(project, tmp_path / "model.npz", tmp_path / "new.csv")
    assert_same(held, streamed)
    np.testing.assert_allclose(streamed.scores.iloc[431], np.mean(each, axis=0)[0], atol=1e-10)
    assert "town = <5" in message(streamed, "cells_of_new_categories")
    assert "(1 in all)" in message(streamed, "mixed_new_gaps")


def test_a_category_of_rows_that_were_not_fitted_is_new():
    frame = people().rename(index="p{}".format)
    frame.loc["p3", "town"] = "Z"
    result = mixed(frame, supplementary_rows="p3")
    projected = result.project(frame.loc[["p3"]])
    np.testing.assert_allclose(result.supplementary_scores, projected.scores, atol=1e-10)
    assert all("town = Z" in message(one, "cells_of_new_categories") for one in (result, projected))


@pytest.mark.parametrize("word", ["None", "无"])
def test_a_file_of_one_sample_may_have_a_category_that_could_mean_missing(word, tmp_path):
    frame = people().replace("tea", word)
    result, one = mixed(frame), frame[frame["drink"] == word][:1]
    one.to_csv(tmp_path / "one.csv", index=False)
    np.testing.assert_allclose(result.project(tmp_path / "one.csv").scores, result.scores.loc[one.index], atol=1e-10)


def test_categories_are_never_matched_by_position():
    with pytest.raises(InputError, match="lacks 6 of the model's 6 features"):
        mixed(people()).project(np.ones((2, 6)))


def test_the_components_above_noise_are_kept():
    edge = (1 + np.sqrt(10 / 200)) ** 2
    assert mixed(people(), k=None).n_components == np.count_nonzero(by_kernel(people())[0] > edge) > 1
    rng = np.random.default_rng(0)
    assert "mixed_only_noise" in codes(mixed(people(2000).apply(lambda column: rng.permutation(column)), k=None))
    assert mixed(people(), k=0.9).summary.variance.share_kept > 0.9


def test_a_component_of_rare_categories_is_a_problem():
    frame = people()[CATEGORIES]
    frame.loc[0] = "rum", "never", "Z"
    assert "drink = rum" in message(mixed(frame), "mixed_rare")


def test_columns_that_say_nothing_new_give_no_component():
    frame = people()
    result = mixed(frame.assign(again=frame["town"], planet="Earth", legs=2.0), measure="legs")
    assert len(result.variance) == 10 and "planet" in message(result, "mixed_constant")
    with pytest.raises(InputError, match="give only 10 components"):
        mixed(frame, k=11)


@pytest.mark.parametrize(
    "options",
    [
        {"weights": "mass"},
        {"log": True},
        {"batch": "town"},
        {"top_variable": 2},
        {"scale": "none"},
        {"recipe": "survey"},
        {"reverse": "mass"},
        {"changes": "difference"},
        {"varimax": True},
    ],
    ids=lambda options: next(iter(options)),
)
def test_an_option_that_cannot_be_honoured_is_refused(options):
    with pytest.raises(InputError, match=f"--{next(iter(options)).replace('_', '-')}.*--method mixed"):
        mixed(people(), **options)


def test_a_table_of_mostly_categories_asks_for_the_method():
    frame = people().assign(pet=lambda frame: frame["town"].str.lower())
    assert "--method mixed" in message(analyze(frame), "mostly_categories")
    for few_numbers in frame.iloc[:, 2:], frame.iloc[:, 3:]:
        with pytest.raises(InputError, match="--method mixed"):
            analyze(few_numbers)
    for result in analyze(frame, label="drink:pet"), analyze(eigenlens.example_path()), mixed(frame):
        assert "mostly_categories" not in codes(result)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_folder_keeps_the_names_of_categories_as_text(lang, tmp_path):
    frame = people().replace({"tea": "</script><b>tea", "milk": "=1+1"})
    result = mixed(frame, lang=lang)
    folder = result.write(tmp_path / "results", all_tables=True)
    page = (folder / "report.html").read_text("utf-8")
    assert "<b>tea" not in page and "town = A" in page
    assert ",=1+1" not in (folder / "categories.csv").read_text("utf-8")
    assert json.loads((folder / "summary.json").read_text("utf-8"))["mixed"]["categories"]["shift"] == ["day", "night"]
    assert len(pd.read_csv(folder / "links.csv")) == 6 and len(pd.read_csv(folder / "loadings.csv")) == 13
    assert "diamond" in json.dumps(result.plot.biplot().to_dict())
    assert "town" not in json.dumps(result.plot.circle().to_dict())
