"""The answers to a question or an error: the options that its English sentence names.

So a new finding gets its buttons from its wording, and they cannot disagree with it.
"""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from eigenlens.app.form import offered
from eigenlens.findings import Finding, phrase
from eigenlens.io.names import split_names
from eigenlens.options import Declaration, flag

MOST_ANSWERS = 12

_FLAG = re.compile(r"(?<![\w-])(?:--(no-)?([a-z][a-z0-9-]*[a-z0-9])|-(k))(?![\w-])")
_WORDS = re.compile(r" ([\w.-]*\w(?:(?:, | or |, or )\w[\w-]*)*)")
_BETWEEN_WORDS = re.compile(r", or |, | or ")
_TOLD_TO_DROP = re.compile(r"([Dd]rop|[Ll]eave out) $")
_EXAMPLE = re.compile(r"(?<=as in )--measure (\w+)\.(?!\S)")
_SHEETS = re.compile(
    r"(?:several files:|holds the matrices|Choose one of(?! them)|(?:sheets|tables) are|It has|It holds) "
    r"(.+?)(?:\. |\.$| with --sheet)"
)
_TAKE_NAMES = ("measure", "ignore", "reverse", "exclude_rows")  # those that the finding lists
_TAKE_A_LABEL = ("batch", "keep", "label")
# Their names are not what the option takes, or only some of them are meant.
_NAMES_ARE_NO_ANSWER = ("composite_against", "read_hidden_rows")


class Answer(NamedTuple):
    """A value of None drops its option. An answer with no values leads to the control of `asks`."""

    values: Mapping[str, object]
    asks: str | None = None

    def json(self) -> dict[str, object]:
        return {"values": self.values, "asks": self.asks}


def answers_to_finding(finding: Finding, chosen: Mapping[str, object], labels: Sequence[str]) -> list[Answer]:
    names = [str(name) for name in finding.params.get("names", ())]
    are_all = len(names) == finding.params.get("count", len(names)) and finding.code not in _NAMES_ARE_NO_ANSWER
    # Text from the data is left out of the sentence, where it could pass for an option.
    blanked = {name: "…" if isinstance(value, str | list | tuple) else value for name, value in finding.params.items()}
    answers = list(_named_in(phrase(finding.code, "en", **blanked), names if are_all else [], labels))
    if finding.code == "read_other_tables":  # its names are options, each with the table's title
        answers += [Answer({"header": name.split()[1]}) for name in names if name.startswith(flag("header"))]
    if finding.code.startswith("outliers_far_"):  # it names no option, but there is an obvious one
        answers.append(Answer({"exclude_rows": [finding.params["id"]]}))
    return _distinct([*_pasted(str(finding.params.get("option", "")), names), *answers], chosen)


def answers_to_error(message: str, chosen: Mapping[str, object], labels: Sequence[str]) -> list[Answer]:
    answers = []
    for answer in _named_in(message, [], labels):
        if answer.asks == "sheet" and (sheets := _SHEETS.search(message)):
            answers += [Answer({"sheet": sheet}) for sheet in sheets[1].split(", ")]
        else:
            answers.append(answer)
    named = [name for match in _FLAG.finditer(message) if (name := _name_of(match)) in chosen]
    return _distinct([*answers, *(Answer({name: None}) for name in named)], chosen)


def _pasted(option: str, names: Sequence[str]) -> list[Answer]:
    """A finding's `option` is written out for a shell."""
    try:
        typed = [part for word in shlex.split(option) for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    except ValueError:
        return []
    match = _FLAG.fullmatch(typed[0]) if len(typed) > 1 else None
    if not match or (name := _name_of(match)) not in offered():
        return []
    values = [part for value in typed[1::2] for part in split_names(value, names.__contains__)]
    return [Answer({name: values if offered()[name].repeats else typed[1]})]


def _named_in(sentence: str, names: Sequence[str], labels: Sequence[str]) -> Iterator[Answer]:
    answers: list[Answer] = []
    end = 0
    for match in _FLAG.finditer(sentence):
        if (declaration := offered().get(_name_of(match))) is None:
            continue
        name, before = declaration.name, sentence[end : match.start()]
        example = _EXAMPLE.match(sentence, match.start())
        written = [example[1]] if example else _written_values(declaration, sentence[match.end() :])
        end = match.end() + (len(written[0]) + 1 if written else 0)
        values: Sequence[object]
        if _TOLD_TO_DROP.search(before):
            values = [None]
        elif declaration.kind is bool:
            values = [not match[1]]
        else:
            values = written or _implied_values(declaration, names, labels)
        if before == " " and len(answers) == len(values) == 1:  # as in --recipe none --scale unit
            answers = [Answer({**answers[0].values, name: values[0]})]
        else:
            yield from answers
            answers = [Answer({name: value}) for value in values] or [Answer({}, asks=name)]
    yield from answers


def _name_of(match: re.Match[str]) -> str:
    return (match[2] or match[3]).replace("-", "_")


def _written_values(declaration: Declaration, rest: str) -> list[str]:
    """The values that follow a flag, as in --matrix correlation, covariance or distance."""
    following = _WORDS.match(rest)
    if not following or declaration.kind in (bool, Path):
        return []
    words = _BETWEEN_WORDS.split(following[1])
    if declaration.choices:
        return [word for word in words if word in declaration.choices]
    # Any other value has a digit, which tells it from the sentence's next word.
    return words[:1] if re.search(r"\d", words[0]) and not re.match(r",\d", rest[following.end() :]) else []


def _implied_values(declaration: Declaration, names: Sequence[str], labels: Sequence[str]) -> Sequence[object]:
    if names and declaration.name in _TAKE_NAMES:
        return [list(names)]
    if declaration.name in _TAKE_A_LABEL:
        return [[label] if declaration.repeats else label for label in labels]
    return [] if declaration.name in ("method", "recipe") else list(declaration.choices)


def _distinct(answers: Sequence[Answer], chosen: Mapping[str, object]) -> list[Answer]:
    """Without those that would change nothing."""
    useful = (
        answer
        for answer in answers
        if answer.asks or any(str(chosen.get(name)) != str(value) for name, value in answer.values.items())
    )
    return list({repr(answer): answer for answer in useful}.values())[:MOST_ANSWERS]
