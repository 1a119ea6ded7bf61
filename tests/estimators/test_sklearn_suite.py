import pytest
from sklearn.utils.estimator_checks import check_estimator
from sklearn_suite import failures

from eigenlens import PCA

DELIBERATE = {
    "test_pca_svd_solver_auto": "reads the private _fit_svd_solver",
    "test_pca_score": "expects whitening to change the likelihood",
    "test_sparse_pca_solver_error": "expects sparse input to be refused by two solvers",
    "test_array_api_error_and_warnings_on_unsupported_params": "expects arpack to refuse other kinds of array",
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [PCA(), PCA(1, scale=True, whiten=True), PCA(0.8, center=False)], ids=repr)
def test_check_estimator(estimator):
    assert "passed" in {check["status"] for check in check_estimator(estimator)}


def test_scikit_learns_own_pca_tests(tmp_path):
    failed, passed = failures("sklearn.decomposition.tests.test_pca", "PCA", tmp_path)
    assert {test for test in failed if test.split("[")[0] not in DELIBERATE} == set()
    assert passed > 200
