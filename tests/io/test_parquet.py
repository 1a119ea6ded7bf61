"""Parquet's stored indexes and odd types, and folders of it."""

import json
import uuid

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reading_cases import finding, load

import eigenlens
from eigenlens import InputError
from eigenlens.io.opening import open_file
from eigenlens.io.reading import read_table
from eigenlens.options import FileOptions

pd = pytest.importorskip("pandas")
FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(24, 3)), columns=list("abc"))


def written(path, frame=FRAME, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.to_parquet(path, **options)
    return path


@pytest.mark.parametrize(
    ("index", "name", "last"),
    [
        (pd.RangeIndex(1001, 1025, name="patient"), "patient", "1024"),
        (pd.RangeIndex(24, name="patient"), "patient", "23"),
        (pd.RangeIndex(48, 0, -2), "id", "2"),
        (pd.Index(np.arange(24) / 2, name="depth"), "depth", "11.5"),
        (pd.Index(np.arange(24) ** 2), "id", "529"),
        (pd.date_range("2020-01-01", periods=24, name="day"), "day", "2020-01-24"),
        (pd.MultiIndex.from_product([["n", "s"], range(2001, 2013)], names=["site", "year"]), "site year", "s 2012"),
        (pd.MultiIndex.from_product([["n", "s"], range(12)]), "id", "s 11"),
    ],
)
def test_a_stored_index_names_the_rows(tmp_path, index, name, last):
    path = written(tmp_path / "x.parquet", FRAME.set_axis(index), row_group_size=10)
    streamed = list(open_file(path, FileOptions()).batches(300))[-1]
    for table in (read_table(path), streamed, read_table(pq.read_table(path))):
        assert (table.index_name, table.texts[name][-1], list(table.slots)) == (name, last, list("abc"))
    assert eigenlens.scan(path).names == list("abc")


def test_a_plain_or_outdated_count_of_the_rows_is_no_column(tmp_path):
    pq.write_table(pa.Table.from_pandas(FRAME[3:]).slice(5), tmp_path / "cut.parquet")
    for path in (written(tmp_path / "x.parquet"), tmp_path / "cut.parquet"):
        assert read_table(path).names == list("abc")


def test_parts_cut_from_one_frame_have_the_same_columns(tmp_path):
    written(tmp_path / "0.parquet", FRAME[:10]), written(tmp_path / "1.parquet", FRAME[10:])
    np.testing.assert_array_equal(load(tmp_path).values, FRAME)


def test_columns_of_other_types_are_left_out(tmp_path):
    others = {
        "key": pa.array([uuid.UUID(int=at).bytes for at in range(24)], pa.uuid()),
        "record": pa.array(["{}"] * 24, pa.json_()),
        "tags": [["x"]] * 24,
        "wait": pa.array(range(24), pa.duration("s")),
    }
    pq.write_table(pa.table({**FRAME, **others}), tmp_path / "x.parquet")
    dataset = load(tmp_path / "x.parquet", ignore=["wait"])
    np.testing.assert_array_equal(dataset.values, FRAME)
    assert finding(dataset, "read_unusable_columns")["names"] == ["key (arrow.uuid)", "record (arrow.json)"]
    assert eigenlens.scan(tmp_path / "x.parquet").names == list("abc")


def test_partition_keys_are_text_held_and_streamed(tmp_path):
    doses, sites = [0.5, 1.5, 2.5] * 8, ["far/north"] * 12 + ["south", None] * 6
    table = pa.table({**FRAME, "dose": doses, "site": sites})
    pq.write_to_dataset(table, tmp_path / "all", partition_cols=["site", "dose"])
    (tmp_path / "all" / "site=south" / "._part.parquet").write_bytes(b"\0\5\x16\7")
    held = read_table(tmp_path / "all")
    order = np.argsort(held.numbers[:, 0])[np.argsort(np.argsort(FRAME.a))]
    assert held.texts["site"][order].tolist() == [site or "" for site in sites]
    assert held.texts["dose"][order].tolist() == list(map(str, doses))
    for data in (tmp_path / "all", str(tmp_path / "all/*/*/*.parquet")):
        summary = eigenlens.analyze(data, memory="1KB").to_dict()
        assert (summary["n_samples"], summary["features"], list(summary["labels"])) == (24, [*"abc"], ["site", "dose"])
    assert eigenlens.scan(sorted((tmp_path / "all").rglob("*.parquet"))).names == list("abc")


def delta(folder, *commits):
    written(folder / "old.parquet"), written(folder / "new one.parquet", FRAME[:18])
    (folder / "_delta_log").mkdir()
    for version, actions in enumerate(commits):
        if actions:
            (folder / "_delta_log" / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))
    return folder


FIRST = [{"protocol": {"minReaderVersion": 1}}, {"add": {"path": "old.parquet"}}]
SECOND = [{"add": {"path": "new%20one.parquet"}}, {"remove": {"path": "old.parquet"}}]


def test_a_delta_table_has_only_its_present_rows(tmp_path):
    np.testing.assert_array_equal(load(delta(tmp_path, FIRST, SECOND)).values, FRAME[:18])
    assert eigenlens.scan(tmp_path).shape == eigenlens.scan(tmp_path / "*.parquet").shape == (18, 3)


@pytest.mark.parametrize(
    ("commits", "cause"),
    [
        ([[], SECOND], "no longer goes back"),
        ([[{"add": {"path": "old.parquet", "deletionVector": {"cardinality": 2}}}]], "deletion vectors"),
        ([FIRST, [{"metaData": {"configuration": {"delta.columnMapping.mode": "name"}}}]], "column mapping"),
        ([FIRST, [{"protocol": {"readerFeatures": ["typeWidening"]}}]], "typeWidening"),
        ([FIRST, [{"add": {"path": "../other.parquet"}}]], "outside its folder"),
        ([FIRST, [{"add": {"path": "lost.parquet"}}]], "lost.parquet"),
        ([FIRST, [{"add": 3}]], "damaged"),
    ],
)
def test_a_delta_table_that_cannot_be_read_right_is_refused(tmp_path, commits, cause):
    with pytest.raises(InputError, match=f"Delta table.*{cause}"):
        eigenlens.analyze(delta(tmp_path, *commits))


@pytest.mark.parametrize(("mark", "name"), [("metadata/v1.metadata.json", "Iceberg"), (".hoodie/1.commit", "Hudi")])
def test_other_tables_with_a_history_are_refused_by_name(tmp_path, mark, name):
    written(tmp_path / "data" / "site=north" / "0.parquet")
    (tmp_path / mark).parent.mkdir()
    (tmp_path / mark).touch()
    for data in (tmp_path, tmp_path / "data"):
        with pytest.raises(InputError, match=f"Apache {name} table"):
            eigenlens.analyze(data)
