"""A workbook's rows give the table that their text would."""

import datetime

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenlens import InputError
from eigenlens.io.raw_cells.grid import Row
from eigenlens.io.raw_cells.layout import find_layout
from eigenlens.io.raw_cells.stored import StoredCells, StoredRow
from eigenlens.options import FileOptions

HEADER = ["name", "ash", "fat", "salt"]
NUMBERS = st.integers(-5, 2000) | st.floats(-1e20, 1e20)
ODD = st.sampled_from(
    ["", " ", "NA", "<0.1", "1,5", "1,234", "#", "oak", "007", True, False, datetime.date(2020, 1, 2)]
)
CELLS = st.one_of(NUMBERS, NUMBERS, NUMBERS, ODD)
ROWS = st.lists(CELLS, min_size=4, max_size=4) | st.sampled_from([HEADER, [""] * 4, ["a", 1.5, "", 0.0]])


def outcome(rows):
    try:
        layout, data = find_layout(rows, "sheet", FileOptions(), delimiter=None, is_whole=True)
        table = layout.convert(data, is_last=True)
    except InputError as error:
        return str(error)
    texts = {name: cells.tolist() for name, cells in table.texts.items()}
    return table.names, table.numbers, texts, table.odd_cells, repr(table.findings), repr(layout.findings)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(ROWS, min_size=3, max_size=12))
def test_stored_rows_read_as_their_text(cells):
    stored = [StoredRow(line, StoredCells(row)) for line, row in enumerate([HEADER, *cells], 1)]
    np.testing.assert_equal(outcome(stored), outcome([Row(row.line, list(row.cells)) for row in stored]))
