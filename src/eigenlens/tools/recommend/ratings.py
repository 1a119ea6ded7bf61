"""Which columns of a file hold the users, the items and the ratings."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding, phrase
from eigenlens.io.reading import read_table
from eigenlens.io.table import Table, odd_cells_in
from eigenlens.options import FileOptions

# For each role, the usual names of its column, in lower case and without "id" at the end.
_NAMES = {
    "user": "u|user|username|customer|member|reviewer|reader|person|visitor|viewer|用户|用户名|顾客|客户|会员",
    "item": "i|item|movie|film|product|book|song|track|artist|game|anime|business|article|asin|isbn|sku|title"
    "|物品|商品|产品|电影|图书|歌曲",
    "rating": "r|.*ratings?|score|stars?|overall|grade|评分|打分|分数|星级",
}
_NEVER = re.compile(r"time|date|时间|日期", re.IGNORECASE)


class Ratings(NamedTuple):
    users: Array
    items: Array
    values: Array | None
    findings: tuple[Finding, ...]


def read_ratings(path: str | Path, options: FileOptions | None = None) -> Table:
    """`read_table`, and also the fields parted by :: that MovieLens made common."""
    table = read_table(path, options)
    if len(table.names) == 1 and "::" in table.names[0] and table.paths:
        return read_table(path, replace(options or FileOptions(), delimiter=":"))
    return table


def ratings_in(table: Table, chosen: dict[str, str | None], *, training: bool = True, rated: bool = True) -> Ratings:
    """`chosen` has the columns that the user named. Unless `rated`, the ratings themselves may be absent."""
    columns = {role: table.find(name, f"--{role}") for role, name in chosen.items() if name is not None}
    for role, pattern in _NAMES.items():
        known = re.compile(f"({pattern})(id|编号|号)?")
        matches = [name for name in table.names if known.fullmatch(re.sub(r"[\W_]", "", name.lower()))]
        # An id is safer than a title, which two items may share.
        matches = sorted(
            set(matches) - set(columns.values()), key=lambda name: ("title" in name.lower(), matches.index(name))
        )
        if role not in columns and matches:
            columns[role] = matches[0]
    named = set(columns)
    spare = [name for name in table.names if name not in columns.values() and not _NEVER.search(name)]
    if len(spare) > len(_NAMES) - len(columns) and _counts_rows(table, spare[0]):
        del spare[0]
    columns |= dict(zip([role for role in _NAMES if role not in columns], spare, strict=False))
    if len(set(columns.values())) < len(columns) or not {"user", "item", *["rating"] * rated} <= set(columns):
        raise InputError(phrase("ratings_no_columns", source=table.source, names=table.names))

    if training and "rating" not in named:
        _check_guess(table, columns)
    users, items = (_ids(table, columns[role]) for role in ("user", "item"))
    if "rating" not in columns or not (rated or "rating" in named):
        return Ratings(users, items, None, table.findings)
    values, findings = _values(table, columns["rating"])
    return Ratings(users, items, values, (*table.findings, Finding("ratings_columns", columns), *findings))


def item_names(table: Table) -> dict[str, str]:
    """From a table of ids in its first column, and titles in the next column of text."""
    texts = [name for name in table.names[1:] if name in table.texts]
    if not texts:
        raise InputError(f"{table.source} has no column of titles. Put the item's id first and its title after it.")
    return dict(zip(table.texts_of(table.names[0]), table.texts[texts[0]], strict=True))


def _check_guess(table: Table, columns: dict[str, str]) -> None:
    """Columns taken by position must look like ids and ratings: any table has three columns."""
    if len(set(table.texts_of(columns["user"]))) == table.n_rows:
        raise InputError(phrase("ratings_not_long", source=table.source, name=columns["user"]))
    numeric_ids = [table.numbers_of(columns[role]) for role in ("user", "item") if columns[role] not in table.texts]
    is_timestamp = (table.numbers_of(columns["rating"]) > 1e8).all()
    if is_timestamp or any((ids % 1 > 0).any() for ids in numeric_ids):
        raise InputError(phrase("ratings_no_columns", source=table.source, names=table.names))


def _counts_rows(table: Table, name: str) -> bool:
    return name not in table.texts and bool((np.diff(table.numbers_of(name)) == 1).all())


def _ids(table: Table, name: str) -> Array:
    numbers = table.numbers_of(name) if name not in table.texts else None
    if numbers is not None and np.isfinite(numbers).all():
        return numbers
    texts = table.texts_of(name)
    if len(gaps := np.flatnonzero(texts == "")):
        raise InputError(phrase("ratings_id_gaps", source=table.source, name=name, rows=(gaps + 1).tolist()))
    return texts


def _values(table: Table, name: str) -> tuple[Array, list[Finding]]:
    values = table.numbers_of(name).astype(np.float64)
    odd = [cell for cell in table.odd_cells if cell.column == name]
    odd += odd_cells_in(name, table.texts[name], values) if name in table.texts else []
    if len(odd) >= np.count_nonzero(~np.isnan(values)):
        raise InputError(phrase("ratings_not_numbers", source=table.source, name=name))
    if not odd:
        return values, []
    params = {"count": len(odd), "name": name, "text": odd[0].text, "row": odd[0].row + 1}
    return values, [Finding("ratings_odd_cells", params, "problem")]
