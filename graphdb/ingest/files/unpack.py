"""Telling from its content whether a file is compressed or an archive, and opening it as such."""

import io
import json
import re
import tarfile
import zipfile
from typing import IO

from xopen import xopen

from graphdb.ingest.files.archives import Tar, Zip
from graphdb.ingest.files.streams import Unpacked, reporting_damage

_COMPRESSED = "compressed data"
_SKIPPABLE_ZSTD_FRAME = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18")  # pzstd starts with one, which xopen misses
# xopen goes by two or three bytes, with which one of many files of weights starts by chance.
_NEITHER_GZIP_NOR_BZIP2 = re.compile(rb"\x1f\x8b[^\x08]|BZh[^1-9]")
_SAMPLE_BYTES = 4096
_CONTROL = re.compile("[\x00-\x06\x0e-\x1a\x1c-\x1f]")  # logs do hold bells, backspaces and escapes
_CONTROL_SHARE = 0.02  # random bytes have 0.09
_LENGTH_FIELD = 8  # safetensors opens with one, and then has text for as much as megabytes
_ZIP_START = (b"PK\x03\x04", b"PK\x07\x08")
_FIRST_MEMBER_IS_PICKLE = re.compile(rb"PK\x03\x04.{26}[^/\0]{0,255}/data\.pkl", re.DOTALL)


def decompressed(file: IO[bytes], head: bytes) -> IO[bytes] | None:
    """What the file expands to, or None if it is not compressed. Given a name, xopen would go by that."""
    if _NEITHER_GZIP_NOR_BZIP2.match(head):
        return None
    nameless = Unpacked(file, _COMPRESSED)
    codec = "zst" if _SKIPPABLE_ZSTD_FRAME.match(head) else None
    with reporting_damage(_COMPRESSED):
        opened = xopen(nameless, "rb", threads=0, format=codec)  # type: ignore[call-overload]
    return None if opened is nameless else io.BufferedReader(Unpacked(opened, _COMPRESSED))


def archive_type(file: IO[bytes], head: bytes, *, on_disk: bool) -> type[Tar | Zip] | None:
    # Weights may start with zeros, which are also an empty tar.
    with reporting_damage(Tar.packing):
        if any(head[: tarfile.BLOCKSIZE]) and tarfile.is_tarfile(io.BytesIO(head)):
            return Tar
    # A zip is told by its end, which a cut file lacks and a stream reaches only when all is unpacked.
    if head.startswith(_ZIP_START) or (on_disk and zipfile.is_zipfile(file)):
        return Zip
    return None


def is_checkpoint(head: bytes) -> bool:
    """Whether this is what `torch.save` and `torch.jit.save` write: a zip that opens with a pickle."""
    return bool(_FIRST_MEMBER_IS_PICKLE.match(head))


def is_binary(head: bytes) -> bool:
    """A text may have a few NULs, since C programs print the end of a string by mistake."""
    sample = head[:_SAMPLE_BYTES].decode(json.detect_encoding(head), "replace")
    opens_with_length = "\0\0" in sample[:_LENGTH_FIELD]
    controls = len(_CONTROL.findall(sample))
    return opens_with_length or controls > 1 + _CONTROL_SHARE * len(sample)


def decode(data: bytes) -> str:
    from bs4 import UnicodeDammit

    return UnicodeDammit(data, [json.detect_encoding(data), "windows-1252", "latin-1"]).unicode_markup or ""
