"""Batch correction against sva's ComBat. The sheet lists the samples in another order than the table."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from eigenlens import analyze, combat

# sva stops iterating at a relative change of 1e-4, so its later digits depend on that stopping rule.
TOLERANCE = 1e-5

designs = pytest.mark.parametrize(
    ("name", "keep", "reference", "mean_only"),
    [
        ("plain", [], None, False),
        ("keep", ["condition"], None, False),
        ("keep_two", ["condition", "age"], None, False),
        ("reference", ["condition"], "2", False),
        ("mean_only", ["condition"], None, True),
    ],
)


@designs
def test_combat_equals_sva(name, keep, reference, mean_only, expression, tables, answer):
    sheet = pd.read_csv(tables / "expression_sheet.csv", index_col="sample")
    corrected = combat(expression, sheet.batch, sheet[keep] if keep else None, reference=reference, mean_only=mean_only)
    assert_allclose(corrected.T[:5], answer("combat")[name], rtol=0, atol=TOLERANCE)


@designs
def test_an_analysis_equals_sva_and_keeps_the_orientation(name, keep, reference, mean_only, tables, answer):
    analysis = analyze(
        tables / "expression.csv",
        samples=tables / "expression_sheet.csv",
        batch="batch",
        keep=keep,
        reference_batch=reference,
        mean_only=mean_only,
    )
    assert_allclose(analysis.corrected[:5], answer("combat")[name], rtol=0, atol=TOLERANCE)
