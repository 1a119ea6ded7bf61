"""Places for names near their points, such that no two names collide. Everything here is in pixels."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from eigenlens.arrays import Array
from eigenlens.report.style import FONT_SIZE, INK, MUTED, Size, Spec, records, shortened, text_width

LINE_HEIGHT = 1.5 * FONT_SIZE  # as in a Chinese font, which also stands in where there is no Helvetica or Arial
TOUCHING = 8  # a name farther from its point is tied to it by a line
CLEARLY_NEARER = 5  # and so is one that is not this much nearer to its own point than to any other
PLAINLY_NEARER = 10  # by this margin, nobody would take a name for another point's
GAPS = np.array([5, 12, 22, 35, 50, 68, 90, 115, 145, 180, 220, 270])
# What each fault of a place costs, in pixels of distance from the point.
COVERING, CROSSING, DOUBTFUL, COLLIDING = 40.0, 25.0, 14.0, 1e4

TIE: Spec = {"type": "rule", "color": MUTED, "strokeWidth": 0.8}
HALO: Spec = {"stroke": "white", "strokeWidth": 3, "strokeJoin": "round", "opacity": 0.9}  # drawn under a name

_ALONG_TIE = np.linspace(0.1, 0.9, 6)[:, None, None]
_TURNS = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])


class Board:
    """A chart on which names are placed in turn. A box is a row of x, y, half width and half height.

    With a hub, the anchors are the tips of arrows from it, and a name prefers to lie beyond its tip and off every
    arrow. Names also keep off `points` where they can.
    """

    def __init__(
        self, anchors: Array, size: tuple[float, float], hub: Array | None = None, points: Array | None = None
    ) -> None:
        self.anchors, self.size, self.hub = anchors, size, hub
        self.boxes = np.full((len(anchors), 4), np.nan)  # until placed
        self.avoided = anchors
        self.on_ties = np.empty((0, 2))
        if hub is not None:
            self.avoided = np.concatenate([hub + t * (anchors - hub) for t in np.linspace(1, 0.1, 16)])
        if points is not None:
            self.avoided = np.concatenate([self.avoided, points])

    def place(self, i: int, name: str, *, only_plainly: bool = False) -> bool:
        """Give the name of anchor i its best place, and tell whether that is free.

        `only_plainly` leaves it out unless it can touch its anchor, cover nothing, and be taken for no other's.
        """
        half = np.array([text_width(name) + 4, LINE_HEIGHT]) / 2
        anchor, best, least = self.anchors[i], self.anchors[i], np.inf
        outward = np.zeros(len(_DIRECTIONS))
        if self.hub is not None:
            outward = _DIRECTIONS @ (anchor - self.hub) / (np.hypot(*(anchor - self.hub)) or 1)
        for gaps in [GAPS[:1]] if only_plainly else np.split(GAPS, [2, 5]):
            if least <= gaps[0] - TOUCHING:  # no farther place can be better
                break
            centres = anchor + _DIRECTIONS * gaps[:, None, None] + (2 * _DIRECTIONS).clip(-1, 1) * half
            centres = centres.reshape(-1, 2).clip(half, np.subtract(self.size, half))
            faults = self._faults(i, centres, half, PLAINLY_NEARER if only_plainly else CLEARLY_NEARER)
            cost = (gaps[:, None] - TOUCHING * outward).ravel() + faults
            if only_plainly:
                cost[faults > 0] = np.inf
            if cost.min() < least:
                best, least = centres[cost.argmin()], cost.min()
        if np.isfinite(least):
            self.boxes[i] = *best, *half
            self.on_ties = np.concatenate([self.on_ties, _along_ties(anchor, best[None], half)[:, 0]])
        return bool(least < COLLIDING / 2)

    def tie_ends(self) -> Array:
        """Where the line from each anchor meets its name. It is the anchor itself where no line is needed."""
        centres, halves = self.boxes[:, :2], self.boxes[:, 2:]
        gaps = _gaps(centres, halves, self.anchors)
        own = gaps.diagonal().copy()
        np.fill_diagonal(gaps, np.inf)
        is_tied = (own > TOUCHING) | (gaps.min(axis=1, initial=np.inf) < own + CLEARLY_NEARER)
        return np.where(is_tied[:, None], self.anchors.clip(centres - halves, centres + halves), self.anchors)

    def _faults(self, i: int, centres: Array, half: Array, margin: float) -> Array:
        gaps = _gaps(centres, half, self.anchors)
        own = gaps[:, i].copy()
        gaps[:, i] = np.inf
        is_doubtful = gaps.min(axis=1) < own + margin
        # A doubtful name must stand back, or its tie would be too short to see.
        faults = DOUBTFUL * is_doubtful + DOUBTFUL * (is_doubtful & (own <= TOUCHING))
        faults += COVERING * np.minimum(_overlaps(centres, half + 2, self.avoided, np.zeros((1, 2))), 3)
        placed = self.boxes[np.isfinite(self.boxes[:, 0])]
        ties = _along_ties(self.anchors[i], centres, half)
        crosses = _overlaps(ties.reshape(-1, 2), np.zeros(2), placed[:, :2], placed[:, 2:]).reshape(len(ties), -1)
        faults += CROSSING * crosses.any(axis=0)
        faults += CROSSING * (_overlaps(centres, half, self.on_ties, np.zeros((1, 2))) > 0)
        return faults + COLLIDING * _overlaps(centres, half, placed[:, :2], placed[:, 2:])


def name_boxes(
    names: Sequence[str],
    anchors: Array,
    size: tuple[float, float],
    hub: Array | None = None,
    points: Array | None = None,
) -> Array:
    """Each name's box on a `Board`."""
    return _filled(Board(anchors, size, hub, points), names).boxes


def name_layers(
    names: Sequence[str],
    anchors: Array,
    size: Size,
    narrow: Size,
    hub: Array | None = None,
    points: Array | None = None,
) -> list[Spec]:
    """The names, legible over points, and their tie lines. They are placed for both of the chart's sizes."""
    shown = list(map(shortened, names))
    ties, texts = [], []
    for fitted in size, narrow:
        factor = np.divide(fitted, size)
        others = (None if part is None else part * factor for part in (hub, points))
        board = _filled(Board(anchors * factor, fitted, *others), shown)
        ties += tie_rows(board)
        texts += text_rows(board, shown, names)
    return written_layers(ties, texts, size, narrow)


def tie_rows(board: Board) -> list[Spec]:
    (x, y), (x2, y2) = board.anchors.T, board.tie_ends().T
    lines = records(x=x, y=y, x2=x2, y2=y2, width=[board.size[0]] * len(x))
    return list(compress(lines, (x != x2) | (y != y2)))


def text_rows(board: Board, shown: Sequence[str], names: Sequence[str]) -> list[Spec]:
    """What is `shown` may be short for the name, which the hover gives in full."""
    x, y = board.boxes[:, :2].T
    return records(name=shown, full=names, x=x, y=y, width=[board.size[0]] * len(x))


def written_layers(ties: list[Spec], texts: list[Spec], size: Size, narrow: Size) -> list[Spec]:
    text = {"type": "text", **at("x", "y"), "text": {"expr": "datum.name"}, "color": INK}
    layers = [
        {"data": {"values": ties}, "mark": TIE, "encoding": segments()},
        {"data": {"values": texts}, "mark": {**text, **HALO}},
        {
            "data": {"values": texts},
            "mark": {**text, "tooltip": {"expr": "datum.name == datum.full ? null : datum.full"}},
        },
    ]
    return [{**layer, "transform": for_this_size(size, narrow)} for layer in layers]


def for_this_size(size: Size, narrow: Size) -> list[Spec]:
    """A filter for the rows that were placed for the chart's present width."""
    return [{"filter": f"datum.width == (width == {narrow[0]} ? width : {size[0]})"}]


def at(*channels: str) -> Spec:
    """Mark properties that take pixels straight from fields of the same names."""
    return {channel: {"expr": f"datum.{channel}"} for channel in channels}


def segments() -> Spec:
    """The same for a rule's two ends. Vega-Lite drops a rule that has them only as mark properties."""
    return {channel: {"value": pixels} for channel, pixels in at("x", "y", "x2", "y2").items()}


def _filled(board: Board, names: Sequence[str]) -> Board:
    for i, name in enumerate(names):
        board.place(i, name)
    return board


def _along_ties(anchor: Array, centres: Array, half: Array) -> Array:
    """Some points on the way from the anchor to each box, as steps x boxes x 2."""
    return anchor + _ALONG_TIE * (anchor.clip(centres - half, centres + half) - anchor)


def _gaps(centres: Array, halves: Array, points: Array) -> Array:
    """From each box to each point."""
    across, down = (np.abs(centres[:, i, None] - points[:, i]) - halves[..., i, None] for i in range(2))
    return np.hypot(np.maximum(across, 0), np.maximum(down, 0))


def _overlaps(centres: Array, half: Array, others: Array, other_halves: Array) -> Array:
    across, down = (np.abs(centres[:, i, None] - others[:, i]) < half[i] + other_halves[:, i] for i in range(2))
    return np.count_nonzero(across & down, axis=1)
