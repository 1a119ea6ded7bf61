import csv
import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import eigenlens
from eigenlens.cli import main
from eigenlens.options import default_folder

PENGUINS = eigenlens.example_path()
FILES = {"report.html", "summary.json", "model.npz", "scores.csv", "loadings.csv", "variance.csv", "outliers.csv"}
COMMAND = [sys.executable, "-m", "eigenlens"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.delenv(name, raising=False)
    return lambda *words: (main(list(map(str, words))), *capsys.readouterr())


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def imported_by(*words, cwd):
    script = "import sys; from eigenlens.cli import main; assert not main(); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script, *words], cwd=cwd, capture_output=True, text=True, check=True)
    return set(done.stderr.split())


def test_the_example_prints_the_variance_and_writes_every_file(run, tmp_path):
    status, out, err = run("--example")
    assert (status, err) == (0, "")
    assert "68.8%" in out
    assert "flipper_length_mm +0.58" in out
    assert set(os.listdir("penguins_pca")) == FILES
    scores = rows_of("penguins_pca/scores.csv")
    assert (scores[0], len(scores)) == (["id", "PC1", "PC2"], 343)


def test_json_prints_the_summary_and_nothing_else(run, tmp_path):
    status, out, _ = run(PENGUINS, "-o", "out", "--json", "-k", "1", "--lang", "zh")
    summary = json.loads(out)
    assert (status, summary) == (0, json.loads((tmp_path / "out/summary.json").read_text(encoding="utf-8")))
    expected = {"n_samples": 342, "n_features": 4, "samples_in": "rows", "scale": "unit", "n_components": 1}
    assert summary.items() >= expected.items()
    assert summary["labels"] == ["species", "island", "sex", "year"]
    assert len(summary["eigenvalues"]) == len(summary["variance_ratio"]) == 4
    assert not any(finding["message"].isascii() for finding in summary["findings"])
    assert summary["methods"]["command"] == "eigenlens --example -k 1"


def test_the_language_follows_the_locale(run, monkeypatch):
    monkeypatch.setenv("LANG", "zh_CN.UTF-8")
    assert "贡献率" in run("--example")[1]
    assert "贡献率" not in run("--example", "--lang", "en")[1]


def test_project_gives_the_training_scores_and_spares_the_analysis(run, tmp_path):
    run(PENGUINS, "-o", "fit", "--log", "--batch", "year", "--keep", "species")
    before = snapshot(tmp_path / "fit")
    assert run("project", "fit/model.npz", PENGUINS)[0] == 0
    trained, projected = rows_of("fit/scores.csv"), rows_of("penguins_projected/scores.csv")
    np.testing.assert_allclose(np.array(projected[1:], float), np.array(trained[1:], float), atol=1e-12)
    assert set(os.listdir("penguins_projected")) == {"report.html", "summary.json", "scores.csv", "outliers.csv"}
    assert run("project", "fit/model.npz", PENGUINS, "-o", "fit")[0] == 2
    assert snapshot(tmp_path / "fit") == before


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["absent.csv"], "absent.csv"),
        (["my", "data.csv"], "in quotes"),
        (["--json"], "Name one data file"),
        ([PENGUINS, "--scale", "z"], "--scale"),
        ([PENGUINS, "--sclae", "unit"], "--sclae"),
        ([PENGUINS, "-k", "9"], "9 components"),
        ([PENGUINS, "--label", "colour"], "colour"),
        ([PENGUINS, "-o", PENGUINS], "is a file"),
        (["project", PENGUINS, PENGUINS], "not an eigenlens model"),
        (["project", "model.npz"], "DATA"),
    ],
)
def test_bad_input_gives_one_message_status_2_and_no_files(run, words, named):
    status, out, err = run(*words)
    assert (status, out, os.listdir()) == (2, "", [])
    assert err.startswith("error: ")
    assert named in err


def test_an_input_in_the_output_folder_is_never_lost(run, tmp_path):
    run(PENGUINS, "-o", "out", "--batch", "year")
    before = snapshot(tmp_path / "out")
    assert run("out/scores.csv", "-o", "out")[0] == 2
    assert snapshot(tmp_path / "out") == before
    assert run("out/corrected.csv", "-o", "out")[0] == 0
    assert (tmp_path / "out/corrected.csv").read_bytes() == before["corrected.csv"]


def test_a_rerun_removes_its_own_stale_files_only(run, tmp_path):
    assert (
        run(PENGUINS, "-o", "out", "--batch", "year", "--all-tables", "--varimax", "--bootstrap", "20", "-k", "2")[0]
        == 0
    )
    (tmp_path / "out/notes.txt").write_text("mine")
    (tmp_path / "out/cos2.csv").write_text("edited")
    run(PENGUINS, "-o", "out")
    assert set(os.listdir("out")) == FILES | {"notes.txt", "cos2.csv"}


def test_names_stay_text_on_the_terminal_and_in_files(run, tmp_path):
    values = np.random.default_rng(0).normal(size=(9, 3)) @ np.triu(np.ones((3, 3)))
    lines = ["PC1,=1+1,[red]高度[/red],a\x1b[2Jb", *(f"@样{i},{a},{b},{c}" for i, (a, b, c) in enumerate(values))]
    (tmp_path / "t.csv").write_text("\n".join(lines), encoding="utf-8")
    status, out, _ = run("t.csv", "-o", "out")
    assert (status, "[red]高度[/red]" in out, "\x1b" in out) == (0, True, False)
    header, first, *_ = rows_of("out/scores.csv")
    assert (header, first[0], rows_of("out/loadings.csv")[1][0]) == (["PC1_", "PC1", "PC2"], "'@样0", "'=1+1")


@pytest.mark.parametrize(("data", "folder"), [("a/wine.csv.gz", "wine_pca"), ("-", "stdin_pca"), ("10x/", "10x_pca")])
def test_the_default_folder_is_named_after_the_data(data, folder):
    assert str(default_folder(data)) == folder


def test_help_needs_no_numpy_and_a_small_table_no_heavy_library(tmp_path):
    assert "numpy" not in imported_by("--help", cwd=tmp_path)
    assert imported_by("--example", cwd=tmp_path).isdisjoint({"pandas", "sklearn", "numba", "scipy.stats", "altair"})


def test_one_middling_table_does_not_wait_for_numba(tmp_path):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).standard_normal((50_000, 100), np.float32))
    assert "numba" not in imported_by("x.npy", "-k", "2", cwd=tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")
def test_a_terminal_shows_progress_and_ctrl_c_leaves_nothing(tmp_path):
    reader, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [*COMMAND, "-", "--lang", "en"],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        stderr=terminal,
        env=environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        with open(reader, "rb", buffering=0) as screen:
            shown = b""
            while b"Reading" not in shown:
                shown += screen.read(4096)
            process.send_signal(signal.SIGINT)
            while b"interrupted" not in shown:
                shown += screen.read(4096)
            assert process.wait() == 1
    assert b"Traceback" not in shown
    assert os.listdir(tmp_path) == []


def test_a_full_disk_leaves_the_earlier_results_whole(run, tmp_path):
    resource = pytest.importorskip("resource")
    run(PENGUINS, "-o", "out")
    before = snapshot(tmp_path / "out")
    done = subprocess.run(
        [*COMMAND, "-", "-o", "out", "-k", "3"],
        input=PENGUINS.read_text(),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert (done.returncode, "cannot be written" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert snapshot(tmp_path / "out") == before
