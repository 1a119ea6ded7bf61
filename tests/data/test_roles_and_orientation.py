import numpy as np
import pytest
from reading_cases import HEADER, IDS, VALUES, cells, finding, load, saved

from eigenlens import InputError

N = 40
RANDOM = np.random.default_rng(0)
MEASURED = {name: RANDOM.normal(10, 2, N).round(2) for name in "abc"}


def columns_file(folder, columns, header=True):
    return saved(folder, [list(columns)] * header + list(zip(*columns.values(), strict=True)))


def expression(folder, corner, ids, samples, values=None):
    if values is None:
        random = np.random.default_rng(1)
        values = (random.normal(8, 2, (len(ids), 1)) + random.normal(0, 0.3, (len(ids), len(samples)))).round(3)
    return saved(folder, [[corner, *samples], *([name, *row] for name, row in zip(ids, values.tolist(), strict=True))])


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("X", range(1, N + 1), "id"),
        ("PatientID", RANDOM.permutation(N) * 7 + 100, "id"),
        ("编号", RANDOM.permutation(N), "id"),
        ("subject_id", np.arange(N) // 4, "label"),
        ("Year", RANDOM.integers(1990, 2020, N), "label"),
        ("collected", 20210301 + RANDOM.integers(0, 20, N), "label"),
        ("visit", [f"2021-03-{day % 9 + 1:02}" for day in range(N)], "label"),
        ("batch", RANDOM.integers(1, 4, N), "label"),
        ("treatment_group", RANDOM.integers(0, 2, N), "label"),
        ("dose", ["10 mg", "20 mg"] * (N // 2), "label"),
        ("Rank", RANDOM.permutation(N) + 1, "label"),
        ("Total", sum(MEASURED.values()).round(), "label"),
        ("Points", RANDOM.integers(0, 99, N), "measurement"),
        ("total_phenols", (MEASURED["a"] + MEASURED["b"]).round(2), "measurement"),
        ("all_three", sum(MEASURED.values()).round(2), "label"),
        ("age_years", RANDOM.integers(20, 60, N), "measurement"),
        ("visits_per_year", RANDOM.integers(0, 9, N), "measurement"),
        ("cylinders", RANDOM.choice([4, 6, 8], N), "measurement"),
        ("mass_g", RANDOM.integers(1950, 2030, N), "measurement"),
        ("lipid", 50 + RANDOM.permutation(N), "measurement"),
        ("number_of_species", RANDOM.integers(0, 9, N), "measurement"),
        ("lead", ["<0.1"] * (N - 3) + [0.2, 0.4, 1.5], "measurement"),
        ("remarks", [""] * N, "ignored"),
    ],
)
def test_the_role_of_a_column(tmp_path, name, values, role):
    dataset = load(columns_file(tmp_path, {**MEASURED, name: values}))
    assert dataset.roles == {**dict.fromkeys("abc", "measurement"), name: role}
    np.testing.assert_array_equal(dataset.values[:, :3], np.column_stack(list(MEASURED.values())))
    assert role == "measurement" or any(name in found.message() for found in dataset.findings)


def test_a_worked_example_keeps_its_counting_column(tmp_path):
    assert load(columns_file(tmp_path, {"x": range(1, 11), "y": MEASURED["a"][:10]})).feature_names == ["x", "y"]


def test_a_name_is_a_better_id_than_a_row_number(tmp_path):
    dataset = load(columns_file(tmp_path, {"": range(1, N + 1), "town": [f"t{at}" for at in range(N)], **MEASURED}))
    assert (dataset.id_name, dataset.feature_names) == ("town", list("abc"))


def test_long_ids_in_a_file_without_a_header(tmp_path):
    dataset = load(columns_file(tmp_path, {"id": RANDOM.permutation(N) * 977 + 842302, **MEASURED}, header=False))
    assert (dataset.id_name, dataset.feature_names) == ("V1", ["V2", "V3", "V4"])


def test_a_class_code_in_a_file_without_a_header(tmp_path):
    path = columns_file(tmp_path, {**MEASURED, "class": np.arange(N) % 3 + 1}, header=False)
    for options in ({}, {"label": ["V4"]}, {"label": ["4"]}):
        assert load(path, **options).labels["V4"].levels == ("1", "2", "3")
    assert load(path, measure=["V4"]).values.shape == (N, 4)


@pytest.mark.parametrize(("stem", "start", "is_aside"), [("nm", 900, True), ("", 1100, True), ("x", 1, False)])
def test_a_response_beside_a_spectrum_is_supplementary(tmp_path, stem, start, is_aside):
    series = {f"{stem}{start + step}": RANDOM.normal(size=N).round(3) for step in range(30)}
    dataset = load(columns_file(tmp_path, {"fat": MEASURED["a"], **series}))
    quantities = [name for name, label in dataset.labels.items() if not label.is_category]
    assert (quantities, dataset.hint) == ((["fat"], "spectrum") if is_aside else ([], None))
    assert len(dataset.feature_names) == 31 - is_aside


def test_options_set_roles(tmp_path):
    path = columns_file(tmp_path, {"year": 2000 + np.arange(N) % 3, "key": np.arange(N) * 1.5, **MEASURED})
    dataset = load(path, id="key", label=["A"], ignore=["b"], measure=["year"])
    assert (dataset.feature_names, dataset.sample_ids[:2]) == (["year", "c"], ["0", "1.5"])
    np.testing.assert_array_equal(dataset.labels["a"].values, MEASURED["a"])
    assert load(path, ignore=["key, a"]).feature_names == ["b", "c"]
    with pytest.raises(InputError, match=r"no column yaer, which --label names\. Did you mean year"):
        load(path, label=["yaer"])
    with pytest.raises(InputError, match="both --label and --ignore"):
        load(path, label=["a"], ignore=["a"])


def test_levels_that_differ_only_in_typing_are_pointed_out(tmp_path):
    dataset = load(columns_file(tmp_path, {**MEASURED, "sex": ["male", "female"] * (N // 2 - 1) + ["Male", "NA"]}))
    assert finding(dataset, "label_spellings")["names"] == ["male", "Male"]
    assert dataset.labels["sex"].decoded()[-1] is None


ANONYMOUS = [f"r{at}" for at in range(200)]
PLAIN = ["a1", "a2", "b1", "b2"]


@pytest.mark.parametrize(
    ("corner", "ids", "columns", "samples_in"),
    [
        ("", [f"ENSMUSG{at:011}" for at in range(50)], PLAIN, "columns"),
        ("", ["Gapdh", "Actb", "Rpl13", "Cd4", "Xist"], PLAIN, "columns"),
        ("gene_symbol", ANONYMOUS, PLAIN, "columns"),
        ("GeneID", list(range(1000, 1400, 2)), PLAIN, "columns"),
        ("wavelength", list(range(400, 600)), PLAIN, "columns"),
        ("compound", ANONYMOUS[:20], PLAIN, "columns"),
        ("", ANONYMOUS, ["ctrl_1", "ctrl_2", "drug_1", "drug_2"], "columns"),
        ("", ANONYMOUS, [f"SRR10000{at}" for at in range(4)], "columns"),
        ("", ANONYMOUS, ["TP53", "BRCA1", "EGFR", "MYC"], "rows"),
        ("probe", ANONYMOUS, PLAIN, "columns"),
        ("Probe", [f"Probe {at}" for at in range(12)], PLAIN, "rows"),
        ("patient", ANONYMOUS, PLAIN, "rows"),
        ("", [f"sample{at}" for at in range(200)], PLAIN, "rows"),
        ("date", [f"2021-{1 + at // 28:02}-{1 + at % 28:02}" for at in range(200)], PLAIN, "rows"),
        ("country", ANONYMOUS, ["2001", "2002", "2003", "2004"], "rows"),
    ],
)
def test_orientation_from_clear_evidence(tmp_path, corner, ids, columns, samples_in):
    dataset = load(expression(tmp_path, corner, ids, columns))
    names = (list(map(str, ids)), columns)
    assert (dataset.sample_ids, dataset.feature_names) == (names if samples_in == "rows" else names[::-1])
    assert dataset.samples_in == samples_in


def test_spectra_in_columns(tmp_path):
    curves = np.outer(np.sin(np.arange(200) / 30), [1, 1.1, 0.9, 1.2]).round(4)
    dataset = load(expression(tmp_path, "", range(900, 1300, 2), PLAIN, curves))
    assert (dataset.sample_ids, dataset.hint) == (PLAIN, "spectrum")
    assert load(expression(tmp_path, "", range(900, 1300, 2), PLAIN)).samples_in == "rows"


def test_rows_of_types_and_roles_are_no_samples(tmp_path):
    rows = cells()
    types = [["string", "discrete", *["continuous"] * 3], ["meta", "class", "", "", ""]]
    np.testing.assert_array_equal(load(saved(tmp_path, [rows[0], *types, *rows[1:]])).values, VALUES)


def test_columns_lined_up_with_tabs_and_spaces(tmp_path):
    lines = [f"lake{at}" + ("\t  " if at % 3 else "     ") + "\t".join(map(str, row)) for at, row in enumerate(VALUES)]
    np.testing.assert_array_equal(load(saved(tmp_path, "\n".join(lines))).values, VALUES)


def test_rows_of_words_label_the_columns(tmp_path):
    text = "Name,P1,P2,P3,P4\nMuscle loss,yes,yes,no,no\nDiet,a,b,c,a\nAla,1.5,2,3,4\nVal,2,3,1,5\nSer,3,1,1,2\n"
    dataset = load(saved(tmp_path, text))
    assert (dataset.feature_names, list(dataset.labels)) == (["Ala", "Val", "Ser"], ["Muscle loss", "Diet"])


def test_an_unclear_orientation_is_asked_for(tmp_path):
    path = expression(tmp_path, "", ANONYMOUS, PLAIN)
    with pytest.raises(InputError, match="--samples-in rows or --samples-in columns"):
        load(path)
    np.testing.assert_array_equal(load(path, samples_in="rows").values, load(path, samples_in="columns").values.T)


@pytest.mark.parametrize(
    ("corner", "scales"), [("name", 1), ("name", [1, 10, 100, 1000]), ("compound", [1, 10, 100, 1000])]
)
def test_unlike_or_unrelated_columns_are_features(tmp_path, corner, scales):
    values = RANDOM.normal(size=(200, 4)) * scales
    assert load(expression(tmp_path, corner, ANONYMOUS, PLAIN, values)).samples_in == "rows"


def test_a_count_table_with_annotation_and_unassigned_reads(tmp_path):
    counts = RANDOM.poisson(20, (30, 3))
    rows = [[f"ENSG{at:011}", f"G{at}", 1000 + 7 * at, *row] for at, row in enumerate(counts.tolist())]
    path = saved(tmp_path, [["id", "symbol", "length", "x", "y", "z"], *rows, ["__no_feature", "", "", 900, 800, 700]])
    dataset = load(path)
    np.testing.assert_array_equal(dataset.values, counts.T)
    assert (dataset.hint, dataset.display_names[2], dataset.feature_id_name) == ("counts", "G2", "id")
    assert load(path, ignore=["y", rows[0][0]]).values.shape == (2, 29)


SHEET = [
    ["batch", "sample", "age", "kind"],
    [2, "b2", 40, "t"],
    [1, "a1", 31, "c"],
    [2, "a2", 40, "c"],
    [1, "b1", 31, "t"],
]


@pytest.mark.parametrize("samples_in", ["rows", "columns"])
def test_a_sheet_is_joined_by_id_and_gives_the_orientation(tmp_path, samples_in):
    names = (PLAIN, ANONYMOUS) if samples_in == "rows" else (ANONYMOUS, PLAIN)
    dataset = load(
        expression(tmp_path, "", *names), samples=saved(tmp_path, SHEET, "sheet.csv"), label=["batch", "age"]
    )
    assert (dataset.samples_in, dataset.sample_ids, len(dataset.paths)) == (samples_in, PLAIN, 2)
    labels = {name: label.decoded().tolist() for name, label in dataset.labels.items()}
    assert labels == {"batch": ["1", "2", "1", "2"], "age": [31, 40, 31, 40], "kind": ["c", "c", "t", "t"]}
    assert dataset.labels["kind"].levels == ("c", "t")


@pytest.mark.parametrize("sheet", ["a1,c\na2,c\nb2,t\nb1,t\n", "Samples\n\nid;kind\nb1;t\n a1 ;c\na2;c\nb2;t\n"])
def test_a_sheet_as_people_save_it(tmp_path, sheet):
    dataset = load(expression(tmp_path, "", ANONYMOUS, PLAIN), samples=saved(tmp_path, sheet, "sheet.csv"))
    assert [label.decoded().tolist() for label in dataset.labels.values()] == [["c", "c", "t", "t"]]


def test_numeric_ids_join_too(tmp_path):
    data = saved(tmp_path, "id,a,b\n30,1.5,2\n10,2,1\n20,4,4\n")
    dataset = load(data, samples=saved(tmp_path, "id,kind\n10,x\n20,y\n30,z\n", "sheet.csv"))
    assert dataset.labels["kind"].decoded().tolist() == ["z", "x", "y"]


@pytest.mark.parametrize("samples_in", ["rows", "columns"])
@pytest.mark.parametrize("padded", ["data", "sheet"])
@pytest.mark.parametrize("numbers", [(30, 7, 12, 9), (300, 7, 120, 9)])
def test_ids_join_after_a_spreadsheet_dropped_their_zeros(tmp_path, samples_in, padded, numbers):
    ids, in_sheet = ([f"{number:0{3 if padded == file else 1}}" for number in numbers] for file in ("data", "sheet"))
    names = (ids, ANONYMOUS) if samples_in == "rows" else (ANONYMOUS, ids)
    sheet = saved(tmp_path, [["id", "kind"], *reversed(list(zip(in_sheet, "wxyz", strict=True)))], "sheet.csv")
    dataset = load(expression(tmp_path, "id", *names), samples=sheet)
    assert (dataset.sample_ids, dataset.labels["kind"].decoded().tolist()) == (ids, list("wxyz"))
    assert finding(dataset, "sheet_zeros") == {"written": in_sheet[-1], "meant": ids[-1]}


def test_dropped_zeros_are_not_guessed_at(tmp_path):
    data = saved(tmp_path, "id,a,b\n007,1.5,2\n07,2,1\n008,4,4\n009,3,1\n010,5,2\n")
    with pytest.raises(InputError, match=r"1 is not in .*: 7\."):
        load(data, samples=saved(tmp_path, "id,kind\n7,w\n8,x\n9,y\n10,z\n", "sheet.csv"))
    data = saved(tmp_path, "id,a,b\n001,1.5,2\n002,2,1\n003,4,4\n")
    dataset = load(data, samples=saved(tmp_path, "no,id,kind\n1,003,x\n2,001,y\n3,009,z\n", "sheet.csv"))
    assert dataset.labels["kind"].decoded().tolist() == ["y", None, "x"]


def test_what_does_not_match_is_listed(tmp_path):
    data = expression(tmp_path, "", ANONYMOUS, PLAIN)
    dataset = load(data, samples=saved(tmp_path, SHEET[:-1], "sheet.csv"))
    assert finding(dataset, "sheet_unlisted")["names"] == ["b1"]
    assert dataset.labels["kind"].decoded().tolist() == ["c", "c", None, "t"]
    dataset = load(data, samples=saved(tmp_path, [*SHEET, [1, "c1", 20, "c"]], "sheet.csv"))
    assert finding(dataset, "sheet_unused")["names"] == ["c1"]
    with pytest.raises(InputError, match="lists a1 more than once"):
        load(data, samples=saved(tmp_path, [*SHEET, SHEET[2]], "sheet.csv"))
    sheet = saved(tmp_path, SHEET, "sheet.csv")
    with pytest.raises(InputError, match=r"1 is not in .*: b2\. .* has B2\.CEL"):
        load(expression(tmp_path, "", ANONYMOUS, [*PLAIN[:3], "B2.CEL"]), samples=sheet)
    with pytest.raises(InputError, match="no sample id in common"):
        load(expression(tmp_path, "", ANONYMOUS, list("wxyz")), samples=sheet)
    with pytest.raises(InputError, match="never by position"):
        load(np.ones((4, 3)), samples=sheet)


def test_a_models_features_are_found_by_name_in_either_orientation(tmp_path):
    rows = [[row[0], *row[2:]] for row in cells()]
    for content in (rows, list(zip(*rows, strict=True)), rows[:2], list(zip(*rows[:2], strict=True))):
        dataset = load(saved(tmp_path, content), features=["ph", "depth"])
        n = len(dataset.sample_ids)
        assert (dataset.sample_ids, dataset.feature_names) == (IDS[:n], ["ph", "depth"])
        np.testing.assert_array_equal(dataset.values, VALUES[:n, [2, 0]])


def test_a_models_features_outrank_the_new_files_roles(tmp_path):
    dataset = load(saved(tmp_path, "batch,year,a,b\nB7,2007,,n.d.\n"), features=["a", "year", "b"], label=["absent"])
    np.testing.assert_array_equal(dataset.values, [[np.nan, 2007, np.nan]])
    assert dataset.labels["batch"].levels == ("B7",)


def test_missing_features_are_named(tmp_path):
    with pytest.raises(InputError, match=r"lacks 2 of the model's 3 features: Depth, salt\. It has depth"):
        load(saved(tmp_path, cells()), features=["Depth", "ph", "salt"])


def test_without_names_the_features_are_matched_by_position(tmp_path):
    np.testing.assert_array_equal(load(VALUES, features=HEADER[2:]).values, VALUES)
    np.testing.assert_array_equal(load(saved(tmp_path, cells()), features=["V1", "V2", "V3"]).values, VALUES)
    np.testing.assert_array_equal(load(saved(tmp_path, cells()[1:]), features=["V3", "V4", "V5"]).values, VALUES)
    np.testing.assert_array_equal(load(saved(tmp_path, cells()[1:]), features=["V1", "V2", "V3"]).values, VALUES)
    np.testing.assert_array_equal(load(VALUES.T, features=["V1", "V2", "V3"], samples_in="columns").values, VALUES)
    np.testing.assert_array_equal(load(VALUES, features=["V1", "V3"]).values, VALUES[:, [0, 2]])
    with pytest.raises(InputError, match="has 2 measurements and the model has 3"):
        load(VALUES[:, :2], features=HEADER[2:])


def test_a_failed_sample_and_an_unlisted_one_are_both_reported(tmp_path):
    sheet = saved(tmp_path, [*SHEET[:-1], [1, "failed", 20, "c"]], "sheet.csv")
    dataset = load(expression(tmp_path, "", ANONYMOUS, PLAIN), samples=sheet)
    assert finding(dataset, "sheet_unlisted")["names"] == ["b1"]
    assert finding(dataset, "sheet_unused")["names"] == ["failed"]
    assert dataset.labels["kind"].decoded().tolist() == ["c", "c", None, "t"]


@pytest.mark.parametrize("index", [RANDOM.permutation(1000)[:N], np.linspace(0.5, 90, N)])
def test_a_numeric_pandas_index_is_not_a_measurement(index):
    pd = pytest.importorskip("pandas")
    dataset = load(pd.DataFrame(MEASURED, pd.Index(index, name="tag")))
    assert (dataset.id_name, dataset.feature_names) == ("tag", list(MEASURED))


@pytest.mark.parametrize("dtype", [object, str, bool])
def test_a_frame_of_small_numbers_is_read_however_it_holds_them(dtype):
    pd = pytest.importorskip("pandas")
    answers = np.random.default_rng(0).integers(0, 2, (N, 3))
    np.testing.assert_array_equal(load(pd.DataFrame(answers, columns=list("abc")).astype(dtype)).values, answers)


@pytest.mark.parametrize(
    "columns",
    [
        {"hours": np.arange(1, N + 1)},
        {"I like my class": np.arange(N) % 5},
        {"Income per year": 1500 + 7 * np.arange(N)},
        {"x": np.arange(N) % 4, "y": np.arange(N) % 3},
        {"NO": np.arange(N) % 17, "NO2": np.arange(N) % 13},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_measurements_that_resemble_labels_stay(tmp_path, columns):
    assert load(columns_file(tmp_path, columns | MEASURED)).feature_names == [*columns, *MEASURED]


@pytest.mark.parametrize("name", ["Respondent", "患者ID", "住院号", "SEQN", "pid"])
def test_more_names_for_an_id(tmp_path, name):
    assert load(columns_file(tmp_path, {name: 7 * np.arange(N, 0, -1)} | MEASURED)).id_name == name


@pytest.mark.parametrize(("names", "top"), [(["语文", "数学", "英语", "物理"], 100), (["JS1", "JS2", "OC1", "OC2"], 7)])
def test_marks_and_ratings_that_agree_are_not_taken_for_genes(tmp_path, names, top):
    random = np.random.default_rng(0)
    marks = (top * (random.uniform(0.2, 0.9, (200, 1)) + random.normal(0, 0.02, (200, 4)))).round()
    assert load(expression(tmp_path, "", [f"R{row}" for row in range(200)], names, marks)).feature_names == names


def test_features_in_rows_with_no_telling_names_are_never_taken_for_samples(tmp_path):
    random, samples = np.random.default_rng(0), ["A1", "A2", "B1", "B2"]
    compounds = [f"{letter}ine" for letter in "abcdefghijklmnopqrst"]
    with pytest.raises(InputError, match="--samples-in"):
        load(expression(tmp_path, "Name", compounds, samples))
    reads = random.poisson(np.exp(random.normal(3, 2, (600, 1))), (600, 4))
    with pytest.raises(InputError, match="--samples-in"):
        load(expression(tmp_path, "", random.permutation(99_999)[:600].tolist(), samples, reads))


def test_a_qualtrics_export_is_named_by_its_first_line(tmp_path):
    header = ["ResponseId", "Q1", "Q2"]
    above = [header, ["Response ID", "I like it", "It is good"], [f'{{"ImportId":"{name}"}}' for name in header]]
    dataset = load(saved(tmp_path, [*above, ["R_a", 1, 5], ["R_b", 2, 3], ["R_c", 4, 4]]))
    assert (dataset.feature_names, dataset.values.tolist()) == (["Q1", "Q2"], [[1, 5], [2, 3], [4, 4]])
