"""Which columns hold the answers of a rating scale, and how each scale is numbered.

The numbers follow from which answers occur, not from how often, so a sample with one of each gives what the table does.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from eigenlens.data.worded.answers import Answer, families
from eigenlens.data.worded.wording import WordedScale
from eigenlens.findings import Finding
from eigenlens.io.cells import number_text
from eigenlens.io.table import Table, about

FEWEST_POINTS = 3
MOST_SPELLINGS = 60  # of the answers in one column
# A few slips of typing leave a column on its scale. More would be a point that the vocabulary lacks.
MOST_STRAY_ANSWERS, MOST_STRAY_SHARE = 3, 0.03
# Items that all skip the same points are on a shorter scale, unless so few people answered that chance would do it.
FEWEST_ON_A_SHORTER_SCALE, FEWEST_ROWS_TO_SKIP, SHORTEST_SCALE = 2, 50, 4
_FIRST_CELLS = 200

Points = frozenset[float]  # positions in a family of answers


class Item(NamedTuple):
    answers: frozenset[Answer]  # those that are given, but for stray ones
    declined: frozenset[str]
    families: tuple[str, ...]  # that have all of them; none if the cells bring their own numbers


class Scales(NamedTuple):
    of: Mapping[str, WordedScale] = {}  # by column
    findings: tuple[Finding, ...] = ()


def worded_columns(table: Table) -> list[str]:
    """Those with an answer in words among their first cells. Where only a scale's ends have words, they are numeric."""
    if table.is_matrix:
        return []
    first = {name: set(cells[:_FIRST_CELLS].tolist()) for name, cells in table.texts.items()}
    for cell in table.odd_cells[: _FIRST_CELLS * len(table.names)]:
        first.setdefault(cell.column, set()).add(cell.text)
    few = [name for name in table.names if 0 < len(first.get(name, ())) <= MOST_SPELLINGS]
    return [name for name in few if any(Answer.of(cell).is_on_a_scale for cell in first[name])]


def find_scales(table: Table, names: Collection[str], n_rows: int) -> Scales:
    """Of those among these columns that are on one. The table may be a sample of `n_rows`."""
    items = {name: item for name in names if (item := _item(Counter(table.texts_of(name).tolist())))}
    scales = {name: _as_numbered(item) for name, item in items.items() if not item.families}
    for family, members in _by_family(items).items():
        positions = families()[family]
        used = {name: frozenset(positions[answer.words] for answer in items[name].answers) for name in members}
        scales |= {name: _numbering(positions, points) for name, points in _points_of_each(used, n_rows)}
    scales = {name: scales[name] for name in items if name in scales}
    return Scales(scales, tuple(_findings(scales, items)))


def _item(cells: Counter[str]) -> Item | None:
    if len(cells) > MOST_SPELLINGS:
        return None
    counts: Counter[Answer] = Counter()
    for cell, count in cells.items():
        counts[Answer.of(cell)] += count
    declined = frozenset(answer.words for answer in counts if answer.declines)
    given = {answer for answer in counts if not (answer.is_blank or answer.declines)}
    known = {family: {one for one in given if one.words in positions} for family, positions in families().items()}
    if not (most := max(known.values(), key=len)):
        return None
    numbered = {answer for answer in given if answer.number is not None}
    answers = numbered if numbered >= most else most
    stray = [counts[answer] for answer in given - answers]
    if len(stray) > MOST_STRAY_ANSWERS or sum(stray) > MOST_STRAY_SHARE * cells.total():
        return None
    fitting = () if answers is numbered else tuple(family for family in known if known[family] == most)
    return Item(frozenset(answers), declined, fitting)


def _as_numbered(item: Item) -> WordedScale:
    """Words that stand beside several numbers, as a unit does, name no point."""
    uses = Counter(answer.words for answer in item.answers)
    points = {words: number for words, number in item.answers if words and uses[words] == 1 and number is not None}
    return WordedScale(dict(sorted(points.items())), is_numbered=True)


def _by_family(items: Mapping[str, Item]) -> dict[str, list[str]]:
    """An item that has only such as "neutral" goes with most of the others."""
    uses, members = Counter(family for item in items.values() for family in item.families), defaultdict(list)
    for name, item in items.items():
        if item.families:
            members[max(item.families, key=uses.__getitem__)].append(name)
    return members


def _points_of_each(used: Mapping[str, Points], n_rows: int) -> Iterator[tuple[str, Points]]:
    """The items of a family share all the points that any of them uses, unless some are on a shorter scale."""
    pooled = frozenset[float]().union(*used.values())
    if len(pooled) < FEWEST_POINTS:
        return
    shared = [points for points, count in Counter(used.values()).items() if count >= FEWEST_ON_A_SHORTER_SCALE]
    shorter = [points for points in shared if n_rows >= FEWEST_ROWS_TO_SKIP and _is_whole_among(points, pooled)]
    for name, own in used.items():
        fitting = [points for points in shorter if own <= points and _skips(own, pooled)]
        yield name, _with_unused_ends(min(fitting, key=len, default=pooled))


def _skips(points: Points, pooled: Points) -> bool:
    return any(min(points) < point < max(points) for point in pooled - points)


def _is_whole_among(points: Points, pooled: Points) -> bool:
    is_balanced = sum(point < 0 for point in points) == sum(point > 0 for point in points)
    return len(points) >= SHORTEST_SCALE and _skips(points, pooled) and (is_balanced or min(pooled) > 0)


def _with_unused_ends(points: Points) -> Points:
    """Where people strongly agree, they could have strongly disagreed, and new ones may."""
    mirrored = points | {-point for point in points}
    return points if min(points) > 0 or _skips(points, mirrored) else mirrored


def _numbering(positions: Mapping[str, float], points: Points) -> WordedScale:
    numbers = {point: float(number) for number, point in enumerate(sorted(points), 1)}
    return WordedScale({words: numbers[point] for words, point in positions.items() if point in numbers})


def _findings(scales: Mapping[str, WordedScale], items: Mapping[str, Item]) -> Iterator[Finding]:
    alike = defaultdict(list)
    for name, scale in scales.items():
        if not scale.is_numbered:
            alike[tuple(scale.points.items())].append(name)
    for names in alike.values():
        given = {(scales[name].points[one.words], one.words) for name in names for one in items[name].answers}
        points = [f"{words} = {number_text(number)}" for number, words in sorted(given)]
        yield Finding("answers_in_words", about(names, points=points))
    if numbered := [name for name, scale in scales.items() if scale.is_numbered]:
        yield Finding("answers_with_numbers", about(numbered))
    if declined := sorted({words for name in scales for words in items[name].declined}):
        yield Finding("answers_declined", {"answers": declined})


class FirstAnswers:
    """Finds the rows of a stream in which a column first has each of its answers, however rare."""

    def __init__(self) -> None:
        self._seen: dict[str, set[str]] = {}

    def rows_of(self, table: Table) -> list[int]:
        rows: list[int] = []
        for name in worded_columns(table):
            self._seen.setdefault(name, set())
        for name, seen in self._seen.items():
            if len(seen) <= MOST_SPELLINGS:
                cells = table.texts_of(name).tolist()
                new = [cell for cell in dict.fromkeys(cells) if cell not in seen][: MOST_SPELLINGS + 1]
                rows += map(cells.index, new)
                seen.update(new)
        return rows
