"""The .duckdb snapshot."""

import os
import shutil

import duckdb
import pytest

import graphdb
from tests.export.helpers import RELATIONS, files_in, names_in, rows_of
from tests.store.helpers import ask, beside, chain, chains_in, held, ingest, write


@pytest.fixture
def snapshot(db, tmp_path):
    (tmp_path / "out").mkdir()
    db.export(tmp_path / "out" / "snapshot.duckdb")
    return tmp_path / "out" / "snapshot.duckdb"


def test_it_has_the_rows_columns_and_comments_of_the_database(awkward, tmp_path):
    awkward.export(tmp_path / "snapshot.duckdb")
    columns = "(SELECT table_name, column_name, data_type, is_nullable, comment FROM duckdb_columns())"
    with graphdb.connect(tmp_path / "snapshot.duckdb") as copy:
        for name in (*RELATIONS, "graphdb_origin", "graphdb_next_id", "alembic_version"):
            assert rows_of(copy, name) == rows_of(awkward, name) != {}
        assert rows_of(copy, columns, "table_name <> 'snapshot_seal'") == rows_of(awkward, columns)
        query = "MATCH (c:Conv)-[:PRODUCES]->(t:Tensor) WHERE t.lifetime > 20 RETURN c.model, t.lifetime"
        assert sorted(copy.query(query)) == sorted(awkward.query(query)) != []


def test_it_has_no_unused_blocks(examples_file, tmp_path):
    with graphdb.connect(shutil.copyfile(examples_file, tmp_path / "used.duckdb")) as db:
        db.remove("unet-onnx")
        db.export(tmp_path / "snapshot.duckdb")
    with duckdb.connect(tmp_path / "snapshot.duckdb", read_only=True) as connection:
        assert connection.execute("SELECT free_blocks FROM pragma_database_size()").fetchall() == [(0,)]
    assert (tmp_path / "snapshot.duckdb").stat().st_size < (tmp_path / "used.duckdb").stat().st_size


def test_a_reader_keeps_the_old_one_until_it_connects_again(db, snapshot):
    snapshot.chmod(0o640)
    with held(snapshot, read_only=True) as reader:
        assert db.export(snapshot, models="m0001").written == ["m0001"]
        assert ask(reader, "SELECT count(DISTINCT model) FROM v_tensor") == "[(3,)]"
        assert chains_in(snapshot) == {"m0001": 4}
    assert snapshot.stat().st_mode & 0o777 == 0o640
    assert beside(snapshot) == []


def test_a_link_to_it_stays_a_link(db, snapshot):
    link = snapshot.with_name("latest.duckdb")
    link.symlink_to(snapshot)
    db.export(link, models="m0001")
    assert link.is_symlink()
    assert chains_in(snapshot) == {"m0001": 4}


def test_it_is_not_swapped_under_a_writer(db, snapshot, monkeypatch):
    monkeypatch.setattr("graphdb.store.engine.PATIENCE", 0.05)
    with held(snapshot, read_only=False), pytest.raises(graphdb.Error, match="open for writing"):
        db.export(snapshot, models="m0001")
    assert len(chains_in(snapshot)) == 3


def test_one_that_took_more_models_is_a_database_of_its_own(db, snapshot, tmp_path):
    assert ingest(snapshot, write(tmp_path / "extra.txt", chain(2))).added == ["extra"]
    with pytest.raises(graphdb.Error, match="not a snapshot as graphdb exported it"):
        db.export(snapshot)
    assert chains_in(snapshot) == {"m0000": 3, "m0001": 4, "m0002": 5, "extra": 2}


@pytest.mark.parametrize(
    "change",
    [
        "CREATE TABLE latency (ms INTEGER)",
        "CREATE SCHEMA mine; CREATE VIEW mine.convs AS SELECT 1",
        "CREATE MACRO mib(bytes) AS bytes / 1048576",
        "ALTER TABLE node ADD COLUMN checked BOOLEAN",
    ],
)
def test_one_that_a_user_has_added_to_is_not_replaced(db, snapshot, change):
    with duckdb.connect(snapshot) as connection:
        connection.execute(change)
    before = files_in(snapshot.parent)
    with pytest.raises(graphdb.Error, match="not a snapshot as graphdb exported it"):
        db.export(snapshot)
    assert files_in(snapshot.parent) == before


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda file, source: file.write_text("mine"), "not a snapshot"),
        (lambda file, source: file.mkdir(), "not a snapshot"),
        (lambda file, source: duckdb.connect(file).close(), "not a snapshot"),
        (lambda file, source: shutil.copyfile(source, file), "not a snapshot"),
        (lambda file, source: os.link(source, file), "being exported"),
        (lambda file, source: file.symlink_to(source), "being exported"),
        (lambda file, source: file.with_suffix(".duckdb.wal").write_text("log"), "unfinished writes"),
    ],
    ids=["text", "folder", "DuckDB file", "graphdb database", "hard link", "link", "log"],
)
def test_anything_else_is_not_replaced(db, source, tmp_path, make, cause):
    make(tmp_path / "target.duckdb", source)
    before = files_in(tmp_path)
    with pytest.raises(graphdb.Error, match=cause):
        db.export(tmp_path / "target.duckdb", models="m0001")
    assert files_in(tmp_path) == before


def test_a_snapshot_is_not_exported_onto_itself(snapshot):
    with graphdb.connect(snapshot) as db:
        with pytest.raises(graphdb.Error, match="being exported"):
            db.export(snapshot, models="m0001")
        assert len(names_in(db)) == 3
