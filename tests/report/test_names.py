"""Names on points and arrows, in saved figures."""

import itertools
import xml.etree.ElementTree as ET

import numpy as np
import pytest

import eigenlens
from eigenlens.report.bundle import VEGA_LITE
from eigenlens.report.charts.keyed_names import keyed_names
from eigenlens.report.charts.scores import score_chart
from eigenlens.report.cloud import Cloud
from eigenlens.report.export import Chart
from eigenlens.report.style import FONT_SIZE, text_width


def written(chart):
    """Each text of the figure, with where it stands."""
    nodes = ET.fromstring(chart.to_bytes("svg")).iter("{http://www.w3.org/2000/svg}text")
    return {node.text: np.array(node.get("transform")[10:].split(")")[0].split(","), float) for node in nodes}


def test_a_few_samples_are_named_without_overlap(provinces):
    texts = written(provinces.plot.scores(1, 3))
    for a, b in itertools.combinations(provinces.summary.scores.ids, 2):
        assert (np.abs(texts[a] - texts[b]) >= [(text_width(a) + text_width(b)) / 2, FONT_SIZE]).any()
    assert "省份1" not in written(provinces.plot.scores(names=False))


def test_names_can_be_a_label_or_a_value_for_each_row(penguins):
    assert "293" not in written(penguins.plot.scores())
    assert "Biscoe" in written(penguins.plot.scores(names="island"))
    chosen = [None] * 342
    chosen[7], chosen[300] = "<odd>", "it's"
    assert written(penguins.plot.scores(names=chosen)).keys() - written(penguins.plot.scores()).keys() == {
        "<odd>",
        "it's",
    }
    with pytest.raises(eigenlens.InputError, match="342 rows"):
        penguins.plot.scores(names=["a", "b"])
    with pytest.raises(eigenlens.InputError, match="'island'"):
        penguins.plot.scores(names="Island")


def test_a_lone_component_has_its_names_along_the_axis():
    ids = [f"sample {i}" for i in range(25)]
    assert set(ids) <= written(Chart(score_chart(Cloud.of(np.arange(25.0)[:, None], ids=ids)))).keys()


@pytest.mark.parametrize("seed", range(10))
def test_a_name_is_nearest_to_its_own_tip_or_tied_to_it(seed):
    tips = 195 + np.random.default_rng(seed).uniform(-130, 130, (12, 2))
    names = [f"feature {letter}" for letter in "abcdefghijkl"]
    layers = keyed_names(names, tips, (390, 390), (270, 270), np.array([195.0, 195])).layers
    key, ties, _, texts = ([row for row in layer["data"]["values"] if row["width"] == 390] for layer in layers)
    for i, text in enumerate(texts):
        half = [text_width(text["name"]) / 2 + 2, 0.75 * FONT_SIZE]
        gaps = np.hypot(*np.maximum(np.abs(tips - [text["x"], text["y"]]) - half, 0).T)
        is_tied = any(np.allclose([tie["x"], tie["y"]], tips[i], atol=0.01) for tie in ties)
        assert is_tied or (gaps.argmin() == i and gaps[i] < 9)
        assert text["name"] == names[i] or f"{text['name']}: {names[i]}" in [row["entry"] for row in key]


@pytest.mark.parametrize("name", ["scores", "biplot"])
def test_names_and_keys_survive_altair_and_a_notebook(provinces, name):
    import vl_convert

    chart, text = getattr(provinces.plot, name)(), "省份29" if name == "scores" else "10: "
    assert text in vl_convert.vegalite_to_svg(chart.to_altair().to_dict(), vl_version=VEGA_LITE)
    assert text in vl_convert.vegalite_to_svg(
        chart._repr_mimebundle_()["application/vnd.vegalite.v5+json"], vl_version="5.20"
    )
