"""The report on a phone: real touch events, 390 pixels across."""

import numpy as np
import pytest
from report.browsing import SCORES, are_apart, boxes_of, domains, items, on_screen, units_per_pixel

import eigenlens

STEPS = 8
MIDDLE = {"x": 140, "y": 150}


@pytest.fixture
def phone(show, penguins):
    return show(penguins.summary.result().page(), width=390, touch=True)


def centred(page, selector):
    chart = page.locator(f"{selector} .chart").first
    chart.evaluate("box => box.scrollIntoView({block: 'center'})")
    frames(page)
    return chart


def frames(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def slide(page, *fingers):
    """Each finger is where it starts and how far it goes. They rest before lifting, so that nothing is flung."""
    device = page.context.new_cdp_session(page)
    start = page.evaluate("Date.now()") / 1000

    def send(kind, share, seconds):
        places = [np.add(place, np.multiply(way, share)) for place, way in fingers if kind != "touchEnd"]
        points = [{"x": x, "y": y, "id": i} for i, (x, y) in enumerate(places)]
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points, "timestamp": start + seconds})

    send("touchStart", 0, 0)
    for step in range(1, STEPS + 1):
        send("touchMove", step / STEPS, 0.02 * step)
    send("touchEnd", 1, 1)
    frames(page)


def test_swipes_on_and_below_the_chart_scroll_the_page(phone):
    chart = centred(phone, SCORES)
    before = domains(chart)
    for start in MIDDLE, {"x": 140, "y": 480}:
        scrolled = phone.evaluate("scrollY")
        slide(phone, (on_screen(chart, start), (2, -120)))
        phone.wait_for_function("least => scrollY > least", arg=scrolled + 60)
    np.testing.assert_array_equal(domains(chart), before)
    assert phone.locator("#tooltip").is_hidden()


def test_a_pinch_zooms_the_chart_and_a_finger_then_pans_it_all_the_way(phone):
    chart = centred(phone, SCORES)
    middle, whole, scrolled = on_screen(chart, MIDDLE), units_per_pixel(chart)[0], phone.evaluate("scrollY")
    slide(phone, (middle - (0, 30), (0, -30)), (middle + np.array([0, 30]), (0, 30)))
    assert units_per_pixel(chart) == pytest.approx([whole / 2] * 2, rel=0.05)
    assert phone.evaluate("[visualViewport.scale, scrollY]") == [1, scrolled]

    before = domains(chart)
    slide(phone, (middle, (90, -100)))
    moved = (domains(chart) - before)[:, 0] / units_per_pixel(chart)
    assert moved == pytest.approx([-90, -100], abs=2)
    assert phone.evaluate("scrollY") == scrolled


def test_a_sideways_drag_pans_the_plane_and_turns_the_box(phone):
    chart = centred(phone, SCORES)
    before = domains(chart)
    slide(phone, (on_screen(chart, MIDDLE), (120, 0)))
    assert (domains(chart) - before)[0, 0] / units_per_pixel(chart)[0] == pytest.approx(-120, abs=2)

    space = centred(phone, "figure:has([name=turn])")
    slide(phone, (on_screen(space, MIDDLE), (120, 0)))
    assert space.evaluate("box => box.view.signal('turn')") == pytest.approx(-30, abs=1)


def test_a_tap_near_a_point_or_on_a_bar_tells_of_it_until_the_reader_moves_on(phone):
    chart, tooltip = centred(phone, SCORES), phone.locator("#tooltip")
    point = max(items(chart, "symbol"), key=lambda point: point["x"])
    phone.touchscreen.tap(*on_screen(chart, {"x": point["x"] + 12, "y": point["y"]}))
    tooltip.wait_for()
    assert f"id:\t{point['id']}\n" in tooltip.inner_text()
    phone.touchscreen.tap(4, 400)
    tooltip.wait_for(state="hidden")

    bars = centred(phone, "figure:has([name=component])")
    bar = items(bars, "rect")[0]
    phone.touchscreen.tap(*on_screen(bars, {"x": bar["x"] + 10, "y": bar["y"] + 8}))
    tooltip.wait_for()
    assert "flipper_length_mm" in tooltip.inner_text()
    phone.evaluate("scrollBy(0, 50)")
    tooltip.wait_for(state="hidden")

    sizes = [(box["width"], box["height"]) for box in boxes_of(phone.locator("button, select"))]
    assert np.min(sizes) >= 44


def test_long_names_leave_room_for_the_figures(show, provinces):
    page = show(provinces.summary.result("zh").page(), width=390, touch=True)
    heatmap = page.locator("section:has(h2:text-is('标签与主成分的关联')) .chart")
    figures = boxes_of(heatmap.locator(".role-mark.mark-text").first.locator("text"))
    assert len(figures) == 10 and min(box["height"] for box in figures) >= 12
    assert are_apart([box | {"right": box["right"] + 4} for box in figures])
    for chart in page.locator("figure:has([name=component]) .chart").all():
        assert chart.evaluate("box => box.view.width()") >= 150
        assert len({name[-1] for name in chart.locator("text").all_text_contents() if "…" in name}) == 10
    for table in page.locator(".table:has(td.number) table").all():
        assert table.locator("td.number").first.evaluate("cell => cell.getBoundingClientRect().right") <= 390


def test_the_table_of_loadings_is_not_cut_off(show):
    pa = pytest.importorskip("pyarrow")
    values = np.random.default_rng(0).normal(size=(8, 40))
    table = pa.table(
        {f"nonflavanoid_phenols_of_{name}": column for name, column in zip("abcdefgh", values, strict=True)}
    )
    page = show(eigenlens.analyze(table).summary.result().page(), width=390, touch=True)
    assert max(box["right"] for box in boxes_of(page.locator(".lists td"))) <= 390
