"""Picking rows out of the batches of a table, and joining them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.io.table import Table


def take_rows(table: Table, rows: Array) -> Table:
    """The rows at these positions."""
    place = {row: at for at, row in enumerate(rows.tolist())} if table.odd_cells else {}
    return replace(
        table,
        numbers=table.numbers[rows],
        texts={name: cells[rows] for name, cells in table.texts.items()},
        integers={name: cells[rows] for name, cells in table.integers.items()},
        odd_cells=[cell._replace(row=place[cell.row]) for cell in table.odd_cells if cell.row in place],
        row_facts=table.row_facts and take_rows(table.row_facts, rows),
        owns_numbers=True,
    )


def join_rows(tables: Sequence[Table]) -> Table:
    first, parts = tables[0], [table.numbers for table in tables]
    if all(isinstance(part, np.ndarray) for part in parts):
        numbers = np.concatenate(parts)
    else:
        from scipy.sparse import csr_array, vstack

        numbers = vstack([csr_array(part) for part in parts], "csr")
    starts = np.cumsum([0, *(table.n_rows for table in tables)]).tolist()
    odd_cells = [
        cell._replace(row=cell.row + start)
        for table, start in zip(tables, starts, strict=False)
        for cell in table.odd_cells
    ]
    facts = [table.row_facts for table in tables if table.row_facts]
    alike = len(facts) == len(tables) and all(
        (own.names, own.slots) == (facts[0].names, facts[0].slots) for own in facts
    )
    return replace(
        first,
        numbers=numbers,
        texts={name: np.concatenate([table.texts[name] for table in tables]) for name in first.texts},
        integers={name: np.concatenate([table.numbers_of(name) for table in tables]) for name in first.integers},
        odd_cells=odd_cells,
        row_facts=join_rows(facts) if alike else None,
        owns_numbers=True,
    )
