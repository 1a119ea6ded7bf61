"""Made-up tables and R's answers for them. make.R writes both."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

HERE = Path(__file__).parent
# Twelve significant digits are stored, which round by up to 5e-12. As much again is left for the arithmetic.
STORED_PRECISION = 1e-11


@pytest.fixture
def tables():
    return HERE / "tables"


@pytest.fixture
def answer():
    return lambda name: json.loads((HERE / "answers" / f"{name}.json").read_text(encoding="utf-8"))


@pytest.fixture
def fruit(tables):
    """Nine measurements, a price and a variety."""
    return pd.read_csv(tables / "fruit.csv", index_col="id")


@pytest.fixture
def measurements(fruit):
    return fruit.drop(columns=["price", "variety"])


@pytest.fixture
def expression(tables):
    """More genes than samples, with samples in rows."""
    return pd.read_csv(tables / "expression.csv", index_col="gene").T


@pytest.fixture
def assert_agrees():
    def check(ours, in_r, *, up_to_sign=False, precision=STORED_PRECISION):
        """Equal within `precision` of the largest entry. With `up_to_sign`, any column may be negated."""
        ours, in_r = np.asarray(ours, dtype=float), np.asarray(in_r, dtype=float)
        assert ours.shape == in_r.shape
        if up_to_sign:
            ours = ours * np.sign((ours * in_r).sum(axis=0))
        np.testing.assert_allclose(ours, in_r, rtol=0, atol=precision * np.abs(in_r).max())

    return check
