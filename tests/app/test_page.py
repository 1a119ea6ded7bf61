"""The main flows in real Chromium. Every test also fails on a script's error, or a request to anywhere else."""

import os
import shutil
import zipfile

import numpy as np
import pytest

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect

SCORES = "figure:has([name=x])"
PATIENCE_MS = 90_000
# Where the browser has drawn a sample, found without the app's own arithmetic.
CENTRES = """(box) => [...box.querySelectorAll(".mark-symbol.role-mark path")]
  .filter((path) => path.__data__.datum.id)
  .map((path) => ({ id: path.__data__.datum.id, frame: path.getBoundingClientRect() }))
  .map(({ id, frame }) => [id, frame.x + frame.width / 2, frame.y + frame.height / 2])"""


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    context, trouble = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []
    context.set_default_timeout(PATIENCE_MS)

    def visit(app, width=1280):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda request: request.url.startswith(app.address) or trouble.append(request.url))
        page.goto(app.address)
        page.wait_for_selector("body[aria-busy]")
        return page

    yield visit
    context.close()
    assert trouble == []


def settled(page):
    """The report, once the page has nothing left to do."""
    page.wait_for_selector("body[aria-busy=false]:not(:has(iframe.loading))")
    report = page.frame_locator("iframe")
    if page.locator("iframe").count():
        report.locator("body[data-ready]").wait_for()
    return report


def opened(page, *paths):
    page.set_input_files("#files", paths)
    return settled(page)


def centres(page):
    chart = settled(page).locator(f"{SCORES} .chart")
    chart.scroll_into_view_if_needed()
    frame = page.locator("iframe").bounding_box()
    return [(name, frame["x"] + x, frame["y"] + y) for name, x, y in chart.evaluate(CENTRES)]


def test_from_a_dropped_file_to_the_results(visit, app, table):
    page = visit(app)
    dropped = page.evaluate_handle(
        "(text) => { const all = new DataTransfer(); all.items.add(new File([text], 'plants.csv')); return all; }",
        table().read_text(),
    )
    page.dispatch_event("#welcome", "drop", {"dataTransfer": dropped})
    page.wait_for_selector("#preview table")
    expect(page.locator("[name='role:name']")).to_have_value("id")
    expect(page.locator("#preview tbody tr").first).to_contain_text("s0")

    page.select_option("[name='role:mass']", "label")
    settled(page)
    page.fill("[name=k]", "2")
    page.press("[name=k]", "Enter")
    settled(page)
    page.select_option("[name=rotation]", "promax")
    expect(settled(page).locator("body")).to_contain_text("promax")
    page.click("[data-copy=command]")
    assert page.evaluate("navigator.clipboard.readText()") == "eigenlens plants.csv -k 2 --label mass --promax"
    with page.expect_download() as download:
        page.click("#download")
    assert "plants_pca/promax.csv" in zipfile.ZipFile(download.value.path()).namelist()

    page.reload()
    settled(page)
    page.click("#undo")
    settled(page)
    expect(page.locator("#command")).to_have_text("eigenlens plants.csv -k 2 --label mass")


def test_points_are_selected_left_out_and_put_back(visit, app, table):
    page = visit(app)
    opened(page, table()).locator(f"{SCORES} [name=y]").select_option(label="PC3")
    page.click("#select")
    points = sorted(centres(page), key=lambda point: point[1])
    heights = [y for _, _, y in points]
    page.mouse.click(*points[-1][1:])
    page.mouse.move((points[2][1] + points[3][1]) / 2, min(heights) - 2)
    page.mouse.down()
    page.mouse.move(points[0][1] - 2, max(heights) + 2, steps=3)
    page.mouse.up()
    chosen = {name for name, _, _ in (*points[:3], points[-1])}
    assert set(page.inner_text("#selected").split(", ")) == chosen

    page.click("#leave-out")
    expect(settled(page).locator(f"{SCORES} [name=y] option:checked")).to_have_text("PC3")
    assert set(page.inner_text("#command").rpartition(" ")[2].split(",")) == chosen
    page.click("#undo")
    settled(page)
    expect(page.locator("#command")).to_have_text("eigenlens plants.csv")


def test_a_point_whose_id_is_shortened_is_left_out_by_the_whole(visit, app, table):
    ids = [f"{'long ' * 30}{i} {'tail ' * 30}end" for i in range(24)]
    page = visit(app, width=390)
    opened(page, table(ids=ids))
    page.locator("#report").scroll_into_view_if_needed()
    points = centres(page)
    row = max(range(24), key=lambda row: points[row][1])
    page.mouse.click(*points[row][1:])
    page.click("#leave-out")
    settled(page)
    expect(page.locator("#command")).to_have_text(f'eigenlens plants.csv --exclude-rows "{ids[row]}"')
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_sample_sheet_gives_a_batch_to_remove(visit, app, table, tmp_path):
    (sheet := tmp_path / "sheet.csv").write_text("name,day\n" + "".join(f"s{i},d{i // 12}\n" for i in range(24)))
    page = visit(app)
    opened(page, table())
    with page.expect_file_chooser() as chooser:
        page.click("[name=samples]")
        page.select_option("[name=samples]", label="Add a file…")
    chooser.value.set_files(sheet)
    page.select_option("[name=batch]", "day")
    settled(page)
    page.check("[name='keep:site']")
    settled(page)
    expect(page.locator("#command")).to_have_text("eigenlens plants.csv --batch day --keep site --samples sheet.csv")


def test_a_question_is_answered_with_a_click(visit, app, tmp_path):
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(size=(60, 4)), rng.integers(1, 4, 60)])
    np.savetxt(path := tmp_path / "edge.csv", values, "%.4g", ",", header="a,b,c,d,e", comments="")
    page = visit(app)
    opened(page, path)
    page.click("#questions >> text='--measure e'")
    settled(page)
    expect(page.locator("[name='role:e']")).to_have_value("measurement")
    expect(page.locator("#questions")).not_to_contain_text("--measure")


def test_a_bad_file_loses_nothing_and_a_refusal_offers_its_option(visit, app, tmp_path):
    page = visit(app)
    page.click("#language")
    page.click("text=试用企鹅示例数据")
    settled(page)
    (bad := tmp_path / "bad.csv").write_bytes(b"")
    expect(opened(page, bad).locator("h1")).to_contain_text("penguins.csv")
    expect(page.locator("#error")).to_contain_text("bad.csv")
    assert not page.inner_text("#error p").isascii()
    expect(page.locator("#command")).to_have_text("eigenlens --example --lang zh")

    rows = np.random.default_rng(0).choice(["red", "green", "blue"], (40, 3))
    np.savetxt(words := tmp_path / "words.csv", rows, "%s", ",", header="hat,coat,shoe", comments="")
    opened(page, words)
    expect(page.locator("#preview th").first).to_have_text("hat")
    page.click("#error >> text='--method mixed'")
    expect(settled(page).locator("h1")).to_contain_text("words.csv")
    expect(page.locator("#error")).to_be_hidden()


def test_names_stay_text(visit, app, table):
    markup = "<img src=x onerror=alert(1)>"
    page = visit(app)
    opened(
        page, table(f"{markup}.csv", [f"<b>{i}" for i in range(24)], f"name,<b>site,{markup},__proto__,$&,{{limit}}")
    )
    page.select_option("[name=method]", "lda")
    settled(page)
    expect(page.locator("#name")).to_have_text(f"{markup}.csv")
    expect(page.locator("#preview th").nth(2)).to_have_text(markup)
    assert page.locator("img, #preview b, #error b, #analysis b").count() == 0


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="it needs a named pipe")
def test_long_work_shows_progress_and_is_cancelled(visit, started, tmp_path):
    os.mkfifo(endless := tmp_path / "endless.csv")  # nothing writes to it, so reading never ends
    with started(str(endless)) as app:
        page = visit(app)
        page.wait_for_selector("#progress >> text=Reading")
        page.click("#cancel")
        settled(page)
        expect(page.locator("#progress")).to_be_hidden()
        expect(page.locator("#error")).to_be_hidden()
        page.click("#welcome [data-do=example]")
        expect(settled(page).locator("h1")).to_contain_text("penguins.csv")
