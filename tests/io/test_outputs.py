import csv
import errno
import os
import signal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenlens import InputError
from eigenlens.io.write.csv import write_csv
from eigenlens.io.write.outputs import checksum, output_folder, replacing
from eigenlens.report.result import check_folder


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in folder.rglob("*")}


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.fixture
def earlier(tmp_path):
    with output_folder(tmp_path / "out") as outputs:
        outputs.text("a.txt", "old a")
        outputs.text("b.txt", "old b")
    return tmp_path / "out"


@pytest.mark.parametrize(
    ("failure", "seen"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)]
)
def test_a_failure_while_writing_leaves_the_earlier_files_whole(earlier, failure, seen):
    with pytest.raises(seen), output_folder(earlier) as outputs:
        outputs.text("a.txt", "new a")
        raise failure
    assert contents(earlier) == {"a.txt": "old a", "b.txt": "old b"}


@pytest.mark.parametrize("failing", range(4))
def test_a_failure_while_renaming_is_undone(earlier, monkeypatch, failing):
    real, calls = os.replace, iter(range(100))

    def replace(source, target):
        if next(calls) == failing:
            raise PermissionError(errno.EACCES, "In use")
        real(source, target)

    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(InputError, match="In use"), output_folder(earlier) as outputs:
        outputs.text("a.txt", "new a")
        outputs.text("b.txt", "new b")
    assert contents(earlier) == {"a.txt": "old a", "b.txt": "old b"}


def test_ctrl_c_while_renaming_waits_for_the_whole_set(earlier, monkeypatch):
    real = os.replace
    monkeypatch.setattr(os, "replace", lambda *paths: (real(*paths), signal.raise_signal(signal.SIGINT)))
    with pytest.raises(KeyboardInterrupt), output_folder(earlier) as outputs:
        outputs.text("a.txt", "new a")
        outputs.text("b.txt", "new b")
    assert contents(earlier) == {"a.txt": "new a", "b.txt": "new b"}


def test_a_failed_or_checked_run_leaves_no_new_folder(tmp_path):
    with pytest.raises(InputError), output_folder(tmp_path / "a" / "b"):
        raise InputError("bad data")
    check_folder(tmp_path / "c" / "d", [], ["x.csv"])
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("link", [os.link, *[os.symlink] * (os.name == "posix")])  # Windows keeps those for admins
def test_an_input_is_not_overwritten_under_another_name(earlier, tmp_path, link):
    link(earlier / "a.txt", tmp_path / "link.txt")
    with pytest.raises(InputError, match="is an input"):
        check_folder(earlier, [tmp_path / "link.txt"], ["a.txt"])
    with pytest.raises(InputError, match="is an input"), replacing(tmp_path / "link.txt", [earlier / "a.txt"]):
        pass
    assert (earlier / "a.txt").read_text() == "old a"


@pytest.mark.parametrize("place", ["a.txt", "a.txt/inside"])
def test_a_file_cannot_serve_as_the_folder(earlier, place):
    with pytest.raises(InputError, match=r"a\.txt"):
        check_folder(earlier / place, [], [])


def test_only_unchanged_files_inside_the_folder_are_retired(earlier, tmp_path):
    (tmp_path / "outside.txt").write_text("mine")
    (earlier / "c.txt").write_text("an input")
    sums = {name: checksum(earlier / name) for name in ("a.txt", "b.txt", "c.txt", "../outside.txt")}
    (earlier / "b.txt").write_text("edited")
    with output_folder(earlier, [earlier / "c.txt"]) as outputs:
        outputs.retire(sums)
    assert contents(earlier) == {"b.txt": "edited", "c.txt": "an input"}
    assert (tmp_path / "outside.txt").exists()


def test_formulas_stay_text_and_signed_numbers_stay_as_they_are(tmp_path):
    write_csv(tmp_path / "t.csv", [{"=h": ["=1+1", "+A1", "-2+3", "@x", "\t=1", "-1.5", "-", "a=b"]}])
    cells = [row[0] for row in rows_of(tmp_path / "t.csv")]
    assert cells == ["'=h", "'=1+1", "'+A1", "'-2+3", "'@x", "'\t=1", "-1.5", "-", "a=b"]


def test_only_a_file_that_needs_it_has_the_mark_that_excel_reads(tmp_path):
    path = tmp_path / "t.csv"
    write_csv(path, [{"id": ["a"], "x": np.array([np.nan])}])
    assert path.read_bytes() == b'id,x\n"a",\n'
    many = [f"sample {i}" for i in range(200_000)]
    write_csv(path, [{"id": many}, {"id": ["样本"]}, {"id": ["z"]}])
    assert path.read_bytes().startswith(b"\xef\xbb\xbfid\n")
    assert [row[0] for row in rows_of(path)] == ["id", *many, "样本", "z"]


names = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1).filter(
    lambda name: name[0] not in "=+-@\t\r\ufeff"
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(names, st.lists(st.tuples(names, st.floats(allow_nan=False)), min_size=1, max_size=8))
def test_names_and_numbers_read_back_exactly(tmp_path_factory, header, rows):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    write_csv(path, [{header: [name for name, _ in rows], header + "2": np.array([value for _, value in rows])}])
    first, *others = rows_of(path)
    assert first == [header, header + "2"]
    assert [(name, float(value)) for name, value in others] == rows
