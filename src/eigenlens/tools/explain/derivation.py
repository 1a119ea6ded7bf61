"""The numbers of each step: the engine's own fit, and beside it the arithmetic that checks it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.base import result_dtype
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import InputError
from eigenlens.model import Decomposition
from eigenlens.pca.fit import fit
from eigenlens.solvers.scaling import Scale
from eigenlens.solvers.share import count_for_share
from eigenlens.solvers.spectrum import EPS
from eigenlens.stats.tables import cross_products, dense, sample_indices

CORNER_ROWS = 10
CORNER_COLUMNS = 6
DRAWN_ROWS = 300
SVD_WORK = 2e9  # n * p * min(n, p) up to which the check runs an SVD of the whole table
SPREADS = (1e-70, 1e70)  # beyond these a determinant, or a covariance itself, cannot be written down


@dataclass(frozen=True, eq=False, kw_only=True)
class Derivation:
    """Matrices hold a corner of a large table, but are always calculated from all of it."""

    model: Decomposition  # every component of a small table, or the leading ones of a large one
    n_kept: int
    scale: str
    ids: Sequence[str]
    features: Sequence[str]
    corner: Array  # the columns shown: of a wide table, the first that vary
    data: Array
    centred: Array  # scaled too, if that was asked for
    cross_products: Array  # of the centred columns
    covariance_times_axis: Array  # C v for the first eigenvector
    scores: Array
    score_variances: Array
    singular_values: Array
    singular_vectors: Array  # features x components
    has_full_svd: bool
    plane: Array | None  # for two columns: centred rows to draw
    drawn_scores: Array  # of the same rows, on the first two components
    pair: "Derivation | None"  # for more columns: that of the first two that vary, alone

    @property
    def mean(self) -> Array:
        return self.model.mean[self.corner]

    @property
    def covariance(self) -> Array:
        return self.cross_products / (self.model.n_samples - 1)

    @property
    def eigenvalues(self) -> Array:
        return self.model.eigenvalues

    @property
    def variance_ratio(self) -> Array:
        return self.model.variance_ratio

    @property
    def eigenvectors(self) -> Array:
        """Features x components."""
        return self.model.axes.T[self.corner, :CORNER_COLUMNS]


def derive(
    values: Matrix, ids: Sequence[str], features: Sequence[str], k: int | float | None, scale: Scale
) -> Derivation:
    """`k` is the number of components to project on, or a share of the variance."""
    n, p = values.shape
    if isinstance(k, int) and k > min(n, p):
        raise InputError(f"-k is {k}, but {n:,} samples of {p:,} features have at most {min(n, p)} components.")
    is_small = n * p * min(n, p) <= SVD_WORK
    eps = EPS[result_dtype(values.dtype)]
    if is_small:
        values = dense(values).astype(np.float64, copy=False)
    wanted = k if isinstance(k, float) else min(n, p, max(k or 0, CORNER_COLUMNS))
    model = fit(values, None if is_small else wanted, scale=scale)
    if not SPREADS[0] < model.total_spread < SPREADS[1]:
        raise InputError(
            f"The spread of the data is {model.total_spread:.1e}, too extreme to write its covariances out. "
            "Change its units, or use --scale unit."
        )
    if isinstance(k, float):
        k = min(count_for_share(model.variance_ratio, k, eps=eps), int(np.count_nonzero(model.spreads)))
    shown = model.truncate(CORNER_COLUMNS)
    scores = np.asarray(shown.transform(values), np.float64)
    corner = np.arange(p) if p <= CORNER_COLUMNS else np.flatnonzero(model.column_spreads)[:CORNER_COLUMNS]
    columns, whole = dense(values[:, corner]), model.standardiser
    centred = Standardiser(whole.origin[corner], whole.offset[corner], whole.factor[corner]).apply(columns)
    singular_values, vectors = _whole_svd(values, model) if is_small else _leading_svd(values, shown, scores)
    return Derivation(
        model=model,
        n_kept=k or min(2, max(p - 1, 1), n - 1),
        scale=scale,
        ids=ids[:CORNER_ROWS],
        features=[features[j] for j in corner],
        corner=corner,
        data=columns[:CORNER_ROWS].copy(),
        centred=centred[:CORNER_ROWS].copy(),
        cross_products=centred.T @ centred,
        covariance_times_axis=centred.T @ scores[:, 0] / (n - 1),
        scores=scores[:CORNER_ROWS].copy(),
        score_variances=scores.var(axis=0, ddof=1),
        singular_values=singular_values[:CORNER_COLUMNS],
        singular_vectors=vectors[corner, :CORNER_COLUMNS].copy(),
        has_full_svd=is_small,
        plane=centred[sample_indices(n, DRAWN_ROWS)] if p == 2 else None,
        drawn_scores=scores[sample_indices(n, DRAWN_ROWS), :2],
        pair=_of_two_columns(values, ids, features, model, scale) if p > 2 else None,
    )


def _of_two_columns(
    values: Matrix, ids: Sequence[str], features: Sequence[str], model: Decomposition, scale: Scale
) -> Derivation | None:
    two = np.flatnonzero(model.column_spreads)[:2]
    if len(two) == 2:
        with suppress(InputError):  # their spread alone is too extreme
            return derive(dense(values[:, two]), ids, [features[j] for j in two], None, scale)
    return None


def _whole_svd(values: Matrix, model: Decomposition) -> tuple[Array, Array]:
    """The singular values and right singular vectors (features x components), found apart from the engine."""
    svd = np.linalg.svd(model.standardiser.apply(dense(values)), full_matrices=False)
    return svd.S, svd.Vh.T


def _leading_svd(values: Matrix, model: Decomposition, scores: Array) -> tuple[Array, Array]:
    """The same for the model's components alone, from the definition: s = |Zv|, u = Zv / s, and v again is Z'u / s."""
    singular_values = np.linalg.norm(scores, axis=0)
    squares = np.where(model.spreads > 0, singular_values**2, np.inf)
    return singular_values, cross_products(values, model.standardiser, scores).T / squares
