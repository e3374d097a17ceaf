"""How fast dumps load: one large file, a batch, a batch again, eight copies of one, and ten times as much."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import duckdb

from benchmarks.inputs.folders import copies, large_dumps
from benchmarks.measuring import (
    Figure,
    at_most,
    faster,
    graphdb,
    megabytes,
    python,
    race,
    require_same,
    seconds,
    timed,
)
from benchmarks.workspace import BATCH_NODES, MANY_NODES, Workspace, count_nodes, files_in
from graphdb.schema.tables import TABLES

RANKS = 8
MOST_MEMORY = 1.5e9

_GRAPHVIZ = """
import sys, pygraphviz
graph = pygraphviz.AGraph(sys.argv[1])
nodes = {str(node): dict(node.attr) for node in graph.nodes_iter()}
edges = [(*edge, dict(edge.attr)) for edge in graph.edges_iter()]
print(len(nodes), len(edges))
"""


def large_files(space: Workspace) -> Iterator[Figure]:
    dumps = large_dumps(space.folder / "large", space.large)
    nncf = next(path for path in dumps if "nncf" in path.name)
    databases = {path: space.folder / f"{path.name}.duckdb" for path in dumps}

    def ingest(path: Path) -> None:
        shutil.copyfile(space.small_database, databases[path])
        graphdb("ingest", path, "--db", databases[path])

    parse = partial(python, "-c", _GRAPHVIZ, nncf)
    graphviz, *ours = race([parse, *(partial(ingest, path) for path in dumps)], rounds=3)
    require_same("nodes and edges", [int(count) for count in parse().split()], _newest(databases[nncf]))
    for path, time in zip(dumps, ours, strict=True):
        what = f"ingest {path.name} ({_newest(databases[path])[0]:,} nodes)"
        yield at_most(1.3, what, time, "Graphviz on the NNCF one", graphviz, seconds)


def _newest(database: Path) -> list[int]:
    count = "SELECT count(*) FROM {} WHERE model_id = (SELECT max(model_id) FROM model)"
    with duckdb.connect(database, read_only=True) as connection:
        return [connection.execute(count.format(table)).fetchall()[0][0] for table in ("node", "edge")]


def batch(space: Workspace) -> Iterator[Figure]:
    dumps = space.dumps or space.zoo(BATCH_NODES)
    alone, together = space.folder / "alone.duckdb", space.folder / "together.duckdb"

    one_job, all_jobs = race(
        [partial(_ingest_afresh, dumps, alone, "--jobs", 1), partial(_ingest_afresh, dumps, together)],
        rounds=1,
    )
    again = min(timed(partial(graphdb, "ingest", dumps, "--db", together)) for _ in range(3))
    require_same("the rows of a batch", _fingerprint(alone), _fingerprint(together))
    yield faster(1.7, f"ingest {len(files_in(dumps)):,} different dumps", all_jobs, "`--jobs 1`", one_job)
    yield faster(20, "the same again, unchanged", again, "the first run", all_jobs)


def ranks(space: Workspace) -> Iterator[Figure]:
    dumps = space.dumps or space.zoo(BATCH_NODES)
    copied = copies(dumps, RANKS, space.folder / "ranks")
    once, often = space.folder / "once.duckdb", space.folder / "often.duckdb"
    one_each, all_ranks = race(
        [partial(_ingest_afresh, dumps, once), partial(_ingest_afresh, copied, often)], rounds=1
    )
    require_same("the nodes of the copies", count_nodes(often), RANKS * count_nodes(once))
    yield at_most(
        3, f"ingest that batch from {RANKS} ranks", all_ranks, "one copy of each", one_each, seconds
    )
    shutil.rmtree(copied)


def _ingest_afresh(dumps: Path, database: Path, *options: object) -> None:
    database.unlink(missing_ok=True)
    graphdb("ingest", dumps, "--db", database, *options)


def _fingerprint(database: Path) -> list[object]:
    with duckdb.connect(database, read_only=True) as connection:
        tables = (name for name in TABLES if name != "model")
        return [
            connection.execute(f"SELECT count(*), sum(hash(t)) FROM {name} t").fetchall() for name in tables
        ]


def growth(space: Workspace) -> Iterator[Figure]:
    small, large = space.database(BATCH_NODES), space.database(MANY_NODES)

    def microseconds(value: float) -> str:
        return f"{value * 1e6:.1f} µs"

    yield at_most(
        1.2,
        f"time for a node, ingesting {large.nodes:,}",
        large.seconds / large.nodes,
        f"ingesting {small.nodes:,}",
        small.seconds / small.nodes,
        microseconds,
    )
    yield at_most(1, "peak memory of that, all processes", large.memory, "the limit", MOST_MEMORY, megabytes)
