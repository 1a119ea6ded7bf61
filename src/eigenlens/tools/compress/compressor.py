"""The fewest principal components that keep a search's recall.

The rows are split three ways: to fit the axes, to choose the size, and to measure the recall that is reported.
Every query searches the whole collection, since recall falls as a collection grows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.pca.fit import fit
from eigenlens.progress import Progress
from eigenlens.tools.compress.options import Metric
from eigenlens.tools.compress.search import NO_ROW, QuerySet, Tick
from eigenlens.tools.compress.sizing import STANDARD_ERRORS, choose_size
from eigenlens.tools.compress.vectors import LARGEST, Shortener, Vectors, comparable

QUERIES = (500, 2000)  # in each of the two sets: fewer where the collection is large
SEARCHED_CELLS = 40_000_000_000  # by all the queries of one set
FEWEST_QUERIES = 10
FEWEST_ROWS = 100
FITTED_CELLS = 16_000_000
MOST_AXES = 8192


class RecallGoal(NamedTuple):
    """The search that the shorter vectors must still serve."""

    recall: float
    metric: Metric
    top: int
    max_components: int | None


class Candidate(NamedTuple):
    """One way to store the vectors, measured on queries that had no part in any choice."""

    name: str  # centred, uncentred, int8, or unchanged
    n_components: int
    bytes: int  # for each vector
    recall: float
    margin: float  # two standard errors


@dataclass(frozen=True, eq=False, kw_only=True)
class Compressor:
    """The shortener that was chosen, and the measurements behind the choice."""

    projection: Shortener
    goal: RecallGoal
    reached: bool
    chosen: Candidate
    candidates: tuple[Candidate, ...]
    curves: dict[str, dict[int, float]]  # for centred and uncentred, each size's recall on the choosing queries
    n_vectors: int
    original_bytes: int
    findings: tuple[Finding, ...]


class Int8(NamedTuple):
    """The rival to PCA: each column rounded to 256 even steps."""

    low: Array
    high: Array

    def rounded(self, rows: Array) -> Array:
        step = np.where(self.high > self.low, (self.high - self.low) / 255, 1)
        return self.low + step * np.rint((rows.clip(self.low, self.high) - self.low) / step)


def fit_compressor(
    vectors: Vectors, goal: RecallGoal, queries: Vectors | None, seed: int, progress: Progress
) -> Compressor:
    """Without `queries`, rows of the collection that are kept out of the fit stand in for them."""
    _check_shapes(vectors, queries, goal)
    n, p = vectors.shape
    fitting, for_choosing, for_testing = _split(vectors, queries, np.random.default_rng(seed))
    choosing = _query_set(vectors, queries, for_choosing, goal, partial(progress, "step_compress_choosing", total=1))
    testing = _query_set(vectors, queries, for_testing, goal, partial(progress, "step_compress_testing", total=1))
    unchanged = Shortener(goal.metric, p, np.dtype(np.float16 if vectors.stored.type is np.float16 else np.float32))
    largest, int8 = _fit_encodings(vectors, fitting, unchanged, goal)

    sizings = {name: choose_size(each, choosing, goal.recall, len(testing.own)) for name, each in largest.items()}
    finalists = {name: sizing.shortener for name, sizing in sizings.items()}
    chosen = best = min(sizings, key=lambda name: sizings[name].cost)
    # Recall is given up only where the caller has set a limit on the size.
    if not sizings[best].is_enough and (goal.max_components or p) >= p:
        chosen, finalists["unchanged"] = "unchanged", unchanged

    candidates = _measure(finalists, int8, testing)
    # A size that the first queries found enough may miss the target on the second by their margin.
    allowance = candidates[best].margin if sizings[best].is_enough else 0.0
    compressor = Compressor(
        projection=finalists[chosen],
        goal=goal,
        reached=chosen != "unchanged" and candidates[best].recall + allowance >= goal.recall,
        chosen=candidates[chosen],
        candidates=tuple(candidates.values()),
        curves={name: sizing.curve for name, sizing in sizings.items()},
        n_vectors=n,
        original_bytes=p * vectors.stored.itemsize,
        findings=(),
    )
    split = {"n": n, "fitted": len(fitting), "choosing": len(choosing.own), "testing": len(testing.own)}
    notes = [Finding("compress_own_queries" if queries is None else "compress_given_queries", split)]
    if len(fitting) < p:
        notes.append(Finding("compress_few_vectors", {"fitted": len(fitting), "p": p}))
    return replace(compressor, findings=(*_verdicts(compressor, candidates[best], candidates["int8"]), *notes))


def _check_shapes(vectors: Vectors, queries: Vectors | None, goal: RecallGoal) -> None:
    n, p = vectors.shape
    if n < (fewest := max(FEWEST_ROWS, 2 * goal.top)):
        raise InputError(f"{vectors.name} has {n} rows, and measuring recall needs at least {fewest}, one a vector.")
    if p < 2:
        raise InputError(f"{vectors.name} has one column, which cannot be shortened. Give one vector in each row.")
    if min(n, p, goal.max_components or p) > MOST_AXES:
        raise InputError(f"{vectors.name} has {p:,} columns. Set max_components to {MOST_AXES:,} or fewer.")
    if queries is not None and queries.shape[1] != p:
        raise InputError(f"The queries have {queries.shape[1]} columns and the vectors {p}. Embed both with one model.")


def _split(vectors: Vectors, queries: Vectors | None, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Rows to fit on, to choose by and to test with."""
    n, p = vectors.shape
    most = min(max(SEARCHED_CELLS // (n * p), QUERIES[0]), QUERIES[1])
    fitted = max(FITTED_CELLS // p, 4 * p)
    if queries is not None:
        asked = rng.choice(queries.shape[0], min(queries.shape[0], 2 * most), replace=False)
        return np.sort(rng.choice(n, min(n, fitted), replace=False)), asked[::2], asked[1::2]
    count = min(most, n // 6)
    rows = rng.choice(n, min(n, 2 * count + fitted), replace=False)
    return np.sort(rows[2 * count :]), rows[:count], rows[count : 2 * count]


def _query_set(vectors: Vectors, queries: Vectors | None, rows: Array, goal: RecallGoal, tick: Tick) -> QuerySet:
    """These rows of the queries, or of the vectors where there are none."""
    origin = queries or vectors
    values = origin.take(rows) if len(rows) else np.zeros((0, 1))
    # A query of zeros is equally like every row, so any answer to it would count as right.
    usable = values.any(axis=1) | (goal.metric == "l2")
    if usable.sum() < FEWEST_QUERIES:
        raise InputError(
            f"{origin.name} has too few rows that are not all zeros to serve as queries. "
            f"At least {2 * FEWEST_QUERIES} are needed, and 4,000 give the closest estimate."
        )
    own = rows if queries is None else np.full(len(rows), NO_ROW)
    return QuerySet(vectors, values[usable], own[usable], goal.metric, goal.top, tick)


def _fit_encodings(
    vectors: Vectors, rows: Array, unchanged: Shortener, goal: RecallGoal
) -> tuple[dict[str, Shortener], Int8]:
    """PCA with and without centring, at the largest size, and int8."""
    sample = vectors.take(rows)
    if 0 < np.ptp(sample, axis=0).max() < 1 / LARGEST:
        raise InputError(
            f"The rows of {vectors.name} differ by less than {1 / LARGEST:g}. Multiply them by a constant."
        )
    sample = comparable(sample, goal.metric)
    most = min(len(rows) - 1, unchanged.n_features - 1, goal.max_components or MOST_AXES)
    centred, uncentred = fit(sample, most), fit(sample, most, center=False)
    shorteners = {
        "centred": replace(unchanged, mean=centred.mean.astype(sample.dtype), axes=centred.axes.astype(np.float32)),
        "uncentred": replace(unchanged, axes=uncentred.axes.astype(np.float32)),
    }
    return shorteners, Int8(sample.min(axis=0), sample.max(axis=0))


def _measure(finalists: dict[str, Shortener], int8: Int8, queries: QuerySet) -> dict[str, Candidate]:
    """The recall of each finalist and of int8, from one pass over the collection."""

    def encode(block: Array) -> Iterator[Array]:
        yield from (each.finish(each.scores(block)) for each in finalists.values())
        yield comparable(int8.rounded(block), queries.metric)

    p = queries.collection.shape[1]
    sizes = {name: (each.n_components, each.n_components * each.dtype.itemsize) for name, each in finalists.items()}
    sizes["int8"] = (p, p)
    candidates = {}
    for (name, (n_components, n_bytes)), found in zip(sizes.items(), queries.search(encode), strict=True):
        recalls = queries.recalls(found)
        margin = STANDARD_ERRORS * float(recalls.std(ddof=1)) / math.sqrt(len(recalls))
        candidates[name] = Candidate(name, n_components, n_bytes, float(recalls.mean()), margin)
    return candidates


def _verdicts(result: Compressor, best: Candidate, int8: Candidate) -> Iterator[Finding]:
    """`best` is the better kind of PCA, which is the one chosen unless the vectors stay as they are."""
    goal, chosen = result.goal, result.chosen
    facts = {"p": result.projection.n_features, "top": goal.top, "metric": goal.metric, "target": goal.recall}
    facts |= {"k": best.n_components, "recall": best.recall, "margin": best.margin}
    if not result.reached:
        yield Finding("compress_unreachable" if chosen.name == "unchanged" else "compress_short", facts, "problem")
    else:
        yield Finding("compress_reached", facts, "result")
        if chosen.recall < goal.recall:
            yield Finding("compress_within_margin", facts, "result")
    if chosen.name != "unchanged":
        original = result.original_bytes
        sizes = {"bytes": chosen.bytes, "original": original, "share": chosen.bytes / original}
        if chosen.bytes < original:
            yield Finding("compress_size", sizes, "result")
        else:
            yield Finding("compress_no_saving", sizes, "problem")
        yield Finding(f"compress_{chosen.name}", level="result")
    int8_wins = int8.recall >= goal.recall and (int8.bytes < chosen.bytes or not result.reached)
    code = "compress_int8_wins" if int8_wins else "compress_int8"
    yield Finding(code, {"bytes": int8.bytes, "recall": int8.recall}, "result")
