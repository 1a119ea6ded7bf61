"""However a run ends, its drafts go: at once if it is asked to end, and with the next run if it is killed."""

import errno
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

import eigenlens
from eigenlens.cli import main
from eigenlens.io.write import drafts as outputs_drafts
from eigenlens.io.write.outputs import output_folder, replacing

needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")
# Each says when it has drafts, and then waits for a line.
PAUSE = "import sys\ndef pause(*_): print('drafts', flush=True); sys.stdin.readline()\n"
IN_PYTHON = """
from eigenlens.io.write.outputs import output_folder
with output_folder('out') as outputs:
    outputs.text('report.html', 'first')
    pause()
"""
COMMAND = """
from eigenlens.cli import main
from eigenlens.io.write import outputs
outputs._flush = pause
raise SystemExit(main(['--example', '-o', 'out']))
"""


@contextmanager
def paused(script, folder, hangups="SIG_DFL", **options):
    start = f"import signal\nif hasattr(signal, 'SIGHUP'): signal.signal(signal.SIGHUP, signal.{hangups})\n"
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    with subprocess.Popen([sys.executable, "-c", start + PAUSE + script], cwd=folder, **options) as process:
        try:
            assert process.stdout.readline().strip() == b"drafts"
            assert drafts_in(folder / "out")
            yield process
        finally:
            process.kill()


def drafts_in(folder):
    return sorted(folder.glob(".eigenlens-draft-*"))


def run_again(folder, inputs=()):
    with output_folder(folder, inputs) as outputs:
        outputs.text("scores.csv", "second")


def left_behind(folder, files, *, days=0):
    draft = folder / ".eigenlens-draft-abcd_123"
    for name, content in files.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_bytes(content)
    for path in draft, *draft.rglob("*"):
        os.utime(path, (time.time() - days * 86_400,) * 2)
    return draft


@needs_posix
@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM"])
def test_a_program_that_is_told_to_end_leaves_nothing_and_dies_of_that_signal(tmp_path, name):
    with paused(IN_PYTHON, tmp_path) as process:
        process.send_signal(getattr(signal, name))
        assert (process.wait(30), process.stderr.read()) == (-getattr(signal, name), b"")
    assert os.listdir(tmp_path) == []


@needs_posix
def test_the_command_leaves_nothing_when_its_terminal_closes(tmp_path):
    screen, terminal = os.openpty()
    with paused(COMMAND, tmp_path, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        os.close(screen)
        process.send_signal(signal.SIGHUP)
        assert process.wait(30) == 1
    assert os.listdir(tmp_path) == []


@needs_posix
@pytest.mark.parametrize("script", [IN_PYTHON, COMMAND], ids=["Python", "command"])
def test_under_nohup_a_run_goes_on(tmp_path, script):
    with paused(script, tmp_path, hangups="SIG_IGN") as process:
        process.send_signal(signal.SIGHUP)
        process.communicate(timeout=30)
        assert process.returncode == 0
    assert (tmp_path / "out" / "report.html").exists()


def test_a_live_runs_draft_stays_however_old_and_a_killed_runs_goes(tmp_path, monkeypatch):
    monkeypatch.setattr(outputs_drafts, "ABANDONED_AFTER_SECONDS", -60)
    with paused(IN_PYTHON, tmp_path) as process:
        run_again(tmp_path / "out")
        [draft] = drafts_in(tmp_path / "out")
        assert (draft / "new" / "report.html").read_text() == "first"
        process.kill()
        process.wait()
    monkeypatch.undo()
    with replacing(tmp_path / "out" / "model.npz") as path:
        path.write_text("third")
    assert sorted(os.listdir(tmp_path / "out")) == ["model.npz", "scores.csv"]


def test_two_runs_in_one_process_keep_each_others_drafts(tmp_path):
    with output_folder(tmp_path) as outputs:
        outputs.text("report.html", "first")
        run_again(tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["report.html", "scores.csv"]


HERE = outputs_drafts._machine()


@pytest.mark.parametrize(
    ("files", "days", "stays"),
    [
        ({"lock": HERE, "new/a.csv": b""}, 0, False),
        ({"lock": HERE, "old/a.csv": b""}, 0, False),  # every file had been moved into place
        ({"lock": HERE, "old/a.csv": b"", "new/b.csv": b""}, 30, True),
        ({"lock": HERE, "new/a.csv": b"", "my notes.txt": b""}, 30, True),
        ({"lock": b"another node\n", "new/a.csv": b""}, 6, True),
        ({"lock": b"another node\n", "new/a.csv": b""}, 8, False),
        ({"new/a.csv": b""}, 0, True),
        ({"new/a.csv": b""}, 8, False),
    ],
)
def test_which_drafts_are_swept(tmp_path, files, days, stays):
    draft = left_behind(tmp_path, files, days=days)
    run_again(tmp_path)
    assert [(draft / name).exists() for name in files] == [stays] * len(files)


@needs_posix
def test_an_input_and_what_a_link_leads_to_are_not_swept(tmp_path):
    draft = left_behind(tmp_path / "kept", {"lock": HERE, "new/a.csv": b""})
    (tmp_path / draft.name).symlink_to(draft)
    run_again(tmp_path)
    run_again(tmp_path / "kept", inputs=[draft / "new" / "a.csv"])
    assert (tmp_path / draft.name / "new" / "a.csv").exists()


@pytest.mark.parametrize("error", [MemoryError("Unable to allocate 298. GiB"), OSError(errno.ENOMEM, "No memory")])
def test_the_command_explains_that_memory_ran_out(tmp_path, monkeypatch, capsys, error):
    def run(*_):
        raise error

    monkeypatch.setattr("eigenlens.analysis.run.run", run)
    assert main([str(eigenlens.example_path()), "-o", str(tmp_path / "out")]) == 1
    said = capsys.readouterr().err
    assert "the memory ran out" in said and str(error) in said and "--memory" in said
