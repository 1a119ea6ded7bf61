"""What cannot fit is refused before it is allocated, with a way out."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from sklearn.covariance import OAS

from eigenlens import LDA, PCA, IncrementalPCA, InputError, KernelPCA, ProbabilisticPCA
from eigenlens.sources import capacity

TALL = np.random.default_rng(0).standard_normal((200_000, 4))
WIDE, CLASSES = TALL.reshape(20, 40_000), np.arange(20) % 2
SPARSE = scipy.sparse.eye_array(200_000, format="csr")

REFUSED = {
    "rbf": (lambda: KernelPCA(2, kernel="rbf").fit(TALL), "100,000 rows.*n_landmarks"),
    "float32": (lambda: KernelPCA(2, kernel="rbf").fit(TALL.astype("f4")), "n_landmarks"),
    "all components": (lambda: KernelPCA(kernel="poly").fit(TALL), "n_landmarks"),
    "precomputed": (lambda: KernelPCA(2, kernel="precomputed").fit(SPARSE), "Fit a sample"),
    "pre-images": (lambda: KernelPCA(2, fit_inverse_transform=True).fit(TALL), "n_landmarks"),
    "null components": (lambda: KernelPCA(100_000).fit(TALL), "fewer components"),
    "landmarks": (lambda: KernelPCA(kernel="rbf", n_landmarks=2000).fit(TALL), "fewer components"),
    "kernel scores": (lambda: KernelPCA(900, kernel="rbf").fit(TALL[:900]).transform(TALL), "fewer rows"),
    "kernel reconstruction": (
        lambda: KernelPCA(4, kernel="rbf", fit_inverse_transform=True).fit(WIDE).inverse_transform(TALL),
        "fewer rows",
    ),
    "probabilities": (lambda: LDA().fit(TALL, np.arange(len(TALL)) % 1000).predict_proba(TALL), "fewer rows"),
    "covariance": (lambda: PCA(2).fit(WIDE).get_covariance(), "40,000 x 40,000.*components_"),
    "precision": (lambda: PCA(2).fit(WIDE).get_precision(), "components_"),
    "probabilistic": (lambda: ProbabilisticPCA(2).fit(WIDE).get_covariance(), "components_"),
    "incremental": (lambda: IncrementalPCA(2).partial_fit(WIDE), "Give PCA"),
    "reconstruction": (lambda: PCA(4).fit(WIDE).inverse_transform(TALL), "fewer rows"),
    "stored covariance": (lambda: LDA(store_covariance=True).fit(WIDE, CLASSES), "store_covariance"),
    "estimated covariance": (lambda: LDA(covariance_estimator=OAS()).fit(WIDE, CLASSES), "shrinkage"),
}


@pytest.fixture(autouse=True)
def one_gigabyte(monkeypatch):
    monkeypatch.setattr(capacity, "memory_limit", lambda: 10**9)


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_before_the_memory_is_spent(name):
    job, way_out = REFUSED[name]
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=way_out):
            job()
        assert tracemalloc.get_traced_memory()[1] < 2 * 10**8
    finally:
        tracemalloc.stop()


def test_landmarks_are_a_way_out():
    model = KernelPCA(2, kernel="rbf", n_landmarks=50, fit_inverse_transform=True).fit(TALL)
    np.testing.assert_allclose((model.transform(TALL) ** 2).sum(axis=0), model.eigenvalues_)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
def test_the_budget_follows_ulimit():
    code = """
import resource, psutil
from eigenlens.sources.capacity import memory_budget
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
print(memory_budget())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == str(10**9 // 2)
