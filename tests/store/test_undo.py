"""A kill that cuts short one of DuckDB's writes. Real kills do so too rarely for a test to wait for one."""

import duckdb
import pytest

from graphdb.store import undo
from graphdb.store.store import Store
from tests.store.helpers import beside, chain, chains_in, execute, ingest, running, write

# Dies where the checkpoint would begin.
KILLED_COMMIT = """
import os, pathlib, sys
from graphdb.store import publish
from graphdb.store.store import Store

publish.LARGE_BYTES = 0
with Store(pathlib.Path(sys.argv[1])).transaction() as connection:
    connection.execute("UPDATE model SET name = 'renamed'")
    publish._has_log = lambda path: os._exit(9)
"""


def kill_a_commit(database, how):
    with duckdb.connect(database, read_only=True) as connection:
        blocks = connection.execute(undo._METADATA_BLOCKS).fetchall()
    with running(KILLED_COMMIT, database) as process:
        assert process.wait() == 9, process.stderr.read()
    with database.open("r+b") as file:
        for block, size in blocks if how == "tear" else ():
            file.seek(undo._HEADER_BYTES + block * size)
            file.write(b"new sum!")


def checkpoints(database):
    """How many there have been. Two headers take turns, and each has its number after a checksum."""
    headers = database.read_bytes()
    return max(int.from_bytes(headers[at + 8 : at + 16], "little") for at in (4096, 8192))


@pytest.mark.parametrize("rows", [1, 3_000_000])
@pytest.mark.parametrize("with_log", [False, True])
def test_a_commit_in_place_makes_only_the_checkpoint_that_its_undo_file_covers(
    database, monkeypatch, rows, with_log
):
    monkeypatch.setattr("graphdb.store.publish.LARGE_BYTES", 0)
    if with_log:
        execute(database, "PRAGMA disable_checkpoint_on_shutdown; CREATE TABLE mine AS SELECT 7")
    before = checkpoints(database)
    with Store(database).transaction() as connection:
        connection.execute("CREATE TABLE noise AS SELECT hash(range) FROM range(?)", [rows])
    assert (checkpoints(database), beside(database)) == (before + 1, [])


@pytest.mark.parametrize("next_step", ["read", "write"])
def test_a_torn_block_is_mended_and_the_commit_kept(database, dumps, next_step):
    kill_a_commit(database, "tear")
    with pytest.raises(duckdb.Error, match="Corrupt database file"):
        duckdb.connect(database, read_only=True)
    if next_step == "read":
        assert chains_in(database) == {"renamed": 2}
    ingest(database, write(dumps / "a.txt", chain(3)))
    assert chains_in(database) == {"renamed": 2, "a": 3}
    assert beside(database) == []


def test_nothing_is_put_back_once_another_program_has_checkpointed(database):
    kill_a_commit(database, "spare")
    with duckdb.connect(database) as connection:
        connection.execute("UPDATE model SET name = 'again'; CHECKPOINT")
    assert chains_in(database) == {"again": 2}
    assert beside(database) == []


def test_an_undo_file_that_was_cut_short_is_dropped(database):
    kill_a_commit(database, "spare")
    file = undo.undo_file(database)
    file.write_bytes(file.read_bytes()[:-50])
    assert chains_in(database) == {"renamed": 2}
    assert not file.exists()
