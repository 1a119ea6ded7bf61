"""A batch correction, before and after."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from eigenlens.analysis.parts.batch import BatchPart
from eigenlens.analysis.statistics.observations import Observations
from eigenlens.analysis.statistics.regular import regular_part, regular_rows
from eigenlens.analysis.statistics.removed_labels import on_removed_labels
from eigenlens.analysis.statistics.shares import sampled_shares
from eigenlens.arrays import Array
from eigenlens.data.batch import items_at
from eigenlens.findings import Finding
from eigenlens.pca.fit import fit, fit_with_scores
from eigenlens.solvers.scaling import Scale
from eigenlens.stats.labels import Label

COMPONENTS_BEFORE = 3


def describe_batch(after: Observations, design: Sequence[Label], *, scale: Scale) -> BatchPart | None:
    """Compare the batch's share of the variance given the kept labels. `design` has those labels of every sample.

    A plain R2 would mislead: where batch and biology overlap, it rises when a correction works.
    """
    if after.corrected is None:
        return None
    before, batch, keep = after.corrected.uncorrected, after.corrected.batch, list(after.corrected.keep.values())
    rows, bulk = regular_rows(after), regular_part(after)
    bulk_batch, *bulk_keep = (label.take(rows) for label in (batch, *keep))
    on_removed = on_removed_labels(before[rows], bulk.labels, bulk_batch, bulk_keep)

    before = _completed_like(before, after.values, batch)
    model, scores = fit_with_scores(before[rows], min(COMPONENTS_BEFORE, *bulk.values.shape), scale=scale)
    # The shares need only the corrected table's own means and spreads.
    model_after = fit(bulk.values, 1, scale=scale) if scale != "none" else model
    share_before, share_after = (
        float(sampled_shares(fitted, values, (bulk_batch, *bulk_keep), estimated=bulk.estimated)[0].adjusted[0])
        for fitted, values in ((model, before[rows]), (model_after, bulk.values))
    )

    kept = [label.name for label in keep]
    shares = {"label": batch.name, "before": share_before, "after": share_after}
    on_share = Finding("batch_share_given", {**shares, "kept": kept}) if kept else Finding("batch_share", shares)
    batches, groups, counts = _design(design[0], [label for label in design[1:] if label.is_category])
    return BatchPart(
        column=batch.name,
        kept=tuple(kept),
        batches=batches,
        groups=groups,
        design=counts,
        share_before=share_before,
        share_after=share_after,
        scores_before=scores if after.regular is None else model.transform(before),
        ratio_before=model.variance_ratio,
        findings=(*on_removed, replace(on_share, level="result")),
    )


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
    """The batches, the combinations of the categories' levels that occur, and how many samples each pair has."""
    levels = [label.levels or () for label in categories]
    n_groups, codes = prod(map(len, levels)), batch.values.astype(np.int64)
    for label, own in zip(categories, levels, strict=True):  # in place, since these are of every row of a stream
        codes *= len(own)
        np.add(codes, label.values, out=codes, casting="unsafe")
    pairs, sizes = np.unique(codes, return_counts=True)
    (batches, rows), (groups, columns) = (np.unique(part, return_inverse=True) for part in np.divmod(pairs, n_groups))
    counts = np.zeros((len(batches), len(groups)), np.intp)
    counts[rows, columns] = sizes
    in_groups = (np.unravel_index(group, [len(own) for own in levels]) for group in groups)
    names = (" / ".join(own[code] for own, code in zip(levels, group, strict=True)) or "n" for group in in_groups)
    return tuple(items_at(batch.levels or (), batches)), tuple(names), counts
