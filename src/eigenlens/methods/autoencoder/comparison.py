"""Whether the network reconstructs held-out rows better than PCA does."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.methods.autoencoder.network import Network
from eigenlens.model import Decomposition

WORTHWHILE = 0.05  # of PCA's error; a smaller gain does not repay the loss of loadings
ROUNDING = 1e-10  # of the variance: what float32 training cannot tell from no error


class Comparison(NamedTuple):
    """Mean squared error per cell, in the units of the fit, on rows that neither training nor stopping saw."""

    error: float
    pca_error: float  # at the same k, fitted on the same rows
    variance: float  # the error of giving the mean for every row
    ratio: float  # of the first two; it stays in range where they would overflow or vanish
    beats_pca: bool
    pca_match: int | None  # the fewest components with which PCA does as well, if a few more suffice
    rows: Array


def compare(network: Network, pca: Decomposition, k: int, rows: Array, numbers: Array, unit: float) -> Comparison:
    """On the `rows` with these `numbers`, which are given in this `unit`. `pca` has more than k components."""
    scores, norms = pca.transform_with_norms(rows)
    by_size = np.maximum(norms[:, None] - np.cumsum(scores**2, axis=1), 0) / rows.shape[1]
    ours = network.row_errors(rows)
    theirs = ((pca.reconstruct(scores[:, :k]) - rows) ** 2).mean(axis=1)
    ratio = max(float(ours.mean()), ROUNDING) / max(float(theirs.mean()), ROUNDING)
    gains = theirs - ours
    beats_pca = ratio < 1 - WORTHWHILE and bool(gains.mean() > 2 * gains.std(ddof=1) / math.sqrt(len(rows)))
    error, pca_error, variance = (float(squares.mean()) * unit * unit for squares in (ours, theirs, rows**2))
    match = next((i + 1 for i, size in enumerate(by_size.mean(axis=0)) if size <= ours.mean()), None)
    return Comparison(error, pca_error, variance, ratio, beats_pca, match, np.sort(numbers))


def verdicts(comparison: Comparison, k: int) -> Iterator[Finding]:
    facts = {"k": k, "ratio": comparison.ratio, "rows": len(comparison.rows)}
    if not comparison.beats_pca:
        is_close = comparison.ratio >= 1 - WORTHWHILE
        yield Finding("autoencoder_pca_as_good" if is_close else "autoencoder_undecided", facts, "result")
        return
    yield Finding("autoencoder_better", facts, "result")
    if comparison.pca_match:
        yield Finding("autoencoder_pca_match", {"k": k, "match": comparison.pca_match}, "result")
