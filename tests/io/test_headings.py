"""What stands between the top of a file and its numbers."""

import numpy as np
import pytest
from reading_cases import saved

from eigenlens.io.reading import read_table
from eigenlens.options import FileOptions

NUMBERS = np.random.default_rng(0).integers(10, 99, (5, 6)).astype(float)
NAMES = list("abcdef")
GROUPS = ["north"] * 3 + ["south"] * 3


def read(folder, *heading, beside=(), **options):
    """A table with these rows above its numbers, and these cells between each id and its numbers."""
    body = [[f"r{at}", *beside, *row] for at, row in enumerate(NUMBERS.astype(int).tolist())]
    table = read_table(saved(folder, [*heading, *body]), FileOptions(**options))
    np.testing.assert_array_equal(table.numbers[:, -6:], NUMBERS)
    assert all(finding.message("en") != finding.message("zh") for finding in table.findings)
    return table


def facts(table):
    return {name: [cells[column] for column in table.names[-6:]] for name, cells in table.column_facts.items()}


@pytest.mark.parametrize("header", [None, 1])
@pytest.mark.parametrize("names", [NAMES, ["915", "827", "15", "919", "672", "79"]])
@pytest.mark.parametrize("corner", ["", "trait"])
def test_rows_of_words_below_the_header_describe_the_columns(tmp_path, corner, names, header):
    rows = {"Origin": GROUPS, "Gender": list("MMFMMF"), "Study": ["one"] * 6, "Donor": [*"uvwxyy"]}
    heading = [[corner, "organ", *names], *([name, "", *cells] for name, cells in rows.items())]
    table = read(tmp_path, *heading, beside=["stem"], header=header)
    assert (table.names[2:], facts(table)) == (names, rows)


def test_a_row_of_groups_may_have_its_name_in_a_later_column(tmp_path):
    table = read(tmp_path, ["id", "organ", *NAMES], ["", "Origin", *GROUPS], beside=["stem"])
    assert facts(table) == {"Origin": GROUPS}


@pytest.mark.parametrize("name", ["指标属性", "正向/负向", ""])
@pytest.mark.parametrize("directions", ["+ + - + - +", "+ + + + + +", "正向 负向 正向 适度 逆向 正向", "max min " * 3])
def test_a_row_of_directions_is_neither_units_nor_data(tmp_path, name, directions):
    table = read(tmp_path, ["地区", *NAMES], [name, *directions.split()])
    assert (table.names[1:], facts(table)) == (NAMES, {name or "line 2": directions.split()})


@pytest.mark.parametrize(
    "units",
    [
        ["", "", "DESCRIPTION", *["ppm"] * 4, "%", "%"],
        ["", "", "单位", *["亿元"] * 4, "个", "个"],
        ["", "", "", *["mg/kg"] * 6],
    ],
)
def test_units_below_a_header_that_leaves_its_first_cells_empty(tmp_path, units):
    table = read(tmp_path, ["", "", "SAMPLE", *NAMES], units, beside=[7100, "R0"])
    assert (table.names[2:], facts(table)) == (["SAMPLE", *NAMES], {})
    assert [finding.code for finding in table.findings] == ["read_units"]


@pytest.mark.parametrize("cell", ["failed", "n/a", "n.d.", "-"])
def test_a_first_sample_without_readings_is_no_heading(tmp_path, cell):
    table = read_table(saved(tmp_path, f"id,a,b,c\nr0,{cell},{cell},{cell}\nr1,1,2,3\nr2,4,5,7\nr3,1,1,2\nr4,2,2,5\n"))
    assert (table.n_rows, table.column_facts) == (5, {})


@pytest.mark.parametrize("names", [NAMES, ["7", "31", "4", "12", "90", "55"]])
def test_an_otu_table(tmp_path, names):
    assert read(tmp_path, ["# Constructed from biom file"], ["#OTU ID", *names]).names == ["OTU ID", *names]


def test_a_marked_header_above_groups(tmp_path):
    table = read(tmp_path, ["#NAME", *NAMES], ["Origin", *GROUPS])
    assert (table.names[1:], facts(table)) == (NAMES, {"Origin": GROUPS})


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("#SampleID,diet", ["SampleID", "diet"]),
        ("#SampleID,diet\n#q2:types,categorical", ["SampleID", "diet"]),
        ("#SampleID,diet,site\n#The mice of the first study", ["SampleID", "diet", "site"]),
        ("sample-id,diet\n#q2:types,categorical", ["sample-id", "diet"]),
        ("# sample,diet", ["sample", "diet"]),
        ("# by Kim, in May\nsample,diet", ["sample", "diet"]),
        ("#Kim, in May\nsample,diet", ["sample", "diet"]),
        ('"","diet"', ["id", "diet"]),
        ('"","diet","site"', ["id", "diet", "site"]),
        ('"diet","site"', ["id", "diet", "site"]),
        ("Mice, first study\nsample,diet,site", ["sample", "diet", "site"]),
    ],
)
def test_the_header_of_a_table_of_only_text(tmp_path, heading, names):
    body = [",".join([f"s{at}", "ab"[at % 2], "xy"[at // 3]][: len(names)]) for at in range(6)]
    table = read_table(saved(tmp_path, "\n".join([heading, *body])))
    assert (table.names, table.n_rows) == (names, 6)


JOINED = [f"{upper} {lower}" for upper in ("GDP", "Tax") for lower in "abc"]


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        (["region,GDP,,,Tax,,", ",a,b,c,a,b,c"], JOINED),
        ([",GDP,,,Tax,,", "region,a,b,c,a,b,c"], JOINED),
        (["region,GDP,GDP,GDP,Tax,Tax,Tax", "region,a,b,c,a,b,c"], JOINED),
        (["Table 1,,,,,Unit: yuan,", "region,GDP,,,Tax,,", ",a,b,c,a,b,c"], JOINED),
        (["region,Area,GDP,,,Tax,", ",,a,b,c,d,e"], ["Area", "GDP a", "GDP b", "GDP c", "Tax d", "Tax e"]),
        (["region,2019,,2020,,2021,", ",a,b,a,b,a,b"], [f"{y} {n}" for y in (2019, 2020, 2021) for n in "ab"]),
        (["region,a,,b,,c,", ",2019,2020" + ",2019,2020" * 2], [f"{n} {y}" for n in "abc" for y in (2019, 2020)]),
        (
            ["region,A,,,,B,", ",x,,y,,x,", ",p,q,p,q,p,q"],
            ["A x p", "A x q", "A y p", "A y q", "B x p", "B x q"],
        ),
    ],
)
def test_the_rows_of_a_merged_header_join_their_names(tmp_path, heading, names):
    rows = [line.split(",") for line in heading]
    table = read(tmp_path, *rows)
    assert (table.names, table.column_facts) == (["region", *names], {})
    lines = table.findings[-1].params
    assert read(tmp_path, *rows, header=lines["first"]).names == table.names
    assert read(tmp_path, *rows, header=lines["line"]).names[-1].startswith(rows[-1][-1])


@pytest.mark.parametrize("above", [",Size,,,Water,,", "Table 1,,,,,,", "Table 1,Unit: yuan,,,,,", "Table 1,,,May,,,"])
@pytest.mark.parametrize("corner", ["id", ""])
def test_names_that_need_no_others_are_not_joined(tmp_path, above, corner):
    assert read(tmp_path, above.split(","), [corner, *NAMES]).names == ["id", *NAMES]
