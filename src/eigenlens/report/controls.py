"""The controls above a chart.

The page builds no charts. For each option of a menu, Python builds the chart and sends only what changed.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from eigenlens.findings import phrase
from eigenlens.report.cloud import Cloud, can_shape
from eigenlens.report.style import Spec

Edit = tuple[list[str | int], object]  # a path into a spec, and its new value


class Choice(NamedTuple):
    """A menu for one argument of a chart function. Where two menus edit the same place, the later one wins."""

    name: str
    label: str
    options: Sequence[tuple[str, object]]  # text and argument
    selected: int = 0
    base: int = 0  # the option that the others are told apart from


class Setting(NamedTuple):
    """An input for one of the chart's own parameters. The `value` of a search is its roll of ids."""

    kind: Literal["checkbox", "search", "range", "zoom"]
    name: str
    label: str
    value: object
    limits: tuple[float, float] | None = None


def component_choice(name: str, label: str, names: Sequence[str], offered: Iterable[int], selected: int) -> Choice:
    return Choice(name, label, [(names[i], i) for i in offered], selected, selected)


def label_choices(cloud: Cloud, colour: str | None) -> list[Choice]:
    """Menus for colour and shape, where there is anything to choose."""
    colours = [label.name for label in cloud.drawn_labels]
    shapeable = [label.name for label in cloud.drawn_labels if can_shape(label)]
    none = (phrase("control_none", cloud.lang), None)
    return [
        Choice(name, phrase(f"control_{name}", cloud.lang), [none, *zip(names, names, strict=True)], selected)
        for name, names, selected in (("colour", colours, [None, *colours].index(colour)), ("shape", shapeable, 0))
        if names
    ]


def variants(build: Callable[..., Spec], controls: Sequence[Choice | Setting]) -> tuple[Spec, list[Spec]]:
    """The base chart, and each control as the page reads it."""
    arguments = {c.name: c.options[c.base][1] for c in controls if isinstance(c, Choice)}
    base = build(**arguments)
    described = []
    for control in controls:
        if isinstance(control, Setting):
            described.append(control._asdict())
            continue
        options = [
            {"text": text, "edits": list(edits(base, build(**{**arguments, control.name: value})))}
            for text, value in control.options
        ]
        menu = {"kind": "select", "name": control.name, "label": control.label}
        described.append({**menu, "options": options, "value": control.selected})
    return base, described


def edits(old: object, new: object, path: tuple[str | int, ...] = ()) -> Iterator[Edit]:
    """What turns `old` into `new`."""
    if old is new or old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() <= new.keys() and "values" not in new:
        for key, value in new.items():
            yield from edits(old[key], value, (*path, key)) if key in old else [([*path, key], value)]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new) and isinstance(new[0], dict):
        for i, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from edits(before, after, (*path, i))
    else:
        yield list(path), new
