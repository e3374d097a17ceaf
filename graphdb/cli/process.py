"""Settings for the process of a command. A library call never makes them: its process is the user's."""

import atexit
import gc
import os

# Above what importing and one large dump allocate, so that a short run never collects.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 1_000_000


def tune_process() -> None:
    """Spare a short run the work that only a long one profits from."""
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # else Python collects once more, just before the memory goes anyway
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy comes with pyarrow, and computes nothing here
