"""The regular rows of a robust fit, which its statistics describe, and the labels that set the others apart."""

from dataclasses import replace
from itertools import compress

import numpy as np

from eigenlens.analysis.statistics.observations import Observations
from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.stats.labels import Label

CHANCE_MARKING = 0.01  # the share of unrelated labels that may be said to mark the outliers


def regular_rows(table: Observations) -> Array | slice:
    """An index of the rows that the fit describes. Unless it was robust, that is all of them, and copies nothing."""
    return slice(None) if table.regular is None else table.regular


def regular_part(table: Observations) -> Observations:
    """The table without the outliers of a robust fit."""
    rows = table.regular
    if rows is None:
        return table
    return replace(
        table,
        values=table.values[rows],
        ids=tuple(compress(table.ids, rows)),
        labels=tuple(label.take(rows) for label in table.labels),
        measures=tuple(label.take(rows) for label in table.measures),
        estimated=None if table.estimated is None else table.estimated[rows],
        regular=None,
        # These go by the rows' places in the whole table.
        undo=None,
        row_totals=None,
        is_control=None,
        filled=None,
    )


def on_rows_left_out(table: Observations) -> list[Finding]:
    """That the labels were tested without the outliers, and what the labels say of those."""
    if table.regular is None or table.regular.all():
        return []
    outlying = ~table.regular
    findings = [Finding("robust_labels_regular", {"rows": int(table.regular.sum()), "count": int(outlying.sum())})]
    for label in table.labels:
        known = ~np.isnan(label.values)
        if outlying[known].any() and not outlying[known].all():
            on_label = _on_category if label.is_category else _on_quantity
            findings += on_label(label.take(known), outlying[known])
    return findings


def _on_category(label: Label, outlying: Array) -> list[Finding]:
    """The level with most outliers beyond chance, and any other that has nothing but outliers."""
    from scipy.special import bdtrc

    label = label.without_empty_levels()
    levels, codes = label.levels or (), label.values.astype(np.intp)
    sizes, counts = np.bincount(codes), np.bincount(codes[outlying], minlength=len(levels))
    n, total = len(codes), int(outlying.sum())
    # Drawing with replacement, either the level's rows or the outliers, overstates the chance of so many.
    chances = np.minimum(bdtrc(counts - 1, sizes, total / n), bdtrc(counts - 1, total, sizes / n))
    marking, is_lost = int(chances.argmin()), counts == sizes
    findings = []
    if chances[marking] * len(levels) < CHANCE_MARKING:
        params = {"label": label.name, "level": levels[marking], "flagged": int(counts[marking])}
        params |= {"size": int(sizes[marking]), "others": (total - int(counts[marking])) / (n - int(sizes[marking]))}
        findings.append(Finding("robust_level_outlying", params, "result"))
        is_lost[marking] = False
    # Where most levels are single rows, the label only names the samples.
    if is_lost.any() and np.median(sizes) > 1:
        findings.append(Finding("robust_levels_lost", {"label": label.name, "names": list(compress(levels, is_lost))}))
    return findings


def _on_quantity(label: Label, outlying: Array) -> list[Finding]:
    """By the rank-sum test, which a skewed quantity does not mislead."""
    from scipy.special import ndtr

    _, which, ties = np.unique(label.values, return_inverse=True, return_counts=True)
    if len(ties) == 1:
        return []
    ranks = (np.cumsum(ties) - ties / 2)[which]
    z = np.corrcoef(ranks, outlying)[0, 1] * np.sqrt(len(ranks) - 1)
    if 2 * ndtr(-abs(z)) >= CHANCE_MARKING:
        return []
    means = {"outlying": float(label.values[outlying].mean()), "regular": float(label.values[~outlying].mean())}
    return [Finding("robust_quantity_outlying", {"label": label.name, **means}, "result")]
