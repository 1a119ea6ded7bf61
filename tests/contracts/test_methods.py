"""What every method in the catalogue must do, held and streamed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from both_ways import (
    BUDGET,
    FEATURES,
    ROWS,
    amounts,
    assert_same,
    assert_same_but_for_signs,
    assert_same_refusal,
    assert_same_table,
    assert_scores_of,
    both,
    every_layout,
    keep_the_sample_small,
    reading,
    saved,
)
from scipy.spatial.distance import cdist

from eigenlens import InputError, analyze, catalogue, project
from eigenlens.analysis.method import method_named
from eigenlens.options import Options

pytestmark = pytest.mark.filterwarnings("ignore:::anndata")
GAMMA = 0.001


def is_pca(frame, result):
    assert_scores_of(frame[FEATURES], result.scores, 1e-5)


def is_pca_of_the_regular_rows(frame, result):
    regular = ~result.outliers["outlier"]
    assert regular.mean() > 0.9
    axes = np.linalg.svd(frame[FEATURES][regular] - frame[FEATURES][regular].mean())[2][:2]
    assert scipy.linalg.subspace_angles(axes.T, result.loadings.to_numpy()).max() < 0.05


def is_kernel_pca(frame, result):
    centring = np.eye(ROWS) - 1 / ROWS
    kernel = np.exp(-GAMMA * cdist(frame[FEATURES], frame[FEATURES], "sqeuclidean"))
    sizes, vectors = scipy.linalg.eigh(centring @ kernel @ centring, subset_by_index=[ROWS - 2, ROWS - 1])
    assert_same_but_for_signs((vectors * np.sqrt(sizes))[:, ::-1], result.scores, 1e-6)


def is_lda(frame, result):
    values, means = frame[FEATURES], frame.groupby("site")[FEATURES].transform("mean")
    within = np.cov((values - means).T, ddof=3)
    axes = scipy.linalg.eigh(np.cov(means.T), within)[1][:, :-3:-1]
    assert_same_but_for_signs((values - values.mean()) @ axes, result.scores)


def is_analysis_of_mixed_data(frame, result):
    columns = [(frame[FEATURES] - frame[FEATURES].mean()) / frame[FEATURES].std(ddof=0)]
    if "site" in frame:
        indicators = pd.get_dummies(frame[["site", "plate"]], dtype=float)
        columns.append(indicators / np.sqrt(indicators.mean()))
    assert_scores_of(np.hstack(columns), result.scores)


class Case(NamedTuple):
    options: dict
    check: Callable  # of the result for a complete frame, against an answer that is found another way


CASES = {
    "pca": Case({}, is_pca),
    "robust": Case({}, is_pca_of_the_regular_rows),
    "autoencoder": Case({"hidden": ()}, is_pca),
    "kernel": Case({"gamma": GAMMA}, is_kernel_pca),
    "lda": Case({"label": "site"}, is_lda),
    "mixed": Case({"scale": "unit"}, is_analysis_of_mixed_data),
}
FITS_CATEGORIES = {"mixed"}  # which have no variance to choose by, and can be read only with samples in rows


def options_of(name):
    return {"method": name, "k": 2, "scale": "none", **CASES[name].options}


def streams(name):
    return method_named(name).needs_all_rows(Options(method=name)) is None


STREAMING = [name for name in catalogue.METHODS if streams(name)]
HOLDING = [name for name in catalogue.METHODS if not streams(name)]


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    keep_the_sample_small(monkeypatch)


def test_every_method_has_a_case():
    assert set(CASES) == set(catalogue.METHODS) and {"pca", "lda"} <= set(STREAMING)


@pytest.mark.parametrize("name", STREAMING)
@every_layout
def test_the_same_analysis_held_and_streamed(name, layout, gaps, tmp_path):
    frame = amounts(gaps=gaps)
    held, streamed = both(analyze, saved(frame, layout, tmp_path), **reading(layout), **options_of(name))
    assert len(streamed.summary.scores.ids) < ROWS / 2
    assert_same(held, streamed, 0.01 if gaps else 1e-7)
    if not gaps:
        CASES[name].check(frame, streamed)
    new = amounts(gaps=gaps, seed=1)
    assert_same_table(held.project(new).scores, streamed.project(new).scores, 0.01 if gaps else 1e-7)


@pytest.mark.parametrize("name", STREAMING)
@pytest.mark.parametrize("layout", ["rows", "columns", "sparse"])
def test_the_same_after_every_step(name, layout, tmp_path):
    options = {"normalize": True, "log": True, "top_variable": 6, "batch": "plate", "keep": "site", **reading(layout)}
    path = saved(amounts(), layout, tmp_path)
    assert_same(*both(analyze, path, exclude_rows="s3", supplementary_rows="s4,s500", **options, **options_of(name)))


def in_parts(frame, layout, folder):
    """The pattern of several files. Where the samples are in columns, each file has some of the features."""
    if layout == "columns":
        parts = [frame[FEATURES[:5]], frame[FEATURES[5:]]]
    else:
        parts = [frame[:1], frame[1:250], frame[250:]]
    paths = [saved(part, layout, folder, f"part-{number}") for number, part in enumerate(parts, 9)]
    return str(paths[0].with_stem("part-*"))


@pytest.mark.parametrize("name", HOLDING)
@every_layout
def test_several_files_that_fit_give_what_one_does(name, layout, gaps, tmp_path):
    frame, options = amounts(gaps=gaps), reading(layout) | options_of(name)
    frame = frame[FEATURES] if layout == "columns" else frame
    one = analyze(saved(frame, layout, tmp_path), **options)
    several = analyze(in_parts(frame, layout, tmp_path), **options)
    assert_same(one, several, 1e-5 if name == "autoencoder" else 1e-7)
    assert list(map(str, several.findings)) == list(map(str, one.findings))
    if not gaps:
        CASES[name].check(frame[FEATURES] if layout == "sparse" and name in FITS_CATEGORIES else frame, several)


@pytest.mark.parametrize("name", HOLDING)
def test_files_that_do_not_fit_are_refused_before_any_pass(name, tmp_path, monkeypatch):
    monkeypatch.delattr("eigenlens.data.streaming.files.Files.tables")
    with pytest.raises(InputError, match=f"--method {name} needs all the rows at once.*--memory"):
        analyze(in_parts(amounts(), "rows", tmp_path), memory=BUDGET, **options_of(name))


@pytest.mark.parametrize("name", [name for name in HOLDING if name not in FITS_CATEGORIES])
def test_the_most_variable_features_of_a_stream_may_fit(name, tmp_path):
    path, options = saved(amounts(), "rows", tmp_path), {"top_variable": 3, **options_of(name)}
    assert_same(analyze(path, **options), analyze(path, memory="200KB", **options), 1e-5)


@pytest.mark.parametrize("name", catalogue.METHODS)
@every_layout
def test_a_saved_model_projects_the_same_held_and_streamed(name, layout, gaps, tmp_path):
    aside = {"label": "site,plate"} if name in FITS_CATEGORIES and layout != "rows" else {}
    trained, new = analyze(amounts()[::3], **aside, **options_of(name)), amounts(gaps=gaps)
    trained.save(tmp_path / "model.npz")
    if gaps and name in ("kernel", "lda", "autoencoder"):
        new = amounts()
        new.loc["s431", "c"] = np.nan
        path = saved(new, layout, tmp_path)
        assert_same_refusal("c of sample s431 is missing", project, tmp_path / "model.npz", path)
        return
    held, streamed = both(project, tmp_path / "model.npz", saved(new, layout, tmp_path))
    assert_same(held, streamed, 1e-5 if name == "autoencoder" else 1e-7)
    if not gaps:
        assert_same_table(trained.scores, streamed.scores[::3].rename_axis("sample"), 1e-5)
