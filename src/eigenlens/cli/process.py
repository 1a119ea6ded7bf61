"""Whether the process ends with the command, which then has only one fit to plan for."""

import atexit
import gc

_ends_with_the_command = False


def set_ends_with_the_command(ends: bool) -> None:
    """It does not when a program calls `main`, since that may fit again."""
    global _ends_with_the_command
    _ends_with_the_command = ends
    if ends:
        # Python's last search for garbage, which nothing needs, takes a sixth of the time of --help.
        atexit.register(gc.freeze)


def plan_for_one_fit() -> None:
    """Spare a job the loading of Numba unless it alone repays that."""
    if _ends_with_the_command:
        from eigenlens.sources.memory import expect_one_fit

        expect_one_fit()
