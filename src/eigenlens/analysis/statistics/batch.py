"""A batch correction, before and after."""

from typing import Any

import numpy as np

from eigenlens.analysis.parts.batch import BatchPart
from eigenlens.analysis.statistics.regular import regular_part, regular_rows
from eigenlens.analysis.statistics.removed_labels import on_removed_labels
from eigenlens.analysis.statistics.shares import sampled_shares
from eigenlens.analysis.statistics.table import Table, fit_scale
from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.pca.fit import fit, fit_with_scores
from eigenlens.stats.labels import Label

COMPONENTS_BEFORE = 3


def describe_batch(
    before: Array, after: Table, batch: Label, keep: tuple[Label, ...], *, scale: Any
) -> tuple[BatchPart, tuple[Finding, ...]]:
    """Compare the batch's share of the variance given the kept labels. Both tables have the same rows and columns.

    A plain R2 would mislead: where batch and biology overlap, it rises when a correction works.
    """
    scale = fit_scale(scale)
    rows, bulk = regular_rows(after), regular_part(after)
    bulk_batch, *bulk_keep = (label.take(rows) for label in (batch, *keep))
    on_removed = on_removed_labels(before[rows], bulk.labels, bulk_batch, bulk_keep)

    before = _completed_like(before, after.values, batch)
    model, scores = fit_with_scores(before[rows], min(COMPONENTS_BEFORE, *bulk.values.shape), scale=scale)
    # The shares need only the corrected table's own means and spreads.
    model_after = fit(bulk.values, 1, scale=scale) if scale else model
    share_before, share_after = (
        float(sampled_shares(fitted, values, (bulk_batch, *bulk_keep), estimated=bulk.estimated)[0].adjusted[0])
        for fitted, values in ((model, before[rows]), (model_after, bulk.values))
    )

    batches, groups, design = _design(batch, [label for label in keep if label.is_category])
    part = BatchPart(
        column=batch.name,
        kept=tuple(label.name for label in keep),
        batches=batches,
        groups=groups,
        design=design,
        share_before=share_before,
        share_after=share_after,
        scores_before=scores if after.regular is None else model.transform(before),
        ratio_before=model.variance_ratio,
    )
    params: dict[str, Any] = {"label": batch.name, "before": share_before, "after": share_after}
    if keep:
        return part, (*on_removed, Finding("batch_share_given", params | {"kept": list(part.kept)}, "result"))
    return part, (*on_removed, Finding("batch_share", params, "result"))


def _completed_like(before: Array, after: Array, batch: Label) -> Array:
    """With each gap filled by the imputed value, moved back by its batch's mean correction."""
    missing = np.isnan(before)
    if not missing.any():
        return before
    before = before.copy()
    for code in np.unique(batch.values):
        rows = batch.values == code
        shift = np.nansum(before[rows] - after[rows], axis=0) / np.maximum((~missing[rows]).sum(axis=0), 1)
        before[rows] = np.where(missing[rows], after[rows] + shift, before[rows])
    return before


def _design(batch: Label, categories: list[Label]) -> tuple[tuple[str, ...], tuple[str, ...], Array]:
    batches, rows = _combinations([batch])
    groups, columns = _combinations(categories) if categories else (("n",), np.zeros_like(rows))
    counts = np.bincount(rows * len(groups) + columns, minlength=len(batches) * len(groups))
    return batches, groups, counts.reshape(len(batches), len(groups))


def _combinations(labels: list[Label]) -> tuple[tuple[str, ...], Array]:
    """The combinations of levels that occur, and which one each row has."""
    codes = np.column_stack([label.values for label in labels]).astype(np.intp)
    distinct, which = np.unique(codes, axis=0, return_inverse=True)
    levels = [label.levels or () for label in labels]
    return tuple(" / ".join(levels[i][code] for i, code in enumerate(row)) for row in distinct), which.ravel()
