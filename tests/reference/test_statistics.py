"""What is said of the components, against FactoMineR, varimax and psych."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from eigenlens import PCA, analyze
from eigenlens.stats import meaning

COMPONENTS = ["PC1", "PC2", "PC3"]
# R's varimax stops when its criterion gains under 1e-15. The criterion is flat at its top, so that leaves the loadings
# uncertain by a small multiple of the root of that.
VARIMAX_PRECISION = 1e-6


def test_every_table_equals_factominer(fruit, answer, assert_agrees):
    expected = answer("factominer")
    analysis = analyze(fruit, k=3, scale="unit", label="price", supplementary_rows=["f58", "f59", "f60"])
    signs = np.sign((analysis.correlations.to_numpy() * expected["var"]["coord"]).sum(axis=0))
    n = len(analysis.scores)
    as_coordinates = signs * np.sqrt(n / (n - 1))  # FactoMineR's variances divide by n
    categories = analysis.supplementary_categories.set_index("level").loc[expected["levels"]]
    ours = {
        ("var", "coord"): analysis.correlations * signs,
        ("var", "cos2"): analysis.cos2,
        ("var", "contrib"): analysis.contributions * 100,
        ("ind", "coord"): analysis.scores * as_coordinates,
        ("ind", "cos2"): analysis.row_cos2,
        ("ind", "contrib"): analysis.row_contributions * 100,
        ("ind.sup", "coord"): analysis.supplementary_scores * as_coordinates,
        ("quanti.sup", "coord"): analysis.supplementary_correlations[COMPONENTS] * signs,
        ("quali.sup", "coord"): categories[COMPONENTS] * as_coordinates,
        ("quali.sup", "cos2"): categories[[f"{name}_cos2" for name in COMPONENTS]],
        ("quali.sup", "v.test"): categories[[f"{name}_v_test" for name in COMPONENTS]] * signs,
        ("quali.sup", "eta2"): analysis.associations.loc[["variety"], [f"{name}_r2" for name in COMPONENTS]],
    }
    for (table, quantity), values in ours.items():
        assert_agrees(values, expected[table][quantity])


@pytest.mark.parametrize("k", [2, 3])
def test_varimax_equals_r(k, measurements, answer, assert_agrees):
    rotated = analyze(measurements, k=k, scale="unit", varimax=True).varimax
    assert_agrees(rotated, answer("varimax")[str(k)]["kaiser"], up_to_sign=True, precision=VARIMAX_PRECISION)


@pytest.mark.parametrize("k", [2, 3])
def test_varimax_without_kaisers_normalisation_equals_r(k, measurements, answer, assert_agrees):
    rotated = meaning.varimax(PCA(k, scale=True).fit(measurements).decomposition_, normalize=False).loadings
    assert_agrees(rotated, answer("varimax")[str(k)]["raw"], up_to_sign=True, precision=VARIMAX_PRECISION)


@pytest.mark.parametrize("rule", ["parallel", "kaiser"])
def test_a_rule_keeps_as_many_as_in_r(rule, measurements, answer):
    assert PCA(rule, scale=True).fit(measurements).n_components_ == answer("parallel")[f"k_{rule}"]


def test_the_noise_level_is_that_simulated_in_r(measurements, answer):
    shares = analyze(measurements, scale="unit").to_dict()["noise_ratio"]
    # Both are percentiles of random tables.
    assert_allclose(np.multiply(shares, measurements.shape[1]), answer("parallel")["thresholds"], rtol=0.03)
