"""Writing a picture: whole, or not at all."""

import os
from collections.abc import Collection
from pathlib import Path

from graphdb.errors import Error
from graphdb.store.files import replacing


def picture_format(path: Path, formats: Collection[str]) -> str:
    """The one of `formats` that the file's extension names."""
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in formats:
        raise Error(f"{path}: the name of the picture must end in one of .{', .'.join(formats)}.")
    return suffix


def write_whole(path: Path, content: bytes) -> None:
    """Replace the file in one move, so that a failure leaves what was there."""
    target = path.resolve()
    draft = target.with_name(f".graphdb-{os.urandom(8).hex()}.part")
    try:
        with replacing(target, draft):
            draft.write_bytes(content)
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror}.") from error
