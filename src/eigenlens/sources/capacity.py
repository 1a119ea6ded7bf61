"""How much memory a fit may plan on, and how many threads may each take some of it."""

import math
import re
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
def memory_budget() -> int:
    """Half of what the machine, container or job has. What is free just now would make results vary between runs."""
    import psutil

    machine = psutil.virtual_memory().total
    return min(machine, cgroups.memory_limit() or machine) // 2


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
    """Refuse, before anything is spent on it, something that needs more bytes than a fit may use."""
    if needed > LEAST_WORKSPACE and needed > memory_budget():
        raise InputError(
            f"{what} needs {needed / 1e9:,.1f} GB of memory, and the limit is {memory_budget() / 1e9:,.1f} GB, "
            f"half of what this machine or job has. {way_out}"
        )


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
