"""Which labels the components follow, and whether one of them is a batch."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenlens.analysis.statistics.table import Table
from eigenlens.analysis.summary import AssociationPart
from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.model import Decomposition
from eigenlens.stats.association import Shares, associate, is_testable, variance_shares
from eigenlens.stats.labels import Label
from eigenlens.stats.meaning import supplementary_categories
from eigenlens.stats.tables import sample_indices

SIGNIFICANT = 0.05
NOTABLE = 0.15  # the R2 from which a label shows in a score plot
LABELS_IN_HEADLINES = 2
LEADING = 5  # a later component is named only if none of these will do
# With this many rows an R2 has a standard error under 0.006.
ROWS_FOR_TESTS = 20_000
FEWEST_ROWS_FOR_SHARES = 2_000
CELLS_FOR_SHARES = 1_000_000
BATCH_NAME = re.compile(
    r"(?<![a-z])(batch|plate|lane|flow.?cell|chip|instrument|operator)(?![a-z])|^run[\W_]*(id|no|date|order)?$|批次|板号"
)


def describe_labels(
    scores: Array, table: Table, model: Decomposition | None = None, norms: Array | None = None, prefix: str = "PC"
) -> tuple[AssociationPart | None, tuple[Finding, ...], tuple[Finding, ...]]:
    """The tests, their findings, and notes on the method. Shares of the total variance need a linear `model`."""
    if not table.labels:
        return None, (), ()
    n = len(scores)
    rows = sample_indices(n, ROWS_FOR_TESTS)
    tested = {label: sample for label in table.labels if is_testable(sample := label.take(rows))}
    skipped = [label.name for label in table.labels if label not in tested]
    notes = [Finding("labels_untested", {"names": skipped})] if skipped else []
    if not tested:
        return None, (), tuple(notes)
    if len(rows) < n:
        notes.append(Finding("labels_from_sample", {"rows": len(rows), "total": n}))

    tests = associate(scores[rows], list(tested.values()))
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
    return part, _in_words(part, weights, table, prefix), tuple(notes)


def sampled_shares(
    model: Decomposition, values: Array, labels: Sequence[Label], norms: Array | None = None
) -> tuple[Shares, list[Finding]]:
    """Each label's share of the variance, from a sample of the rows of a large table."""
    n, p = values.shape
    # Each term of the design explains 1 / rows by chance, so many levels need many rows.
    terms = sum(len(label.levels or "1") for label in labels)
    wanted = max(FEWEST_ROWS_FOR_SHARES, CELLS_FOR_SHARES // p, 200 * terms)
    # Gathering a sample costs more per row than the products do.
    if n <= 3 * min(wanted, ROWS_FOR_TESTS):
        return variance_shares(model, values, labels, norms), []
    rows = sample_indices(n, min(wanted, ROWS_FOR_TESTS))
    note = Finding("shares_from_sample", {"rows": len(rows), "total": n})
    sample = [label.take(rows) for label in labels]
    return variance_shares(model, values[rows], sample, None if norms is None else norms[rows]), [note]


def category_table(model: Decomposition, table: Table) -> dict[str, list[Any]]:
    """For each level of each category: its centre on the model's components, with its cos2 and v-test."""
    columns: dict[str, list[Any]] = defaultdict(list, {"label": [], "level": []})
    for label in table.labels:
        if label.levels and is_testable(label):
            columns["label"] += [label.name] * len(label.levels)
            columns["level"] += label.levels
            found = supplementary_categories(model, table.values, label)
            for suffix, matrix in zip(("", "_cos2", "_v_test"), found, strict=True):
                for i, column in enumerate(matrix.T):
                    columns[f"PC{i + 1}{suffix}"] += column.tolist()
    return dict(columns)


def _in_words(part: AssociationPart, weights: Array, table: Table, prefix: str) -> tuple[Finding, ...]:
    strength = np.where((part.p_values < SIGNIFICANT) & (part.r_squared >= NOTABLE), part.r_squared, 0)
    findings: list[Finding] = []
    for i in np.argsort(-strength @ weights, kind="stable"):
        leading = strength[i, :LEADING]
        name, component = part.labels[i], int(leading.argmax() if leading.any() else strength[i].argmax())
        # After a correction, what a batch still shares with a component comes from the labels that were kept.
        if strength[i, component] == 0 or name == table.corrected_batch:
            continue
        params = {
            "label": name,
            "component": f"{prefix}{component + 1}",
            "r_squared": float(part.r_squared[i, component]),
            "p": float(part.p_values[i, component]),
        }
        if _is_batch(name) and part.share_alone is not None and part.share_adjusted is not None:
            params |= {"alone": float(part.share_alone[i]), "adjusted": float(part.share_adjusted[i])}
            entangled = part.share_adjusted[i] < part.share_alone[i] / 20
            code = "batch_entangled" if entangled else "batch_drives_component"
            findings.append(Finding(code, params, "problem"))
        else:
            headlines = sum(finding.level == "result" for finding in findings)
            code = "label_separates" if part.is_category[i] else "label_follows"
            findings.append(Finding(code, params, "result" if headlines < LABELS_IN_HEADLINES else "note"))
    if not strength.any():
        findings.append(Finding("labels_unrelated", {"names": list(part.labels), "rows": len(table.ids)}, "result"))
    return tuple(findings)


def _is_batch(name: str) -> bool:
    return bool(BATCH_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))
