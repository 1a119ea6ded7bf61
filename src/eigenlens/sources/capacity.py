"""How much memory a fit may plan on."""

from contextlib import suppress
from functools import cache
from pathlib import Path

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def memory_budget() -> int:
    """Half of the machine's or the container's memory. What is free just now would make results vary between runs."""
    import psutil

    limits = [psutil.virtual_memory().total]
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits) // 2
