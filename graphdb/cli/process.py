"""Settings for the process of a command. A library call never makes them: its process is the user's."""

import atexit
import gc
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

# Above what importing and one large dump allocate, so that a short run never collects.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 1_000_000


def tune_process() -> None:
    """Spare a short run the work that only a long one profits from."""
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # else Python collects once more, just before the memory goes anyway
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy comes with pyarrow, and computes nothing here


@contextmanager
def ending_on_ctrl_c() -> Iterator[None]:
    """For imports: a library that gets KeyboardInterrupt while it loads may print it, or raise another."""
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler:  # a job in the background ignores the signal
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
