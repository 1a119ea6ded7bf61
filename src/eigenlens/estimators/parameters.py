"""Checking an estimator's parameters."""

from numbers import Integral
from typing import Any

from eigenlens.errors import InputError


def require(estimator: Any, name: str, holds: Any, what: str) -> None:
    """In the words that scikit-learn's callers expect."""
    if not holds:
        kind, value = type(estimator).__name__, getattr(estimator, name)
        raise InputError(f"The {name!r} parameter of {kind} must be {what}. Got {value!r}.")


def require_count(estimator: Any, name: str) -> None:
    value = getattr(estimator, name)
    is_count = isinstance(value, Integral) and int(value) > 0
    require(estimator, name, value is None or is_count, "None or a whole number from 1")
