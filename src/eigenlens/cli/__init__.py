"""The `eigenlens` command."""

import gc
import os
import signal
import sys
from collections.abc import Sequence

from eigenlens.errors import InputError

_ends_the_process = False


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and give its exit status: 0 done, 2 bad input or usage, 1 anything else."""
    global _ends_the_process
    _ends_the_process = arguments is None
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a name that the terminal cannot show is no reason to fail
            stream.reconfigure(errors="backslashreplace")
    # Being terminated unwinds as Ctrl-C does, so that no draft is left behind.
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Imports make many objects and no garbage, and looking for some takes a tenth of a short run.
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        from eigenlens.cli.app import run

        run(sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
    except InputError as error:
        return _fail(str(error), 2)
    except KeyboardInterrupt:
        return _fail("interrupted. No file was left half written.", 1)
    except MemoryError:
        return _fail("the memory ran out. Ask for fewer components (-k) or features (--top-variable).", 1)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough; the files are written by now
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        signal.signal(signal.SIGTERM, earlier)
        gc.set_threshold(*thresholds)
    return 0


def plan_for_one_fit() -> None:
    """Spare a job the loading of Numba unless it alone repays that. A program that calls `main` may fit again."""
    if _ends_the_process:
        from eigenlens.sources.memory import expect_one_fit

        expect_one_fit()


def _fail(message: str, status: int) -> int:
    from eigenlens.cli.terminal import printable

    print("error:", "\n       ".join(map(printable, message.splitlines())), file=sys.stderr)
    return status
