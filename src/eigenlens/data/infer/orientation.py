"""Whether the samples are the rows or the columns of a table."""

import re
import string
from collections import Counter
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.roles import Role, feature_id_column
from eigenlens.data.infer.table_kind import FEWEST_UNNAMED_GENES, is_group_row, look_like_reads
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.raw_cells.grid import GROUP_NAME
from eigenlens.io.table import SamplesIn, Table

_FORMAT_NAMES = {"geo": "GEO", "featurecounts": "featureCounts"}
_SAMPLED_ROWS = 2_000
_SAMPLED_COLUMNS = 60
_FEWEST_UNCLEAR_ROWS = 100
_HIGHEST_RATING, _HIGHEST_MARK = 10, 150
_LONGEST_SPECTRUM = 100_000
_GENERIC_FEATURE_NAME = re.compile(r"(x|f|feat|var|variable|dim|pc|q|item|sensor|ch|band)[-_. ]?\d+", re.IGNORECASE)
_SHORT_SAMPLE_NAME = re.compile(r"s[-_.]?\d+", re.IGNORECASE)


class Orientation(NamedTuple):
    samples_in: SamplesIn
    finding: Finding | None = None


def find_orientation(table: Table, chosen: dict[str, Role]) -> Orientation:
    """From the format, then from names. With no sign either way, rows, unless the numbers suggest columns."""
    if table.samples_in:
        return Orientation(table.samples_in, Finding("orientation_format", {"format": _FORMAT_NAMES[table.format]}))
    if table.is_matrix:
        is_silent = table.format != "matrix market"
        return Orientation("rows", None if is_silent else Finding("orientation_assumed"))
    id_name = feature_id_column(table, chosen) or ""
    header = said.words(id_name)
    ids = table.texts[id_name][:: table.n_rows // _SAMPLED_ROWS + 1].tolist() if id_name in table.texts else []
    columns = [name for name in table.slots if name != id_name and chosen.get(name, "measurement") == "measurement"]
    if len(columns) < 2:
        return Orientation("rows")

    groups = [name for name in table.column_facts if GROUP_NAME.fullmatch(name)]
    groups += [name for name in ids[:1] if is_group_row(table, name, 0)]
    if groups:
        return Orientation("columns", Finding("orientation_group_row", {"name": groups[0]}))
    # An id repeats in a long table of one row for each gene and condition, where it is a label.
    is_distinct = len(set(ids)) > len(ids) / 2 or not ids
    if _rows_are_spectral(table, columns):
        return Orientation("columns", Finding("orientation_wavelengths"))
    if is_distinct and (said.are_genes(ids) or said.are_features(ids)):
        return Orientation("columns", Finding("orientation_ids", {"examples": ids[:2]}))
    if said.are_genes(columns) or said.are_features(columns) or said.are_samples(ids):
        return Orientation("rows", Finding("orientation_rows"))
    headers = (said.GENE_HEADER, said.FEATURE_HEADER, said.AXIS_HEADER)
    if is_distinct and any(pattern.fullmatch(header) for pattern in headers):
        return Orientation("columns", Finding("orientation_header", {"name": id_name}))
    # A table with a label beside its numbers, or a series of wavelengths, has its samples in rows.
    has_groups = any(said.CODE.fullmatch(said.words(name)) for name in table.texts if name != id_name)
    if has_groups or said.are_wavelengths(columns[-said.SMALLEST_SERIES :]):
        return Orientation("rows", Finding("orientation_rows"))
    if groups := [name for name in table.column_facts if not name.startswith("line ")]:
        return Orientation("columns", Finding("orientation_group_row", {"name": groups[0]}))
    # MetaboAnalyst writes Sample in the corner whichever way round the table is.
    names_rows = said.SAMPLE_ID.fullmatch(header) and not (
        header in ("sample", "samples") and said.are_samples(columns)
    )
    is_dated = any(pattern.fullmatch(said.words(table.names[0])) for pattern in (said.DATE, said.TIME, said.YEAR))
    if names_rows or is_dated or not is_distinct:
        return Orientation("rows", Finding("orientation_rows"))
    is_long = table.n_rows >= max(_FEWEST_UNCLEAR_ROWS, 3 * len(columns))
    if (ids or is_long) and said.are_samples(columns):
        return Orientation("columns", Finding("orientation_names", {"examples": columns[:2]}))

    cells = _some_complete_rows(table, columns)
    # With no names for its rows, only a table that looks like read counts is in doubt.
    is_counts = table.n_rows >= FEWEST_UNNAMED_GENES and look_like_reads(cells.T)
    if (ids or is_counts) and _share_a_scale(cells) and not _are_marks(cells, columns):
        agree = _rise_and_fall_together(cells)
        may_be_features = said.EITHER_HEADER.fullmatch(header) is not None
        if may_be_features and (is_long if header.startswith("probe") else agree):
            return Orientation("columns", Finding("orientation_header", {"name": id_name}))
        is_years = all(name.isdecimal() and 1800 <= float(name) <= 2100 for name in columns)
        are_features = is_years or all(map(_GENERIC_FEATURE_NAME.fullmatch, columns))
        may_be_samples = agree or may_be_features or all(map(_SHORT_SAMPLE_NAME.fullmatch, columns))
        is_panel = agree and _are_replicates(columns) and len(_stems(ids)) > len(ids) / 2
        if ((is_long and may_be_samples) or is_panel) and not are_features:
            first = f" ({ids[0]}, ...)" if ids else ""
            raise InputError(
                f"{table.source}: it is unclear whether the samples are its {table.n_rows:,} rows{first} "
                f"or its {len(columns):,} columns ({columns[0]}, ...), which are as alike as the samples of an "
                "expression table. Add --samples-in rows or --samples-in columns."
            )
    return Orientation("rows", Finding("orientation_rows"))


def _are_marks(cells: Array, columns: list[str]) -> bool:
    """Exam marks and ratings rise and fall together too, but are small and round."""
    highest = _HIGHEST_RATING if any(name[-1].isdecimal() for name in columns) else _HIGHEST_MARK
    return not ((cells % 0.5).any() or cells.min() < 0 or cells.max() > highest or look_like_reads(cells.T))


def _stems(names: list[str]) -> Counter[str]:
    return Counter(name.rstrip(string.digits) for name in names)


def _are_replicates(columns: list[str]) -> bool:
    """A1, A2, B1, B2: several groups, each numbered through."""
    groups = _stems(columns)
    return len(groups) > 1 and min(groups.values()) > 1


def _rows_are_spectral(table: Table, columns: list[str]) -> bool:
    """The first column runs like wavelengths, and each of the others is a smooth curve over it, all of one shape."""
    first = table.names[0]
    if (
        first in columns
        or not said.SMALLEST_SERIES <= table.n_rows <= _LONGEST_SPECTRUM
        or said.DATE.fullmatch(said.words(first))
    ):
        return False
    if said.TIME.fullmatch(said.words(first)) or not said.are_wavelengths(table.texts_of(first).tolist()):
        return False
    cells = _some_complete_rows(table, columns) / 4
    if not _share_a_scale(cells) or not _rise_and_fall_together(cells):
        return False
    return bool(np.median(np.abs(np.diff(cells, axis=0))) < 0.2 * np.median(np.abs(cells - np.median(cells, axis=0))))


def _some_complete_rows(table: Table, columns: list[str]) -> Array:
    slots = [table.slots[name] for name in columns[:: len(columns) // _SAMPLED_COLUMNS + 1]]
    cells = table.numbers[:: table.n_rows // _SAMPLED_ROWS + 1][:, slots].astype(np.float64)
    return cells[np.isfinite(cells).all(axis=1)]


def _share_a_scale(cells: Array) -> bool:
    if len(cells) < 5 or cells.shape[1] < 3:
        return False
    low, middle, high = np.quantile(cells / 4, [0.1, 0.5, 0.9], axis=0)
    spread = high - low
    return bool(0 < spread.max() / 5 < spread.min() and np.ptp(middle) <= np.median(spread) / 2)


def _rise_and_fall_together(cells: Array) -> bool:
    """Samples in columns agree on which features are high and which are low."""
    ranks = cells.argsort(axis=0).argsort(axis=0)
    return bool(np.median(np.atleast_2d(np.corrcoef(ranks.T))[np.triu_indices(cells.shape[1], 1)]) > 0.7)
