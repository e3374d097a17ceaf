"""Writing while other programs have the file."""

import os
import stat
from contextlib import closing, nullcontext

import duckdb
import pytest

import graphdb
from graphdb.store import engine
from graphdb.store.store import Store
from tests.store.helpers import (
    WINDOWS,
    ask,
    beside,
    chain,
    chains_in,
    held,
    ingest,
    not_on_windows,
    running,
    with_and_without_reader,
    write,
)


@pytest.fixture
def dump(dumps):
    return write(dumps / "a.txt", chain(3))


@not_on_windows
def test_a_small_file_can_be_opened_during_a_commit(database):
    with closing(Store(database)) as store, store.transaction() as connection:
        connection.execute("DELETE FROM model")
        with held(database, read_only=True) as reader:
            assert ask(reader, "SELECT name FROM model") == "[('first',)]"


def test_a_large_free_file_is_written_in_place(database, dump, monkeypatch):
    monkeypatch.setattr("graphdb.store.publish.LARGE_BYTES", 0)
    inode = database.stat().st_ino
    ingest(database, dump)
    assert database.stat().st_ino == inode
    assert beside(database) == []


@not_on_windows
def test_ingest_and_remove_succeed_beside_an_idle_reader(database, dump):
    with held(database, read_only=True) as dashboard:
        assert ingest(database, dump).added == ["a"]
        with held(database, read_only=True), graphdb.connect(database) as db:
            assert db.remove("first") == ["first"]
        assert ask(dashboard, "SELECT name FROM model") == "[('first',)]"
    assert chains_in(database) == {"a": 3}
    assert beside(database) == []


@with_and_without_reader
@not_on_windows
def test_the_users_own_tables_links_and_permissions_survive(database, dump, tmp_path, with_reader):
    with duckdb.connect(database) as connection:
        connection.execute("CREATE TABLE latency AS SELECT 'a' AS name, 7 AS ms")
        connection.execute("CREATE VIEW timed AS SELECT name, ms FROM model JOIN latency USING (name)")
    database.chmod(0o640)
    owner = (12345, 23456) if os.geteuid() == 0 else (os.getuid(), database.stat().st_gid)
    os.chown(database, *owner)
    (link := tmp_path / "link.duckdb").symlink_to(database)
    with held(database, read_only=True) if with_reader else nullcontext():
        ingest(link, dump)
    with graphdb.connect(database) as db:
        assert list(db.sql("FROM timed")) == [("a", 7)]
    status = database.stat()
    assert (stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid) == (0o640, *owner)
    assert link.is_symlink()


def test_another_programs_writer_is_named_and_keeps_its_file(database, dump, monkeypatch):
    monkeypatch.setattr(engine, "PATIENCE", 0.05)
    with held(database, read_only=False) as writer:
        message = "open for writing in " + ("" if WINDOWS else f".*PID {writer.pid}")  # Wine knows no names
        with pytest.raises(graphdb.DatabaseError, match=message):
            ingest(database, dump)
        with pytest.raises(graphdb.DatabaseError, match=message), Store(database).transaction():
            pass
        ask(writer, "CREATE TABLE mine AS SELECT 1 AS one")
        writer.communicate()
    with graphdb.connect(database) as db:
        assert list(db.sql("SELECT name, one FROM model, mine")) == [("first", 1)]


def test_a_writer_that_soon_closes_is_waited_for(database, dump, monkeypatch):
    monkeypatch.setattr(engine, "PATIENCE", 60)
    with held(database, read_only=False) as writer:
        print("SELECT sleep_ms(300)", file=writer.stdin)
        writer.stdin.close()
        assert ingest(database, dump).added == ["a"]


SLOW_COMMIT = """
import pathlib, sys, time
from graphdb.store import publish
from graphdb.store.store import Store
publish.LARGE_BYTES = 0
with Store(pathlib.Path(sys.argv[1])).transaction() as connection:
    connection.execute("UPDATE model SET name = 'renamed'")
    print("writing", flush=True)
    time.sleep(0.5)
"""


def test_a_reader_waits_out_a_commit_that_outlasts_its_patience(database, monkeypatch):
    monkeypatch.setattr(engine, "PATIENCE", 0.05)
    with running(SLOW_COMMIT, database) as writer:
        assert writer.stdout.readline() == "writing\n"
        assert chains_in(database) == {"renamed": 2}


@not_on_windows
def test_no_writer_gets_in_while_the_copy_is_written(database):
    with held(database, read_only=True) as reader, Store(database).transaction():
        reader.communicate()
        with running("import sys, duckdb; duckdb.connect(sys.argv[1])", database) as writer:
            assert "Could not set lock" in writer.communicate()[1]


@with_and_without_reader
def test_a_failed_transaction_changes_nothing(database, with_reader):
    def fail_halfway():
        with Store(database).transaction() as connection:
            connection.execute("DELETE FROM node")
            connection.execute("SELECT error('halfway')")

    holder = held(database, read_only=True) if with_reader else nullcontext()
    with holder, pytest.raises(graphdb.DatabaseError, match=r"Cannot write .*halfway"):
        fail_halfway()
    assert chains_in(database) == {"first": 2}
    assert beside(database) == []


@with_and_without_reader
def test_what_a_killed_writer_had_committed_is_kept(database, dump, with_reader):
    with held(database, read_only=False) as writer:
        ask(writer, "CREATE TABLE mine AS SELECT 1 AS one")
    assert beside(database) == ["graphs.duckdb.wal"]
    with held(database, read_only=True) if with_reader else nullcontext():
        ingest(database, dump)
    with graphdb.connect(database) as db:
        assert list(db.sql("SELECT name, one FROM model, mine ORDER BY name")) == [("a", 1), ("first", 1)]
    assert beside(database) == []


def test_the_log_of_a_deleted_database_does_not_haunt_the_next(database, dump):
    with held(database, read_only=False) as writer:
        ask(writer, "DELETE FROM node")
    database.unlink()
    ingest(database, dump)
    assert chains_in(database) == {"a": 3}
    assert beside(database) == []


def test_a_commit_in_the_log_of_one_hard_link_survives_a_write_through_another(database, dump, monkeypatch):
    monkeypatch.setattr("graphdb.store.publish.LARGE_BYTES", 0)
    other = database.with_name("other.duckdb")
    other.hardlink_to(database)
    with duckdb.connect(database) as connection:
        connection.execute("PRAGMA disable_checkpoint_on_shutdown; CREATE TABLE mine AS SELECT 7 AS answer")
    assert database.with_name(f"{database.name}.wal").exists()
    ingest(other, dump)
    assert (chains_in(other), chains_in(database)) == ({"first": 2, "a": 3}, {"first": 2})
    ingest(database, dump)
    with graphdb.connect(database) as db:
        assert list(db.sql("FROM mine")) == [(7,)]
