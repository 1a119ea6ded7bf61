"""Public data sets, read with no options, against their documentation and R's reading."""

import numpy as np
import pytest
from reading_cases import load
from shared_data import dataset, reference


@pytest.mark.parametrize(
    ("name", "shape", "id_name", "labels", "hint"),
    [
        ("iris.csv", (150, 4), None, ["Species"], None),
        ("usarrests.csv", (50, 4), "State", [], None),
        ("decathlon.csv", (41, 10), "Athlete", ["Rank", "Points", "Competition"], None),
        ("penguins.csv", (344, 4), None, ["species", "island", "sex", "year"], None),
        ("wine.csv", (178, 13), None, ["cultivar"], None),
        ("hbk.csv", (75, 4), None, [], None),
        ("octane.csv", (39, 226), None, ["octane"], "spectrum"),
        ("gasoline.csv", (60, 401), None, ["octane"], "spectrum"),
        ("bladder_expression.csv.gz", (57, 22283), None, [], "expression"),
        ("orl_faces.npz", (400, 10304), None, ["labels", "shot"], "pixels"),
        ("pbmc3k", (2700, 32738), "barcode", [], "counts"),
    ],
)
def test_shape_roles_and_kind(name, shape, id_name, labels, hint):
    read = load(dataset(name))
    assert (read.values.shape, read.id_name, list(read.labels), read.hint) == (shape, id_name, labels, hint)


@pytest.mark.parametrize(
    "name", ["GSE7765-GPL96_series_matrix.txt", "featurecounts_counts.txt", "ecoli.data", "german_lakes.xlsx"]
)
def test_messy_files_read_as_in_r(name):
    read, expected = load(dataset("messy") / name), reference("messy-files")[name]
    assert read.samples_in == expected["samples_are"]
    in_rows = read.samples_in == "rows"
    values = read.values if in_rows else read.values.T
    rows, columns = (read.sample_ids, read.feature_names)[:: 1 if in_rows else -1]
    assert columns == [" ".join(column.split()) for column in expected["numeric_columns"]]
    assert [rows[0], rows[-1]] == [expected["first_id"] or "1", expected["last_id"] or str(expected["table_rows"])]
    assert (len(values), np.isnan(values).sum()) == (expected["table_rows"], expected["missing_cells"])
    np.testing.assert_allclose(values[0], expected["first_row"], rtol=1e-14)
    np.testing.assert_allclose(np.nansum(values, axis=0), expected["column_sums"], rtol=1e-11)


def test_a_shuffled_sheet_gives_each_array_its_own_batch(tmp_path):
    header, *lines = dataset("bladder_samples.csv").read_text().splitlines()
    (tmp_path / "sheet.csv").write_text("\n".join([header, *np.random.default_rng(0).permutation(lines)]))
    read = load(dataset("bladder_expression.csv.gz"), samples=tmp_path / "sheet.csv")
    assert read.labels["batch"].decoded().tolist() == [line.split(",")[1] for line in lines]
