"""Principal component analysis that is right by default, fast, and explains itself."""

import importlib
from typing import TYPE_CHECKING, Any

from eigenlens.errors import InputError as InputError
from eigenlens.version import __version__ as __version__

if TYPE_CHECKING:
    from eigenlens.estimators.pca import PCA as PCA

# Loaded on first use, so that the command starts without NumPy or scikit-learn.
_HOMES = {
    "PCA": "estimators.pca",
}
__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'eigenlens' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"eigenlens.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
