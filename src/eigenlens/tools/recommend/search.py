"""Choosing a recommender's penalties on ratings held out from the training data."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from eigenlens.arrays import Array
from eigenlens.tools.recommend.als import SETTLED, Completion, Factors, Penalty

FEWEST_RATINGS = 50
MOST_HELD_OUT = 100_000
BIAS_PENALTIES = (0.1, 1.0, 3.0, 10.0, 30.0, 100.0)
USUAL_BIAS_PENALTY = 3.0
STEP = 1.5
MOST_STEPS = 20
GAP = 1.5


@dataclass(frozen=True, eq=False)
class Validation:
    """Root mean squared errors on the held-out ratings, in the ratings' own units."""

    n_held_out: int
    mean_rmse: float
    bias_rmse: float
    penalties: Array
    rmses: Array

    @property
    def rmse(self) -> float:
        return float(min(self.bias_rmse, *self.rmses))


class _Path(NamedTuple):
    """The best fit along a run of falling penalties, and the errors of all."""

    error: float
    penalty: float
    factors: Factors
    penalties: Array
    errors: Array


def search(ratings: csr_array, rank: int, spread: float) -> tuple[Penalty, Factors, Validation]:
    """Lower the penalty step by step, each fit starting from the last, until the held-out error rises.

    The factors returned are the best found, and have biases alone if those did as well.
    """
    cells = ratings.tocoo()
    size = min(max(ratings.nnz // 10, min(ratings.nnz // 5, 1000)), MOST_HELD_OUT)
    held = np.zeros(ratings.nnz, bool)
    held[np.random.default_rng(0).choice(ratings.nnz, size, replace=False)] = True
    users, items, truth = cells.row[held], cells.col[held], cells.data[held]
    training = Completion(csr_array((cells.data[~held], (cells.row[~held], cells.col[~held])), shape=ratings.shape))
    low, high = ratings.data.min(), ratings.data.max()

    def error(fitted: Factors) -> float:
        return spread * float(np.sqrt(np.mean((fitted.predict(users, items).clip(low, high) - truth) ** 2)))

    bias_errors = [error(training.biases(penalty)) for penalty in BIAS_PENALTIES]
    bias_penalty, bias_error = BIAS_PENALTIES[np.argmin(bias_errors)], min(bias_errors)
    biases = training.biases(bias_penalty)

    def descend(fitted: Factors, penalty: float, patience: int) -> _Path:
        penalties = np.array([float(f"{penalty / STEP**step:.3g}") for step in range(MOST_STEPS)])  # fit to be typed
        best, errors = fitted, []
        for step in range(MOST_STEPS):
            fitted = training.fit(fitted, Penalty(penalties[step], bias_penalty), 2 * SETTLED)
            errors.append(error(fitted))
            if errors[-1] == min(errors):
                best = fitted
            is_level = step >= patience and min(errors[-2:]) > 0.999 * min(errors[:-2])
            if is_level or errors[-1] > 1.005 * min(errors) or errors[-1] < 1e-3 * spread:
                break
        return _Path(min(errors), float(penalties[np.argmin(errors)]), best, penalties[: len(errors)], np.array(errors))

    # Strong penalties all leave the biases alone, so the error may be level for a while before it falls.
    path = descend(training.random_start(biases, rank), training.noise_edge, patience=3)
    fewer = path.factors.truncate(_rank_at_gap(path.factors.sizes()))
    if fewer.rank and bias_error - error(fewer) > 0.75 * (bias_error - path.error) > 0:
        # With no spare factors to fit the noise, the real ones need much less shrinking.
        path = min(path, descend(fewer, path.penalty, patience=2), key=lambda each: each.error)
    mean_error = spread * float(np.sqrt(np.mean(truth**2)))
    validation = Validation(size, mean_error, bias_error, path.penalties, path.errors)
    return Penalty(path.penalty, bias_penalty), path.factors if path.error < bias_error else biases, validation


def _rank_at_gap(sizes: Array) -> int:
    """The number of factors before the sharpest drop in size, or 0 if they tail off smoothly."""
    drops = sizes[:-1] / np.maximum(sizes[1:], 0.1 * sizes[0] + 1e-30)
    return int(drops.argmax()) + 1 if drops.max(initial=0) > GAP else 0
