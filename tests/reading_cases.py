"""A small table with known numbers, and ways to save it, for the tests of reading."""

import csv
import io

import numpy as np

from eigenlens.data.dataset import ReadOptions, load_dataset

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


def load(data, **options):
    """The dataset, after checking that each finding has a sentence in both languages."""
    dataset = load_dataset(data, ReadOptions(**options))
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
