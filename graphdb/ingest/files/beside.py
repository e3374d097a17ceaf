"""The profile that lies beside a dump."""

from pathlib import PurePosixPath

from graphdb.ingest.files.find import COMPRESSION_SUFFIXES

_SUFFIX = ".profile.json"


def profile_names(dump_name: str) -> list[str]:
    """`net.onnx` may have `net.onnx.profile.json` or `net.profile.json`, and so may `net.graph.json`."""
    if dump_name.endswith(_SUFFIX) or not dump_name:
        return []
    path = PurePosixPath(dump_name)
    plain = PurePosixPath(path.stem) if path.suffix.lower() in COMPRESSION_SUFFIXES else path
    stems = (plain.name, plain.stem, plain.stem.removesuffix(".graph"))
    return [stem + _SUFFIX for stem in dict.fromkeys(stems)]
