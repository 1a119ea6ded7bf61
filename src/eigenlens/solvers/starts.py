"""The random start of an iterative search, and what it tells about the vectors that the search finds."""

import itertools
from collections.abc import Iterator

import numpy as np

from eigenlens.arrays import Array

# A search is blind to axes that are orthogonal to its start, so this must not be a seed that data is simulated from.
PRIVATE_SEED = 0x6A3F_91C4_D27B_E508_7D15_C9A2_4E86_B03F
# Chance alone makes a vector look like a crowd less than once in e to this power.
LOG_ODDS = 10


def random_streams() -> Iterator[np.random.Generator]:
    """Independent generators, one for each start. They are the same on every call, so results repeat."""
    return (np.random.default_rng([PRIVATE_SEED, number]) for number in itertools.count())


def crowd_sizes(overlaps: Array, size: int) -> Array:
    """About how many eigenvectors each found vector is a blend of, or 1 where chance can account for the estimate.

    A random start weighs all eigenvectors alike, so a blend of many that tie holds that many shares of it.
    So does an axis of data that is not independent of the start.
    `overlaps` has a row for each found vector: its products with the start's, all of `size` entries and length 1.
    """
    width = overlaps.shape[1]
    shares = np.square(overlaps, dtype=np.float64).sum(axis=1) * size
    # One eigenvector's shares are chi-squared. This is Laurent and Massart's bound on their upper tail.
    by_chance = width + 2 * np.sqrt(width * LOG_ODDS) + 2 * LOG_ODDS
    return np.where(shares > by_chance, shares, 1.0)
