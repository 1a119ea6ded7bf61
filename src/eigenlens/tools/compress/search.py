"""Exact nearest neighbours in one pass over the vectors, and the recall of one search against another."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.sources.capacity import affordable_lanes
from eigenlens.threads import even_ranges, in_parallel, matmul, stop_if_cancelled, thread_count
from eigenlens.tools.compress.options import Metric
from eigenlens.tools.compress.vectors import BLOCK_CELLS, Vectors, comparable

# From comparable rows to one or more encodings of them, each of which is searched.
Encoder = Callable[[Array], Iterable[Array]]
Tick = Callable[[float], None]  # hears what share of a pass is done

SPARE = 20  # neighbours found beyond those asked for, since float32 may order near ties wrongly
TIE = 1e-12  # a row this close to the last true neighbour, relatively, is as good
NO_ROW = -1


class Nearest:
    """Each query's best rows so far."""

    def __init__(self, queries: Array, metric: Metric, depth: int) -> None:
        # A shift changes no ranking, and keeps a large mean from using up float32's digits.
        self.origin = queries.mean(axis=0, dtype=np.promote_types(queries.dtype, np.float32))
        self.is_distance = metric == "l2"
        self.queries = (queries - self.origin if self.is_distance else queries).astype(np.float32)
        self.scores = np.full((len(queries), depth), -np.inf, np.float32)
        self.rows = np.zeros((len(queries), depth), np.intp)

    def offer(self, block: Array, rows: Array) -> None:
        """Take in a block of vectors, whose numbers in the collection are `rows`."""
        block = (block - self.origin).astype(np.float32, copy=False)
        scores = matmul(self.queries, block.T)
        if self.is_distance:
            scores -= np.einsum("ij,ij->i", block, block) / 2
        floor, depth = self.scores.min(axis=1), self.scores.shape[1]
        if np.isneginf(floor).any() and len(block) > depth:
            floor = np.nextafter(np.partition(scores, -depth, axis=1)[:, -depth], np.float32(-np.inf))
        # After the first blocks few rows beat the floor, so only those are sorted.
        query, column = np.divmod(np.flatnonzero(scores > floor[:, None]), len(block))
        if len(query):
            changed, first, place = np.unique(query, return_index=True, return_inverse=True)
            slot = np.arange(len(query)) - first[place]
            better = np.full((len(changed), slot.max() + 1), -np.inf, np.float32)
            better_rows = np.zeros(better.shape, np.intp)
            better[place, slot], better_rows[place, slot] = scores[query, column], rows[column]
            self.keep_best(changed, better, better_rows)

    def keep_best(self, queries: Array | slice, scores: Array, rows: Array) -> None:
        scores, rows = np.hstack([self.scores[queries], scores]), np.hstack([self.rows[queries], rows])
        best = np.argpartition(-scores, self.scores.shape[1] - 1, axis=1)[:, : self.scores.shape[1]]
        self.scores[queries] = np.take_along_axis(scores, best, axis=1)
        self.rows[queries] = np.take_along_axis(rows, best, axis=1)


@dataclass(frozen=True, eq=False)
class QuerySet:
    """Queries to try on the whole collection. `own` is each one's row in it (no neighbour), or else NO_ROW."""

    collection: Vectors
    queries: Array
    own: Array
    metric: Metric
    top: int
    tick: Tick

    def search(self, encode: Encoder, among: Array | None = None) -> list[Array]:
        """For each encoding, every query's nearest rows, best first. `among` limits the rows searched."""
        encoded = list(encode(comparable(self.queries, self.metric)))
        collection, height = self.collection, self.collection.block_rows
        n = collection.shape[0] if among is None else len(among)
        depth = min(self.top + SPARE + 1, n)

        def search_range(part: slice) -> list[Nearest]:
            searches = [Nearest(queries, self.metric, depth) for queries in encoded]
            for start in range(part.start, part.stop, height):
                stop_if_cancelled()
                span = slice(start, min(start + height, part.stop))
                rows = np.arange(span.start, span.stop) if among is None else among[span]
                block = comparable(collection.read(span if among is None else rows), self.metric)
                for search, encoding in zip(searches, encode(block), strict=True):
                    search.offer(encoding, rows)
                if among is None and part.start == 0:
                    self.tick(span.stop / part.stop)
            return searches

        found = []
        ranges = even_ranges(n, self._lanes(n, encoded))
        for search, *others in zip(*in_parallel(search_range, ranges), strict=True):
            for other in others:
                search.keep_best(slice(None), other.scores, other.rows)
            search.scores[search.rows == self.own[:, None]] = -np.inf
            order = np.argsort(-search.scores, axis=1, kind="stable")[:, :-1]
            found.append(np.take_along_axis(search.rows, order, axis=1))
        return found

    def _lanes(self, n: int, encoded: list[Array]) -> int:
        """The threads to use. Each holds the queries, a block of rows and their products twice, in float32."""
        height, p = self.collection.block_rows, self.collection.shape[1]
        cells = sum(queries.size for queries in encoded) + height * (p + 2 * len(self.queries))
        return affordable_lanes(min(thread_count(), math.ceil(n / height)), lane_bytes=4 * cells, table_bytes=4 * n * p)

    def recalls(self, found: Array) -> Array:
        """For each query, the share of its first `top` rows that are as near as a true neighbour."""
        floor = self._floor
        return (self._closeness(found[:, : self.top]) >= (floor - TIE * np.abs(floor))[:, None]).mean(axis=1)

    @cached_property
    def _floor(self) -> Array:
        """How close each query's last true neighbour is."""
        (found,) = self.search(lambda rows: [rows])
        return np.sort(self._closeness(found), axis=1)[:, -self.top]

    def _closeness(self, found: Array) -> Array:
        """The true similarity of each query to its rows in float64; larger is nearer."""
        p = self.collection.shape[1]
        height, parts = max(1, BLOCK_CELLS // (p * found.shape[1])), []
        for part in row_ranges(len(found), height):
            rows = found[part]
            queries = comparable(self.queries[part].astype(np.float64), self.metric)
            near = comparable(self.collection.take(rows.ravel()).astype(np.float64), self.metric)
            near = near.reshape(*rows.shape, p)
            if self.metric == "l2":
                near -= queries[:, None]
                parts.append(-np.einsum("qnp,qnp->qn", near, near))
            else:
                parts.append(np.einsum("qnp,qp->qn", near, queries))
        return np.concatenate(parts)
