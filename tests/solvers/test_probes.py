"""Many components of a float32 table are checked with a few random vectors."""

import numpy as np
import pytest
from planted import KINDS, Case, assert_keeps_promise, planted

from eigenlens.blocks.base import FLOAT32, FLOAT64, INT16
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.pca import fit as pca
from eigenlens.solvers.operand import Operand
from eigenlens.solvers.planner import Attempt, exact_attempts
from eigenlens.solvers.rough.matrix import Probes
from eigenlens.solvers.spectrum import Eigenpairs
from eigenlens.sources.inputs import as_source

FIT_FLOAT32 = [kind for kind in KINDS if "1e150" not in kind and "1e-200" not in kind and "scaled" not in kind]


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("precision", [INT16, FLOAT32])
@pytest.mark.parametrize("kind", sorted(set(FIT_FLOAT32) - {"nanoseconds", "large mean"}))
def test_the_promise_holds(kind, precision):
    made = KINDS[kind](np.random.default_rng(1), 1500, 48)
    attempts = [Attempt("covariance", precision), *exact_attempts(wide=False)]
    for k in 36, 48:
        case = Case(made.table.astype(np.float32), k, made.scale)
        model, scores = pca.decompose(as_source(case.table), k, scale=case.scale, keep_scores=True, attempts=attempts)
        assert_keeps_promise(model, case, scores)


@pytest.mark.parametrize("seed", range(20))
def test_their_bounds_cover_the_true_residuals(seed):
    rng = np.random.default_rng(seed)
    table = planted(rng, 300, 1 / np.arange(1, 61))
    exact, error = table.T @ table, rng.standard_normal((60, rng.integers(1, 60)))
    rough = exact + 1e-6 * error @ error.T
    values, vectors = np.linalg.eigh(rough)
    pairs = Eigenpairs(values[::-1], vectors.T[::-1], np.zeros(60))
    probes = Probes.of(Operand(as_source(table), Standardiser.about(np.zeros(60))), FLOAT64)
    bounds = probes.bounding(rough, pairs).errors
    residuals = np.linalg.norm(pairs.vectors @ exact - pairs.values[:, None] * pairs.vectors, axis=1)
    assert (residuals <= bounds).all() and (bounds <= 8 * residuals).all()
