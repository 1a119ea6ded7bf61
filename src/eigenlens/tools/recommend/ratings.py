"""Which columns of a file hold the users, the items and the ratings."""

import re
from collections.abc import Set
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding, phrase
from eigenlens.io.reading import read_table
from eigenlens.io.table import Table, odd_cells_in
from eigenlens.io.write.outputs import PathLike
from eigenlens.options import FileOptions
from eigenlens.tools.recommend.options import RatingsFile

# For each role, the usual names of its column, in lower case and without "id" at the end.
_NAMES = {
    "user": "u|user|username|customer|member|reviewer|reader|person|visitor|viewer|用户|用户名|顾客|客户|会员",
    "item": "i|item|movie|film|product|book|song|track|artist|game|anime|business|article|asin|isbn|sku|title"
    "|物品|商品|产品|电影|图书|歌曲",
    "rating": "r|.*ratings?|score|stars?|overall|grade|评分|打分|分数|星级",
}
_NEVER = re.compile(r"time|date|时间|日期", re.IGNORECASE)
EARLIEST_TIMESTAMP = 1e8  # 1973, in seconds


class Ratings(NamedTuple):
    """The columns of a file. Pairs to predict may come without `values`."""

    source: str
    users: Array
    items: Array
    values: Array | None
    findings: tuple[Finding, ...]


def read_ratings(path: PathLike, options: RatingsFile, *, training: bool) -> Ratings:
    """A file with a row for each rating. For `training`, columns that are taken by position must look the part."""
    table = _read_table(path, options)
    columns = _columns_by_name(table, user=options.user, item=options.item, rating=options.rating)
    is_guess = "rating" not in columns
    columns = _completed(table, columns, required=_NAMES.keys())
    if training and is_guess:
        _check_guess(table, columns)
    return _ratings_in(table, columns)


def read_pairs(path: PathLike, options: RatingsFile) -> Ratings:
    """A file of users and items. It has ratings too only if a column's name says so.

    The options name its columns, but the rest of them describe the file of ratings and not this one.
    """
    table = _read_table(path, FileOptions())
    named = _columns_by_name(table, user=options.user, item=options.item)
    columns = _completed(table, named, required={"user", "item"})
    if "rating" not in named:
        columns.pop("rating", None)
    return _ratings_in(table, columns)


def read_titles(path: PathLike) -> dict[str, str]:
    """From a table of ids in its first column, and titles in the next column of text."""
    table = read_table(path)
    texts = [name for name in table.names[1:] if name in table.texts]
    if not texts:
        raise InputError(f"{table.source} has no column of titles. Put the item's id first and its title after it.")
    return dict(zip(table.texts_of(table.names[0]), table.texts[texts[0]], strict=True))


def _read_table(path: PathLike, options: FileOptions) -> Table:
    """`read_table`, and also the fields parted by :: that MovieLens made common."""
    table = read_table(path, options)
    if len(table.names) == 1 and "::" in table.names[0] and table.paths:
        return read_table(path, replace(options, delimiter=":"))
    return table


def _columns_by_name(table: Table, **chosen: str | None) -> dict[str, str]:
    """The column of each role that the user named, or that has one of its usual names."""
    columns = {role: table.find(name, f"--{role}") for role, name in chosen.items() if name is not None}
    for role, pattern in _NAMES.items():
        usual = re.compile(f"({pattern})(id|编号|号)?")
        free = [name for name in table.names if name not in columns.values()]
        matches = [name for name in free if usual.fullmatch(re.sub(r"[\W_]", "", name.lower()))]
        if role not in columns and matches:
            # An id is safer than a title, which two items may share.
            columns[role] = next((name for name in matches if "title" not in name.lower()), matches[0])
    return columns


def _completed(table: Table, named: dict[str, str], *, required: Set[str]) -> dict[str, str]:
    """The roles that no name settled take the spare columns in order, passing over dates and a row counter."""
    open_roles = [role for role in _NAMES if role not in named]
    spare = [name for name in table.names if name not in named.values() and not _NEVER.search(name)]
    if len(spare) > len(open_roles) and _counts_rows(table, spare[0]):
        del spare[0]
    columns = named | dict(zip(open_roles, spare, strict=False))
    if len(set(columns.values())) < len(columns) or not required <= columns.keys():
        raise InputError(phrase("ratings_no_columns", source=table.source, names=table.names))
    return columns


def _ratings_in(table: Table, columns: dict[str, str]) -> Ratings:
    users, items = _ids(table, columns["user"]), _ids(table, columns["item"])
    if "rating" not in columns:
        return Ratings(table.source, users, items, None, table.findings)
    values, findings = _values(table, columns["rating"])
    return Ratings(
        table.source, users, items, values, (*table.findings, Finding("ratings_columns", columns), *findings)
    )


def _check_guess(table: Table, columns: dict[str, str]) -> None:
    """Columns taken by position must look like ids and ratings: any table has three columns."""
    if len(set(table.texts_of(columns["user"]))) == table.n_rows:
        raise InputError(phrase("ratings_not_long", source=table.source, name=columns["user"]))
    numeric_ids = [table.numbers_of(columns[role]) for role in ("user", "item") if columns[role] not in table.texts]
    is_timestamp = (table.numbers_of(columns["rating"]) > EARLIEST_TIMESTAMP).all()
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
