"""Which column is the id, which are labels and which are measurements."""

from collections.abc import Collection, Container
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.evidence.column import SAMPLED_ROWS, SHORTEST_COUNTER, NumericColumn, edge_columns
from eigenlens.data.infer.evidence.of_keys import LEADING_COLUMNS
from eigenlens.data.infer.evidence.of_one_column import guess_alone, is_counter, is_nitric_oxide
from eigenlens.data.infer.guess import Doubt, Guess
from eigenlens.data.infer.keys import find_key
from eigenlens.data.infer.row_roles import guess_rows
from eigenlens.data.infer.set_aside import guess_columns
from eigenlens.findings import Finding
from eigenlens.io.cells import MISSING_TEXT
from eigenlens.io.table import Table, about

Role = Literal["id", "label", "measurement", "ignored"]

# The reasons of guesses, by what they say of a label.
_IDENTIFYING = "counter", "identifier"
_TIMES = "year", "date"
_CLASSES = "declared", "code", "unnamed_code", "blocks", "edge"
_CATEGORIES = *_IDENTIFYING, *_TIMES, *_CLASSES, "key", "twin"
_QUANTITIES = "rank", "total", "beside_series", "coordinate", "weight", "order", "summary", "saved_score"
_MOST_LEVELS = 1_000


@dataclass
class Roles:
    """Each column's role. Where the samples are in columns, `label_rows` are the rows that describe them."""

    of: dict[str, Role]
    key: tuple[str, ...] = ()  # labels that together name the rows, in place of an id
    label_rows: set[str] = field(default_factory=set)
    is_category: dict[str, bool] = field(default_factory=dict)  # of the numeric labels whose kind is already known
    classes: set[str] = field(default_factory=set)  # the numeric labels that are codes of groups
    findings: list[Finding] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    def named(self, role: Role, *, but: Container[str] = ()) -> list[str]:
        return [name for name, given in self.of.items() if given == role and name not in but]

    def give(self, role: Role, names: list[str], code: str) -> None:
        """Give these columns a role, with a finding that lists them if there are any."""
        if names:
            self.of |= dict.fromkeys(names, role)
            self.findings.append(Finding(code, about(names)))

    def follow(self, guesses: dict[str, Guess]) -> list[str]:
        """Record each guess as a finding or a doubt. Returns the names that are set aside."""
        for guess in dict.fromkeys(guesses.values()):
            names = [name for name in guesses if guesses[name] == guess]
            if guess.is_clear:
                self.findings.append(Finding(f"role_{guess.reason}", about(names)))
            else:
                self.doubts.append(Doubt(guess, tuple(names)))
            if guess.reason in _CATEGORIES + _QUANTITIES:
                self.is_category |= dict.fromkeys(names, guess.reason in _CATEGORIES)
        aside = [name for name, guess in guesses.items() if guess.is_aside]
        self.classes.update(name for name in aside if guesses[name].reason in _CLASSES)
        return aside

    def settle(self, names: Collection[str]) -> None:
        """Take back what was said and doubted of these columns, which are about to get another role."""
        doubts = (Doubt(guess, tuple(name for name in own if name not in names)) for guess, own in self.doubts)
        self.doubts = [doubt for doubt in doubts if doubt.names]
        findings = []
        for finding in self.findings:
            listed = finding.params.get("names", ())
            if len(left := [name for name in listed if name not in names]) == len(listed):
                findings.append(finding)
            elif left:
                findings.append(Finding(finding.code, about(left), finding.level))
        self.findings = findings

    def name_by_nothing(self) -> None:
        """In place of a key that was guessed."""
        self.findings = [finding for finding in self.findings if finding.code != "role_key_columns"]
        self.key = ()

    def name_by(self, key: tuple[str, ...]) -> None:
        """In place of any id or key that was guessed."""
        self.of |= dict.fromkeys([*self.named("id"), *key], "label")
        self.findings = [finding for finding in self.findings if finding.code not in ("role_id", "role_key_columns")]
        self.key = key

    @property
    def id(self) -> str | None:
        return next(iter(self.named("id")), None)


def assign_roles(table: Table, chosen: dict[str, Role], n_rows: int | None = None) -> Roles:
    """For samples in rows, which may be only some of `n_rows`. `chosen` has the roles that the user gave."""
    by_type: dict[str, Role] = {name: "label" if name in table.texts else "measurement" for name in table.names}
    roles, guesses, n_rows = Roles(by_type | chosen), {}, n_rows or table.n_rows
    if not table.is_matrix and roles.named("measurement", but=chosen):
        roles.give("ignored", table.without_a_number(roles.named("measurement", but=chosen)), "role_empty")
        # The user's labels are judged too, so that naming one column does not change the guess at another.
        judged = [name for name in table.slots if roles.of[name] != "ignored"]
        guesses = {name: guess for name, guess in guess_columns(table, judged, n_rows).items() if name not in chosen}
    if len(ids := roles.named("id")) > 1:
        roles.key = tuple(name for name in chosen if name in ids)
        roles.of |= dict.fromkeys(ids, "label")
    elif not ids and (name := id_column(table, chosen, guesses)):
        roles.of[name] = "id"
        guesses.pop(name, None)
        roles.findings.append(Finding("role_id", {"name": name}))

    texts, prose = _labels_and_prose(table, roles.named("label", but=chosen))
    roles.give("label", texts, "role_text")
    roles.of |= dict.fromkeys(roles.follow(guesses), "label")
    if not (roles.id or roles.key):
        _add_key(roles, table, guesses, n_rows)
    roles.give("ignored", [name for name in prose if name not in roles.key], "role_prose")
    return roles


def _add_key(roles: Roles, table: Table, guesses: dict[str, Guess], n_rows: int) -> None:
    times = [name for name, guess in guesses.items() if guess.reason in _TIMES]
    labels = [name for name in roles.named("label") if name in table.texts or _has_levels(table, name)]
    roles.key = find_key(table, list(dict.fromkeys([*labels[:3], *times, *labels])), times, n_rows)
    if roles.key:
        roles.findings.append(Finding("role_key_columns", about(roles.key)))


def _has_levels(table: Table, name: str) -> bool:
    cells = table.numbers[:SAMPLED_ROWS, table.slots[name]]
    return not (np.floor(cells) < cells).any()


def _labels_and_prose(table: Table, names: list[str]) -> tuple[list[str], list[str]]:
    """The text columns that may group the rows, and those that do not."""
    is_prose = {name: _is_prose(table.texts[name], name in table.unnamed) for name in names}
    return [name for name in names if not is_prose[name]], [name for name in names if is_prose[name]]


def feature_roles(table: Table, chosen: dict[str, Role], samples: set[str]) -> Roles:
    """For a table with samples in columns, of which `samples` are known to be some. The rest describes the features."""
    roles = Roles({name: "ignored" if name in table.texts else "measurement" for name in table.names})
    if not table.is_matrix:
        for name in edge_columns(list(table.slots)):
            if name not in samples and (said.is_named(name, said.ANNOTATION) or is_counter(table, name)):
                roles.of[name] = "ignored"
    if id_name := feature_id_column(table, chosen):
        roles.of[id_name] = "id"
    roles.of |= {name: "ignored" if role == "label" else role for name, role in chosen.items()}
    roles.give("ignored", roles.named("ignored", but=chosen), "role_annotation")
    return roles


def add_row_roles(roles: Roles, table: Table, chosen_rows: Container[str], n_rows: int) -> None:
    """For a table with samples in columns: the rows that are no measurements become labels."""
    if roles.id and not table.is_matrix and (samples := roles.named("measurement")):
        guesses = guess_rows(table, roles.id, samples, n_rows)
        roles.label_rows = set(roles.follow({name: guesses[name] for name in guesses if name not in chosen_rows}))


def feature_id_column(table: Table, chosen: dict[str, Role]) -> str | None:
    """The column that would name the features, if they are in rows."""
    if given := [name for name, role in chosen.items() if role == "id"]:
        return given[0]
    first = table.names[0]
    if first not in chosen and said.is_named(first, said.GENE_HEADER, said.FEATURE_HEADER, said.AXIS_HEADER, said.ID):
        return first
    if first not in chosen and first in table.slots and not table.is_matrix and _is_an_axis(table, first):
        return first
    texts = [name for name in table.texts if name not in chosen]
    genes = [name for name in texts if first in table.slots and said.is_named(name, said.GENE_HEADER)]
    # A column that says the same of every row, such as the country of its indicators, names none.
    varying = [name for name in texts[:LEADING_COLUMNS] if len(set(table.texts[name][:SAMPLED_ROWS].tolist())) > 1]
    return next(iter(genes + varying + texts), None)


def _is_an_axis(table: Table, name: str) -> bool:
    """Whether its numbers run as wavelengths do, perhaps below a few rows that have names."""
    values = table.numbers[:, table.slots[name]]
    values = values[:: len(values) // SAMPLED_ROWS + 1]
    steps = np.diff(values[np.isfinite(values)])
    if len(steps) < said.SMALLEST_SERIES or not ((steps > 0).all() or (steps < 0).all()):
        return False
    return bool(np.quantile(abs(steps), 0.9) < 3 * np.quantile(abs(steps), 0.1))


def id_column(table: Table, chosen: dict[str, Role], guesses: dict[str, Guess]) -> str | None:
    """A column that tells the rows apart: one named like an id, or else the first."""
    numbers = {name for name, guess in guesses.items() if guess.reason in _IDENTIFYING}
    names = [name for name in table.names if name not in chosen and (name in table.texts or name in numbers)]
    named = {name for name in names if said.is_named(name, said.ID)}
    # Names come before row numbers, but text that is neither first nor named like an id may be a remark.
    likely = named | set(table.names[:2])
    names.sort(key=lambda name: (name not in likely, name not in table.texts, name not in named))
    return next((name for name in names if _tells_rows_apart(table, name, is_named=name in named)), None)


def _tells_rows_apart(table: Table, name: str, *, is_named: bool) -> bool:
    """A column that is first or named like an id may repeat a few cells. In a few rows, even groups can all differ."""
    if not is_named and table.n_rows < SHORTEST_COUNTER and said.is_named(name, said.CODE):
        return False
    needed = 0.9 if is_named or name == table.names[0] else 1
    cells = table.texts[name] if name in table.texts else table.numbers_of(name)
    return all(_distinct(part) >= needed * len(part) for part in (cells[:SAMPLED_ROWS], cells))


def numeric_ids(table: Table, beside: list[str]) -> list[str]:
    """The columns that identify or count the rows. The table holds some of the numeric columns `beside`."""
    ids = []
    for name in table.slots:
        guess = guess_alone(NumericColumn(table, name, table.numbers_of(name), has_others=len(beside) > 2))
        if guess and guess.reason in _IDENTIFYING and not is_nitric_oxide(name, beside):
            ids.append(name)
    return ids


def _distinct(cells: Array) -> int:
    if cells.dtype != object:
        return len(np.unique(cells[~np.isnan(cells)]))
    texts = set(cells.tolist())
    return len(texts) - ("" in texts)


def _is_prose(cells: Array, is_unnamed: bool) -> bool:
    """Text that groups nothing: notes in the margin, or a different value in most of many rows."""
    sample = cells[:: len(cells) // SAMPLED_ROWS + 1].tolist()
    filled = [cell for cell in sample if cell not in MISSING_TEXT]
    if not filled or (is_unnamed and 5 * len(filled) < len(sample)):
        return True
    return len(set(filled)) > max(_MOST_LEVELS, len(filled) / 2) and not said.WRITTEN_DATE.match(filled[0])
