"""Files and folders that a user may not write, and those that several users do."""

import shutil

from tests.export.helpers import files_in
from tests.store.helpers import beside, chain, chains_in, held, ingest, running, write

INGEST = """
import sys, graphdb
try:
    print(*graphdb.connect(sys.argv[1]).ingest(sys.argv[2]).added)
except graphdb.DatabaseError as error:
    print(error)
"""
KILLED_WITH_THE_LOCK = """
import os, pathlib, sys
from graphdb.store.lock import write_lock
with write_lock(pathlib.Path(sys.argv[1])):
    os._exit(9)
"""


def shared_copy(database, folder, folder_mode, file_mode):
    folder.mkdir()
    folder.chmod(folder_mode)
    copy = shutil.copyfile(database, folder / database.name)
    copy.chmod(file_mode)
    return copy


def test_a_write_protected_file_is_not_replaced(database, other_user):
    copy = shared_copy(database, other_user.folder / "shared", 0o777, 0o444)
    before = files_in(copy.parent)
    with held(copy, read_only=True):
        printed = other_user.run(INGEST, copy, write(other_user.home / "a.txt", chain(3)))
    assert printed == f"Cannot write {copy}: Permission denied\n"
    assert files_in(copy.parent) == before


def test_a_second_user_writes_in_a_folder_like_tmp(database, other_user):
    copy = shared_copy(database, other_user.folder / "shared", 0o1777, 0o666)
    ingest(copy, write(other_user.home / "a.txt", chain(3)))
    assert other_user.run(INGEST, copy, write(other_user.home / "b.txt", chain(4))) == "b\n"
    assert chains_in(copy) == {"first": 2, "a": 3, "b": 4}


def test_a_second_user_takes_the_lock_that_a_killed_writer_left(database, other_user):
    copy = shared_copy(database, other_user.folder / "shared", 0o777, 0o666)
    with running(KILLED_WITH_THE_LOCK, copy) as process:
        assert process.wait() == 9
    assert beside(copy) == ["graphs.duckdb.lock"]
    assert other_user.run(INGEST, copy, write(other_user.home / "a.txt", chain(3))) == "a\n"
    assert beside(copy) == []
