"""Clean rows are seldom flagged and hardly ever a problem, and gross errors always are."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from both_ways import keep_the_sample_small
from shared_data import dataset

import eigenlens
from eigenlens import analyze

CLEAN = {
    "lognormal": lambda rng, shape: rng.lognormal(0, 0.7, shape),
    "t5": lambda rng, shape: rng.standard_t(5, shape),
    "counts": lambda rng, shape: rng.poisson(np.geomspace(0.05, 20, shape[1]), shape) * 1.0,
    "rare": lambda rng, shape: (rng.random(shape) < np.geomspace(0.005, 0.3, shape[1])) * 1.0,
}


def population(p, rank, seed):
    rng = np.random.default_rng(seed)
    loadings = rng.normal(size=(rank, p))
    return lambda n: rng.normal(size=(n, rank)) @ loadings + rng.normal(size=(n, p))


def flagged(analysis):
    return analysis.summary.outliers.flagged


def problems(analysis):
    return [found for found in analysis.findings if found.level == "problem" and "outlier" in found.code]


@pytest.fixture(scope="module")
def penguins():
    return pd.read_csv(eigenlens.example_path()).dropna().reset_index(drop=True).iloc[:, 2:6].astype(float)


@pytest.mark.parametrize(("rank", "k", "scale"), [(0, None, "none"), (0, None, "unit"), (3, 3, "none"), (2, 4, "unit")])
@pytest.mark.parametrize(("n", "p"), [(20, 500), (15, 5), (30, 30)])
def test_about_two_percent_of_new_rows_are_flagged(n, p, rank, k, scale):
    rates = []
    for seed in range(30):
        draw = population(p, rank, seed)
        model = analyze(training := draw(n), k=k, scale=scale)
        flags = flagged(model.project(np.vstack([training, draw(200)])))
        rates.append([flags[:n].mean(), flags[n:].mean()])
    own, new = np.mean(rates, axis=0)
    assert own <= 0.02 and 0.01 <= new <= 0.04


def test_t2_takes_all_the_false_alarms_where_no_residual_is_left():
    draw = population(3, 2, 0)
    model = analyze(draw(3000), k=3)
    assert flagged(model.project(draw(5000))).mean() == pytest.approx(0.02, abs=0.006)
    assert model.summary.outliers.expected == pytest.approx(60)


@pytest.mark.parametrize(("sizes", "p"), [((20, 20, 20), 400), ((4, 11, 25), 400), ((5,) * 10, 30)])
def test_new_rows_are_flagged_as_seldom_after_a_batch_correction(sizes, p):
    batches, flags = np.repeat(np.arange(len(sizes)), sizes), []
    for seed in range(8):
        draw, shifts = population(p, 3, seed), np.random.default_rng(seed + 100).normal(size=(len(sizes), p))
        training, new = (
            pd.DataFrame(draw(len(rows)) + shifts[rows]).add_prefix("c").assign(batch=[f"b{i}" for i in rows])
            for rows in (batches, np.tile(batches, 6))
        )
        flags.append(flagged(analyze(training, batch="batch").project(new)).reshape(6, -1))
    assert 0.01 <= np.mean(flags) <= 0.04 and np.mean(flags, axis=(0, 1))[: sizes[0]].mean() <= 0.08


@pytest.mark.parametrize(
    ("sizes", "options"),
    [((10,) * 120, {}), ((4, 11, 25) * 30, {"keep": "group", "top_variable": 50}), ((5, 5, 600, 600), {})],
)
def test_new_rows_are_flagged_as_seldom_when_the_sample_of_a_stream_misses_small_batches(
    sizes, options, tmp_path, monkeypatch
):
    keep_the_sample_small(monkeypatch)
    batches, flags = np.repeat(np.arange(len(sizes)), sizes), []
    for seed in range(3):
        draw, shifts = population(60, 3, seed), np.random.default_rng(seed + 100).normal(size=(len(sizes), 60))
        training, new = (
            pd.DataFrame(draw(len(rows)) + shifts[rows])
            .add_prefix("c")
            .assign(batch=[f"b{i}" for i in rows], group=np.resize(["u", "v"], len(rows)))
            for rows in (batches, np.concatenate([batches, np.zeros(100, int)]))
        )
        training.to_parquet(tmp_path / "t.parquet")
        streamed = analyze(tmp_path / "t.parquet", batch="batch", memory="400KB", **options)
        assert len(streamed.summary.scores.ids) < len(batches) / 5
        flags.append(flagged(streamed.project(new)))
    in_all, in_the_first = np.split(np.array(flags), [len(batches)], axis=1)
    assert 0.01 <= in_all.mean() <= 0.04 and in_the_first.mean() <= 0.08


def test_held_out_bladder_samples_are_rarely_flagged_after_a_batch_correction():
    sheet = pd.read_csv(dataset("bladder_samples.csv"), index_col=0)
    values = pd.read_csv(dataset("bladder_expression.csv.gz"), index_col=0).T.loc[sheet.index].iloc[:, ::4]
    table = pd.concat([values, sheet.cancer, sheet.batch.map("b{}".format)], axis=1)
    folds = [np.arange(57) % 6 == fold for fold in range(6)]
    options = {"batch": "batch", "keep": "cancer", "samples_in": "rows"}
    assert sum(flagged(analyze(table[~out], **options).project(table[out])).sum() for out in folds) <= 2


@pytest.mark.parametrize("kind", CLEAN)
def test_long_tails_are_seldom_a_problem(kind):
    alarms = []
    for seed, shape in enumerate([(30, 8), (40, 100), (200, 20)] * 15 + [(20_000, 5)] * 5):
        rng = np.random.default_rng(seed)
        model = analyze(CLEAN[kind](rng, shape), k=2, scale=["none", "unit"][seed % 2], log=False, normalize=False)
        alarms.append([bool(problems(model)), bool(problems(model.project(CLEAN[kind](rng, shape))))])
    assert np.mean(alarms, axis=0).max() <= 0.06


@pytest.mark.parametrize("kind", ["lognormal", "t5", "counts"])
@pytest.mark.parametrize("shape", [(30, 8), (40, 300), (5000, 10)])
@pytest.mark.parametrize("wrong_rows", [1, 4])
def test_a_gross_cell_is_a_problem_among_long_tails(kind, shape, wrong_rows):
    rng = np.random.default_rng(0)
    clean, wrong = CLEAN[kind](rng, shape) + 3, CLEAN[kind](rng, shape) + 3
    wrong[:wrong_rows, -1] *= 100
    options = {"scale": "unit", "log": False, "normalize": False}
    for analysis in analyze(wrong, **options), analyze(clean, **options).project(wrong):
        assert flagged(analysis)[:wrong_rows].all()
        assert problems(analysis)[0].params["count"] == wrong_rows


@pytest.mark.parametrize("shape", [(200, 20), (40, 300), (1000, 10)])
def test_a_whole_row_ten_times_too_large_is_a_problem_among_skewed_correlated_columns(shape):
    caught = []
    for seed in range(6):
        draw = population(shape[1], 2, seed)
        clean, wrong = (np.exp(0.35 * draw(shape[0])) for _ in range(2))
        wrong[0] *= 10
        options = {"scale": ["none", "unit"][seed % 2], "log": False, "normalize": False}
        both = analyze(wrong, **options), analyze(clean, **options).project(wrong)
        caught.append([bool(problems(analysis)) and flagged(analysis)[0] for analysis in both])
    assert np.sum(caught, axis=0).min() >= 5


@pytest.mark.parametrize("scale", ["none", "unit"])
@pytest.mark.parametrize(("shape", "density"), [((1000, 500), 0.01), ((100, 3000), 0.1)])
def test_sparse_amounts_are_no_problem_until_one_is_gross(shape, density, scale):
    options = {"k": 2, "scale": scale, "log": False, "normalize": False}
    for seed in range(3):
        rng = np.random.default_rng(seed)
        training, new = (scipy.sparse.csr_array(rng.random(shape) * (rng.random(shape) < density)) for _ in range(2))
        model = analyze(training, **options)
        assert not problems(model) and not problems(model.project(new))
        new.data[40] = 500
        for analysis in analyze(new, **options), model.project(new):
            assert problems(analysis)[0].params["value"] == 500


def test_a_rare_amount_among_many_rare_flags_is_no_problem():
    rng = np.random.default_rng(0)
    table = (rng.random((200, 120)) < 0.02) * 1.0
    table[:, 0] = 0
    table[:5, 0] = rng.uniform(2000, 5000, 5)
    assert not problems(analyze(table, scale="unit", log=False, normalize=False))


@pytest.mark.parametrize("rows", [[0], [170], [5, 60, 200, 250, 300]])
@pytest.mark.parametrize("error", ["kilograms", "decimal point", "swap"])
def test_an_error_among_the_penguins_is_a_problem(penguins, rows, error):
    wrong = penguins.to_numpy(copy=True)
    if error == "swap":
        wrong[rows, :2] = wrong[rows, 1::-1]
    else:
        wrong[rows] *= [1, 1, 1, 0.001] if error == "kilograms" else [0.1, 1, 1, 1]
    wrong = pd.DataFrame(wrong, columns=penguins.columns)
    for analysis in analyze(wrong), analyze(penguins.drop(rows)).project(wrong.loc[rows]):
        assert problems(analysis)[0].params["count"] == len(rows)


@pytest.mark.parametrize("method", ["pca", "robust"])
@pytest.mark.parametrize(("name", "count"), [("hbk", 14), ("octane", 6), ("wine", 0), ("iris", 0), ("penguins", 0)])
def test_the_known_outliers_of_real_tables_are_the_problem(name, count, method):
    found = problems(analyze(dataset(f"{name}.csv"), method=method))
    assert sum(problem.params["count"] for problem in found) == count


def test_a_projection_tells_of_its_flagged_rows_and_many_are_a_problem():
    draw = population(20, 2, 0)
    model, new = analyze(draw(300)), draw(200)
    ordinary, noisier = model.project(new), model.project(1.4 * new)
    assert "outliers_few" in [found.code for found in ordinary.summary.headlines] and not problems(ordinary)
    assert [found.code for found in problems(noisier)] == ["outliers_unlike"]


def test_limits_saved_without_the_training_tails_still_find_an_error(penguins):
    model = analyze(penguins).model
    released = replace(model, limits=replace(model.limits, usual=None))
    new = penguins[:20].assign(bill_depth_mm=np.nan)
    assert not problems(eigenlens.project(released, new))
    for column, times in ("flipper_length_mm", 10), ("body_mass_g", 0.001):
        wrong = new.copy()
        wrong.loc[3, column] *= times
        assert problems(eigenlens.project(released, wrong))[0].params["feature"] == column


@pytest.mark.parametrize("scale", ["none", "unit"])
@pytest.mark.parametrize("shape", [(100, 6), (30, 4000)])
def test_an_absurd_cell_is_a_problem_though_it_swamps_its_column(shape, scale):
    table = population(shape[1], 2, 0)(shape[0])
    table[7, 2] = 1e30
    assert problems(analyze(table, scale=scale, samples_in="rows"))[0].params["value"] == pytest.approx(1e30)


def test_a_column_that_never_varied_may_do_so_a_little():
    draw = population(8, 2, 0)
    model, new = analyze(np.column_stack([draw(200), np.zeros(200)])), np.column_stack([draw(50), np.zeros(50)])
    for value, is_problem in (1, False), (1000, True):
        new[3, -1] = value
        assert bool(problems(model.project(new))) == is_problem


def test_every_wrong_cell_is_found_among_very_many_columns():
    """There, one cell hardly moves its row's distances, and most rows have some far cell by chance."""
    X = np.random.default_rng(3).standard_normal((120, 70_000)).astype(np.float32)
    wrong = np.arange(2, 120, 6)
    X[wrong, 1000 * np.arange(len(wrong))] = 60
    found = analyze(X, k=2, scale="unit")
    assert found.summary.outliers.flagged[wrong].all() and found.summary.outliers.flagged.sum() <= len(wrong) + 6


def test_no_very_wide_table_of_noise_has_many_of_its_own_rows_flagged():
    tables = (np.random.default_rng(seed).standard_normal((60, 8000)) for seed in range(10))
    shares = [analyze(X, scale="unit").summary.outliers.flagged.mean() for X in tables]
    assert np.mean(shares) < 0.04 and max(shares) < 0.1
