"""Removing batches' means empties some components of a wide table, which must not make the others look real."""

import numpy as np
import pandas as pd
import pytest

import eigenlens


def corrected(seed, n, p, batches, factors, **options):
    rng, batch = np.random.default_rng(seed), np.arange(n) % batches
    X = rng.standard_normal((n, factors)) @ rng.standard_normal((factors, p)) + rng.standard_normal((n, p))
    table = pd.DataFrame(X + rng.standard_normal((batches, p))[batch]).add_prefix("x")
    return eigenlens.analyze(table.assign(batch=[f"b{code}" for code in batch]), batch="batch", **options)


@pytest.mark.parametrize("shape", [(16, 400, 2), (40, 800, 8)])
def test_corrected_noise_has_no_component(shape):
    reasons = [corrected(seed, *shape, factors=0).summary.variance.reason.code for seed in range(8)]
    assert reasons.count("k_none_above_noise") >= 7


@pytest.mark.parametrize("k", [None, "parallel"])
def test_planted_factors_are_still_found_and_every_eigenvalue_is_listed(k):
    found = corrected(0, 45, 600, 3, factors=3, k=k)
    assert found.n_components == 3 and len(found.variance) == 44


def test_the_scree_plot_is_drawn_with_its_shorter_noise_line():
    assert "Noise level" in corrected(0, 12, 100, 3, factors=1).summary.result().page()
