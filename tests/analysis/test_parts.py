"""The parts of a summary, and adding one."""

import copy
import doctest
import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest

import eigenlens
from eigenlens.analysis import plots
from eigenlens.analysis.parts.base import OwnPart
from eigenlens.estimators import charts
from eigenlens.io.write.tables import LazyTable
from eigenlens.report import export
from eigenlens.report.page import Section, Text


@dataclass(frozen=True, eq=False, kw_only=True)
class RangePart(OwnPart):
    name = "ranges"

    ranges: list[float]

    def json(self, view):
        return {self.name: self.ranges}

    def tables(self, view):
        return {"ranges": LazyTable.of(view.by_feature({"range": self.ranges}))}

    def sections(self, view):
        return [Section("Ranges", [Text(f"The widest range is {max(self.ranges):g}.")])]


@pytest.fixture(scope="module")
def penguins():
    return eigenlens.analyze(eigenlens.example_path(), lang="en")


def test_a_new_part_reaches_every_file(penguins, tmp_path):
    summary = replace(penguins.summary, own=(RangePart(ranges=[27.5, 8.4, 59, 3600]),))
    written = summary.result("en").write(tmp_path)
    assert written.summary["ranges"] == [27.5, 8.4, 59, 3600]
    assert (tmp_path / "ranges.csv").read_text().splitlines()[-1] == '"body_mass_g",3600'
    assert "The widest range is 3600." in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_part_of_another_method_is_none(penguins):
    assert penguins.summary.discriminant is penguins.summary.autoencoder is None
    assert penguins.to_dict()["discriminant"] is penguins.to_dict()["autoencoder"] is None
    assert not hasattr(penguins.summary, "discriminants")


@pytest.mark.parametrize("method", ["pca", "kernel", "lda"])
def test_the_methods_paragraph_names_a_batch_correction(method):
    analysis = eigenlens.analyze(eigenlens.example_path(), method=method, label="species", batch="year")
    assert "Batch effects (year) were removed with ComBat" in analysis.summary.result("en").page()


def test_a_summary_can_be_pickled_with_its_tables(penguins, tmp_path):
    pickle.loads(pickle.dumps(penguins.summary)).result("en", penguins.model).write(tmp_path / "copy")
    penguins.write(tmp_path / "own")
    for name in "scores.csv", "outliers.csv", "report.html":
        assert (tmp_path / "copy" / name).read_bytes() == (tmp_path / "own" / name).read_bytes()


@pytest.mark.parametrize("module", [plots, charts, export])
def test_the_examples_of_the_plots_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = doctest.testmod(module, verbose=False)
    assert outcome.attempted and not outcome.failed


def test_copying_or_pickling_a_streamed_analysis_does_not_load_its_file(tmp_path):
    np.save(path := tmp_path / "x.npy", np.random.default_rng(0).normal(size=(500, 6)))
    streamed = eigenlens.analyze(path, k=2, memory="1KB")
    path.rename(hidden := tmp_path / "hidden.npy")
    copied, unpickled = copy.deepcopy(streamed), pickle.loads(pickle.dumps(streamed))
    hidden.rename(path)
    assert len(copied.reconstruction) == len(unpickled.scores) == 500
    with pytest.raises(eigenlens.InputError, match="Analyse the data again"):
        unpickled.write(tmp_path / "out", all_tables=True)
