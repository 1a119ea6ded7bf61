"""Which labels the components follow, and whether one of them is a batch."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from enum import IntEnum
from math import ceil
from typing import NamedTuple

import numpy as np

from eigenlens.analysis.parts.association import AssociationPart
from eigenlens.analysis.statistics.kept_labels import p_values_before_correction
from eigenlens.analysis.statistics.observations import Observations
from eigenlens.analysis.statistics.regular import on_rows_left_out, regular_part, regular_rows
from eigenlens.analysis.statistics.shares import sampled_shares
from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.model import Decomposition
from eigenlens.stats.association import (
    Association,
    Shares,
    associate,
    benjamini_hochberg,
    is_testable,
    r_squared_ceiling,
    rests_on_one_row,
    with_uneven_gaps,
)
from eigenlens.stats.labels import Label
from eigenlens.stats.meaning import supplementary_categories
from eigenlens.stats.tables import sample_indices

SIGNIFICANT = 0.05
NOTABLE = 0.15  # the R2 from which a label shows in a score plot
SIGNIFICANT_IF_WEAK = 0.01  # no plot will bear out a weaker link, so it takes more evidence
ENTANGLED = 0.05  # other labels account for all but this much of such a batch's share
PLOTTED, FOLLOWS_CLOSELY = 2, 0.4  # components, and the R2 from which a measure of quality shapes one
LABELS_IN_HEADLINES = 2
LEADING = 5  # a later component is named only if none of these will do
# With this many rows an R2 has a standard error under 0.006.
ROWS_FOR_TESTS = 20_000
BATCH_NAME = re.compile(
    r"(?<![a-z])(batch|plate|lane|flow.?cell|chip|instrument|operator)(?![a-z])|^run[\W_]*(id|no|date|order)?$|批次|板号"
)


class Strength(IntEnum):
    """In the order in which links are told."""

    NOTABLE = 0
    WEAK = 1
    OF_ONE_ROW = 2


class Link(NamedTuple):
    """The component that a label is said to follow."""

    row: int  # the label's, in the `AssociationPart`
    component: int
    strength: Strength
    weight: float  # roughly the share of the variance that the label's links come to


class NoLink(NamedTuple):
    """A label that follows no component beyond chance."""

    name: str
    rows: int  # that have it
    ceiling: float  # the largest R2 that they leave possible


class OnLabels(NamedTuple):
    association: AssociationPart | None
    cautions: tuple[Finding, ...] = ()  # where no label can be tested, and so no part holds them
    notes: tuple[Finding, ...] = ()  # on the method


def describe_labels(
    scores: Array,
    table: Observations,
    model: Decomposition | None = None,
    norms: Array | None = None,
    prefix: str = "PC",
) -> OnLabels:
    """Test each label against each component. Shares of the total variance need a linear `model`."""
    if not (table.labels or table.measures):
        return OnLabels(None)
    on_outliers, regular, bulk = on_rows_left_out(table), regular_rows(table), regular_part(table)
    n = len(bulk.ids)
    rows = sample_indices(n, ROWS_FOR_TESTS)
    tested = {label: sample for label in (*bulk.labels, *bulk.measures) if is_testable(sample := label.take(rows))}
    skipped = [label.name for label in bulk.labels if label not in tested]
    untested = "robust_labels_untested" if on_outliers else "labels_untested"
    notes = [Finding(untested, {"names": skipped})] if skipped else []
    if not tested:
        return OnLabels(None, tuple(on_outliers), tuple(notes))
    if len(rows) < n:
        notes.append(Finding("labels_from_sample", {"rows": len(rows), "total": n}))

    shares = None
    if model is not None:
        bulk_norms = None if norms is None else norms[regular]
        shares, on_shares = sampled_shares(model, bulk.values, list(tested), bulk_norms, bulk.estimated)
        notes += on_shares
    labels = list(tested.values())
    uneven = with_uneven_gaps(labels, None if bulk.estimated is None else bulk.estimated[rows])
    on_gaps = [Finding("labels_uneven_gaps", {"names": [label.name for label in uneven]})] if uneven else []
    part = _association(scores[regular][rows], labels, uneven, table, model, shares, prefix)
    return OnLabels(replace(part, findings=(*part.findings, *on_outliers, *on_gaps)), (), tuple(notes))


def _association(
    scores: Array,
    labels: list[Label],
    uneven: list[Label],
    table: Observations,
    model: Decomposition | None,
    shares: Shares | None,
    prefix: str,
) -> AssociationPart:
    """`labels` are those of the rows that have these `scores`, and `uneven` those whose groups differ in their gaps."""
    tests, names = associate(scores, labels, unequal_variances=uneven), tuple(label.name for label in labels)
    # A kept label's link to a component is no surer than its link to the uncorrected features.
    least_p = p_values_before_correction(table, names)
    part = AssociationPart(
        labels=names,
        is_category=tuple(label.is_category for label in labels),
        r_squared=tests.r_squared,
        p_values=np.maximum(tests.corrected, [[least_p.get(name, 0)] for name in names]),
        share_alone=shares.alone if shares else None,
        share_adjusted=shares.adjusted if shares else None,
    )
    weights = model.variance_ratio[: scores.shape[1]] if model else 1 / np.arange(1, scores.shape[1] + 1)
    links, unlinked = _judged(labels, scores, tests, weights, table.corrected and table.corrected.batch.name)
    unsupported = {name for name, p_value in least_p.items() if p_value >= SIGNIFICANT}
    measures = {label.name for label in table.measures}
    on_measures = [_on_measure(part, link, prefix) for link in links if names[link.row] in measures]
    links = [link for link in links if names[link.row] not in measures]
    on_unlinked = _on_unlinked([label for label in unlinked if label.name not in measures], is_any_linked=bool(links))
    on_links = _on_links(part, tests, links, unsupported, prefix)
    return replace(part, measures=frozenset(measures), findings=(*on_links, *on_measures, *on_unlinked))


def category_table(model: Decomposition, table: Observations) -> dict[str, list[object]]:
    """For each level of each category: its centre on the model's components, with its cos2 and v-test."""
    columns: dict[str, list[object]] = defaultdict(list, {"label": [], "level": []})
    table = regular_part(table)
    for label in map(Label.without_empty_levels, table.labels):
        if label.levels and is_testable(label):
            columns["label"] += [label.name] * len(label.levels)
            columns["level"] += label.levels
            is_uneven = bool(with_uneven_gaps([label], table.estimated))
            found = supplementary_categories(
                model, table.values, label, unequal_variances=is_uneven, weights=table.weights
            )
            for suffix, matrix in zip(("", "_cos2", "_v_test"), found, strict=True):
                for i, column in enumerate(matrix.T):
                    columns[f"PC{i + 1}{suffix}"] += column.tolist()
    return dict(columns)


def is_batch_name(name: str) -> bool:
    return bool(BATCH_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def _judged(
    labels: list[Label], scores: Array, tests: Association, weights: Array, corrected_batch: str | None
) -> tuple[list[Link], list[NoLink]]:
    links, unlinked = [], []
    for row, label in enumerate(labels):
        # After a correction, what a batch still shares with a component comes from the labels that were kept.
        if label.name == corrected_batch:
            continue
        # Other labels' true links lower the bar of the joint correction, so each label must also pass its own.
        p_values = np.maximum(tests.corrected[row], benjamini_hochberg(tests.p_values[row]))
        r_squared = tests.r_squared[row]
        is_linked = p_values < np.where(r_squared < NOTABLE, SIGNIFICANT_IF_WEAK, SIGNIFICANT)
        if is_linked.any():
            component, strength = _best_link(label, scores, r_squared, np.flatnonzero(is_linked))
            links.append(Link(row, component, strength, float((r_squared * is_linked) @ weights)))
        else:
            ceiling = r_squared_ceiling(label, float(r_squared.max()))
            unlinked.append(NoLink(label.name, int(np.count_nonzero(~np.isnan(label.values))), ceiling))
    return links, unlinked


def _best_link(label: Label, scores: Array, r_squared: Array, components: Array) -> tuple[int, Strength]:
    """A notable link before a weak one, then one with a leading component, then the strongest."""
    is_weak = r_squared < NOTABLE
    ranked = sorted(components.tolist(), key=lambda i: (is_weak[i], i >= LEADING, -r_squared[i]))
    for component in ranked:
        if not rests_on_one_row(scores[:, component], label, SIGNIFICANT):
            return component, Strength.WEAK if is_weak[component] else Strength.NOTABLE
    return ranked[0], Strength.OF_ONE_ROW


def _on_links(
    part: AssociationPart, tests: Association, links: list[Link], unsupported: set[str], prefix: str
) -> list[Finding]:
    """The `unsupported` labels were kept by a batch correction, and show no effect before it."""
    findings: list[Finding] = []
    for row, component, strength, _ in sorted(links, key=lambda link: (link.strength, -link.weight)):
        name = part.labels[row]
        link = {"label": name, "component": f"{prefix}{component + 1}"}
        params = {
            **link,
            "r_squared": float(part.r_squared[row, component]),
            "p": float(tests.corrected[row, component]),
        }
        headlines = sum(finding.level == "result" for finding in findings)
        if name in unsupported and strength != Strength.OF_ONE_ROW:
            findings.append(Finding("combat_kept_unsupported", link, "problem"))
        elif strength != Strength.NOTABLE:
            code = "label_weak" if strength == Strength.WEAK else "label_rests_on_one_sample"
            findings.append(Finding(code, params, "note" if headlines else "result"))
        elif is_batch_name(name) and part.share_alone is not None and part.share_adjusted is not None:
            findings.append(_on_batch(params, float(part.share_alone[row]), float(part.share_adjusted[row])))
        else:
            code = "label_separates" if part.is_category[row] else "label_follows"
            findings.append(Finding(code, params, "result" if headlines < LABELS_IN_HEADLINES else "note"))
    return findings


def _on_measure(part: AssociationPart, link: Link, prefix: str) -> Finding:
    """A problem if a plotted component follows it closely."""
    plotted = np.where(part.p_values[link.row, :PLOTTED] < SIGNIFICANT, part.r_squared[link.row, :PLOTTED], 0)
    is_close = plotted.max() >= FOLLOWS_CLOSELY
    component = int(plotted.argmax()) if is_close else link.component
    params = {"component": f"{prefix}{component + 1}", "r_squared": float(part.r_squared[link.row, component])}
    return Finding(f"follows_{part.labels[link.row]}", params, "problem" if is_close else "note")


def _on_batch(params: Mapping[str, object], alone: float, adjusted: float) -> Finding:
    code = "batch_entangled" if adjusted < ENTANGLED * alone else "batch_drives_component"
    return Finding(code, {**params, "alone": alone, "adjusted": adjusted}, "problem")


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
