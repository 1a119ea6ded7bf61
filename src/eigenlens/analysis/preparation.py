"""What is done to the values before the fit: chosen once from the training data, then frozen for new rows."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from eigenlens.analysis import counts
from eigenlens.analysis.dataset import Dataset
from eigenlens.analysis.design import design, label_named, with_kinds
from eigenlens.analysis.options import Options
from eigenlens.analysis.scaling import Scale, choose_scale
from eigenlens.analysis.selection import left_out, missing_mask, rows_named, take_columns, take_rows
from eigenlens.arrays import Array
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.stats.combat import Correction, fit_combat
from eigenlens.stats.tables import column_squares

# Logged expression stays under about 20; raw intensities run to the tens of thousands.
UNLOGGED_EXPRESSION = 100
MAX_DENSE_CELLS = 500_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Preparation:
    """The steps in the order of their fields. None skips a step."""

    columns: tuple[str, ...]  # every measurement of the training table
    read: Array | None = None  # positions of those that new data must have
    total: float | None = None  # each sample is scaled to this sum
    log_unit: float | None = None  # log(1 + x / unit), or log(x) if it is 0
    corrected: Array | None = None  # positions, among those read, that go on to the batch correction
    correction: Correction | None = None
    fitted: Array | None = None  # positions, among those, that go on to the fit

    @property
    def features(self) -> tuple[str, ...]:
        """The columns that new data must have, in the order that `apply` takes them."""
        return self.columns if self.read is None else tuple(self.columns[i] for i in self.read.tolist())

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that new data must have."""
        return (self.correction.batch_name, *self.correction.kept) if self.correction else ()

    def apply(self, dataset: Dataset) -> Dataset:
        """Prepare new samples, whose columns are `features` and none of which is among `unusable_rows`."""
        if self.log_unit == 0 and not isinstance(dataset.values, np.ndarray):
            dataset = dense(dataset, "a plain logarithm")
        if self.total is not None or self.log_unit is not None:
            because = "the model was fitted on totals or logarithms, which need values above zero. Correct that cell."
            counts.require_sign(dataset, positive=self.log_unit == 0, because=because)
        if self.total is not None:
            dataset = counts.normalised(dataset, self.total)
        if self.log_unit is not None:
            dataset = counts.logged(dataset, self.log_unit)
        if self.corrected is not None:
            dataset = take_columns(dataset, self.corrected)
        if self.correction:
            dataset = dense(dataset, "a batch correction")
            kinds = {covariate.name: bool(covariate.levels) for covariate in self.correction.covariates}
            dataset = with_kinds(dataset, kinds | {self.correction.batch_name: True})
            batch, keep = design(dataset, self.correction.batch_name, self.correction.kept)
            dataset = replace(dataset, values=self.correction.apply(dataset.values, batch, keep), owns_values=True)
        return dataset if self.fitted is None else take_columns(dataset, self.fitted)


class Prepared(NamedTuple):
    """The table to fit, and how it came about."""

    dataset: Dataset
    recipe: Preparation
    scale: Scale
    findings: tuple[Finding, ...]
    rows: Array  # where each sample was in the data as read
    missing_cells: int  # in the data as read, those of empty rows and columns included
    uncorrected: Any = None  # the values of `dataset` before a batch correction
    corrected: Dataset | None = None  # after it, before the most variable features were picked
    supplementary: Dataset | None = None  # prepared, but not for the fit


def prepare(dataset: Dataset, options: Options) -> Prepared:
    """Choose and carry out every step. The values may be changed in place where the data set owns them."""
    is_counts = dataset.hint == "counts"
    normalize = is_counts if options.normalize is None else options.normalize
    log = is_counts if options.log is None else options.log
    findings = [Finding("raw_counts")] if is_counts and options.normalize is None and options.log is None else []
    recipe = Preparation(columns=tuple(dataset.feature_names))

    excluded = rows_named(dataset, options.exclude_rows, "--exclude-rows")
    aside = rows_named(dataset, options.supplementary_rows, "--supplementary-rows") & ~excluded
    findings += left_out("rows_excluded", dataset.sample_ids, excluded, "note")
    findings += left_out("rows_supplementary", dataset.sample_ids, aside, "note")
    supplementary = take_rows(dataset, np.flatnonzero(aside)) if aside.any() else None
    rows = np.flatnonzero(~(excluded | aside))
    dataset = take_rows(dataset, rows)

    missing = missing_mask(dataset.values)
    if missing is not None and (empty := missing.all(axis=0)).any():
        findings += left_out("empty_features", dataset.feature_names, empty)
        recipe = replace(recipe, read=np.flatnonzero(~empty))
        dataset = take_columns(dataset, np.flatnonzero(~empty))
    if log or normalize:
        step, option = ("a logarithm", "--log") if log else ("scaling to equal totals", "--normalize")
        because = f"{step} needs values that are not negative. If they are logged or centred already, drop {option}."
        counts.require_sign(dataset, positive=False, because=because)
    unusable, reasons = unusable_rows(dataset, missing, normalize=normalize)
    findings += reasons
    rows, dataset = rows[~unusable], take_rows(dataset, np.flatnonzero(~unusable))
    _require_a_table(dataset)

    if normalize:
        total, finding = counts.choose_total(dataset)
        recipe, dataset = replace(recipe, total=total), counts.normalised(dataset, total)
        findings.append(finding)
    if log:
        unit, finding = counts.choose_log_unit(dataset)
        recipe, dataset = replace(recipe, log_unit=unit), counts.logged(dataset, unit)
        findings.append(finding)
    elif options.log is None and dataset.hint == "expression":
        findings += _unlogged(dataset)

    uncorrected = corrected = None
    if options.batch is not None:
        # A correction makes a sparse table dense, so there the features are thinned out first.
        if (
            not isinstance(dataset.values, np.ndarray)
            and (top := _most_variable(dataset, options, findings)) is not None
        ):
            recipe, dataset = replace(recipe, corrected=top), take_columns(dataset, top)
        batch, *keep = (label_named(dataset, name).name for name in (options.batch, *options.keep))
        dataset = with_kinds(dense(dataset, "a batch correction"), {batch: True})
        result = fit_combat(
            dataset.values,
            *design(dataset, batch, tuple(keep)),
            reference=options.reference_batch,
            mean_only=options.mean_only,
            batch_name=batch,
            feature_names=dataset.feature_names,
        )
        recipe, uncorrected = replace(recipe, correction=result.correction), dataset.values
        dataset = corrected = replace(dataset, values=result.corrected, owns_values=False)
        findings += result.findings
    if (top := _most_variable(dataset, options, findings)) is not None:
        recipe, dataset = _fitting_only(recipe, top), take_columns(dataset, top)
        uncorrected = None if uncorrected is None else uncorrected[:, top]

    scale, reason = choose_scale(dataset, options.scale, logged=log)
    if supplementary is not None:
        supplementary = supplementary if recipe.read is None else take_columns(supplementary, recipe.read)
        supplementary, _, reasons = usable_rows(supplementary, recipe)
        supplementary = recipe.apply(supplementary)
        findings += reasons
    missing_cells = 0 if missing is None else int(np.count_nonzero(missing))
    return Prepared(
        dataset, recipe, scale, (*findings, reason), rows, missing_cells, uncorrected, corrected, supplementary
    )


def unusable_rows(dataset: Dataset, missing: Array | None, *, normalize: bool) -> tuple[Array, tuple[Finding, ...]]:
    """One boolean per sample: it has no value, or no total to scale by. Such a sample has no place on the axes."""
    empty = np.zeros(len(dataset.sample_ids), bool) if missing is None else missing.all(axis=1)
    zero = (counts.row_totals(dataset.values) == 0) & ~empty if normalize else np.zeros_like(empty)
    ids = dataset.sample_ids
    return empty | zero, left_out("empty_samples", ids, empty) + left_out("zero_total_samples", ids, zero)


def usable_rows(dataset: Dataset, recipe: Preparation) -> tuple[Dataset, Array, tuple[Finding, ...]]:
    """The new samples that `recipe` can prepare, their positions, and findings on the others."""
    unusable, findings = unusable_rows(dataset, missing_mask(dataset.values), normalize=recipe.total is not None)
    if unusable.all():
        raise InputError(f"{dataset.source}: none of the samples to project has a value in the model's columns.")
    rows = np.flatnonzero(~unusable)
    return take_rows(dataset, rows), rows, findings


def dense(dataset: Dataset, purpose: str) -> Dataset:
    """The data set with every cell stored."""
    if isinstance(dataset.values, np.ndarray):
        return dataset
    n, p = dataset.values.shape
    if n * p > MAX_DENSE_CELLS:
        raise InputError(
            f"{dataset.source} is sparse, and {purpose} needs all {n:,} x {p:,} cells, over the limit of "
            f"{MAX_DENSE_CELLS:,}. Keep fewer features, for example with --top-variable 2000."
        )
    return replace(dataset, values=dataset.values.toarray(), owns_values=True)


def _require_a_table(dataset: Dataset) -> None:
    n, p = dataset.values.shape
    if p == 0:
        raise InputError(f"{dataset.source} has no measurement with a value in the samples to analyse.")
    if n < 2:
        raise InputError(
            f"{dataset.source} has {'only one' if n else 'no'} sample to analyse, and PCA needs at least two. "
            "Check --samples-in, and which samples are empty or excluded."
        )


def _unlogged(dataset: Dataset) -> list[Finding]:
    stored = counts.cells(dataset.values)
    low, high = float(np.fmin.reduce(stored, None, initial=0)), float(np.fmax.reduce(stored, None, initial=0))
    return [Finding("looks_unlogged", {"high": high}, "problem")] if low >= 0 and high > UNLOGGED_EXPRESSION else []


def _most_variable(dataset: Dataset, options: Options, findings: list[Finding]) -> Array | None:
    """Rising positions of the features that --top-variable keeps, or None if it keeps all."""
    n, p = dataset.values.shape
    if options.top_variable is None or options.top_variable >= p:
        return None
    values = dataset.values
    if isinstance(values, np.ndarray):
        width = max(1, 1_000_000 // n)
        variances = np.concatenate([np.nanvar(values[:, j : j + width], 0, np.float64) for j in range(0, p, width)])
    else:
        variances = column_squares(values, Standardiser.about(values.sum(axis=0, dtype=np.float64) / n))
    findings.append(Finding("top_variable", {"count": options.top_variable, "total": p}))
    return np.sort(np.argsort(-variances, kind="stable")[: options.top_variable])


def _fitting_only(recipe: Preparation, top: Array) -> Preparation:
    """New data need not have the features left out, unless totals or the correction depend on them."""
    if recipe.total is not None or recipe.correction:
        return replace(recipe, fitted=top)
    return replace(recipe, read=top if recipe.read is None else recipe.read[top])
