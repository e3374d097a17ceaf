"""Folders of dumps: one large network in every format, a zoo of different ones, and copies."""

import gzip
import shutil
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.inputs import dot, pytorch, runtimes, xla
from benchmarks.inputs.network import Network, network

LARGE_NODES = 21_000
_SMALLEST, _LARGEST = 40, 1200  # nodes of a model in a zoo


class Writer(NamedTuple):
    write: Callable[[Network], str | bytes]
    has_norms: bool  # the others' compilers fold batch norms away


WRITERS = {
    "fx.txt": Writer(pytorch.fx, True),
    "hlo.txt": Writer(xla.hlo, False),
    "inductor.py": Writer(pytorch.inductor, False),
    "nncf.dot": Writer(dot.nncf, True),
    "onnx.onnx": Writer(runtimes.onnx, True),
    "openvino.xml": Writer(runtimes.openvino, True),
    "pt2.pt2": Writer(pytorch.pt2, True),
    "somas.ir": Writer(runtimes.somas, True),
    "stablehlo.mlir": Writer(xla.stablehlo, False),
    "tensorrt.json": Writer(runtimes.tensorrt, False),
    "tflite.tflite": Writer(runtimes.tflite, False),
    "torchscript.txt": Writer(pytorch.torchscript, True),
    "torchviz.dot": Writer(dot.torchviz, True),
}


def save(model: Network, path: Path) -> Path:
    """The file's name tells the format."""
    dump = WRITERS[path.name].write(model)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(dump.encode() if isinstance(dump, str) else dump)
    return path


def large_dumps(folder: Path, given: Path | None) -> list[Path]:
    """Unpacked copies of the dumps in `given`, or else one network in every format."""
    if given is None:
        model = network(0, LARGE_NODES)
        return [save(model, folder / name) for name in WRITERS]
    folder.mkdir()
    for path in given.iterdir():
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        (folder / path.name.removesuffix(".gz")).write_bytes(data)
    return sorted(folder.iterdir())


def zoo(nodes: int, folder: Path) -> Path:
    """Different networks with so many steps in all: `0/`, `1/` and so on, each with one in every format.

    Sizes are spread evenly over their logarithm, so most models are small.
    """
    random, sizes = Random(0), []
    while nodes > 0:
        sizes.append(round(_SMALLEST * (_LARGEST / _SMALLEST) ** random.random()))
        nodes -= sizes[-1]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        list(pool.map(partial(_save_in_zoo, folder), range(len(sizes)), sizes, chunksize=len(WRITERS)))
    return folder


def _save_in_zoo(folder: Path, seed: int, nodes: int) -> None:
    round_number, place = divmod(seed, len(WRITERS))
    name = list(WRITERS)[place]
    has_norms = WRITERS[name].has_norms and round_number % 2 == 0
    save(network(seed, nodes, has_norms=has_norms), folder / str(round_number) / name)


def copies(original: Path, count: int, folder: Path) -> Path:
    """A folder with so many copies of the folder `original`."""
    for rank in range(count):
        shutil.copytree(original, folder / f"rank{rank}")
    return folder
