"""Runs the benchmarks and prints their table in Markdown."""

import argparse
import compileall
import os
import platform
import tempfile
from importlib.metadata import version
from pathlib import Path

import psutil

import graphdb
from benchmarks import exploring, ingesting, querying, real_sizes, writing
from benchmarks.workspace import Workspace

BENCHMARKS = {
    "large-files": ingesting.large_files,
    "weights": real_sizes.weights,
    "minilm": real_sizes.minilm,
    "batch": ingesting.batch,
    "ranks": ingesting.ranks,
    "writer": writing.writer,
    "growth": ingesting.growth,
    "questions": querying.questions,
    "other-ways": querying.other_ways,
    "one-model": querying.one_model,
    "start-up": querying.start_up,
    "explorer": exploring.pictures,
    "model-list": exploring.model_list,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument("--dumps", type=Path, help="a folder of dumps for the batch (default: made up)")
    parser.add_argument(
        "--large", type=Path, help="large dumps, one with nncf in its name (default: made up)"
    )
    arguments = parser.parse_args()
    # As pip would have, since an editable install may not be allowed to keep its bytecode.
    compileall.compile_dir(Path(graphdb.__file__).parent, quiet=1)
    print(_machine(), end="\n\n")
    print("| what | graphdb | beside | that | ratio | target | met |\n|---|--:|---|--:|--:|---|---|")
    with tempfile.TemporaryDirectory(prefix="graphdb-bench-") as folder:
        space = Workspace(Path(folder), arguments.dumps, arguments.large)
        for name in arguments.only:
            for *cells, met in BENCHMARKS[name](space):
                print(f"| {' | '.join(map(str, cells))} | {'yes' if met else '**no**'} |", flush=True)


def _machine() -> str:
    packages = ", ".join(
        f"{name} {version(name)}" for name in ("duckdb", "ladybug", "onnx-tool", "pygraphviz")
    )
    memory = psutil.virtual_memory().total / 2**30
    hardware = f"{os.cpu_count()} {platform.machine()} cores, {memory:.0f} GiB, {platform.system()}"
    return f"{hardware}; Python {platform.python_version()}, {packages}."


if __name__ == "__main__":
    main()
