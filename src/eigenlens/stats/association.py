"""How labels relate to the components, and to the table as a whole."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.model import Decomposition
from eigenlens.stats.association_gaps import Explained, explained_in_observed_cells, p_values_for_unequal_variances
from eigenlens.stats.labels import Label
from eigenlens.stats.meaning import strongest, supplementary_correlations, unit_rows
from eigenlens.stats.tables import column_squares, cross_products, per_total_spread

MOST_LEVELS = 200
COLLINEAR = 1e-10  # of the design's largest eigenvalue
CEILING_CONFIDENCE = 0.95
FEWEST_ROWS_TO_SPARE_ONE = 8
GAPPIEST_COLUMNS = 30
UNEVEN_GAPS = 0.05  # the p-value under which gaps are taken to depend on a label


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


def associate(scores: Array, labels: Sequence[Label], *, unequal_variances: Collection[Label] = ()) -> Association:
    """One-way ANOVA for each category and Pearson's test for each quantity, over the rows that have the label.

    The tests of the labels in `unequal_variances` let the scores' variance depend on the label.
    """
    from scipy.special import betainc

    r_squared, p_values = np.empty((2, len(labels), scores.shape[1]))
    for i, label in enumerate(labels):
        known = ~np.isnan(label.values)
        if label.is_category:
            r_squared[i] = _between_share(scores[known], label.values[known].astype(np.intp))
        else:
            r_squared[i] = supplementary_correlations(scores, label.values) ** 2
        terms, left = _degrees_of_freedom(label)
        if label in unequal_variances:
            p_values[i] = p_values_for_unequal_variances(scores, label)
        else:
            p_values[i] = betainc(left / 2, terms / 2, 1 - r_squared[i])
    return Association(r_squared, p_values, benjamini_hochberg(p_values))


def with_uneven_gaps(labels: Sequence[Label], estimated: Array | None) -> list[Label]:
    """Those that go with how many cells a row lacks, or with which. Gaps cannot mislead the test of any other."""
    if estimated is None:
        return []
    gappiest = strongest(estimated.sum(axis=0), GAPPIEST_COLUMNS)
    gaps = np.column_stack([estimated.sum(axis=1), estimated[:, gappiest]])
    p_values = associate(gaps, labels).p_values
    return [label for label, row in zip(labels, p_values, strict=True) if benjamini_hochberg(row).min() < UNEVEN_GAPS]


def r_squared_ceiling(label: Label, r_squared: float) -> float:
    """The upper confidence limit for the label's true R2, from the noncentral F distribution."""
    from scipy.special import ncfdtrinc

    if r_squared >= 1:
        return 1.0
    terms, left = _degrees_of_freedom(label)
    # An R2 below its mean under chance is luck, and earns no tighter limit.
    f = max(r_squared / (1 - r_squared) * left / terms, 1.0)
    noncentrality = ncfdtrinc(terms, left, 1 - CEILING_CONFIDENCE, f)
    return float(noncentrality / (noncentrality + terms + left + 1)) if np.isfinite(noncentrality) else 1.0


def rests_on_one_row(scores: Array, label: Label, significance: float) -> bool:
    """Whether a link with one component's scores is gone without the row that supports it most.

    The tests assume normal scores. With heavy tails, one far row in a small group can give any p-value.
    """
    known = ~np.isnan(label.values)
    if np.count_nonzero(known) < FEWEST_ROWS_TO_SPARE_ONE:
        return False
    scores, label = scores[known], label.take(known)
    centred = unit_rows(scores[None])[0]
    if label.is_category:
        codes = label.values.astype(np.intp)
        fitted = np.bincount(codes, centred)[codes] / np.bincount(codes)[codes]
    else:
        direction = unit_rows(label.values[None])[0]
        fitted = direction * (direction @ centred)
    others = np.arange(len(scores)) != np.argmax(fitted * centred)
    rest = label.take(others)
    return not np.ptp(rest.values) or associate(scores[others, None], [rest]).p_values[0, 0] >= significance


def benjamini_hochberg(p_values: Array) -> Array:
    """P-values corrected for the false discovery rate over the whole array."""
    order = np.argsort(-p_values, axis=None)
    corrected = np.empty(p_values.size)
    corrected[order] = np.minimum.accumulate(p_values.ravel()[order] * order.size / np.arange(order.size, 0, -1))
    return corrected.reshape(p_values.shape)


def variance_shares(
    model: Decomposition,
    values: Matrix,
    labels: Sequence[Label],
    norms: Array | None = None,
    estimated: Array | None = None,
) -> Shares:
    """Regress every standardised column of `values`, the training rows or a sample of them, on the labels.

    The rows' `norms`, from `transform_with_norms`, save a pass. Cells marked as `estimated` do not count as measured.
    """
    terms = [design_columns(label) for label in labels]
    owner = np.repeat(np.arange(len(labels)), [block.shape[1] for block in terms])
    design = np.hstack(terms)
    if estimated is None:
        explained, total = _explained(model, values, design, norms)
    else:
        standardised = per_total_spread(model.standardiser, model.total_spread).apply(values)
        explained, total = explained_in_observed_cells(standardised, estimated, design)

    if total <= 0:  # the regular rows of a robust fit can be all alike
        return Shares(np.zeros(len(labels)), np.zeros(len(labels)))
    gram = design.T @ design
    blocks = [np.ix_(owner == i, owner == i) for i in range(len(labels))]
    alone = [(np.linalg.pinv(gram[block], COLLINEAR, hermitian=True) * explained[block]).sum() for block in blocks]
    adjusted = _added(gram, explained, [owner == i for i in range(len(labels))])
    return Shares(np.clip(np.array(alone) / total, 0, 1), np.clip(np.array(adjusted) / total, 0, 1))


def design_columns(label: Label) -> Array:
    """The label's columns of the design, centred and of unit length. A row without the label counts as average."""
    known = ~np.isnan(label.values)
    observed = label.values[known]
    columns = observed[:, None] == _present(observed)[1:] if label.is_category else observed[:, None]
    terms = np.zeros((len(known), columns.shape[1]))
    if columns.size:
        terms[known] = columns - columns.mean(axis=0)
    return terms / np.maximum(np.linalg.norm(terms, axis=0), np.finfo(np.float64).tiny)


def _explained(model: Decomposition, values: Matrix, design: Array, norms: Array | None) -> Explained:
    n, standardiser = len(design), per_total_spread(model.standardiser, model.total_spread)
    products = cross_products(values, standardiser, np.column_stack([design, np.ones(n)]))
    squares = column_squares(values, standardiser).sum() if norms is None else norms.sum() / model.total_variance
    return Explained(products[:-1] @ products[:-1].T, squares - products[-1] @ products[-1] / n)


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


def _degrees_of_freedom(label: Label) -> tuple[int, int]:
    """Those of the label, and those that it leaves. A level without rows has none."""
    known = label.values[~np.isnan(label.values)]
    terms = len(_present(known)) - 1 if label.is_category else 1
    return terms, len(known) - terms - 1


def _present(codes: Array) -> Array:
    return np.flatnonzero(np.bincount(codes.astype(np.intp)))


def _between_share(scores: Array, codes: Array) -> Array:
    counts = np.maximum(np.bincount(codes), 1)
    between = [(np.bincount(codes, column) ** 2 / counts).sum() for column in unit_rows(scores.T)]
    return np.minimum(between, 1)
