"""The fewest principal components that keep a search's recall.

The rows are split three ways: to fit the axes, to choose the size, and to measure the recall that is reported.
Every query searches the whole collection, since recall falls as a collection grows.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, NamedTuple, get_args

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.pca.fit import fit
from eigenlens.tools.compress.search import Encoder, Trial
from eigenlens.tools.compress.vectors import LARGEST, Metric, Projection, Vectors, comparable

QUERIES = (500, 2000)  # in each of the two sets: fewer where the collection is large
SEARCHED_CELLS = 40_000_000_000  # by all the queries of one set
FEWEST_QUERIES = 10
FEWEST_ROWS = 100
FITTED_CELLS = 16_000_000
MOST_AXES = 8192
MOST_TOP = 100
SIZES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1)  # tried first, as shares of the largest
STANDARD_ERRORS = 2


class Goal(NamedTuple):
    recall: float = 0.95
    metric: Metric = "cosine"
    top: int = 10
    max_components: int | None = None


class Candidate(NamedTuple):
    """One way to store the vectors, measured on queries that had no part in any choice."""

    name: str  # centred, uncentred, int8, or unchanged
    n_components: int
    bytes: int  # for each vector
    recall: float
    margin: float  # two standard errors


@dataclass(frozen=True, eq=False, kw_only=True)
class Compressor:
    projection: Projection
    goal: Goal
    reached: bool
    chosen: Candidate
    candidates: tuple[Candidate, ...]
    curves: dict[str, dict[int, float]]  # for centred and uncentred, each size's recall on the choosing queries
    n_vectors: int
    original_bytes: int
    findings: tuple[Finding, ...]


class Sizing(NamedTuple):
    projection: Projection
    is_enough: bool
    curve: dict[int, float]

    @property
    def rank(self) -> tuple[bool, int, float]:
        """Lower is better."""
        k = self.projection.n_components
        return not self.is_enough, k * self.is_enough, -self.curve[k]


def fit_compressor(
    vectors: Vectors, goal: Goal, queries: Vectors | None, seed: int, progress: Callable[[str, float, float], None]
) -> Compressor:
    """Without `queries`, rows of the collection that are kept out of the fit stand in for them."""
    goal = _checked(goal, vectors, queries, seed)
    n, p = vectors.shape
    fitting, *asking = _split(vectors, queries, np.random.default_rng(seed))
    choosing = _trial(vectors, queries, asking[0], goal, lambda done: progress("step_compress_choosing", done, 1))
    testing = _trial(vectors, queries, asking[1], goal, lambda done: progress("step_compress_testing", done, 1))
    unchanged = Projection(goal.metric, p, np.dtype(np.float16 if vectors.stored.char == "e" else np.float32))
    projections, int8 = _fitted(vectors, fitting, unchanged, goal)

    sizings = _sizings(projections, choosing, goal.recall, len(testing.own))
    best = min(sizings, key=lambda name: sizings[name].rank)
    finalists = {name: sizing.projection for name, sizing in sizings.items()}
    # Recall is given up only where the caller has set a limit on the size.
    if not sizings[best].is_enough and (goal.max_components or p) >= p:
        finalists["unchanged"] = unchanged
    name = "unchanged" if "unchanged" in finalists else best

    candidates = _measured(finalists, int8, testing)
    chosen = candidates[name]
    compressor = Compressor(
        projection=finalists[name],
        goal=goal,
        reached=name != "unchanged" and chosen.recall + chosen.margin * sizings[best].is_enough >= goal.recall,
        chosen=chosen,
        candidates=tuple(candidates.values()),
        curves={name: dict(sorted(sizing.curve.items())) for name, sizing in sizings.items()},
        n_vectors=n,
        original_bytes=p * vectors.stored.itemsize,
        findings=(),
    )
    split = {"n": n, "fitted": len(fitting), "choosing": len(choosing.own), "testing": len(testing.own)}
    notes = [Finding("compress_own_queries" if queries is None else "compress_given_queries", split)]
    if len(fitting) < p:
        notes.append(Finding("compress_few_vectors", {"fitted": len(fitting), "p": p}))
    return replace(compressor, findings=(*_verdicts(compressor, candidates[best], candidates["int8"]), *notes))


def _checked(goal: Goal, vectors: Vectors, queries: Vectors | None, seed: Any) -> Goal:
    (n, p), metric = vectors.shape, str(goal.metric).lower()
    if not (isinstance(goal.recall, Real) and 0 < float(goal.recall) <= 1):
        raise InputError(f"recall is {goal.recall!r}. Give a share above 0 and at most 1, such as 0.95.")
    if metric not in get_args(Metric):
        raise InputError(f"metric is {goal.metric!r}. Choose the one your search uses: cosine, dot or l2.")
    if not (isinstance(goal.top, Integral) and 1 <= goal.top <= MOST_TOP):
        raise InputError(f"top is {goal.top!r}. Give a number of neighbours from 1 to {MOST_TOP}.")
    if not (goal.max_components is None or (isinstance(goal.max_components, Integral) and goal.max_components >= 1)):
        raise InputError(f"max_components is {goal.max_components!r}. Give a whole number from 1.")
    if not (isinstance(seed, Integral) and int(seed) >= 0):
        raise InputError(f"seed is {seed!r}. Give a whole number that is not negative.")
    if n < (fewest := max(FEWEST_ROWS, 2 * goal.top)):
        raise InputError(f"{vectors.name} has {n} rows, and measuring recall needs at least {fewest}, one a vector.")
    if p < 2:
        raise InputError(f"{vectors.name} has one column, which cannot be shortened. Give one vector in each row.")
    if min(n, p, goal.max_components or p) > MOST_AXES:
        raise InputError(f"{vectors.name} has {p:,} columns. Set max_components to {MOST_AXES:,} or fewer.")
    if queries is not None and queries.shape[1] != p:
        raise InputError(f"The queries have {queries.shape[1]} columns and the vectors {p}. Embed both with one model.")
    most = None if goal.max_components is None else int(goal.max_components)
    return Goal(float(goal.recall), metric, int(goal.top), most)  # type: ignore[arg-type]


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


def _trial(vectors: Vectors, queries: Vectors | None, rows: Array, goal: Goal, tick: Callable[[float], None]) -> Trial:
    origin = queries or vectors
    values = origin.take(rows) if len(rows) else np.zeros((0, 1))
    # A query of zeros is equally like every row, so any answer to it would count as right.
    usable = values.any(axis=1) | (goal.metric == "l2")
    if usable.sum() < FEWEST_QUERIES:
        raise InputError(
            f"{origin.name} has too few rows that are not all zeros to serve as queries. "
            f"At least {2 * FEWEST_QUERIES} are needed, and 4,000 give the closest estimate."
        )
    own = rows if queries is None else np.full(len(rows), -1)
    return Trial(vectors, values[usable], own[usable], goal.metric, goal.top, tick)


def _fitted(
    vectors: Vectors, rows: Array, unchanged: Projection, goal: Goal
) -> tuple[dict[str, Projection], Callable[[Array], Array]]:
    """Both projections at their largest size, and the rounding of each column to 256 even steps."""
    sample = vectors.take(rows)
    if 0 < np.ptp(sample, axis=0).max() < 1 / LARGEST:
        raise InputError(
            f"The rows of {vectors.name} differ by less than {1 / LARGEST:g}. Multiply them by a constant."
        )
    sample = comparable(sample, goal.metric)
    most = min(len(rows) - 1, unchanged.n_features - 1, goal.max_components or MOST_AXES)
    centred, uncentred = fit(sample, most), fit(sample, most, center=False)
    low, high = sample.min(axis=0), sample.max(axis=0)
    step = np.where(high > low, (high - low) / 255, 1)
    return {
        "centred": replace(unchanged, mean=centred.mean.astype(sample.dtype), axes=centred.axes.astype(np.float32)),
        "uncentred": replace(unchanged, axes=uncentred.axes.astype(np.float32)),
    }, lambda block: comparable(low + step * np.rint((block.clip(low, high) - low) / step), goal.metric)


def _sizings(projections: dict[str, Projection], trial: Trial, target: float, n_testing: int) -> dict[str, Sizing]:
    """For each projection the smallest size that is enough, or else the best."""

    def is_enough(recalls: Array) -> bool:
        # With room for the luck of both sets of queries, so that the recall reported seldom falls short.
        error = recalls.std(ddof=1) * math.sqrt(1 / len(recalls) + 1 / n_testing)
        return bool(recalls.mean() - STANDARD_ERRORS * error >= target)

    sizings = {}
    for name, projection in projections.items():
        sizes = sorted({math.ceil(share * projection.n_components) for share in SIZES})
        found = dict(zip(sizes, trial.search(_at_sizes(projection, sizes)), strict=True))
        recalls = {k: trial.recalls(rows) for k, rows in found.items()}
        high = next((k for k in sizes if is_enough(recalls[k])), None)
        if high is not None:
            low = max((k for k in sizes if k < high), default=0)
            # Between two sizes, the nearest rows are among those that came close at either.
            among = np.unique([found[high], found[low]]) if low else None
            while high - low > 1:
                middle = (low + high) // 2
                recalls[middle] = trial.recalls(trial.search(_at_sizes(projection, [middle]), among)[0])
                low, high = (low, middle) if is_enough(recalls[middle]) else (middle, high)
        curve = {k: float(values.mean()) for k, values in recalls.items()}
        sizings[name] = Sizing(_first(projection, high or max(curve, key=curve.__getitem__)), high is not None, curve)
    return sizings


def _first(projection: Projection, k: int) -> Projection:
    assert projection.axes is not None
    return replace(projection, axes=projection.axes[:k].copy())


def _at_sizes(projection: Projection, sizes: Sequence[int]) -> Encoder:
    largest = _first(projection, max(sizes))

    def encode(block: Array) -> Iterator[Array]:
        scores = largest.scores(block)
        return (projection.finish(scores[:, :k]) for k in sizes)

    return encode


def _measured(finalists: dict[str, Projection], int8: Callable[[Array], Array], trial: Trial) -> dict[str, Candidate]:
    p = trial.collection.shape[1]
    sizes = {name: (each.n_components, each.n_components * each.dtype.itemsize) for name, each in finalists.items()}
    searches = trial.search(
        lambda block: [*(each.finish(each.scores(block)) for each in finalists.values()), int8(block)]
    )
    candidates = {}
    for (name, size), found in zip((sizes | {"int8": (p, p)}).items(), searches, strict=True):
        recalls = trial.recalls(found)
        margin = STANDARD_ERRORS * float(recalls.std(ddof=1)) / math.sqrt(len(recalls))
        candidates[name] = Candidate(name, *size, float(recalls.mean()), margin)
    return candidates


def _verdicts(result: Compressor, best: Candidate, int8: Candidate) -> Iterator[Finding]:
    """`best` is the better projection, which is the one chosen unless the vectors stay as they are."""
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
        sizes = {
            "bytes": chosen.bytes,
            "original": result.original_bytes,
            "share": chosen.bytes / result.original_bytes,
        }
        is_smaller = chosen.bytes < result.original_bytes
        yield Finding(
            "compress_size" if is_smaller else "compress_no_saving", sizes, "result" if is_smaller else "problem"
        )
        yield Finding(f"compress_{chosen.name}", {}, "result")
    wins = int8.recall >= goal.recall and (int8.bytes < chosen.bytes or not result.reached)
    yield Finding(
        "compress_int8_wins" if wins else "compress_int8", {"bytes": int8.bytes, "recall": int8.recall}, "result"
    )
