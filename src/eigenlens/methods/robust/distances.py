"""A row's distances within the components and from them, and how far is too far."""

import math

import numpy as np
from scipy.special import ndtri, stdtrit

from eigenlens.arrays import Array
from eigenlens.model import Decomposition
from eigenlens.threads import in_parallel

FARTHEST = 1e100  # in typical spreads: a cell beyond it is as good as infinitely far, and its square would overflow
BLOCK_CELLS = 2**17
MAD_EFFICIENCY = 0.368  # of the standard deviation's, for normal data


def distances_from(model: Decomposition, table: Array) -> tuple[Array, Array]:
    """Each row's Mahalanobis distance within the components, and its Euclidean distance from them."""
    rank, unit = model.rank, model.total_spread
    axes = model.axes[:rank].astype(np.float64)

    def of_block(block: Array) -> Array:
        with np.errstate(over="ignore"):
            rows = (model.standardiser.apply(block) / unit).clip(-FARTHEST, FARTHEST)
        scores = rows @ axes.T
        rows -= scores @ axes  # not by subtracting squared lengths, which loses half the digits
        away = np.sqrt(np.einsum("ij,ij->i", rows, rows)) if rank < model.n_features else np.zeros(len(rows))
        with np.errstate(over="ignore"):
            return np.stack([np.linalg.norm(scores * (unit / model.spreads[:rank]), axis=1), away * unit])

    blocks = np.array_split(table, min(len(table), 1 + table.size // BLOCK_CELLS))
    within, away = np.hstack(in_parallel(of_block, blocks))
    return within, away


def orthogonal_cutoff(away: Array, confidence: float) -> float:
    """Distances to the power 2/3 are close to normal (Wilson and Hilferty). By median and MAD, as in rrcov."""
    powers = away ** (2 / 3)
    median = np.median(powers)
    spread = np.median(np.abs(powers - median)) / ndtri(0.75)
    return float(median + spread * widened_quantile(len(away), confidence)) ** 1.5


def widened_quantile(n: int, confidence: float) -> float:
    """The normal quantile, widened as Student's t is, since the median and MAD of n values are only estimates."""
    return float(stdtrit(MAD_EFFICIENCY * (n - 1), confidence) * math.sqrt(1 + math.pi / (2 * n)) * n / (n - 1))
