"""The folders and databases that several benchmarks share, each made when first needed."""

import time
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import graphdb
from benchmarks.inputs.folders import zoo
from benchmarks.measuring import graphdb_with_memory

# The questions and the row on growth share one database, since making it takes minutes.
MANY_NODES = 2_000_000
BATCH_NODES = MANY_NODES // 10

_EXAMPLES = Path(__file__).parents[1] / "examples"
# A file's times are trusted only once they are this old, so a newer one would be hashed again.
_SETTLING_SECONDS = 3


class Stored(NamedTuple):
    path: Path
    nodes: int
    dump_bytes: int
    seconds: float
    memory: int


class Workspace:
    def __init__(self, folder: Path, dumps: Path | None = None, large: Path | None = None) -> None:
        self.folder = folder
        self.dumps = dumps
        self.large = large
        self._databases: dict[int, Stored] = {}

    @cached_property
    def small_database(self) -> Path:
        """The examples."""
        with graphdb.connect(self.folder / "small.duckdb") as db:
            db.ingest(_EXAMPLES)
        return self.folder / "small.duckdb"

    def zoo(self, nodes: int) -> Path:
        """A folder of different models, with about so many nodes in all."""
        folder = self.folder / f"zoo-{nodes}"
        if not folder.exists():
            zoo(nodes, folder)
            time.sleep(_SETTLING_SECONDS)
        return folder

    def database(self, nodes: int) -> Stored:
        """The database of that zoo, with what it took to make."""
        if nodes not in self._databases:
            dumps, path = self.zoo(nodes), self.folder / f"{nodes}.duckdb"
            seconds, memory = graphdb_with_memory("ingest", dumps, "--db", path)
            dump_bytes = sum(file.stat().st_size for file in files_in(dumps))
            self._databases[nodes] = Stored(path, count_nodes(path), dump_bytes, seconds, memory)
        return self._databases[nodes]


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def count_nodes(path: Path) -> int:
    with graphdb.connect(path) as db:
        [(nodes,)] = db.sql("SELECT count(*) FROM node")
    return int(nodes)
