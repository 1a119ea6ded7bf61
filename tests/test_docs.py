"""The manual's Python examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from eigenlens import InputError
from eigenlens.findings import phrases

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    try:
        for example in examples(page):
            exec(compile(example, page.name, "exec"), names)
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
