import numpy as np
import scipy.sparse

from eigenlens.stats.observed_moments import observed_variances


def test_variances_over_batches_are_those_of_the_observed_cells():
    random = np.random.default_rng(0)
    table = random.normal(1e6, 1, (90, 5))
    table[random.random(table.shape) < 0.2] = np.nan
    table[:30, 0] = np.nan  # all of the first batch
    before = table.copy()
    np.testing.assert_allclose(observed_variances(np.split(table, 3)), np.nanvar(table, axis=0), rtol=1e-8)
    np.testing.assert_array_equal(table, before)


def test_the_zeros_of_sparse_batches_are_observed():
    table = scipy.sparse.random_array((90, 5), density=0.2, rng=0, format="csr")
    np.testing.assert_allclose(observed_variances([table[:20], table[20:]]), table.toarray().var(axis=0))
