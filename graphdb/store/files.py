"""Replacing a file in one step: its successor is written as a draft, and then renamed over it."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from graphdb import system


@contextmanager
def replacing(
    path: Path, draft: Path, *, may_exist: bool = True, let_go: Callable[[], None] | None = None
) -> Iterator[None]:
    """When the block ends, the `draft` that it wrote becomes `path`. If it raises, `path` stays as it was.

    A caller that found no file passes `may_exist=False`, so as not to replace one that has appeared since.
    One that holds the file open against writers passes the function that closes it, which Windows needs.
    """
    left_as = None

    def rename() -> None:
        if not may_exist and path.exists():
            raise FileExistsError(errno.EEXIST, "Another program created it in the meantime.")
        if left_as:
            system.wait_until_closed(path)  # first, so that whoever got in has finished writing
            if left_as != _size_and_time(path):
                raise OSError(errno.EBUSY, "Another program changed it in the meantime.")
        draft.replace(path)

    try:
        yield
        finish_draft(draft, path)
        if let_go and not system.REPLACES_OPEN_FILES:
            left_as = _size_and_time(path) if may_exist else None
            let_go()
        system.when_closed(path, rename)
        system.sync(path.parent)
    finally:
        remove(draft)


def finish_draft(draft: Path, path: Path) -> None:
    """Put the draft on disk, with the permissions of the file at `path`, if there is one."""
    if path.exists():
        system.copy_permissions(path, draft)
    system.sync(draft)


def remove(path: Path) -> None:
    """Remove the file, if there is one. On Windows a virus scanner may have it for a moment."""
    system.when_closed(path, lambda: path.unlink(missing_ok=True))


def _size_and_time(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
