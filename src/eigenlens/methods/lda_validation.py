"""How well the leading discriminants, and the leading principal components, classify held-out rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.methods.lda import Discriminant, fit_discriminant, folds_of
from eigenlens.methods.pca import fit_with_scores

FOLDS = 5
MOST_DIMENSIONS = 10


class Validation(NamedTuple):
    lda: Array  # accuracy with 1, 2, ... discriminants
    pca: Array  # the same with principal components
    predicted: Array  # each row's class, from all discriminants of the fit that left it out


def cross_validate(
    values: Any, codes: Array, fit: Callable[[Any, Array, Array], Discriminant], scale: str, equal_priors: bool
) -> Validation | None:
    """Both reductions are refitted in each fold, and both feed the same classifier. None if the rows are too few."""
    (n, p), folds = values.shape, folds_of(codes, FOLDS)
    dimensions = min(MOST_DIMENSIONS, p, n - np.count_nonzero(folds == 0) - 1)
    discriminants = min(dimensions, len(np.unique(codes)) - 1)
    if dimensions < 1:
        return None
    lda, pca, predicted = np.zeros(discriminants), np.zeros(dimensions), np.empty_like(codes)
    for fold in range(min(FOLDS, n)):
        held = folds == fold
        train, test, truth = values[~held], values[held], codes[held]
        classes, train_codes = np.unique(codes[~held], return_inverse=True)
        priors = np.full(len(classes), 1 / len(classes)) if equal_priors else None
        try:
            model = fit(train, train_codes, classes)
            components, train_scores = fit_with_scores(train, dimensions, scale=scale)
            on_components = [
                fit_discriminant(train_scores[:, : d + 1], train_codes, classes, priors=priors).model
                for d in range(dimensions)
            ]
        except InputError:  # what is left of the classes has no spread
            return None
        scores, test_scores = model.transform(test), components.transform(test)
        predicted[held] = model.classify(scores)
        lda += [np.sum(model.classify(scores[:, : d + 1]) == truth) for d in range(discriminants)]
        pca += [
            np.sum(rule.classify(rule.transform(test_scores[:, : d + 1])) == truth)
            for d, rule in enumerate(on_components)
        ]
    return Validation(lda / n, pca / n, predicted)
