import numpy as np
import pytest
from both_ways import assert_scores_of, codes
from omics import SAMPLES, TREATED, paragraph, problems, reads, share_of_groups

from eigenlens import InputError, analyze
from eigenlens.prepare.steps.stabilising import Stabilising, dispersion_trend

every_seed = pytest.mark.parametrize("seed", range(3))
UNEVEN = np.tile([4e6, 2e7], 5)


@every_seed
def test_the_treatment_leads_whatever_the_depths(seed):
    analysis = analyze(reads(seed, UNEVEN))
    assert analysis.to_dict()["recipe"] == "rnaseq"
    assert share_of_groups(analysis.scores) > 0.95
    assert "Anders and Huber" in paragraph(analysis) and "DESeq2" in paragraph(analysis, "zh")


@every_seed
def test_one_gene_with_half_the_reads_changes_little(seed):
    table = reads(seed, genes=15_000)
    before = analyze(table, k=2).scores
    table.iloc[0, ::2] = table.sum().to_numpy()[::2]
    assert np.corrcoef(analyze(table, k=2).scores.PC1, before.PC1)[0, 1] ** 2 > 0.99


@pytest.mark.parametrize("share", [0.0001, 0.5, 1])
def test_estimated_counts_are_counts(share):
    table, rng = reads(depths=UNEVEN), np.random.default_rng(0)
    estimated = table * np.where(rng.random(table.shape) < share, rng.uniform(0.99, 1.01, table.shape), 1)
    np.testing.assert_allclose(
        analyze(estimated).variance.eigenvalue.iloc[0], analyze(table).variance.eigenvalue.iloc[0], 0.01
    )


def test_tpm_fpkm_and_small_panels_are_not():
    table = reads(depths=UNEVEN)
    rates = table.div(np.random.default_rng(0).uniform(0.5, 5, len(table)), axis=0)
    for other in rates / rates.sum() * 1e6, rates / table.sum() * 1e6, table[:100]:
        assert analyze(other.round(3)).to_dict()["recipe"] == "none"


def test_each_step_can_be_overruled():
    table = reads(depths=UNEVEN)
    counts, kept = table.T, table[(table >= 10).sum(axis=1) >= 3].T
    assert_scores_of(counts, analyze(table, recipe="none").scores)
    assert_scores_of(counts, analyze(table, normalize=False, log=False).scores)
    assert_scores_of(np.log1p(kept), analyze(table, recipe="rnaseq", normalize=False, log=True).scores)
    per_million = np.log1p(counts.div(counts.sum(axis=1), axis=0) * 1e6)
    assert_scores_of(per_million, analyze(table, normalize=True, log=True).scores)
    assert len(analyze(table, min_reads=0).loadings) == len(table)
    with pytest.raises(InputError, match="lower --min-reads"):
        analyze(table, min_reads=10**9)


def test_a_new_sample_gets_the_same_place_at_any_depth():
    table = reads()
    analysis = analyze(table, k=2)
    projected = analysis.project((3 * table[SAMPLES[:2]]).iloc[::-1])
    np.testing.assert_allclose(projected.scores, analysis.scores[:2], atol=1e-8)


def test_a_shallow_library_is_named_and_an_empty_one_left_out():
    table = reads(depths=np.r_[1e7, 5e4, np.full(8, 1e7)]).assign(trt_5=0)
    found = problems(analyze(table))
    assert found["shallow_libraries"].params["names"] == ["ctrl_2"]
    assert found["zero_total_samples"].params["names"] == ["trt_5"]


def test_a_component_that_follows_depth_is_a_problem():
    table = reads(depths=np.geomspace(3e6, 2e7, 10)[[0, 9, 2, 7, 4, 5, 3, 6, 1, 8]])
    unnormalised = analyze(table, normalize=False)
    expected = np.corrcoef(unnormalised.scores.PC1, np.log(table.sum()))[0, 1] ** 2
    assert problems(unnormalised)["follows_sequencing_depth"].params["r_squared"] == pytest.approx(expected)
    assert unnormalised.associations.PC1_r2["sequencing_depth"] == pytest.approx(expected)
    assert "sequencing_depth" not in unnormalised.to_dict()["labels"]


def test_depth_is_seldom_blamed_by_chance():
    rng = np.random.default_rng(0)
    analyses = (analyze(reads(seed, rng.uniform(8e6, 16e6, 10), genes=600)) for seed in range(60))
    assert sum("follows_sequencing_depth" in problems(analysis) for analysis in analyses) <= 3


def test_depth_does_not_hide_the_labels_own_findings():
    frame = reads().T.assign(group=np.array(["ctrl", "trt"])[TREATED])
    assert {"label_separates"} == {code for code in codes(analyze(frame)) if "label" in code}


@every_seed
def test_the_transform_evens_out_the_variance(seed):
    rng = np.random.default_rng(seed)
    means = np.geomspace(5, 1e5, 2000)
    counts = rng.negative_binomial(20, 20 / (20 + means), (100, len(means)))
    dispersion, extra = dispersion_trend(counts.mean(axis=0), (counts.var(axis=0, ddof=1) - means) / means**2)
    assert dispersion == pytest.approx(1 / 20, rel=0.05) and extra < 0.1
    analysis = analyze(counts, recipe="rnaseq", min_reads=0, k=2)
    assert isinstance(analysis.model.preparation.steps[-1], Stabilising)
    spreads = analysis.model.projector.column_spreads.reshape(10, -1).mean(axis=1)
    assert spreads.max() < 1.1 * spreads.min()


def test_pooled_libraries_and_filtered_genes_are_still_rnaseq():
    pooled = reads().rename(columns={f"ctrl_{number}": f"QC_{number}" for number in (1, 2, 3)})
    assert analyze(pooled).to_dict()["recipe"] == "rnaseq"
    assert analyze(reads()[reads().min(axis=1) >= 20]).to_dict()["recipe"] == "rnaseq"


def test_the_recipe_on_logged_values_is_a_problem():
    assert "recipe_rnaseq_logged" in problems(analyze(np.log2(reads() + 1), recipe="rnaseq"))


def test_an_overruled_recipe_is_not_credited_to_deseq2():
    analysis = analyze(reads(), log=False)
    assert "recipe_overruled" in codes(analysis)
    assert "prepared after DESeq2" not in paragraph(analysis)
