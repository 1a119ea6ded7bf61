"""Principal component analysis that is right by default, fast, and explains itself."""

import importlib
import sys
from typing import TYPE_CHECKING

from eigenlens.errors import InputError as InputError
from eigenlens.imports import collector_paused as _collector_paused
from eigenlens.old_pickles import Finder as _OldPickleFinder
from eigenlens.version import __version__ as __version__

if TYPE_CHECKING:
    from eigenlens.api.analysis import Analysis as Analysis
    from eigenlens.api.combat import combat as combat
    from eigenlens.api.entry import analyze as analyze
    from eigenlens.api.entry import project as project
    from eigenlens.api.files import example_path as example_path
    from eigenlens.api.files import load as load
    from eigenlens.api.scan import scan as scan
    from eigenlens.estimators.autoencoder import Autoencoder as Autoencoder
    from eigenlens.estimators.faces import Eigenfaces as Eigenfaces
    from eigenlens.estimators.incremental import IncrementalPCA as IncrementalPCA
    from eigenlens.estimators.kernel import KernelPCA as KernelPCA
    from eigenlens.estimators.lda import LDA as LDA
    from eigenlens.estimators.pca import PCA as PCA
    from eigenlens.estimators.probabilistic import ProbabilisticPCA as ProbabilisticPCA
    from eigenlens.estimators.robust import RobustPCA as RobustPCA
    from eigenlens.tools.compress.job import compress as compress
    from eigenlens.tools.explain.explanation import explain as explain
    from eigenlens.tools.recommend.recommender import Recommender as Recommender

# Loaded on first use, so that the command starts without NumPy or scikit-learn.
_HOMES = {
    "PCA": "estimators.pca",
    "IncrementalPCA": "estimators.incremental",
    "scan": "api.scan",
    "KernelPCA": "estimators.kernel",
    "LDA": "estimators.lda",
    "Eigenfaces": "estimators.faces",
    "ProbabilisticPCA": "estimators.probabilistic",
    "RobustPCA": "estimators.robust",
    "Autoencoder": "estimators.autoencoder",
    "compress": "tools.compress.job",
    "Recommender": "tools.recommend.recommender",
    "combat": "api.combat",
    "analyze": "api.entry",
    "project": "api.entry",
    "load": "api.files",
    "example_path": "api.files",
    "Analysis": "api.analysis",
    "explain": "tools.explain.explanation",
    "_unpickle": "io.model_file.pickles",  # the one function that our pickles name
}
__all__ = ["InputError", *(name for name in _HOMES if not name.startswith("_"))]

sys.meta_path.insert(0, _OldPickleFinder())


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'eigenlens' has no attribute {name!r}")
    with _collector_paused():
        value = globals()[name] = getattr(importlib.import_module(f"eigenlens.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
