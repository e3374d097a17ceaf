"""Finding the profile that lies beside a dump.

Every file of a run is asked about, so names are handled as text, which is several times as fast as pathlib.
"""

import os
from contextlib import suppress
from pathlib import Path

from graphdb.errors import DumpError
from graphdb.ingest.files.find import InputFile, without_compression
from graphdb.ingest.source import Source

_SUFFIX = ".profile.json"


def profile_on_disk(file: InputFile) -> Path | None:
    if file.is_pipe:
        return None
    folder = str(file.path).removesuffix(file.path.name)
    for name in _profile_names(file.path.name):
        if os.path.isfile(folder + name):  # noqa: PTH113 - pathlib's raises for a name that is too long
            return Path(folder + name)
    return None


def profile_in_archive(source: Source) -> tuple[str, bytes] | None:
    """Its name and its content."""
    with suppress(DumpError):  # a damaged member is reported when its own turn comes
        for name in _profile_names(source.name):
            if content := source.sibling(name):
                return name, content
    return None


def _profile_names(dump_name: str) -> list[str]:
    """`net.onnx` may have `net.onnx.profile.json` or `net.profile.json`, and so may `net.graph.json`."""
    if dump_name.endswith(_SUFFIX) or not dump_name:
        return []
    plain = without_compression(dump_name)
    stem = plain.rpartition(".")[0] or plain
    return [each + _SUFFIX for each in dict.fromkeys((plain, stem, stem.removesuffix(".graph")))]
