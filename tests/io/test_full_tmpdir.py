"""Wherever a streamed run meets a full temporary folder, the error names the way out."""

import errno
import gc
import io
import subprocess
import sys
import tempfile

import numpy as np
import pytest

import eigenlens
from eigenlens import InputError
from eigenlens.io.scratch import ScratchFile, Spool

# More than a sample holds, so that their scores go to a temporary file.
ROWS = np.random.default_rng(0).standard_normal((51_000, 8))

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture
def rows(tmp_path):
    np.save(tmp_path / "rows.npy", ROWS)
    return tmp_path / "rows.npy"


def leave_room(monkeypatch, folder, room):
    """Temporary files take a few bytes at a time, so many in all, and fail once more as they close."""
    left = [room]

    class Cramped(io.FileIO):
        def write(self, data):
            if left[0] <= 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            written = super().write(data[: min(left[0], 1000)])
            left[0] -= written
            return written

        def close(self):
            was_open = not self.closed
            super().close()
            if was_open:
                raise OSError(errno.EDQUOT, "Disk quota exceeded")

    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Cramped(tempfile.mkstemp(dir=folder)[0], "r+"))


@pytest.mark.parametrize("room", [0, 30_000, 60_000])
def test_analyze_project_and_compress_name_tmpdir(rows, tmp_path, monkeypatch, room):
    model = eigenlens.analyze(ROWS)
    for job in eigenlens.analyze, model.project, eigenlens.compress:
        leave_room(monkeypatch, tmp_path, room)
        with pytest.raises(InputError, match=r"No space left on device.*set TMPDIR"):
            job(eigenlens.scan(rows))
    gc.collect()


def test_short_writes_lose_nothing(tmp_path, monkeypatch):
    leave_room(monkeypatch, tmp_path, 10**9)
    cells, values = ScratchFile("Cells"), Spool("Values")
    cells.append(ROWS.T)
    values.append(ROWS)
    values.append("more")
    first, second = values
    assert np.array_equal(first, ROWS)
    assert second == "more"
    assert np.array_equal(cells.mapped(float), ROWS.T.ravel())


def test_a_temporary_folder_that_takes_no_file(rows, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(InputError, match=r"gone.*set TMPDIR"):
        eigenlens.analyze(eigenlens.scan(rows))


def test_the_command_gives_one_error_and_no_traceback(rows, tmp_path):
    resource = pytest.importorskip("resource")
    done = subprocess.run(
        [sys.executable, "-m", "eigenlens", str(rows), "--memory", "100KB"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert (done.returncode, "set TMPDIR" in done.stderr, len(done.stderr.splitlines())) == (2, True, 1)
