"""Choosing a recommender's penalties on ratings held out from the training data."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from eigenlens.arrays import Array
from eigenlens.tools.recommend.als import SETTLED, Completion, Penalty, RatingFactors

FEWEST_RATINGS = 50
MOST_HELD_OUT = 100_000
BIAS_PENALTIES = (0.1, 1.0, 3.0, 10.0, 30.0, 100.0)
USUAL_BIAS_PENALTY = 3.0
STEP = 1.5  # from one penalty to the next
MOST_STEPS = 20
# The descent ends once the error is level, has risen, or is as good as zero. Each is a multiple of another error.
LEVEL, RISEN, NEGLIGIBLE = 0.999, 1.005, 1e-3
GAP = 1.5  # between the sizes of two factors in a row, where the real ones may end
KEPT_GAIN = 0.75  # over biases alone, by the factors before a gap, for that rank to be tried


@dataclass(frozen=True, eq=False)
class HeldOutErrors:
    """Root mean squared errors on the held-out ratings, in the ratings' own units."""

    n_held_out: int
    mean_rmse: float
    bias_rmse: float
    penalties: Array
    rmses: Array

    @property
    def rmse(self) -> float:
        return float(min(self.bias_rmse, *self.rmses))


class _Descent(NamedTuple):
    """The best fit along a run of falling penalties, and the errors of all."""

    error: float
    penalty: Penalty
    factors: RatingFactors
    penalties: Array
    errors: Array


class _Split:
    """Standardised ratings to train on, and others to measure a fit with."""

    def __init__(self, ratings: csr_array, spread: float) -> None:
        cells = ratings.tocoo()
        count = min(max(ratings.nnz // 10, min(ratings.nnz // 5, 1000)), MOST_HELD_OUT)  # a fifth of a small table
        held = np.zeros(ratings.nnz, bool)
        held[np.random.default_rng(0).choice(ratings.nnz, count, replace=False)] = True
        self.users, self.items, self.truth = cells.row[held], cells.col[held], cells.data[held]
        self.training = Completion(csr_array((cells.data[~held], (cells.row[~held], cells.col[~held])), ratings.shape))
        self.range = ratings.data.min(), ratings.data.max()
        self.spread = spread

    def error(self, fitted: RatingFactors) -> float:
        """The held-out root mean squared error, in the ratings' own units."""
        predicted = fitted.predict(self.users, self.items).clip(*self.range)
        return self.spread * float(np.sqrt(np.mean((predicted - self.truth) ** 2)))


def choose_penalty(ratings: csr_array, rank: int, spread: float) -> tuple[Penalty, RatingFactors, HeldOutErrors]:
    """Lower the penalty step by step, each fit starting from the last, until the held-out error rises.

    The factors returned are the best found, and have biases alone if those did as well.
    """
    split = _Split(ratings, spread)
    bias_errors = [split.error(split.training.biases(penalty)) for penalty in BIAS_PENALTIES]
    bias_penalty, bias_error = BIAS_PENALTIES[np.argmin(bias_errors)], min(bias_errors)
    biases = split.training.biases(bias_penalty)

    # Strong penalties all leave the biases alone, so the error may be level for a while before it falls.
    strongest = Penalty(split.training.noise_edge, bias_penalty)
    best = _descend(split, split.training.random_start(biases, rank), strongest, patience=3)
    fewer = best.factors.truncate(_rank_at_gap(best.factors.sizes()))
    if fewer.rank and bias_error - split.error(fewer) > KEPT_GAIN * (bias_error - best.error) > 0:
        # With no spare factors to fit the noise, the real ones need much less shrinking.
        best = min(best, _descend(split, fewer, best.penalty, patience=2), key=lambda descent: descent.error)
    mean_error = spread * float(np.sqrt(np.mean(split.truth**2)))
    errors = HeldOutErrors(len(split.truth), mean_error, bias_error, best.penalties, best.errors)
    return best.penalty, best.factors if best.error < bias_error else biases, errors


def _descend(split: _Split, fitted: RatingFactors, first: Penalty, *, patience: int) -> _Descent:
    """Lower the penalty on factors from `first`. A level error ends that only after `patience` steps."""
    penalties = np.array([float(f"{first.factors / STEP**step:.3g}") for step in range(MOST_STEPS)])  # fit to be typed
    best, errors = fitted, []
    for step, penalty in enumerate(penalties):
        fitted = split.training.fit(fitted, Penalty(penalty, first.biases), 2 * SETTLED)
        errors.append(split.error(fitted))
        if errors[-1] == min(errors):
            best = fitted
        is_level = step >= patience and min(errors[-2:]) > LEVEL * min(errors[:-2])
        if is_level or errors[-1] > RISEN * min(errors) or errors[-1] < NEGLIGIBLE * split.spread:
            break
    chosen = Penalty(float(penalties[np.argmin(errors)]), first.biases)
    return _Descent(min(errors), chosen, best, penalties[: len(errors)], np.array(errors))


def _rank_at_gap(sizes: Array) -> int:
    """The number of factors before the sharpest drop in size, or 0 if they tail off smoothly."""
    drops = sizes[:-1] / np.maximum(sizes[1:], 0.1 * sizes[0] + 1e-30)
    return int(drops.argmax()) + 1 if drops.max(initial=0) > GAP else 0
