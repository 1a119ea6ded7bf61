"""What every step in the catalogue must do, held and streamed."""

import pkgutil
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
import scipy.signal
import scipy.sparse
from both_ways import (
    FEATURES,
    ROWS,
    amounts,
    assert_same,
    assert_same_refusal,
    assert_same_table,
    assert_scores_of,
    both,
    by_sample,
    every_layout,
    keep_the_sample_small,
    reading,
    saved,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import eigenlens
from eigenlens import analyze, catalogue, project
from eigenlens.data.held import read_rows
from eigenlens.data.rows import HeldRows
from eigenlens.io import model_file
from eigenlens.options import Options
from eigenlens.prepare.recipes.choice import choose_treatment
from eigenlens.prepare.step import Cell
from eigenlens.prepare.steps.stabilising import Stabilising
from eigenlens.prepare.treatment import Treatment
from eigenlens.stats.tables import dense

pytestmark = pytest.mark.filterwarnings("ignore:::anndata")


class Case(NamedTuple):
    options: dict
    expected: Callable  # the prepared values, from the frame by another way
    only_sparse: bool = False
    is_saved: bool = True  # a first step that only drops features becomes the choice of those to read
    makes_gaps: bool = False
    fills_gaps: bool = False


def equal_totals(frame):
    totals = frame[FEATURES].sum(axis=1)
    return frame[FEATURES].div(totals, axis=0) * totals.median()


def most_variable(values):
    return values.loc[:, values.var(ddof=0).rank(ascending=False) <= 5]


def by_size_factors(frame):
    logs = np.log(frame[FEATURES[1:]])  # the first has zeros
    return frame[FEATURES].div(np.exp((logs - logs.mean()).median(axis=1)), axis=0)


def stabilised(frame):
    """By DESeq2's formula, with the trend that the step finds."""
    batch = read_rows(frame, Options()).sample
    step = Stabilising.fit(HeldRows(batch), Options(), Treatment(frozenset({Stabilising}))).step
    a, b, counts = step.dispersion, step.extra_poisson, frame[FEATURES]
    return np.log2((1 + b + 2 * a * counts + 2 * np.sqrt(a * counts * (1 + b + a * counts))) / (4 * a))


def corrected(values, frame):
    return eigenlens.combat(values, frame.plate, frame.site)


def by_quotients(frame):
    values = frame[FEATURES]
    return values.div((values.where(values > 0) / values.mean()).median(axis=1), axis=0)


def median_centred(frame):
    logs = np.log1p(frame[FEATURES])
    return logs.sub(logs.median(axis=1), axis=0) + logs.median(axis=1).median()


def with_fifths(frame):
    values = frame[FEATURES]
    return values.fillna(values[values > 0].min() / 5)


def filled_low(frame):
    values = frame[FEATURES]
    points = (values.mean(axis=1) - 1.8 * values.std(axis=1)).clip(lower=0)
    return values.mask(values.isna(), np.minimum.outer(points.to_numpy(), values.min().to_numpy()))


def log_ratios(frame):
    """A sample's missing parts are taken at their usual ratios to the others."""
    values = frame[FEATURES]
    logs = np.log(values.mask(values == 0, values[values > 0].min(axis=None) / 2))
    return logs.sub((logs - logs.mean() + logs.mean().mean()).mean(axis=1), axis=0)


def normal_variate(frame):
    values = with_fifths(frame)
    return values.sub(values.mean(axis=1), axis=0).div(values.std(axis=1), axis=0)


def derivative(frame):
    values = frame[FEATURES].interpolate(axis=1, limit_direction="both")
    return values * 0 + scipy.signal.savgol_filter(values, 5, 2, deriv=1)


ONLY_ONE = {"min_valid": 0, "keep_zeros": True, "fill": "model", "log": False, "normalize": False}
CORRECTING = {"batch": "plate", "keep": "site"}
CASES = {
    "enough_reads": Case(
        {"min_reads": 30}, lambda frame: frame[FEATURES].loc[:, (frame[FEATURES] >= 30).sum() >= 3], is_saved=False
    ),
    "zeros_missing": Case(
        ONLY_ONE | {"recipe": "proteomics", "keep_zeros": False},
        lambda frame: frame[FEATURES].where(frame[FEATURES] > 0),
        makes_gaps=True,
    ),
    "fifth_of_lowest": Case({"fill": "fifth"}, with_fifths, fills_gaps=True),
    "filled_low": Case({"fill": "low"}, filled_low, fills_gaps=True),
    "quotients": Case(ONLY_ONE | {"recipe": "metabolomics", "normalize": None, "k": 1}, by_quotients),
    "median_centring": Case(ONLY_ONE | {"recipe": "proteomics", "normalize": None, "log": True}, median_centred),
    "log_ratios": Case({"recipe": "composition"}, log_ratios),
    "normal_variate": Case({"snv": True, "fill": "fifth"}, normal_variate, fills_gaps=True),
    "derivative": Case({"derivative": 1, "window": 5}, derivative, fills_gaps=True),
    "reversal": Case({"reverse": "b:c"}, lambda frame: frame[FEATURES] * [1, -1, -1, 1, 1, 1, 1, 1]),
    "size_factors": Case({"recipe": "rnaseq", "min_reads": 0, "log": False}, by_size_factors),
    "stabilising": Case({"recipe": "rnaseq", "min_reads": 0, "normalize": False}, stabilised),
    "totals": Case({"normalize": True}, equal_totals),
    "logarithm": Case({"log": True}, lambda frame: np.log1p(frame[FEATURES])),
    "most_variable_while_sparse": Case(
        {**CORRECTING, "normalize": True, "top_variable": 5},
        lambda frame: corrected(most_variable(equal_totals(frame)), frame),
        only_sparse=True,
    ),
    "batch_correction": Case(CORRECTING, lambda frame: corrected(frame[FEATURES], frame)),
    "most_variable": Case({"normalize": True, "top_variable": 5}, lambda frame: most_variable(equal_totals(frame))),
}
# These need QC samples, marks, many genes or many gaps. tests/prepare runs them held and streamed in their recipes.
IN_RECIPES = {"enough_values", "steady_in_controls", "marked_genes", "variable_genes"}
# It needs the sample before each one, and so has a test of its own below.
BOUND = {"changes"}
WITHOUT_A_WAY_BACK = {"zeros_missing", "fifth_of_lowest", "filled_low", "derivative"}
every_step = pytest.mark.parametrize("name", CASES)


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    keep_the_sample_small(monkeypatch)


def test_every_step_has_a_case():
    assert set(CASES) | IN_RECIPES | BOUND == set(catalogue.STEPS)


@pytest.mark.parametrize(
    ("name", "layout", "gaps"),
    [
        (name, layout, gaps)
        for name in CASES
        for layout, gaps in every_layout.args[1]
        if layout == "sparse" or not CASES[name].only_sparse
    ],
)
def test_the_same_analysis_and_projection(name, layout, gaps, tmp_path):
    case, frame, how = CASES[name], amounts(gaps=gaps), reading(layout)
    options = {"k": 2, "scale": "none", "exclude_rows": "s7,s300", "supplementary_rows": "s8,s599", **case.options}
    held, streamed = both(analyze, saved(frame, layout, tmp_path), **how, **options)
    gaps_left = (gaps or case.makes_gaps) and not case.fills_gaps
    assert len(streamed.summary.scores.ids) < ROWS / 2
    assert case.is_saved == (pkgutil.resolve_name(catalogue.STEPS[name]) in map(type, streamed.model.preparation.steps))
    assert_same(held, streamed, 0.01 if gaps_left else 1e-7)

    expected = case.expected(frame.drop(["s7", "s8", "s300", "s599"]))
    if gaps_left:
        imputed = by_sample(streamed.imputed, layout).where(expected.notna())
        np.testing.assert_allclose(imputed, expected, 1e-9)
    assert_scores_of(
        by_sample(streamed.imputed, layout) if gaps_left else expected, streamed.scores, 0.01 if gaps_left else 1e-8
    )

    streamed.save(tmp_path / "model.npz")
    new = saved(amounts(gaps=gaps, seed=1), layout, tmp_path, "new")
    assert_same(*(projections := both(project, tmp_path / "model.npz", new, **how)))
    assert_same_table(held.project(new, **how).scores, projections[1].scores, 0.01 if gaps_left else 1e-7)


@pytest.mark.parametrize("layout", ["rows", "columns"])
def test_all_the_steps_together(layout, tmp_path):
    frame, options = amounts(), {"normalize": True, "log": True, "top_variable": 5, **CORRECTING}
    held, streamed = both(analyze, saved(frame, layout, tmp_path), k=2, **reading(layout), **options)
    assert_same(held, streamed)
    expected = corrected(np.log1p(equal_totals(frame)), frame)
    np.testing.assert_allclose(by_sample(streamed.corrected, layout), expected, 1e-9)
    assert_scores_of(most_variable(expected), streamed.scores)
    np.testing.assert_array_equal(streamed.summary.batch.design, held.summary.batch.design)
    assert streamed.summary.batch.batches == held.summary.batch.batches


@every_layout
def test_the_same_changes(layout, gaps, tmp_path):
    frame, how, within = amounts(gaps=gaps), reading(layout), 0.01 if gaps else 1e-7
    options = {"k": 2, "scale": "none", "exclude_rows": "s7,s300", "changes": "difference"}
    held, streamed = both(analyze, saved(frame, layout, tmp_path), **how, **options)
    assert_same(held, streamed, within)
    expected = frame[FEATURES].diff().drop(["s0", "s7", "s8", "s300", "s301"])
    if gaps:
        np.testing.assert_allclose(by_sample(streamed.imputed, layout).where(expected.notna()), expected, 1e-9)
    else:
        assert_scores_of(expected, streamed.scores)

    streamed.save(tmp_path / "model.npz")
    new = saved(amounts(gaps=gaps, seed=1), layout, tmp_path, "new")
    assert_same(*both(project, tmp_path / "model.npz", new, **how))


@cache
def fitted(name, layout, gaps):
    """The step by itself, and the batch that it was fitted to, which it may not change."""
    options = Options.from_keywords(CASES[name].options)
    batch = replace(read_rows(amounts(gaps=gaps), options).sample, owns_values=False)
    if layout == "sparse":
        batch = replace(batch, values=scipy.sparse.csr_array(batch.values))
    treatment = choose_treatment(batch, options).treatment
    return pkgutil.resolve_name(catalogue.STEPS[name]).fit(HeldRows(batch), options, treatment).step, batch


def storages(name):
    dense_ones = [] if CASES[name].only_sparse else [("rows", False), ("rows", True)]
    return st.sampled_from([("sparse", False), *dense_ones])


@every_step
@settings(max_examples=25)
@given(data=st.data())
def test_a_rows_result_does_not_depend_on_the_other_rows(name, data):
    step, batch = fitted(name, *data.draw(storages(name)))
    before, rows = (
        dense(batch.values).copy(),
        np.array(sorted(data.draw(st.sets(st.integers(0, ROWS - 1), min_size=1)))),
    )
    whole, part = step.apply(batch), step.apply(batch.take(rows))
    np.testing.assert_allclose(dense(part.values), dense(whole.values)[rows], 1e-13, 1e-15)
    assert (part.feature_names, part.places.tolist()) == (whole.feature_names, rows.tolist())
    np.testing.assert_array_equal(dense(batch.values), before)


@pytest.mark.parametrize("name", [name for name in CASES if name not in WITHOUT_A_WAY_BACK])
@settings(max_examples=25)
@given(data=st.data())
def test_undo_inverts_apply(name, data):
    step, batch = fitted(name, *data.draw(storages(name)))
    after = step.apply(batch)
    row, column = (data.draw(st.integers(0, size - 1)) for size in after.values.shape)
    cell = step.undo(after, Cell(row, column, dense(after.values)[[row], column]))
    assert (cell.row, batch.feature_names[cell.column]) == (row, after.feature_names[column])
    np.testing.assert_allclose(cell.values, [batch.values[row, cell.column]], 1e-12, 1e-12)


@every_step
def test_a_step_survives_save_and_load(name, tmp_path):
    step, batch = fitted(name, "sparse", False)
    model_file.save(step, tmp_path / "step.npz")
    loaded = model_file.load(tmp_path / "step.npz")
    assert type(loaded) is type(step)
    np.testing.assert_array_equal(dense(loaded.apply(batch).values), dense(step.apply(batch).values))


def changed(column, value, rows=("s431",)):
    """The sample of a stream has none of the rows that are changed by default."""
    frame = amounts()
    frame.loc[list(rows), column] = value
    return frame


TRAINING_FAULTS = {
    "negative under totals": (changed("c", -1), {"normalize": True}, "c of sample s431 is -1"),
    "negative under a logarithm": (changed("c", -1), {"log": True}, "c of sample s431 is -1"),
    "too large": (changed("c", 1e200), {}, r"c of sample s431 is 1e\+200"),
    "too large to correct": (changed("c", 1e200), CORRECTING, r"c of sample s431 is 1e\+200"),
    "no such label": (amounts(), {"batch": "lane"}, "needs the label lane"),
    "missing batch": (changed("plate", None), CORRECTING, "432"),
    "missing kept label": (changed("site", None), CORRECTING, "432"),
    "confounded": (amounts().assign(plate=lambda rows: rows.site + "-plate"), CORRECTING, "site"),
    "one batch": (amounts().assign(plate="p0"), CORRECTING, "plate"),
    "no such reference": (amounts(), {**CORRECTING, "reference_batch": "p9"}, "p9"),
    "no such row": (amounts(), {"supplementary_rows": "s600"}, "names s600"),
    "one row left": (amounts(), {"exclude_rows": [f"s{row}" for row in range(1, ROWS)]}, "only one sample"),
}
NEW_FAULTS = {
    "negative": (changed("c", -1), "c of sample s431 is -1"),
    "unknown batches": (changed("plate", ["p8", "p9"], ["s0", "s431"]), "p8.*p9"),
    "unknown kept level": (changed("site", "east"), "east"),
    "missing batch": (changed("plate", None), "432"),
    "no batches": (amounts().drop(columns="plate"), "needs the label plate"),
    "absent feature": (amounts().drop(columns="c"), "lacks 1 of the model's 8 features: c"),
}
each_layout = pytest.mark.parametrize("layout", ["rows", "columns", "sparse"])


@each_layout
@pytest.mark.parametrize("fault", TRAINING_FAULTS)
def test_the_same_refusal_of_training_rows(fault, layout, tmp_path):
    frame, options, message = TRAINING_FAULTS[fault]
    assert_same_refusal(message, analyze, saved(frame, layout, tmp_path), **reading(layout), **options)


@cache
def model_with(**options):
    return analyze(amounts(), **options).model


@each_layout
@pytest.mark.parametrize("fault", NEW_FAULTS)
def test_the_same_refusal_of_new_rows(fault, layout, tmp_path):
    frame, message = NEW_FAULTS[fault]
    model = model_with(log=True, **CORRECTING)
    assert_same_refusal(message, project, model, saved(frame, layout, tmp_path), **reading(layout))


@each_layout
def test_a_new_cell_that_is_too_large(layout, tmp_path):
    path = saved(changed("c", 1e200), layout, tmp_path)
    assert_same_refusal(r"c of sample s431 is 1e\+200", project, model_with(), path, **reading(layout))
