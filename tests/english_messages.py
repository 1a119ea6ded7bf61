"""The English sentences of the source, as the templates that `eigenlens/cli/messages/zh/` must translate.

Run it to print those that are missing, ready to paste, and those that the source no longer has.
"""

import ast
import contextlib
import io
import itertools
import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from unittest import mock

import eigenlens
from eigenlens.catalogue import SUBCOMMANDS
from eigenlens.cli import main
from eigenlens.cli.chinese_help import ChineseHelp
from eigenlens.cli.messages.translating import topics, translations

PACKAGE = Path(eigenlens.__file__).parent

# The command reaches no error in these, or their strings are markup, patterns and other programs' column names.
NEVER_PRINTED = (
    "__init__.py",
    "analysis/plots.py",
    "app/framing.py",
    "app/headers.py",
    "app/repeating.py",
    "catalogue.py",
    "cli/chinese_help.py",
    "cli/messages/",
    "estimators/",
    "old_pickles.py",
    "report/charts/",
    "report/bundle.py",
    "report/export.py",
    "report/style.py",
    "report/terminal.py",
    "tools/explain/formulas.py",
)
ONLY_ERRORS_PRINTED = ("data/protein_tables.py", "data/infer/orientation/", "io/formats/text/blocks.py")
# What is handed to these is for programmers, or is no sentence.
NOT_FOR_USERS = {"AttributeError", "TypeError", "KeyError", "LinAlgError", "warn", "compile", "search", "fullmatch"}
# Strings that only look like messages, or reach Python alone, by their `shape`.
NOT_MESSAGES = {
    "--method mixed",
    "Gene Expression",
    "X does not have valid feature names",
    "complex floating",
    "import eigenlens",
    "import numpy",
    "january february march april may june july august september october november december",
    "matrix market",
    "names[indexof(middles, datum.value)]",
    "real floating",
    "time in id",
    "unit in id",
    "{} For method={}.",
    "{} has no source file",
    "{} in {}: {}",
    "The options are {}.",
}
# Their English is other programs', or joins other sentences, so the source does not have it.
NOT_FROM_SOURCE = {"joined", "parser", "system"}

_PROSE = re.compile(r"[A-Za-z]{2},? [a-z]|[a-z] [A-Za-z]{2}|\} [a-z]{2}|(?<![-\w])[A-Za-z]{2,} \{")
_SLOT = re.compile(r"\{\{|\}\}|\{(\w*)(?::(\w+))?\}")


def missing() -> str:
    """TOML for the messages that have no translation, under the name of the module that has them."""
    known = {shape(english) for topic in topics() for english in translations(topic)} | NOT_MESSAGES
    lacking = {template: module for template, module in templates_in_source().items() if shape(template) not in known}
    lacking |= {text: "help.toml" for text in help_texts() if text not in translations("help")}
    lines = []
    for place, templates in itertools.groupby(lacking, key=lacking.get):
        lines += [f"# {place}", *(f'{json.dumps(template, ensure_ascii=False)} = ""' for template in templates)]
    return "\n".join(lines)


def stale() -> list[str]:
    """The translated templates that nothing says any more."""
    said = set(map(shape, help_texts()))
    for tree in _trees().values():
        for node in filter(_is_text, ast.walk(tree)):
            said.update(shape(_joined(pieces)) for pieces in _variants(node))
    return [
        f"{topic}.toml: {english}"
        for topic in sorted(set(topics()) - NOT_FROM_SOURCE)
        for english in translations(topic)
        if shape(english) not in said and not (topic == "help" and "{" in english)
    ]


@cache
def help_texts() -> list[str]:
    """The templates of every title and description in every `--help`, without the notes that are added to them."""
    texts = []

    def record(self, text):
        bare = re.sub(r"( May be repeated\.| \[choices: .*?\]| \[required\])+$", "", text)
        if not bare.startswith(("Usage:", "With --method ")) or bare.endswith("."):
            texts.append(bare.replace("{", "{{").replace("}", "}}"))
        return text

    with mock.patch.object(ChineseHelp, "translated", record), contextlib.redirect_stdout(io.StringIO()):
        for command in ([], *([name] for name in SUBCOMMANDS)):
            main([*command, "--help", "--lang", "zh"])
    return list(dict.fromkeys(texts))


def templates_in_source() -> dict[str, str]:
    """Each template, with the module that first has it."""
    found: dict[str, tuple[str, str]] = {}
    for name, tree in _trees().items():
        if not name.startswith(NEVER_PRINTED):
            for template in _templates(tree, only_errors=name.startswith(ONLY_ERRORS_PRINTED)):
                found.setdefault(shape(template), (template, name))
    return dict(found.values())


def shape(template: str) -> str:
    """A template without the names and kinds of its slots, which the translator is free to choose."""
    return _SLOT.sub(lambda slot: slot[0] if slot[1] is None else "{}", template)


@cache
def _trees() -> dict[str, ast.Module]:
    modules = sorted(PACKAGE.rglob("*.py"))
    return {path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text(encoding="utf-8")) for path in modules}


def _templates(node: ast.AST, *, only_errors: bool, in_error: bool = False) -> Iterator[str]:
    match node:
        case ast.Expr(value=ast.Constant()) | ast.FunctionDef(name="__repr__" | "_repr_html_" | "__getattr__"):
            return
        case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called), args=arguments):
            if called in NOT_FOR_USERS or called == "option":  # help is gathered from the parser
                return
            if called == "InputError":
                for argument in arguments:
                    yield from _templates(argument, only_errors=False, in_error=True)
                return
        case ast.AnnAssign(target=ast.Name(id="title")) | ast.Assign(targets=[ast.Name(id="title")]):
            if isinstance(node.value, ast.Constant):  # of a group of options
                return
    if _is_text(node) and not only_errors:
        for pieces in _variants(node):
            template = _joined(pieces)
            if template and (_PROSE.search(shape(template)) or (in_error and shape(template) != "{}")):
                yield template
            for piece in pieces:
                if isinstance(piece, ast.FormattedValue):
                    yield from _templates(piece.value, only_errors=False)
        return
    for child in ast.iter_child_nodes(node):
        yield from _templates(child, only_errors=only_errors)


def _is_text(node: ast.AST) -> bool:
    match node:
        case ast.Constant(value=str()) | ast.JoinedStr():
            return True
        case ast.BinOp(left=one, op=ast.Add(), right=other) | ast.IfExp(body=one, orelse=other):
            return _is_text(one) or _is_text(other)
    return False


def _variants(node: ast.expr) -> list[list[str | ast.FormattedValue]]:
    """Every way that the text can read, as its fixed pieces and its values."""
    match node:
        case ast.Constant(value=str(text)):
            return [[text]]
        case ast.JoinedStr(values=parts):
            return [list(itertools.chain(*choice)) for choice in itertools.product(*map(_variants, parts))]
        case ast.BinOp(left=left, op=ast.Add(), right=right) if _is_text(node):
            return [start + end for start in _variants(left) for end in _variants(right)]
        case ast.IfExp(body=body, orelse=orelse) if _is_text(node):
            return _variants(body) + _variants(orelse)
        case ast.FormattedValue(value=value, conversion=-1, format_spec=None) if _is_text(value):
            return _variants(value)
        case ast.FormattedValue():
            return [[node]]
    return [[ast.FormattedValue(node, -1, None)]]


def _joined(pieces: list[str | ast.FormattedValue]) -> str:
    template, names = "", []
    for piece in pieces:
        if isinstance(piece, str):
            template += piece.replace("{", "{{").replace("}", "}}")
            continue
        name = _slot_name(piece.value)
        names.append(name)
        template += "{" + name + (str(names.count(name)) if names.count(name) > 1 else "") + _slot_kind(piece) + "}"
    return template.strip()


def _slot_name(value: ast.expr) -> str:
    match value:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name.strip("_").lower()
        case ast.Call(func=ast.Name(id="len")):
            return "count"
        case ast.Call(args=[inner, *_]) | ast.Call(func=ast.Attribute(value=inner)):
            return _slot_name(inner)
        case ast.Subscript(value=inner) | ast.BinOp(left=inner) | ast.BoolOp(values=[inner, *_]):
            return _slot_name(inner)
    return "value"


def _slot_kind(slot: ast.FormattedValue) -> str:
    """A first guess. Which slots hold English phrases is for the translator to say."""
    code = ast.unparse(slot.value)
    if slot.format_spec or code.startswith("len("):
        return ":number"
    if code.startswith("listed("):
        return ":list"
    return ":source" if code.endswith("source") else ""


if __name__ == "__main__":
    print(missing() or "# Nothing is missing.")
    for entry in stale():
        print("# stale:", entry)
