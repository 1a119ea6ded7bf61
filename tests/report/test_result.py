"""A result made of parts, whatever they are about."""

import json
from dataclasses import dataclass

import numpy as np
import pytest

from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.write.tables import LazyTable
from eigenlens.report.page import Grid, Section, Text
from eigenlens.report.part import Part, Say
from eigenlens.report.result import Result, check_folder


@dataclass(frozen=True, kw_only=True)
class Heights(Part[Say]):
    heights: np.ndarray

    def json(self, say):
        return {"heights": self.heights}

    def tables(self, say):
        return {
            "squares": LazyTable.of({"square": self.heights**2}, detail=True),
            "heights": LazyTable(lambda: ({"height": block} for block in np.split(self.heights, [1]))),
        }

    def sections(self, say):
        return [Section("Heights", [Text("All <b>three</b>.")])]

    def terminal(self, say):
        return [Section("Tallest", [Grid(["who", "height"], [("[red]\x1bAda", 2)])])]

    def files(self):
        return {"heights.npy": lambda path: np.save(path, self.heights)}


HEIGHTS = Heights(heights=np.array([1.5, np.nan, 2]), findings=(Finding("lda_not_validated", level="problem"),))


def result_of(*parts, **fields):
    return Result(say=Say("en"), title="People", parts=parts, removes_stale=True, **fields)


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def test_every_form_of_a_part_is_written(tmp_path, capsys):
    result = result_of(Part(), HEIGHTS)
    written = result.write(tmp_path)
    assert names_in(tmp_path) == set(written.names) == {"report.html", "heights.csv", "heights.npy", "summary.json"}
    assert (tmp_path / "heights.csv").read_text().splitlines() == ["height", "1.5", "", "2"]
    assert "All &lt;b&gt;three" in (tmp_path / "report.html").read_text(encoding="utf-8")
    summary = json.loads((tmp_path / "summary.json").read_text(encoding="utf-8"))
    assert summary == written.summary
    assert summary["heights"] == [1.5, None, 2]
    assert [finding["code"] for finding in summary["findings"]] == ["lda_not_validated"]

    result.show(written)
    lines = capsys.readouterr().out.splitlines()
    assert lines[:5] == [f"! {HEIGHTS.findings[0]}", "", "Tallest", "who        height", "[red] Ada       2"]
    assert str(tmp_path) in lines[-1]


def test_a_later_run_removes_stale_tables_and_keeps_other_files(tmp_path):
    result_of(HEIGHTS).write(tmp_path, all_tables=True)
    assert "squares.csv" in names_in(tmp_path)
    result_of().write(tmp_path)
    assert names_in(tmp_path) == {"report.html", "heights.npy", "summary.json"}


def test_a_part_that_fails_leaves_no_file(tmp_path):
    class Failing(Part[Say]):
        def files(self):
            return {"last.txt": lambda path: 1 / 0}

    with pytest.raises(ZeroDivisionError):
        result_of(HEIGHTS, Failing()).write(tmp_path / "out")
    assert not names_in(tmp_path)


def test_an_input_is_never_overwritten(tmp_path):
    (data := tmp_path / "heights.csv").write_text("mine")
    with pytest.raises(InputError, match="is an input"):
        check_folder(tmp_path, [data], ["heights.csv"])
    with pytest.raises(InputError, match="is an input"):
        result_of(HEIGHTS, inputs=[data]).write(tmp_path)
    assert data.read_text() == "mine"
