import shutil

import numpy as np
import pytest
from report.browsing import HAS_MARKS

import eigenlens
from eigenlens.analysis.parts.data import DataPart
from eigenlens.analysis.parts.methods import MethodsPart
from eigenlens.analysis.parts.outliers import FlaggedRow, OutlierPart
from eigenlens.analysis.parts.scores import ScoresPart
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.summary import Summary
from eigenlens.stats.labels import Label

AWKWARD = [
    "a.b [mm]",
    "</script><b>",
    'say "hi" it\'s',
    "back\\slash",
    "constructor",
    "image",
    "{{ 1 }} & <!--",
    "体重（克）",
]


@pytest.fixture(scope="session")
def penguins():
    return eigenlens.analyze(eigenlens.example_path(), lang="en")


@pytest.fixture(scope="session")
def awkward_names():
    return AWKWARD


@pytest.fixture(scope="session")
def awkward():
    """Every awkward name as a feature, an id and a level, and some as the names of labels."""
    pd = pytest.importorskip("pandas")
    rng = np.random.default_rng(0)
    values = rng.normal(size=(64, 2)) @ rng.normal(size=(2, 8)) + 0.2 * rng.normal(size=(64, 8))
    values[1, 1] += 6
    frame = pd.DataFrame(values, columns=AWKWARD)
    labels = {"<i>g.h[0]</i>": AWKWARD * 8, "q\"\\'": ["__proto__", "toString"] * 32}
    frame = frame.assign(name=AWKWARD + [f"s{i}" for i in range(56)], **labels)
    return eigenlens.analyze(frame, id="name", label=list(labels), k=2, lang="en")


@pytest.fixture(scope="session")
def million():
    """Two groups, one rare level, and a worst row that is not extreme on any component."""
    n, rng = 1_000_000, np.random.default_rng(1)
    group = rng.integers(0, 2, n).astype(float)
    scores = rng.standard_normal((n, 3)) + np.outer(2 * group - 1, [3, 0, 0])
    group[777] = 2
    t2, spe = (scores**2).sum(axis=1), rng.chisquare(2, n)
    spe[123_456] = 500
    worst = FlaggedRow(row=123_456, id="123457", t2=t2[123_456], spe=500, explanation=())
    limits = {"t2_limit": 30, "spe_limit": 9.2, "confidence": 0.99, "expected": 20_000}
    labels = (Label("group", group, ("left", "right", "rare")),)
    return Summary(
        data=DataPart(name="large.csv", n_samples=n, features=("a", "b", "c")),
        variance=VariancePart(eigenvalues=np.array([10.0, 1, 1]), ratio=np.array([10, 1, 1]) / 12, n_components=2),
        scores=ScoresPart(ids=range(1, n + 1), values=scores, labels=labels, n_total=n),
        methods=MethodsPart(),
        outliers=OutlierPart(t2=t2, spe=spe, flagged=spe > 9.2, worst=(worst,), **limits),
    )


@pytest.fixture(scope="session")
def provinces():
    """Thirty named rows, ten long Chinese names whose arrows point the same way, and a label with a long name."""
    pd = pytest.importorskip("pandas")
    rng = np.random.default_rng(0)
    values = rng.normal(size=(30, 1)) + 0.6 * rng.normal(size=(30, 10))
    frame = pd.DataFrame(
        values, columns=[f"规模以上工业企业利润总额比上年同期增长{last}" for last in "甲乙丙丁戊己庚辛壬癸"]
    )
    frame = frame.assign(name=[f"省份{i}" for i in range(30)], 所属经济区域与发展阶段的综合分类=list("东中西") * 10)
    return eigenlens.analyze(frame, id="name", k=10, lang="zh")


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page offline, and fails the test on a console message or a request."""
    contexts, trouble = [], []
    path = tmp_path / "page.html"

    def show(html, width=960, touch=False):
        path.write_text(html, encoding="utf-8")
        viewport = {"width": width, "height": 800}
        contexts.append(browser.new_context(offline=True, viewport=viewport, has_touch=touch, is_mobile=touch))
        page = contexts[-1].new_page()
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]" if page.locator(".chart").count() else "body", timeout=90_000)
        for chart in page.locator(".chart").all():
            assert chart.evaluate(HAS_MARKS)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield show
    for context in contexts:
        context.close()
    assert trouble == []
