"""What Windows, macOS and network drives do otherwise, simulated on any system."""

import errno
import locale
import os
import stat
import subprocess
import sys

import pytest

import eigenlens
from eigenlens import InputError, language
from eigenlens.io.write.outputs import output_folder
from eigenlens.report.bundle import LICENCES, make_bundle
from eigenlens.threads import hold


def test_a_drive_that_numbers_every_file_0(tmp_path, monkeypatch):
    real = os.stat

    def unnumbered(*arguments, **keywords):
        status = real(*arguments, **keywords)
        return os.stat_result((status.st_mode, 0, *status[2:]))

    for name in "data.csv", "report.html":
        (tmp_path / name).write_text("old")
    monkeypatch.setattr(os, "stat", unnumbered)
    with output_folder(tmp_path, [tmp_path / "data.csv"]) as outputs:
        outputs.text("report.html", "new")
        with pytest.raises(InputError, match="is an input"):
            outputs.text("data.csv", "new")
    assert (tmp_path / "report.html").read_text() == "new"


def test_drafts_have_the_rights_of_any_new_folder(tmp_path):
    (tmp_path / "plain").mkdir()
    with output_folder(tmp_path) as outputs:
        drafts = outputs.path("a.txt").parents[1]
        assert stat.S_IMODE(drafts.stat().st_mode) == stat.S_IMODE((tmp_path / "plain").stat().st_mode)
        outputs.text("a.txt", "a")


def test_a_file_that_is_open_in_excel(tmp_path, monkeypatch):
    real = os.replace

    def replace(source, target):
        if source == tmp_path / "b.csv":
            error = PermissionError(errno.EACCES, "In use", str(source))
            error.winerror = 32
            raise error
        real(source, target)

    for name in "a.csv", "b.csv":
        (tmp_path / name).write_text("old")
    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(InputError, match=r"b\.csv is open in another program"), output_folder(tmp_path) as outputs:
        outputs.text("a.csv", "new")
        outputs.text("b.csv", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]


@pytest.mark.parametrize(("name", "lang"), [("zh-CN", "zh"), ("Chinese (Simplified)_China.936", "zh"), ("en-US", "en")])
def test_the_locales_of_windows(monkeypatch, name, lang):
    for variable in "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG":
        monkeypatch.delenv(variable, raising=False)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(locale, "setlocale", lambda category: name)
        found = language.language()
    assert found == lang


@pytest.mark.parametrize(("setting", "threads"), [("1", 1), ("3,2", 3), ("99", 8), ("", 8), ("many", 8)])
def test_a_blas_that_cannot_be_seen_follows_the_environment(monkeypatch, setting, threads):
    monkeypatch.setattr(hold, "blas_limits", list)
    monkeypatch.setattr(os, "cpu_count", lambda: 8)
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert hold.single_threaded_blas.users_limit() == threads


@pytest.mark.parametrize("encoding", ["cp936", "utf-8"])
def test_chinese_survives_a_pipe(tmp_path, encoding):
    command = [sys.executable, "-m", "eigenlens", eigenlens.example_path(), "--lang", "zh", "-o", tmp_path]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": encoding}, capture_output=True, check=True)
    assert "方差贡献率" in done.stdout.decode(encoding)
    assert "\\" not in done.stdout.decode(encoding).replace(str(tmp_path), "")


def test_the_charts_script_carries_its_licences():
    licences = LICENCES.read_text(encoding="utf-8")
    assert make_bundle().startswith(f"/*\n{licences}*/\n")
    assert all(name in licences for name in ("vega-lite", "d3-scale", "Redistribution and use", "Permission to use"))
