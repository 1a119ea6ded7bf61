"""The columns that together tell the rows apart, where no single id does."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.evidence.column import SAMPLED_ROWS, SHORTEST_COUNTER
from eigenlens.data.infer.evidence.of_keys import (
    FEWEST_CROSSED_ROWS,
    LEADING_COLUMNS,
    are_crossed,
    codes_of,
    joint_codes,
)
from eigenlens.io.table import Table

# Between the parts of a key. No cell holds it, since runs of white space are read as one space.
KEY_SEPARATOR = "  "
_LONGEST_KEY = 3


def find_key(table: Table, labels: Sequence[str], times: Sequence[str], n_rows: int) -> tuple[str, ...]:
    """A date or a year, alone or with a place or a subject, or else the factors of a full design."""
    if table.n_rows < SHORTEST_COUNTER:
        return ()
    # Names come before the codes that stand for them.
    names = sorted(labels[:LEADING_COLUMNS], key=lambda name: name not in table.texts)
    times = [name for name in names if name in times or is_dated(table, name)]
    step = table.n_rows // SAMPLED_ROWS + 1
    codes = {name: codes_of(_cells(table, name)[::step]) for name in names}
    for size in range(1, _LONGEST_KEY + 1):
        for key in combinations(names, size):
            parts = [codes[name] for name in key]
            if set(times).isdisjoint(key):
                is_key = size > 1 and n_rows >= FEWEST_CROSSED_ROWS and are_crossed(parts, n_rows)
            else:
                is_key = _are_distinct(parts)
            if is_key and (step == 1 or _are_distinct([codes_of(_cells(table, name)) for name in key])):
                return tuple(sorted(key, key=table.names.index))
    return ()


def joined_key(table: Table, key: Sequence[str]) -> list[str]:
    """Each row's id."""
    return list(map(KEY_SEPARATOR.join, zip(*(table.texts_of(name).tolist() for name in key), strict=True)))


def key_columns(key: Sequence[str], ids: Sequence[str]) -> dict[str, Sequence[str]]:
    """The columns that `joined_key` made these ids of."""
    parts = KEY_SEPARATOR.join(ids).split(KEY_SEPARATOR) if len(ids) else []
    return {name: parts[at :: len(key)] for at, name in enumerate(key)}


def _cells(table: Table, name: str) -> Array:
    return table.texts[name] if name in table.texts else table.numbers_of(name)


def _are_distinct(codes: list[Array]) -> bool:
    n = len(codes[0])
    return np.prod([each.max() + 1.0 for each in codes]) >= n and joint_codes(codes).max() + 1 == n


def is_dated(table: Table, name: str) -> bool:
    return name in table.texts and (
        said.is_named(name, said.DATE, said.YEAR) or said.WRITTEN_DATE.match(table.texts[name][0]) is not None
    )
