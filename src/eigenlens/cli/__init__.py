"""The `eigenlens` command."""

import codecs
import errno
import gc
import os
import sys
from collections.abc import Sequence
from typing import TextIO

from eigenlens.cli.process import set_ends_with_the_command
from eigenlens.errors import InputError
from eigenlens.findings import Language
from eigenlens.language import language_of_command
from eigenlens.signals import ending_as_interrupt

# What starts an error, and as many columns of space for its further lines.
_ERROR_MARGINS = {"en": ("error: ", " " * 7), "zh": ("错误：", " " * 6)}
_PLAINER = "eigenlens-plainer-signs"
_PLAIN_SIGNS = str.maketrans({"²": "2", "−": "-", "–": "-", "×": "x", "√": "sqrt", "χ": "chi", "≥": ">=", "≤": "<="})


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and give its exit status: 0 done, 2 bad input or usage, 1 anything else."""
    set_ends_with_the_command(arguments is None)
    arguments = sys.argv[1:] if arguments is None else arguments
    lang = language_of_command(arguments)
    codecs.register_error(_PLAINER, _in_plainer_signs)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a name that the terminal cannot show is no reason to fail
            stream.reconfigure(errors=_PLAINER)
    # Imports make many objects and no garbage, and looking for some takes a tenth of a short run.
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        with ending_as_interrupt():
            from eigenlens.cli.app import run

            run(arguments, lang)
            sys.stdout.flush()
    except InputError as error:
        return _fail(str(error), 2, lang)
    except KeyboardInterrupt:
        return _fail("interrupted. No file was left half written.", 1, lang)
    except MemoryError as error:
        return _fail_for_memory(error, lang)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough; the files are written by now
        _silence(sys.stdout)
    except OSError as error:
        if error.errno == errno.ENOMEM:
            return _fail_for_memory(error, lang)
        if not _follows_an_interrupt(error):
            raise
        _silence(sys.stdout, sys.stderr)  # the progress bar found its terminal closed
        return 1
    finally:
        gc.set_threshold(*thresholds)
    return 0


def _in_plainer_signs(error: UnicodeError) -> tuple[str, int]:
    """For what the terminal's encoding lacks, as cp936 lacks the 2 of R squared."""
    assert isinstance(error, UnicodeEncodeError)
    plain = error.object[error.start : error.end].translate(_PLAIN_SIGNS)
    return plain.encode("ascii", "backslashreplace").decode(), error.end


def _fail(message: str, status: int, lang: Language) -> int:
    from eigenlens.cli.messages.translating import error_in
    from eigenlens.report.console import printable

    label, margin = _ERROR_MARGINS[lang]
    lines = error_in(lang, message).splitlines()
    try:
        print(label + f"\n{margin}".join(map(printable, lines)), file=sys.stderr)
    except OSError:  # the terminal was closed
        _silence(sys.stdout, sys.stderr)
    return status


def _fail_for_memory(error: BaseException, lang: Language) -> int:
    error.__traceback__ = None  # its frames hold the arrays that filled the memory
    detail = f" ({str(error).rstrip('.')})" if str(error) else ""
    return _fail(
        f"the memory ran out{detail}.\nAsk for fewer components (-k) or features (--top-variable), read the file in "
        "pieces (--memory 2GB), or approximate --method kernel with --landmarks 2000.",
        1,
        lang,
    )


def _follows_an_interrupt(error: BaseException | None) -> bool:
    return error is not None and (isinstance(error, KeyboardInterrupt) or _follows_an_interrupt(error.__context__))


def _silence(*streams: TextIO) -> None:
    """Python would otherwise complain, as it exits, that it cannot flush them."""
    for stream in streams:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
