"""The pages in real Chromium, offline. Every test also fails on a console message or a request."""

import re

import numpy as np
import pytest
from report.browsing import SCORES, are_apart, boxes_of, choose, hover, items, units_per_pixel
from shared_data import dataset

import eigenlens
from eigenlens.report.charts.basic import bar_chart, histogram, line_chart
from eigenlens.report.page import Figure, Gallery, Section, render_page


def test_the_controls_of_the_score_chart(show, penguins):
    page = show(penguins.summary.result().page())
    figure = page.locator(SCORES)
    chart, scores = figure.locator(".chart"), penguins.summary.scores
    assert page.locator(".chart").count() == 11
    assert "PC1 (68.8%)" in chart.text_content() and "Gentoo" in chart.text_content()

    choose(figure, x="PC3", y="PC1", colour="sex", shape="island")
    points = items(chart, "symbol")
    np.testing.assert_allclose([point["at"] for point in points], scores.values[:, [2, 0]], rtol=1e-4)
    assert all(text in chart.text_content() for text in ("PC3 (9.1%)", "female", "(missing)", "Biscoe"))
    assert len({point["fill"] for point in points}) == len({point["shape"] for point in points}) == 3
    across, up = units_per_pixel(chart)
    assert across == pytest.approx(up, rel=1e-6)

    # Every point of a 95% ellipse lies at the same Mahalanobis distance from its group.
    sex = next(label for label in scores.labels if label.name == "sex")
    group = scores.values[sex.values == sex.levels.index("male")][:, [2, 0]]
    outline = np.array([point["at"] for point in items(chart, "line") if point["level"] == "male"]) - group.mean(axis=0)
    np.testing.assert_allclose((outline @ np.linalg.inv(np.cov(group.T)) * outline).sum(axis=1), 5.9915, rtol=1e-3)
    figure.locator("[name=ellipses]").uncheck()
    assert items(chart, "line") == []

    farthest = max(items(chart, "symbol"), key=lambda point: point["x"])
    assert f"id:\t{farthest['id']}\n" in hover(page, chart, farthest)

    figure.locator("[name=search]").fill("293")
    assert {point["id"] for point in items(chart, "symbol") if point["opacity"] > 0.5} == {"293"}
    figure.locator("[name=search]").fill("")

    before = units_per_pixel(chart)[0]
    figure.get_by_role("button", name="+").click()
    assert units_per_pixel(chart) == pytest.approx([before / 1.5] * 2)
    hover(page, chart, {"x": 100, "y": 100})
    page.keyboard.down("Control")
    page.mouse.wheel(0, -200)
    page.wait_for_function(
        "([b, most]) => b.view.scale('x').invert(1) - b.view.scale('x').invert(0) < most",
        arg=[chart.element_handle(), before / 1.6],
    )
    page.keyboard.up("Control")
    figure.get_by_role("button", name="Reset").click()
    figure.locator(".chart[data-drawn]").wait_for()
    assert units_per_pixel(chart) == pytest.approx([before] * 2, rel=0.01)

    space = page.locator("figure:has([name=turn])")
    space.locator("[name=turn]").fill("0")
    space.locator("[name=tilt]").fill("0")
    seen = {point["id"]: [point["x"], -point["y"]] for point in items(space.locator(".chart"), "symbol")}
    front = np.array([seen[name] for name in scores.ids])
    np.testing.assert_allclose(np.diag(np.corrcoef(front.T, scores.values[:, [0, 2]].T), 2), 1, atol=1e-6)

    with page.expect_download() as download:
        figure.get_by_role("button", name="SVG").click()
    assert "PC3 (9.1%)" in download.value.path().read_text(encoding="utf-8")


def test_names_show_as_typed(show, awkward, awkward_names):
    page = show(awkward.summary.result().page())
    assert page.locator("main i, td b, li b, svg b, img").count() == 0
    figure = page.locator(SCORES)
    choose(figure, colour="<i>g.h[0]</i>", shape="q\"\\'")
    chart = figure.locator(".chart")
    assert {*awkward_names, "<i>g.h[0]</i>", "q\"\\'", "__proto__"} <= set(chart.locator("text").all_text_contents())
    assert "id:\t</script><b>\n" in hover(page, chart, items(chart, "symbol")[1])
    assert "<i>g.h[0]</i>:\t</script><b>\n" in page.locator("#tooltip").inner_text()
    for other in page.locator("figure:has([name=pair], [name=component])").all():
        assert set(awkward_names) <= {re.sub(r"^\d+: ", "", text) for text in other.locator("text").all_text_contents()}
    assert "</script><b>" in page.locator("td").all_text_contents()


def test_a_link_to_a_step_stays_inside_the_notebooks_frame(show):
    page = show(f"<body data-ready>{eigenlens.explain(np.diag([1.0, 2, 4]), lang='en')._repr_html_()}")
    page.frame_locator("iframe").get_by_role("link", name="9.").click()
    frame = page.frames[1]
    assert frame.url == "about:srcdoc#section-9" and frame.evaluate("scrollY") > 0


def test_bladder_in_chinese_on_a_phone(show):
    sheet = dataset("bladder_samples.csv")
    analysis = eigenlens.analyze(dataset("bladder_expression.csv.gz"), samples=sheet, batch="batch", keep="cancer")
    page = show(analysis.summary.result("zh").page(), width=375)
    assert "批次校正" in page.locator("h2").all_text_contents()
    across, up = units_per_pixel(page.locator(f"{SCORES} .chart"))
    assert across == pytest.approx(up, rel=1e-6)
    shrinking = "(all) => all.map((svg) => svg.getBoundingClientRect().width / svg.getAttribute('width'))"
    assert min(page.locator(".chart svg").evaluate_all(shrinking)) > 0.95  # or its text would be too small
    for figure in page.locator("figure:has([name=pair])").all():
        names = figure.locator(".role-mark.mark-text").last.locator("text")
        assert names.count() >= 6 and are_apart(boxes_of(names))


def test_a_million_rows_are_a_density_and_a_sample(show, million):
    html = million.result().page()
    assert len(html.encode()) < 3_000_000
    page = show(html)
    assert "density of 1,000,000 samples" in page.locator("main").inner_text()
    figure = page.locator(SCORES)
    choose(figure, x="PC3", y="PC1")
    cells = items(figure.locator(".chart"), "rect")
    counts = np.array([cell["count"] for cell in cells])
    assert counts.sum() == pytest.approx(1_000_000, rel=0.002)
    spreads = np.sqrt(np.diag(np.cov([cell["at"] for cell in cells], rowvar=False, fweights=counts)))
    np.testing.assert_allclose(spreads, [1, 10**0.5], rtol=0.02)


def test_turning_the_line_trades_variance_for_error(show):
    page = show(eigenlens.explain([(1, 2), (3, 4), (5, 1), (2, 3)], lang="en").html())
    assert page.locator(".chart").count() == 8
    assert page.locator("mfrac").first.bounding_box()["height"] > 25
    figure = page.locator("figure:has([name=angle])")
    for angle, variance, error in [
        (0, "2.9167", "1.6667"),
        (-26.565, "3.3333", "1.2500"),
        (63.435, "1.2500", "3.3333"),
    ]:
        figure.locator("[name=angle]").fill(str(angle))
        assert {f"Variance {variance}", f"Error {error}"} <= set(figure.locator("text").all_text_contents())


def test_the_general_charts_and_a_gallery(show):
    blocks = [
        Figure(line_chart({"a.b": ([1, 10, 100], [3, 2, 1]), "c": ([1, 10], [1, np.nan])}, "k", "e", log_x=True)),
        Figure(bar_chart(["same", "same"], [0.25, -0.5], "share", ".0%")),
        Figure(histogram({"known": [1, 2, 2, np.inf], "new": [4]}, "distance", "count", x_mark=(3, "limit"))),
        Gallery([np.eye(3, 5), np.zeros((2, 4, 3), np.uint8)], ["grey", "colour"]),
    ]
    page = show(render_page("Title", [], [Section("Part", blocks)]))
    assert len(items(page.locator(".chart").nth(1), "rect")) == 2
    assert sum(bar["count"] for bar in items(page.locator(".chart").nth(2), "rect")) == 4
    assert page.locator("img").evaluate_all("all => all.map((i) => [i.naturalHeight, i.naturalWidth])") == [
        [3, 5],
        [2, 4],
    ]
