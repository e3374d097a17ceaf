"""Models of the sizes that people deploy: files that are nearly all weights, and MiniLM at given sizes."""

import json
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.inputs.folders import save
from benchmarks.inputs.network import Network, network
from benchmarks.measuring import (
    Figure,
    at_most,
    graphdb,
    graphdb_with_memory,
    megabytes,
    python,
    race,
    require_same,
    seconds,
    timed,
)
from benchmarks.workspace import Workspace

WEIGHT_BYTES = 1.6e9
MOST_MEMORY = 300e6

_NODES = 600
_HASH = "import hashlib, sys; hashlib.file_digest(open(sys.argv[1], 'rb'), 'sha256')"
_MINILM = ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
_BATCH, _SEQUENCE = 8, 512
_ONNX_TOOL = f"""
import sys, numpy, onnx_tool
graph = onnx_tool.Model(sys.argv[1]).graph
graph.shape_infer({{name: numpy.zeros(({_BATCH}, {_SEQUENCE}), numpy.int64) for name in graph.input}})
graph.profile()
_, arena_bytes = graph.compress_memory()
print(sum(node.macs[0] for node in graph.nodemap.values() if node.op_type == "MatMul"), arena_bytes)
"""


def weights(space: Workspace) -> Iterator[Figure]:
    heavy, light = _heavy_network(), network(0, _NODES, width=1)._replace(holds_weights=True)
    for name in ("onnx.onnx", "tflite.tflite", "pt2.pt2"):
        large, small = save(heavy, space.folder / "heavy" / name), save(light, space.folder / "light" / name)
        parameters = sum(weight.bytes for weight in heavy.weights) // 4
        require_same(f"the parameters of {name}", _show(large)["parameters"], parameters)
        yield from _beside_hashing(large, small, space)
        large.unlink()


def _heavy_network() -> Network:
    def total(model: Network) -> int:
        return sum(weight.bytes for weight in model.weights)

    width = 100 * (WEIGHT_BYTES / total(network(0, _NODES, width=100))) ** 0.5
    return network(0, _NODES, width=round(width))._replace(holds_weights=True)


def _beside_hashing(large: Path, small: Path, space: Workspace) -> Iterator[Figure]:
    database = space.folder / "weights.duckdb"

    def fresh_database() -> Path:
        return shutil.copyfile(space.small_database, database)

    def show(path: Path) -> None:
        graphdb("show", path)

    def ingest(path: Path) -> None:
        graphdb("ingest", path, "--db", fresh_database())

    # Hashing runs in a process too, whose own start is not counted.
    hashing = min(timed(partial(python, "-c", _HASH, large)) - timed(partial(python, "-c", "")) for _ in "12")
    what = f"a {large.stat().st_size / 1e9:.1f} GB {large.suffix} file"
    for command, options in ((show, []), (ingest, ["--db", database])):
        name = command.__name__
        on_large, on_small = race([partial(command, large), partial(command, small)], rounds=2)
        yield at_most(
            1.3, f"`{name}` on {what}", on_large, "hashing it, plus a small one", hashing + on_small, seconds
        )
        fresh_database()
        _, memory = graphdb_with_memory(name, large, *options, sample_seconds=0.01)
        yield at_most(1, "peak memory of that", memory, "the limit", MOST_MEMORY, megabytes)


def _show(*arguments: object) -> dict[str, int]:
    overview: dict[str, int] = json.loads(graphdb("show", *arguments, "--output", "json"))
    return overview


def minilm(space: Workspace) -> Iterator[Figure]:
    """onnx-tool also counts MACs for elementwise ops, and gives an arena with its gaps in place of a peak."""
    from huggingface_hub import hf_hub_download

    try:
        path = hf_hub_download(*_MINILM)
    except OSError as error:
        print(f"MiniLM is left out, since it cannot be downloaded: {error}", file=sys.stderr)
        return
    ours = partial(_show, path, "--dim", f"batch_size={_BATCH}", "--dim", f"sequence_length={_SEQUENCE}")
    theirs = partial(python, "-c", _ONNX_TOOL, path)
    overview, (macs, arena_bytes) = ours(), map(int, theirs().split()[-2:])
    require_same("the MACs of MiniLM's matmuls", overview["macs"], macs)
    if not 0.8 * arena_bytes < overview["peak_bytes"] <= arena_bytes:
        raise SystemExit(
            f"MiniLM's peak of {overview['peak_bytes']:,} does not suit an arena of {arena_bytes:,}"
        )
    our_time, their_time = race([ours, theirs], rounds=5)
    what = f"MACs and peak of MiniLM at {_BATCH} x {_SEQUENCE}, whole process"
    yield at_most(0.5, what, our_time, "onnx-tool", their_time, seconds)
