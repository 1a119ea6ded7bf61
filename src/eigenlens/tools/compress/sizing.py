"""The fewest components with which a set of queries still finds its neighbours."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.tools.compress.search import Encoder, QuerySet
from eigenlens.tools.compress.vectors import Shortener

SIZES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1)  # tried first, as shares of the largest
STANDARD_ERRORS = 2


class Sizing(NamedTuple):
    """A shortener at the smallest size that is enough, or else at its best."""

    shortener: Shortener
    is_enough: bool
    curve: dict[int, float]  # the recall at each size tried

    @property
    def cost(self) -> tuple[float, float]:
        """Lower is better: being enough with fewer components, and then a higher recall."""
        k = self.shortener.n_components
        return k if self.is_enough else math.inf, -self.curve[k]


def choose_size(largest: Shortener, queries: QuerySet, target: float, n_testing: int) -> Sizing:
    """Search at a few sizes, then bisect where the recall crosses the target."""

    def is_enough(recalls: Array) -> bool:
        # With room for the luck of both sets of queries, so that the recall reported seldom falls short.
        error = recalls.std(ddof=1) * math.sqrt(1 / len(recalls) + 1 / n_testing)
        return bool(recalls.mean() - STANDARD_ERRORS * error >= target)

    sizes = sorted({math.ceil(share * largest.n_components) for share in SIZES})
    found = dict(zip(sizes, queries.search(_at_sizes(largest, sizes)), strict=True))
    recalls = {k: queries.recalls(rows) for k, rows in found.items()}
    enough = next((k for k in sizes if is_enough(recalls[k])), None)
    if enough is not None:
        too_few = max((k for k in sizes if k < enough), default=0)
        # Between two sizes, the nearest rows are among those that came close at either.
        among = np.unique([found[enough], found[too_few]]) if too_few else None
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            recalls[middle] = queries.recalls(queries.search(_at_sizes(largest, [middle]), among)[0])
            too_few, enough = (too_few, middle) if is_enough(recalls[middle]) else (middle, enough)
    curve = {k: float(values.mean()) for k, values in recalls.items()}
    best = enough or max(curve, key=lambda k: curve[k])
    return Sizing(largest.truncate(best), enough is not None, dict(sorted(curve.items())))


def _at_sizes(shortener: Shortener, sizes: Sequence[int]) -> Encoder:
    """An encoding for each size, all from one product."""
    largest = shortener.truncate(max(sizes))

    def encode(block: Array) -> Iterator[Array]:
        scores = largest.scores(block)
        return (shortener.finish(scores[:, :k]) for k in sizes)

    return encode
