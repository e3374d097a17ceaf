"""What the Python API has for a server such as the explorer's."""

import shutil

import duckdb
import pytest

import graphdb
from tests.paths import EXAMPLES


@pytest.fixture
def db(examples_file, tmp_path):
    with graphdb.connect(shutil.copyfile(examples_file, tmp_path / "graphs.duckdb")) as db:
        yield db


def test_a_sandbox_keeps_to_its_commit_and_leaves_no_lock(db, tmp_path):
    names = list(db.models())
    with graphdb.Sandbox(db) as sandbox:
        db.remove("unet-onnx")
        assert (list(sandbox.models()), sandbox.version() == db.version()) == (names, False)
    with graphdb.Sandbox(db) as sandbox:
        assert (len(list(sandbox.models())), sandbox.version()) == (len(names) - 1, db.version())
    duckdb.connect(tmp_path / "graphs.duckdb").close()


def test_a_sandbox_reaches_no_file_at_any_sizes(db):
    dump = EXAMPLES / "transformer-dynamic.onnx"
    with graphdb.Sandbox(db) as sandbox:
        for dims in ({}, {"batch": 2}):
            with pytest.raises(graphdb.QueryError, match="Permission Error"):
                sandbox.sql("FROM read_blob(?)", [str(dump)], dims=dims)
            with pytest.raises(graphdb.Error, match="There is no model named"):
                sandbox.show(dump, dims=dims)
        for method in ("ingest", "remove", "upgrade", "export", "draw", "fit", "time"):
            with pytest.raises(graphdb.Error, match="no method that writes"):
                getattr(sandbox, method)(dump)


def test_at_gives_what_each_question_at_those_sizes_would(examples):
    dims = {"batch": 8, "sequence": 512}
    with examples.at("transformer-*", dims=dims) as bound:
        assert list(bound.models()) == list(examples.models("transformer-*", dims=dims))
        assert bound.show("transformer-dynamic").bound == dims


def test_sql_can_go_without_its_warnings_unless_it_is_strict(examples):
    sql = "SELECT sum(macs) FROM node"
    assert (bool(examples.sql(sql).warnings), examples.sql(sql, warn=False).warnings) == (True, [])
    with pytest.raises(graphdb.IncompleteError):
        examples.sql(sql, warn=False, strict=True)
