import numpy as np
import pytest

from eigenlens.pca import fit as pca
from eigenlens.sources import memory


@pytest.fixture(params=["numpy", "compiled"])
def as_if_large(request, monkeypatch):
    """Small tables get the threads, kernels and tolerance of large ones."""
    monkeypatch.setattr(memory, "_compile_from", [0 if request.param == "compiled" else np.inf] * 4)
    monkeypatch.setattr(memory, "CELLS_A_THREAD", 100)
    monkeypatch.setattr(memory, "ENTRIES_A_THREAD", 10)
    monkeypatch.setattr(pca, "SMALL_CELLS", 0)
    monkeypatch.setattr(pca, "COPIED_CELLS", 0)
