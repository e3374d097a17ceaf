"""Signals, write failures and company during an ingest. tests/store/test_kills.py kills at random."""

import os
import resource
import signal
import time
from contextlib import ExitStack

import psutil
import pytest

import graphdb
from tests.store.helpers import (
    beside,
    chains_in,
    held,
    ingest,
    running,
    wait_until,
    whole_chains,
    write_chains,
)

# The command, made to commit after every file, so that most moments of a run fall within a commit, and to
# write in place as it would in a large database.
EAGER_INGEST = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
from graphdb.cli.app import main
from graphdb.ingest.commit import writer
from graphdb.ingest.workers import dispatch
from graphdb.store import publish
writer.BATCH_BYTES = dispatch.WORTH_WORKERS = publish.LARGE_BYTES = 0
commit = writer.Writer._commit
writer.Writer._commit = lambda *arguments: (print("committing", flush=True), commit(*arguments))
sys.argv[1:] = ["ingest", "--db", *sys.argv[1:]]
main()
"""


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def interrupt(database, dumps, stop, *, jobs, commits, delay):
    """Send `stop` to an ingest's process group, and return its exit status and error output."""
    with running(EAGER_INGEST, database, dumps, "--jobs", jobs, process_group=0) as process:
        for _ in range(commits):
            assert process.stdout.readline() == "committing\n", process.stderr.read()
        workers = psutil.Process(process.pid).children()
        assert len(workers) == (jobs if jobs > 1 else 0)
        time.sleep(delay)
        os.killpg(process.pid, stop)
        errors = process.communicate()[1]
        wait_until(lambda: all(map(has_ended, workers)))
        return process.returncode, errors


def test_workers_end_with_a_parent_that_is_killed(database, dumps):
    steps = {"first": 2, **write_chains(dumps, 40)}
    status, errors = interrupt(database, dumps, signal.SIGKILL, jobs=2, commits=3, delay=0)
    assert (status, "Traceback" in errors) == (-signal.SIGKILL, False), errors
    landed = sorted(chains_in(database).keys() - {"first"})
    assert len(landed) >= 2
    assert ingest(database, dumps, jobs=1).unchanged == landed
    assert (chains_in(database), beside(database)) == (steps, [])


def test_a_kill_while_the_database_is_created(new_database, dumps):
    steps = write_chains(dumps, 3)
    with running(EAGER_INGEST, new_database, dumps, "--jobs", 1) as process:
        wait_until(new_database.with_suffix(".duckdb.draft").exists)
        process.kill()
    assert chains_in(new_database).items() <= steps.items()
    ingest(new_database, dumps)
    assert chains_in(new_database) == steps
    assert beside(new_database) == []


def test_a_run_with_nothing_to_do_still_clears_up(database, dumps):
    for suffix in ("lock", "draft", "draft.wal"):
        database.with_suffix(f".duckdb.{suffix}").write_text("left by a killed run")
    ingest(database, dumps)
    assert beside(database) == []


@pytest.mark.parametrize(("jobs", "delay"), [(2, 0.01), (1, 0.03), (1, 0.06)])
def test_ctrl_c_ends_quietly_and_keeps_what_was_committed(database, dumps, jobs, delay):
    steps = {"first": 2, **write_chains(dumps, 100)}
    status, errors = interrupt(database, dumps, signal.SIGINT, jobs=jobs, commits=3, delay=delay)
    assert (status, "Traceback" in errors) == (130, False), errors
    assert beside(database) == []
    landed = chains_in(database)
    assert 3 <= len(landed) < len(steps)
    assert landed.items() <= steps.items()


@pytest.mark.parametrize(
    ("with_reader", "room"),
    [(False, 0), (False, -(10**9)), (True, 0), (True, -100_000)],
    ids=["file cannot grow", "nothing can be written", "copy cannot grow", "copy does not fit"],
)
def test_a_write_failure_loses_nothing(database, dumps, with_reader, room):
    steps = {"first": 2, **write_chains(dumps, 2, ops=4000)}
    limit = max(database.stat().st_size + room, 1)
    with ExitStack() as stack:
        if with_reader:
            stack.enter_context(held(database, read_only=True))
        limited = f"import resource; resource.setrlimit({resource.RLIMIT_FSIZE}, ({limit}, {limit}))"
        process = stack.enter_context(running(limited + EAGER_INGEST, database, dumps, "--jobs", 1))
        errors = process.communicate()[1]
    assert process.returncode == 1
    assert errors.startswith(f"error: Cannot write {database}: ")
    assert "File too large" in errors
    assert {"first": 2}.items() <= chains_in(database).items() <= steps.items()
    ingest(database, dumps, jobs=1)
    assert chains_in(database) == steps
    assert beside(database) == []


def test_readers_see_only_whole_models_throughout(database, dumps):
    steps = {"first": 2, **write_chains(dumps, 25, ops=50)}
    counts = []
    with running(EAGER_INGEST, database, dumps, "--jobs", 1) as process, graphdb.connect(database) as lasting:
        assert process.stdout.readline() == "committing\n"
        while process.poll() is None:
            # By turns a connection that stays and one that comes and goes, as a command does.
            counts += [len(whole_chains(lasting)), len(chains_in(database))]
        assert process.returncode == 0, process.stderr.read()
        assert whole_chains(lasting) == steps
    assert counts == sorted(counts)
    assert any(1 < count < len(steps) for count in counts)


def test_two_ingests_at_once_both_land(new_database, dumps):
    shared = write_chains(dumps / "a_shared", 6, prefix="s")
    own = [write_chains(dumps / side, 8, prefix=side) for side in ("left", "right")]
    with ExitStack() as stack:
        processes = [
            stack.enter_context(running(EAGER_INGEST, new_database, dumps, "--exclude", other, "--jobs", 1))
            for other in ("left", "right")
        ]
        for process in processes:
            errors = process.communicate()[1]
            assert process.returncode == 0, errors
    assert chains_in(new_database) == shared | own[0] | own[1]
    assert beside(new_database) == []
