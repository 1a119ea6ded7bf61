"""Each piece of evidence, on a table that it alone must be the first to speak of."""

import re

import numpy as np
import pytest

from eigenlens.data.infer import orientation, set_aside
from eigenlens.data.infer import vocabulary as said
from eigenlens.io.table import Table, text_array

N = 120
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(10, 2, (N, 24))
ALIKE = RANDOM.normal(8, 2, (N, 1)) + RANDOM.normal(0, 0.3, (N, 24))
CURVES = np.sin(np.linspace(0, 3, N))[:, None] + RANDOM.normal(0, 0.01, 24)


def numbered(stem, count=N, start=1):
    return [f"{stem}{number}" for number in range(start, start + count)]


def table(corner="thing", ids=None, columns="abcd", numbers=NOISE, texts=(), **facts):
    texts = {name: text_array(cells) for name, cells in {corner: ids or numbered("r"), **dict(texts)}.items()}
    return Table("table", [*texts, *columns], numbers[:, : len(columns)], texts, **facts)


ORIENTED = {
    "format_says": (table(samples_in="columns", format="geo"), "columns"),
    "is_bare_matrix": (table(is_matrix=True), "rows"),
    "has_one_column": (table("Gene", columns="a"), "rows"),
    "has_group_row": (table(column_facts={"Group": {}}), "columns"),
    "spectra_run_down": (table(ids=numbered("", start=900), numbers=CURVES), "columns"),
    "rows_are_named_like_features": (table(ids=numbered("OTU_")), "columns"),
    "columns_are_named_like_features": (table("Gene", columns=numbered("OTU_", 4)), "rows"),
    "rows_are_named_like_samples": (table("Gene", numbered("ctrl_")), "rows"),
    "corner_names_features": (table("基因"), "columns"),
    "has_group_column": (table(texts={"Species": ["x"] * N}), "rows"),
    "columns_are_wavelengths": (table(columns=numbered("nm", 24, start=900)), "rows"),
    "has_named_row_of_text": (table(column_facts={"colour": {}}), "columns"),
    "corner_names_samples": (table("Patient", columns=numbered("ctrl_", 4)), "rows"),
    "rows_are_dated": (table("Date", columns=numbered("ctrl_", 4)), "rows"),
    "row_names_repeat": (table("Gene", ["x", "y"] * (N // 2)), "rows"),
    "columns_are_named_like_samples": (table("Sample", columns=numbered("ctrl_", 4)), "columns"),
    "values_settle_the_corner": (table("Protein", numbers=ALIKE), "columns"),
}


@pytest.mark.parametrize("evidence", orientation.EVIDENCE, ids=lambda evidence: evidence.__name__)
def test_each_piece_of_evidence_orients_a_table(evidence):
    example, samples_in = ORIENTED[evidence.__name__]
    clues = orientation.Clues(example, {})
    assert next(other for other in orientation.EVIDENCE if other(clues)) is evidence
    assert orientation.find_orientation(example, {}).samples_in == samples_in


FEW_LEVELS = RANDOM.integers(0, 3, N)
SET_ASIDE = {
    "decimal_row_names": ("id", np.arange(N) / 2, "identifier"),
    "named_rank": ("名次", FEW_LEVELS, "rank"),
    "named_year": ("year of birth", 1980 + FEW_LEVELS, "year"),
    "named_date": ("Datum", 44000.5 + FEW_LEVELS, "date"),
    "timestamps": ("time", 1.6e9 + FEW_LEVELS, "date"),
    "dates_as_digits": ("taken", 20240129 + FEW_LEVELS, "date"),
    "named_id": ("PatientID", FEW_LEVELS, "identifier"),
    "counts_the_rows": ("n", np.arange(N), "counter"),
    "named_code": ("tumour stage", FEW_LEVELS, "code"),
    "unnamed_years": ("V1", 1980 + FEW_LEVELS, "year"),
}


@pytest.mark.parametrize("evidence", set_aside.COLUMN_EVIDENCE, ids=lambda evidence: evidence.__name__)
def test_each_piece_of_evidence_sets_a_column_aside(evidence):
    name, values, reason = SET_ASIDE[evidence.__name__]
    numbers = np.column_stack([values, NOISE[:, :3]])
    example = Table("table", [name, *"abc"], numbers, unnamed=frozenset({"id", "V1"}))
    assert evidence(set_aside.NumericColumn(example, name, numbers[:, 0], has_others=True)) == reason
    assert evidence(set_aside.NumericColumn(example, "a", numbers[:, 1], has_others=True)) is None
    assert set_aside.set_aside(example, example.names) == {name: reason}


def test_every_part_that_the_vocabulary_refers_to_exists():
    patterns = [value.pattern for value in vars(said).values() if isinstance(value, re.Pattern)]
    assert not [pattern for pattern in patterns if re.search(r"(?<!\?P)<\w+>", pattern)]
