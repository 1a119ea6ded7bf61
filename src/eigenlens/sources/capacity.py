"""How much memory a fit may plan on, and how many threads may each take some of it."""

import math
import re
import sys
from functools import cache

from eigenlens import cgroups
from eigenlens.errors import InputError

_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?(?:([kmgt])(i)?)?b?", re.IGNORECASE)
SMALLEST_BUDGET = 1000
# Python and its libraries take ten times this, so a smaller budget is no reason to refuse a fit or to slow it.
LEAST_WORKSPACE = 2**25
# So many lanes may always have matrices of their own, which is the quickest way on a small machine.
FEWEST_LANES = 2
# Rather than form teams, leave up to this share of the threads without work.
MOST_IDLE = 0.25


@cache
def memory_limit() -> int:
    """What the machine, container or job has. What is free just now would make results vary between runs."""
    import psutil

    limits = [psutil.virtual_memory().total, cgroups.memory_limit(), *_process_limits()]
    return min(limit for limit in limits if limit is not None)


def memory_budget() -> int:
    """The bytes that a fit may plan on."""
    return memory_limit() // 2


def _process_limits() -> list[int]:
    """Those of `ulimit -v` and `ulimit -d`, which some schedulers set in place of a cgroup."""
    if sys.platform == "win32":
        return []
    import resource

    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return [limit for limit in limits if limit != resource.RLIM_INFINITY]


def affordable_lanes(threads: int, *, lane_bytes: int, table_bytes: int) -> int:
    """How many of the threads may each hold `lane_bytes`, so that together they take at most half the table's size.

    If that leaves many out, it is a number that divides the threads into equal teams.
    """
    if threads <= FEWEST_LANES:
        return threads
    spare = max(min(table_bytes // 2, memory_budget() // 4), LEAST_WORKSPACE)
    most = max(spare // max(lane_bytes, 1), FEWEST_LANES)
    if most >= (1 - MOST_IDLE) * threads:
        return min(most, threads)
    team = math.ceil(threads / most)
    return max(threads // team, FEWEST_LANES)


def require_memory(needed: int, what: str, way_out: str) -> None:
    """Refuse, before anything is spent on it, something that needs more bytes than there are."""
    if needed > LEAST_WORKSPACE and needed > memory_limit():
        raise InputError(
            f"{what} would take {needed / 1e9:,.1f} GB of memory, and this machine or job has "
            f"{memory_limit() / 1e9:,.1f} GB. {way_out}"
        )


def require_room_for_result(rows: int, columns: int, itemsize: int = 8) -> None:
    if (needed := rows * columns * itemsize) > LEAST_WORKSPACE:  # which spares a small result the wording
        require_memory(needed, f"A result of {rows:,} x {columns:,}", "Pass fewer rows at a time.")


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
