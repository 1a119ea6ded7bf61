"""Arrays that offer Dask's protocol without being Dask's own."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from eigenlens import PCA, IncrementalPCA, KernelPCA, analyze, project
from eigenlens.errors import InputError

xarray = pytest.importorskip("xarray")
TABLE = np.random.default_rng(2).standard_normal((60, 5)) * np.arange(1, 6)
DAYS, SITES = [f"day{number}" for number in range(60)], ["Oslo", "Lima", "Pune", "Kobe", "Cork"]


class WithAGraph:
    def __dask_graph__(self):
        return None

    def __array__(self, dtype=None, copy=None):
        return TABLE


@pytest.fixture(params=["numpy", "dask", "variable", "other"])
def array(request):
    array = xarray.DataArray(TABLE, dims=("day", "site"))
    if request.param == "dask":
        pytest.importorskip("dask.array")
        return array.chunk(day=25)
    return {"numpy": array, "variable": array.variable, "other": WithAGraph()}[request.param]


@pytest.mark.parametrize("estimator", [PCA, IncrementalPCA, KernelPCA])
def test_the_estimators_take_it_as_its_values(array, estimator):
    assert_allclose(estimator(2).fit(array).transform(array), estimator(2).fit_transform(TABLE), atol=1e-10)


def test_analyze_and_project_take_it_as_its_values(array):
    expected, analysis = analyze(TABLE, k=2), analyze(array, k=2)
    pd.testing.assert_frame_equal(analysis.scores, expected.scores)
    pd.testing.assert_frame_equal(project(analysis, array).scores, project(expected, TABLE).scores)


def test_coordinates_name_the_samples_and_features():
    analysis = analyze(xarray.DataArray(TABLE, {"day": DAYS, "site": SITES}), k=2, scale="none")
    assert (list(analysis.scores.index), list(analysis.loadings.index)) == (DAYS, SITES)
    assert_allclose(analysis.scores[["PC1", "PC2"]], PCA(2).fit_transform(TABLE), atol=1e-10)


@pytest.mark.parametrize(
    "coordinates",
    [{"site": SITES}, {"day": pd.date_range("2020", periods=60)}, {"day": np.arange(60) / 4, "site": np.arange(5.0)}],
)
def test_a_coordinate_is_never_fitted(coordinates):
    analysis = analyze(xarray.DataArray(TABLE, coordinates, ("day", "site")), k=2, scale="none")
    assert_allclose(analysis.scores[["PC1", "PC2"]], PCA(2).fit_transform(TABLE), atol=1e-10)


def test_dasks_own_array_is_still_sent_to_the_estimator():
    with pytest.raises(InputError, match="fit PCA to it"):
        analyze(pytest.importorskip("dask.array").from_array(TABLE))
