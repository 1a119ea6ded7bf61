"""The part of a summary that only LDA has."""

from dataclasses import dataclass
from typing import Any

from eigenlens.arrays import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class DiscriminantPart:
    """The classes, and cross-validated accuracies beside PCA's. With too few rows for those, they are empty."""

    label: str
    classes: tuple[str, ...]
    counts: Array
    priors: Array
    folds: int
    subject: str | None  # the label whose replicates were held out together
    n_subjects: int  # among the rows tested; without such a label each row is one
    confusion: Array | None  # true x predicted, of held-out rows
    lda_accuracy: Array  # with 1, 2, ... dimensions
    pca_accuracy: Array
    pca_scores: Array  # the rows of `Summary.scores` on the first two principal components
    pca_ratio: Array

    @property
    def accuracy(self) -> float:
        """With every discriminant."""
        return float("nan") if self.confusion is None else float(self.confusion.trace() / self.confusion.sum())

    @property
    def baseline(self) -> float:
        """The accuracy of always naming the largest class."""
        return float(self.counts.max() / self.counts.sum())

    def as_json(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "pca_scores"}
        return {**fields, "accuracy": self.accuracy, "baseline": self.baseline}
