"""The examples in the docstrings of the engine's public names."""

import doctest

import pytest

from eigenlens import model
from eigenlens.blocks import dense
from eigenlens.sources import base
from eigenlens.stats import meaning
from eigenlens.stats.outliers import limits


@pytest.mark.parametrize("module", [dense, base, model, meaning, limits], ids=lambda module: module.__name__)
def test_the_examples_run(module):
    outcome = doctest.testmod(module, verbose=False)
    assert outcome.attempted and not outcome.failed
