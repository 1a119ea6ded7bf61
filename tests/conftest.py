import os
import signal
import subprocess

import pytest
from hypothesis import HealthCheck, settings

# Idle BLAS and OpenMP threads spin by default, which makes tests that share the cores ten times slower.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("repeatable")

# A shell's background job, as CI may be, starts with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def plain_command():
    """The command of a built wheel, installed with no extras and no pandas, as `.ci/run` provides it."""
    python = os.environ.get("EIGENLENS_PLAIN_PYTHON") or pytest.skip("EIGENLENS_PLAIN_PYTHON is not set")
    assert b"No module named 'pandas'" in subprocess.run([python, "-c", "import pandas"], capture_output=True).stderr
    return [python, "-I", "-m", "eigenlens"]
