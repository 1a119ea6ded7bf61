import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from genotype_files import simulated, write_bed

from eigenlens import InputError, analyze
from eigenlens.cli import main


@pytest.fixture
def fitted(tmp_path):
    return lambda cohort, **options: analyze(write_bed(cohort, tmp_path / "g"), **options)


def problems(analysis):
    return {finding.code: finding for finding in analysis.findings if finding.level == "problem"}


def with_rare_variants(cohort):
    copies = cohort.copies.copy()
    copies[:, :100] = np.arange(len(copies))[:, None] < np.arange(100) // 5
    copies[:, 100] = np.nan
    return replace(cohort, copies=copies)


def with_inversion(cohort, columns, seed=0):
    rng, copies = np.random.default_rng(seed), cohort.copies.copy()
    inverted = rng.random((2, len(copies), 1)) < 0.4
    copies[:, columns] = (inverted ^ (rng.random((2, *copies[:, columns].shape)) < 0.05)).sum(axis=0)
    return replace(cohort, copies=copies)


@pytest.mark.parametrize(("n", "m", "maf"), [(150, 1500, None), (150, 1500, 0.05), (150, 1500, 0), (700, 300, None)])
def test_eigenvalues_and_vectors_are_the_relationship_matrixs(fitted, tmp_path, n, m, maf):
    cohort = with_rare_variants(simulated(n, m))
    table = cohort.standardised(0.01 if maf is None else maf)
    values, vectors = np.linalg.eigh(table @ table.T / table.shape[1])
    analysis = fitted(cohort, k=4, maf=maf)
    folder = analysis.write(tmp_path / "out")
    written = pd.read_csv(folder / "pca.eigenvec", sep="\t")
    assert list(written) == ["#FID", "IID", "PC1", "PC2", "PC3", "PC4"]
    np.testing.assert_allclose(np.loadtxt(folder / "pca.eigenval"), values[:-5:-1], rtol=6e-6)
    np.testing.assert_allclose(abs(written.iloc[:, 2:]), abs(vectors[:, :-5:-1]), atol=1e-6)
    np.testing.assert_allclose(table @ analysis.loadings.filter(like="PC").to_numpy(), analysis.scores, atol=1e-4)
    assert analysis.to_dict()["genotypes"]["variants"]["rare"] == m - table.shape[1]


@pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")
@pytest.mark.parametrize("children", [0, 30])
def test_plink2_gives_the_same_and_takes_the_covariates(tmp_path, monkeypatch, children):
    monkeypatch.chdir(tmp_path)
    cohort = with_rare_variants(simulated(150, 2000))
    places = [({1: "X", 2: "XY", 3: "0"}.get(19 - j // 100, v[0]), *v[1:]) for j, v in enumerate(cohort.variants)]
    write_bed(replace(cohort, variants=sorted(places, key=lambda variant: variant[0])), "g")
    people = (tmp_path / "g.fam").read_text()
    (tmp_path / "g.fam").write_text(people.replace(" 0 0 0 -9", " a b 0 -9", children).replace(" 0 -9", " 2 -9"))
    analyze("g.bed").write("out")
    plink = ["plink2", "--bfile", "g", "--silent", "--threads", "1"]
    subprocess.run([*plink, "--maf", "0.01", "--pca", "meanimpute", "--out", "p"], check=True)
    subprocess.run([*plink, "--covar", "out/pca.eigenvec", "--write-covar", "--out", "c"], check=True)
    assert (tmp_path / "out/pca.eigenval").read_text() == (tmp_path / "p.eigenval").read_text()
    ours, theirs = (pd.read_csv(name, sep="\t", index_col=[0, 1]) for name in ("c.cov", "p.eigenvec"))
    pd.testing.assert_frame_equal(abs(ours), abs(theirs), atol=1.1e-6, rtol=0)


def test_excluded_people_have_no_say(fitted):
    cohort = simulated()
    expected = fitted(cohort.of_people(slice(3, None))).scores
    copies = np.where(np.arange(120)[:, None] == 2, np.nan, cohort.copies)
    analysis = fitted(replace(cohort, copies=copies), exclude_rows=["s0"], supplementary_rows=["s1"])
    pd.testing.assert_frame_equal(analysis.scores, expected)
    assert list(analysis.supplementary_scores.index) == ["s1"]


@pytest.mark.parametrize("seed", range(6))
def test_a_clean_cohort_has_no_problem(fitted, seed):
    analysis = fitted(simulated(80 + 60 * seed, 3000, populations=2 + seed % 3, missing=0.01 * seed, seed=seed))
    assert not problems(analysis)
    assert analysis.n_components == 1 + seed % 3


def test_a_region_is_named_and_pruning_removes_it(fitted):
    cohort = with_inversion(simulated(200, 4000, drift=0.03), slice(1200, 1300))
    region = problems(fitted(cohort))["genotypes_region"]
    assert (region.params["chromosome"], region.params["start"], region.params["end"]) == ("2", 1_201_000, 1_300_000)
    assert "--prune" in region.message("en")
    pruned = fitted(cohort, prune=0.2)
    assert not problems(pruned)
    assert 99 <= pruned.to_dict()["genotypes"]["variants"]["linked"] <= 105


def test_pruning_keeps_what_a_plain_search_keeps(fitted):
    cohort = simulated(90, 2000, missing=0.02)
    for start in range(0, 2000, 37):
        cohort = with_inversion(cohort, slice(start, start + 9), start)
    squares, kept = np.corrcoef(cohort.standardised(0).T) ** 2, []
    for j, variant in enumerate(cohort.variants):
        earlier = [i for i in kept if cohort.variants[i][0] == variant[0]][-200:]
        kept += [] if (squares[j, earlier] > 0.15).any() else [j]
    assert list(fitted(cohort, prune=0.15, maf=0).loadings.index) == [f"rs{j}" for j in kept]


def test_duplicates_are_named(fitted):
    cohort = simulated(120, 6000, drift=0.02)
    cohort.copies[9] = cohort.copies[6]
    assert problems(fitted(cohort))["genotypes_duplicates"].params["names"] == ["s6 & s9"]


def test_a_family_is_named(fitted):
    cohort, rng = simulated(150, 6000, drift=0.02, missing=0), np.random.default_rng(1)
    for child in 6, 9, 12:
        cohort.copies[child] = rng.binomial(1, cohort.copies[[0, 3]] / 2).sum(axis=0)
    pairs = problems(fitted(cohort))["genotypes_relatives"].params["names"]
    assert {name for pair in pairs for name in pair.split(" & ")} == {"s0", "s3", "s6", "s9", "s12"}


def test_a_component_that_follows_missingness(fitted):
    """One array fails on the rarer calls of some variants."""
    cohort = simulated(200, 4000, missing=0.002)
    on_array = cohort.copies[:100, ::4]
    on_array[on_array == 2] = np.nan
    assert "genotypes_follows_missingness" in problems(fitted(cohort))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"maf": 0.6}, "from 0 to 0.5"),
        ({"maf": 0.5}, "variants left"),
        ({"prune": 1.0}, "between 0 and 1"),
        ({"log": True}, "not for genotypes"),
        ({"method": "kernel"}, "not for genotypes"),
        ({"k": 0.9}, "give a number"),
        ({"label": "FID"}, "is for tables"),
    ],
)
def test_options_that_do_not_fit(fitted, options, message):
    with pytest.raises(InputError, match=message):
        fitted(simulated(101, 20), **options)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_command_writes_everything(tmp_path, lang):
    cohort = with_inversion(simulated(60, 12_000), slice(500, 900))
    cohort.variants[600] = ("1", "</script><b>", *cohort.variants[600][2:])
    assert main([str(write_bed(cohort, tmp_path / "g")), "-o", str(tmp_path / "out"), "--lang", lang]) == 0
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names >= {"report.html", "scores.csv", "loadings.csv", "pca.eigenvec", "pca.eigenval", "model.npz"}
    summary = (tmp_path / "out/summary.json").read_text("utf-8")
    assert len(summary) < 20_000
    assert json.loads(summary)["genotypes"]["regions"]["PC1"]["chromosome"] == "1"
    assert "</script><b>" not in (tmp_path / "out/report.html").read_text("utf-8")
