"""Kills at random moments of work on a large database. `--kills` says how many, and `--kill-seed` when."""

import multiprocessing
import random
import shutil
import sys
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import pytest

import graphdb
from graphdb.ingest.commit import writer
from graphdb.store.publish import LARGE_BYTES
from graphdb.store.store import Store
from graphdb.system import REPLACES_OPEN_FILES
from tests.profiles import torch_trace
from tests.release.files import released
from tests.store.helpers import beside, chain, copy_folder, execute, ingest, write, write_chains

JOBS = ("ingest", "upgrade", "profile")
TABLES = """SELECT table_schema || '.' || table_name, bool_or(column_name = 'model_id')
            FROM information_schema.columns NATURAL JOIN information_schema.tables
            WHERE table_type = 'BASE TABLE' AND table_name NOT IN ('alembic_version', 'graphdb_next_id')
            GROUP BY ALL ORDER BY ALL"""
ROWS = "hash(*COLUMNS(lambda name: name NOT IN ('ingested_at', 'stamp')))"


class Work(NamedTuple):
    start: Path  # the database, alone in its folder
    dumps: Path | None  # to ingest; without any, the work is an upgrade
    names: list[str]  # of their models, in the order of their commits

    def do(self, database, progress=None):
        with graphdb.connect(database) as db:
            if self.dumps:
                summary = db.ingest(self.dumps, include="*.txt", jobs=1, prune=True, progress=progress)
                assert summary.failures == []
            else:
                db.upgrade()


def contents(database):
    """For each model, and for each table of the user's: the number and a checksum of its rows, by table."""
    found = defaultdict(list)
    with closing(Store(database)) as store, store.cursor(with_listings=True) as cursor:
        names = dict(cursor.execute("SELECT model_id, name FROM model").fetchall())
        for table, is_by_model in cursor.execute(TABLES).fetchall():
            key = "model_id" if is_by_model else f"'{table}'"
            sums = cursor.execute(f"SELECT {key}, count(*), sum({ROWS}) FROM {table} GROUP BY 1").fetchall()
            for owner, *rows in sums:
                found[names.get(owner, owner)].append((table, *rows))
    return dict(found)


def prepare(job, folder):
    """A database of the first release, with its user's tables, one of which makes it large."""
    database, dumps = released("graphs.duckdb", folder / "start"), folder / "dumps"
    execute(database, f"CREATE TABLE ballast AS SELECT hash(range) AS noise FROM range({LARGE_BYTES // 8})")
    assert database.stat().st_size > LARGE_BYTES
    if job == "upgrade":
        return Work(database, None, [])
    steps = write_chains(dumps, 4, ops=300)
    ingest(database, dumps, jobs=1)
    if job == "profile":
        for name, count in steps.items():
            torch_trace(dumps / f"{name}.profile.json", [("aten::relu", 5, [[2, 3]])] * count)
        return Work(database, dumps, list(steps))
    # One model is pruned, three are replaced and two are new.
    (dumps / "m0000.txt").unlink()
    names = [f"m{number:04}" for number in range(1, 6)]
    for number, name in enumerate(names):
        write(dumps / f"{name}.txt", chain(200 + 100 * number))
    return Work(database, dumps, names)


def victim(work, database, pipe):
    """Tells how many files it has committed, and at last how long it took."""
    # First what only imports and reads the vocabulary, so that no kill is spent on that.
    if work.dumps:
        ingest(None, work.dumps / "m0001.txt")
    else:
        import_module("graphdb.store.upgrade")
    writer.BATCH_BYTES = 0  # a commit for each file
    pipe.send(0)
    started = time.monotonic()
    work.do(database, lambda progress: pipe.send(progress.done))
    pipe.send(time.monotonic() - started)


def run_for(seconds, work, database):
    """The number of files that the work had committed when it was killed, or the seconds that it took."""
    can_fork = "forkserver" in multiprocessing.get_all_start_methods()
    context = multiprocessing.get_context("forkserver" if can_fork else "spawn")
    if can_fork:
        imported = [name for name in sys.modules if name.startswith(("graphdb", "duckdb_sqlalchemy"))]
        context.set_forkserver_preload([__name__, *imported])
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=victim, args=(work, database, theirs))
    process.start()
    theirs.close()
    last = ours.recv()
    process.join(seconds)
    was_running = process.is_alive()
    process.kill()
    process.join()
    assert was_running or process.exitcode == 0
    try:
        while True:
            last = ours.recv()
    except (EOFError, BrokenPipeError):
        return last


def copied(database, folder):
    """With the files beside it."""
    shutil.rmtree(folder, ignore_errors=True)
    return copy_folder(database.parent, folder) / database.name


@pytest.mark.timeout(0)
@pytest.mark.parametrize("job", JOBS)
def test_kills_at_random_moments_lose_nothing(job, tmp_path, pytestconfig, monkeypatch):
    monkeypatch.setattr(writer, "BATCH_BYTES", 0)
    wanted = len(range(JOBS.index(job), pytestconfig.getoption("kills"), len(JOBS)))
    chance = random.Random(f"{job} {pytestconfig.getoption('kill_seed')}")
    work = prepare(job, tmp_path)
    before = contents(work.start)
    database = copied(work.start, tmp_path / "work")
    seconds = run_for(None, work, database)
    after = contents(database)
    assert [name for name in work.names if before.get(name) == after[name]] == []

    left, is_resumed = Counter(), False  # the kills, by the files that they left
    while left.total() < wanted or not any("lock" in files for files in left):
        assert left.total() < wanted + 50, "no kill falls within a commit"
        if not is_resumed:
            database, known = copied(work.start, tmp_path / "work"), before
        with ExitStack() as stack:
            if REPLACES_OPEN_FILES and chance.random() < 0.3:  # beside a reader, a commit goes to a copy
                stack.enter_context(graphdb.connect(database)).sql("FROM model")
            outcome = run_for(chance.uniform(0, seconds), work, database)
        if isinstance(outcome, float):  # the kill came too late, and does not count
            seconds, is_resumed = seconds if is_resumed else outcome, False
            continue
        left[" ".join(name.removeprefix("graphs.duckdb.") for name in beside(database)) or "nothing"] += 1

        # On a copy, so that the next kill can fall into the recovery from this one.
        survivor = copied(database, tmp_path / "check")
        found = contents(survivor)
        for name in {*known, *found}:
            assert found.get(name) in (known.get(name), after.get(name)), name
        assert [name for name in work.names[:outcome] if found.get(name) != after[name]] == []
        work.do(survivor)
        assert contents(survivor) == after
        with graphdb.connect(survivor) as db:
            assert not db.upgrade()
        assert beside(survivor) == []
        known, is_resumed = found, chance.random() < 0.3
    print(f"{left.total()} kills of {job}, by the files that they left: {dict(left.most_common())}")
