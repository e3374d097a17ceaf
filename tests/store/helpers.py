"""Small dumps, other processes, and checks that the store's and the batch's tests share."""

import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import duckdb
import pytest

import graphdb
from graphdb.schema.tables import ORIGIN, TABLES

WINDOWS = sys.platform == "win32"
not_on_windows = pytest.mark.skipif(WINDOWS, reason="tests/windows has what happens there")
with_and_without_reader = pytest.mark.parametrize(
    "with_reader", [False, pytest.param(True, marks=not_on_windows)]
)


def chain(ops):
    """A TorchScript dump that takes `ops` steps."""
    lines = [f"  %v{i + 1} : Float(2, 3) = aten::relu(%v{i})" for i in range(ops)]
    return "\n".join(["graph(%v0 : Float(2, 3)):", *lines, f"  return (%v{ops})", ""])


def cut_short(ops=3):
    return chain(ops).rpartition("  return")[0]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")
    return path


def copy_folder(old, new):
    return shutil.copytree(old, new, copy_function=shutil.copyfile)  # Wine lacks what the default calls


def write_chains(folder, count, ops=3, prefix="m"):
    """Write `count` dumps, and return their steps by model name."""
    steps = {f"{prefix}{number:04}": ops + number % 7 for number in range(count)}
    for name, length in steps.items():
        write(folder / f"{name}.txt", chain(length))
    return steps


def ingest(database, paths, **options):
    with graphdb.connect(database) as db:
        return db.ingest(paths, **options)


# One statement, so that it sees one commit. For a chain, these counts are all the same number.
_COUNTS = """
    SELECT name, steps,
           (SELECT count(step) FROM node n WHERE n.model_id = m.model_id),
           (SELECT count(*) - 1 FROM tensor t WHERE t.model_id = m.model_id),
           (SELECT count(*) - 1 FROM edge e WHERE e.model_id = m.model_id),
           (SELECT count(*) - 1 FROM flow f WHERE f.model_id = m.model_id)
    FROM model m JOIN graphdb_origin USING (model_id)"""
_STRAYS = " UNION ALL ".join(
    f"SELECT model_id FROM {table} t ANTI JOIN model m USING (model_id)" for table in (*TABLES, ORIGIN.name)
)


def whole_chains(db):
    """The steps of each model by name, having checked that every model is a whole chain."""
    rows = list(db.sql(_COUNTS))
    assert [row for row in rows if len(set(row[1:])) != 1] == []
    assert list(db.sql(_STRAYS)) == []
    assert list(db.sql("SELECT count(*) - count(DISTINCT node_id) FROM node")) == [(0,)]
    steps = {name: count for name, count, *_ in rows}
    assert len(steps) == len(rows)
    return steps


def chains_in(database):
    with graphdb.connect(database) as db:
        return whole_chains(db)


def execute(path, statements):
    with duckdb.connect(path) as connection:
        connection.execute(statements)


def all_rows(database):
    """Every row of every table in stored order, less the time of writing."""
    with duckdb.connect(database, read_only=True) as connection:
        return {
            name: connection.execute(f"SELECT COLUMNS(lambda c: c <> 'ingested_at') FROM {name}").fetchall()
            for name in TABLES
        }


def beside(database):
    """The names of the other files in the database's folder."""
    return sorted(path.name for path in database.parent.iterdir() if path != database)


@contextmanager
def running(code, *arguments, **popen_options):
    """Python code in another process, which is killed if it outlasts the block."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-c", code, *map(str, arguments)]
    with subprocess.Popen(command, text=True, **pipes | popen_options) as process:
        try:
            yield process
        finally:
            process.kill()


_HOLDER = """
import sys, duckdb
connection = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "True")
print("open", flush=True)
for statement in sys.stdin:
    print(connection.execute(statement).fetchall(), flush=True)
"""


@contextmanager
def held(database, *, read_only):
    """Another program has the file open. Yields its process, for `ask`."""
    with running(_HOLDER, database, read_only) as process:
        assert process.stdout.readline() == "open\n", process.stderr.read()
        yield process


def ask(holder, statement):
    print(statement, file=holder.stdin, flush=True)
    return holder.stdout.readline().strip()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value
