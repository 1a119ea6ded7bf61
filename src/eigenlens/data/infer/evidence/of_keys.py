"""Evidence that numbers say which sample a row is, or where and when it was taken."""

from itertools import takewhile

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.evidence.column import SHORTEST_COUNTER, WIDEST_IN_FULL, Columns, NumericColumn
from eigenlens.data.infer.guess import Guess, clearly, possibly, probably

LEADING_COLUMNS = 6
FEWEST_CROSSED_ROWS = 12  # in fewer, two columns tell the rows apart by chance
MOST_CELLS_A_ROW = 1.5  # of a design in which nearly every pair of levels occurs
_MOST_OF_THE_NUMBERS = 0.7
_TEXTS_THAT_PART, _DIGITS_OF_A_CODE = 3, 5
_SURE_TIES = 8  # that measurements would be expected to have


def coordinates(columns: Columns) -> dict[str, Guess]:
    """A latitude with its longitude, or an easting with its northing. A bare x and y may be anything."""
    judged = columns.judged
    across = [column.name for column in judged if column.is_named(said.EASTING)]
    up = [column.name for column in judged if column.is_named(said.NORTHING) and _may_be_northing(column)]
    if across and up and len(judged) > len(across + up) + 1:
        return dict.fromkeys(across + up, clearly("coordinate"))
    bare = [column.name for column in judged if column.words in ("x", "y")]
    are_others_named = sum(len(name) > 1 for name in columns.left[:50]) >= 3
    return dict.fromkeys(bare, probably("coordinate")) if len(bare) == 2 and are_others_named else {}


def crossed_key(columns: Columns) -> dict[str, Guess]:
    """Whole numbers that meet each level of another leading column once, as panellists do products."""
    if columns.n_rows < FEWEST_CROSSED_ROWS:
        return {}
    guesses = {}
    for column in _leading(columns):
        for partner in columns.table.names[:LEADING_COLUMNS]:
            if partner != column.name and are_crossed(
                [codes_of(column.cells), _codes(columns, partner)], columns.n_rows
            ):
                guesses[column.name] = possibly("key") if column.is_named(said.QUANTITY) else clearly("key")
    guesses = {name: guess for name, guess in guesses.items() if not _texts_alike(columns, columns[name])}
    return guesses if len(columns.left) > len(guesses) else {}


def code_of_a_text(columns: Columns) -> dict[str, Guess]:
    """Whole numbers that go one to one with a column of repeated text."""
    guesses = {}
    for column in columns.judged:
        repeats = column.is_whole and 2 <= len(column.levels) <= len(column.cells) / 3
        is_measured = column.is_named(said.QUANTITY) or len(column.cells) < FEWEST_CROSSED_ROWS
        if repeats and not is_measured and _texts_alike(columns, column):
            # A shop's floor area goes with its name too, so the numbers must also look like codes.
            digits = np.floor(np.log10(abs(column.levels) + 0.5)) + 1
            are_codes = column.counts_classes or digits.min() == digits.max() >= _DIGITS_OF_A_CODE
            guesses[column.name] = clearly("twin") if are_codes else possibly("twin")
    return guesses


def leading_ids(columns: Columns) -> dict[str, Guess]:
    """The first column differs in every row, and is sorted, numbers the rows in another order, or has one length."""
    first = next(iter(_leading(columns)), None)
    if first is None or first.name != columns.left[0] or not first.has_others or not first.is_distinct:
        return {}
    n, (low, high) = len(first.values), first.levels[[0, -1]]
    if n < SHORTEST_COUNTER or first.is_named(said.QUANTITY) or low < 0:
        return {}
    others = columns.others(first)
    typical = max((np.median(abs(other.values)) for other in others), default=0)
    if first.has_no_name and n >= 20 and low >= 1000 and np.median(first.values) > 100 * typical:
        return {first.name: clearly("identifier")}
    is_first = first.name == columns.table.names[0]
    is_dense = n >= 20 and len(first.levels) == n and high - low < 1.2 * columns.n_rows
    is_alone = sum(other.rises for other in others) < len(others) / 4
    return {first.name: probably("numbering")} if is_dense or (is_first and first.rises and is_alone) else {}


def rankings(columns: Columns) -> dict[str, Guess]:
    """Whole numbers from about 1 with no tie, where measurements so close together would have many."""
    ranks = []
    for column in columns.judged:
        if column.is_whole and column.has_others and len(column.levels) == len(column.values) > 1:
            n, (low, high) = len(column.values), column.levels[[0, -1]]
            if 0 <= low <= high / 5 and n * n / (2 * (high - low)) >= _SURE_TIES:
                ranks.append(column)
    # A table of nothing but ranks is meant to be analysed.
    if 3 * len(ranks) > len(columns.left):
        return {}
    return {column.name: probably("rank") for column in ranks if not column.is_named(said.QUANTITY)}


def even_steps(columns: Columns) -> dict[str, Guess]:
    """The table's first column moves by one step from row to row, as a time or a depth does."""
    first = next(iter(columns.judged), None)
    if first is None or first.name != columns.table.names[0] or not (first.has_others and first.runs_one_way):
        return {}
    steps = abs(np.diff(first.values))
    is_even = (abs(steps - np.median(steps)) <= 0.02 * np.median(steps)).mean() > 0.9
    guess = possibly("order") if first.is_named(said.QUANTITY) else probably("order")
    return {first.name: guess} if is_even else {}


def among_the_labels(columns: Columns) -> dict[str, Guess]:
    """Numbers before the last of the leading columns of text, where nearly all the numbers come after it."""
    table = columns.table
    most_before = len(columns.left) * (1 - _MOST_OF_THE_NUMBERS)
    place = {name: at for at, name in enumerate(table.names[: len(table.texts) + 40])}
    before = list(takewhile(place.__contains__, columns.left))[: int(most_before) + 1]
    start = place[before[-1]] if before else 0
    last_text = max((place[name] for name in table.texts if place.get(name, start) < start), default=0)
    if any(start < at < len(table.names) - 3 for name, at in place.items() if name in table.texts):
        return {}  # text is strewn all over the table
    guesses = {}
    for column in map(columns.__getitem__, before):
        names_things = column.may_be_codes or (column.is_whole and column.is_distinct and column.rises)
        if place[column.name] < last_text and not column.is_named(said.QUANTITY) and len(column.levels) > 1:
            guesses[column.name] = probably("among_labels") if names_things else possibly("among_labels")
    return guesses


def after_the_labels(columns: Columns) -> dict[str, Guess]:
    """A few numbers that several columns of text part from the many before them."""
    table, start = columns.table, columns.left[int(_MOST_OF_THE_NUMBERS * (len(columns.left) - 1))]
    if len(table.texts) < _TEXTS_THAT_PART or len(columns.left) > WIDEST_IN_FULL:
        return {}
    names = table.names[table.names.index(columns.left[0]) :]
    texts = [at for at, name in enumerate(names) if name in table.texts]
    parts = len(texts) >= _TEXTS_THAT_PART and texts[_TEXTS_THAT_PART - 1] - texts[0] < _TEXTS_THAT_PART
    if not parts or texts[0] < names.index(start):
        return {}
    return {name: possibly("among_labels") for name in names[texts[0] :] if name in columns.left}


def _may_be_northing(column: NumericColumn) -> bool:
    """In degrees or in metres. Lat also stands for latency."""
    return not column.words.endswith("lat") or column.words == "lat" or abs(column.values).max() <= 90


def _texts_alike(columns: Columns, column: NumericColumn) -> bool:
    """Whether its levels go one to one with those of a column of text beside it."""
    own = codes_of(column.cells)
    texts = (_codes(columns, name) for name in _texts_beside(columns, column.name))
    return any(text.max() == own.max() == joint_codes([own, text]).max() for text in texts)


def codes_of(cells: Array) -> Array:
    """Each cell's level, numbered from 0."""
    if cells.dtype != object:
        return np.unique(cells, return_inverse=True)[1]
    texts = cells.tolist()
    numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}
    return np.fromiter(map(numbers.__getitem__, texts), np.intp, len(texts))


def joint_codes(codes: list[Array]) -> Array:
    """Each row's combination of levels, numbered from 0."""
    joint = codes[0]
    for more in codes[1:]:
        joint = codes_of(joint * (more.max() + 1) + more)
    return joint


def are_crossed(codes: list[Array], n_rows: int) -> bool:
    """Whether no two rows share all their levels, though nearly all combinations occur in the table's `n_rows`."""
    sizes = [int(each.max()) + 1 for each in codes]
    if min(sizes) < 2 or 2 * max(sizes) > len(codes[0]):  # a level that does not repeat meets no other twice
        return False
    if not len(codes[0]) <= np.prod(sizes, dtype=float) <= MOST_CELLS_A_ROW * n_rows:
        return False
    return joint_codes(codes).max() + 1 == len(codes[0])


def _leading(columns: Columns) -> list[NumericColumn]:
    """The columns of whole numbers that come before any of decimals, near the table's start."""
    near = set(columns.table.names[:LEADING_COLUMNS])
    return list(takewhile(lambda column: column.name in near and column.is_whole, columns.judged))


def _codes(columns: Columns, name: str) -> Array:
    return codes_of(columns.texts(name) if name in columns.table.texts else columns[name].cells)


def _texts_beside(columns: Columns, name: str) -> list[str]:
    at = columns.table.names.index(name)
    return [other for other in columns.table.names[max(at - 2, 0) : at + 3] if other in columns.table.texts]
