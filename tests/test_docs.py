"""The manual's Python examples run, and its links lead somewhere."""

import importlib
import re
from pathlib import Path
from unittest.mock import patch

import pytest

from eigenlens import InputError, catalogue
from eigenlens.findings import phrases

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def save_or_run(example, page, names):
    """An example that starts with a file's name is that file."""
    if named := re.match(r"# ([\w/]+\.py)\n", example):
        Path(named[1]).parent.mkdir(exist_ok=True)
        Path(named[1]).write_text(example, encoding="utf-8")
        importlib.invalidate_caches()
    else:
        exec(compile(example, page.name, "exec"), names)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    names = {"__name__": "example"}
    try:
        with patch.dict(catalogue.FORMATS), patch.dict(catalogue.STEPS), patch.dict(catalogue.METHODS):
            for example in examples(page):
                save_or_run(example, page, names)
    except (ModuleNotFoundError, InputError) as error:
        if not re.search(r"No module named '(torch|dask|anndata|distributed)'|pip install \"\.\[", str(error)):
            raise
        pytest.skip("the page needs an extra")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    for readme in ROOT.glob("README*.md"):
        text = readme.read_text(encoding="utf-8")
        assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in text] == []


def test_both_languages_have_every_phrase():
    english, chinese = ({code for code in phrases(lang) if not code.endswith(".one")} for lang in ("en", "zh"))
    assert english == chinese
