import numpy as np
from scipy import sparse

from eigenlens.findings import Finding
from eigenlens.io.table import OddCell, Table, concatenate, text_array

VALUES = np.arange(12).reshape(6, 2) / 10


def part(numbers, **fields):
    return Table("t", ["a", "b"], numbers, **fields)


def test_taking_rows_and_joining_them_keeps_each_cell_with_its_row():
    facts = Table("t", ["site"], np.empty((6, 0)), {"site": text_array("uvwxyz")})
    table = part(
        VALUES, odd_cells=[OddCell(4, "b", 9, "<1")], row_facts=facts, findings=(Finding("read_decimal_comma"),)
    )
    joined = concatenate(table.take_rows(np.array(rows)) for rows in ([5, 0], [1, 4, 2]))
    np.testing.assert_array_equal(joined.numbers, VALUES[[5, 0, 1, 4, 2]])
    assert joined.odd_cells == [OddCell(3, "b", 9, "<1")]
    assert (joined.row_facts.texts["site"].tolist(), joined.findings) == (list("zuvyw"), table.findings)


def test_a_join_does_not_round_double_precision_after_single():
    joined = concatenate([part(VALUES[:2].astype(np.float32)), part(VALUES[2:])])
    np.testing.assert_array_equal(joined.numbers[2:], VALUES[2:])


def test_a_join_with_a_sparse_part_is_sparse_and_in_order():
    joined = concatenate([part(VALUES[:2]), part(sparse.csr_array(VALUES[2:3])), part(VALUES[3:])])
    np.testing.assert_array_equal(joined.numbers.toarray(), VALUES)
