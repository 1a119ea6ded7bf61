"""Which way round a table is and what its columns are for, settled once on the rows in hand."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.annotation import annotated
from eigenlens.data.batch import Batch, Schema
from eigenlens.data.codes import Codes, blanked_table, low_codes, named_codes, rating_codes
from eigenlens.data.infer.known_features import locate_features, require_features
from eigenlens.data.infer.orientation.choice import find_orientation
from eigenlens.data.infer.overrides import Overrides, resolve_overrides
from eigenlens.data.infer.roles import Role, Roles, add_row_roles, assign_roles, feature_roles
from eigenlens.data.infer.table_kind import kind_of_data
from eigenlens.data.labels import spelling_findings
from eigenlens.data.protein_tables import ProteinTable, find_protein_table
from eigenlens.data.sample_sheet import Match, joined_labels, match_sheet
from eigenlens.data.worded.categories import category_columns, fit_categories
from eigenlens.data.worded.questionnaire import is_questionnaire, set_background_aside, worded_items
from eigenlens.data.worded.wording import Categories, Wording, in_numbers, names_of
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.raw_cells.grid import are_directions
from eigenlens.io.retyping import Spelling, as_numbers
from eigenlens.io.table import SamplesIn, Table, about, listed
from eigenlens.options import Reading
from eigenlens.stats.labels import Label

FIRST_DIRECTIONS = 50  # cells, which rule out nearly any other column
_OTHER_WAY: dict[SamplesIn, SamplesIn] = {"rows": "columns", "columns": "rows"}


class Needs(NamedTuple):
    """What a run needs of a table, beyond what the options say."""

    features: Sequence[str] | None = None  # a saved model's, to be found by name
    labels: Sequence[str] = ()  # a step's, which says so itself if they are absent
    codes: Mapping[str, tuple[float, ...]] = {}  # what stood for a missing cell of each of those features
    key: Sequence[str] = ()  # the columns that named the model's samples, and so name new ones that have them
    pivot: Sequence[str] = ()  # those by which its table was made wide
    may_lack: bool = False  # a feature that the table does not list was not detected
    matrix: str | None = "no"  # as --matrix gives it
    annotation: object = None  # a table of names to show for the features
    all_rows_for: str | None = None  # the option that needs every row in memory, if one does
    scales: Literal["auto", "yes", "no"] = "no"  # whether it is a questionnaire, whose worded answers become numbers
    categorical: Sequence[str] | None = None  # None unless categories are fitted; then any that the user names
    wordings: Mapping[str, Wording] = {}  # the numbers for the words of a saved model's features


NO_NEEDS = Needs()


class Joined(NamedTuple):
    """What a sample sheet says of every sample."""

    labels: Mapping[str, Label] = {}
    findings: Sequence[Finding] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Interpretation:
    table: Table  # the rows in hand, with numbers in every column that is measured
    samples_in: SamplesIn  # in `table`
    roles: Roles
    columns: Sequence[str]  # those that are measured
    needs: Needs
    given: Overrides
    sheet: Table | None
    match: Match | None
    proteins: ProteinTable | None = None  # `table` is then reduced to what matters of it
    wordings: Mapping[str, Wording] = field(default_factory=dict)  # of the columns of `table` that were words
    categories: tuple[str, ...] = ()  # see `Schema`

    @property
    def findings(self) -> list[Finding]:
        return [*self.table.findings, *self.roles.findings]

    @property
    def schema(self) -> Schema:
        table, in_rows = self.table, self.samples_in == "rows"
        return Schema(
            source=table.source,
            paths=(*table.paths, *self.sheet.paths) if self.sheet else table.paths,
            sha256=table.sha256,
            format=table.format,
            samples_in=_OTHER_WAY[self.samples_in] if table.is_transposed else self.samples_in,
            roles=self.roles.of,
            id_name=(self.roles.id or ",".join(self.given.named("id")) or None) if in_rows else None,
            key=self.roles.key,
            feature_id_name=None if in_rows else self.roles.id,
            is_matrix=table.is_matrix,
            variable_genes=table.variable_genes,
            directions=_directions(table, None if in_rows else self.roles.id),
            doubts=tuple(self.roles.doubts),
            wordings=self.wordings,
            is_questionnaire=is_questionnaire(self.wordings, self.given.columns) and self.needs.scales != "no",
            categories=self.categories,
        )

    @property
    def coded(self) -> set[str]:
        """The columns whose numbers only stand for categories, and so are never codes for a missing cell."""
        return set(names_of(Categories, self.wordings))

    def as_understood(self, table: Table) -> Table:
        """Any rows of the file, laid out as those in hand are."""
        return self.blanked(self.proteins.reduced(table) if self.proteins else table)

    def in_numbers(self, table: Table) -> Table:
        """Any rows of the table, with numbers for the words that are fitted."""
        return in_numbers(_blanked_in(table, self.wordings, self.given), self.wordings)

    def blanked(self, table: Table) -> Table:
        """Any rows of the table, with gaps for the codes that --missing names. An id is never one."""
        return blanked_table(table, self.given.missing, but={self.roles.id, *self.roles.key, *self.coded})

    def codes(self, values: Array, features: Sequence[str], extremes: Array | None = None) -> Codes:
        """Where the `values` are only some of the samples', `extremes` has the three lowest and the highest of all."""
        coded = self.coded
        measured = [name for name in features if name not in coded]
        codes = Codes(self.needs.codes).plus(named_codes(self.given.missing, measured))
        if self.table.is_matrix:
            return codes
        exempt = {
            *coded,
            *self.given.named("measurement"),
            *(name for name, role in self.given.rows.items() if role == "measurement"),
        }
        # A model knows its own, and a few new rows would show no scale.
        if self.needs.features is None and not self.given.missing:
            codes = codes.plus(rating_codes(values, features, exempt, extremes))
        exempt |= {name for name, own in codes.of.items() if -999 in own}
        return codes.plus(low_codes(values if extremes is None else extremes, features, exempt))

    def join_sheet(self, ids: Sequence[str], source: str) -> Joined:
        """`ids` are every sample's, as they are written."""
        assert self.sheet is not None and self.match is not None
        return Joined(*joined_labels(self.sheet, self.match, ids, source))

    def describe(self, sample: Batch, joined: Joined) -> tuple[Batch, list[Finding]]:
        """The sample with all its labels, names to show and kind of data. A sheet's label replaces the table's."""
        findings = list(joined.findings)
        if replaced := [name for name in joined.labels if name in sample.labels]:
            findings.append(Finding("sheet_replaces", about(replaced)))
        labels = {**sample.labels, **{name: label.take(sample.places) for name, label in joined.labels.items()}}
        labels = {name: label for name, label in labels.items() if name not in self.given.ignored_labels}
        findings += spelling_findings(labels.values())
        if self.needs.annotation is not None:
            sample, on_names = annotated(sample, self.needs.annotation)
            findings.append(on_names)
        hint = kind_of_data(self.table, sample.values, list(sample.feature_names), sample.schema.feature_id_name)
        return replace(sample, labels=labels, schema=replace(sample.schema, hint=hint)), findings


def interpret(table: Table, n_rows: int, options: Reading, sheet: Table | None, needs: Needs) -> Interpretation:
    """The table may be a sample of `n_rows` rows."""
    options = replace(options, label=tuple(dict.fromkeys([*options.label, *needs.labels])))
    given = resolve_overrides(
        table, sheet, options, optional_labels=needs.labels, all_labels_optional=needs.features is not None
    )
    chosen, samples_in = dict(given.columns), options.samples_in
    table, wordings = _with_words_as_numbers(table, n_rows, given, needs, samples_in)
    table = as_numbers(table, dict.fromkeys(given.named("measurement"), Spelling()))
    asked = _asked_categories(table, needs.categorical or (), given)
    if wordings or asked:
        chosen |= dict.fromkeys([*wordings, *asked], "measurement")
        samples_in = samples_in or ("columns" if table.is_transposed else "rows")
    if proteins := None if samples_in == "rows" else find_protein_table(table, chosen):
        table, chosen, samples_in = proteins.reduced(table).noting(proteins.finding), proteins.roles, "columns"
    if samples_in and table.is_transposed:
        samples_in = _OTHER_WAY[samples_in]

    roles, match = None, None
    columns: Sequence[str] = ()
    categories: tuple[str, ...] = ()
    if needs.features is not None:
        table, samples_in, roles, columns = locate_features(table, n_rows, needs.features, chosen, samples_in)
    if sheet is not None:
        ids = given.named("id")
        match = match_sheet(sheet, table, ids[0] if len(ids) == 1 else None, samples_in or table.samples_in)
        if match.data_column and len(ids) < 2:
            chosen[match.data_column] = "id"
    samples_in, on_orientation = _orientation(table, chosen, samples_in, match)
    table = table.noting(*on_orientation)

    if samples_in == "rows":
        given.require_no_rows(table)
        roles = roles or assign_roles(table, chosen, n_rows)
        if needs.key and set(needs.key) <= set(table.names) and "id" not in chosen.values():
            roles.name_by(tuple(needs.key))
        if needs.scales == "yes" or (needs.scales == "auto" and is_questionnaire(wordings, given.columns)):
            set_background_aside(roles, table, chosen)
        if needs.categorical is not None:
            table, wordings = _with_categories_as_numbers(table, roles, chosen, asked, given)
        categories = tuple(category_columns(table, roles, chosen))
    elif roles is None:
        roles = feature_roles(table, chosen, match.samples_among(sheet, table) if sheet and match else set())
        if not proteins:
            add_row_roles(roles, table, given.rows, n_rows)
    understood = Interpretation(
        table=table,
        samples_in=samples_in,
        roles=roles,
        columns=columns or _measurements(table, roles, categories),
        needs=needs,
        given=given,
        sheet=sheet,
        match=match,
        proteins=proteins,
        wordings=wordings,
        categories=categories,
    )
    return replace(understood, table=understood.blanked(table))


def _with_words_as_numbers(
    table: Table, n_rows: int, given: Overrides, needs: Needs, samples_in: SamplesIn | None
) -> tuple[Table, Mapping[str, Wording]]:
    """As a saved model has them, or else those of a questionnaire's scales."""
    # Numbers that were matched by position would be taken for codes.
    if not set(names_of(Categories, needs.wordings)) <= set(table.names):
        require_features(table.source, needs.features or (), table.names)
    wordings = {name: needs.wordings[name] for name in table.names if name in needs.wordings} if needs.wordings else {}
    if needs.scales != "no" and samples_in != "columns" and (table.texts or table.odd_cells):
        answers = blanked_table(table, given.missing, but=())
        scales = worded_items(answers, given.columns, n_rows, is_asked=needs.scales == "yes")
        table, wordings = table.noting(*scales.findings), dict(scales.of)
    return in_numbers(_blanked_in(table, wordings, given), wordings), wordings


def _asked_categories(table: Table, typed: Sequence[str], given: Overrides) -> list[str]:
    names = [name for text in typed for name in table.find_all(text, "--categorical")]
    if taken := [name for name in names if name in given.columns]:
        raise InputError(f"{taken[0]} is given to --categorical, and another option gives it a role too. Choose one.")
    if names and table.is_matrix and not isinstance(table.numbers, np.ndarray):
        raise InputError(f"{table.source} is sparse, and --categorical needs a dense table. Drop that option.")
    return names


def _with_categories_as_numbers(
    table: Table, roles: Roles, chosen: Mapping[str, Role], asked: Sequence[str], given: Overrides
) -> tuple[Table, Mapping[str, Wording]]:
    blanked = blanked_table(table, given.missing, but={roles.id, *roles.key})
    table, categories = fit_categories(blanked, roles, chosen, asked)
    return in_numbers(table, categories), categories


def _blanked_in(table: Table, names: Collection[str], given: Overrides) -> Table:
    """--missing names cells as they are written, so it comes before words become numbers."""
    return blanked_table(table, given.missing, but=set(table.names).difference(names)) if names else table


def _directions(table: Table, features_by: str | None) -> dict[str, str]:
    """Whether more or less of each indicator is better, where a row says so. `features_by` names them if in rows."""
    if features_by is None:
        offered = {
            row: {name: cells.get(name, "") for name in table.slots} for row, cells in table.column_facts.items()
        }
    else:
        columns = [name for name, cells in table.texts.items() if are_directions(name, cells[:FIRST_DIRECTIONS])]
        offered = {name: dict(zip(table.texts_of(features_by), table.texts[name], strict=True)) for name in columns}
    return next((cells for name, cells in offered.items() if are_directions(name, cells.values())), {})


def _orientation(
    table: Table, chosen: dict[str, Role], known: SamplesIn | None, match: Match | None
) -> tuple[SamplesIn, list[Finding]]:
    if match is not None:
        is_news = known is None and not table.is_matrix
        return match.samples_in, [Finding(f"orientation_sheet_{match.samples_in}")] if is_news else []
    if known is not None:
        return known, []
    samples_in, finding = find_orientation(table, chosen)
    return samples_in, [finding] if finding else []


def _measurements(table: Table, roles: Roles, categories: Sequence[str]) -> list[str]:
    if names := roles.named("measurement"):
        return names
    if aside := [name for name in table.slots if roles.of[name] == "label"]:
        way_out = f"{listed(aside)} seem to be ids, codes or dates: name the measurements with --measure."
    elif len(table.names) == 1:
        way_out = (
            f"It has one column, {table.names[0][:80]}. If it should have more, name the delimiter with --delimiter."
        )
    else:
        way_out = (
            f"Its columns are {listed([name[:40] for name in table.names])}. Check that this is the right file, "
            "and write ratings as numbers."
        )
    if len(categories) > 1:
        raise InputError(
            f"{table.source} has no column of measurements. To analyse the categories of {listed(categories)}, add "
            "--method mixed. If they are ratings, write them as numbers."
        )
    raise InputError(f"{table.source} has no column of measurements. {way_out}")
