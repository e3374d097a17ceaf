"""The profile that lies beside a dump."""

from os.path import splitext

from graphdb.ingest.files.find import without_compression

_SUFFIX = ".profile.json"


def profile_names(dump_name: str) -> list[str]:
    """`net.onnx` may have `net.onnx.profile.json` or `net.profile.json`, and so may `net.graph.json`."""
    if dump_name.endswith(_SUFFIX) or not dump_name:
        return []
    plain = without_compression(dump_name)
    stem = splitext(plain)[0]  # noqa: PTH122 - asked for every file, and pathlib is several times slower
    return [each + _SUFFIX for each in dict.fromkeys((plain, stem, stem.removesuffix(".graph")))]
