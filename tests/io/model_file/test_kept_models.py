"""Files that released versions wrote must always load. models/keep.py wrote them, and their answers."""

import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import eigenlens
from eigenlens.io.model_file.kinds import homes

MODELS = Path(__file__).parent / "models"
answers = runpy.run_path(str(MODELS / "keep.py"))["answers"]


@pytest.mark.parametrize("path", sorted(MODELS.glob("*.npz")), ids=lambda path: path.stem)
def test_a_kept_file_gives_the_answers_it_gave(path):
    expected = np.loadtxt(path.with_suffix(".txt"), ndmin=2)
    in_float32 = "autoencoder" in path.name or "compression" in path.name
    tolerance = {"atol": 1e-5, "rtol": 1e-5} if in_float32 else {"rtol": 1e-9}
    np.testing.assert_allclose(answers(eigenlens.load(path)), expected, **tolerance)


def test_every_kind_is_in_a_kept_file():
    kept = set()
    for path in MODELS.glob("*.npz"):
        with np.load(path) as archive:
            tree = json.loads(archive["manifest"].tobytes())["model"]
        kept.update(re.findall(r'\{"kind": "(\w+)", "fields"', json.dumps(tree)))
    assert kept == set(homes())


@pytest.mark.filterwarnings("error")
def test_an_estimator_that_fills_missing_cells_projects_a_file_with_no_warning():
    assert np.isfinite(eigenlens.project(MODELS / "probabilistic-1.npz", MODELS / "new.csv").scores).all(axis=None)
