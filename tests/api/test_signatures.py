"""Editors, `help` and notebooks see each option of `analyze` and `project`."""

import inspect
import pydoc
import typing

import pytest

import eigenlens
from eigenlens.options import PROJECTING, every_declaration

FUNCTIONS = [
    pytest.param(eigenlens.analyze, every_declaration(), id="analyze"),
    pytest.param(eigenlens.project, PROJECTING, id="project"),
]


def keywords_of(function):
    parameters = inspect.signature(function).parameters
    return {name: parameter for name, parameter in parameters.items() if parameter.kind is parameter.KEYWORD_ONLY}


@pytest.mark.parametrize(("function", "declarations"), FUNCTIONS)
def test_the_listing_for_editors_equals_the_declarations(function, declarations):
    """A method may leave all of its options out, so that adding one takes no more than its line in the catalogue."""
    listed = {name: keyword.annotation for name, keyword in keywords_of(typing.get_overloads(function)[0]).items()}
    methods = {None, *(option.method for name, option in declarations.items() if name in listed)}
    declared = {
        name: option.annotation
        for option in declarations.values()
        for name in (option.name, option.alias)
        if name and option.method in methods
    }
    assert listed == declared


@pytest.mark.parametrize(("function", "declarations"), FUNCTIONS)
def test_the_signature_and_help_show_each_option(function, declarations):
    defaults = {name: keyword.default for name, keyword in keywords_of(function).items()}
    assert defaults == {name: option.default for name, option in declarations.items()}
    shown = " ".join(pydoc.render_doc(function).split())
    assert [name for name, option in declarations.items() if option.help not in shown] == []
    assert "**options" not in shown and "Returns" in shown


def test_the_signature_binds_a_call():
    bound = inspect.signature(eigenlens.analyze).bind("t.csv", k=2, gamma=1)
    assert bound.arguments == {"data": "t.csv", "k": 2, "gamma": 1}
