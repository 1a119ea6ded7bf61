"""Fitting as many components as a named rule asks for."""

from collections.abc import Callable
from functools import partial
from typing import Unpack

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.errors import InputError
from eigenlens.model import Decomposition
from eigenlens.pca.fit import FitOptions, fit
from eigenlens.pca.missing.components import fit_with_gaps
from eigenlens.solvers.scaling import Scale
from eigenlens.sources.base import Source
from eigenlens.sources.inputs import as_source
from eigenlens.sources.memory import DenseSource, SparseSource
from eigenlens.sources.weights import RowWeights
from eigenlens.stats.cross_validation import cross_validated
from eigenlens.stats.noise import with_heavy_rows
from eigenlens.stats.rules import CUMULATIVE_SHARE, SCREE_LENGTH, SPECTRUM_RULES, Verdict, cumulative
from eigenlens.stats.spectrum import Spectrum

RULES = (*SPECTRUM_RULES, "cv")
WHOLE_SPECTRUM = 1000


def is_rule(name: object) -> bool:
    return isinstance(name, str) and _spelled(name) in RULES


def rule_named(name: str) -> str:
    """The rule's entry in RULES."""
    if not is_rule(name):
        raise InputError(f"{name!r} is not a rule for the number of components. Choose one of {', '.join(RULES)}.")
    return _spelled(name)


def fit_by_rule(data: object, rule: str, **options: Unpack[FitOptions]) -> Decomposition:
    """The components that the rule keeps, and at least one."""
    is_share = rule_named(rule) == "cumulative"
    model, k = _fit_share(data, options) if is_share else fit_until_decided(data, rule, **options)
    return model.truncate(k)


def fit_until_decided(data: object, rule: str, **options: Unpack[FitOptions]) -> tuple[Decomposition, int]:
    """A fit with enough components for the rule to decide, and how many of them it keeps."""
    rule, source = rule_named(rule), as_source(data)
    (n, p), weights = source.shape, options.get("weights")
    n = n if weights is None else weights.positive
    size = min(n, p)
    require_suitable(rule, n, p)
    count = size if size <= WHOLE_SPECTRUM or rule == "mle" else SCREE_LENGTH
    refit = partial(fit, **options)
    while True:
        model = refit(source, n_components=count if count < size else None)
        spectrum = with_heavy_rows(Spectrum.of(model, center=options.get("center", True)), weights)
        verdict = cross_validate(model, source, refit, weights) if rule == "cv" else SPECTRUM_RULES[rule](spectrum)
        if not verdict.at_least or count >= size:
            return model, max(verdict.k, 1)
        if rule == "cumulative":
            return _fit_share(source, options)
        # Past a twelfth of the components, LAPACK computes them all about as quickly.
        count = 2 * count if 24 * count <= size else size


def _fit_share(data: object, options: FitOptions) -> tuple[Decomposition, int]:
    """The solvers can stop at a share of the variance by themselves."""
    model = fit(data, CUMULATIVE_SHARE, **options)
    return model, cumulative(Spectrum.of(model, center=options.get("center", True))).k


def require_suitable(rule: str, n_samples: int, n_features: int) -> None:
    if rule == "mle" and n_samples < n_features:
        raise InputError(
            "n_components='mle' is only supported if n_samples >= n_features. "
            f"There are {n_samples:,} samples and {n_features:,} features: try 'parallel' or 'gavish-donoho'."
        )


def cross_validate(
    model: Decomposition, data: object, refit: Callable[..., Decomposition], weights: RowWeights | None = None
) -> Verdict:
    """The best number among the components of a model of `data`. `refit` fits some of its rows."""

    def refit_fold(rows: Matrix, weights: RowWeights | None) -> Decomposition:
        return refit(rows, n_components=min(model.n_components, *rows.shape), weights=weights)

    return cross_validated(model, _rows_of(as_source(data)), refit_fold, weights=weights)


def cross_validate_with_gaps(
    model: Decomposition, values: Array, *, scale: Scale, weights: RowWeights | None = None
) -> Verdict:
    """The same where NaN marks the missing cells, which each fold estimates afresh."""

    def refit(rows: Array, weights: RowWeights | None) -> Decomposition:
        # A column whose few cells are all held out is constant in this fold.
        rows = np.where(np.isnan(rows).all(axis=0), model.mean, rows)
        return fit_with_gaps(rows, min(model.n_components, *rows.shape), scale=scale, weights=weights)

    return cross_validated(model, values, refit, has_gaps=True, weights=weights)


def _spelled(name: str) -> str:
    return name.lower().replace("_", "-")


def _rows_of(source: Source) -> Matrix:
    if isinstance(source, SparseSource):
        return source.whole.matrix
    if isinstance(source, DenseSource):
        return source.values[:]
    raise InputError("Cross-validation needs the data in main memory. Use another rule, such as 'parallel'.")
