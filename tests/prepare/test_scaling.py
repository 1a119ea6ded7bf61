import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shared_data import dataset
from sklearn import datasets

from eigenlens.data.batch import Batch, RowNumbers
from eigenlens.data.held import read_rows
from eigenlens.options import Options
from eigenlens.prepare.scaling import choose_scale
from eigenlens.prepare.treatment import Treatment


def chosen(values, names=None):
    names = names or [f"V{j + 1}" for j in range(values.shape[1])]
    places = np.arange(len(values))
    batch = Batch(values=values, places=places, sample_ids=RowNumbers(places), feature_names=names)
    scale, reason = choose_scale(batch, "auto", Treatment())
    assert reason.message("en") != reason.message("zh")
    return scale


def noise(n, p):
    return np.random.default_rng(0).normal(size=(n, p))


@pytest.mark.parametrize(
    ("name", "scale"),
    [(name, "unit") for name in ("penguins.csv", "wine.csv", "usarrests.csv", "decathlon.csv")]
    + [(name, "none") for name in ("iris.csv", "hbk.csv", "octane.csv", "gasoline.csv", "bladder_expression.csv.gz")],
)
def test_real_tables_are_judged_alike_with_and_without_their_names(name, scale):
    data = read_rows(dataset(name), Options()).sample
    assert choose_scale(data, "auto", Treatment())[0] == chosen(data.values) == scale


@pytest.mark.parametrize(("name", "scale"), [("breast_cancer", "unit"), ("linnerud", "unit"), ("digits", "none")])
def test_other_real_tables(name, scale):
    data = getattr(datasets, f"load_{name}")()
    assert chosen(np.hstack([data.data, data.target]) if name == "linnerud" else data.data) == scale


@pytest.mark.parametrize(
    ("names", "spreads", "scale"),
    [
        (["height_cm", "weight_kg"], [1, 1], "unit"),
        (["身高（厘米）", "体重（公斤）"], [1, 1], "unit"),
        (["trunk (mm)", "leaf [mm]"], [100, 1], "none"),
        (["volume (left)", "volume (right)"], [1, 1], "none"),
        (["x_min", "x_m"], [1, 1], "none"),
    ],
)
def test_units_in_names_come_first(names, spreads, scale):
    assert chosen(noise(50, 2) * spreads, names) == scale


def test_one_feature_in_a_unit_of_its_own_is_seen_among_many():
    assert chosen(noise(100, 200)) == "none"
    assert chosen(noise(100, 200) * np.r_[np.ones(199), 1000]) == "unit"


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(-250, 250), st.sampled_from([(2, "none"), (50, "unit")]))
def test_the_choice_does_not_depend_on_a_common_unit_or_on_gaps(exponent, case):
    values = noise(40, 4) * [1, 1, 1, case[0]] * 10.0**exponent
    values[::5, 1] = np.nan
    assert chosen(values) == case[1]


def test_one_unit_in_chinese_and_codes_that_end_like_units():
    assert chosen(noise(50, 3) * [1, 40, 900], ["工业（亿元）", "农业(亿元)", "服务业/亿元"]) == "none"
    assert chosen(noise(50, 2), ["产值（亿元）", "人口（万人）"]) == "unit"
    assert chosen(noise(50, 5), ["Ab_ha", "Ko_pa", "Mu_ve", "Te_ro", "Su_li"]) == "none"


@pytest.mark.parametrize("decimals", [0, 1])
def test_abundances_are_not_scaled_but_dummies_beside_amounts_are(decimals):
    random = np.random.default_rng(0)
    covers = (random.random((40, 15)) * np.geomspace(90, 2, 15) * (random.random((40, 15)) < 0.5)).round(decimals)
    assert chosen(covers) == "none"
    assert chosen(np.column_stack([covers > 0, random.integers(1000, 9000, 40)])) == "unit"
