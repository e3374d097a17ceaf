"""`ingest --vocabulary`."""

import pytest

import graphdb
from tests import commands
from tests.store.helpers import chain, write

DUMP = chain(2).replace("aten::relu", "mylib::swoosh")


def kinds(db):
    return {kind for (kind,) in db.sql("SELECT kind FROM v_op")}


def test_a_vocabulary_is_kept_until_another_is_given(db, dumps, tmp_path):
    dump, ops = write(dumps / "a.txt", DUMP), tmp_path / "ops.toml"
    db.ingest(dump)
    assert kinds(db) == {"Other"}
    assert db.ingest(dump, vocabulary=write(ops, '[kinds]\nSilu = "mylib::swoosh"')).replaced == ["a"]
    assert db.ingest(dump, vocabulary=ops).unchanged == db.ingest(dump).unchanged == ["a"]
    assert db.ingest(write(dump, DUMP + "\n")).replaced == ["a"]
    assert kinds(db) == {"Silu"}
    assert db.ingest(dump, vocabulary=write(ops, "")).replaced == ["a"]
    assert kinds(db) == {"Other"}


def test_it_reaches_the_workers_and_no_later_ingest(db, dumps, tmp_path, monkeypatch):
    monkeypatch.setattr("graphdb.ingest.workers.dispatch.WORTH_WORKERS", 0)
    ops = tmp_path / "ops.toml"
    ops.write_text('[kinds]\r\nSilu = "mylib::swoosh"', encoding="utf-16")
    db.ingest([write(dumps / "a.txt", DUMP), write(dumps / "b.txt", DUMP)], vocabulary=ops, jobs=2)
    db.ingest(write(dumps / "c.txt", DUMP))
    assert dict(db.sql("SELECT DISTINCT model, kind FROM v_op")) == {"a": "Silu", "b": "Silu", "c": "Other"}


def test_a_mistake_stops_the_run_before_anything_is_written(dumps, tmp_path):
    write(tmp_path / "ops.toml", '[kinds]\nRelu = "a"\nSiul = "mylib::swoosh"\n')
    run = commands.graphdb("ingest", write(dumps / "a.txt", DUMP), "--vocabulary", "ops.toml", cwd=tmp_path)
    assert run.returncode == 1
    assert "ops.toml:3: " in run.stderr
    assert "Did you mean 'Silu'?" in run.stderr
    assert not (tmp_path / "graphs.duckdb").exists()


def test_a_file_that_is_missing(db, dumps):
    with pytest.raises(graphdb.Error, match=r"gone\.toml: No such file"):
        db.ingest(write(dumps / "a.txt", DUMP), vocabulary=dumps / "gone.toml")
