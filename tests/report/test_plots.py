import itertools
import os
import re
import subprocess
import sys
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import eigenlens
from eigenlens import InputError
from eigenlens.analysis.plots import Plots
from eigenlens.report.bundle import VEGA_LITE
from eigenlens.report.charts.loadings import peaks_kept
from eigenlens.report.charts.placement import name_boxes
from eigenlens.report.charts.scores import score_chart
from eigenlens.report.cloud import Cloud
from eigenlens.report.export import Chart
from eigenlens.report.style import shortened


def texts(svg):
    svg = svg.to_bytes("svg") if isinstance(svg, Chart) else svg
    return {node.text for node in ET.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")}


def drawn_scores(chart):
    return [point["scores"] for point in chart.to_dict()["datasets"]["points"]]


def test_every_figure_that_applies_is_exported(awkward, awkward_names):
    files = awkward.summary.result().figures("svg")
    assert {"scree.svg", "scores.svg", "scores3d.svg", "associations.svg", "outliers.svg"} <= files.keys()
    for name in ("biplot.svg", "circle.svg", "loadings-1.svg"):
        assert set(awkward_names) <= {
            re.sub(r"^\d+: ", "", text or "") for text in texts(files[name])
        }  # some are in a key


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF"), ("a.html", b"<!doctype html>")])
def test_the_file_name_chooses_the_format(penguins, tmp_path, name, start):
    penguins.plot.scree().save(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize("name", ["scree", "scores", "scores3d", "biplot", "associations", "outliers"])
def test_a_chart_is_valid_vega_lite(penguins, name):
    import altair
    import jsonschema

    spec = getattr(penguins.plot, name)().to_dict()
    schema = altair.LayerChart._rootschema
    jsonschema.Draft7Validator({**schema, "$ref": "#/definitions/TopLevelLayerSpec"}).validate(spec)


def test_notebooks_get_a_chart_and_a_picture(penguins):
    import vl_convert

    chart = penguins.plot.scores()
    shown = chart._repr_mimebundle_()
    as_version_5 = vl_convert.vegalite_to_svg(shown["application/vnd.vegalite.v5+json"], vl_version="5.20")
    assert {"PC1 (68.8%)", "Gentoo"} <= texts(shown["image/svg+xml"]) & texts(as_version_5)
    restyled = chart.to_altair().properties(title="Penguins").to_dict()
    assert {"Penguins", "Gentoo"} <= texts(vl_convert.vegalite_to_svg(restyled, vl_version=VEGA_LITE))


@pytest.mark.skipif(sys.platform != "linux", reason="hides the fonts through fontconfig")
def test_chinese_without_a_font_is_refused(tmp_path):
    (tmp_path / "fonts.conf").write_text(f"<fontconfig><dir>{tmp_path}</dir></fontconfig>")
    script = """if True:
        from eigenlens.report.charts.basic import bar_chart
        from eigenlens.report.export import Chart
        for name in ("mass", "体重"):
            Chart(bar_chart([name], [1], "x")).to_bytes("png")
            print("drawn")
    """
    environment = os.environ | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf"), "PYTHONUTF8": "1"}
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, encoding="utf-8")
    assert run.stdout == "drawn\n" and "fonts-noto-cjk" in run.stderr


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda plot: plot.scores(0, 1), "from 1 to 4"),
        (lambda plot: plot.biplot(1, 5), "from 1 to 4"),
        (lambda plot: plot.scores(colour="Species"), "'species'"),
        (lambda plot: plot.scores(colour=[1, 2]), "342 rows"),
        (lambda plot: plot.scores(shape=np.linspace(0, 1, 342)), "as colour"),
        (lambda plot: plot.curves(), "no spectrum"),
        (lambda plot: plot.batch(), "no batch correction"),
        (lambda plot: plot.scree().save("figure.jpg"), "png, svg or pdf"),
    ],
)
def test_refusals(penguins, draw, cause):
    with pytest.raises(InputError, match=cause):
        draw(penguins.plot)


def test_a_fitted_estimator_draws_its_own_scores():
    pd = pytest.importorskip("pandas")
    frame = pd.read_csv(eigenlens.example_path()).dropna()
    X = frame.filter(regex="_mm|_g")
    assert not hasattr(eigenlens.PCA(), "plot")
    pca = eigenlens.PCA(3, scale=True, whiten=True).fit(X)
    chart = pca.plot.scores(frame, 1, 3, colour="species")
    left, sizes, _ = np.linalg.svd((X - X.mean()) / X.std(), full_matrices=False)
    np.testing.assert_allclose(np.abs(drawn_scores(chart)), np.abs(left * sizes)[:, :3], rtol=1e-4)
    assert {"species", "Adelie"} <= texts(chart)
    assert {"body_mass_g", "Dream"} <= texts(pca.plot.biplot(X, color=frame.island))
    assert "方差贡献率" in texts(pca.plot(lang="zh").scree())


def test_dates_are_named_as_dates():
    days = np.array(["2024-03-01", "NaT", "2024-02-01"], "datetime64[ns]")
    label = Cloud.of(np.eye(3), labels={"day": days}).label("day")
    assert (label.levels, label.rest) == (["2024-02-01", "2024-03-01"], "(missing)")


def test_a_sample_keeps_what_matters(million):
    points = Plots(million).scores().to_dict()["datasets"]["points"]
    ends = {*million.scores.values.argmin(axis=0), *million.scores.values.argmax(axis=0)}
    assert len(points) < 5000
    assert {123_456, 777, *ends} <= {int(point["id"]) - 1 for point in points}


def test_many_levels_each_look_different_until_the_smallest_are_pooled():
    levels = [f"day {day}" for day in range(1, 46) for _ in range(50 - day)]
    spec = score_chart(
        Cloud.of(np.random.default_rng(0).normal(size=(len(levels), 2)), labels={"t": levels}), colour="t"
    )
    encoding = next(layer["encoding"] for layer in spec["layer"] if "shape" in layer["encoding"])
    assert encoding["color"]["scale"]["domain"] == [*(f"day {day}" for day in range(1, 41)), "(other)"]
    assert len(set(zip(encoding["color"]["scale"]["range"], encoding["shape"]["scale"]["range"], strict=True))) == 41


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.lists(st.text("Wi体 ", min_size=1, max_size=30).map(shortened), max_size=20),
    st.sampled_from([0, 5, 400]),
    st.integers(0, 99),
)
def test_names_never_collide_or_leave_the_chart(names, scatter, seed):
    rng = np.random.default_rng(seed)
    anchors = (rng.uniform(0, 390, 2) + scatter * rng.normal(size=(len(names), 2))).clip(0, 390)
    boxes = name_boxes(names, anchors, (390, 390), np.array([195.0, 195.0]))
    assert (np.abs(boxes[:, :2] - 195) + boxes[:, 2:] <= 195 + 1e-9).all()
    for a, b in itertools.combinations(boxes, 2):
        assert (np.abs(a[:2] - b[:2]) >= a[2:] + b[2:]).any()


def test_long_names_keep_their_ends():
    first, second = (shortened(f"Concentration of dissolved organic carbon at depth {depth}") for depth in (1, 2))
    assert first != second and first.startswith("Concen") and len(first) < 40


def test_thinning_a_long_curve_keeps_a_narrow_peak():
    curve = np.sin(np.linspace(0, 9, 50_000))
    curve[[12_345, 40_001]] = 5, -5
    kept = peaks_kept(curve)
    assert len(kept) <= 2000 and {12_345, 40_001} <= set(kept)
