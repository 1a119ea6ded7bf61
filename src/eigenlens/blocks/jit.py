"""How kernels are compiled. Importing this loads Numba, which takes about half a second."""

from collections.abc import Callable
from typing import Any

import numba

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call, without the GIL, and keep the machine code for later processes."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # a read-only install with no writable cache folder
        return numba.njit(**_OPTIONS)(function)


def inner_kernel(function: Callable[..., Any]) -> Any:
    """One that only other kernels call, and that allocates nothing. It compiles in far less time."""
    return numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """One that becomes part of its caller. With one call in each, that is quicker than compiling it apart."""
    return numba.njit(inline="always", **_OPTIONS)(function)
