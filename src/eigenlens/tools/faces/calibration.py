"""Accuracy, and the distances of known and unknown faces, by cross-validation inside the training images.

An image that helped to make the eigenfaces is nearer to them, and to its person, than a new one would be.
So each fold makes its own, from the images' coordinates rather than their pixels.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.methods.lda.discriminant import folds_of
from eigenlens.pca.fit import fit_with_scores
from eigenlens.threads import WORTH_A_THREAD, in_parallel
from eigenlens.tools.faces.matching import Matcher, MatchRule

FOLDS = 5
STRANGER_FOLDS = 7
# Off the eigenfaces by this many times what 99% of strangers are, an image is taken not to be a face.
NOT_A_FACE = 1.25
ROUNDING = 1e-9  # of the mean squared coordinate
DEFAULT_FALSE_ACCEPT = 0.05  # where no known faces can be held out to balance it with


class RuleTrial(NamedTuple):
    """How one rule did on held-out images."""

    recipe: MatchRule
    accuracy: float  # NaN where it could not be measured
    known: Array  # each held-out image's distance to the nearest image, where its person has another


class Fold(NamedTuple):
    """The images on eigenfaces that were made without some of them."""

    is_held_out: Array
    training_scores: Array
    held_scores: Array
    held_squared_lengths: Array


class Strangers(NamedTuple):
    """Images whose person was held out altogether."""

    distances: Array  # to the nearest image
    people: Array  # whose each distance is
    squared_residuals: Array  # off the eigenfaces
    present: float  # the share of the people that a stranger could be taken for


@dataclass(frozen=True, eq=False)
class Calibration:
    """The rule that was chosen, and the limits beyond which an image is a stranger's or not a face."""

    trials: tuple[RuleTrial, ...]
    chosen: RuleTrial
    unknown: Array  # the same distances, with the image's person held out altogether
    threshold: float  # either is inf where it could not be measured
    residual_limit: float
    present: float = 1.0  # the share of the people that a held-out stranger could be taken for
    margin: float = 1.0  # by which the held-out strangers' rate is multiplied, since other people will differ
    allowed: float | None = None  # the share of strangers that the threshold was set to let in: as asked, or balanced

    @property
    def has_both_errors(self) -> bool:
        """Whether there were images enough to hold out both known faces and strangers."""
        return len(self.chosen.known) > 0 and len(self.unknown) > 0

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
    coordinates: Array, outside: Array, codes: Array, rules: Sequence[MatchRule], false_accept: float | None
) -> Calibration:
    """Try each rule, and set limits for the best. `outside` is each image's squared length off the coordinates."""
    trials = _try_rules(coordinates, codes, rules)
    # The simplest wins a tie, and rules come simplest first.
    chosen = max(trials, key=lambda trial: np.nan_to_num(trial.accuracy, nan=-1))
    strangers = _hold_out_people(coordinates, outside, codes, chosen.recipe)
    rough_threshold = _threshold(chosen.known, strangers, false_accept, margin=1.0)
    margin = _margin(strangers.distances <= rough_threshold, strangers.people)
    calibration = Calibration(
        trials=trials,
        chosen=chosen,
        unknown=strangers.distances,
        threshold=_threshold(chosen.known, strangers, false_accept, margin=margin),
        residual_limit=_residual_limit(strangers.squared_residuals, coordinates),
        present=strangers.present,
        margin=margin,
        allowed=false_accept,
    )
    if false_accept is None and calibration.has_both_errors:
        return replace(calibration, allowed=max(calibration.false_reject, calibration.least_false_accept))
    return calibration


def _try_rules(coordinates: Array, codes: Array, rules: Sequence[MatchRule]) -> tuple[RuleTrial, ...]:
    is_right, distances = np.full((2, len(rules), len(codes)), np.nan)
    # A person's only image is never held out.
    fold_of_image = np.where(np.bincount(codes)[codes] > 1, folds_of(codes, FOLDS), -1)
    for held, training_scores, held_scores, _ in _refit(coordinates, fold_of_image, max(rule.k for rule in rules)):
        for number, rule in enumerate(rules):
            with suppress(InputError):  # Fisherfaces of one image a person
                places, distances[number, held] = Matcher.of(training_scores, codes[~held], rule).nearest(held_scores)
                is_right[number, held] = codes[~held][places] == codes[held]
    tested = ~np.isnan(is_right)
    return tuple(
        RuleTrial(rule, _share(is_right[number, tested[number]]), distances[number, tested[number]])
        for number, rule in enumerate(rules)
    )


def _hold_out_people(coordinates: Array, outside: Array, codes: Array, rule: MatchRule) -> Strangers:
    fold_of_person = np.random.default_rng(0).permutation(codes.max() + 1) % STRANGER_FOLDS
    distances, people, residuals = [np.empty(0)], [np.empty(0, np.intp)], [np.empty(0)]
    for held, training_scores, held_scores, squared_lengths in _refit(coordinates, fold_of_person[codes], rule.k):
        residuals.append(np.maximum(squared_lengths - np.sum(held_scores**2, axis=1), 0) + outside[held])
        with suppress(InputError):  # Fisherfaces of one person
            distances.append(Matcher.of(training_scores, codes[~held], rule).nearest(held_scores)[1])
            people.append(codes[held])
    absent = float(np.sum((np.bincount(fold_of_person) / len(fold_of_person)) ** 2))
    return Strangers(np.concatenate(distances), np.concatenate(people), np.concatenate(residuals), (1 - absent) or 1.0)


def _refit(coordinates: Array, fold_of_image: Array, k: int) -> list[Fold]:
    """Up to k eigenfaces without each fold in turn. A fold that leaves too little to fit is skipped."""

    def refit_without(fold: int) -> Fold | None:
        held = fold_of_image == fold
        rest = coordinates[~held]
        if not (held.any() and len(rest) > 1 and np.ptp(rest, axis=0).any()):
            return None
        model, scores = fit_with_scores(rest, min(k, len(rest) - 1, rest.shape[1]))
        rank = int(np.count_nonzero(model.spreads))
        return Fold(held, scores[:, :rank], *model.truncate(rank).transform_with_norms(coordinates[held]))

    # An eigenproblem of this size runs on one thread, so the folds share the cores.
    numbers = range(fold_of_image.max() + 1)
    is_worth_threads = coordinates.size * coordinates.shape[1] >= WORTH_A_THREAD
    folds = in_parallel(refit_without, numbers) if is_worth_threads else map(refit_without, numbers)
    return [fold for fold in folds if fold]


def _residual_limit(squared_residuals: Array, coordinates: Array) -> float:
    """How far off the eigenfaces a face may lie. Where they span every pixel, a residual is only rounding."""
    if not len(squared_residuals) or squared_residuals.max() <= ROUNDING * np.mean(coordinates**2):
        return np.inf
    return NOT_A_FACE * float(np.quantile(squared_residuals, 0.99)) ** 0.5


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


def _threshold(known: Array, strangers: Strangers, false_accept: float | None, *, margin: float) -> float:
    """At the rate asked for, or else where the two kinds of error are equally common."""
    unknown, present = strangers.distances, strangers.present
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


def _of_new_strangers(accepted: float | Array, present: float, margin: float) -> Array:
    """From the held-out strangers' rate to that with all the people known, each one more chance of a match."""
    return 1 - (1 - np.minimum(accepted * margin, 1)) ** (1 / present)


def _share(flags: Array) -> float:
    return float(flags.mean()) if len(flags) else float("nan")
