"""Keep Python's garbage collector off what lasts as long as the process.

The numerical libraries make half a million objects as they are imported. Walking them again and again, and once more
at exit, would take a fifth of a short command's time.
"""

import atexit
import gc
import sys


def spare_imports() -> None:
    """From now on, set aside what survives a collection during imports. Garbage of the work itself is collected."""
    loaded = len(sys.modules)

    def after_collection(phase: str, _: dict[str, int]) -> None:
        nonlocal loaded
        if phase == "stop" and len(sys.modules) != loaded:
            loaded = len(sys.modules)
            gc.freeze()

    gc.callbacks.append(after_collection)
    atexit.register(gc.freeze)
