"""Reading the `y` of a classifier."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from eigenlens.arrays import Array
from eigenlens.errors import InputError


def classes_of(y: ArrayLike | None, n_rows: int, estimator: str) -> tuple[Array, Array]:
    """The sorted classes, and each row's place among them."""
    if y is None:
        raise InputError(f"{estimator} requires y to be passed, but the target y is None. Give each row's class.")
    labels = column_or_1d(y, warn=True)
    if len(labels) != n_rows:
        raise InputError(f"X has {n_rows:,} rows and y has {len(labels):,} labels. Give one label for each row.")
    if labels.dtype.kind == "O" and set(map(type, texts := labels.tolist())) == {str}:
        # Sorting every label would take longer than the fit.
        places = {text: place for place, text in enumerate(sorted(set(texts)))}
        return np.array([*places], object), np.fromiter(map(places.__getitem__, texts), np.intp, n_rows)
    if labels.dtype.kind in "fO":
        _require_classes(labels)
    return np.unique(labels, return_inverse=True)


def _require_classes(labels: Array) -> None:
    """Floats and objects may also be missing, or be quantities."""
    missing = ~np.isfinite(labels) if labels.dtype.kind == "f" else [_is_missing(label) for label in labels]
    if np.any(missing):
        raise InputError(f"y is missing (NaN) or infinite in row {np.argmax(missing)} (counting from 0). Drop it.")
    if (found := type_of_target(labels)) not in ("binary", "multiclass"):
        raise InputError(f"Unknown label type: {found}. y must hold classes, as text or whole numbers.")


def _is_missing(label: object) -> bool:
    return not isinstance(label, str) and str(label) in ("None", "nan", "<NA>")
