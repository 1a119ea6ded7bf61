"""Finds and runs the commands on a page of the manual, for its tests and its pictures."""

import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]


def blocks(page: Path) -> list[tuple[str, str]]:
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def commands(block: str) -> list[list[str]]:
    return [words for line in block.splitlines() if (words := shlex.split(line, comments=True))]


def run(words: list[str], folder: Path) -> str:
    """What a command of eigenlens prints. The app is stopped once it has given its address."""
    if words[1] == "app":
        with running_app(words, folder) as address:
            return address
    done = subprocess.run(_in_this_python(words), cwd=folder, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise RuntimeError(f"{shlex.join(words)} failed:\n{done.stderr}")
    return done.stdout


@contextmanager
def running_app(words: list[str], folder: Path) -> Iterator[str]:
    """Gives the page's address."""
    command = _in_this_python(words if "--no-browser" in words else [*words, "--no-browser"])
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, encoding="utf-8") as app:
        try:
            addresses = (found[0] for line in app.stdout if (found := re.search(r"http://[!-~]+", line)))
            yield next(addresses)
        finally:
            app.terminate()


def _in_this_python(words: list[str]) -> list[str]:
    return [sys.executable, "-X", "utf8", "-m", *words]
