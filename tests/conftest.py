import os
import signal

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
