"""Which columns are categories that a method could fit."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.evidence.column import SAMPLED_ROWS
from eigenlens.data.infer.keys import is_dated
from eigenlens.data.infer.roles import Role, Roles
from eigenlens.data.worded.wording import Categories
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.cells import MISSING_TEXT, number_text
from eigenlens.io.retyping import codes_read_as_numbers
from eigenlens.io.table import Table, about
from eigenlens.options.pasting import to_paste

# Each level adds a dimension, so a column with more would bury the others in noise.
MOST_LEVELS = 50
MOST_LEVELS_IF_ASKED = 2_000
_FEW_LEVELS = 5  # which even a short table may have in nearly as many rows


def category_columns(table: Table, roles: Roles, chosen: Mapping[str, Role]) -> list[str]:
    """The labels that the user did not name and that group the rows, as far as a sample of them shows."""
    step = table.n_rows // SAMPLED_ROWS + 1

    def levels(name: str) -> int:
        cells = table.texts[name][::step] if name in table.texts else np.nan_to_num(table.numbers_of(name)[::step])
        return len(set(cells.tolist()))

    return [name for name in _unnamed_groups(table, roles, chosen) if _is_few(levels(name), table.n_rows)]


def fit_categories(
    table: Table, roles: Roles, chosen: Mapping[str, Role], asked: Sequence[str]
) -> tuple[Table, dict[str, Categories]]:
    """Make measurements of the categories among the `roles`. The table loses the findings that this makes untrue."""
    retyped = {name: words for name, words in codes_read_as_numbers(table).items() if name not in chosen}
    names = {*asked, *_unnamed_groups(table, roles, chosen), *retyped} - {roles.id}
    found = {name: _categories(table, name, retyped.get(name, {})) for name in table.names if name in names}
    for name in asked:
        if (count := len(found[name].names)) > MOST_LEVELS_IF_ASKED:
            raise InputError(
                f"{table.source}: {name} has {count:,} categories, and at most {MOST_LEVELS_IF_ASKED:,} can be fitted. "
                "Merge the rare ones, or drop it from --categorical."
            )
    left = [name for name, own in found.items() if name not in asked and not _is_few(len(own.names), table.n_rows)]
    fitted = {name: own for name, own in found.items() if name not in left}
    if not fitted.keys().isdisjoint(roles.key):
        roles.name_by_nothing()
    roles.settle(fitted)
    roles.of |= dict.fromkeys(fitted, "measurement")
    if fitted:
        roles.findings.append(Finding("role_categories", about(list(fitted))))
    if left := [name for name in left if roles.of[name] == "label"]:
        params = about(left, option=to_paste("--categorical", left))
        roles.findings.append(Finding("role_many_categories", params))
    return _without_retyping_of(table, fitted), fitted


def _unnamed_groups(table: Table, roles: Roles, chosen: Mapping[str, Role]) -> list[str]:
    """Text and codes of classes, but not ids, dates or the place of a panel's key."""
    is_panel = any(name in table.slots or is_dated(table, name) for name in roles.key)
    return [
        name
        for name in roles.named("label", but={*chosen, *(roles.key if is_panel else ())})
        if (name in roles.classes or (name in table.texts and not _holds_dates(table, name)))
    ]


def _holds_dates(table: Table, name: str) -> bool:
    return said.WRITTEN_DATE.match(table.texts[name][0]) is not None


def _is_few(levels: int, n_rows: int) -> bool:
    return levels <= min(MOST_LEVELS, max(n_rows / 2, _FEW_LEVELS))


def _categories(table: Table, name: str, words: Mapping[float, str]) -> Categories:
    """Text in alphabetical order and numbers upward, so that the order of the rows does not matter."""
    if name in table.texts:
        names = sorted(set(table.texts[name].tolist()) - MISSING_TEXT)
        return Categories(tuple(names), {level: code for code, level in enumerate(names)})
    shown = {number_text(number): word for number, word in {**table.value_labels.get(name, {}), **words}.items()}
    cells = table.texts_of(name)[np.argsort(table.numbers_of(name), kind="stable")].tolist()
    written = {cell: shown.get(cell, cell) for cell in dict.fromkeys(cells) if cell not in MISSING_TEXT}
    codes = {level: code for code, level in enumerate(dict.fromkeys(written.values()))}
    return Categories(tuple(codes), {cell: codes[level] for cell, level in written.items()} | codes)


def _without_retyping_of(table: Table, names: Collection[str]) -> Table:
    def is_untrue(finding: Finding) -> bool:
        if finding.code == "read_truth_values":
            return all(name in names for name in finding.params["names"])
        return finding.code == "read_numbers_as_text" and finding.params["name"] in names

    return replace(table, findings=tuple(finding for finding in table.findings if not is_untrue(finding)))
