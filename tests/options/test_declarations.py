"""One declaration serves Python, the command, its help and the line that repeats a run."""

import inspect
import shlex
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import eigenlens
from eigenlens import InputError, catalogue
from eigenlens.cli import main
from eigenlens.findings import phrase
from eigenlens.methods.autoencoder.options import AutoencoderOptions
from eigenlens.methods.kernel.options import KernelOptions
from eigenlens.options import (
    FileOptions,
    OptionGroup,
    Options,
    command_text,
    every_declaration,
    flag,
    input_paths,
    option,
)

SPARSE_OPTIONS = """
from dataclasses import dataclass

from eigenlens.options import OptionGroup, option


@dataclass(frozen=True, kw_only=True)
class SparseOptions(OptionGroup):
    most_features: int = option(5, "The most features on one axis.")
    seed: int | None = option(None, "For the first axes.")
"""


@pytest.fixture
def sparse_method(tmp_path, monkeypatch):
    """A method from outside eigenlens, added after `analyze` was imported. It fits as PCA does."""
    assert "most_features" not in inspect.signature(eigenlens.analyze).parameters
    package = tmp_path / f"sparse_{tmp_path.name}"  # a name of its own, as imports are cached
    (package / "words").mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "options.py").write_text(SPARSE_OPTIONS)
    (package / "method.py").write_text("from eigenlens.methods.pca.method import *")
    (package / "words" / "en.toml").write_text('report_method_sparse = "Sparse PCA"')
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(catalogue.METHODS, "sparse", package.name)
    return package


def parsed(arguments, monkeypatch):
    """The options that the command makes of its arguments."""
    found = []

    def stop(data, options):
        found.append(options)
        raise InputError("parsed")

    monkeypatch.setattr("eigenlens.cli.analyze.input_paths", stop)
    assert main(arguments) == 2
    return found[0]


def test_one_line_in_the_catalogue_adds_a_methods_options_everywhere(sparse_method, capsys, monkeypatch):
    assert inspect.signature(eigenlens.analyze).parameters["most_features"].default == 5
    assert phrase("report_method_sparse") == "Sparse PCA"

    monkeypatch.setenv("COLUMNS", "200")
    assert main(["--help"]) == 0
    shown = capsys.readouterr().out
    assert "With --method sparse" in shown and "The most features on one axis." in shown

    options = parsed(["t.csv", "--method", "sparse", "--most-features", "3", "--seed", "1"], monkeypatch)
    assert options.chosen() == {"method": "sparse", "most_features": 3, "seed": 1}

    analysis = eigenlens.analyze(eigenlens.example_path(), method="sparse", most_features=3)
    assert analysis.to_dict()["methods"]["command"] == "eigenlens --example --method sparse --most-features 3"
    with pytest.raises(InputError, match=r"--most-features belongs to --method sparse\."):
        eigenlens.analyze(eigenlens.example_path(), most_features=3)
    with pytest.raises(InputError, match=r"--seed belongs to --method autoencoder or sparse\."):
        eigenlens.analyze(eigenlens.example_path(), seed=0)


def test_a_method_may_not_take_the_name_of_a_shared_option(sparse_method):
    (sparse_method / "options.py").write_text(SPARSE_OPTIONS.replace("most_features", "scale"))
    with pytest.raises(TypeError, match="declares scale, which every method has already"):
        every_declaration()


@pytest.mark.parametrize(
    "keywords",
    [
        {"k": 0.9, "scale": True, "log": False, "normalize": np.True_, "top_variable": np.int64(5), "varimax": True},
        {"batch": "day", "keep": ["a b", 7], "mean_only": True, "reference_batch": 1, "exclude_rows": "3,7-9"},
        {"samples": Path("sheet.csv"), "samples_in": "columns", "header": 0, "delimiter": ";", "memory": "2GB"},
        {"method": "kernel", "kernel": "poly", "gamma": 0.5, "degree": 2, "coef0": -1.0},
        {"method": "lda", "shrinkage": 0, "priors": "equal"},
        {"method": "autoencoder", "hidden": [16, 8], "seed": 0},
        {"method": "autoencoder", "hidden": ()},
    ],
)
def test_the_repeated_command_gives_the_same_options(keywords, monkeypatch):
    options = Options.from_keywords(keywords)
    _, *arguments = shlex.split(command_text(None, {"data": "folder/t.csv"}, options))
    assert arguments[0] == "t.csv"
    assert parsed(arguments, monkeypatch) == options


def test_the_other_spellings_of_flags(monkeypatch):
    arguments = ["t.csv", "--n-components", "90%", "--log=false", "--header", "none", "--id", "none"]
    assert parsed(arguments, monkeypatch).chosen() == {"k": 0.9, "log": False, "id": ("none",)}


def test_a_table_in_memory_is_repeated_in_python():
    options = Options.from_keywords({"n_components": 2, "samples": "a/sheet.csv", "annotate": np.eye(2), "lang": "zh"})
    repeated = command_text(None, {"data": np.eye(2)}, options)
    assert repeated == "eigenlens.analyze(data, k=2, samples='sheet.csv', annotate=annotate)"
    assert input_paths(np.eye(2), options) == [Path("a/sheet.csv").absolute()]


def test_the_files_of_any_group_are_inputs():
    @dataclass(frozen=True, kw_only=True)
    class Searching(OptionGroup):
        queries: Path | None = option(None, "A file of queries.")

    assert input_paths("a.npy", Searching(queries=Path("b.npy"))) == [Path.cwd() / "a.npy", Path.cwd() / "b.npy"]


def test_a_methods_options_are_reached_by_their_type():
    options = replace(Options.from_keywords({"method": "autoencoder", "hidden": "16, 8", "gamma": None}), k=2)
    assert options.of(AutoencoderOptions).hidden == (16, 8)
    assert Options(method="kernel").of(KernelOptions).name == "rbf"


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"scael": True}, TypeError, "no option 'scael'. Did you mean scale?"),
        ({"gama": 1}, TypeError, "Did you mean gamma?"),
        ({"zzz": 1}, TypeError, "The options are k, method, recipe, scale"),
        ({"method_options": 1}, TypeError, "no option 'method_options'"),
        ({"method": "umap"}, InputError, "--method is 'umap'. Choose one of pca, robust"),
        ({"kernel": "rbf"}, InputError, "--kernel belongs to --method kernel"),
        ({"method": "kernel", "gamma": "wide"}, InputError, "--gamma is 'wide'. Give a number"),
        ({"method": "autoencoder", "hidden": [2.5]}, InputError, "List the layers' widths"),
        ({"k": True}, InputError, "-k is True"),
        ({"mean_only": True}, InputError, "--mean-only is part of a batch correction"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_read(keywords, error, message):
    with pytest.raises(error, match=message):
        eigenlens.analyze("no such file.csv", **keywords)


def test_a_group_checks_its_values_by_itself():
    with pytest.raises(InputError, match="--header is -1"):
        FileOptions(header=-1)


def test_help_lists_every_option_with_its_text(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "250")
    assert main([]) == 0
    lines = capsys.readouterr().out.splitlines()
    for name, declaration in every_declaration().items():
        assert any(f" {flag(name)} " in line and declaration.help in line for line in lines), name


def test_declarations_and_words_need_no_numpy():
    script = (
        "import sys; from eigenlens import findings, options;"
        "options.every_declaration(); findings.phrases('zh'); sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
