import numpy as np
import pytest
from format_samples import as_arff
from reading_cases import assert_is_the_table, cells, finding, load, saved
from scipy.io import arff

from eigenlens import InputError, analyze
from eigenlens.io.reading import read_table

PLAIN = as_arff(cells(float))
HEAD = "@relation r\n@attribute a numeric\n@attribute b numeric\n@attribute class {no,yes}\n@data\n"


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.replace("@attribute", "@ATTRIBUTE\t").replace("numeric", "REAL [0, 9] % its range"),
        "% A long description, in Zürich's words\n" * 400 + PLAIN,
        PLAIN.replace("\n", "\r\n\r\n").encode("utf-16"),
        PLAIN.replace(",", " , ").encode("utf-8-sig"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace("'\n", "',\n").replace("'", '"'),
        PLAIN.replace("region string", "region{north,\n south}"),
    ],
    ids=range(8),
)
def test_ways_of_writing_it(tmp_path, content):
    assert_is_the_table(load(saved(tmp_path, content)))


def test_it_agrees_with_scipy(tmp_path):
    path = saved(tmp_path, HEAD + "1.5,?,yes\n-2e3,4,no\n% a comment\n.5,6,?\n")
    table, (expected, _) = read_table(path), arff.loadarff(path)
    np.testing.assert_array_equal(table.numbers.T, [expected["a"], expected["b"]])
    assert (table.texts["class"].tolist(), table.odd_cells) == (["yes", "no", ""], [])


def test_quotes_hold_commas_spaces_and_percent_signs(tmp_path):
    text = (
        "@relation r\n@attribute 'fat, in %' real\n@attribute \"who\" string\n@data\n1,'O\\'Neil, 5%' % note\n2,'?'\n"
    )
    table = read_table(saved(tmp_path, text))
    assert (table.names, table.texts["who"].tolist()) == (["fat, in %", "who"], ["O'Neil, 5%", "?"])


def test_sparse_rows_stay_sparse_and_omit_the_first_level(tmp_path):
    dataset = load(saved(tmp_path, HEAD + "{0 1.5, 2 yes}\n{1 4}\n{}\n{1 2,0 3}\n"))
    assert dataset.values.toarray().tolist() == [[1.5, 0], [0, 4], [0, 0], [3, 2]]
    assert (dataset.feature_names, dataset.labels["class"].decoded().tolist()) == (["a", "b"], ["yes", *["no"] * 3])


def test_a_gap_in_a_sparse_row_is_a_missing_cell(tmp_path):
    rows = "".join(f"{{0 {row}, 1 {row % 7}}}\n" for row in range(20))
    assert analyze(saved(tmp_path, HEAD + rows + "{0 ?, 1 3}\n")).to_dict()["missing_cells"] == 1


def test_numbered_levels_are_categories_unless_they_are_all_the_data(tmp_path):
    beside_numbers = HEAD.replace("no,yes", "1,2") + "1,2,1\n3,4,2\n"
    assert read_table(saved(tmp_path, beside_numbers)).categories == {"class"}
    table = read_table(saved(tmp_path, beside_numbers.replace("numeric", "{1,2,3,4}")))
    assert (table.categories, table.numbers.tolist()) == ({"class"}, [[1, 2, 1], [3, 4, 2]])


def test_weights_and_words_among_numbers_are_reported(tmp_path):
    table = read_table(saved(tmp_path, HEAD + "1,2,no,{5}\n3,oops,yes\n4,5,no\n"))
    assert finding(table, "read_weights_ignored") == {}
    assert [tuple(cell) for cell in table.odd_cells] == [(1, "b", 7, "oops")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEAD, "no rows"),
        (HEAD[:-6], "no @data line"),
        (HEAD + "1,2,no\n1,2\n", "line 7: the row has 2 values for 3"),
        (HEAD + "{3 1}\n", "line 6: .* from 0 to 2"),
        (HEAD + "{0 1}\n{0 1, 1", "line 7: .* braces"),
        (HEAD.replace("b numeric", "b relational"), "line 3: b holds a table"),
        (HEAD.replace("b numeric", "b c numeric"), "line 3: .* no known type"),
        (HEAD.replace("@data\n", "1,2,no\n"), "line 5: .* needs @attribute"),
    ],
    ids=range(8),
)
def test_a_fault_is_placed(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(tmp_path, content))
