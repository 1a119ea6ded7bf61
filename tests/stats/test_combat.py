import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import f
from shared_data import dataset, reference

import eigenlens
from eigenlens import InputError, combat
from eigenlens.io.model_file.archive import save
from eigenlens.stats.association import benjamini_hochberg
from eigenlens.stats.combat import effects
from eigenlens.stats.combat.correction import fit_combat, fit_correction
from eigenlens.stats.combat.design import Design
from eigenlens.stats.combat.overlap import kept_effects
from eigenlens.stats.combat.passes import Passes
from eigenlens.stats.labels import Label

pd = pytest.importorskip("pandas")


def study(seed=0, n=36, p=40):
    random = np.random.default_rng(seed)
    batch, group = np.arange(n) % 3, np.where(random.permutation(n) < n // 2, "a", "b")
    noise = random.normal(size=(n, p)) * random.uniform(0.5, 2, (3, p))[batch]
    return (
        8 + noise + 2 * random.normal(size=(3, p))[batch] + np.outer(group == "a", random.normal(size=p)),
        batch,
        group,
    )


def by_the_paper(X, batch, kept, reference=None, mean_only=False):
    """Johnson, Li and Rabinovic's steps, a feature at a time and on the cells themselves."""
    members = [batch == level for level in np.unique(batch)]
    design = np.column_stack([*members, kept]).astype(float)
    expected, spread = np.empty_like(X), np.empty(X.shape[1])
    for j, column in enumerate(X.T):
        seen = ~np.isnan(column)
        fitted = np.linalg.lstsq(design[seen], column[seen])[0]
        centre = np.mean(fitted[batch[seen]]) if reference is None else fitted[reference]
        expected[:, j] = centre + design[:, len(members) :] @ fitted[len(members) :]
        residuals = (column - design @ fitted)[seen if reference is None else seen & members[reference]]
        spread[j] = np.sqrt(np.mean(residuals**2))
    Z = (X - expected) / spread
    for level, rows in enumerate(members):
        if level == reference:
            continue
        means, variances = np.nanmean(Z[rows], axis=0), np.nanvar(Z[rows], axis=0, ddof=1)
        m, s2, t2 = variances.mean(), variances.var(ddof=1), means.var(ddof=1)
        n, delta = (1, 1) if mean_only else ((~np.isnan(Z[rows])).sum(axis=0), variances)
        for _ in range(200):
            gamma = (t2 * n * means + delta * means.mean()) / (t2 * n + delta)
            if not mean_only:
                delta = (np.nansum((Z[rows] - gamma) ** 2, axis=0) / 2 + m + m**3 / s2) / (n / 2 + 1 + m**2 / s2)
        Z[rows] = (Z[rows] - gamma) / np.sqrt(delta)
    return Z * spread + expected


def codes(result):
    return {finding.code: finding for finding in result.findings}


@pytest.fixture(scope="module")
def bladder():
    sheet = pd.read_csv(dataset("bladder_samples.csv"), index_col=0)
    return pd.read_csv(dataset("bladder_expression.csv.gz"), index_col=0).T, sheet


@pytest.mark.parametrize("key", ["mod_cancer", "no_mod"])
def test_equals_sva_with_the_sheet_shuffled(bladder, key):
    expression, sheet = bladder[0], bladder[1].sample(frac=1, random_state=0)
    corrected = combat(expression, sheet.batch, sheet.cancer if key == "mod_cancer" else None)
    assert corrected.index.equals(expression.index) and corrected.columns.equals(expression.columns)
    assert_allclose(corrected.iloc[:, :200].T, reference("combat-bladder")[key]["corrected_first200"], atol=1e-5)


@settings(max_examples=15)
@given(st.integers(0, 99), st.sampled_from([None, 0, 2]), st.booleans(), st.sampled_from([0, 0.08]))
def test_equals_the_steps_of_the_paper(seed, reference, mean_only, missing):
    X, batch, group = study(seed)
    random = np.random.default_rng(seed)
    X[random.random(X.shape) < missing] = np.nan
    age = random.uniform(20, 80, len(X))
    corrected = combat(X, batch, {"group": group, "age": age}, reference=reference, mean_only=mean_only)
    expected = by_the_paper(X, batch, np.column_stack([group == "b", age]), reference, mean_only)
    assert_allclose(corrected, expected, atol=1e-7)
    if reference is not None:
        assert_array_equal(corrected[batch == reference], X[batch == reference])


@pytest.mark.parametrize(("shift", "unit"), [(1e9, 1), (0, 1e200), (0, 1e-200)])
def test_units_and_large_means_do_not_matter(shift, unit):
    X, batch, group = study()
    assert_allclose((combat(X * unit + shift, batch, group) - shift) / unit, combat(X, batch, group), atol=1e-5)


def cut(X, places, calls=None):
    def blocks():
        if calls is not None:
            calls.append(1)
        return np.split(X, sorted(places))

    return Passes(blocks, *X.shape)


@settings(max_examples=40)
@given(
    st.integers(0, 99),
    st.lists(st.integers(0, 36), max_size=12),
    st.sampled_from([None, 1]),
    st.sampled_from([0, 0.08]),
    st.sampled_from([(0, 1), (2**30, 1), (0, 2.0**660), (0, 2.0**-660)]),
    st.booleans(),
)
def test_any_cut_of_the_rows_gives_the_papers_result(seed, places, reference, missing, units, keeps):
    X, batch, group = study(seed, p=70 if seed % 2 else 9)
    random, (shift, unit) = np.random.default_rng(seed), units
    X = X + 2**30 - 2**30  # so that the shift is exact
    X[random.random(X.shape) < missing] = np.nan
    X[0, 0] = np.nan
    age = random.uniform(20, 80, len(X))
    keep, kept = ({"group": group, "age": age}, np.column_stack([group == "b", age])) if keeps else ({}, X[:, :0])
    calls = []
    correction, _ = fit_correction(cut(X * unit + shift, places, calls), batch, keep, reference=reference)
    assert len(calls) == (2 if keeps else 1)
    whole = fit_combat(X, batch, keep, reference=reference)
    assert_allclose(whole.corrected, by_the_paper(X, batch, kept, reference), atol=1e-7)
    assert_allclose(correction.shifts / unit, whole.correction.shifts, atol=1e-11)
    assert_allclose(correction.effects / unit, whole.correction.effects, atol=1e-11)
    assert_allclose(correction.stretches, whole.correction.stretches, rtol=1e-11)
    assert_allclose((correction.centre - shift) / unit, whole.correction.centre, atol=1e-11 + 1e-15 * shift)


def test_noise_far_below_the_kept_effect_is_still_measured():
    X, batch, group = study()
    loud = fit_correction(cut(X + 1e7 * (group == "a")[:, None], [5, 20]), batch, {"group": group})[0]
    assert_allclose(loud.stretches, fit_combat(X, batch, {"group": group}).correction.stretches, rtol=1e-7)


@pytest.mark.parametrize("room", [2**21, 100])
def test_kept_effects_and_their_tests_equal_least_squares(monkeypatch, room):
    monkeypatch.setattr(effects, "ROOM_FOR_GAPS", room)
    X, batch, group = study()
    random = np.random.default_rng(1)
    X[random.random(X.shape) < 0.03] = np.nan
    kept = np.column_stack([random.random(len(X)), group == "a"])
    columns = np.column_stack([batch[:, None] == range(3), kept])
    slopes, p_values = [], []
    for cells in X.T:
        seen = ~np.isnan(cells)
        full, bare = (np.linalg.lstsq(columns[seen, :stop], cells[seen]) for stop in (5, 4))
        freedom = seen.sum() - 5
        slopes.append(full[0][3:])
        p_values.append(f.sf((bare[1][0] / full[1][0] - 1) * freedom, 1, freedom))
    found = kept_effects(cut(X, [1, 7, 30]), Design.of_columns(batch, kept), np.array([False, True]))
    assert_allclose(found[0].T, slopes, atol=1e-11)
    assert_allclose(found[1], benjamini_hochberg(np.array(p_values)), rtol=1e-8)


def test_a_long_table_is_fitted_in_little_memory_and_labels_serve_as_variables():
    X, batch, group = study(n=3000, p=100)
    X[::7, ::3] = np.nan
    repeats = 30
    labels = [Label.category("", cells).take(np.tile(np.arange(len(X)), repeats)) for cells in (batch, group)]
    tracemalloc.start()
    correction, _ = fit_correction(Passes(lambda: [X] * repeats, repeats * len(X), 100), labels[0], {"g": labels[1]})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < repeats * X.nbytes / 8
    assert_allclose(correction.effects, fit_combat(X, batch, {"g": group}).correction.effects, atol=1e-11)
    corrected = correction.apply(X[:2], labels[0].take(slice(2)), {"g": labels[1].take(slice(2))})
    assert_array_equal(corrected, correction.apply(X[:2], batch[:2], {"g": group[:2]}))
    assert_allclose(correction.undo(corrected, correction.design(2, batch[:2], {"g": group[:2]})), X[:2])


@pytest.mark.parametrize("n_rows", [30, 40])
def test_a_table_whose_length_changes_is_refused(n_rows):
    with pytest.raises(InputError, match="now has 36"):
        fit_correction(Passes(lambda: [study()[0]], n_rows, 40), np.arange(n_rows) % 3)


def test_a_saved_correction_removes_the_batch_effect_from_new_rows(tmp_path):
    X, batch, group = study(n=600)
    old, new = slice(300), slice(300, None)
    result = fit_combat(X[old], batch[old], {"group": group[old]})
    save(result.correction, tmp_path / "correction.npz")
    correction = eigenlens.load(tmp_path / "correction.npz")
    assert_array_equal(correction.apply(X[:1], batch[:1] * 1.0, {"group": group[:1]}), result.corrected[:1])
    corrected = correction.apply(X[new], batch[new].astype(str), {"group": group[new]})

    def gap(values):
        return np.abs(values[batch[new] == 0].mean(axis=0) - values[batch[new] == 1].mean(axis=0)).mean()

    assert gap(corrected) < 0.3 < 1.5 < gap(X[new])
    with pytest.raises(InputError, match="not fitted on: 7"):
        correction.apply(X[:1], [7], {"group": ["a"]})
    with pytest.raises(InputError, match="kept group"):
        correction.apply(X[:1], [0])


def test_awkward_features_are_left_alone_and_do_not_disturb_the_rest():
    X, batch, group = study()
    extra = X[:, :5].copy()
    extra[batch == 1, 0], extra[:, 1], extra[:, 2], extra[batch > 0, 3] = 0.1, 3, np.nan, np.nan
    extra[(batch == 0) != (group == "a"), 4] = np.nan  # its observed cells are confounded
    result = fit_combat(np.hstack([extra, X]), batch, {"group": group})
    assert_array_equal(result.corrected[:, :5], extra)
    assert_allclose(result.corrected[:, 5:], combat(X, batch, group))
    assert codes(result)["combat_flat"].params["names"] == ["1", "2"]
    assert codes(result)["combat_too_few_cells"].params["names"] == ["3", "4", "5"]


def test_a_feature_absent_from_a_batch_or_a_group_is_still_corrected():
    X, batch, group = study(n=120)
    X[batch == 2, 0] = X[group == "a", 1] = np.nan
    X[batch == 0, :2] += 20
    corrected = combat(X, batch, group)
    assert_array_equal(np.isnan(corrected), np.isnan(X))
    assert_allclose(*(np.nanmean(corrected[batch == level, :2], axis=0) for level in (0, 1)), atol=1)


def test_a_one_sample_batch_is_moved_and_the_others_keep_their_spread_correction():
    X, batch, _ = study(n=90)
    batch[0] = 9
    X[0] = X.mean(axis=0) + 10
    X[batch == 1] *= 3
    result = fit_combat(X, batch)
    assert abs((result.corrected[0] - result.corrected[1:].mean(axis=0)).mean()) < 0.5
    assert_allclose(*(result.corrected[batch == level].std(axis=0).mean() for level in (0, 1)), rtol=0.2)
    assert codes(result)["combat_alone"].params["names"] == ["9"]


def test_one_feature_or_identical_ones_get_a_plain_correction():
    X, batch, _ = study()
    for table in X[:, :1], X[:, [0, 0, 0]]:
        corrected = combat(table, batch)
        assert_allclose([corrected[batch == level].mean() for level in range(3)], X[:, 0].mean())


def test_every_way_to_give_keep_agrees():
    X, batch, group = study()
    expected, dummy = combat(X, batch, group), (group == "a") * 1.0
    ways = [
        list(group),
        pd.Categorical(dummy),
        pd.DataFrame({"g": group}),
        np.column_stack([dummy**0, dummy, 1 - dummy]),
    ]
    for keep in ways:
        assert_allclose(combat(X, list(batch), keep), expected)
    assert combat(X.astype(np.float32), batch).dtype == np.float32


def test_polars_in_gives_polars_out():
    pl = pytest.importorskip("polars")
    X, batch, group = study()
    corrected = combat(pl.DataFrame(X), pl.Series(batch), pl.DataFrame({"g": group}))
    assert_allclose(corrected.to_numpy(), combat(X, batch, group))


def test_ids_are_matched_or_refused():
    X, batch, _ = study()
    ids = [f"s{row}" for row in range(len(X))]
    table, sheet, expected = pd.DataFrame(X, index=ids), pd.Series(batch, index=ids), combat(X, batch)
    assert_allclose(combat(table, pd.concat([sheet[::-1], pd.Series({"extra": 5})])), expected)
    assert_allclose(combat(table, pd.Series(batch)), expected)
    assert_allclose(combat(pd.DataFrame(X), pd.Series(batch)[::-1]), expected)
    with pytest.raises(InputError, match="no entry for these samples of X: s0"):
        combat(table, sheet.rename({"s0": "s0.CEL"}))
    with pytest.raises(InputError, match=r"X\.T"):
        combat(table.T.rename(str), sheet)
    with pytest.raises(InputError, match="more than once"):
        combat(table, pd.concat([sheet, sheet[:1]]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda b, g: {"keep": b == 0}, "confounded with keep"),
        (lambda b, g: {"keep": {"g": g, "dose": b * 0.5}}, "confounded with dose:"),
        (lambda b, g: {"keep": {"x": (g == "a") + 1.0 * b, "g": g}}, "confounded with x, g"),
        (lambda b, g: {"batch": b * 0}, "same value"),
        (lambda b, g: {"batch": range(36)}, "different value"),
        (lambda b, g: {"batch": b[1:]}, "36 rows"),
        (lambda b, g: {"batch": [None, *b[1:]]}, "no value for these samples, counting from 1: 1"),
        (lambda b, g: {"keep": np.arange(36) // 2}, "floats for a quantity"),
        (lambda b, g: {"reference": "z"}, "Choose one of 0, 1, 2"),
        (lambda b, g: {"X": np.full((36, 2), np.inf)}, "infinity"),
    ],
)
def test_bad_designs_are_refused(change, message):
    X, batch, group = study()
    with pytest.raises(InputError, match=message):
        combat(**{"X": X, "batch": batch} | change(batch, group))
