import signal

from hypothesis import HealthCheck, settings

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("repeatable")

# A shell's background job, as CI may be, starts with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
