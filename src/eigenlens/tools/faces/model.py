"""Eigenfaces (Turk and Pentland 1991) and Fisherfaces (Belhumeur, Hespanha and Kriegman 1997)."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding, phrase
from eigenlens.io.model_file.saveable import Saveable
from eigenlens.model import Decomposition
from eigenlens.pca.fit import fit
from eigenlens.tools.faces.calibration import FOLDS, Calibration, calibrate
from eigenlens.tools.faces.matching import Matcher, MatchRule

METHODS = ("eigen", "fisher", "auto")
METRICS = ("euclidean", "cosine")
DEFAULT_COMPONENTS = 40
TRIED_COMPONENTS = (20, 40, 80, 160)
# Cross-validation sees the images through this many components, which for as many images is all of them.
COORDINATES = 400
EXAMPLES = 3
LEAST_USEFUL_ACCURACY = 0.75


class Matches(NamedTuple):
    """One entry for each image."""

    person: Array  # of the nearest training image
    nearest: Array  # that image's place
    distance: Array
    known: Array  # a face, and within the threshold
    is_face: Array  # near enough to the span of the eigenfaces


@dataclass(frozen=True, eq=False)
class FaceModel(Saveable):
    """The eigenfaces, the known images on them, and the limits within which a match is believed."""

    shape: tuple[int, ...]  # of one image
    people: Array
    decomposition: Decomposition
    matcher: Matcher
    calibration: Calibration
    examples: Array  # a few training images, for the report

    @property
    def n_features_in_(self) -> int:
        return self.decomposition.n_features

    def transform(self, images: ArrayLike) -> Array:
        return self.decomposition.transform(self._rows(images))

    def identify(self, images: ArrayLike) -> Matches:
        scores, squared_lengths = self.decomposition.transform_with_norms(self._rows(images))
        nearest, distance = self.matcher.nearest(scores)
        is_face = squared_lengths - np.sum(scores**2, axis=1) <= self.calibration.residual_limit**2
        known = is_face & (distance <= self.calibration.threshold)
        return Matches(self.people[self.matcher.codes[nearest]], nearest, distance, known, is_face)

    def predict(self, images: ArrayLike) -> Array:
        return self.identify(images).person

    def reconstruct(self, images: ArrayLike, k: int | None = None) -> Array:
        """The images as the first k eigenfaces draw them."""
        return self.decomposition.reconstruct(self.transform(images)[:, :k]).reshape(-1, *self.shape)

    @property
    def fisherfaces(self) -> Array | None:
        axes = self.matcher.fisher_axes
        return None if axes is None else (axes @ self.decomposition.axes).reshape(-1, *self.shape)

    @property
    def problems(self) -> tuple[Finding, ...]:
        """What anyone who relies on the model's answers must know."""
        calibration, accuracy = self.calibration, self.calibration.chosen.accuracy
        problems = []
        guessing = float(np.bincount(self.matcher.codes).max() / len(self.matcher.codes))
        if not len(calibration.chosen.known):
            problems.append(Finding("faces_not_validated", level="problem"))
        elif accuracy < LEAST_USEFUL_ACCURACY or accuracy <= guessing < 1:
            problems.append(Finding("faces_inaccurate", {"accuracy": accuracy, "guessing": guessing}, "problem"))
        if not np.isfinite(calibration.threshold):
            problems.append(Finding("faces_no_threshold", level="problem"))
        elif not calibration.has_both_errors:
            problems.append(Finding("faces_threshold_one_sided", {"threshold": calibration.threshold}, "problem"))
        elif calibration.allowed is not None and calibration.allowed < calibration.least_false_accept:
            rates = {"asked": calibration.allowed, "least": calibration.least_false_accept}
            problems.append(Finding("faces_rate_too_low", rates, "problem"))
        return tuple(problems)

    @property
    def findings(self) -> tuple[Finding, ...]:
        calibration, rule = self.calibration, self.matcher.recipe
        n_tested, share = len(calibration.chosen.known), float(self.decomposition.variance_ratio.sum())
        sizes = {"n": len(self.matcher.codes), "people": len(self.people), "k": rule.k, "share": share}
        findings = [Finding("faces_fitted", sizes, "result")]
        if n_tested:
            tested = {"accuracy": calibration.chosen.accuracy, "folds": FOLDS, "n": n_tested}
            findings.append(Finding("faces_accuracy", tested, "result"))
        if calibration.has_both_errors:
            rates = {"rejected": calibration.false_reject, "accepted": calibration.false_accept}
            findings.append(Finding("faces_threshold", {"threshold": calibration.threshold, **rates}, "result"))
        findings += [*self.problems, Finding(f"faces_{rule.method}_{rule.metric}")]
        if n_tested and len(calibration.trials) > 1:
            findings.append(Finding("faces_chosen", {"tried": len(calibration.trials)}))
        return tuple(findings)

    def _rows(self, images: ArrayLike) -> Array:
        """One row of pixels for each image. Flat images fit a model of shaped ones, and the other way round."""
        stack = stacked(images, self.shape)
        shape = stack.shape[1:]
        is_either_flat = len(shape) == 1 or len(self.shape) == 1
        if shape != self.shape and not (is_either_flat and stack[0].size == self.n_features_in_):
            raise InputError(f"These images have shape {shape}, and the model's have {self.shape}. Resize them.")
        return stack.reshape(len(stack), -1)


def fit_faces(
    images: Array,
    codes: Array,
    people: Array,
    k: int | None = None,
    *,
    method: str = "eigen",
    metric: str | None = None,
    false_accept: float | None = None,
) -> FaceModel:
    """`images` are `stacked`, and `codes` index `people`. The method "auto" chooses whatever is left as None."""
    rows = images.reshape(len(images), -1)
    most = min(len(rows) - 1, rows.shape[1])
    if most < 1:
        raise InputError("There is only 1 sample, and eigenfaces are made from the differences between images.")
    if k is not None and not 1 <= k <= most:
        raise InputError(f"{k} eigenfaces were asked for, but these {len(rows):,} images give from 1 to {most:,}.")
    can_fisher = 1 < len(people) < len(rows)
    if method == "fisher" and not can_fisher:
        raise InputError("Fisherfaces need at least two people, and more than one image of some. Use eigenfaces.")
    pca = fit(rows, min(most, max(COORDINATES, k or 0)))
    rank = int(np.count_nonzero(pca.spreads))
    coordinates, squared_lengths = pca.truncate(rank).transform_with_norms(rows)
    spans_the_images = rank < pca.n_components or rank == most
    outside = np.zeros(len(rows)) if spans_the_images else squared_lengths - np.sum(coordinates**2, axis=1)

    rules = _rules_to_try(method, metric, k, rank=rank, can_fisher=can_fisher)
    calibration = calibrate(coordinates, outside.clip(min=0), codes, rules, false_accept)
    rule = calibration.chosen.recipe
    first_of_each_person = np.unique(codes, return_index=True)[1]
    # Copies, so that the components beyond k are freed.
    kept = replace(pca.truncate(rule.k), axes=pca.axes[: rule.k].copy())
    matcher = Matcher.of(coordinates[:, : rule.k].copy(), codes, rule)
    return FaceModel(images.shape[1:], people, kept, matcher, calibration, images[first_of_each_person[:EXAMPLES]])


def _rules_to_try(method: str, metric: str | None, k: int | None, *, rank: int, can_fisher: bool) -> list[MatchRule]:
    """Simplest first. There is only one unless the method is "auto"."""
    if method != "auto":
        return [MatchRule(method, metric or "euclidean", min(k or DEFAULT_COMPONENTS, rank))]
    methods = ["eigen", "fisher"] if can_fisher else ["eigen"]
    metrics = [metric] if metric else METRICS
    counts = sorted({min(count, rank) for count in ([k] if k else TRIED_COMPONENTS)})
    return [MatchRule(*choice) for choice in product(methods, metrics, counts)]


def stacked(images: ArrayLike, single: tuple[int, ...] | None = None) -> Array:
    """Images as one array, with the images along its first axis. One of the shape `single` is a stack of one."""
    if isinstance(images, list | tuple):
        _require_one_shape([np.shape(image) for image in images])
    stack = np.asarray(images)
    stack = stack[None] if stack.shape == single else stack
    if not 2 <= stack.ndim <= 4 or not stack.size or stack.dtype.kind not in "fiub":
        raise InputError(
            f"The images form an array of {stack.dtype} with shape {stack.shape}. Give numbers with the shape "
            "(images, height, width), with colour as a last axis if there is any, or (images, pixels)."
        )
    if stack.dtype.kind == "f" and not (finite := np.isfinite(stack).reshape(len(stack), -1).all(axis=1)).all():
        raise InputError(f"Image {finite.argmin()} (counting from 0) has a pixel that is NaN or infinite. Drop it.")
    return stack


def _require_one_shape(shapes: list[tuple[int, ...]]) -> None:
    if len(set(shapes)) > 1:
        usual = Counter(shapes).most_common(1)[0][0]
        odd = [f"{number} {shape}" for number, shape in enumerate(shapes) if shape != usual]
        raise InputError(phrase("faces_shapes_differ", usual=str(usual), names=odd))
