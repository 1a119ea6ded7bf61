"""Errors and help follow --lang, and the catalogue that translates them is complete."""

import re
import subprocess
import sys
import time

import english_messages
import pytest
from rich.cells import cell_len
from rich.console import detect_legacy_windows

import eigenlens
from eigenlens.catalogue import SUBCOMMANDS
from eigenlens.cli import main
from eigenlens.cli.messages.template import KINDS, Template
from eigenlens.cli.messages.translating import error_in, match_error, topics, translations
from eigenlens.findings import phrase

ENGLISH_PROSE = re.compile(r"(?<![-\w])[A-Za-z]+ [a-z]+ [a-z]+")
ENTRIES = [(topic, *pair) for topic in topics() for pair in translations(topic).items()]


@pytest.fixture(autouse=True)
def english_locale_in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("LANGUAGE", "en")
    monkeypatch.chdir(tmp_path)


def test_every_message_has_a_translation():
    missing = english_messages.missing()
    if missing:
        pytest.fail(f"Translate these in src/eigenlens/cli/messages/zh/:\n{missing}", pytrace=False)


def test_no_translation_is_stale():
    assert english_messages.stale() == []


def test_a_translation_has_each_slot_of_its_english():
    for _, english, chinese in ENTRIES:
        slots = Template.parse(english, chinese).slots
        names = [slot.name for slot in slots]
        assert len(set(names)) == len(names), english
        assert {slot.kind for slot in slots} <= {"", *KINDS}, english
        assert {slot.name for slot in Template.parse(chinese, "").slots} == set(names), english
        assert chinese or english in ("is", "are"), english


def test_each_error_is_found_again_with_its_values():
    """No other template takes it, and no value lands in the wrong slot."""
    for topic, english, chinese in ENTRIES:
        if topic == "help":
            continue
        slots = Template.parse(english, chinese).slots
        values = {slot.name: f"{1000 + i:,}" if slot.kind == "number" else f"name_{i}" for i, slot in enumerate(slots)}
        phrases = [slot.name for slot in slots if slot.kind == "phrase"]
        message = re.sub(r":\w+\}", "}", english).format_map(values | dict.fromkeys(phrases, "a table"))
        expected = chinese.format_map(values | dict.fromkeys(phrases, "表格"))
        assert error_in("zh", message).replace(" ", "") == expected.replace(" ", ""), english


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("absent.csv", "找不到文件 absent.csv。"),
        ("--example --id sexx", "没有 --id 指定的列 sexx。是否想输入 sex？"),
        ("--example --scal unit", "没有选项 --scal。是否想输入 --scale？"),
        ("--example --scale huge", '--scale 的值 "huge" 无效。'),
        ("--example --top-variable many", '无法把 "many" 转换为整数。'),
        ("--example -k 1 -k 2", "-k 被指定了不止一次。"),
        ("a.csv b.csv", "参数过多：b.csv。"),
        ("paper.pdf", "paper.pdf 是 PDF 文档。请把其中的表另存为 CSV 或 xlsx。"),
        ("project model.npz", "命令 project 的 DATA 需要一个值。"),
        ("project model.npz paper.pdf", "无法读取 model.npz：文件或文件夹不存在。"),
        ("explain absent.csv", "找不到文件 absent.csv。"),
        ("faces absent", "absent 不存在。请提供一个图像文件夹"),
        ("recommend a.csv --top 0", "--top 0 不会列出任何物品。"),
        ("compress a.npy --recall 2", "请给出大于 0 且不超过 1 的比例"),
    ],
)
def test_errors_are_in_chinese(command, expected, tmp_path, capsys):
    (tmp_path / "paper.pdf").write_bytes(b"%PDF-1.7\n")
    assert main([*command.split(), "--lang", "zh"]) == 2
    printed = capsys.readouterr().err
    assert printed.startswith("错误：") and expected in printed
    assert not ENGLISH_PROSE.search(printed)


@pytest.mark.parametrize(
    ("locale", "flags", "start"),
    [("zh_CN", [], "错误："), ("zh_CN", ["--lang", "en"], "error: "), ("en", ["--lang=zh"], "错误：")],
)
def test_the_option_overrules_the_locale(locale, flags, start, monkeypatch, capsys):
    monkeypatch.setenv("LANGUAGE", locale)
    main(["--no-such-option", *flags])
    assert capsys.readouterr().err.startswith(start)


def test_exceptions_stay_in_english(monkeypatch):
    monkeypatch.setenv("LANGUAGE", "zh_CN")
    with pytest.raises(eigenlens.InputError, match=r"There is no file absent\.csv"):
        eigenlens.analyze("absent.csv", lang="zh")


@pytest.mark.parametrize(
    "name", ["a table", "the data", "line 3", "{source} {0}", "x, and 5 more", "人均 GDP （元）", "5e+06", "St. Louis"]
)
def test_a_name_is_never_altered(name):
    message = f"my data.csv has no column {name}, which --label names. Its columns are a, {name}."
    assert error_in("zh", message) == f"my data.csv 中没有 --label 指定的列 {name}。它的列有 a, {name}。"
    assert error_in("en", message) == message


def test_a_stand_in_for_a_file_is_translated_unless_a_file_has_that_name(tmp_path):
    message = "the data is empty. Check that it was saved or exported completely."
    assert error_in("zh", message).startswith("数据是空的。")
    (tmp_path / "the data").touch()
    assert error_in("zh", message).startswith("the data 是空的。")


def test_an_error_that_is_worded_as_a_finding_is_translated():
    names = [f"gene{number}" for number in range(20)]
    translated = error_in("zh", phrase("columns_missing", names=names))
    assert translated.replace(", ", "、") == phrase("columns_missing", "zh", names=names)


@pytest.mark.parametrize(
    "message",
    [
        "Something new went wrong. Try again.",
        "a.csv: the weight of sample 3 is negative. Correct it.",
        "a.csv has no column x. Nobody has translated this.",
    ],
)
def test_an_unknown_message_stays_whole(message):
    assert error_in("zh", message) == message


@pytest.mark.parametrize("piece", [" ", "\n", ": ", ". ", " is ", " of sample ", ", line 1: ", " has no column ", "1"])
def test_a_hostile_name_takes_little_time(piece):
    name = piece * (30_000 // len(piece))
    match_error("loads the catalogue")
    start = time.process_time()
    error_in("zh", f"{name}: {name} of sample {name} is -1, and a logarithm needs values that are not negative.")
    error_in("zh", f"{name} has no column {name}, which --id names. Its columns are {name}.")
    assert time.process_time() - start < 2


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_an_error_writes_its_numbers_out(lang, tmp_path, capsys):
    (tmp_path / "a.csv").write_text("x,y\n1.5,2\n-5270000,3.5\n2.5,1\n4,7\n")
    assert main(["a.csv", "--log", "--lang", lang]) == 2
    assert "-5,270,000" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["", *SUBCOMMANDS])
def test_help_is_in_chinese_and_its_frames_line_up(command, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    assert main([*command.split(), "--help"]) == 0
    english = capsys.readouterr().out
    assert main([*command.split(), "--help", "--lang", "zh"]) == 0
    chinese = capsys.readouterr().out
    assert chinese.startswith("用法：")
    assert not ENGLISH_PROSE.search(chinese)
    widths = {cell_len(line) for line in chinese.splitlines() if line.startswith(("╭", "│", "╰"))}
    assert widths == {79 if detect_legacy_windows() else 80}  # an old console keeps its last column free
    flags = re.compile(r"(?m)^│[ *]{1,4}(--[\w-]+)")
    assert flags.findall(chinese) == flags.findall(english)


@pytest.mark.parametrize(("lang", "unwanted"), [("zh", "numpy"), ("en", "eigenlens.cli.messages")])
def test_help_loads_only_what_it_needs(lang, unwanted):
    script = (
        f"import sys; from eigenlens.cli import main; main(['--help', '--lang', '{lang}']); "
        f"sys.exit('{unwanted}' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
