"""Which way round a table is."""

import numpy as np

from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.orientation.clues import Clues, are_replicates, are_years, rise_and_fall_together, stems_of
from eigenlens.data.infer.orientation.evidence import EVIDENCE, IN_ROWS, Orientation
from eigenlens.data.infer.roles import Role
from eigenlens.errors import InputError
from eigenlens.io.table import Table


@np.errstate(all="ignore")  # a cell too large to analyse is refused later, by its place
def find_orientation(table: Table, chosen: dict[str, Role]) -> Orientation:
    """What the first evidence that speaks says. With none, rows, unless the values leave so much doubt as to ask."""
    clues = Clues(table, chosen)
    for evidence in EVIDENCE:
        if orientation := evidence(clues):
            return orientation
    if _columns_may_be_samples(clues):
        first = f" ({clues.ids[0]}, ...)" if clues.ids else ""
        raise InputError(
            f"{table.source}: it is unclear whether the samples are its {table.n_rows:,} rows{first} "
            f"or its {len(clues.columns):,} columns ({clues.columns[0]}, ...), which are as alike as the samples of an "
            "expression table. Add --samples-in rows or --samples-in columns."
        )
    return IN_ROWS


def _columns_may_be_samples(clues: Clues) -> bool:
    columns = clues.columns
    if not clues.columns_are_alike or are_years(columns) or all(map(said.GENERIC_FEATURE.fullmatch, columns)):
        return False
    if rise_and_fall_together(clues.cells):
        return clues.is_long or (are_replicates(columns) and len(stems_of(clues.ids)) > len(clues.ids) / 2)
    is_hinted = said.is_named(clues.id_name, said.EITHER_HEADER) or all(map(said.SHORT_SAMPLE.fullmatch, columns))
    return clues.is_long and is_hinted
