"""How much memory a fit may plan on."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from eigenlens.errors import InputError

_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?(?:([kmgt])(i)?)?b?", re.IGNORECASE)
SMALLEST_BUDGET = 1000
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


def byte_count(size: int | str | None, option: str) -> int | None:
    """Bytes, from a number or from text such as "500MB" or "2 GiB"."""
    if size is None:
        return None
    match = _SIZE.fullmatch(str(size).strip())
    power = " kmgt".index((match[2] or " ").lower()) if match else 0
    count = int(float(match[1]) * (1024 if match[3] else 1000) ** power) if match else 0
    if count < SMALLEST_BUDGET:
        raise InputError(f"{option} is {size!r}. Give a size with its unit, such as 500MB or 4GB.")
    return count
