"""How kernels are compiled. Importing this loads Numba, which takes about half a second."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call, without the GIL, and keep the machine code for later processes."""
    try:
        return numba.njit(nogil=True, cache=True, error_model="numpy")(function)
    except RuntimeError:  # a read-only install with no writable cache folder
        return numba.njit(nogil=True, error_model="numpy")(function)
