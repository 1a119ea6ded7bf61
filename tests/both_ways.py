"""One table in each layout, and the assertion that it gives the same held as streamed."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from eigenlens import InputError
from eigenlens.data.streaming import survey

ROWS, SAMPLED, BUDGET = 600, 120, "60KB"  # which cuts the table into ten batches or more
FEATURES = list("abcdefgh")
LAYOUTS = [("rows", False), ("rows", True), ("columns", False), ("columns", True), ("sparse", False)]
every_layout = pytest.mark.parametrize(
    ("layout", "gaps"), LAYOUTS, ids=[f"{layout} with gaps" if gaps else layout for layout, gaps in LAYOUTS]
)
# These tables, and the figures of these findings, rest on the sample.
OF_THE_SAMPLE = ("associations", "supplementary_categories", "supplementary_correlations")
SAMPLED_FINDINGS = ("scale_", "cells_imputed")


def keep_the_sample_small(monkeypatch):
    monkeypatch.setattr(survey, "FEWEST_SAMPLED", SAMPLED)
    monkeypatch.setattr(survey, "ENOUGH_SAMPLED", SAMPLED)


def amounts(*, gaps=False, seed=0):
    """Positive values with some zeros. The sites are sorted, and the last plate has only three samples."""
    rng, effects = np.random.default_rng(seed), np.random.default_rng(99).normal(size=(9, len(FEATURES)))
    site, plate = np.arange(ROWS) * 3 // ROWS, rng.integers(0, 3, ROWS)
    plate[[201, 403, 555]] = 3
    logs = rng.normal(size=(ROWS, 2)) * [3, 2] @ effects[:2] + 2 * effects[2 + site] + effects[5 + plate]
    values = np.exp((logs + rng.normal(size=logs.shape)) / 20) * np.linspace(10, 30, len(FEATURES))
    values[rng.random(ROWS) < 0.02, 0] = 0
    if gaps:
        values[rng.random(values.shape) < 0.02] = np.nan
    frame = pd.DataFrame(values.round(4), pd.Index([f"s{row}" for row in range(ROWS)], name="sample"), FEATURES)
    return frame.assign(site=np.array(["west", "north", "south"])[site], plate=[f"p{code}" for code in plate])


def saved(frame, layout, folder, name="table"):
    """The path. Where the samples are in columns, the labels are the last rows."""
    path = folder / f"{name}.{'h5ad' if layout == 'sparse' else 'csv'}"
    if layout == "sparse":
        values = frame.select_dtypes("number")
        labels, features = frame.drop(columns=values.columns), pd.DataFrame(index=values.columns)
        pytest.importorskip("anndata").AnnData(scipy.sparse.csr_matrix(values), labels, features).write_h5ad(path)
    else:
        (frame if layout == "rows" else frame.T.rename_axis("feature")).to_csv(path)
    return path


def reading(layout):
    """The options that say how `saved` laid the table out."""
    return {"samples_in": "columns"} if layout == "columns" else {}


def by_sample(table, layout):
    """A table of values, which is laid out as the input was, with its samples in rows."""
    return table.T if layout == "columns" else table


def both(function, *arguments, **options):
    """What `analyze` or `project` gives held, and streamed with only some of the rows in hand."""
    held, streamed = function(*arguments, **options), function(*arguments, memory=BUDGET, **options)
    assert "streamed" in codes(streamed) and "streamed" not in codes(held)
    return held, streamed


def codes(result):
    return {finding.code for finding in result.findings}


def on_the_data(result):
    findings = [found for found in result.summary.data.findings if not found.code.startswith("streamed")]
    return sorted(found.code if found.code.startswith(SAMPLED_FINDINGS) else str(found) for found in findings)


def assert_same(held, streamed, within=1e-7):
    """Numbers may differ by `within` of the largest in their column."""
    expected, found = held.to_dict(), streamed.to_dict()
    for key in "n_samples", "features", "labels", "missing_cells", "scale", "n_components":
        assert found[key] == expected[key], key
    assert on_the_data(streamed) == on_the_data(held)
    assert streamed.tables == held.tables
    for name in set(held.tables).difference(OF_THE_SAMPLE):
        # The SPE of a row with gaps is scaled to that of a complete one by what the sample's residuals are like.
        allowed = 10 * within if name == "outliers" and found["missing_cells"] else within
        assert_same_table(getattr(held, name), getattr(streamed, name), allowed, name)


def assert_same_table(expected, found, within=1e-7, name=""):
    # Only the worst rows of a stream are explained, and where numbers may differ so may a verdict that is close.
    verdicts = ["outlier", "predicted"] if within > 1e-5 else []
    for column in set(verdicts).intersection(expected.columns):
        assert (found[column] != expected[column]).mean() < 0.01
    expected, found = (table.drop(columns=["explanation", *verdicts], errors="ignore") for table in (expected, found))
    numbers = expected.select_dtypes("float").columns
    pd.testing.assert_frame_equal(found.drop(columns=numbers), expected.drop(columns=numbers), obj=name)
    sizes = expected[numbers].abs().max().to_numpy().clip(1e-9)
    np.testing.assert_allclose(found[numbers] / sizes, expected[numbers] / sizes, 0, within, err_msg=name)


def assert_same_refusal(match, function, *arguments, **options):
    messages = []
    for memory in None, BUDGET:
        with pytest.raises(InputError, match=match) as refusal:
            function(*arguments, memory=memory, **options)
        messages.append(str(refusal.value))
    assert messages[0] == messages[1]


def assert_scores_of(values, scores, within=1e-8):
    """Against NumPy's SVD of the centred values."""
    left, sizes, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    assert_same_but_for_signs((left * sizes)[:, : scores.shape[1]], scores, within)


def assert_same_but_for_signs(expected, found, within=1e-8):
    expected, found = np.asarray(expected), np.asarray(found)
    signs = np.sign((expected * found).sum(axis=0))
    np.testing.assert_allclose(found * signs, expected, 0, within * abs(expected).max())
