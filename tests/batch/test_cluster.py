"""Reading on a real Dask cluster, bound to the loopback address."""

import shutil
import socket
import sys

import psutil
import pytest

import graphdb
from graphdb.ingest.workers import dispatch
from tests.store.helpers import all_rows, cut_short, ingest, write, write_chains

distributed = pytest.importorskip("distributed")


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
    monkeypatch.setattr("graphdb.ingest.workers.cluster.ANALYSIS_VERSION", -1)
    with pytest.raises(graphdb.Error, match="another release of graphdb"):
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
