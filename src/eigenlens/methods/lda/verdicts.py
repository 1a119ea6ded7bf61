"""The findings on how well LDA classifies, and on the covariance that it rests on."""

from collections.abc import Iterator, Sequence

import numpy as np

from eigenlens.data.census import on_marked
from eigenlens.findings import Finding
from eigenlens.methods.lda.discriminant import Fit
from eigenlens.methods.lda.part import DiscriminantPart

LEAST_LEAD = 0.01  # in accuracy, of LDA over PCA


def on_accuracy(part: DiscriminantPart) -> list[Finding]:
    if part.confusion is None:
        return [Finding("lda_not_validated", level="problem")]
    params = {"label": part.label, "accuracy": part.accuracy, "baseline": part.baseline}
    params |= {"rows": int(part.confusion.sum()), "folds": part.folds}
    if part.accuracy <= part.baseline + _margin(part, part.baseline):
        return [Finding("lda_no_better_than_guessing", params, "problem")]
    return [Finding("lda_accuracy", params, "result"), _against_pca(part)]


def on_covariance(fitted: Fit, names: Sequence[str], n: int, shrunk_as: str | None) -> Iterator[Finding]:
    """`shrunk_as` is the code that says why the covariance of these n samples was shrunk, if it was."""
    within = fitted.within
    is_fixed = (within.spreads == 0) & (within.ridge == 0)
    yield from on_marked("lda_constant_within", names, is_fixed & (np.ptp(within.means, axis=0) > 0))
    if shrunk_as:
        yield Finding(shrunk_as, {"amount": float(within.shrinkage), "n": n, "p": len(names)})
    if fitted.rank < (varying := int(np.count_nonzero(within.spreads))):
        yield Finding("lda_collinear", {"rank": fitted.rank, "p": varying})


def _against_pca(part: DiscriminantPart) -> Finding:
    """In the two dimensions of a score plot, unless one already shows a gap that two do not."""

    def comparison(code: str, count: int) -> Finding:
        lda, pca = float(part.lda_accuracy[count - 1]), float(part.pca_accuracy[count - 1])
        return Finding(code, {"count": count, "lda": lda, "pca": pca}, "result")

    plotted = min(2, len(part.lda_accuracy))
    for count in range(plotted, 0, -1):
        lda, pca = part.lda_accuracy[count - 1], part.pca_accuracy[count - 1]
        if lda - pca > max(_margin(part, lda, pca), LEAST_LEAD):
            return comparison("lda_beats_pca", count)
    return comparison("lda_like_pca", plotted)


def _margin(part: DiscriminantPart, *accuracies: float) -> float:
    """Two standard errors of an accuracy, or of the difference between two."""
    return 2 * (sum(share * (1 - share) for share in accuracies) / part.n_subjects) ** 0.5
