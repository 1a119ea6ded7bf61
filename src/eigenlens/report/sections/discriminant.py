"""LDA beside PCA."""

from dataclasses import replace

import numpy as np

from eigenlens.methods.lda.part import DiscriminantPart
from eigenlens.report.charts.basic import line_chart
from eigenlens.report.charts.scores import score_chart
from eigenlens.report.page import Block, Figure, Grid, Text, percent
from eigenlens.report.subject import Subject

MOST_COLUMNS = 12
MOST_ROWS = 100


def discriminant_blocks(subject: Subject) -> list[Block]:
    part, say = subject.summary.discriminant, subject.say
    if part is None:
        return []
    names = [f"PC{i + 1}" for i in range(part.pca_scores.shape[1])]
    components = replace(subject.cloud, values=part.pca_scores, names=names, shares=part.pca_ratio)
    blocks: list[Block] = [
        Text(say("lda_report_intro", label=part.label)),
        Figure(score_chart(components, colour=part.label), say("lda_caption_pca"), half=True),
        Figure(score_chart(subject.cloud, colour=part.label), say("lda_caption_lda"), half=True),
    ]
    if part.confusion is None:
        return blocks
    curves = {"LDA": part.lda_accuracy, "PCA": part.pca_accuracy}
    chart = line_chart(
        {name: (np.arange(1, len(curve) + 1), curve) for name, curve in curves.items()},
        say("lda_dimensions"),
        say("lda_held_out"),
        y_format=".0%",
        y_domain=(0, 1),
        y_mark=(part.baseline, say("lda_baseline")),
    )
    return [*blocks, Figure(chart, say("lda_caption_accuracy", folds=part.folds)), _classes_table(subject, part)]


def _classes_table(subject: Subject, part: DiscriminantPart) -> Grid:
    """The confusion matrix, or for many classes the worst of them."""
    assert part.confusion is not None
    say, tested, few = subject.say, part.confusion.sum(axis=1), len(part.classes) <= MOST_COLUMNS
    right = np.divide(part.confusion.diagonal(), tested, out=np.full(len(tested), np.nan), where=tested > 0)
    shown = range(len(right)) if few else np.argsort(right, kind="stable")[:MOST_ROWS].tolist()
    rows = [
        (
            part.classes[i],
            part.counts[i],
            percent(part.priors[i]),
            percent(right[i]),
            *(part.confusion[i] if few else ()),
        )
        for i in shown
    ]
    header = [part.label, say("lda_samples"), say("lda_prior"), say("lda_held_out")]
    header += [f"→ {name}" for name in part.classes] if few else []
    return Grid(header, rows, say("lda_caption_confusion" if few else "lda_caption_classes"))
