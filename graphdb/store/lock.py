"""The lock by which graphdb's writers take turns. filelock is imported only to write or to wait."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def lock_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.lock")


@contextmanager
def write_lock(path: Path) -> Iterator[None]:
    """Wait for the lock on `path`. The system frees it if its holder is killed."""
    from filelock import FileLock

    with FileLock(lock_file(path), mode=0o666, poll_interval=0.01, fallback_to_soft=False):
        try:
            yield
        finally:
            # Left in a folder such as /tmp, the file would shut other users out. Removing it is safe while
            # we hold it: a waiter that then locks the removed file sees that, and starts again.
            with suppress(OSError):
                lock_file(path).unlink()


def is_write_locked(path: Path) -> bool:
    """Whether a commit is under way. Asking creates no file."""
    with suppress(OSError), lock_file(path).open("rb") as file:
        from filelock import lock_descriptor

        return not lock_descriptor(file.fileno(), blocking=False)
    return False
