"""The part of an analysis that only LDA has: its classes, and how it compares with PCA."""

from dataclasses import dataclass, replace

import numpy as np

from eigenlens.analysis.parts.base import OwnPart, View
from eigenlens.arrays import Array
from eigenlens.io.write.tables import LazyTable, by_component
from eigenlens.report.charts.basic import line_chart
from eigenlens.report.charts.scores import score_chart
from eigenlens.report.page import Block, Figure, Grid, Section, Text, percent
from eigenlens.report.part import Say

MOST_COLUMNS = 12
MOST_ROWS = 100


@dataclass(frozen=True, eq=False, kw_only=True)
class DiscriminantPart(OwnPart):
    """The classes, and cross-validated accuracies beside PCA's. With too few rows for those, they are empty."""

    name = "discriminant"

    label: str
    classes: tuple[str, ...]
    counts: Array
    priors: Array
    scalings: Array  # features x discriminants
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

    @property
    def colour(self) -> str:
        return self.label

    def json(self, view: View) -> dict[str, object]:
        on_classes = ("label", "classes", "counts", "priors", "folds", "subject", "n_subjects")
        on_accuracy = ("confusion", "lda_accuracy", "pca_accuracy", "pca_ratio", "accuracy", "baseline")
        return {self.name: {key: getattr(self, key) for key in (*on_classes, *on_accuracy)}}

    def tables(self, view: View) -> dict[str, LazyTable]:
        return {"scalings": LazyTable.of(view.by_feature(by_component(self.scalings, view.prefix))), **self.row_tables}

    def sections(self, view: View) -> list[Section]:
        say = view.under("lda")
        names = list(by_component(self.pca_scores))
        components = replace(view.cloud, values=self.pca_scores, names=names, shares=self.pca_ratio)
        blocks: list[Block] = [
            Text(say("report_intro", label=self.label)),
            Figure(score_chart(components, colour=self.label), say("caption_pca"), half=True),
            Figure(score_chart(view.cloud, colour=self.label), say("caption_lda"), half=True),
        ]
        if self.confusion is not None:
            blocks += [self._accuracy_figure(say), self._classes_grid(say, self.confusion)]
        return [Section(say("report_heading"), blocks)]

    def _accuracy_figure(self, say: Say) -> Figure:
        curves = {"LDA": self.lda_accuracy, "PCA": self.pca_accuracy}
        chart = line_chart(
            {name: (np.arange(1, len(curve) + 1), curve) for name, curve in curves.items()},
            say("dimensions"),
            say("held_out"),
            y_format=".0%",
            y_domain=(0, 1),
            y_mark=(self.baseline, say("baseline")),
        )
        return Figure(chart, say("caption_accuracy", folds=self.folds))

    def _classes_grid(self, say: Say, confusion: Array) -> Grid:
        """The confusion matrix, or for many classes the worst of them."""
        tested = confusion.sum(axis=1)
        right = np.divide(confusion.diagonal(), tested, out=np.full(len(tested), np.nan), where=tested > 0)
        header = [self.label, say("samples"), say("prior"), say("held_out")]
        rows = list(zip(self.classes, self.counts, map(percent, self.priors), map(percent, right), strict=True))
        if len(self.classes) > MOST_COLUMNS:
            worst = np.argsort(right, kind="stable")[:MOST_ROWS]
            return Grid(header, [rows[i] for i in worst], say("caption_classes"))
        header += [f"→ {name}" for name in self.classes]
        with_counts = [(*row, *predicted) for row, predicted in zip(rows, confusion, strict=True)]
        return Grid(header, with_counts, say("caption_confusion"))
