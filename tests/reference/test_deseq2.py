import numpy as np

from eigenlens import analyze
from eigenlens.data.held import read_rows
from eigenlens.options import Options
from eigenlens.prepare.steps.by_factors import FACTORS
from eigenlens.prepare.training import prepare


def test_size_factors(tables, answer, assert_agrees):
    prepared = prepare(read_rows(tables / "reads.csv", Options()), Options()).rows.sample
    assert len(prepared.feature_names) == answer("deseq2")["genes"]
    assert_agrees(prepared.traces[FACTORS], answer("deseq2")["size_factors"])


def test_scores_after_the_variance_stabilising_transform(tables, answer):
    ours, in_r = analyze(tables / "reads.csv", k=2).scores.to_numpy(), np.array(answer("deseq2")["scores"])
    assert (abs(np.diag(np.corrcoef(ours.T, in_r.T), 2)) > 0.999).all()
    # The dispersions are estimated in another way, which changes the transform of small counts a little.
    np.testing.assert_allclose(ours.std(axis=0), in_r.std(axis=0), rtol=0.1)
