"""How well the leading discriminants, and the leading principal components, classify held-out rows."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.errors import InputError
from eigenlens.methods.lda.discriminant import Fit, folds_of
from eigenlens.pca.fit import fit_with_scores
from eigenlens.solvers.scaling import Scale

FOLDS = 5
MOST_DIMENSIONS = 10
RIDGE = 1e-10  # of a component's variance, for those with no spread within classes


class Validation(NamedTuple):
    lda: Array  # accuracy with 1, 2, ... discriminants
    pca: Array  # the same with principal components
    predicted: Array  # each row's class, from all discriminants of the fit that left it out


def folds_by_subject(codes: Array, subjects: Array) -> Array:
    """A subject's rows share a fold, since any of them would give the others' class away."""
    _, first, places = np.unique(subjects, return_index=True, return_inverse=True)
    return folds_of(codes[first], FOLDS)[places]


def cross_validate(
    table: Callable[[Array], Matrix],
    p: int,
    codes: Array,
    folds: Array,
    fit: Callable[[Matrix, Array, Array], Fit],
    scale: Scale,
) -> Validation | None:
    """Both reductions are refitted in each fold, and both feed the same classifier. None if the rows are too few.

    `table` gives the p features of every row, prepared with the labels of only the rows in the mask that it is given.
    """
    n = len(codes)
    dimensions = min(MOST_DIMENSIONS, p, n - int(np.bincount(folds).max()) - 1)
    discriminants = min(dimensions, len(np.unique(codes)) - 1)
    if dimensions < 1:
        return None
    lda, pca, predicted = np.zeros(discriminants), np.zeros(dimensions), np.empty_like(codes)
    for fold in np.unique(folds):
        held = folds == fold
        classes, train_codes = np.unique(codes[~held], return_inverse=True)
        try:
            values = table(~held)
            train, test, truth = values[~held], values[held], codes[held]
            model = fit(train, train_codes, classes).model
            components, train_scores = fit_with_scores(train, dimensions, scale=scale)
        except InputError:  # what is left of the classes has no spread
            return None
        scores, test_scores = model.transform(test), components.transform(test)
        predicted[held] = model.classify(scores)
        lda += [np.sum(model.classify(scores[:, : d + 1]) == truth) for d in range(discriminants)]
        on_components = _nested_guesses(train_scores, train_codes, model.priors, test_scores)
        pca += [np.sum(classes[guesses] == truth) for guesses in on_components]
    return Validation(lda / n, pca / n, predicted)


def _nested_guesses(train: Array, codes: Array, priors: Array, test: Array) -> Iterator[Array]:
    """LDA's classes from the first 1, 2, ... columns. Whitening by a Cholesky factor serves them all at once."""
    unit = np.sqrt(np.mean(train.astype(np.float64) ** 2, axis=0))
    unit[unit == 0] = np.inf
    train, test = train / unit, test / unit
    means = np.column_stack([np.bincount(codes, column) for column in train.T]) / np.bincount(codes)[:, None]
    residuals = train - means[codes]
    factor = np.linalg.cholesky(residuals.T @ residuals / (len(train) - len(means)) + RIDGE * np.eye(len(unit)))
    decisions = np.tile(np.log(priors), (len(test), 1))
    for rows, centres in zip(np.linalg.solve(factor, test.T), np.linalg.solve(factor, means.T), strict=True):
        decisions += np.outer(rows, centres) - centres**2 / 2
        yield decisions.argmax(axis=1)
