import copy
import dataclasses
import html
import re
import string
import subprocess
import sys
import tomllib
from importlib.resources import files

import numpy as np
import pytest
from shared_data import dataset

import eigenlens
from eigenlens.report import bundle
from eigenlens.report.charts.scores import score_chart, score_explorer
from eigenlens.report.cloud import Cloud


def headings(page):
    return re.findall("<h2>(.*?)</h2>", page.split("</main>")[0])


def prose(page):
    return html.unescape(re.sub("<[^>]*>", " ", page.split("<main>")[1].split("</main>")[0]))


def test_the_parts_come_in_order_and_the_page_is_small(penguins):
    page = penguins.summary.result().page()
    first = ["Findings", "Scores", "Data", "Is PCA suitable?", "How many components", "Scores in three dimensions"]
    first += ["What the components mean"]
    assert headings(page) == [*first, "The standard tables", "Labels against components", "Outliers", "Methods"]
    assert len(page.encode()) < 2_000_000
    assert penguins.summary.methods.input_sha256 in page


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_every_finding_is_on_the_page(penguins, lang):
    text = prose(penguins.summary.result(lang).page())
    findings = penguins.summary.view(lang).reworded(penguins.findings)
    assert [finding.code for finding in findings if finding.message(lang) not in text] == []


@pytest.mark.parametrize(("k", "reason"), [(3, None), ("kaiser", "kaiser rule"), (None, "This number was chosen")])
def test_the_methods_paragraph_gives_the_real_reason_for_k(k, reason):
    page = eigenlens.analyze(eigenlens.example_path(), k=k, log=True).summary.result().page()
    paragraph = re.search("<blockquote>(.*?)</blockquote>", page)[1]
    assert "342 samples and 4 features" in paragraph and "natural logarithm" in paragraph
    assert paragraph.count("chosen") == (reason is not None) and (reason or "").lower() in paragraph.lower()


def test_bootstrap_intervals_are_drawn_for_the_kept_components_only():
    analysis = eigenlens.analyze(eigenlens.example_path(), k=2, bootstrap=20, varimax=True)
    assert [len(analysis.plot.loadings(i).to_dict()["layer"]) for i in (2, 3)] == [2, 1]
    assert "varimax" in prose(analysis.summary.result().page())


def test_outliers_are_counted_among_all_rows_when_only_a_sample_is_held(penguins):
    outliers = dataclasses.replace(penguins.summary.outliers, whole_counts=(1234, 99_000))
    assert "1,234 of the 99,000 samples" in dataclasses.replace(penguins.summary, outliers=outliers).result().page()


def test_discriminant_weights_get_no_biplot():
    summary = eigenlens.analyze(eigenlens.example_path(), method="lda", label="species").summary
    text = prose(summary.result().page())
    assert "Biplot" not in text and "between the classes" in text


def test_a_spectrum_gets_curves_and_no_arrows():
    text = prose(eigenlens.analyze(dataset("gasoline.csv")).summary.result().page())
    assert "along the spectrum" in text and "Biplot" not in text


@pytest.mark.parametrize(("k", "drawn"), [(1, 2), (3, 3), (6, 4)])
def test_the_curves_are_those_of_the_kept_components(k, drawn):
    pd = pytest.importorskip("pandas")
    spectra = np.random.default_rng(0).normal(size=(40, 100)).cumsum(axis=1)
    analysis = eigenlens.analyze(pd.DataFrame(spectra, columns=[f"{nm} nm" for nm in range(400, 600, 2)]), k=k)
    assert len(set(re.findall(r"PC\d", str(analysis.plot.curves().to_dict())))) == drawn


def test_new_rows_are_drawn_over_the_training_rows(penguins):
    projected = penguins.project(np.array([[40.0, 18, 190, 3700], [50, 15, 220, 55_000]]))
    datasets = projected.plot.scores().to_dict()["datasets"]
    assert (len(datasets["points"]), len(datasets["behind"])) == (2, 342)
    assert "How many components" not in headings(projected.summary.result().page())


def test_training_rows_are_spoken_of_only_where_they_are_drawn(penguins):
    X = np.random.default_rng(0).normal(size=(60, 4))
    one_axis = eigenlens.analyze(eigenlens.example_path(), method="lda", label="sex")
    new = np.array([[40.0, 18, 190, 3700], [50, 15, 220, 5500]])
    for model, rows, are_drawn in (penguins, new, True), (one_axis, new, False), (eigenlens.PCA(2).fit(X), X, False):
        page = eigenlens.project(model, rows).summary.result().page()
        assert ("drawn over those" in page) == ("Training samples" in page) == are_drawn


@pytest.mark.parametrize(
    "values",
    [
        np.array([[1.5], [2], [4.5]]),
        np.array([[1.5, 2, 7], [2.5, 0, 3]]),
        np.outer([1.5, 2, 4, 8, 9], [1, 2, 0]),
        np.random.default_rng(0).normal(size=(9, 3)) * 1e-120,
    ],
    ids=["one column", "two rows", "rank one", "tiny"],
)
def test_a_degenerate_table_still_has_a_report_and_figures(values):
    summary = eigenlens.analyze(values, samples_in="rows", scale="none").summary
    assert not re.search(r"\b(nan|inf|None)\b(?!:)", prose(summary.result().page()))
    assert not [name for name, svg in summary.result().figures("svg").items() if b"NaN" in svg]


def test_the_menus_edits_give_the_chart_that_python_would():
    rng = np.random.default_rng(0)
    labels = {"few": rng.integers(0, 3, 200), "many": rng.integers(0, 12, 200), "size": rng.random(200)}
    cloud = Cloud.of(rng.normal(size=(200, 4)), labels=labels)
    figure = score_explorer(cloud)
    for colour in ("none", *labels):
        for shape in ("none", "few"):
            spec, chosen = copy.deepcopy(figure.spec), {"x": "PC4", "y": "PC1", "colour": colour, "shape": shape}
            for menu in figure.controls[:4]:
                for path, value in next(o["edits"] for o in menu["options"] if o["text"] == chosen[menu["name"]]):
                    node = spec
                    for key in path[:-1]:
                        node = node[key]
                    node[path[-1]] = value
            assert spec == score_chart(cloud, 3, 0, *(None if name == "none" else name for name in (colour, shape)))


def test_the_compact_displays(awkward):
    assert "</script><b>" in repr(awkward)
    shown = awkward._repr_html_()
    assert "&lt;/script&gt;&lt;b&gt;" in shown and "script>" not in shown
    assert f"{awkward.summary.variance.ratio[0]:.1%}" in shown


@pytest.mark.parametrize("topic", ["locales/{}/report.toml", "locales/{}/charts.toml", "tools/explain/words/{}.toml"])
def test_both_languages_have_the_same_phrases_and_values(topic):
    def fields(lang):
        phrases = tomllib.loads(files("eigenlens").joinpath(topic.format(lang)).read_text("utf-8"))
        return {
            code: {part[1:3] for part in string.Formatter().parse(text) if part[1]} for code, text in phrases.items()
        }

    assert fields("en") == fields("zh")


@pytest.mark.parametrize(("is_writable", "times_made"), [(True, 1), (False, 2)])
def test_a_bare_checkout_caches_the_script_where_it_can(tmp_path, monkeypatch, is_writable, times_made):
    made = []
    if not is_writable:
        (tmp_path / "eigenlens").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(bundle, "PACKAGED", tmp_path / "absent.js")
    monkeypatch.setattr(bundle, "make_bundle", lambda: made.append(1) or "script")
    assert [bundle.vega_bundle.__wrapped__() for _ in range(2)] == ["script"] * 2
    assert len(made) == times_made


def test_the_report_needs_no_slow_import():
    script = "import sys, eigenlens.api.analysis; print({'altair', 'vl_convert', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
