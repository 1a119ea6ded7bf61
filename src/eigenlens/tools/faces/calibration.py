"""Accuracy, and the distances of known and unknown faces, by cross-validation inside the training images.

An image that helped to make the eigenfaces is nearer to them, and to its person, than a new one would be.
So each fold makes its own, from the images' coordinates rather than their pixels.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.methods.lda.discriminant import folds_of
from eigenlens.pca.fit import fit_with_scores
from eigenlens.threads import WORTH_A_THREAD, in_parallel
from eigenlens.tools.faces.matching import Matcher, Recipe

FOLDS = 5
STRANGER_FOLDS = 7
# Off the eigenfaces by this many times what 99% of strangers are, an image is taken not to be a face.
NOT_A_FACE = 1.25
DEFAULT_FALSE_ACCEPT = 0.05  # where no known faces can be held out to balance it with


class Trial(NamedTuple):
    recipe: Recipe
    accuracy: float  # NaN where it could not be measured
    known: Array  # each held-out image's distance to the nearest image, where its person has another


@dataclass(frozen=True, eq=False)
class Calibration:
    trials: tuple[Trial, ...]
    chosen: Trial
    unknown: Array  # the same distances, with the image's person held out altogether
    threshold: float  # either is inf where it could not be measured
    residual_limit: float
    present: float = 1.0  # the share of the people that a held-out stranger could be taken for
    margin: float = 1.0  # by which the held-out strangers' rate is multiplied, since other people will differ
    allowed: float | None = None  # the share of strangers that the threshold was set to let in: as asked, or balanced

    @property
    def false_reject(self) -> float:
        return _share(self.chosen.known > self.threshold)

    @property
    def false_accept(self) -> float:
        """Never under the allowed share: that few held-out strangers got in is partly why this threshold was chosen."""
        measured = float(_of_new_strangers(_share(self.unknown <= self.threshold), self.present, self.margin))
        return max(measured, self.allowed or 0.0)

    @property
    def least_false_accept(self) -> float:
        """The lowest rate that can be set: that of a threshold at the nearest held-out stranger."""
        return float(_of_new_strangers(1 / (len(self.unknown) + 1), self.present, 1.0))


def calibrate(
    coordinates: Array, outside: Array, codes: Array, recipes: Sequence[Recipe], false_accept: float | None
) -> Calibration:
    """Try each recipe, and set limits for the best. `outside` is each image's squared length off the coordinates."""
    trials = _trials(coordinates, codes, recipes)
    # The simplest wins a tie, and recipes come simplest first.
    chosen = max(trials, key=lambda trial: np.nan_to_num(trial.accuracy, nan=-1))
    unknown, strangers, residuals = [np.empty(0)], [np.empty(0, np.intp)], [np.empty(0)]
    people = np.random.default_rng(0).permutation(codes.max() + 1)
    for held, train, test, norms in _folds(coordinates, people[codes] % STRANGER_FOLDS, chosen.recipe.k):
        residuals.append(np.maximum(norms - np.sum(test**2, axis=1), 0) + outside[held])
        with suppress(InputError):  # Fisherfaces of one person
            unknown.append(Matcher.of(train, codes[~held], chosen.recipe).nearest(test)[1])
            strangers.append(codes[held])
    distances, squares = np.concatenate(unknown), np.concatenate(residuals)
    # Where the eigenfaces span every pixel, a residual is only rounding.
    spans_all = not len(squares) or squares.max() <= 1e-9 * np.mean(coordinates**2)
    limit = np.inf if spans_all else NOT_A_FACE * float(np.quantile(squares, 0.99)) ** 0.5
    present = 1 - float(np.sum((np.bincount(people % STRANGER_FOLDS) / len(people)) ** 2)) or 1.0
    rough = _threshold(chosen.known, distances, false_accept, present, margin=1.0)
    margin = _margin(distances <= rough, np.concatenate(strangers))
    threshold = _threshold(chosen.known, distances, false_accept, present, margin=margin)
    found = Calibration(trials, chosen, distances, threshold, limit, present, margin, false_accept)
    if false_accept is None and len(distances) and len(chosen.known):
        return replace(found, allowed=max(found.false_reject, found.least_false_accept))
    return found


def _trials(coordinates: Array, codes: Array, recipes: Sequence[Recipe]) -> tuple[Trial, ...]:
    right, distances = np.full((2, len(recipes), len(codes)), np.nan)
    # A person's only image is never held out.
    folds = np.where(np.bincount(codes)[codes] > 1, folds_of(codes, FOLDS), -1)
    for held, train, test, _ in _folds(coordinates, folds, max(recipe.k for recipe in recipes)):
        for number, recipe in enumerate(recipes):
            with suppress(InputError):  # Fisherfaces of one image a person
                places, distances[number, held] = Matcher.of(train, codes[~held], recipe).nearest(test)
                right[number, held] = codes[~held][places] == codes[held]
    tested = ~np.isnan(right)
    return tuple(
        Trial(recipe, _share(right[number, tested[number]]), distances[number, tested[number]])
        for number, recipe in enumerate(recipes)
    )


def _folds(coordinates: Array, folds: Array, k: int) -> list[tuple[Array, Array, Array, Array]]:
    """Which images are held out, the scores of the others and of them, and their squared lengths."""

    def refit(fold: int) -> tuple[Array, Array, Array, Array] | None:
        held = folds == fold
        rest = coordinates[~held]
        if not (held.any() and len(rest) > 1 and np.ptp(rest, axis=0).any()):
            return None
        model, scores = fit_with_scores(rest, min(k, len(rest) - 1, rest.shape[1]))
        real = model.truncate(int(np.count_nonzero(model.spreads)))
        return held, scores[:, : real.n_components], *real.transform_with_norms(coordinates[held])

    # An eigenproblem of this size runs on one thread, so the folds share the cores.
    numbers = range(folds.max() + 1)
    worth_threads = coordinates.size * coordinates.shape[1] >= WORTH_A_THREAD
    return [fold for fold in (in_parallel(refit, numbers) if worth_threads else map(refit, numbers)) if fold]


def _margin(is_accepted: Array, person: Array) -> float:
    """One standard error of the strangers' rate, as a factor.

    A stranger who resembles a known person gets in with most of their images, so it is people that are counted.
    """
    people = len(np.unique(person))
    if people < 2 or not is_accepted.any():
        return 1.0
    excess = np.bincount(person, is_accepted - is_accepted.mean())
    relative_error = np.sqrt(excess @ excess * people / (people - 1)) / np.count_nonzero(is_accepted)
    return float(np.exp(relative_error))


def _threshold(known: Array, unknown: Array, false_accept: float | None, present: float, *, margin: float) -> float:
    """At the rate asked for, or else where the two kinds of error are equally common."""
    if not len(unknown):
        return float(known.max()) if len(known) else np.inf
    if false_accept is not None or not len(known):
        level = (1 - (1 - (false_accept or DEFAULT_FALSE_ACCEPT)) ** present) / margin
        # With this method a further distance falls below the quantile at the stated rate, however few there are.
        return float(np.quantile(unknown, level, method="weibull"))
    both = np.unique(np.concatenate([known, unknown]))
    candidates = np.append((both[:-1] + both[1:]) / 2, both[-1])
    rejected = 1 - np.searchsorted(np.sort(known), candidates, "right") / len(known)
    accepted = _of_new_strangers(np.searchsorted(np.sort(unknown), candidates, "right") / len(unknown), present, margin)
    return float(candidates[np.argmin(np.maximum(rejected, accepted))])


def _of_new_strangers(accepted: Any, present: float, margin: float) -> Any:
    """From the held-out strangers' rate to that with all the people known, each one more chance of a match."""
    return 1 - (1 - np.minimum(accepted * margin, 1)) ** (1 / present)


def _share(flags: Array) -> float:
    return float(flags.mean()) if len(flags) else float("nan")
