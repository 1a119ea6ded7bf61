from functools import cache

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from both_ways import assert_same, assert_scores_of, both, keep_the_sample_small
from omics import paragraph, problems

from eigenlens import InputError, analyze

anndata = pytest.importorskip("anndata")
pytestmark = pytest.mark.filterwarnings("ignore:::anndata")

CELLS, GENES = 300, 2500


@cache
def counts(seed=0):
    rng = np.random.default_rng(seed)
    rates = rng.lognormal(-2, 1.5, GENES) * np.exp(rng.normal(0, 1.5, (3, GENES)) * (rng.random((3, GENES)) < 0.1))
    values = rng.poisson(rates[rng.integers(0, 3, CELLS)] * rng.lognormal(0, 0.3, (CELLS, 1)))
    return pd.DataFrame(values).add_prefix("cell", axis=0).add_prefix("g")


def annotated(frame, sparse=True):
    values = frame.to_numpy(np.float64)
    obs, var = pd.DataFrame(index=frame.index), pd.DataFrame(index=frame.columns)
    return anndata.AnnData(scipy.sparse.csr_matrix(values) if sparse else values, obs, var)


def normalised(frame):
    return frame.div(frame.sum(axis=1), axis=0) * 1e4


def merits(values):
    """Each gene's log dispersion, standardised within 20 bins of its log mean."""
    dispersions = np.log(values.var() / values.mean())
    groups = dispersions.groupby(pd.cut(np.log1p(values.mean()), 20), observed=True)
    merit = (dispersions - groups.transform("mean")) / groups.transform("std")
    return merit.mask(groups.transform("count").eq(1) & dispersions.notna(), 1)


@pytest.mark.parametrize("sparse", [True, False])
@pytest.mark.parametrize(("seed", "count"), [(0, None), (1, 300)])
def test_totals_logarithms_and_the_genes_that_vary_most_for_their_mean(seed, count, sparse):
    values = normalised(counts(seed))
    chosen = values.columns[merits(values).rank(ascending=False) <= (count or 2000)]
    for cells in annotated(counts(seed), sparse), annotated(np.log1p(values), sparse):
        analysis = analyze(cells, k=2, top_variable=count)
        assert list(analysis.loadings.index) == list(chosen)
        assert_scores_of(np.log1p(values[chosen]), analysis.scores, 1e-6)
    assert "Satija" in paragraph(analysis)


def test_all_genes_can_be_kept():
    for options in {"top_variable": GENES}, {"normalize": True, "log": True}:
        assert_scores_of(np.log1p(normalised(counts())), analyze(annotated(counts()), k=2, **options).scores, 1e-6)


def test_marked_genes_are_fitted_but_totals_are_over_all():
    cells = annotated(counts())
    cells.var["highly_variable"] = np.arange(GENES) % 10 == 0
    analysis = analyze(cells, k=2)
    assert_scores_of(np.log1p(normalised(counts())).iloc[:, ::10], analysis.scores, 1e-6)
    np.testing.assert_allclose(analysis.project(annotated(counts())[:5, ::-1]).scores, analysis.scores[:5], atol=1e-8)
    assert len(analyze(cells, k=2, top_variable=100).loadings) == 100


def test_scaled_values_only_lose_the_genes_that_are_not_marked():
    scaled = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 30))).add_prefix("c", axis=0).add_prefix("g")
    cells = annotated(scaled, sparse=False)
    cells.var["highly_variable"] = np.arange(30) < 8
    assert_scores_of(scaled.iloc[:, :8], analyze(cells, k=2).scores)


@pytest.mark.parametrize("marked", [False, True])
def test_held_and_streamed_alike(marked, tmp_path, monkeypatch):
    keep_the_sample_small(monkeypatch)
    cells = annotated(counts().mul(np.arange(CELLS) != 7, axis=0))
    cells.var["highly_variable"] = marked & (np.arange(GENES) < 200)
    cells.write_h5ad(tmp_path / "cells.h5ad")
    held, streamed = both(analyze, tmp_path / "cells.h5ad", k=2, top_variable=None if marked else 200)
    assert_same(held, streamed, 1e-6)
    assert problems(streamed)["zero_total_samples"].params["names"] == ["cell7"]


def test_writing_back_goes_by_name(tmp_path):
    analysis = analyze(annotated(counts()), k=3, top_variable=100, exclude_rows="cell1", supplementary_rows="cell2")
    cells = annotated(counts().iloc[200::-1, ::-1])
    assert analysis.to_anndata(cells) is cells
    scores = pd.concat([analysis.scores, analysis.supplementary_scores]).reindex(cells.obs_names)
    np.testing.assert_array_equal(cells.obsm["X_pca"], scores)
    assert np.isnan(cells["cell1"].obsm["X_pca"]).all()
    np.testing.assert_array_equal(cells.varm["PCs"], analysis.loadings.reindex(cells.var_names, fill_value=0))
    np.testing.assert_allclose(cells.uns["pca"]["variance"], analysis.scores.var())
    cells.write_h5ad(tmp_path / "cells.h5ad")


def test_writing_back_finds_ids_beside_symbols_and_refuses_strangers():
    analysis, cells = analyze(annotated(counts()), k=2, top_variable=100), annotated(counts())
    cells.var = pd.DataFrame({"gene_ids": cells.var_names}, [f"symbol{gene}" for gene in range(GENES)])
    assert np.count_nonzero(analysis.to_anndata(cells).varm["PCs"][:, 0]) == 100
    for stranger, message in (counts().add_prefix("x"), "features"), (counts().add_prefix("x", axis=0), "samples"):
        with pytest.raises(InputError, match=f"none of the analysis's {message}"):
            analysis.to_anndata(cells := annotated(stranger))
        assert not cells.obsm
    with pytest.raises(InputError, match="needs an AnnData"):
        analysis.to_anndata(counts())


@pytest.mark.parametrize("log", [None, True])
def test_cells_with_equal_totals_are_not_taken_for_logged(log):
    counts = np.random.default_rng(0).poisson(np.random.default_rng(1).lognormal(-2, 1, 900), (120, 900))
    values = counts / counts.sum(axis=1, keepdims=True) * 150
    table = pd.DataFrame(values, columns=[f"ENSG{number:011}" for number in range(900)])
    analysis = analyze(table, k=2, log=log, top_variable=900)
    assert_scores_of(np.log1p(values), analysis.scores)
