"""What every kind of page says, and that its commands run."""

import html
import os
import re
import shlex
import shutil
from pathlib import Path

import genotype_files
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import eigenlens
from eigenlens.cli import main


def text_of(page):
    page = re.sub(r"<(script|style).*?</\1>", "", page, flags=re.DOTALL)
    return html.unescape(" ".join(re.sub("<[^>]+>", " ", page).split()))


def codes_in(page):
    return [html.unescape(code) for code in re.findall("<pre>(.*?)</pre>", page.split("</main>")[0], re.DOTALL)]


def run(command, out):
    assert main([*shlex.split(command.replace(os.sep, "/")), "-o", str(out)]) == 0
    return next(Path(out).glob("*.html")).read_text(encoding="utf-8")


def measurements(n=60):
    rng = np.random.default_rng(0)
    kind = np.arange(n) % 3
    values = rng.normal(size=(n, 2)) @ rng.normal(size=(2, 5)) + 0.3 * rng.normal(size=(n, 5)) + 20
    values[:, :2] += 6 * np.eye(3)[kind, :2]
    table = pd.DataFrame(values.round(3), columns=["alpha", "beta", "gamma", "delta", "omega"])
    return table.assign(kind=np.array(["oak", "elm", "ash"])[kind], site=np.repeat(["north", "south"], n // 2))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A folder with an input for every command."""
    folder, rng, table = tmp_path_factory.mktemp("private"), np.random.default_rng(0), measurements()
    table.to_csv(folder / "trees.csv", index=False)
    table.head(1).to_csv(folder / "one.csv", index=False)
    table.iloc[:, :5].corr().to_csv(folder / "correlations.csv")
    named = table.rename(index="s{}".format).rename_axis("sample")
    named.iloc[:, :5].T.rename_axis("probe").to_csv(folder / "turned.csv")
    named.iloc[:, 5:].to_csv(folder / "sheet.csv")
    pd.DataFrame({"probe": table.columns[:5], "symbol": list("ABCDE")}).to_csv(folder / "probes.csv", index=False)
    genotype_files.write_vcf(genotype_files.simulated(40, 300), folder / "cohort")
    np.save(folder / "vectors.npy", rng.normal(size=(300, 4)) @ rng.normal(size=(4, 16)))
    stars = np.clip(3 + rng.normal(size=(40, 2)) @ rng.normal(size=(2, 30)), 1, 5).round()
    ratings = [(f"who{u}", f"film{i}", stars[u, i]) for u, i in np.argwhere(rng.random(stars.shape) < 0.6)]
    pd.DataFrame(ratings, columns=["user", "item", "rating"]).to_csv(folder / "ratings.csv", index=False)
    for person, face in enumerate(rng.uniform(50, 200, (4, 12, 10))):
        (folder / "people" / f"p{person}").mkdir(parents=True)
        for shot in range(3):
            image = Image.fromarray((face + rng.normal(size=face.shape)).astype(np.uint8))
            image.save(folder / "people" / f"p{person}" / f"shot{shot}.png")
    return folder


RUNS = {
    "pca": "{0}/trees.csv --xlsx --varimax -k 2",
    "robust": "{0}/trees.csv --method robust",
    "kernel": "{0}/trees.csv --method kernel",
    "lda": "{0}/trees.csv --method lda --label kind --batch site",
    "mixed": "{0}/trees.csv --method mixed",
    "sheet": "{0}/turned.csv --samples-in columns --samples {0}/sheet.csv --batch site --annotate {0}/probes.csv",
    "genotypes": "{0}/cohort.vcf",
    "faces": "faces {0}/people --resize 8x8",
    "recommend": "recommend {0}/ratings.csv",
    "compress": "compress {0}/vectors.npy",
}
# What stands in for the reader's own file.
NEW = {"new_images": "people", "new.npy": "vectors.npy", "new.vcf": "cohort.vcf", "new_samples.csv": "sheet.csv"}


def check_ending(page, folder, data):
    """The last section lists just the files that were written, and the page names no folder."""
    ending = page.split("</main>")[0].rpartition("<h2>")[2]
    assert ending.startswith(("What to do next", "下一步"))
    written = {path.name + "/" * path.is_dir() for path in folder.iterdir()}
    assert set(re.findall(r"<th[^>]*>(.*?)</th>", ending)) == written
    assert data.name not in page and str(data.parent) not in page
    return codes_in(ending)


@pytest.mark.parametrize("name", RUNS)
def test_a_page_ends_with_its_files_and_a_command_that_runs(name, data, tmp_path, monkeypatch):
    if name == "genotypes":
        pytest.importorskip("cyvcf2")
    out, lang = tmp_path / "out", "zh" if len(name) % 2 else "en"
    (code,) = check_ending(run(f"{RUNS[name].format(data)} --lang {lang}", out), out, data)
    monkeypatch.chdir(out)
    own = {"recommend": "ratings.csv", "sheet": "turned.csv"}.get(name, "trees.csv")
    for new, old in (NEW | {"new.csv": own}).items():
        (shutil.copytree if (data / old).is_dir() else shutil.copy)(data / old, new)
    if name == "compress":
        exec(code, names := {})
        assert np.allclose(names["queries"], names["stored"], atol=1e-5)
        return
    again = tmp_path / "again"
    assert check_ending(run(code.removeprefix("eigenlens "), again), again, data) == [code]


def test_a_matrix_has_no_model_to_use(data, tmp_path):
    page = run(f"{data}/correlations.csv --lang en", tmp_path)
    assert check_ending(page, tmp_path, data) == [] and "No model was written" in page


def test_explain_leads_on_to_the_analysis(data, tmp_path, monkeypatch):
    out = tmp_path / "out"
    (code,) = check_ending(run(f"explain {data}/trees.csv --ignore beta", out), out, data)
    monkeypatch.chdir(data)
    assert "beta" in code and run(code.removeprefix("eigenlens "), tmp_path / "again")


def test_a_page_saved_from_python_says_how_to_write_the_rest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = eigenlens.analyze(measurements())
    exec(codes_in(result.report("page.html").read_text(encoding="utf-8"))[-1], {"result": result})
    assert Path("results/model.npz").exists()


def test_the_command_of_the_example_runs_anywhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = codes_in(run("--example -k 2", "first"))[0]
    assert codes_in(run(command.removeprefix("eigenlens "), "second"))[0] == command


def page_of(analysis, lang="en"):
    return text_of(analysis.summary.result(lang).page())


@pytest.mark.parametrize("options", [{}, {"method": "kernel"}, {"method": "lda", "label": "kind"}])
def test_the_methods_paragraph_has_combat(options):
    analysis = eigenlens.analyze(measurements(), batch="site", **options)
    for each in analysis, analysis.project(measurements()):
        assert "Batch effects (site) were removed with ComBat" in page_of(each)


@pytest.mark.parametrize(("scale", "is_centred"), [("none", False), ("unit", True)])
def test_a_kernels_features_are_said_to_be_centred_only_if_a_shift_changes_nothing(scale, is_centred):
    X = measurements().iloc[:, :5]
    fits = [eigenlens.analyze(X + shift, method="kernel", kernel="cosine", scale=scale, k=2) for shift in (0, 50)]
    assert np.allclose(*(abs(fit.summary.scores.values) for fit in fits)) == is_centred
    assert ("eatures were centred" in page_of(fits[0])) == is_centred


@pytest.mark.parametrize(("gamma", "is_narrow"), [(None, False), (1, False), (30, True), (1e4, True)])
def test_a_narrow_kernel_is_a_problem_even_among_copies(gamma, is_narrow):
    X = np.random.default_rng(0).normal(size=(200, 3))
    findings = eigenlens.analyze(np.vstack([X, *[X[:1]] * 30]), method="kernel", gamma=gamma).findings
    assert ("kernel_too_narrow" in [finding.code for finding in findings]) == is_narrow


def test_row_numbers_are_called_so(tmp_path):
    table = measurements().iloc[:, :5]
    table.loc[3, "alpha"], table.loc[[7, 9]] = 900, np.nan
    table.assign(kind=["a", "b"] * 30).to_csv(tmp_path / "plain.csv", index=False)
    analysis = eigenlens.analyze(tmp_path / "plain.csv")
    for words in "Row 4 lies far", "left out: rows 8, 10.", "Row number T²", "counting from 1":
        assert words in page_of(analysis)
    assert "第 4 行" in page_of(analysis, "zh")
    assert "Row 3 lies far" in (of_frame := page_of(eigenlens.analyze(table))) and "counting from 0" in of_frame
    with_ids = page_of(eigenlens.analyze(table.rename(index="s{}".format)))
    assert "Sample s3 lies far" in with_ids and "row number" not in with_ids.lower()


def test_an_lda_projection_shows_its_predictions(data, tmp_path, capsys):
    table = measurements()
    model = eigenlens.analyze(table, method="lda", label="kind")
    new = model.project(table.head(10).assign(kind=["elm", *table.kind[1:10]]))
    assert new.predictions["predicted"].tolist() == table.kind[:10].tolist()
    for words in "oak (4), elm (3), ash (3)", "agrees with kind for 9 of 10", "oak 4 40.0%", "least certain":
        assert words in page_of(new)
    model.save(tmp_path / "lda.npz")
    page = run(f"project {tmp_path}/lda.npz {data}/one.csv --lang en", tmp_path / "out")
    printed = capsys.readouterr().out
    assert "1 sample, 5 features" in printed and "the new sample: oak" in printed
    assert not re.search(r"\b1 (new )?samples", printed + text_of(page))


def test_the_chinese_page_of_lda_calls_only_pca_by_its_name():
    page = eigenlens.analyze(measurements(), method="lda", label="kind").summary.result("zh").page()
    own = [part for part in page.split("</main>")[0].split("<h2>") if not part.startswith("LDA 与 PCA")]
    sentences = [sentence for part in own for sentence in text_of(part).split("。")]
    assert [each for each in sentences if "主成分" in each and "判别轴的准确率" not in each] == []


def test_the_recommend_page_shows_what_was_asked(data, tmp_path):
    page = text_of(run(f"recommend {data}/ratings.csv --similar film29 --lang en", tmp_path / "fit"))
    best, alike = (pd.read_csv(tmp_path / "fit" / name).iloc[0] for name in ("recommendations.csv", "similar.csv"))
    assert f"first user Rank Item Expected rating 1 {best['item']} {best['expected_rating']:.2f}" in page
    assert f"Most like film29 Rank Item Similarity 1 {alike['item']} " in page
    assert not re.search(r"who\d", page)
    page = text_of(run(f"recommend {data}/ratings.csv --model {tmp_path}/fit/model.npz --for who7 --lang en", tmp_path))
    assert "For user who7" in page and "fitted earlier" in page
    assert "were hidden" not in page and "median number of ratings" not in page


def test_faces_go_by_their_files(data, tmp_path):
    assert "p3/shot2.png" in run(f"faces {data}/people", tmp_path)
