"""Finding, naming, moving and copying, in real Chromium."""

import dataclasses

import numpy as np
import pytest
from report.browsing import SCORES, are_apart, boxes_of, choose, domains, hover, items, on_screen, units_per_pixel

from eigenlens.report.charts.scores import score_explorer
from eigenlens.report.charts.space import space_explorer
from eigenlens.report.cloud import Cloud
from eigenlens.report.page import Grid, Section, render_page


def cloud_of(n, **more):
    return Cloud.of(np.random.default_rng(0).normal(size=(n, 3)), **more)


def page_of(*blocks):
    return render_page("Title", [], [Section("Part", blocks)])


def find(page, text):
    page.locator("[name=search]").fill(text)
    return page.locator("output").inner_text()


def written_names(chart):
    return chart.locator(".role-mark.mark-text").last.locator("text")


def test_the_score_plot_stands_beside_the_findings_and_is_drawn_first(show, penguins):
    page = show(penguins.summary.result().page(), width=1200)
    findings, scores = page.locator("#findings").bounding_box(), page.locator(SCORES).bounding_box()
    assert findings["x"] + findings["width"] < scores["x"] and scores["y"] < findings["y"] + 100
    assert page.locator("figure").first.locator("[name=x]").count() == 1


def test_the_search_puts_the_exact_id_first_counts_and_zooms(show):
    ids = [str(i) for i in range(200, 0, -1)]
    page = show(page_of(score_explorer(cloud_of(200, ids=ids))))
    chart = page.locator(".chart")
    whole = domains(chart)
    assert find(page, " 1 ") == "Matches: 119. The exact one has the thick ring. The first 20 are ringed."
    rings = [point for point in items(chart, "symbol") if not point["fill"] or point["fill"] == "transparent"]
    exact = next(ring for ring in rings if ring["id"] == "1")
    assert len(rings) == 20
    np.testing.assert_allclose(domains(chart).mean(axis=1), exact["at"])
    assert (np.diff(domains(chart)) < np.diff(whole) / 2).all()
    assert find(page, "nobody") == "Matches: 0."
    np.testing.assert_array_equal(domains(chart), whole)


@pytest.mark.parametrize("ids", [None, [f"细胞-{i}" for i in range(1, 12_001)]], ids=["numbers", "names"])
def test_the_search_tells_of_a_row_that_is_not_drawn(show, ids):
    cloud, prefix = cloud_of(12_000, ids=ids), "细胞-" if ids else ""
    hidden = f"{prefix}{np.setdiff1d(np.arange(12_000), cloud.rows)[-1] + 1}"
    page = show(page_of(score_explorer(cloud)))
    assert find(page, hidden) == f"{hidden} is in the data, but is not drawn."
    assert find(page, f"{prefix}12001") == "Matches: 0."


def test_the_search_does_not_deny_a_row_that_a_sample_may_have_left_out(show):
    page = show(page_of(score_explorer(cloud_of(50), n_total=5000)))
    assert "may be among the others" in find(page, "4000")


def test_keys_and_the_mouse_move_the_view_and_a_new_colour_keeps_it(show):
    page = show(page_of(score_explorer(cloud_of(60, labels={"a": list("pq") * 30, "b": list("rst") * 20}))))
    chart = page.locator(".chart")
    whole = domains(chart)
    chart.press("+")
    zoomed, unit = domains(chart), units_per_pixel(chart)[0]
    np.testing.assert_allclose(np.diff(zoomed), np.diff(whole) / 1.5)
    chart.press("ArrowRight")
    chart.press("ArrowUp")
    np.testing.assert_allclose(domains(chart), zoomed + 40 * unit)
    page.mouse.move(*on_screen(chart, {"x": 100, "y": 100}))
    page.mouse.down()
    page.mouse.move(*on_screen(chart, {"x": 200, "y": 100}), steps=4)
    page.mouse.up()
    page.mouse.move(*on_screen(chart, {"x": 300, "y": 200}))
    moved = domains(chart)
    np.testing.assert_allclose(moved, zoomed + np.array([[-60], [40]]) * unit, atol=unit)
    choose(page, colour="b", shape="a")
    np.testing.assert_allclose(domains(chart), moved)
    choose(page, y="PC3")
    assert units_per_pixel(chart)[0] > 1.1 * unit


def test_dragging_turns_the_box_and_its_sliders(show):
    page = show(page_of(space_explorer(cloud_of(40), "", None)))
    chart = page.locator(".chart")
    before = items(chart, "symbol")
    page.mouse.move(*on_screen(chart, {"x": 200, "y": 100}))
    page.mouse.down()
    page.mouse.move(*on_screen(chart, {"x": 300, "y": 140}), steps=4)
    page.mouse.up()
    angles = [float(page.locator(f"[name={name}]").input_value()) for name in ("turn", "tilt")]
    assert angles == pytest.approx([-20, 40], abs=1) and items(chart, "symbol") != before


def test_groups_look_different_and_labels_leave_the_hover_its_own_lines(show):
    labels = {"id": [f"g{i % 12}" for i in range(48)], "x": ["p"] * 24 + ["q"] * 24}
    page = show(page_of(score_explorer(cloud_of(48, labels=labels))))
    chart = page.locator(".chart")
    choose(page, colour="id", shape="x")
    points = items(chart, "symbol")
    assert len({(point["fill"], point["shape"]) for point in points}) == 24
    text = hover(page, chart, points[0])
    assert all(line in text for line in ("id:\t1\n", "x:\tPC1 = ", "id (label):\tg0", "x (label):\tp"))


@pytest.mark.parametrize("width", [390, 1200])
def test_a_small_study_has_its_samples_named_on_every_pair(show, provinces, width):
    page = show(page_of(score_explorer(provinces.summary.cloud(3, "zh"))), width=width)
    names = written_names(page.locator(".chart"))
    for up in "PC2", "PC3":
        choose(page, y=up)
        assert set(names.all_text_contents()) == set(provinces.summary.scores.ids)
        assert are_apart(boxes_of(names), slack=2)
    page.locator("[name=showNames]").uncheck()
    assert names.count() == 0


def test_crowded_arrows_are_numbered_and_the_hover_gives_each_name_in_full(show, provinces):
    page = show(provinces.summary.result("zh").page(), width=390)
    circle = page.locator("figure:has([name=pair]) .chart").last
    numbers = written_names(circle)
    assert sorted(map(int, numbers.all_text_contents())) == list(range(1, 11)) and are_apart(boxes_of(numbers))
    key = dict(text.split(": ") for text in circle.locator("text").all_text_contents() if ": " in text)
    for number in numbers.all():
        number.hover(force=True)
        name = page.locator("#tooltip").inner_text().strip()
        assert name in provinces.summary.meaning.names and name[-1] == key[number.text_content()][-1]


def test_a_table_is_copied_as_a_spreadsheet_reads_it(show):
    grid = Grid(["name", "value"], [("<b>a, b</b>", -1234.0), ('5" disk', 0.5)])
    page = show(page_of(grid, dataclasses.replace(grid, header=[])))
    assert page.get_by_role("button", name="Copy table").count() == 2
    page.get_by_role("button", name="Copy table").first.click()
    page.evaluate("document.body.append(document.createElement('textarea'))")
    page.locator("textarea").press("ControlOrMeta+V")
    assert page.locator("textarea").input_value() == 'name\tvalue\n<b>a, b</b>\t-1234\n"5"" disk"\t0.5000'
