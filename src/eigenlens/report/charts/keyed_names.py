"""Names at points or at the tips of arrows. One that cannot stand plainly at its own becomes a number, with a key."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.report.charts.placement import (
    LINE_HEIGHT,
    Board,
    at,
    for_this_size,
    text_rows,
    tie_rows,
    written_layers,
)
from eigenlens.report.style import Size, Spec, shortened, text_width

SHORT_NAME = 32  # pixels; a number would save no room
KEY_TOP = 58  # below the plot, past the axis and its title
KEY_LEFT = -30
KEY_GUTTER = 14
LEGEND_GAP = 20


class KeyedNames(NamedTuple):
    layers: list[Spec]
    legend_offset: str  # leaves room for the key. An expression, since that depends on the chart's size


def keyed_names(names: Sequence[str], tips: Array, size: Size, narrow: Size, hub: Array | None = None) -> KeyedNames:
    """`tips` are in the pixels of `size`, and so is the `hub` from which any arrows start."""
    ties, texts, key, heights = [], [], [], []
    for fitted in size, narrow:
        factor = np.divide(fitted, size)
        board, numbers = _placed(names, tips * factor, None if hub is None else hub * factor, fitted)
        shown = [str(numbers[i]) if i in numbers else shortened(name) for i, name in enumerate(names)]
        ties += tie_rows(board)
        texts += text_rows(board, shown, names)
        entries = _key_rows([names[i] for i in numbers], fitted)
        key += entries
        heights.append(LINE_HEIGHT * len({entry["y"] for entry in entries}))
    entry = {"type": "text", **at("x", "y"), "text": {"expr": "datum.entry"}, "align": "left"}
    key_layer = {
        "data": {"values": key},
        "transform": for_this_size(size, narrow),
        "mark": {**entry, "tooltip": {"expr": "datum.full"}},
    }
    layers = [key_layer, *written_layers(ties, texts, size, narrow)]
    return KeyedNames(layers, f"{LEGEND_GAP} + (width == {narrow[0]} ? {heights[1]} : {heights[0]})")


def _placed(names: Sequence[str], tips: Array, hub: Array | None, size: Size) -> tuple[Board, dict[int, int]]:
    """The board, and the number of each name that has one. The numbers run clockwise from the top."""
    shown = list(map(shortened, names))
    board = Board(tips, size, hub)
    crowded = [i for i, name in enumerate(shown) if not board.place(i, name, only_plainly=True)]
    needs_number = [i for i in crowded if text_width(shown[i]) > SHORT_NAME]
    # Beside a name such as "3", a number could be taken for a name.
    is_numbering_all = bool(needs_number) and any(name.isdigit() for name in shown)
    # A few names among many numbers would take the room that the numbers need.
    if is_numbering_all or len(crowded) > len(names) / 2:
        board, crowded = Board(tips, size, hub), list(range(len(names)))
    across, down = (tips - (tips.mean(axis=0) if hub is None else hub)).T
    bearings = np.arctan2(across, -down) % (2 * np.pi)
    numbered = [i for i in crowded if is_numbering_all or text_width(shown[i]) > SHORT_NAME]
    numbers = {i: number for number, i in enumerate(sorted(numbered, key=lambda i: bearings[i]), 1)}
    for i in crowded:
        board.place(i, str(numbers.get(i, shown[i])))
    return board, numbers


def _key_rows(names: Sequence[str], size: Size) -> list[Spec]:
    """The entries in as many columns as fit, each read downwards."""
    if not names:
        return []
    room = size[0] - KEY_LEFT
    entries = [f"{number}: {shortened(name, room - 2 * KEY_GUTTER)}" for number, name in enumerate(names, 1)]
    column_width = max(map(text_width, entries)) + KEY_GUTTER
    n_rows = -(-len(entries) // max(int((room + KEY_GUTTER) // column_width), 1))
    rows = []
    for i, (entry, name) in enumerate(zip(entries, names, strict=True)):
        column, row = divmod(i, n_rows)
        place = {"x": round(KEY_LEFT + column * column_width), "y": size[1] + KEY_TOP + row * LINE_HEIGHT}
        rows.append({"entry": entry, "full": name, **place, "width": size[0]})
    return rows
