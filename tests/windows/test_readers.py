"""Windows changes no file beside its readers: a write waits briefly, then says so and loses nothing."""

import threading

import pytest

import graphdb
from graphdb import system
from graphdb.store.files import replacing
from tests.export.helpers import files_in
from tests.release.files import released
from tests.store.helpers import beside, chain, chains_in, held, ingest, running, write


@pytest.fixture
def dump(dumps):
    return write(dumps / "a.txt", chain(3))


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(system, "PATIENCE", 0.1)


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("is_older", [False, True])
def test_a_reader_that_stays_stops_a_commit_or_upgrade(database, dump, tmp_path, is_older):
    file = released("graphs.duckdb", tmp_path / "older") if is_older else database
    before = files_in(file.parent)
    refusal = pytest.raises(graphdb.DatabaseError, match=r"graphs.duckdb is open in .*\. Close it there")
    with held(file, read_only=True), refusal:
        ingest(file, dump)
    assert files_in(file.parent) == before
    assert (ingest(file, dump).added, beside(file)) == (["a"], [])


def test_a_reader_that_soon_goes_is_waited_for(database, dump, monkeypatch):
    monkeypatch.setattr(system, "PATIENCE", 60)
    with held(database, read_only=True) as reader:
        wait = system.wait_until_closed
        monkeypatch.setattr(system, "wait_until_closed", lambda path: (reader.stdin.close(), wait(path)))
        ingest(database, dump)
    assert chains_in(database) == {"first": 2, "a": 3}


OUR_READER = """
import sys, time, graphdb
db = graphdb.connect(sys.argv[1])
print(*db.sql("SELECT name FROM model"), flush=True)
while len(list(db.sql("FROM model"))) == 1:
    if sys.argv[2] == "idle":
        input()
"""


@pytest.mark.parametrize("how", ["idle", "busy"])
def test_a_database_in_another_python_is_not_in_the_way(database, dump, monkeypatch, how):
    monkeypatch.setattr(system, "PATIENCE", 60)
    with running(OUR_READER, database, how) as reader:
        assert reader.stdout.readline() == "('first',)\n"
        assert ingest(database, dump).added == ["a"]
        assert (reader.communicate("\n"), reader.returncode) == (("", ""), 0)


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize(("target", "file"), [("copy.duckdb", "copy.duckdb"), ("bi", "bi/node.parquet")])
def test_an_export_that_is_open_stays_whole(database, dump, tmp_path, target, file):
    (folder := tmp_path / "out").mkdir()
    with graphdb.connect(database) as db:
        db.export((folder / target).as_posix())
        db.ingest(dump)
        before = files_in((folder / file).parent)
        with (folder / file).open("rb"), pytest.raises(graphdb.Error, match=r"\w is open in .*Close it"):
            db.export(folder / target)
        assert files_in((folder / file).parent) == before
        assert sorted(db.export(folder / target).written) == ["a", "first"]


def test_what_another_program_writes_while_a_draft_waits_is_kept(tmp_path):
    file, draft = write(tmp_path / "file", "old"), write(tmp_path / "draft", "ours")
    theirs = file.open("a")
    write_and_go = threading.Timer(0.1, lambda: (theirs.write(" and theirs"), theirs.close()))
    refusal = pytest.raises(OSError, match="changed it in the meantime")
    with refusal, replacing(file, draft, let_go=write_and_go.start):
        pass
    assert (file.read_text(), beside(file)) == ("old and theirs", [])
