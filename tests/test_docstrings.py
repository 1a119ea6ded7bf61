"""Every public name has a numpydoc docstring, and its examples run."""

import doctest
import inspect
import re

import pytest

import eigenlens

NEEDS_AN_EXTRA = r"No module named '(torch|dask|anndata|distributed)'|pip install \"\.\["


def docstrings_of(name):
    """The name's own docstring and, for a class, those of the public members that eigenlens gives it."""
    public = getattr(eigenlens, name)
    yield name, inspect.getdoc(public)
    if inspect.isclass(public):
        ours = [base for base in public.__mro__ if base.__module__.startswith("eigenlens")]
        for member in sorted({member for base in ours for member in vars(base) if not member.startswith("_")}):
            yield f"{name}.{member}", inspect.getdoc(getattr(public, member))


def has_parameters(public):
    return public is eigenlens.InputError or bool(inspect.signature(public).parameters)


@pytest.mark.parametrize("name", eigenlens.__all__)
def test_a_public_name_has_every_section(name):
    public = getattr(eigenlens, name)
    wanted = {"Examples", "Attributes" if inspect.isclass(public) else "Returns"}
    if has_parameters(public):
        wanted.add("Parameters")
    docstring = inspect.cleandoc(public.__doc__ or "")  # its own, not one that it inherits
    assert wanted - set(re.findall(r"^(\w+)\n-+$", docstring, re.MULTILINE)) == set()
    assert doctest.DocTestParser().get_examples(docstring)


EXAMPLES = {place: text for name in eigenlens.__all__ for place, text in docstrings_of(name) if ">>>" in (text or "")}


@pytest.mark.parametrize("place", EXAMPLES)
def test_its_examples_run(place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name, _, member = place.partition(".")
    known = {name: getattr(eigenlens, name)} if member else {}  # a method's example need not import its class
    examples = doctest.DocTestParser().get_doctest(EXAMPLES[place], known, place, None, None)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    failed = runner.run(examples, out=report.append).failed
    if failed and re.search(NEEDS_AN_EXTRA, report[0]):
        pytest.skip("the example needs an extra")
    assert not failed, "".join(report)
