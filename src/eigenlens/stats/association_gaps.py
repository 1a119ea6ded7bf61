"""Labels against a table some of whose cells are estimates.

An estimate is drawn towards the mean, and knows nothing of the labels. So the scores of rows with many gaps vary less
than the others', and a label's effect is diluted in the filled cells.
"""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.stats.labels import Label
from eigenlens.stats.meaning import unit_rows

COLLINEAR_LENGTH = 1e-5  # of a direction of a design whose columns have length 1
MOST_REFILLS = 30
SETTLED = 0.005  # a change in the fitted effects, as a share of their size, that ends the refills
PROBE_CELLS = 30_000


class Explained(NamedTuple):
    """Sums of squares and products, over all the columns of a table."""

    by_design: Array  # terms x terms: D'X X'D for the design D
    total: float


def p_values_for_unequal_variances(scores: Array, label: Label) -> Array:
    """For each component. This is Brown and Forsythe's ANOVA, and its like for a quantity.

    The degrees of freedom are Bell and McCaffrey's, so groups of equal size get the ordinary ANOVA.
    """
    from scipy.special import fdtrc

    known = ~np.isnan(label.values)
    centred, n = unit_rows(scores[known].T).T, int(known.sum())
    basis = _basis(label.take(known))
    fitted, leverage, terms = basis @ (basis.T @ centred), (basis**2).sum(axis=1), basis.shape[1] - 1
    squares = (centred - fitted) ** 2
    # A row that is fitted exactly, such as the only one of its level, says nothing of its own variance.
    is_exact, left = leverage > 1 - 1e-9, n - terms - 1
    weights = np.where(is_exact, 0, (leverage - 1 / n) / np.maximum(1 - leverage, 1e-9))
    by_chance = weights @ squares + (leverage - 1 / n)[is_exact].sum() * squares.sum(axis=0) / left
    scatter = (weights**2 * (1 - 2 * leverage)).sum() + ((basis.T * weights @ basis) ** 2).sum()
    freedom = min(terms**2 / scatter, left)
    return fdtrc(terms, freedom, (fitted**2).sum(axis=0) / np.maximum(by_chance, 1e-300))


def explained_in_observed_cells(values: Array, estimated: Array, design: Array) -> Explained:
    """What the complete table would give, from each column's regression on the design. `values` is overwritten.

    An effect that no observed cell shows, as for a feature that a whole group lacks, stays as the estimates have it.
    """
    n = len(values)
    directions, lengths, _ = np.linalg.svd(design, full_matrices=False)
    basis = np.column_stack([np.full(n, n**-0.5), directions[:, lengths > COLLINEAR_LENGTH]])
    effects = _refilled_effects(values, estimated, basis)
    residual = np.maximum(np.einsum("ij,ij->j", values, values) - (effects**2).sum(axis=0), 0)
    noise = residual / np.maximum(n - estimated.sum(axis=0) - len(effects), 1)
    explained = (effects @ effects.T - _excess_by_chance(noise, estimated, basis))[1:, 1:]
    to_design = design.T @ basis[:, 1:]
    return Explained(to_design @ explained @ to_design.T, float(explained.trace() + noise.sum() * (n - len(effects))))


def _refilled_effects(values: Array, gaps: Array, basis: Array) -> Array:
    """Least squares on the observed cells of every column at once, by fitting and filling the gaps in turn."""
    effects = basis.T @ values
    for _ in range(MOST_REFILLS):
        np.copyto(values, basis @ effects, where=gaps)
        previous, effects = effects, basis.T @ values
        if np.linalg.norm(effects - previous) <= SETTLED * np.linalg.norm(effects):
            break
    return effects


def _excess_by_chance(noise: Array, gaps: Array, basis: Array) -> Array:
    """Fewer cells give noisier effects, whose squares are larger. This measures by how much, on columns of noise."""
    if not noise.any():
        return np.zeros((basis.shape[1], basis.shape[1]))
    rng, count = np.random.default_rng(0), 1 + PROBE_CELLS // len(gaps)
    gaps = gaps[:, rng.choice(len(noise), count, p=noise / noise.sum())]
    probes = rng.standard_normal(gaps.shape)
    whole, gapped = basis.T @ probes, _refilled_effects(probes * ~gaps, gaps, basis)
    return (gapped @ gapped.T - whole @ whole.T) * noise.sum() / count


def _basis(label: Label) -> Array:
    """Orthonormal columns that span the mean and the label's effects."""
    if label.is_category:
        columns = 1.0 * (label.values[:, None] == np.unique(label.values))
    else:
        columns = np.column_stack([np.ones(len(label.values)), unit_rows(label.values[None])[0]])
    return columns / np.linalg.norm(columns, axis=0)
