"""What kind of data a table holds, and which rows of a table of features are not features."""

import numpy as np

from eigenlens.arrays import Matrix
from eigenlens.data.infer import vocabulary as said
from eigenlens.io.raw_cells.grid import GROUP_NAME
from eigenlens.io.table import Hint, Table

_FEWEST_COUNTED_GENES = 20
# Mutations, genotypes, copy numbers and staining scores are whole numbers under genes' names too, but small ones.
_HIGHEST_CALL = 4
FEWEST_UNNAMED_GENES = 500
_CHECKED_CELLS = 2**17


def is_group_row(table: Table, name: str, row: int) -> bool:
    """A row such as Label or Batch whose cells are words, or a few codes."""
    if not GROUP_NAME.fullmatch(name):
        return False
    codes = table.numbers[row][np.isfinite(table.numbers[row])]
    return not len(codes) or (len(np.unique(codes)) < len(codes) and not (codes % 1).any())


def kind_of_data(table: Table, values: Matrix, features: list[str], feature_id_name: str | None) -> Hint | None:
    """What the format says that the table holds, or else its features' names, their heading and the values."""
    if table.hint in ("counts", "proteins", "pixels", "spectrum") or (table.is_matrix and table.hint is None):
        return table.hint
    heading = said.words(feature_id_name or "")
    if said.are_pixels(features):
        return "pixels"
    if table.hint or _are_genes(heading, features):
        return _kind_of_gene_table(table, values, len(features))
    if said.METABOLITE_HEADER.fullmatch(heading):
        return "metabolites"
    if said.AXIS_HEADER.fullmatch(heading):
        return "spectrum"
    is_long = feature_id_name is not None and len(features) >= FEWEST_UNNAMED_GENES
    if (is_long or heading.startswith(("otu", "asv"))) and look_like_reads(values):
        return "counts"
    return "spectrum" if said.are_wavelengths(features) else None


def _are_genes(heading: str, features: list[str]) -> bool:
    return heading.startswith("probe") or bool(said.GENE_HEADER.fullmatch(heading)) or said.are_genes(features)


def _kind_of_gene_table(table: Table, values: Matrix, n_genes: int) -> Hint | None:
    if n_genes < _FEWEST_COUNTED_GENES or table.format == "geo" or not _are_counts(values):
        return "expression"
    are_calls = isinstance(values, np.ndarray) and np.fmax.reduce(values, None) <= _HIGHEST_CALL
    return None if are_calls else "counts"


def _are_counts(values: Matrix) -> bool:
    cells = values.ravel("K") if isinstance(values, np.ndarray) else values.data
    blocks = (cells[start : start + _CHECKED_CELLS] for start in range(0, len(cells), _CHECKED_CELLS))
    return not any(((block < 0) | (np.floor(block) < block)).any() for block in blocks)


def look_like_reads(values: Matrix) -> bool:
    """Counts with zeros and a long tail, unlike ratings, genotypes and peak areas, which can be whole numbers too."""
    first = values[:10][~np.isnan(values[:10])]
    return bool(first.size and first.min() < 5 and first.max() > 20 * max(np.median(first), 1)) and _are_counts(values)
