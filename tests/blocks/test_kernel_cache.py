"""Cached machine code must not outlive any of the source that it was made from."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import eigenlens

PACKAGE = Path(eigenlens.__file__).parent
SPARSE_PRODUCT = """
import numpy as np
from eigenlens.blocks.kernels import sparse_products

scores, one = np.zeros((1, 8)), np.ones(1)
sparse_products(3 * one, np.array([0]), np.array([0, 1]), one, np.ones(8), np.ones((1, 8)), scores, np.zeros((0, 8)))
print(scores[0, 0], sum(sparse_products.stats.cache_hits.values()))
"""
FINGERPRINTS = """
import importlib
from eigenlens.blocks.fingerprint import source_fingerprint

for module in "blocks.kernels", "tools.recommend.kernel":
    print(source_fingerprint(importlib.import_module(f"eigenlens.{module}").__name__))
"""


@pytest.fixture
def copy(tmp_path):
    caches = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(PACKAGE, tmp_path / "eigenlens", ignore=caches, copy_function=shutil.copyfile)


def run(script, copy):
    environment = os.environ | {"PYTHONPATH": str(copy.parent), "NUMBA_CACHE_DIR": str(copy.parent / "cache")}
    return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split()


def append(path, text):
    path.write_text(path.read_text(encoding="utf-8") + text, encoding="utf-8")


def test_a_change_to_an_inlined_module_is_compiled_and_no_change_is_not(copy):
    assert run(SPARSE_PRODUCT, copy) == ["4.0", "0"]
    assert run(SPARSE_PRODUCT, copy) == ["4.0", "1"]
    append(copy / "blocks" / "simd.py", "\ngather_row = numba.njit(lambda a, b, c, d, e, f, g: None)\n")
    assert run(SPARSE_PRODUCT, copy) == ["1.0", "0"]


def test_the_fingerprint_follows_imports_at_any_depth_and_nothing_else(copy):
    dense, recommending = run(FINGERPRINTS, copy)
    append(copy / "blocks" / "standardiser.py", "# imported by slabs.py, which kernels.py imports\n")
    changed, unchanged = run(FINGERPRINTS, copy)
    assert changed != dense
    assert unchanged == recommending
