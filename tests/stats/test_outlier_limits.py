import numpy as np
import pytest
import scipy.sparse
import scipy.stats
from shared_data import dataset

from eigenlens.pca.fit import fit
from eigenlens.stats.outliers.blame import cells_to_blame
from eigenlens.stats.outliers.held_out import held_out
from eigenlens.stats.outliers.limits import distances, new_row_limits, training_limits


def population(p, rank, seed=0):
    rng = np.random.default_rng(seed)
    weights = rng.normal(size=(rank, p)) * np.linspace(2, 1, rank)[:, None]
    return lambda n: rng.normal(size=(n, rank)) @ weights + rng.normal(size=(n, p))


def test_distances_and_limits_follow_their_formulas():
    n, k, X = 200, 3, population(9, 3)(200)
    U, s, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    model = fit(X, k)
    t2, spe = distances(model, X)
    np.testing.assert_allclose(t2, (n - 1) * (U[:, :k] ** 2).sum(axis=1))
    np.testing.assert_allclose(spe, ((U[:, k:] * s[k:]) ** 2).sum(axis=1))
    limits, mean, variance = training_limits(model, spe), spe.mean(), spe.var(ddof=1)
    assert limits.t2 == pytest.approx((n - 1) ** 2 / n * scipy.stats.beta.ppf(0.99, k / 2, (n - k - 1) / 2))
    t = scipy.stats.t.ppf(0.99, n - 2)  # of a value against the others, and then against all with itself among them
    level = scipy.stats.norm.cdf((n - 1) * t / np.sqrt(n * (n - 2 + t**2)))
    assert limits.spe == pytest.approx(variance / 2 / mean * scipy.stats.chi2.ppf(level, 2 * mean**2 / variance))
    new = new_row_limits(model, k, X)
    assert new.t2 == pytest.approx(k * (n * n - 1) / (n * (n - k)) * scipy.stats.f.ppf(0.99, k, n - k))


@pytest.mark.parametrize(
    ("shape", "computed", "scale", "rtol"),
    [((40, 8), None, False, 1e-9), ((12, 300), None, False, 1e-6), ((50, 600), 3, False, 0.01)]
    + [((50, 600), None, scale, 0.01) for scale in (True, "pareto")],
)
def test_held_out_residuals_match_fitting_again_without_the_row(shape, computed, scale, rtol):
    X = population(shape[1], 3)(shape[0]) * np.linspace(1, 3, shape[1])
    model = fit(X, computed, scale=scale)
    refitted = [distances(fit(np.delete(X, i, 0), 3, scale=scale), X[[i]]).spe[0] for i in range(6)]
    ours = held_out(model, 3, X[:6], *model.transform_with_norms(X[:6])).spe * model.total_variance
    np.testing.assert_allclose(ours, refitted, rtol=rtol)


@pytest.mark.parametrize(
    ("n", "p", "k", "scale", "storage"),
    [
        (1000, 12, 3, True, np.asarray),
        (60, 800, 3, False, np.asarray),
        (60, 800, 3, True, np.asarray),
        (60, 800, 8, False, np.float32),
        (300, 400, 3, True, lambda X: scipy.sparse.csr_array(X * (X > 3))),
    ],
)
def test_new_rows_are_flagged_at_about_the_nominal_rate(n, p, k, scale, storage):
    rates = []
    for seed in range(5):
        draw = population(p, 3, seed)
        X = storage(draw(n))
        model = fit(X, k, scale=scale)
        limits = new_row_limits(model, k, X, confidence=0.95)
        t2, spe = distances(model, storage(draw(500)))
        rates.append([(t2 > limits.t2).mean(), (spe > limits.spe).mean()])
    t2_rate, spe_rate = np.mean(rates, axis=0)
    assert 0.025 < spe_rate < 0.08
    # T2's limit is for normal scores, which cutting off small values spoils. New rows hardly reach noise components.
    if isinstance(X, np.ndarray):
        assert (0.025 if k == 3 else -1) < t2_rate < 0.08


def test_held_out_bladder_samples_are_rarely_flagged():
    X = np.loadtxt(dataset("bladder_expression.csv.gz"), delimiter=",", skiprows=1, usecols=range(1, 58)).T
    calibrated = naive = 0
    for fold in range(6):
        held_out = np.arange(57) % 6 == fold
        model, training = fit(X[~held_out], 15), X[~held_out]
        kept = model.truncate(5)
        spe = distances(kept, X[held_out]).spe
        calibrated += (spe > new_row_limits(model, 5, training, confidence=0.95).spe).sum()
        naive += (spe > training_limits(kept, distances(kept, training).spe, 0.95).spe).sum()
    assert calibrated <= 4 and naive >= 14


def test_one_gross_residual_does_not_set_the_limit():
    X = population(10, 2)(5000)
    model = fit(X, 2)
    spe = distances(model, X).spe
    assert training_limits(model, np.append(spe, 1e9)).spe == pytest.approx(training_limits(model, spe).spe, rel=0.01)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_rounding_is_not_an_outlier_but_leaving_an_exact_plane_is(dtype):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(300, 2)) @ rng.normal(size=(2, 6))).astype(dtype)
    model = fit(X)
    spe = distances(model.truncate(2), X).spe
    assert (spe <= training_limits(model.truncate(2), spe).spe).all()
    assert distances(model.truncate(2), X[:1] + 0.5).spe[0] > new_row_limits(model, 2, X).spe


def test_a_wrong_cell_is_expected_where_a_regression_without_its_row_puts_it():
    X = population(6, 2)(120) * [1, 10, 100, 1, 10, 100] + 500
    X[7, 2] *= 1000
    others = np.column_stack([np.ones(120), np.delete(X, 2, axis=1)])
    predicted = others[7] @ np.linalg.lstsq(np.delete(others, 7, axis=0), np.delete(X[:, 2], 7))[0]
    [[cell]] = cells_to_blame(fit(X, scale=True), 2, X[[7]], np.array([True]), seen=True)
    assert cell.column == 2 and cell.expected == pytest.approx(predicted, rel=1e-3)


def test_two_wrong_cells_of_a_new_wide_row_are_both_found():
    draw = population(300, 3)
    model, row = fit(draw(60), 3), draw(1)
    wrong = row.copy()
    wrong[0, [5, 200]] += [40, -25]
    [cells] = cells_to_blame(model, 3, wrong, np.array([True]), seen=False)
    assert [cell.column for cell in cells[:2]] == [5, 200]
    np.testing.assert_allclose([cell.expected for cell in cells[:2]], row[0, [5, 200]], atol=3)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(("n", "p"), [(60, 30), (30, 200)])
def test_a_gross_cell_in_a_wide_table_does_not_raise_its_own_expected_value(n, p, scale):
    X = population(p, 2)(n) + 50
    true = X[7, 2]
    X[7, 2] *= 100
    [cells] = cells_to_blame(fit(X, scale=scale), 3, X[[7]], np.array([True]), seen=True)
    assert cells[0].column == 2 and cells[0].expected == pytest.approx(true, abs=4)
