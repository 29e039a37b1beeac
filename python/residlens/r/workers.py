"""R in a forked worker process. ``workers.R`` is the other half."""

import ctypes
from contextlib import suppress

from residlens.r import session


def leave_parent() -> None:
    """Keep this copy of R from acting for the session that it was forked from, as ``parallel::mcfork`` does."""
    if session._attached:
        with suppress(OSError, ValueError):  # With this flag, R leaves the GUI and the temporary folder alone.
            ctypes.c_int.in_dll(ctypes.CDLL(None), "R_isForkedChild").value = 1
        session.script("leave_parent")()
