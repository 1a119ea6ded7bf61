"""Hotelling's T2 and the squared prediction error (SPE) of complete rows."""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import cached_rows, row_ranges
from eigenlens.model import Decomposition
from eigenlens.threads import in_parallel


class Distances(NamedTuple):
    t2: Array
    spe: Array


def distances_from_scores(model: Decomposition, scores: Array, norms: Array) -> Distances:
    """The distances from what `transform_with_norms` gives. Scores past the model's last component are ignored."""
    kept = scores[:, : model.n_components]
    weights = np.divide(1, model.spreads.astype(np.float64) ** 2, out=np.zeros(kept.shape[1]), where=model.spreads > 0)
    t2, spe, both = np.empty(len(kept)), np.empty(len(kept)), np.stack([weights, model.spreads > 0])

    def fill(rows: slice) -> None:
        t2[rows], within = both @ np.square(kept[rows]).T
        beyond = norms[rows] - within
        spe[rows] = np.where(beyond < rounding_share(model) * norms[rows], 0, beyond)

    in_parallel(fill, [*row_ranges(len(kept), 4 * cached_rows(kept.shape[1]))])
    return Distances(t2, spe)


def rounding_share(model: Decomposition) -> float:
    """The share of a row's squared length that subtracting its squared scores can leave behind."""
    return 1e-12 if model.axes.dtype == np.float64 else 2e-6


def without_null(model: Decomposition) -> Decomposition:
    return model.truncate(model.rank)
