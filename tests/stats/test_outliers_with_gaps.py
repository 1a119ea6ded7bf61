"""A row is judged, and explained, by its observed cells."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

import eigenlens
from eigenlens import analyze
from eigenlens.pca.fit import fit
from eigenlens.stats.outliers import gap_patterns
from eigenlens.stats.outliers.blame import cells_to_blame
from eigenlens.stats.outliers.observed import Residuals, measure, standardised


def population(p, rank, seed, noise=1.0):
    rng = np.random.default_rng(seed)
    loadings = rng.normal(size=(rank, p))

    def draw(n, gaps=0.0):
        rows = rng.normal(size=(n, rank)) @ loadings + noise * rng.normal(size=(n, p))
        hidden = rng.random((n, p)) < gaps
        hidden[np.arange(n), rng.integers(p, size=n)] = False
        return np.where(hidden, np.nan, rows)

    return draw


def flagged(analysis):
    return analysis.summary.outliers.flagged


def problems(analysis):
    return [found for found in analysis.findings if found.level == "problem" and "outlier" in found.code]


@pytest.mark.parametrize("training_gaps", [0, 0.2])
@pytest.mark.parametrize(
    ("n", "p", "scale"), [(60, 400, "none"), (60, 400, "unit"), (300, 13, "unit"), (100, 4, "none")]
)
def test_new_rows_are_flagged_alike_whatever_their_gaps(n, p, scale, training_gaps):
    rates = []
    for seed in range(5):
        draw = population(p, 2, seed, noise=np.linspace(0.5, 2, p))
        model = analyze(draw(n, training_gaps), scale=scale)
        rates.append([flagged(model.project(draw(400, gaps))).mean() for gaps in (0, 0.1, 0.5)])
    assert all(0.01 <= rate <= 0.04 for rate in np.mean(rates, axis=0))


@pytest.mark.parametrize(("method", "most"), [("pca", 0.05), ("robust", 0.1)])
def test_the_complete_rows_of_a_table_with_gaps_are_not_its_outliers(method, most):
    draw = population(200, 3, 0)
    table = np.vstack([draw(100), draw(200, 0.3)])
    analysis = analyze(table, k=3, method=method)
    assert flagged(analysis)[:100].mean() <= most and 0.005 <= flagged(analysis)[100:].mean() <= most
    assert flagged(analysis.project(draw(500))).mean() <= most


def test_distances_are_those_of_least_squares_on_the_observed_cells():
    table = population(7, 3, 0)(500) * np.arange(1, 8)
    model, estimated = fit(table), np.tile(np.isin(np.arange(7), [1, 4]), (5, 1))
    residuals = Residuals.of(model, 2, standardised(model, table, None), None)
    measured = measure(model.truncate(2), residuals, np.where(estimated, 1e9, table[:5]), estimated, np.arange(5))

    seen, axes = ~estimated[0], model.axes[:2, ~estimated[0]]
    cells, covariance = (table[:5] - table.mean(axis=0))[:, seen], np.cov(table[:, seen].T)
    off_plane = np.eye(5) - np.linalg.pinv(axes) @ axes
    spe = measured.spe * measured.share * model.total_variance
    np.testing.assert_allclose(spe, ((cells @ off_plane) ** 2).sum(axis=1), rtol=1e-6)
    mean = measured.share * model.truncate(2).residual_variance
    np.testing.assert_allclose(mean, np.trace(off_plane @ covariance), rtol=0.03)
    t2 = [axes @ row @ np.linalg.solve(axes @ covariance @ axes.T, axes @ row) for row in cells]
    np.testing.assert_allclose(measured.t2, t2, rtol=0.03)


@pytest.mark.parametrize("most_pair_cells", [0, 10**6])
@pytest.mark.parametrize(("k", "factors"), [(1, 0), (4, 3), (9, 2), (24, 0)])
def test_a_pattern_of_gaps_has_the_moments_of_its_covariance_matrix(k, factors, most_pair_cells, monkeypatch):
    monkeypatch.setattr(gap_patterns, "MOST_PAIR_CELLS", most_pair_cells)
    rng, p = np.random.default_rng(k), 120
    vectors = np.linalg.qr(rng.normal(size=(p, k + factors)) * np.r_[1e3, np.ones(p - 1)][:, None])[0].T
    axes, further, shares, noise = vectors[:k], 2 * vectors[k:], np.linspace(50, 10, k), rng.uniform(0.1, 2, p)
    observed = rng.random((6, p)) > np.linspace(0, 0.6, 6)[:, None]
    observed[1, 0] = False  # the cell that the first axis is almost all made of
    patterns = gap_patterns.PatternProducts(axes, shares, further, noise).on(observed.astype(float))

    off_axes, residual = np.eye(p) - axes.T @ axes, further.T @ further + np.diag(noise)
    whole, row = axes.T * shares @ axes + off_axes @ residual @ off_axes, rng.normal(size=p)
    coordinates = gap_patterns.applied(patterns.whitening, row * observed @ axes.T)
    t2 = gap_patterns.mahalanobis(patterns.covariance, coordinates)
    for i, seen in enumerate(observed):
        basis = np.linalg.qr(axes[:, seen].T)[0]
        left = (np.eye(seen.sum()) - basis @ basis.T) @ residual[seen][:, seen]
        expected_t2 = row[seen] @ basis @ np.linalg.solve(basis.T @ whole[seen][:, seen] @ basis, basis.T @ row[seen])
        found = patterns.spe_means[i], patterns.spe_variances[i], t2[i]
        np.testing.assert_allclose(found, [np.trace(left), 2 * np.trace(left @ left), expected_t2], rtol=1e-6)


def test_the_memory_for_rows_with_gaps_grows_with_neither_their_number_nor_k_squared_times_p():
    table = population(1500, 60, 0)(200)
    model = fit(table, 60)
    residuals = Residuals.of(model, 60, standardised(model, table, None), None)
    estimated = np.random.default_rng(0).random(table.shape) < 0.1
    with threadpool_limits(1):
        tracemalloc.start()
        measure(model, residuals, table, estimated, np.arange(1000) % 200)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 15e6


def test_the_written_distances_of_gapped_rows_are_distributed_as_those_of_complete_ones():
    draw = population(30, 3, 1)
    model = analyze(draw(1000))
    complete, gapped = (model.project(draw(1000, gaps)).outliers for gaps in (0, 0.5))
    for name in "t2", "spe":
        assert scipy.stats.ks_2samp(complete[name], gapped[name]).statistic < 0.08


@pytest.mark.parametrize("p", [6, 300])
def test_a_gross_cell_among_gaps_is_found_and_predicted_from_the_observed_cells(p):
    draw = population(p, 1, 3, noise=0.2)
    table, new = draw(200, 0.2) + 20, draw(50, 0.2) + 20
    row = draw(1)[0] + 20
    true, row[0], row[1::2] = row[0], row[0] * 10, np.nan
    for analysis in analyze(np.vstack([row, table])), analyze(table).project(np.vstack([row, new])):
        [problem] = problems(analysis)
        assert analysis.summary.outliers.worst[0].row == 0 and problem.params["feature"] == "V1"
        assert problem.params["expected"] == pytest.approx(true, abs=1.5)


def test_estimates_do_not_vouch_for_the_cell_that_they_came_from():
    table = population(6, 2, 0, noise=0.3)(300)
    row, estimated = table[:1].copy(), np.array([[False, False, False, False, True, True]])
    row[0, 0] += 30
    row[estimated] = 1e6
    [[cell, *_]] = cells_to_blame(fit(table[1:]), 2, row, np.array([True]), seen=False, estimated=estimated)
    others = np.column_stack([np.ones(300), table[:, 1:4]])
    assert cell.column == 0
    assert cell.expected == pytest.approx(others[0] @ np.linalg.lstsq(others[1:], table[1:, 0])[0])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.data())
def test_no_explanation_names_an_empty_cell(data):
    n, p = data.draw(st.integers(3, 40)), data.draw(st.integers(2, 12))
    rng = np.random.default_rng(data.draw(st.integers(0, 1000)))
    tables = (rng.random((2, n, p)) < 0.3) * 1.0 if data.draw(st.booleans()) else rng.standard_cauchy((2, n, p))
    tables *= data.draw(st.sampled_from([1e-20, 1, 1e20]))
    tables[:, 2:, 1:][rng.random((2, n - 2, p - 1)) < data.draw(st.sampled_from([0.1, 0.7]))] = np.nan
    tables[0, :2, 0] = np.nanmax(tables) + np.array([1, 2]) * (np.nanstd(tables) or 1)
    training, new = (pd.DataFrame(table).add_prefix("c") for table in tables)
    k = data.draw(st.none() | st.integers(1, min(n - 1, p)))
    model = analyze(training, k=k, scale=data.draw(st.sampled_from(["none", "unit"])), samples_in="rows")
    for analysis, table in (model, training), (model.project(new), new):
        outliers = analysis.summary.outliers
        assert np.isfinite([outliers.t2, outliers.spe]).all()
        for row, clauses in enumerate(outliers.explain(np.arange(n))):
            assert not any(np.isnan(table.loc[row, clause.params["feature"]]) for clause in clauses)


def test_streamed_rows_are_judged_as_held_ones(tmp_path):
    draw = population(40, 3, 0)
    table = np.vstack([draw(1000), draw(3000, 0.3)]) + 20
    table[2500, :2] = 2000, np.nan
    np.save(path := tmp_path / "table.npy", table)
    streamed = analyze(eigenlens.scan(path), memory="4MB")
    flags = streamed.outliers.outlier.to_numpy()
    assert 0.01 <= flags[:1000].mean() <= 0.04 and 0.01 <= flags[1000:].mean() <= 0.04
    assert problems(streamed)[0].params["feature"] == "V1"
    held, in_pieces = streamed.project(table), streamed.project(path, memory="4MB")
    np.testing.assert_allclose(in_pieces.outliers[["t2", "spe"]], held.outliers[["t2", "spe"]], rtol=1e-6)
    assert problems(in_pieces)[0].params["expected"] == problems(held)[0].params["expected"]
