"""What counts as a change to a file between two passes."""

import os
import sys
import time

import numpy as np
import pytest

from eigenlens import PCA, InputError, scan

VALUES = np.random.default_rng(0).normal(size=(5000, 4))


@pytest.fixture
def path(tmp_path):
    np.save(tmp_path / "t.npy", VALUES)
    time.sleep(0.02)  # A file's times move in ticks.
    return tmp_path / "t.npy"


def test_new_permissions_and_a_new_link_are_no_change(path):
    source = scan(path)
    path.chmod(0o640)
    os.link(path, path.with_name("link"))
    np.testing.assert_allclose(PCA(2).fit(source).mean_, VALUES.mean(axis=0))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not tell when a file's status changed")
def test_a_rewrite_that_keeps_the_size_and_the_date_is_a_change(path):
    source, before = scan(path), path.stat()
    np.save(path, VALUES[::-1].copy())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(InputError, match="has changed"):
        PCA(2).fit(source)
