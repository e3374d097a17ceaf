"""Reading on a real Dask cluster, bound to the loopback address."""

import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

import graphdb
from graphdb.ingest.workers import dispatch
from tests.batch.test_copies import assert_as_if_each_were_parsed, places_that_matter
from tests.dynamic import PROJECTION, save
from tests.store.helpers import all_rows, cut_short, ingest, write, write_chains

distributed = pytest.importorskip("distributed")

SCHEDULED = """HloModule m, is_scheduled=true

ENTRY main {
  x = f32[8]{0} parameter(0)
  ROOT y = f32[8]{0} negate(x)
}
"""
BUFFERS = """BufferAssignment:
allocation 0: size 32, parameter 0, shape |f32[8]| at ShapeIndex {}:
 value: <0 x @0> (size=32,offset=0): f32[8]{0}
allocation 1: size 32, output shape is |f32[8]|, maybe-live-out:
 value: <1 y @0> (size=32,offset=0): f32[8]{0}
"""


def forbid_opening_files():
    """As on a machine that does not share our file system."""
    from graphdb.ingest.files.find import InputFile

    open_file = InputFile.open
    InputFile.open = lambda file: open_file(file._replace(path=None))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with distributed.LocalCluster(
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        n_workers=2,
        threads_per_worker=1,
        local_directory=str(tmp_path_factory.mktemp("dask")),
        silence_logs="CRITICAL",
    ) as local:
        with distributed.Client(local, set_as_default=False) as client:
            client.run(forbid_opening_files)
        yield local


def test_rows_equal_a_local_runs_though_a_worker_is_killed(cluster, database, dumps, tmp_path, monkeypatch):
    def kill_a_worker(progress):
        if progress.done == 5:
            victim.kill()

    victim = psutil.Process(cluster.workers[0].pid)
    write_chains(dumps, 40, ops=400)
    write(dumps / "broken.txt", cut_short())
    other = shutil.copyfile(database, tmp_path / "other.duckdb")
    local = ingest(database, dumps, jobs=1)
    monkeypatch.setattr(dispatch, "_WORK_AHEAD_PER_WORKER", 500_000)
    monkeypatch.delattr("graphdb.ingest.convert.read_dumps")  # so nothing can be read in this process
    remote = ingest(other, dumps, scheduler=cluster.scheduler_address, progress=kill_a_worker)
    assert not victim.is_running() or victim.status() == psutil.STATUS_ZOMBIE
    assert (remote.added, str(remote.failures)) == (local.added, str(local.failures))
    assert all_rows(other) == all_rows(database)


def test_workers_of_another_release_are_refused(cluster, db, dumps, monkeypatch):
    write_chains(dumps, 1)
    monkeypatch.setattr("graphdb.ingest.workers.remote.ANALYSIS_VERSION", -1)
    with pytest.raises(
        graphdb.Error,
        match=r"worker tcp://127.*another release of graphdb.*analysis is [0-9]+ there, -1 here",
    ):
        db.ingest(dumps, scheduler=cluster.scheduler_address)


def test_a_scheduler_that_is_not_there(db, dumps, monkeypatch):
    write_chains(dumps, 1)
    monkeypatch.setattr("graphdb.ingest.workers.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(graphdb.Error, match=f"Cannot use the Dask scheduler at {address}"):
            db.ingest(dumps, scheduler=address)


def test_without_the_extra_it_says_how_to_install_it(db, dumps, monkeypatch):
    write_chains(dumps, 1)
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "graphdb.ingest.workers.cluster", raising=False)
    with pytest.raises(graphdb.Error, match=r"pip install .*\[cluster\]"):
        db.ingest(dumps, scheduler="unused")


def test_siblings_vocabularies_sizes_and_profiles_travel(cluster, db, dumps, tmp_path, monkeypatch):
    write(dumps / "m.txt", SCHEDULED)
    write(dumps / "m-buffer-assignment.txt", BUFFERS)
    save(dumps / "net.onnx", PROJECTION)
    write(dumps / "net.profile.json", '[{"name": "h", "medianMs": 1}]')
    ops = write(tmp_path / "ops.toml", '[kinds]\nSilu = "Relu"')
    monkeypatch.delattr("graphdb.ingest.convert.read_dumps")  # so nothing can be read in this process
    options = {"dims": {"batch": 2, "sequence": 5}, "vocabulary": ops, "scheduler": cluster.scheduler_address}
    assert db.ingest(dumps, **options).failures == []
    assert sorted(
        db.sql("SELECT kind, macs, time_us FROM node WHERE name IN ('h', 'y') AND op <> 'negate'")
    ) == [
        ("MatMul", 320, 1000),
        ("Silu", 0, None),
    ]
    assert list(db.query("MATCH (m:Model {name: 'm'}) RETURN m.attrs.argument_bytes")) == [(32,)]
    assert db.ingest(dumps, **options).unchanged == ["m", "net"]


def test_copies_give_the_same_rows_as_in_a_local_run(cluster, database, dumps, monkeypatch):
    places_that_matter(dumps)
    assert_as_if_each_were_parsed(database, dumps, monkeypatch, scheduler=cluster.scheduler_address)


@contextmanager
def bare_cluster(folder, workers):
    """A scheduler and its workers in one process, which cannot import graphdb. Yields it and its address."""
    program = f"""
import asyncio, sys
sys.modules["graphdb"] = None
from distributed import Scheduler, Worker
async def main():
    local = dict(host="127.0.0.1", dashboard_address="127.0.0.1:0")
    async with Scheduler(port=0, dashboard=False, **local) as scheduler:
        for _ in range({workers}):
            await Worker(scheduler.address, nthreads=1, **local)
        print(scheduler.address, flush=True)
        await scheduler.finished()
asyncio.run(main())
"""
    command = [sys.executable, "-c", program]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def test_a_worker_without_graphdb_is_named_and_lives_on(db, dumps):
    write_chains(dumps, 1)
    with bare_cluster(dumps.parent, workers=1) as (_, address):
        with pytest.raises(graphdb.Error, match=r"the worker tcp://127\S+ lacks graphdb"):
            db.ingest(dumps, scheduler=address)
        with distributed.Client(address, set_as_default=False) as client:
            assert client.submit(abs, -1).result(timeout=60) == 1


def test_the_scheduler_needs_no_graphdb(db, dumps):
    write_chains(dumps, 2)
    with bare_cluster(dumps.parent, workers=0) as (_, address):
        local = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-nanny"]
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, *local]
        with subprocess.Popen(command, cwd=dumps.parent, stderr=subprocess.DEVNULL) as worker:
            try:
                assert db.ingest(dumps, scheduler=address).added == ["m0000", "m0001"]
            finally:
                worker.kill()


def test_a_cluster_without_workers_says_so_and_gives_up(db, dumps, monkeypatch, caplog):
    write_chains(dumps, 1)
    monkeypatch.setattr("graphdb.ingest.workers.cluster.WORKER_SECONDS", 0)
    with (
        bare_cluster(dumps.parent, workers=0) as (_, address),
        pytest.raises(graphdb.Error, match="no workers"),
    ):
        db.ingest(dumps, scheduler=address)
    assert "has no workers. Waiting" in caplog.text


def test_a_scheduler_that_is_lost(dumps):
    write_chains(dumps, 1)
    with bare_cluster(dumps.parent, workers=0) as (scheduler, address):
        command = [sys.executable, "-m", "graphdb", "ingest", dumps, "--scheduler", address]
        with subprocess.Popen(command, cwd=dumps.parent, stderr=subprocess.PIPE, text=True) as run:
            assert "has no workers" in run.stderr.readline()
            scheduler.kill()
            printed = run.stderr.read()
    assert run.returncode == 1
    assert f"error: Cannot use the Dask scheduler at {address}" in printed
    assert "Traceback" not in printed
