"""How labels relate to the components, and to the table as a whole."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.model import Decomposition
from eigenlens.stats.labels import Label
from eigenlens.stats.meaning import supplementary_correlations, unit_rows
from eigenlens.stats.tables import column_squares, cross_products, per_total_spread

MOST_LEVELS = 200
COLLINEAR = 1e-10  # of the design's largest eigenvalue


class Association(NamedTuple):
    """Labels x components."""

    r_squared: Array
    p_values: Array
    corrected: Array


class Shares(NamedTuple):
    """For each label, its share of the table's total variance."""

    alone: Array
    adjusted: Array  # what it adds to all the other labels


def is_testable(label: Label) -> bool:
    """Whether the label varies, and is not a name for nearly every row."""
    known = label.values[~np.isnan(label.values)]
    if len(known) < 3 or known.min() == known.max():
        return False
    return not label.is_category or len(_present(known)) <= min(MOST_LEVELS, 2 * len(known) / 3)


def associate(scores: Array, labels: Sequence[Label]) -> Association:
    """One-way ANOVA for each category and Pearson's test for each quantity, over the rows that have the label."""
    from scipy.special import betainc

    r_squared, p_values = np.empty((2, len(labels), scores.shape[1]))
    for i, label in enumerate(labels):
        known = ~np.isnan(label.values)
        if label.is_category:
            r_squared[i] = _between_share(scores[known], label.values[known].astype(np.intp))
            terms = len(_present(label.values[known])) - 1
        else:
            r_squared[i], terms = supplementary_correlations(scores, label.values) ** 2, 1
        p_values[i] = betainc((known.sum() - terms - 1) / 2, terms / 2, 1 - r_squared[i])
    return Association(r_squared, p_values, benjamini_hochberg(p_values))


def benjamini_hochberg(p_values: Array) -> Array:
    """P-values corrected for the false discovery rate over the whole array."""
    order = np.argsort(-p_values, axis=None)
    corrected = np.empty(p_values.size)
    corrected[order] = np.minimum.accumulate(p_values.ravel()[order] * order.size / np.arange(order.size, 0, -1))
    return corrected.reshape(p_values.shape)


def variance_shares(model: Decomposition, values: Any, labels: Sequence[Label], norms: Array | None = None) -> Shares:
    """Regress every standardised column of `values`, the training rows or a sample of them, on the labels.

    The rows' `norms`, from `transform_with_norms`, save a pass.
    """
    terms = [_terms(label) for label in labels]
    owner = np.repeat(np.arange(len(labels)), [block.shape[1] for block in terms])
    design, n = np.hstack(terms), values.shape[0]
    standardiser = per_total_spread(model.standardiser, model.total_spread)
    products = cross_products(values, standardiser, np.column_stack([design, np.ones(n)]))
    squares = column_squares(values, standardiser).sum() if norms is None else norms.sum() / model.total_variance
    total = squares - products[-1] @ products[-1] / n
    gram, explained = design.T @ design, products[:-1] @ products[:-1].T

    blocks = [np.ix_(owner == i, owner == i) for i in range(len(labels))]
    alone = [(np.linalg.pinv(gram[block], COLLINEAR, hermitian=True) * explained[block]).sum() for block in blocks]
    adjusted = _added(gram, explained, [owner == i for i in range(len(labels))])
    return Shares(np.clip(np.array(alone) / total, 0, 1), np.clip(np.array(adjusted) / total, 0, 1))


def _added(gram: Array, explained: Array, owned: list[Array]) -> list[float]:
    """What each group of terms explains beyond all the others, without a regression for each."""
    sizes, directions = np.linalg.eigh(gram)
    spanning = sizes > COLLINEAR * sizes.max(initial=0)
    whitener, relations = directions[:, spanning] / np.sqrt(sizes[spanning]), directions[:, ~spanning]
    whitened, added = whitener.T @ explained @ whitener, []
    for own in owned:
        # A group's rows of the whitener are orthogonal to the other terms, but for the part that those can mimic.
        overlaps, combinations = np.linalg.eigh(relations[own] @ relations[own].T)
        unique = np.linalg.qr(whitener[own].T @ combinations[:, overlaps < 100 * COLLINEAR])[0]
        added.append(float(np.vdot(unique, whitened @ unique)))
    return added


def _present(codes: Array) -> Array:
    return np.flatnonzero(np.bincount(codes.astype(np.intp)))


def _between_share(scores: Array, codes: Array) -> Array:
    counts = np.maximum(np.bincount(codes), 1)
    between = [(np.bincount(codes, column) ** 2 / counts).sum() for column in unit_rows(scores.T)]
    return np.minimum(between, 1)


def _terms(label: Label) -> Array:
    """The label's columns of the design, centred and of unit length. A row without the label counts as average."""
    known = ~np.isnan(label.values)
    observed = label.values[known]
    columns = observed[:, None] == _present(observed)[1:] if label.is_category else observed[:, None]
    terms = np.zeros((len(known), columns.shape[1]))
    if columns.size:
        terms[known] = columns - columns.mean(axis=0)
    return terms / np.maximum(np.linalg.norm(terms, axis=0), np.finfo(np.float64).tiny)
