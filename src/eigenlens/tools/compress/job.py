"""`compress`: read the vectors and any queries, and find the size."""

import warnings
from typing import TYPE_CHECKING

from eigenlens.language import language
from eigenlens.progress import Progress, silent
from eigenlens.tools.compress.compression import Compression, result_of
from eigenlens.tools.compress.compressor import RecallGoal, fit_compressor
from eigenlens.tools.compress.files import read_vectors
from eigenlens.tools.compress.options import CompressOptions, Metric

if TYPE_CHECKING:  # `compress` loads neither
    from eigenlens.report.part import Say
    from eigenlens.report.result import Result


def compress(
    X: object,
    recall: float = 0.95,
    *,
    metric: Metric = "cosine",
    top: int = 10,
    max_components: int | None = None,
    queries: object = None,
    seed: int = 0,
) -> Compression:
    """Find the fewest dimensions with which a search still finds `recall` of the true `top` neighbours.

    Parameters
    ----------
    X : array, sparse matrix, frame or path
        One vector in each row. Files are read in blocks, whatever their size.
    recall : float, default 0.95
        The share of the true neighbours that a search must still find.
    metric : {"cosine", "dot", "l2"}, default "cosine"
        How the search compares vectors.
    top : int, default 10
        How many neighbours a search returns, at most 100.
    max_components : int, optional
        The most dimensions to keep, even if the recall then falls short.
    queries : array, sparse matrix, frame or path, optional
        Real queries. By default rows of X are held out to serve as queries.
    seed : int, default 0
        Which rows are held out.

    Returns
    -------
    Compression
        The shortened vectors, their measured recall, and the map that queries must go through.

    Warns
    -----
    UserWarning
        If the recall was not reached.

    Examples
    --------
    Vectors of 32 dimensions that span only 4 lose nothing in 4.

    >>> import numpy as np
    >>> import eigenlens
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 4)) @ rng.normal(size=(4, 32))
    >>> result = eigenlens.compress(X, recall=0.95)
    >>> result.vectors.shape, result.recall
    ((300, 4), 1.0)
    """
    options = CompressOptions(
        recall=recall, metric=metric, top=top, max_components=max_components, queries=queries, seed=seed
    )
    compression = _fit(X, options, silent)
    if not compression.reached:
        warnings.warn(compression.findings[0].message(language(None)), UserWarning, stacklevel=2)
    return compression


def run(path: str, options: CompressOptions, say: "Say", progress: Progress) -> "Result[Say]":
    """The job of the command."""
    return result_of(_fit(path, options, progress), say.lang, progress)


def _fit(data: object, options: CompressOptions, progress: Progress) -> Compression:
    vectors, queries = read_vectors(data, "The data"), None
    if options.queries is not None:
        queries = read_vectors(options.queries, "The set of queries", vectors.columns)
    progress("step_fitting")
    goal = RecallGoal(options.recall, options.metric, options.top, options.max_components)
    model = fit_compressor(vectors, goal, queries, options.seed, progress)
    return Compression(model, vectors, [*vectors.paths, *(queries.paths if queries else ())])
