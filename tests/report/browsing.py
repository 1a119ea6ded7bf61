"""Ways to read and work the charts of a page."""

import itertools

import numpy as np

SCORES = "figure:has([name=x])"
ITEMS = """(box, type) => {
  const found = (mark) => mark.marktype === "group" ? mark.items.flatMap((group) => group.items.flatMap(found))
    : mark.role === "mark" && mark.marktype === type ? mark.items : [];
  return found(box.view.scenegraph().root).map(({ x, y, fill, shape, opacity, datum }) =>
    ({ x, y, fill, shape, opacity, id: datum.id, level: datum.level, at: [datum.x, datum.y], count: datum.count }));
}"""
HAS_MARKS = f"(box) => ['symbol', 'rect', 'line'].some((type) => ({ITEMS})(box, type).length)"


def items(chart, kind):
    return chart.evaluate(ITEMS, kind)


def choose(figure, **options):
    for name, text in options.items():
        figure.locator(f"[name={name}]").select_option(label=text)
        figure.locator(".chart[data-drawn]").wait_for()


def units_per_pixel(chart):
    spans = chart.evaluate("b => ['x', 'y'].map((c) => [b.view.scale(c).domain(), b.view.scale(c).range()])")
    return [abs(np.diff(domain)[0] / np.diff(pixels)[0]) for domain, pixels in spans]


def domains(chart):
    return np.array(chart.evaluate("b => ['x', 'y'].map((c) => b.view.scale(c).domain())"))


def on_screen(chart, point):
    """Where a point of the plotting area lies in the window."""
    box, origin = chart.bounding_box(), chart.evaluate("b => b.view.origin().map((v) => v + b.view.padding().left)")
    return np.array([box["x"] + origin[0] + point["x"], box["y"] + origin[1] + point["y"]])


def hover(page, chart, point):
    chart.scroll_into_view_if_needed()
    page.mouse.move(*on_screen(chart, point))
    return page.locator("#tooltip").inner_text()


def boxes_of(texts):
    return texts.evaluate_all("texts => texts.map((text) => text.getBoundingClientRect().toJSON())")


def are_apart(boxes, slack=0):
    """`slack` allows for the empty space above and below a line of text."""
    return all(
        a["right"] <= b["left"]
        or b["right"] <= a["left"]
        or min(a["bottom"] - b["top"], b["bottom"] - a["top"]) <= slack
        for a, b in itertools.combinations(boxes, 2)
    )
