"""Which labels the components follow, and whether one of them is a batch."""

import re
from collections import defaultdict
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from eigenlens.analysis.statistics.regular import on_rows_left_out, regular_part, regular_rows
from eigenlens.analysis.statistics.shares import sampled_shares
from eigenlens.analysis.statistics.table import Table
from eigenlens.analysis.summary import AssociationPart
from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.model import Decomposition
from eigenlens.stats.association import associate, benjamini_hochberg, is_testable, r_squared_ceiling, rests_on_one_row
from eigenlens.stats.labels import Label
from eigenlens.stats.meaning import supplementary_categories
from eigenlens.stats.tables import sample_indices

SIGNIFICANT = 0.05
NOTABLE = 0.15  # the R2 from which a label shows in a score plot
SIGNIFICANT_IF_WEAK = 0.01  # no plot will bear out a weaker link, so it takes more evidence
LINK_CODES = ("label_separates", "label_follows", "label_weak")
LABELS_IN_HEADLINES = 2
LEADING = 5  # a later component is named only if none of these will do
# With this many rows an R2 has a standard error under 0.006.
ROWS_FOR_TESTS = 20_000
BATCH_NAME = re.compile(
    r"(?<![a-z])(batch|plate|lane|flow.?cell|chip|instrument|operator)(?![a-z])|^run[\W_]*(id|no|date|order)?$|批次|板号"
)


class Link(NamedTuple):
    """The component that a label is said to follow."""

    row: int  # the label's, in the `AssociationPart`
    component: int
    is_weak: bool
    weight: float  # roughly the share of the variance that the label's links come to


class NoLink(NamedTuple):
    """A label that follows no component beyond chance."""

    name: str
    rows: int  # that have it
    ceiling: float  # the largest R2 that they leave possible


def describe_labels(
    scores: Array, table: Table, model: Decomposition | None = None, norms: Array | None = None, prefix: str = "PC"
) -> tuple[AssociationPart | None, tuple[Finding, ...], tuple[Finding, ...]]:
    """The tests, their findings, and notes on the method. Shares of the total variance need a linear `model`."""
    if not table.labels:
        return None, (), ()
    on_outliers, regular = on_rows_left_out(table), regular_rows(table)
    table, scores, norms = regular_part(table), scores[regular], None if norms is None else norms[regular]
    n = len(scores)
    rows = sample_indices(n, ROWS_FOR_TESTS)
    tested = {label: sample for label in table.labels if is_testable(sample := label.take(rows))}
    skipped = [label.name for label in table.labels if label not in tested]
    untested = "robust_labels_untested" if on_outliers else "labels_untested"
    notes = [Finding(untested, {"names": skipped})] if skipped else []
    if not tested:
        return None, tuple(on_outliers), tuple(notes)
    if len(rows) < n:
        notes.append(Finding("labels_from_sample", {"rows": len(rows), "total": n}))

    scores, labels = scores[rows], list(tested.values())
    tests = associate(scores, labels)
    shares = None
    if model is not None:
        shares, on_shares = sampled_shares(model, table.values, list(tested), norms)
        notes += on_shares
    part = AssociationPart(
        labels=tuple(label.name for label in tested),
        is_category=tuple(label.is_category for label in tested),
        r_squared=tests.r_squared,
        p_values=tests.corrected,
        share_alone=shares.alone if shares else None,
        share_adjusted=shares.adjusted if shares else None,
    )
    weights = model.variance_ratio[: scores.shape[1]] if model else 1 / np.arange(1, scores.shape[1] + 1)
    links, unlinked = [], []
    for row, label in enumerate(labels):
        # After a correction, what a batch still shares with a component comes from the labels that were kept.
        if label.name == table.corrected_batch:
            continue
        # Other labels' true links lower the bar of the joint correction, so each label must also pass its own.
        p_values = np.maximum(tests.corrected[row], benjamini_hochberg(tests.p_values[row]))
        if link := _link(row, label, scores, tests.r_squared[row], p_values, weights):
            links.append(link)
        else:
            ceiling = r_squared_ceiling(label, float(tests.r_squared[row].max()))
            unlinked.append(NoLink(label.name, int(np.count_nonzero(~np.isnan(label.values))), ceiling))
    findings = (*_on_links(part, links, prefix), *_on_unlinked(unlinked, is_any_linked=bool(links)))
    return part, (*findings, *on_outliers), tuple(notes)


def category_table(model: Decomposition, table: Table) -> dict[str, list[Any]]:
    """For each level of each category: its centre on the model's components, with its cos2 and v-test."""
    columns: dict[str, list[Any]] = defaultdict(list, {"label": [], "level": []})
    table = regular_part(table)
    for label in map(Label.without_empty_levels, table.labels):
        if label.levels and is_testable(label):
            columns["label"] += [label.name] * len(label.levels)
            columns["level"] += label.levels
            found = supplementary_categories(model, table.values, label)
            for suffix, matrix in zip(("", "_cos2", "_v_test"), found, strict=True):
                for i, column in enumerate(matrix.T):
                    columns[f"PC{i + 1}{suffix}"] += column.tolist()
    return dict(columns)


def is_batch_name(name: str) -> bool:
    return bool(BATCH_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def _link(row: int, label: Label, scores: Array, r_squared: Array, p_values: Array, weights: Array) -> Link | None:
    """The label's best link: a notable one before a weak one, then with a leading component, then the strongest."""
    is_weak = r_squared < NOTABLE
    is_linked = p_values < np.where(is_weak, SIGNIFICANT_IF_WEAK, SIGNIFICANT)
    for component in sorted(
        np.flatnonzero(is_linked).tolist(), key=lambda i: (is_weak[i], i >= LEADING, -r_squared[i])
    ):
        if not rests_on_one_row(scores[:, component], label, SIGNIFICANT):
            return Link(row, component, bool(is_weak[component]), float((r_squared * is_linked) @ weights))
    return None


def _on_links(part: AssociationPart, links: list[Link], prefix: str) -> list[Finding]:
    findings: list[Finding] = []
    for row, component, is_weak, _ in sorted(links, key=lambda link: (link.is_weak, -link.weight)):
        name = part.labels[row]
        params = {
            "label": name,
            "component": f"{prefix}{component + 1}",
            "r_squared": float(part.r_squared[row, component]),
            "p": float(part.p_values[row, component]),
        }
        headlines = sum(finding.level == "result" for finding in findings)
        if is_weak:
            findings.append(Finding("label_weak", params, "note" if headlines else "result"))
        elif is_batch_name(name) and part.share_alone is not None and part.share_adjusted is not None:
            params |= {"alone": float(part.share_alone[row]), "adjusted": float(part.share_adjusted[row])}
            entangled = part.share_adjusted[row] < part.share_alone[row] / 20
            code = "batch_entangled" if entangled else "batch_drives_component"
            findings.append(Finding(code, params, "problem"))
        else:
            code = "label_separates" if part.is_category[row] else "label_follows"
            findings.append(Finding(code, params, "result" if headlines < LABELS_IN_HEADLINES else "note"))
    return findings


def _on_unlinked(unlinked: list[NoLink], *, is_any_linked: bool) -> list[Finding]:
    """The ceiling tells no link from too few samples to know."""
    unrelated = [label for label in unlinked if label.ceiling < NOTABLE]
    undecided = [label for label in unlinked if label.ceiling >= NOTABLE]
    unrelated_code = "some_labels_unrelated" if is_any_linked or undecided else "labels_unrelated"
    findings = []
    for code, labels in (unrelated_code, unrelated), ("labels_undecided", undecided):
        if labels:
            params = {
                "names": [label.name for label in labels],
                "rows": max(label.rows for label in labels),
                "at_most": ceil(100 * max(label.ceiling for label in labels)) / 100,  # it is shown in whole percent
            }
            findings.append(Finding(code, params, "note" if is_any_linked else "result"))
    return findings
