"""How numba kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function on first use, and cache it on disk. It releases the GIL, so threads can share the work."""
    return numba.njit(cache=True, nogil=True, error_model="numpy", **options)
