"""Where an export's files are built, out of sight until they are whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def drafting_in(folder: Path) -> Iterator[Path]:
    """An empty folder, for the length of the block. It replaces one that a killed export left.

    The caller holds the write lock, so that no running export has the folder.
    """
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
