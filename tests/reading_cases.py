"""A small table with known numbers, and ways to save it, for the tests of reading."""

import csv
import io
from types import SimpleNamespace

import numpy as np

from eigenlens.data.held import read_rows
from eigenlens.data.interpretation import Needs
from eigenlens.options import Reading

HEADER = ["lake", "region", "depth", "area", "ph"]
IDS = ["Alder", "Birch", "Cedar", "Dune Pond", "Elm", "Fir", "Gorse", "Hazel"]
REGIONS = ["north", "south"] * 4
VALUES = np.array(
    [
        [12.5, 1250.5, 7.1],
        [3.25, 980, 6.8],
        [40, 15300, 8.2],
        [7.75, 2100, -0.5],
        [19, 450.25, 7.9],
        [5.5, 1234567, 6.1],
        [28.125, 3300, 7],
        [9, 720, 7.4],
    ]
)


def cells(spell=lambda value: f"{value:.10g}"):
    return [HEADER, *([name, region, *map(spell, row)] for name, region, row in zip(IDS, REGIONS, VALUES, strict=True))]


def as_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def saved(folder, content, name="table.csv"):
    """`content` is bytes, text, or rows of cells."""
    content = as_text(content) if isinstance(content, list) else content
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def load(data, features=None, **options):
    """The samples with their schema and findings, after checking that each finding has a sentence in both languages."""
    rows = read_rows(data, Reading(**options), Needs(features))
    dataset = SimpleNamespace(**vars(rows.sample), **vars(rows.sample.schema), findings=rows.findings)
    for finding in dataset.findings:
        assert finding.message("en") != finding.message("zh")
    return dataset


def finding(dataset, code):
    (found,) = [finding for finding in dataset.findings if finding.code == code]
    return found.params


def assert_is_the_table(dataset):
    np.testing.assert_array_equal(dataset.values, VALUES)
    assert dataset.sample_ids == IDS
    assert dataset.feature_names == HEADER[2:]
    assert dataset.labels["region"].decoded().tolist() == REGIONS
