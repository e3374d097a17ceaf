"""Replacing a file in one step: its successor is written as a draft, and then renamed over it."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path, draft: Path, *, may_exist: bool = True) -> Iterator[None]:
    """When the block ends, the `draft` that it wrote becomes `path`. If it raises, `path` stays as it was.

    A caller that found no file passes `may_exist=False`, so as not to replace one that has appeared since.
    """
    try:
        yield
        finish_draft(draft, path)
        if not may_exist and path.exists():
            raise FileExistsError(errno.EEXIST, "Another program created it in the meantime.")
        draft.replace(path)
        sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def finish_draft(draft: Path, path: Path) -> None:
    """Put the draft on disk, with the permissions of the file at `path`, if there is one."""
    if path.exists():
        copy_permissions(path, draft)
    sync(draft)


def copy_permissions(old: Path, new: Path) -> None:
    """The mode, access lists, and as far as the system allows, the owner and group."""
    status = old.stat()
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(PermissionError):  # only root may give a file away
            os.chown(new, owner, group)
    shutil.copystat(old, new)
    os.utime(new)  # copystat took the old file's times too


def sync(path: Path) -> None:
    """Wait until a file, or the entries of a folder, are on disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
