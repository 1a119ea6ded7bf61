"""`--method lda --label COL`."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.analysis.gaps import completed
from eigenlens.analysis.method import Method
from eigenlens.analysis.parts.meaning import MeaningPart, TopFeatures
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.sample_tables import table_of_batches
from eigenlens.analysis.scored import ScoredFit, standardiser_of
from eigenlens.analysis.statistics.labels import NOTABLE, SIGNIFICANT
from eigenlens.analysis.statistics.meaning import TOP_FEATURES
from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.census import on_marked
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.methods.lda.batches import corrected_blindly, corrected_by_fold
from eigenlens.methods.lda.discriminant import Discriminant, Fit, fit_discriminant
from eigenlens.methods.lda.options import LDAOptions
from eigenlens.methods.lda.part import DiscriminantPart
from eigenlens.methods.lda.validation import cross_validate, folds_by_subject
from eigenlens.options import Options
from eigenlens.pca.fit import fit_with_scores
from eigenlens.prepare.prepared import Prepared
from eigenlens.solvers.share import count_for_share
from eigenlens.stats.association import associate, is_testable
from eigenlens.stats.meaning import strongest
from eigenlens.stats.tables import sample_indices

# With fewer degrees of freedom than this for each feature, the covariance within classes is too noisy to invert.
ROWS_A_FEATURE = 5
# With this many rows an accuracy has a standard error under 0.004.
ROWS_FOR_VALIDATION = 20_000
MOST_CLASSES = 1000
MOST_COMPARED_CLASSES = 20
FEWEST_SUBJECTS = 4
SUBJECT_NAME = re.compile(
    r"(subject|subj|patient|participant|donor|individual|person|animal|mouse|rat|受试者|被试|患者|病人|供体|个体)"
    r"[\W_]*(id|no|number|code|name|编号|号)?",
    re.IGNORECASE,
)


class LDAMethod(Method):
    def fit(self, prepared: Prepared, options: Options) -> ScoredFit:
        name, codes, classes, findings = _classes(prepared.rows.sample, options)
        prepared, preparation = corrected_blindly(prepared)
        prepared, imputer = completed(prepared)
        dataset = prepared.rows.sample
        freedom = int(np.count_nonzero(codes >= 0)) - len(classes)
        own = options.of(LDAOptions)
        shrinkage = own.shrinkage
        if shrinkage is None:
            shrinkage = "auto" if freedom < ROWS_A_FEATURE * len(dataset.feature_names) else 0.0

        def fit(values: Any, codes: Array, classes: Array) -> Fit:
            priors = np.full(len(classes), 1 / len(classes)) if own.priors == "equal" else None
            units = None
            if shrinkage not in (0, "auto"):  # only a given amount depends on the features' units
                units = 1 / standardiser_of(values, prepared.scale).factor
            return fit_discriminant(values, codes, classes, priors=priors, shrinkage=shrinkage, units=units)

        fitted = fit(dataset.values, codes, classes)
        model = _without_nulls(fitted.model, name)
        part = _compared(prepared, name, codes, model, lambda *training: fit(*training).model)
        variance = VariancePart(eigenvalues=model.separations, ratio=model.ratio, n_components=_kept(options.k, model))
        findings += [*_on_accuracy(part), *_on_covariance(fitted, dataset, options, shrinkage, freedom)]
        if part.subject:
            findings.append(Finding("lda_folds_by_subject", {"label": part.subject, "count": part.n_subjects}))
        findings.append(Finding("lda_shares"))

        scores, meaning = model.transform(dataset.values), _meaning(model, fitted.within.spreads, dataset)
        # The discriminants were made to follow the classes, so testing those, or a label like them, means nothing.
        if alike := _labels_like_classes(dataset, name, codes):
            findings.append(Finding("lda_labels_alike", {"names": alike, "label": name}))
        untested = [name, *alike]
        predictions = table_of_batches(
            prepared.rows, lambda batch: {"class": batch.labels[name].decoded(), **model.predictions(batch.values)}
        )
        part = replace(part, findings=tuple(findings), row_tables={"predictions": predictions})
        return ScoredFit(
            prepared=prepared,
            variance=variance,
            imputer=imputer,
            projector=model,
            scores=scores,
            plan=model.plan,
            prefix="LD",
            meaning=meaning,
            parts=[part],
            untested=untested,
            preparation=preparation,
        )


METHOD = LDAMethod()


def _classes(dataset: Batch, options: Options) -> tuple[str, Array, Array, list[Finding]]:
    """The label's name, each row's code (-1 where it has no class), the classes, and what was decided."""
    categories = [name for name, label in dataset.labels.items() if label.is_category and name != options.batch]
    if not options.label and len(categories) != 1:
        known = (
            f"Its categories are {', '.join(categories)}." if categories else "A sample sheet (--samples) can add it."
        )
        raise InputError(
            f"--method lda needs the column of classes in {dataset.schema.source}. Name it with --label. {known}"
        )
    name = options.label[0] if options.label else categories[0]
    label = dataset.labels[name]
    known_rows = ~np.isnan(label.values)
    present, inverse = np.unique(label.values[known_rows], return_inverse=True)
    if (present != present.round()).any() or not 2 <= len(present) <= min(MOST_CLASSES, len(inverse) - 1):
        raise InputError(
            f"{dataset.schema.source}: {name} cannot serve as classes, with {len(present):,} different values in "
            f"{len(inverse):,} samples. Give --label a column of 2 to {MOST_CLASSES:,} categories that samples share."
        )
    codes = np.full(len(known_rows), -1)
    codes[known_rows] = inverse
    classes = np.array([label.levels[int(v)] if label.levels else f"{v:.0f}" for v in present.tolist()], object)
    findings = [Finding("lda_label", {"label": name, "count": len(classes)})]
    findings += on_marked("lda_unlabelled", dataset.sample_ids, ~known_rows)
    findings += on_marked("lda_lone_classes", classes.tolist(), np.bincount(inverse) == 1)
    return name, codes, classes, findings


def _labels_like_classes(dataset: Batch, classes: str, codes: Array) -> list[str]:
    """The other labels that account for a notable share of who is in one of the largest classes."""
    rows = np.flatnonzero(codes >= 0)
    rows = rows[sample_indices(len(rows), ROWS_FOR_VALIDATION)]
    labels = [label.take(rows) for name, label in dataset.labels.items() if name != classes]
    labels = list(filter(is_testable, labels))
    counts = np.bincount(codes[rows])
    members = codes[rows, None] == strongest(counts, MOST_COMPARED_CLASSES)
    tests = associate(members.astype(np.float64), labels)
    is_alike = (tests.corrected < SIGNIFICANT) & (tests.r_squared >= NOTABLE)
    return [label.name for label, row in zip(labels, is_alike, strict=True) if row.any()]


def _without_nulls(model: Discriminant, name: str) -> Discriminant:
    k = np.count_nonzero(model.separations)
    if not k:
        raise InputError(f"The classes of {name} have the same mean in every feature that varies within them.")
    return replace(model, axes=model.axes[:k], centroids=model.centroids[:, :k], separations=model.separations[:k])


def _kept(k: int | float | str | None, model: Discriminant) -> int:
    most = len(model.axes)
    if isinstance(k, float):
        return min(count_for_share(model.ratio, float(k)), most)
    if isinstance(k, int) and k > most:
        raise InputError(f"-k is {k}, but these {len(model.classes)} classes give only {most}. Ask for at most {most}.")
    return k if isinstance(k, int) else most


def _compared(
    prepared: Prepared,
    name: str,
    codes: Array,
    model: Discriminant,
    fit: Any,
) -> DiscriminantPart:
    values, c = prepared.rows.sample.values, len(model.classes)
    labelled = np.flatnonzero(codes >= 0)
    rows = labelled[sample_indices(len(labelled), ROWS_FOR_VALIDATION)]
    components, scores = fit_with_scores(values, min(2, *values.shape), scale=prepared.scale)
    subject, subjects = _subjects(prepared.rows.sample, name, rows)
    if prepared.preparation.batch_correction:
        table = corrected_by_fold(prepared, rows)
    else:
        tested = values[rows]
        table = lambda training: tested  # noqa: E731
    folds = folds_by_subject(codes[rows], subjects)
    validation = cross_validate(table, values.shape[1], codes[rows], folds, fit, prepared.scale)
    confusion = None
    if validation is not None:
        confusion = np.bincount(codes[rows] * c + validation.predicted, minlength=c * c).reshape(c, c)
    return DiscriminantPart(
        label=name,
        classes=tuple(model.classes.tolist()),
        counts=np.bincount(codes[labelled]),
        priors=model.priors,
        scalings=model.axes.T,
        folds=int(folds.max()) + 1,
        subject=subject,
        n_subjects=len(np.unique(subjects)),
        confusion=confusion,
        lda_accuracy=np.empty(0) if validation is None else validation.lda[: len(model.axes)],
        pca_accuracy=np.empty(0) if validation is None else validation.pca,
        pca_scores=scores,
        pca_ratio=components.variance_ratio,
    )


def _subjects(dataset: Batch, classes: str, rows: Array) -> tuple[str | None, Array]:
    """The label that says which of the rows are replicates, if any does, and a number for each row's subject."""
    for name, label in dataset.labels.items():
        if name != classes and SUBJECT_NAME.fullmatch(name):
            subjects = np.unique(label.values[rows], return_inverse=True, equal_nan=False)[1]
            if FEWEST_SUBJECTS <= subjects.max() + 1 < len(rows):
                return name, subjects
    return None, np.arange(len(rows))


def _on_accuracy(part: DiscriminantPart) -> list[Finding]:
    if part.confusion is None:
        return [Finding("lda_not_validated", level="problem")]
    rows = int(part.confusion.sum())

    def margin(*shares: float) -> float:
        """Two standard errors of the difference."""
        return 2 * (sum(share * (1 - share) for share in shares) / part.n_subjects) ** 0.5

    params = {"label": part.label, "accuracy": part.accuracy, "baseline": part.baseline}
    params |= {"rows": rows, "folds": part.folds}
    if part.accuracy <= part.baseline + margin(part.baseline):
        return [Finding("lda_no_better_than_guessing", params, "problem")]
    # The two dimensions of a score plot, unless one already shows a gap that two do not.
    pairs = [
        (d, float(part.lda_accuracy[d - 1]), float(part.pca_accuracy[d - 1]))
        for d in (2, 1)[len(part.lda_accuracy) < 2 :]
    ]
    ahead = [(d, lda, pca) for d, lda, pca in pairs if lda - pca > max(margin(lda, pca), 0.01)]
    count, lda, pca = (ahead or pairs)[0]
    comparison = Finding(
        "lda_beats_pca" if ahead else "lda_like_pca", {"count": count, "lda": lda, "pca": pca}, "result"
    )
    return [Finding("lda_accuracy", params, "result"), comparison]


def _on_covariance(fitted: Fit, dataset: Batch, options: Options, shrinkage: Any, freedom: int) -> list[Finding]:
    within, names = fitted.within, dataset.display_names or dataset.feature_names
    fixed = (within.spreads == 0) & (within.ridge == 0)
    findings = list(on_marked("lda_constant_within", names, fixed & (np.ptp(within.means, axis=0) > 0)))
    if shrinkage:
        params = {"amount": float(within.shrinkage), "n": int(freedom + len(within.means)), "p": len(names)}
        findings.append(
            Finding("lda_shrunk" if options.of(LDAOptions).shrinkage else "lda_shrunk_for_few_rows", params)
        )
    if fitted.rank < (varying := int(np.count_nonzero(within.spreads))):
        findings.append(Finding("lda_collinear", {"rank": fitted.rank, "p": varying}))
    return findings


def _meaning(model: Discriminant, spreads: Array, dataset: Batch) -> MeaningPart:
    """Weights of features that are scaled to the same spread within classes, so that their sizes compare."""
    weights = model.axes * spreads
    weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), np.finfo(float).tiny)
    top = tuple(
        TopFeatures(*(tuple(strongest(sign * row, TOP_FEATURES).tolist()) for sign in (1, -1))) for row in weights
    )
    return MeaningPart(
        names=tuple(dataset.display_names or dataset.feature_names), loadings=weights.T, top=top, suits_biplot=False
    )
