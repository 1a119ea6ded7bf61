import csv
import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from shared_data import dataset

import eigenlens
from eigenlens import InputError, Recommender
from eigenlens.cli.app import run
from eigenlens.tools.recommend import als as recommend_als


def planted(n_users=150, n_items=100, rank=3, noise=0.2, seed=0):
    """Users, items, ratings and the true table. Items 0 and 1 are twins."""
    random = np.random.default_rng(seed)
    item_factors = random.normal(size=(rank, n_items))
    item_factors[:, :2] = 1.5
    truth = 3 + random.normal(size=(n_users, rank)) @ item_factors / 2
    truth += random.normal(size=(n_users, 1)) / 2 + random.normal(size=n_items) / 2
    users, items = np.nonzero(random.random(truth.shape) < 0.3)
    return users, items, truth[users, items] + noise * random.normal(size=len(users)), truth


def rmse(left, right):
    return np.sqrt(np.mean((left - right) ** 2))


@pytest.fixture(scope="module")
def fitted():
    *rows, truth = planted()
    return Recommender().fit(*rows), *rows, truth


def test_movielens_error():
    rows = np.loadtxt(dataset("movielens_ratings.csv.gz"), delimiter=",", skiprows=1)[:, :3]
    held_out = np.arange(len(rows)) % 10 == 9
    model = Recommender().fit(*rows[~held_out].T)
    assert rmse(model.predict(*rows[held_out, :2].T), rows[held_out, 2]) <= 0.840


def test_finds_a_planted_table_and_its_rank(fitted):
    model, *_, truth = fitted
    assert rmse(model.predict(*np.indices(truth.shape).reshape(2, -1)), truth.ravel()) < 0.15
    assert model.model_.rank in (3, 4, 5)
    assert model.similar_items(0, 1) == [1]


def test_noise_is_not_taken_for_taste():
    *rows, truth = planted(rank=0, noise=1)
    assert rmse(Recommender().fit(*rows).predict(*np.indices(truth.shape).reshape(2, -1)), truth.ravel()) < 0.27


def test_recommends_the_best_unrated_items(fitted):
    model, users, items, _, truth = fitted
    unrated = np.setdiff1d(range(100), items[users == 5])
    listed, scores = zip(*model.recommend(5, 1000, return_scores=True), strict=True)
    assert sorted(listed) == unrated.tolist() and list(scores) == sorted(scores, reverse=True)
    assert_allclose(scores, model.predict(5, listed), atol=1e-5)
    assert model.recommend("5", 3) == list(listed[:3])
    assert truth[5, listed[0]] > truth[5, unrated].max() - 0.3


def test_a_user_folded_in_is_predicted_as_if_fitted(fitted):
    model, users, items, ratings, _ = fitted
    own = dict(zip(items[users == 7], ratings[users == 7], strict=True)) | {"no such item": 1}
    assert_allclose(model.predict(own, range(101)), model.predict(7, range(101)), atol=1e-3)
    assert model.recommend(own) == model.recommend(7)


def test_unknown_users_and_items_are_average_ones(fitted):
    model, _, _, ratings, truth = fitted
    assert_allclose(model.predict(["new"], [-1]), ratings.mean())
    assert np.corrcoef(model.predict("new", range(100)), truth.mean(axis=0))[0, 1] > 0.9
    assert np.corrcoef(model.predict(range(150), "new"), truth.mean(axis=1))[0, 1] > 0.9
    assert model.recommend("new") == model.recommend({})


@settings(max_examples=5)
@given(st.integers(0, 99), st.sampled_from([1e-3, 20.0]))
def test_order_units_blanks_and_repeats_do_not_matter(seed, unit):
    users, items, ratings, _ = planted(30, 20, seed=seed)
    expected = Recommender(regularization=2).fit(users, items, ratings).predict(users, items)
    order = np.random.default_rng(seed).permutation(len(users))
    messy = np.column_stack([users, items, ratings * unit - ratings[0] * unit])[order]  # one rating is 0
    messy = np.vstack([messy, messy[:4], [[999, 999, np.nan]]])
    model = Recommender(regularization=2).fit(*messy.T)
    assert_allclose(model.predict(users, items) / unit + ratings[0], expected, atol=1e-3)
    assert {"ratings_blank", "ratings_repeated"} <= {finding.code for finding in model.findings_}


def test_compiled_and_plain_products_agree(monkeypatch):
    users, items, ratings, _ = planted()
    plain = Recommender(regularization=3).fit(users, items, ratings).predict(users, items)
    monkeypatch.setattr(recommend_als, "repays_compiling", lambda *_: True)
    monkeypatch.setattr(recommend_als, "RATINGS_A_BLOCK", 700)
    assert_allclose(Recommender(regularization=3).fit(users, items, ratings).predict(users, items), plain, atol=1e-3)


def test_memory_follows_the_ratings():
    random = np.random.default_rng(0)
    users, items = random.integers(10**12, size=(2, 20_000))  # 20,000 x 20,000 cells would take 3 GB
    tracemalloc.start()
    Recommender(regularization=5).fit(users, items, random.normal(size=20_000)).recommend(users[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6


@pytest.mark.parametrize("count", [1, 3, 60])
def test_tiny_and_uniform_ratings_still_answer(count):
    model = Recommender().fit([f"u{row % 7}" for row in range(count)], range(count), [4] * count)
    assert model.predict(["u0", "x"], [0, 1]).tolist() == [4, 4]
    assert 0 not in model.recommend("u0")


def test_saves_and_reports_with_text_ids(tmp_path):
    users, items, ratings, _ = planted(40, 30)
    model = Recommender().fit([f"用户{user}" for user in users], [f"<b>{item}" for item in items], ratings)
    model.save(tmp_path / "model.npz")
    loaded = eigenlens.load(tmp_path / "model.npz")
    assert loaded.recommend("用户3", return_scores=True) == model.recommend("用户3", return_scores=True)
    loaded.report(tmp_path / "report.html", "zh")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;1" in page and "<b>1" not in page and "预测效果" in page


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: Recommender().fit([1, 2], [1], [1, 2]), "same length"),
        (lambda model: Recommender().fit([], [], []), "no ratings"),
        (lambda model: Recommender().fit([1, None], [1, 2], [1, 2]), "Rating 2 .* no user id"),
        (lambda model: Recommender().fit([1], [1], ["good"]), "must be numbers"),
        (lambda model: Recommender().fit([1], [1], [np.inf]), "infinite"),
        (lambda model: Recommender(0).fit([1], [1], [1]), "number of factors"),
        (lambda model: Recommender(regularization=0).fit([1], [1], [1]), "regularization"),
        (lambda model: Recommender().recommend(1), "not fitted"),
        (lambda model: model.predict([1, 2], [1]), "in pairs"),
        (lambda model: model.recommend(1, -1), "whole number"),
        (lambda model: model.recommend({"x": 5}), "same ids"),
        (lambda model: model.similar_items("x"), "not among"),
    ],
)
def test_bad_input_is_refused(fitted, call, message):
    with pytest.raises(InputError, match=message):
        call(fitted[0])


def write_ratings(path, line="{0},{1},{2}", header="user,item,rating\n", encoding="utf-8"):
    users, items, ratings, _ = planted(40, 30)
    rows = zip(users.tolist(), items.tolist(), ratings.round(2).tolist(), strict=True)
    path.write_text(header + "".join(line.format(*row) + "\n" for row in rows), encoding=encoding)
    return str(path), Recommender().fit(users, items, ratings.round(2))


def column(path, name):
    with path.open(encoding="utf-8-sig") as file:
        return [row[name] for row in csv.DictReader(file)]


@pytest.mark.parametrize(
    "layout",
    [
        ("{0}\t{1}\t{2}\t964982703", ""),
        ("{0}::{1}::{2}::964982703", ""),
        ("{2};{1};{0}", "评分;商品ID;用户ID\n", "gb18030"),
        ("2020-01-01,{0},{1},{2}", "date,who,what,how much\n"),
    ],
)
def test_the_command_reads_ratings_as_people_save_them(tmp_path, layout):
    path, model = write_ratings(tmp_path / "ratings.txt", *layout)
    run(["recommend", path, "-o", str(tmp_path), "--for", "3", "-n", "4"])
    assert column(tmp_path / "recommendations.csv", "item") == list(map(str, model.recommend(3, 4)))


def test_the_command_predicts_and_reuses_its_model(tmp_path, capsys):
    path, model = write_ratings(tmp_path / "ratings.csv")
    (tmp_path / "pairs.csv").write_text("user,item\n1,2\n999,3\n")
    (tmp_path / "names.csv").write_text("id,title\n" + "".join(f"{item},=T{item}\n" for item in range(30)))
    out, extras = tmp_path / "out", ["--predict", str(tmp_path / "pairs.csv"), "--names", str(tmp_path / "names.csv")]
    run(["recommend", path, "-o", str(out), "--similar", "0", "--json", *extras])
    assert json.loads(capsys.readouterr().out)["validation_rmse"] == model.model_.validation.rmse
    predicted = np.array(column(out / "predictions.csv", "expected_rating"), float)
    assert_allclose(predicted, model.predict([1, 999], [2, 3]), atol=1e-5)
    assert column(out / "similar.csv", "title") == [f"'=T{item}" for item in model.similar_items(0)]
    assert_array_equal(eigenlens.load(out / "model.npz").predict(1, range(30)), model.predict(1, range(30)))

    (tmp_path / "new.csv").write_text("user,item,rating\nme,0,5\nme,4,1\nme,77,3\n")
    run(["recommend", str(tmp_path / "new.csv"), "--model", str(out / "model.npz"), "-o", str(out)])
    assert column(out / "recommendations.csv", "item") == list(map(str, model.recommend({0: 5, 4: 1})))
    assert (out / "model.npz").exists() and not (out / "similar.csv").exists()


@pytest.mark.parametrize(("option", "name"), [("--names", "recommendations.csv"), ("--predict", "predictions.csv")])
def test_the_command_never_overwrites_a_file_that_it_reads(tmp_path, option, name):
    path, _ = write_ratings(tmp_path / "ratings.csv")
    (tmp_path / name).write_text("user,item\n1,tea\n2,milk\n")
    with pytest.raises(InputError, match="is an input"):
        run(["recommend", path, "-o", str(tmp_path), option, str(tmp_path / name)])
    assert (tmp_path / name).read_text() == "user,item\n1,tea\n2,milk\n"


def test_the_terminal_shows_the_first_rows_although_the_first_users_have_rated_everything(tmp_path, capsys):
    rows = [f"{user},{item},{(user + item) % 5}\n" for user in range(9) for item in range(3) if user < 5 or item]
    (tmp_path / "ratings.csv").write_text("user,item,rating\n" + "".join(rows))
    run(["recommend", str(tmp_path / "ratings.csv"), "-o", str(tmp_path / "out"), "-n", "2", "--lang", "en"])
    shown = capsys.readouterr().out.partition("Expected rating")[2].partition("Wrote")[0]
    assert [line.split()[:3] for line in shown.strip().splitlines()] == [["5", "1", "0"], ["6", "1", "0"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,Up,Heat,Jaws\nann,5,3,1\nbob,4,,2\ncy,1,2,5\n", "not a grid"),
        ("user,item\n1,2\n1,3\n2,3\n", "--rating"),
        ("a,b,c\n1.5,2.5,1\n1.5,3.5,2\n2.5,1.5,3\n", "--rating"),
        ("user,item,rating\nann,tea,good\nann,milk,bad\nbob,tea,bad\n", "does not hold numbers"),
        ("user,item,rating\nann,tea,5\n,milk,3\nann,cola,1\n", "empty in these data rows: 2"),
    ],
)
def test_the_command_refuses_what_is_not_a_list_of_ratings(tmp_path, text, message):
    (tmp_path / "ratings.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        run(["recommend", str(tmp_path / "ratings.csv"), "-o", str(tmp_path / "out")])
    assert not (tmp_path / "out").exists()
