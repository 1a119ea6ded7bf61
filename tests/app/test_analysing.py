"""What people drop, and what they take away."""

import json
import shlex
import subprocess
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from genotype_files import simulated, write_bed

import eigenlens
from eigenlens.app import shelf
from eigenlens.app.analysing import Analyst
from eigenlens.app.answers import answers_to_error, answers_to_finding
from eigenlens.app.job import Job
from eigenlens.app.wording import words
from eigenlens.cli import main
from eigenlens.findings import Finding
from eigenlens.options import every_declaration
from eigenlens.progress import silent


def roles(reply):
    return {column["name"]: column["role"] for column in reply["table"]["columns"]}


def values_of(answers):
    return [answer["values"] for answer in answers]


def test_the_controls_are_the_declared_options_in_the_pages_language(app):
    controls = json.loads(app.send("GET", "setup?lang=zh").body)["controls"]
    assert {control["name"] for control in controls} == every_declaration().keys() - {"lang", "scheduler"}
    assert not any(control["help"].isascii() or control["group"].isascii() for control in controls)
    assert words("en").keys() == words("zh").keys()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plants.csv", {"k": "2", "varimax": True, "log": False, "missing": ["-999", "mass=9"], "xlsx": True}),
        ("植物 it's $1.csv", {"exclude_rows": ["s1", "-s 2"], "samples": "the sheet.csv", "batch": "day"}),
        ("-plants.csv", {"method": "kernel", "gamma": "0.1", "k": "3", "ignore": ["depth"]}),
        ("app", {"k": "90%", "scale": "pareto"}),
        (None, {"method": "lda", "label": ["species"], "exclude_rows": ["7", "9"]}),
    ],
)
def test_the_command_and_the_call_repeat_the_download(app, table, tmp_path, monkeypatch, name, options):
    monkeypatch.chdir(tmp_path)
    ids = ["s0", "s1", "-s 2", *(f"s{i}" for i in range(3, 24))]
    (sheet := tmp_path / "the sheet.csv").write_text(
        "name,day\n" + "".join(f"{s},d{i // 12}\n" for i, s in enumerate(ids))
    )
    drop = app.drop(table(name, ids), sheet) if name else app.post("drops", example=True)
    reply = app.analyse(drop, "zh", **options)
    downloaded = app.download(drop, "zh", **options)
    for text in (json.dumps(reply), downloaded["report.html"].decode(), downloaded["summary.json"].decode()):
        assert tempfile.gettempdir() not in text and str(eigenlens.example_path()) not in text

    assert main([*shlex.split(reply["command"])[1:], "-o", "by_command"]) == 0
    exec(reply["python"], {})
    for folder in (Path("by_command"), *Path().glob("*_pca")):
        assert {path.name for path in folder.iterdir()} == downloaded.keys()
        assert (folder / "scores.csv").read_bytes() == downloaded["scores.csv"]
    assert len(list(Path().glob("*_pca"))) == 1


def test_a_change_does_not_read_the_file_again(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    analyst, data = Analyst(silent), table().name

    def report(**keywords):
        return analyst.do(Job(folder=tmp_path, data=data, keywords=keywords, lang="en")).report

    with mock.patch.object(shelf, "read_file", wraps=shelf.read_file) as read:
        first = report()
        assert report(log=True, ignore=["width"]) not in (first, None)
        assert report() == first and read.call_count == 1
        assert report(header=1) and read.call_count == 2
        table(header="name,site,a,b,c,d")
        assert report() != first


def test_a_file_that_is_read_in_pieces_has_its_first_rows(app, tmp_path):
    np.savetxt(path := tmp_path / "tall.csv", np.random.default_rng(0).random((3000, 4)), delimiter=",")
    reply = app.analyse(app.drop(path), memory="20KB")
    assert reply["report"] and [len(column["cells"]) for column in reply["table"]["columns"]] == [5] * 4


def test_a_workbook_offers_its_sheets(app, table, tmp_path):
    pd = pytest.importorskip("pandas")
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.read_csv(table()).to_excel(book, sheet_name="spring", index=False)
        pd.read_csv(table()).drop(columns="mass").to_excel(book, sheet_name="late, summer", index=False)
    drop = app.drop(path)
    assert app.analyse(drop)["sheets"] == ["spring", "late, summer"]
    assert "mass" not in roles(app.analyse(drop, sheet="late, summer"))


def test_an_archive_offers_its_files(app, table, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "both.zip", "w") as archive:
        for name in ("a.csv", "b.csv"):
            archive.write(table(name), name)
    drop = app.drop(path)
    assert values_of(app.analyse(drop)["answers"]) == [{"sheet": "a.csv"}, {"sheet": "b.csv"}]
    assert app.analyse(drop, sheet="b.csv")["report"]


def test_files_that_belong_together_are_one_table(app, tmp_path):
    write_bed(simulated(30, 200), tmp_path / "people")
    drop = app.drop(*tmp_path.glob("people.*"))
    assert (drop["data"], drop["sheet"]) == ("people.bed", None)
    assert app.analyse(drop)["decided"]["recipe"] == "genotypes"

    drop = app.drop(*(Path(__file__).parents[1] / "reference/tables/cells").iterdir())
    assert (drop["data"], drop["sheet"]) == ("matrix.mtx", None)
    reply = app.analyse(drop)
    assert reply["report"] and reply["table"]["n_rows"] == 90


def test_a_correlation_matrix_has_a_report_and_no_model(app, tmp_path):
    (path := tmp_path / "r.csv").write_text(",a,b,c\na,1,.5,.3\nb,.5,1,.2\nc,.3,.2,1\n")
    drop = app.drop(path)
    assert list(roles(app.analyse(drop)))[1:] == ["a", "b", "c"]
    downloaded = app.download(drop)
    assert "report.html" in downloaded and "model.npz" not in downloaded


def test_an_error_is_in_the_pages_language_with_rows_and_answers(app):
    reply = app.analyse(app.post("drops", example=True), "zh", method="lda")
    assert "需要 penguins.csv" in reply["error"] and roles(reply)["island"] == "label"
    assert {"label": ["species"]} in values_of(reply["answers"])


@pytest.mark.parametrize(
    ("finding", "expected"),
    [
        (Finding("orientation_unsure", {"examples": ["--log"]}), [{"samples_in": "rows"}]),
        (Finding("genotypes_unsure", {"count": 3}), [{"recipe": "none", "scale": "unit"}]),
        (Finding("read_stack_assumed", {"shape": "2 x 2"}), [{"cube": True}, {"cube": False}]),
        (Finding("series_wander_in_file"), [{"changes": "difference"}, {"changes": "returns"}]),
        (Finding("read_hidden_columns", {"names": ["a", "b"], "count": 2}), [{"ignore": ["a", "b"]}]),
        (Finding("doubt_edge", {"names": ["a, b"], "option": '--measure "a, b"'}), [{"measure": ["a, b"]}]),
        (
            Finding("read_other_tables", {"file": "a", "line": 5, "names": ["--header 7 (B)"], "count": 1}),
            [{"header": "7"}],
        ),
        (Finding("controls_spread", {"count": 3, "ratio": 0.5}), [{"batch": "day"}]),
    ],
    ids=lambda value: getattr(value, "code", ""),
)
def test_a_questions_answers_are_the_options_that_it_names(finding, expected):
    assert [answer.values for answer in answers_to_finding(finding, {}, ["day"])] == expected


def test_an_errors_answers_are_the_options_that_it_names():
    answers = answers_to_error("Say so with --matrix correlation, covariance or distance. Or use --matrix no.", {}, [])
    assert [answer.values["matrix"] for answer in answers] == ["correlation", "covariance", "distance", "no"]
    assert [answer.values for answer in answers_to_error("Drop --scale none.", {"scale": "none"}, [])] == [
        {"scale": None}
    ]


def test_a_plain_install_serves_the_page_and_its_results(plain_command, client_at, table):
    with subprocess.Popen([*plain_command, "app", "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        try:
            app = client_at(server.stdout.readline().strip())
            assert app.send("GET", "").status == 200
            files = app.download(app.drop(table()))
        finally:
            server.terminate()
    assert json.loads(files["summary.json"])["n_samples"] == 24
    assert b"vegaEmbed" in files["report.html"]
