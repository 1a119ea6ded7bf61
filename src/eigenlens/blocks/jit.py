"""How kernels are compiled. Importing this loads Numba, which takes about 0.15 s."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import llvmlite
import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

from eigenlens.blocks.fingerprint import source_fingerprint

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _KernelCache(FunctionCache):
    """Numba's own cache watches only the kernel's file, not the functions and constants that it takes from others."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # In the files' names, so that no process can load older code while another is still replacing it.
        name = f"{self._impl.filename_base}-{source_fingerprint(function.__module__)}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, source_stamp=llvmlite.__version__)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import all that it needs for compiling, which takes far longer than the load.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:  # a full disk is no reason for a fit to fail
            with suppress(OSError):
                self.flush()  # the index is written first, and may now point to an older version's code


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call, without the GIL, and keep the machine code for later processes."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError, OSError):  # an install with no writable cache folder, or with no source files
        compiled._cache = _KernelCache(function)  # what cache=True does, which offers no choice of class
    return compiled


def inner_kernel(function: Callable[..., Any]) -> Any:
    """One that only other kernels call, and that allocates nothing. It compiles in far less time."""
    return numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """One that becomes part of its caller. With one call in each, that is quicker than compiling it apart."""
    return numba.njit(inline="always", **_OPTIONS)(function)
