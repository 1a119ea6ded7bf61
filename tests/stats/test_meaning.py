from functools import partial

import numpy as np
import pytest
import scipy.sparse
from shared_data import dataset, reference

from eigenlens.errors import InputError
from eigenlens.pca.fit import fit
from eigenlens.stats import meaning
from eigenlens.stats.association import associate
from eigenlens.stats.labels import Label


def correlated(n=80, p=6, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, p)) @ rng.normal(size=(p, p)) * rng.uniform(1, 50, p) + 100


def test_the_decathlon_agrees_with_factominer():
    cells = np.loadtxt(dataset("decathlon.csv"), str, delimiter=",", skiprows=1)
    X, expected = cells[:, 1:11].astype(float), reference("factominer-decathlon")
    model = fit(X, 5, scale=True)
    scores, norms = model.transform_with_norms(X)
    signs = np.sign(model.axes[:, 0] * expected["var"]["coord"][0])
    to_n = np.sqrt(41 / 40)
    competition = Label.category("Competition", cells[:, 13])
    categories = meaning.supplementary_categories(model, X, competition)
    quantities = np.array([meaning.supplementary_correlations(scores, cells[:, j].astype(float)) for j in (11, 12)])
    ours = {
        ("var", "coord"): meaning.variable_correlations(model) * signs,
        ("var", "cos2"): meaning.variable_cos2(model),
        ("var", "contrib"): meaning.variable_contributions(model) * 100,
        ("ind", "coord"): scores * signs * to_n,
        ("ind", "cos2"): meaning.row_cos2(scores, norms),
        ("ind", "contrib"): meaning.row_contributions(model, scores) * 100,
        ("ind", "dist"): np.sqrt(norms) * to_n,
        ("quanti_sup", "coord"): quantities * signs,
        ("quali_sup", "coord"): categories.centres * signs * to_n,
        ("quali_sup", "cos2"): categories.cos2,
        ("quali_sup", "v.test"): categories.v_test * signs,
        ("quali_sup", "eta2"): associate(scores, [competition]).r_squared,
    }
    for (table, column), values in ours.items():
        np.testing.assert_allclose(values, expected[table][column], atol=1e-9, err_msg=f"{table} {column}")


@pytest.mark.parametrize(("name", "columns"), [("wine", range(13)), ("usarrests", range(1, 5))])
@pytest.mark.parametrize(("variant", "normalize"), [("kaiser_converged", True), ("raw_converged", False)])
def test_varimax_agrees_with_r(name, columns, variant, normalize):
    X = np.loadtxt(dataset(f"{name}.csv"), delimiter=",", skiprows=1, usecols=columns)
    expected = np.array(reference("varimax")[name][variant]["loadings"])
    expected = expected[:, np.argsort(-(expected**2).sum(axis=0))]
    rotated = meaning.varimax(fit(X, expected.shape[1], scale=True), normalize=normalize).loadings
    np.testing.assert_allclose(rotated * np.sign(rotated[0] * expected[0]), expected, atol=1e-6)


def test_varimax_separates_two_planted_blocks_and_ignores_a_constant_column():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(2000, 2)) @ [[1, 0.1], [0.1, 1]]
    X = np.column_stack([np.repeat(factors, 3, axis=1) + 0.2 * rng.normal(size=(2000, 6)), np.ones(2000)])
    model = fit(X, 2, scale=True)
    loadings, matrix = meaning.varimax(model)
    np.testing.assert_allclose(matrix.T @ matrix, np.eye(2), atol=1e-12)
    np.testing.assert_allclose(model.axes.T * model.spreads @ matrix, loadings, atol=1e-12)
    assert (loadings[:6].max(axis=1) > 0.95).all() and (np.abs(loadings).min(axis=1) < 0.15).all()


@pytest.mark.parametrize("scale", [False, True, "pareto"])
@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
def test_correlations_and_reconstruction_error_match_direct_calculation(scale, storage):
    X = correlated()
    model = fit(storage(X), 2, scale=scale)
    scores = model.transform(X)
    np.testing.assert_allclose(meaning.variable_correlations(model), np.corrcoef(X.T, scores.T)[:6, 6:], atol=1e-9)
    assert meaning.reconstruction_error(model) == pytest.approx(np.sqrt(((X - model.reconstruct(scores)) ** 2).mean()))


def test_a_bootstrap_too_large_for_memory_is_refused():
    with pytest.raises(InputError, match="draws"):
        meaning.bootstrap_intervals(fit(correlated()), correlated(), fit, 10**13)


def test_bootstrap_intervals_have_the_width_that_theory_gives():
    n, variances = 600, np.array([9.0, 3.0, 1.0])
    X = np.random.default_rng(0).normal(size=(n, 3)) * np.sqrt(variances)
    model = fit(X, 1)
    lower, upper = meaning.bootstrap_intervals(model, X, partial(fit, n_components=1), 300)
    errors = np.sqrt(9 * variances[1:] / n) / (9 - variances[1:])
    assert (lower <= model.axes.T).all() and (upper >= model.axes.T).all()
    np.testing.assert_allclose((upper - lower)[1:, 0], 2 * 1.96 * errors, rtol=0.25)
