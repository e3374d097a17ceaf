"""Reading in parallel, and what goes wrong on the way."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from graphdb.ingest import convert
from graphdb.ingest.commit import writer
from graphdb.ingest.rows import model_row, table_columns
from graphdb.ingest.workers import dispatch, pool
from tests.paths import EXAMPLES
from tests.store.helpers import (
    all_rows,
    chain,
    chains_in,
    cut_short,
    ingest,
    whole_chains,
    write,
    write_chains,
)


def workers():
    return [child for child in psutil.Process().children() if pool.__name__ in child.cmdline()]


def test_rows_depend_neither_on_jobs_nor_on_batches(database, dumps, tmp_path, monkeypatch):
    write_chains(dumps, 70)
    write(dumps / "broken.txt", cut_short())
    other = shutil.copyfile(database, tmp_path / "other.duckdb")
    alone = ingest(database, [dumps, EXAMPLES], jobs=1)
    seen = set()
    monkeypatch.setattr(writer, "BATCH_BYTES", 100_000)
    together = ingest(other, [dumps, EXAMPLES], jobs=3, progress=lambda _: seen.update(workers()))
    assert (len(seen), workers()) == (3, [])
    assert (together.added, str(together.failures)) == (alone.added, str(alone.failures))
    assert all_rows(other) == all_rows(database)


def test_a_few_small_files_start_no_worker(db, dumps):
    write_chains(dumps, 5)
    reports = []
    db.ingest(dumps, jobs=4, progress=lambda progress: reports.append((*progress, workers())))
    assert reports == [(done, 5, 0, []) for done in range(6)]


def test_work_in_flight_is_bounded(db, dumps, monkeypatch):
    class CountingPool:
        def __init__(self, size):
            pass

        def __enter__(self):
            return self

        def __exit__(self, *exception):
            pass

        def start(self, file, options):
            started.append(file)
            return lambda: convert.convert_file(file, options)

    started, ahead = [], []
    write_chains(dumps, 80)
    monkeypatch.setattr("graphdb.ingest.workers.pool.Pool", CountingPool)
    monkeypatch.setattr(dispatch, "_WORK_AHEAD_PER_WORKER", 5 * dispatch._WORK_PER_FILE)
    db.ingest(dumps, jobs=2, progress=lambda progress: ahead.append(len(started) - progress.done))
    assert 2 <= max(ahead) <= 10


def test_a_worker_that_dies_fails_one_file(db, dumps, monkeypatch):
    def kill_a_worker(progress):
        if progress.done == 1:
            # Both have a long file in hand by now.
            workers()[0].send_signal(signal.SIGKILL)

    monkeypatch.setattr(dispatch, "WORTH_WORKERS", 0)
    monkeypatch.setattr(writer, "BATCH_SECONDS", 1000)  # no commit delays the kill
    steps = write_chains(dumps, 1, prefix="a") | write_chains(dumps, 4, 8000, "b") | write_chains(dumps, 9)
    summary = db.ingest(dumps, jobs=2, progress=kill_a_worker)
    [failure] = summary.failures
    assert "worker that was reading it was killed" in failure.cause
    assert len(summary.added) == len(steps) - 1
    assert db.ingest(dumps).added == [Path(failure.source).stem]
    assert whole_chains(db) == steps


def test_a_script_needs_no_main_guard(database, dumps, tmp_path):
    steps = write_chains(dumps, 70)
    write(tmp_path / "cwd" / "pickle.py", "raise SystemExit('a worker imported from the current folder')")
    script = write(
        tmp_path / "script.py",
        "import sys, graphdb\nprint('started')\n"
        "db = graphdb.connect(sys.argv[1])\nlist(db.sql('FROM node'))\ndb.ingest(sys.argv[2], jobs=2)\n",
    )
    command = [sys.executable, script, database, dumps]
    run = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path / "cwd")
    assert (run.stdout, run.stderr) == ("started\n", "")
    assert chains_in(database) == {"first": 2, **steps}


def spoil(monkeypatch, change):
    """Let `change` at the rows of the chain that has 4 steps."""

    def spoiled(analysis):
        tables = {"model": model_row(analysis), **table_columns(analysis)}
        if len(tables["node"]["node_id"]) == 4 + 2:
            change(tables)
        return tables

    monkeypatch.setattr(convert, "model_row", lambda analysis: spoiled(analysis)["model"])
    monkeypatch.setattr(convert, "table_columns", lambda analysis: without_model(spoiled(analysis)))


def without_model(tables):
    return {table: columns for table, columns in tables.items() if table != "model"}


def set_cell(table, column, value):
    def change(tables):
        tables[table][column] = value if table == "model" else [value, *tables[table][column][1:]]

    return change


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: 1 / 0,
        set_cell("model", "macs", 2**70),
        set_cell("node", "attrs", "{no json"),
        set_cell("node", "kind", None),
    ],
    ids=["exception", "refused by Arrow", "refused as JSON", "refused as NULL"],
)
def test_a_bug_fails_one_file(database, dumps, monkeypatch, change):
    write_chains(dumps, 3)
    spoil(monkeypatch, change)
    [failure] = ingest(database, dumps).failures
    assert (failure.source, failure.cause[:16]) == (str(dumps / "m0001.txt"), "a bug in graphdb")
    assert chains_in(database) == {"first": 2, "m0000": 3, "m0002": 5}


def test_a_file_that_changes_while_it_is_read_fails(db, dumps, monkeypatch):
    dump = write(dumps / "a.txt", chain(4))
    spoil(monkeypatch, lambda rows: write(dump, chain(9)))
    assert [failure.cause for failure in db.ingest(dump).failures] == [
        "the file changed while it was being read"
    ]


def test_a_file_that_vanishes_fails(db, dumps):
    write_chains(dumps, 2)
    summary = db.ingest(dumps, progress=lambda _: (dumps / "m0000.txt").unlink(missing_ok=True))
    assert (summary.added, summary.failures[0].cause) == (["m0001"], "No such file or directory")
