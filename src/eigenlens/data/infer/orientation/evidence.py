"""Evidence for an orientation.

Each piece of evidence is a function of the table's `Clues` that gives an `Orientation`, or None if it has nothing to
say. `EVIDENCE` lists them from the surest down, and the first that speaks decides.
"""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.orientation.clues import (
    HIGHEST_RATING,
    Clues,
    are_in_order,
    are_replicates,
    are_smooth,
    rise_and_fall_together,
    share_a_scale,
    stems_of,
)
from eigenlens.data.infer.row_roles import is_words
from eigenlens.data.infer.table_kind import is_group_row
from eigenlens.findings import Finding
from eigenlens.io.raw_cells.grid import DIRECTION, GROUP_NAME, are_directions
from eigenlens.io.table import SamplesIn

_FORMAT_NAMES = {"geo": "GEO", "featurecounts": "featureCounts"}
_FEWEST_CODED_SAMPLES, _MANY_COLUMNS = 8, 12
_LONGEST_SPECTRUM = 100_000


class Orientation(NamedTuple):
    samples_in: SamplesIn
    finding: Finding | None = None


IN_ROWS = Orientation("rows", Finding("orientation_rows"))


def format_says(clues: Clues) -> Orientation | None:
    """GEO and featureCounts have their samples in columns."""
    if not (samples_in := clues.table.samples_in):
        return None
    return Orientation(samples_in, Finding("orientation_format", {"format": _FORMAT_NAMES[clues.table.format]}))


def is_bare_matrix(clues: Clues) -> Orientation | None:
    """An array has its samples in rows. Matrix Market files come both ways, so those get a note."""
    if not clues.table.is_matrix:
        return None
    return Orientation("rows", Finding("orientation_assumed") if clues.table.format == "matrix market" else None)


def has_one_column(clues: Clues) -> Orientation | None:
    """One column of numbers would be one sample."""
    return Orientation("rows") if len(clues.columns) < 2 else None


def has_row_of_directions(clues: Clues) -> Orientation | None:
    """A row of + and - says whether more of each indicator is better."""
    for row, cells in clues.table.column_facts.items():
        if are_directions(row, (cells.get(name, "") for name in clues.columns)) and not said.are_samples(clues.columns):
            return IN_ROWS
    return None


def has_group_row(clues: Clues) -> Orientation | None:
    """A row such as Group or Batch, above the numbers or first among them, describes samples in columns."""
    facts = clues.table.column_facts
    groups = [name for name in facts if GROUP_NAME.fullmatch(name) and not _are_benefits_and_costs(facts[name], clues)]
    groups += [name for name in clues.ids[:1] if is_group_row(clues.table, name, 0) and not clues.ids_repeat]
    return _in_columns("orientation_group_row", name=groups[0]) if groups else None


def _are_benefits_and_costs(cells: Mapping[str, str], clues: Clues) -> bool:
    """Unlike positive and negative, these words never name groups of samples."""
    return all(re.match(r"(?i)benefit$|cost$|[正负逆]向|效益|成本", cells.get(name, "")) for name in clues.columns)


def words_stand_above_only_the_numbers(clues: Clues) -> Orientation | None:
    """A named row of a few repeated words leaves the other columns of text empty, as they describe the features."""
    beside = [name for name in clues.table.texts if name != clues.id_name]
    for name, cells in clues.table.column_facts.items():
        words = {cells.get(column, "") for column in clues.columns}
        is_of_groups = 1 < len(words) <= len(clues.columns) / 3 and not all(map(DIRECTION.fullmatch, words))
        if beside and is_of_groups and not name.startswith("line ") and not any(map(cells.get, beside)):
            return _in_columns("orientation_group_row", name=name)
    return None


def codes_run_along_the_top(clues: Clues) -> Orientation | None:
    """The first rows hold words or a few whole numbers, above rows of decimals: cells are alike along the rows."""
    table, columns = clues.table, clues.columns
    if not clues.ids or clues.ids_repeat or len(columns) < _FEWEST_CODED_SAMPLES or table.n_rows < 4:
        return None
    top = table.numbers[0, table.index_of(columns)]
    is_coded = np.array_equal(top, np.rint(top)) and 2 <= len(np.unique(top)) <= min(len(columns) / 4, HIGHEST_RATING)
    are_decimals = len(clues.cells) and ((clues.cells % 1 > 0).mean(axis=1) > 0.5).mean() > 0.6
    # A blank among samples is nearly all zeros, and their columns have sizes of their own.
    are_groups = is_coded and (top != np.median(top)).mean() > 0.1
    words = {cell.text for cell in table.odd_cells if cell.row == 0}  # those of a second header do not repeat
    if (is_words(table, 0) and 1 < len(words) <= len(columns) / 2) or (
        are_groups and are_decimals and not clues.columns_have_own_sizes
    ):
        return _in_columns("orientation_group_row", name=table.texts_of(clues.id_name)[0])
    return None


def rows_have_units(clues: Clues) -> Orientation | None:
    """The rows' names end in units, such as (mm) and (%), and the columns' do not."""
    units = list(filter(None, said.units_in(clues.ids)))
    if len(set(units)) < 2 or 2 * len(units) < len(clues.ids) or clues.ids_repeat or any(said.units_in(clues.columns)):
        return None
    return _in_columns("orientation_units", units=list(dict.fromkeys(units))) if clues.rows_set_the_size else None


def spectra_run_down(clues: Clues) -> Orientation | None:
    """The first column runs like wavelengths, and each of the others is a smooth curve over it, all of one shape."""
    table, first = clues.table, clues.table.names[0]
    if first in clues.columns or not said.SMALLEST_SERIES <= table.n_rows <= _LONGEST_SPECTRUM:
        return None
    places = [cell for cell in table.texts_of(first).tolist() if cell[:1].isdecimal() or cell[-1:].isdecimal()]
    if said.is_named(first, said.DATE, said.TIME, said.YEAR) or not said.are_wavelengths(places):
        return None
    cells = clues.cells / 4  # so that no difference overflows
    are_spectra = share_a_scale(cells) and rise_and_fall_together(cells) and are_smooth(cells)
    return _in_columns("orientation_wavelengths") if are_spectra else None


def rows_are_named_like_features(clues: Clues) -> Orientation | None:
    """Such as ENSG00000141510, TP53 or OTU_12."""
    if not clues.ids_repeat and (said.are_genes(clues.ids) or said.are_features(clues.ids)):
        return _in_columns("orientation_ids", examples=clues.ids[:2])
    return None


def columns_are_named_like_features(clues: Clues) -> Orientation | None:
    return IN_ROWS if said.are_genes(clues.columns) or said.are_features(clues.columns) else None


def rows_are_named_like_samples(clues: Clues) -> Orientation | None:
    """Such as GSM71019, ctrl_2 or a cell's barcode."""
    return IN_ROWS if said.are_samples(clues.ids) else None


def corner_names_features(clues: Clues) -> Orientation | None:
    """The ids are headed Gene, Metabolite, Wavelength or the like."""
    if not clues.ids_repeat and said.is_named(clues.id_name, said.GENE_HEADER, said.FEATURE_HEADER, said.AXIS_HEADER):
        return _in_columns("orientation_header", name=clues.id_name)
    return None


def has_group_column(clues: Clues) -> Orientation | None:
    """A label such as Species beside the numbers describes samples in rows."""
    labels = (name for name in clues.table.texts if name != clues.id_name)
    return IN_ROWS if any(said.is_named(name, said.CODE) for name in labels) else None


def columns_are_wavelengths(clues: Clues) -> Orientation | None:
    return IN_ROWS if said.are_wavelengths(clues.columns[-said.SMALLEST_SERIES :]) else None


def has_named_row_of_text(clues: Clues) -> Orientation | None:
    """Any other row of text above the numbers, if it has a name of its own."""
    names = [name for name in clues.table.column_facts if not name.startswith("line ")]
    return _in_columns("orientation_group_row", name=names[0]) if names else None


def corner_names_samples(clues: Clues) -> Orientation | None:
    """The ids are headed Patient or Sample ID. MetaboAnalyst writes a bare Sample whichever way round the table is."""
    if said.words(clues.id_name) in ("sample", "samples") and said.are_samples(clues.columns):
        return None
    return IN_ROWS if said.is_named(clues.id_name, said.SAMPLE_ID) else None


def rows_are_dated(clues: Clues) -> Orientation | None:
    return IN_ROWS if said.is_named(clues.table.names[0], said.DATE, said.TIME, said.YEAR) else None


def row_names_repeat(clues: Clues) -> Orientation | None:
    return IN_ROWS if clues.ids_repeat else None


def columns_are_named_like_samples(clues: Clues) -> Orientation | None:
    if (clues.ids or clues.is_long) and said.are_samples(clues.columns):
        return _in_columns("orientation_names", examples=clues.columns[:2])
    return None


def values_settle_the_corner(clues: Clues) -> Orientation | None:
    """A heading such as Protein or Compound names the features if the columns are as alike as samples."""
    if not (said.is_named(clues.id_name, said.EITHER_HEADER) and clues.columns_are_alike):
        return None
    is_probe = said.words(clues.id_name).startswith("probe")  # German for sample, so only a long table will do
    is_settled = clues.is_long if is_probe else rise_and_fall_together(clues.cells)
    return _in_columns("orientation_header", name=clues.id_name) if is_settled else None


def many_columns_are_alike(clues: Clues) -> Orientation | None:
    """Each of many named rows has a size of its own. That outweighs a corner such as Sample, which may head the top."""
    columns = clues.columns
    if len(columns) < _MANY_COLUMNS or len(set(clues.ids)) < _MANY_COLUMNS or clues.ids_repeat or are_in_order(columns):
        return None
    are_rows_numbered = len(stems_of(clues.ids)) <= len(clues.ids) / 4
    is_coded = sum(any(map(str.isdecimal, name)) for name in columns) > 0.8 * len(columns)
    return _unsure(columns) if is_coded and not are_rows_numbered and clues.rows_set_the_size else None


def only_rows_differ_in_size(clues: Clues) -> Orientation | None:
    """Features have sizes of their own, and samples share them. But repeated measures of the rows look the same."""
    table, columns = clues.table, clues.columns
    if clues.ids:
        may_be_features = len(stems_of(clues.ids)) > len(clues.ids) / 2 and not are_in_order(columns)
    else:
        may_be_features = table.unnamed.issuperset(columns) and table.n_rows < len(columns)
    if not (may_be_features and clues.rows_set_the_size):
        return None
    if all(any(map(str.isdecimal, name)) for name in columns):
        return _unsure(columns)
    return Orientation("rows", Finding("orientation_unsure_rows", {"examples": columns[:2]}, "problem"))


def replicates_head_a_long_table(clues: Clues) -> Orientation | None:
    """Such as NS_1 to NS_9 and SCO_1 to SCO_9, on one scale, above many rows that each have a name of their own."""
    columns = clues.columns
    if not (clues.is_long and len(columns) >= _MANY_COLUMNS and are_replicates(columns)) or are_in_order(columns):
        return None
    if len(stems_of(clues.ids)) <= len(clues.ids) / 10 or len(stems_of(columns)) > len(columns) / 3:
        return None
    # By their high values, since zeros for what was not detected would hide the scale.
    highs = np.quantile(clues.cells, 0.9, axis=0) if len(clues.cells) else np.zeros(1)
    are_alike = 0 < highs.max() < 1.5 * highs.min() and (clues.cells % 0.5 > 0).mean() > 0.25
    return _unsure(columns) if are_alike else None


EVIDENCE: tuple[Callable[[Clues], Orientation | None], ...] = (
    format_says,
    is_bare_matrix,
    has_one_column,
    has_group_row,
    words_stand_above_only_the_numbers,
    codes_run_along_the_top,
    spectra_run_down,
    rows_have_units,
    rows_are_named_like_features,
    columns_are_named_like_features,
    rows_are_named_like_samples,
    corner_names_features,
    has_group_column,
    columns_are_wavelengths,
    has_row_of_directions,
    has_named_row_of_text,
    rows_are_dated,
    many_columns_are_alike,
    corner_names_samples,
    row_names_repeat,
    columns_are_named_like_samples,
    values_settle_the_corner,
    only_rows_differ_in_size,
    replicates_head_a_long_table,
)


def _in_columns(code: str, **params: object) -> Orientation:
    return Orientation("columns", Finding(code, params))


def _unsure(columns: list[str]) -> Orientation:
    return Orientation("columns", Finding("orientation_unsure", {"examples": columns[:2]}, "problem"))
