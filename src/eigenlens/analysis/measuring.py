"""The pass that gives every sample its scores, and its distances from the model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenlens.analysis.gaps import Estimates
from eigenlens.arrays import Array
from eigenlens.data.batch import Batch, join_batches
from eigenlens.data.census import Keeper
from eigenlens.data.rows import Rows, is_in_hand
from eigenlens.io.scratch import ScratchFile, Spool
from eigenlens.stats.outliers.measures import Distances

FARTHEST_ROWS = 20  # by each distance. The worst outliers are among them, whatever the limits
ROWS_IN_A_BLOCK = 50_000


class Placement(NamedTuple):
    scores: Array
    distances: Distances | None = None


class Scored(NamedTuple):
    """Consecutive samples."""

    rows: slice
    ids: Sequence[str]
    scores: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Measured:
    in_hand: Batch  # the samples to draw and to explain: the sample, and the farthest of the others
    positions: Array  # theirs among all the samples
    scores: Array  # theirs
    # These are of every sample.
    count: int
    blocks: Iterable[Scored]
    distances: Distances | None
    estimates: Estimates


def measure(
    rows: Rows, place: Callable[[Batch], Placement], n_scores: int | None, of_sample: Placement | None = None
) -> Measured:
    """`n_scores` columns of every sample's scores are kept. The placement of the sample may be known already."""
    in_hand, estimates = rows.sample, Estimates(rows.sample)
    scores, distances = of_sample or place(in_hand)
    blocks: Iterable[Scored]
    if is_in_hand(rows):
        estimates.add(in_hand)
        blocks = [Scored(slice(0, rows.count), in_hand.sample_ids, scores[:, :n_scores])]
    else:
        blocks, farthest = Spool[Scored]("The rows' scores"), [] if distances is None else [_Farthest(), _Farthest()]
        for block in _joined(_placed(rows, place, n_scores, estimates, farthest)):
            blocks.append(block)
        if farthest:
            distances = Distances(*(each.distances() for each in farthest))
            more = join_batches([each.keeper.kept() for each in farthest])
            both, scores = join_batches([in_hand, more]), np.concatenate([scores, place(more).scores])
            once_each = np.unique(both.places, return_index=True)[1]
            in_hand, scores = both.take(once_each).without_empty_levels(), scores[once_each]
    return Measured(
        in_hand=in_hand,
        positions=np.arange(rows.count) if is_in_hand(rows) else rows.positions(in_hand.places),
        scores=scores,
        count=rows.count,
        blocks=blocks,
        distances=distances,
        estimates=estimates,
    )


class _Farthest:
    """One distance of every sample, in a temporary file, and the samples for which it is largest."""

    def __init__(self) -> None:
        self.keeper = Keeper(FARTHEST_ROWS, Batch.take, join_batches)
        self._file = ScratchFile("The rows' scores")

    def add(self, batch: Batch, distances: Array) -> None:
        self._file.append(distances)
        self.keeper.offer(batch, -distances)

    def distances(self) -> Array:
        return self._file.mapped(np.float64)


def _placed(
    rows: Rows,
    place: Callable[[Batch], Placement],
    n_scores: int | None,
    estimates: Estimates,
    farthest: list[_Farthest],
) -> Iterator[tuple[Sequence[str], Array]]:
    for batch in rows.batches("step_scoring"):
        scores, distances = place(batch)
        estimates.add(batch)
        for each, distance in zip(farthest, distances or (), strict=True):
            each.add(batch, distance)
        yield batch.sample_ids, np.ascontiguousarray(scores[:, :n_scores])


def _joined(batches: Iterable[tuple[Sequence[str], Array]]) -> Iterator[Scored]:
    """Into blocks that are long enough to be written quickly."""
    start, ids, parts = 0, list[str](), list[Array]()
    for more_ids, scores in batches:
        if len(ids) >= ROWS_IN_A_BLOCK:
            yield Scored(slice(start, start + len(ids)), ids, np.concatenate(parts))
            start, ids, parts = start + len(ids), [], []
        ids += more_ids
        parts.append(scores)
    yield Scored(slice(start, start + len(ids)), ids, np.concatenate(parts))
