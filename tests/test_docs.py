"""The manual's examples run and print what it says, and its links lead somewhere."""

import importlib
import re
import shutil
from pathlib import Path
from unittest.mock import patch

import pytest
from example_files import write_examples
from manual_commands import ROOT, blocks, commands, run

from eigenlens import InputError, catalogue
from eigenlens.findings import phrases

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
RUN_BY_CI = {"python3", "pip", "mkdocs"}  # installing, testing and building the site


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture(scope="session")
def example_files(tmp_path_factory):
    write_examples(folder := tmp_path_factory.mktemp("examples"))
    return folder


def save_or_run(example, page, names):
    """An example that starts with a file's name is that file."""
    if named := re.match(r"# ([\w/]+\.py)\n", example):
        Path(named[1]).parent.mkdir(exist_ok=True)
        Path(named[1]).write_text(example, encoding="utf-8")
        importlib.invalidate_caches()
    else:
        exec(compile(example, page.name, "exec"), names)


def printed_by(shell, folder):
    printed = ""
    for words in commands(shell):
        if words[0] == "eigenlens":
            printed += run(words, folder)
        elif words[0] == "python":  # a benchmark, or one of the manual's own scripts
            assert (ROOT / words[1]).exists()
        else:
            assert words[0] in RUN_BY_CI or words == ["cd", "examples"]
    return printed


def run_page(page, folder):
    """A block of `text` quotes what the commands before it print."""
    names, printed = {"__name__": "example"}, ""
    for language, text in blocks(page):
        assert language in ("python", "sh", "text")
        if language == "python":
            save_or_run(text, page, names)
        elif language == "sh":
            printed = "".join(printed_by(text, folder).split())
        else:
            assert [line for line in text.splitlines() if "".join(line.split()) not in printed] == []


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=name_of)
def test_examples_run(page, example_files, tmp_path, monkeypatch):
    shutil.copytree(example_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("LANGUAGE", "en")
    monkeypatch.setenv("COLUMNS", "200")
    try:
        with patch.dict(catalogue.FORMATS), patch.dict(catalogue.STEPS), patch.dict(catalogue.METHODS):
            run_page(page, tmp_path)
    except (ModuleNotFoundError, InputError, RuntimeError) as error:
        if not re.search(r"No module named '(torch|dask|anndata|distributed)'|pip install \"\.\[", str(error)):
            raise
        pytest.skip("the page needs an extra")


@pytest.mark.parametrize("page", sorted(ROOT.glob("README*.md")), ids=name_of)
def test_the_readmes_links_lead_to_files(page):
    """The site's strict build checks those of the other pages."""
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: eigenlens\.(\w+)$", (ROOT / "docs/reference/python.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(importlib.import_module("eigenlens").__all__)


def test_both_languages_have_every_phrase():
    english, chinese = ({code for code in phrases(lang) if not code.endswith(".one")} for lang in ("en", "zh"))
    assert english == chinese
