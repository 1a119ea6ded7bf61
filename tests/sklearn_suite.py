"""Running one of scikit-learn's installed test modules with our class in place of its own."""

import os
import subprocess
import sys

PLUGIN = """
import importlib
import pytest

@pytest.fixture(autouse=True)
def swap(request, monkeypatch):
    monkeypatch.setattr(request.module, "{name}", getattr(importlib.import_module("eigenlens"), "{name}"))
"""


def failures(module, name, folder):
    """The names of the tests that fail, with their parameters, and how many pass."""
    (folder / "swap_class.py").write_text(PLUGIN.format(name=name))
    command = [sys.executable, "-m", "pytest", "--pyargs", module, "-p", "swap_class", "-p", "no:cacheprovider"]
    command += ["-q", "-rfEp", "--tb=no"]
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # its peers' threads would fight other tests for the cores
    output = subprocess.run(command, cwd=folder, env=one_thread, capture_output=True, text=True).stdout
    results = [line.split(" ", 1) for line in output.splitlines() if "::" in line and " " in line]
    failed = {test.split("::")[1].split(" - ")[0] for outcome, test in results if outcome in ("FAILED", "ERROR")}
    return failed, sum(outcome == "PASSED" for outcome, _ in results)
