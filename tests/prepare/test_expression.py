import numpy as np
import pytest

from eigenlens import analyze

pd = pytest.importorskip("pandas")


def estimated_counts(n=12, p=600):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(2, 2.5, p) * rng.uniform(1, 4, (n, 1)))
    return counts * rng.uniform(0.9, 1, (n, p))


def genes(values):
    return pd.DataFrame(values, columns=[f"ENSG{i:011}" for i in range(values.shape[1])])


def assert_analysed_as(analysis, expected):
    eigenvalues = np.linalg.svd(expected - expected.mean(axis=0), compute_uv=False) ** 2 / (len(expected) - 1)
    np.testing.assert_allclose(analysis.variance.eigenvalue[:3], eigenvalues[:3], rtol=1e-6)
    return {finding.code for finding in analysis.findings}


@pytest.mark.parametrize("highest", [1, 4])
def test_mutations_and_copy_numbers_are_not_taken_for_reads(highest):
    calls = np.random.default_rng(0).binomial(highest, 0.08 * highest, (60, 25))
    calls[0] = 0
    assert "raw_counts" not in assert_analysed_as(analyze(genes(calls)), calls)


def test_tpm_is_logged_and_projected_alike():
    counts = estimated_counts()
    tpm = (counts / counts.sum(axis=1, keepdims=True) * 1e6).round(2)
    analysis = analyze(genes(tpm))
    assert assert_analysed_as(analysis, np.log1p(tpm)) & {"unlogged_expression", "normalised"} == {
        "unlogged_expression"
    }
    np.testing.assert_allclose(analysis.project(genes(tpm)).scores, analysis.scores, atol=1e-9)
    assert_analysed_as(analyze(genes(tpm), log=True), np.log1p(tpm))
    assert_analysed_as(analyze(genes(tpm), log=False), tpm)


@pytest.mark.parametrize("memory", [None, "1MB"])
def test_fractional_counts_lose_their_depth(memory, tmp_path):
    counts = estimated_counts(n=300)
    genes(counts).to_parquet(tmp_path / "counts.parquet")
    totals = counts.sum(axis=1, keepdims=True)
    analysis = analyze(tmp_path / "counts.parquet", memory=memory, k=3)
    codes = assert_analysed_as(analysis, np.log1p(counts / totals * np.median(totals)))
    assert "uneven_depth" in codes
    assert ("streamed" in codes) == bool(memory)


def test_array_intensities_are_logged():
    intensities = estimated_counts() + 5
    assert "unlogged_expression" in assert_analysed_as(analyze(genes(intensities)), np.log(intensities))
    assert_analysed_as(analyze(genes(intensities), log=False), intensities)


def test_a_small_panel_is_logged_but_keeps_its_totals():
    counts = estimated_counts()
    assert_analysed_as(analyze(genes(counts[:, :60])), np.log1p(counts[:, :60]))


@pytest.mark.parametrize("where", [np.s_[3, 7], np.s_[:, 7]])
def test_a_typing_error_or_one_large_column_does_not_log_a_logged_table_again(where):
    values = np.log2(estimated_counts() + 1)
    values[where] += 250
    assert "looks_unlogged" in assert_analysed_as(analyze(genes(values)), values)
