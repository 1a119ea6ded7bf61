"""Checking an estimator's parameters, in the words that scikit-learn's callers expect."""

import math
from numbers import Integral, Real
from typing import NoReturn

from eigenlens.errors import InputError


def refuse(estimator: object, name: str, expected: str) -> NoReturn:
    value = getattr(estimator, name)
    raise InputError(f"The {name!r} parameter of {type(estimator).__name__} must be {expected}. Got {value!r}.")


def require_choice(estimator: object, name: str, choices: tuple[str, ...]) -> None:
    if getattr(estimator, name) not in choices:
        refuse(estimator, name, f"one of {', '.join(choices)}")


def require_count(estimator: object, name: str, expected: str = "None or a whole number from 1") -> None:
    value = getattr(estimator, name)
    if not (value is None or (isinstance(value, Integral) and int(value) > 0)):
        refuse(estimator, name, expected)


def require_non_negative(estimator: object, name: str, *, finite: bool = False) -> None:
    value = getattr(estimator, name)
    # Testing for a float first spares the usual value the slower question.
    if not (isinstance(value, (float, Real)) and float(value) >= 0) or (finite and math.isinf(value)):
        refuse(estimator, name, "a number, 0 or more")
