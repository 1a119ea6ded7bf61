"""`--method lda --label COL`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from eigenlens.analysis.gaps import completed
from eigenlens.analysis.method import Method
from eigenlens.analysis.parts.meaning import MeaningPart, TopFeatures
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.sample_tables import table_of_batches
from eigenlens.analysis.scored import ScoredFit, standardiser_of
from eigenlens.analysis.statistics.meaning import TOP_FEATURES
from eigenlens.arrays import Array, Matrix
from eigenlens.data.batch import Batch
from eigenlens.data.rows import Rows, is_in_hand
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.write.tables import Columns
from eigenlens.methods.lda.batches import corrected_blindly, prepared_by_fold, rows_for_folds
from eigenlens.methods.lda.classes import Classes, find_classes, on_classes
from eigenlens.methods.lda.discriminant import Discriminant, Fit, fit_discriminant
from eigenlens.methods.lda.options import LDAOptions
from eigenlens.methods.lda.part import DiscriminantPart
from eigenlens.methods.lda.trial import ROWS_A_FEATURE, Trial, draw_trial, labels_like_classes
from eigenlens.methods.lda.validation import cross_validate, folds_by_subject
from eigenlens.methods.lda.verdicts import on_accuracy, on_covariance
from eigenlens.options import Options
from eigenlens.pca.fit import fit as fit_pca
from eigenlens.prepare.prepared import Prepared
from eigenlens.solvers.scaling import Scale
from eigenlens.solvers.share import count_for_share
from eigenlens.sources.base import Source
from eigenlens.stats.meaning import strongest


class LDAMethod(Method):
    def needs_all_rows(self, options: Options) -> None:
        """Only a table with more features than samples does, and `fit` loads that."""

    def fit(self, prepared: Prepared, options: Options) -> ScoredFit:
        classes = find_classes(prepared.rows, options)
        n, p = int(classes.counts.sum()), len(prepared.rows.sample.feature_names)
        if p > n and not is_in_hand(prepared.rows):
            prepared = prepared.held("--method lda with more features than samples")
        prepared, preparation = corrected_blindly(prepared)
        prepared, imputer = completed(prepared)
        rows, own = prepared.rows, options.of(LDAOptions)
        names = tuple(rows.sample.display_names or rows.sample.feature_names)

        shrunk_as = "lda_shrunk" if own.shrinkage else None
        if own.shrinkage is None and n - len(classes.names) < ROWS_A_FEATURE * p:
            own, shrunk_as = replace(own, shrinkage="auto"), "lda_shrunk_for_few_rows"
        fit = partial(_fit, own, prepared.scale)
        fitted = fit(_values_of(rows), classes.codes, classes.names)
        model = _without_nulls(fitted.model, classes.label)
        variance = VariancePart(eigenvalues=model.separations, ratio=model.ratio, n_components=_kept(options.k, model))

        trial = draw_trial(rows_for_folds(prepared), classes)
        part = _compared_with_pca(prepared, classes, model, trial, fit)
        findings = [*on_classes(classes, rows), *on_accuracy(part), *on_covariance(fitted, names, n, shrunk_as)]
        if part.subject:
            findings.append(Finding("lda_folds_by_subject", {"label": part.subject, "count": part.n_subjects}))
        findings.append(Finding("lda_shares"))
        # The discriminants were made to follow the classes, so testing those, or a label like them, means nothing.
        if alike := labels_like_classes(trial, but_for=classes.label):
            findings.append(Finding("lda_labels_alike", {"names": alike, "label": classes.label}))
        predictions = table_of_batches(rows, partial(_predictions, model, classes.label))
        return ScoredFit(
            prepared=prepared,
            variance=variance,
            imputer=imputer,
            projector=model,
            scores=model.transform(rows.sample.values),
            plan=model.plan,
            prefix="LD",
            meaning=_meaning(model, fitted.within.spreads, names),
            parts=[replace(part, findings=tuple(findings), row_tables={"predictions": predictions})],
            untested=[classes.label, *alike],
            preparation=preparation,
        )


METHOD = LDAMethod()


def _values_of(rows: Rows) -> "Matrix | Source":
    return rows.sample.values if is_in_hand(rows) else rows.source()


def _fit(options: LDAOptions, scale: Scale, values: "Matrix | Source", codes: Array, classes: Array) -> Fit:
    priors = np.full(len(classes), 1 / len(classes)) if options.priors == "equal" else None
    shrinkage, units = options.shrinkage or 0.0, None
    if shrinkage not in (0, "auto"):  # only a given amount depends on the features' units
        units = 1 / standardiser_of(values, scale).factor
    return fit_discriminant(values, codes, classes, priors=priors, shrinkage=shrinkage, units=units)


def _without_nulls(model: Discriminant, label: str) -> Discriminant:
    k = np.count_nonzero(model.separations)
    if not k:
        raise InputError(f"The classes of {label} have the same mean in every feature that varies within them.")
    return replace(model, axes=model.axes[:k], centroids=model.centroids[:, :k], separations=model.separations[:k])


def _kept(k: int | float | str | None, model: Discriminant) -> int:
    most = len(model.axes)
    if isinstance(k, float):
        return min(count_for_share(model.ratio, float(k)), most)
    if isinstance(k, int) and k > most:
        raise InputError(f"-k is {k}, but these {len(model.classes)} classes give only {most}. Ask for at most {most}.")
    return k if isinstance(k, int) else most


def _compared_with_pca(
    prepared: Prepared, classes: Classes, model: Discriminant, trial: Trial, fit: Callable[[Matrix, Array, Array], Fit]
) -> DiscriminantPart:
    sample, c = prepared.rows.sample, len(classes.names)
    p = len(sample.feature_names)
    components = fit_pca(_values_of(prepared.rows), min(2, p), scale=prepared.scale)
    folds = folds_by_subject(trial.codes, trial.subjects)
    validation = cross_validate(prepared_by_fold(prepared, trial.samples), p, trial.codes, folds, fit, prepared.scale)
    confusion, lda_accuracy, pca_accuracy = None, np.empty(0), np.empty(0)
    if validation is not None:
        confusion = np.bincount(trial.codes * c + validation.predicted, minlength=c * c).reshape(c, c)
        lda_accuracy, pca_accuracy = validation.lda[: len(model.axes)], validation.pca
    return DiscriminantPart(
        label=classes.label,
        classes=tuple(classes.names.tolist()),
        counts=classes.counts,
        priors=model.priors,
        scalings=model.axes.T,
        folds=int(folds.max()) + 1,
        subject=trial.subject,
        n_subjects=len(np.unique(trial.subjects)),
        confusion=confusion,
        lda_accuracy=lda_accuracy,
        pca_accuracy=pca_accuracy,
        pca_scores=components.transform(sample.values),
        pca_ratio=components.variance_ratio,
    )


def _predictions(model: Discriminant, label: str, batch: Batch) -> Columns:
    return {"class": batch.labels[label].decoded(), **model.predictions(batch.values)}


def _meaning(model: Discriminant, spreads: Array, names: tuple[str, ...]) -> MeaningPart:
    """Weights of features that are scaled to the same spread within classes, so that their sizes compare."""
    weights = model.axes * spreads
    weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), np.finfo(float).tiny)

    def largest(row: Array) -> tuple[int, ...]:
        return tuple(strongest(row, TOP_FEATURES).tolist())

    top = tuple(TopFeatures(largest(row), largest(-row)) for row in weights)
    return MeaningPart(names=names, loadings=weights.T, top=top, suits_biplot=False)
