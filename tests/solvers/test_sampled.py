"""The search that starts from a sample of the rows keeps the promise, whatever the sample shows."""

import numpy as np
import pytest
from planted import KINDS, Case, assert_keeps_promise, planted

from eigenlens.blocks.base import FLOAT32
from eigenlens.pca import fit as pca
from eigenlens.solvers import planner
from eigenlens.solvers.rough.sampled import SampledSearch, Sketch

STEP = 4
SPREADS = 5 / np.arange(1, 101)


@pytest.fixture
def always_sampled(as_if_large, monkeypatch):
    """The search is tried even where the planner would see no gain in it."""

    def search(source, problem):
        sketch = Sketch.of(source.every(STEP), problem.n, 16, FLOAT32) if isinstance(problem.wanted, int) else None
        return SampledSearch(sketch, 8) if sketch and problem.wanted <= 8 else None

    monkeypatch.setattr(planner, "search_from_sample", search)


@pytest.mark.usefixtures("always_sampled")
@pytest.mark.parametrize("kind", KINDS)
def test_the_promise_holds(kind):
    case = KINDS[kind](np.random.default_rng(1), 2400, 100)
    model, scores = pca.fit_with_scores(case.table, case.k, scale=case.scale)
    assert_keeps_promise(model, case, scores)


@pytest.mark.usefixtures("always_sampled")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [0.2, 0.7, 1.05, 3, 1e3])
@pytest.mark.parametrize("hidden_in", [np.s_[1::STEP], np.s_[7:8], np.s_[-3:]], ids=["a shift", "one row", "the end"])
def test_a_component_that_the_sample_lacks_is_found(hidden_in, size, dtype):
    """It lies in a column of its own and is uncorrelated with the rest, so no residual hints at it."""
    rng = np.random.default_rng(2)
    table = np.column_stack([planted(rng, 4000, SPREADS), np.zeros(4000)])
    table -= table.mean(axis=0)
    table[hidden_in] = 0
    signs = (-1) ** np.arange(len(table[hidden_in]))
    table[hidden_in, -1] = signs * size * SPREADS[1] * np.sqrt(4000 / len(signs))
    case = Case(table.astype(dtype), 2)
    model, scores = pca.fit_with_scores(case.table, 2)
    assert_keeps_promise(model, case, scores)


@pytest.mark.usefixtures("always_sampled")
def test_a_component_that_only_the_sample_has_does_not_lead():
    table = planted(np.random.default_rng(3), 4000, SPREADS)
    table[::STEP, 0] += 4 * (-1) ** np.arange(1000)
    model, scores = pca.fit_with_scores(table, 2)
    assert_keeps_promise(model, Case(table, 2), scores)


@pytest.mark.usefixtures("always_sampled")
@pytest.mark.parametrize("row", [0, 1, 3999])
def test_a_bad_cell_is_named_in_the_sample_and_outside_it(row):
    table = planted(np.random.default_rng(4), 4000, SPREADS)
    table[row, 6] = np.nan
    with pytest.raises(ValueError, match=f"row {row}, column 6 "):
        pca.fit(table, 2)


@pytest.mark.usefixtures("always_sampled")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_ordinary_table_ends_on_this_route_with_or_without_scores(dtype):
    case = Case((planted(np.random.default_rng(5), 8000, SPREADS) + 3).astype(dtype), 3)
    model, scores = pca.fit_with_scores(case.table, 3)
    assert model.plan.route == "sampled"
    assert_keeps_promise(model, case, scores)
    assert np.array_equal(pca.fit(case.table, 3).axes, model.axes)


def test_the_planner_samples_a_falling_spectrum_and_not_a_flat_one():
    rng = np.random.default_rng(6)
    noise = rng.standard_normal((49_000, 750), np.float32)
    assert pca.fit(noise, 2).plan.route != "sampled"
    noise[:, :2] *= [12, 8]
    model = pca.fit(noise, 2)
    assert model.plan.route == "sampled"
    np.testing.assert_allclose(model.spreads, [12, 8], rtol=0.02)
