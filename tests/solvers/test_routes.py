"""Every kind of hard table, on every route and storage, with and without the compiled kernels."""

import numpy as np
import pytest
import scipy.sparse
from planted import KINDS, Case, assert_keeps_promise, planted

from eigenlens.blocks.base import FLOAT32, FLOAT64, INT16
from eigenlens.pca import fit as pca
from eigenlens.solvers.lanczos.iteration import FORECAST_STEP, Operator, Search, expected_cost, lanczos
from eigenlens.solvers.planner import Attempt, Problem, plan_attempts
from eigenlens.solvers.spectrum import Goal
from eigenlens.sources.inputs import as_source


def ladder(*steps, wide=False):
    return [Attempt(route, precision, wide, width=8) for route, precision in steps]


EXACT = ("svd", FLOAT64)
ROUTES = {
    "covariance16": ((700, 37), ladder(("covariance", INT16), ("covariance", FLOAT64), EXACT)),
    "gram16": ((45, 150), ladder(("gram", INT16), ("gram", FLOAT64), EXACT, wide=True)),
    "covariance32": ((700, 37), ladder(("covariance", FLOAT32), ("covariance", FLOAT64), EXACT)),
    "covariance": ((700, 37), ladder(("covariance", FLOAT64), EXACT)),
    "svd": ((700, 37), ladder(EXACT)),
    "gram32": ((45, 150), ladder(("gram", FLOAT32), ("gram", FLOAT64), EXACT, wide=True)),
    "gram": ((45, 150), ladder(("gram", FLOAT64), EXACT, wide=True)),
    "wide svd": ((45, 150), ladder(EXACT, wide=True)),
    "krylov32": ((300, 150), ladder(("krylov", FLOAT32), ("krylov", FLOAT64), EXACT)),
    "krylov": ((300, 150), ladder(("krylov", FLOAT64), EXACT)),
    "wide krylov": ((130, 160), ladder(("krylov", FLOAT32), ("krylov", FLOAT64), EXACT, wide=True)),
}
STORAGES = {"rows": np.ascontiguousarray, "columns": np.asfortranarray, "csr": scipy.sparse.csr_array}


def run(case, steps, storage=np.asarray, center=True):
    return pca.decompose(
        as_source(storage(case.table)), case.k, scale=case.scale, center=center, keep_scores=True, attempts=steps
    )


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("kind", KINDS)
def test_the_promise_holds(kind, route):
    shape, steps = ROUTES[route]
    case = KINDS[kind](np.random.default_rng(1), *shape)
    for storage in STORAGES.values():
        model, scores = run(case, steps, storage)
        assert_keeps_promise(model, case, scores)
        if kind.startswith("low rank"):
            assert not model.spreads[3:].any()


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("route", ROUTES)
def test_ordinary_data_stays_on_the_first_route_and_all_routes_agree(route, storage):
    shape, steps = ROUTES[route]
    case = Case(KINDS["plain"](np.random.default_rng(2), *shape).table.astype(np.float32), 4)
    model, _ = run(case, steps, STORAGES[storage])
    assert (model.plan.route, model.plan.precision) == (steps[0].route, steps[0].precision.name)
    np.testing.assert_allclose(model.axes, pca.fit(case.table, 4, solver="full").axes, atol=2e-4)


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("route", ROUTES)
def test_without_centring(route, scale):
    shape, steps = ROUTES[route]
    case = Case(KINDS["mostly zeros"](np.random.default_rng(3), *shape).table + np.eye(1, shape[1]), 4, scale)
    for storage in STORAGES.values():
        model, scores = run(case, steps, storage, center=False)
        assert_keeps_promise(model, case, scores, center=False)


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("kind", ["timestamps", "low rank", "condition 1e6", "repeated eigenvalues", "huge last cell"])
def test_krylov_needs_no_other_route_for(kind):
    case = KINDS[kind](np.random.default_rng(4), 1000, 500)
    model, scores = run(case, ladder(("krylov", FLOAT64)), scipy.sparse.csr_array)
    assert_keeps_promise(model, case, scores)


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("kind", ["timestamps", "low rank", "condition 1e6", "drifting mean"])
def test_a_second_pass_spares_the_svd_for(kind):
    case = KINDS[kind](np.random.default_rng(5), 2000, 20)
    model, scores = run(case, ladder(("covariance", FLOAT64)))
    assert_keeps_promise(model, case, scores)


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("route", ["covariance16", "covariance32", "gram32", "krylov32"])
def test_a_huge_float32_cell_leaves_the_other_components_their_variance(route):
    shape, steps = ROUTES[route]
    case = Case(KINDS["huge first cell"](np.random.default_rng(11), *shape).table.astype(np.float32), 3)
    model, scores = run(case, steps)
    assert_keeps_promise(model, case, scores)
    exact = np.linalg.svd(case.table - case.table.mean(axis=0, dtype=np.float64), compute_uv=False)[:3]
    np.testing.assert_allclose(model.spreads * np.sqrt(shape[0] - 1), exact, rtol=0.01)


@pytest.mark.parametrize(("fraction", "succeeds"), [(0.5, True), (0.95, False)])
def test_a_search_for_a_fraction_gives_way_early_if_it_needs_too_many(fraction, succeeds):
    values, calls = 1 / np.arange(1, 1501), []
    goal = Goal(fraction, len(values), values.sum(), 1e-6, 0.0)
    operator = Operator(lambda block: calls.append(1) or block * values, len(values), 3 * len(values) ** 2)
    ritz = lanczos(operator, Search(goal.count, 1e-7, 7 * len(values) ** 3, left_out=goal.left_out), 16)
    if succeeds:
        np.testing.assert_allclose(ritz.values, values[: goal.count(values)], rtol=1e-9)
    else:
        assert (ritz, len(calls)) == (None, FORECAST_STEP)


def test_a_forecast_does_not_count_a_negligible_tail():
    values = np.exp(-np.arange(4000) / 20) + 1e-12
    goal = Goal(0.9995, len(values), values.sum(), 1e-6, 0.0)
    operator = Operator(lambda block: block * values, len(values), 0.0)
    ritz = lanczos(operator, Search(goal.count, 1e-7, expected_cost(600, len(values), 0.0), left_out=goal.left_out), 8)
    np.testing.assert_allclose(ritz.values, values[: goal.count(values)], rtol=1e-9)


@pytest.mark.parametrize("fraction", [0.1, 0.9])
def test_a_fraction_with_no_other_route_may_need_a_thousand_components(fraction):
    problem = Problem(100_000, 50_000, fraction, FLOAT64, 1e-6, memory=8 * 10**9, entries=10**6)
    (step,), _ = plan_attempts(problem)
    assert step.budget > 2 * expected_cost(1500, problem.p, step.product_cost)


def test_krylov_gives_way_when_its_budget_runs_out():
    case = KINDS["noise"](np.random.default_rng(6), 400, 300)
    model, _ = run(case, [Attempt("krylov", product_cost=1, budget=1), Attempt("covariance")])
    assert (model.plan.route, model.plan.reason.code) == ("covariance", "route_slow")
    assert_keeps_promise(model, case)


@pytest.mark.parametrize(
    ("kind", "shape", "route", "precision"),
    [
        ("plain", (12_000, 400), "covariance", "float32"),
        ("two values", (20_000, 240), "covariance", None),
        ("float32 far from zero", (30_000, 160), "covariance", "float32"),
        ("float32 near 1e-25", (30_000, 160), "covariance", "float32"),
        ("float32 far from zero", (6_000, 130), "covariance", "float64"),
        ("float32 far from zero", (4_500, 420), "covariance", "float32"),
        ("timestamps", (20_000, 240), "covariance", "float64"),
        ("fraction", (3_000, 600), "covariance", None),
    ],
)
def test_large_tables_on_the_planners_route(kind, shape, route, precision):
    case = KINDS[kind](np.random.default_rng(7), *shape)
    model, scores = pca.fit_with_scores(case.table, case.k)
    found = "float32" if model.plan.precision == "int16" else model.plan.precision  # which depends on the processor
    assert (model.plan.route, found) == (route, precision or found)
    assert_keeps_promise(model, case, scores)
    assert np.array_equal(pca.fit(case.table, case.k).axes, model.axes)


@pytest.mark.parametrize("kind", KINDS)
def test_a_small_table_gets_machine_precision_from_its_centred_copy(kind):
    case = KINDS[kind](np.random.default_rng(12), 1100, 30)
    model, scores = pca.fit_with_scores(case.table, case.k, scale=case.scale)
    assert_keeps_promise(model, case, scores, tol=1e-11 if case.table.dtype != np.float32 else 1e-8)


@pytest.mark.parametrize("level", [0.1, 1e17, -3e-280])
@pytest.mark.parametrize("odd_cells", [0, 1, 500])
def test_a_column_that_varies_in_its_last_digit_or_not_at_all(level, odd_cells):
    table = np.column_stack([planted(np.random.default_rng(13), 1001, np.arange(9, 0, -1)), np.full(1001, level)])
    table[:odd_cells, -1] = np.nextafter(level, 1)
    model, scores = pca.fit_with_scores(table, 4, scale=True)
    assert (model.column_spreads[-1] > 0) == bool(odd_cells)
    assert_keeps_promise(model, Case(table, 4, True), scores, tol=1e-11)


def test_a_spread_with_no_reciprocal_is_refused():
    with pytest.raises(ValueError, match="Column 1 varies too little"):
        pca.fit(np.array([[1, 0], [2, 1e-315], [4, 0]]), 1, scale=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("mean", [0, 1, 10, 1e3, 1e6])
def test_scores_keep_their_digits_wherever_the_mean_lies(mean, dtype):
    table = (planted(np.random.default_rng(14), 3000, np.linspace(3, 0.1, 20)) + mean).astype(dtype)
    table[0] = 0  # far from the rest, so it must not vouch for them
    model, exact = pca.fit(table[1:], 5), table.astype(np.longdouble)
    expected = (exact - exact[1] - (exact[1:] - exact[1]).mean(axis=0)) @ model.axes.T
    assert abs(model.transform(table) - expected)[1:].max() < 100 * np.finfo(dtype).eps


def test_a_positive_tol_replaces_the_default():
    case = Case(planted(np.random.default_rng(8), 12_000, np.arange(1, 401) ** -0.5), 5)
    model = pca.fit(case.table, 5, tol=1e-11)
    assert model.plan.precision == "float64"
    assert_keeps_promise(model, case, tol=1e-11)


@pytest.mark.parametrize(("shape", "spread"), [((40_000, 200), 2e4), ((40_000, 200), 5e5), ((200, 40_000), 3e5)])
def test_a_dominant_factor_does_not_hide_a_component_in_float32(shape, spread):
    rng = np.random.default_rng(9)
    table = planted(rng, shape[0], [spread, 15], shape[1]) + rng.standard_normal(shape)
    case = Case(table.astype(np.float32), 3)
    model, scores = pca.fit_with_scores(case.table, 3)
    assert_keeps_promise(model, case, scores)


@pytest.mark.parametrize("rows", [12, 80])
def test_scores_and_lengths_of_very_long_float32_rows(rows):
    rng = np.random.default_rng(10)
    table = (rng.random((rows, 200_000)) / 100 + np.arange(rows)[:, None] % 2).astype(np.float32)
    model, centred = pca.fit(table, 1), table - table.mean(axis=0, dtype=np.float64)
    np.testing.assert_allclose(model.transform(table), centred @ model.axes.T, rtol=2e-5)
    np.testing.assert_allclose(model.transform_with_norms(table)[1], (centred**2).sum(axis=1), rtol=1e-10)
    table[5, 150_000] = np.nan
    for call in pca.fit, model.transform:
        with pytest.raises(ValueError, match="row 5, column 150000 "):
            call(table)


@pytest.mark.parametrize(("is_wide", "decades", "tol"), [(True, 8, 1e-11), (True, 8, 1e-13), (False, 4, 1e-13)])
def test_a_very_tight_tol_holds_for_the_scores_and_the_stated_accuracy(is_wide, decades, tol):
    table = planted(np.random.default_rng(2), 16_000, np.logspace(0, -decades, 50))
    case = Case(table.T, 47) if is_wide else Case(table, 50)
    model, scores = pca.fit_with_scores(case.table, case.k, tol=tol)
    assert_keeps_promise(model, case, scores, tol=tol)
