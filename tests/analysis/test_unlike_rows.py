"""Every method notices new rows unlike its own, and leaves ordinary ones alone."""

from functools import cache
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

import eigenlens

PENGUINS = pd.read_csv(eigenlens.example_path()).dropna()
NEW, TRAINING = PENGUINS.iloc[::6], PENGUINS.drop(PENGUINS.index[::6])
OPTIONS = {
    "pca": {},
    "robust": {},
    "kernel": {},
    "lda": {"label": "species", "scale": "none"},
    "autoencoder": {"max_steps": 50},
}


@cache
def fitted(method):
    if method == "autoencoder" and not find_spec("torch"):
        pytest.skip("torch is not installed")
    return eigenlens.analyze(TRAINING, method=method, **OPTIONS[method])


def problems(analysis):
    return [finding for finding in analysis.findings if finding.level == "problem"]


@pytest.mark.parametrize("method", OPTIONS)
@pytest.mark.parametrize(("column", "factor"), [("body_mass_g", 0.001), ("bill_depth_mm", 0.1)])
def test_a_column_in_another_unit_is_a_problem_that_names_it(method, column, factor):
    found = fitted(method).project(NEW.assign(**{column: NEW[column] * factor}))
    assert "outliers_unlike" in [finding.code for finding in problems(found)]
    assert found.outliers["outlier"].mean() > 0.9
    assert found.outliers["explanation"].str.startswith(column).mean() > 0.9


@pytest.mark.parametrize("method", OPTIONS)
def test_held_out_rows_are_no_problem(method):
    assert not problems(fitted(method).project(NEW))


@pytest.mark.parametrize("method", ["lda", "kernel"])
def test_a_saved_model_flags_the_same_rows_of_a_file_read_in_pieces(method, tmp_path):
    new = NEW.copy()
    new.iloc[3, new.columns.get_loc("body_mass_g")] /= 1000
    new.to_csv(tmp_path / "new.csv", index=False)
    fitted(method).save(tmp_path / "model.npz")
    held = fitted(method).project(new)
    streamed = eigenlens.project(tmp_path / "model.npz", eigenlens.scan(tmp_path / "new.csv"))
    assert held.outliers["outlier"].iloc[3] and problems(held)
    assert [finding.code for finding in problems(streamed)] == [finding.code for finding in problems(held)]
    np.testing.assert_allclose(streamed.outliers[["t2", "spe"]], held.outliers[["t2", "spe"]])
    np.testing.assert_allclose(streamed.scores, held.scores, atol=1e-10)


@pytest.mark.parametrize("options", [{"method": "lda", "label": "group"}, {"method": "kernel"}])
@pytest.mark.parametrize(("n", "p"), [(200, 10), (40, 300)])
def test_about_two_percent_of_normal_rows_are_flagged(options, n, p):
    shares = []
    for rng in map(np.random.default_rng, range(8)):
        X = rng.standard_normal((n + 500, 2)) @ rng.standard_normal((2, p)) + rng.standard_normal((n + 500, p))
        table = pd.DataFrame(X).add_prefix("x").assign(group=np.where(X[:, 0] > 0, "high", "low"))
        shares.append(eigenlens.analyze(table[:n], **options).project(table[n:]).outliers["outlier"].mean())
    assert 0.01 <= np.mean(shares) <= 0.04


def test_a_model_without_limits_says_that_it_checked_nothing():
    estimator = eigenlens.LDA().fit(TRAINING.iloc[:, 2:6], TRAINING["species"])
    assert "projected_unchecked" in [finding.code for finding in eigenlens.project(estimator, NEW).summary.headlines]
