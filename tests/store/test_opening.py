"""What opens, what is refused, and what each Database sees."""

import tempfile

import duckdb
import pytest

import graphdb
from graphdb.store import engine
from graphdb.store.store import Store
from tests.store.helpers import (
    WINDOWS,
    beside,
    chain,
    chains_in,
    execute,
    ingest,
    not_on_windows,
    running,
    whole_chains,
    write,
)

TRY_TO_WRITE = "import sys, duckdb; duckdb.connect(sys.argv[1])"


def is_free(database):
    with running(TRY_TO_WRITE, database) as process:
        return process.wait() == 0


def test_a_missing_file_is_empty_until_the_first_ingest(new_database, dumps):
    with graphdb.connect(new_database) as db:
        assert list(db.sql("SELECT count(*) FROM v_op")) == [(0,)]
        with pytest.raises(graphdb.Error, match="no model named 'a'"):
            db.remove("a")
        assert list(new_database.parent.iterdir()) == []
        db.ingest(write(dumps / "a.txt", chain(3)))
        assert whole_chains(db) == {"a": 3}
    assert beside(new_database) == []


def test_a_temporary_database_leaves_nothing_behind(dumps, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.chdir(scratch)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    assert ingest(None, write(dumps / "a.txt", chain(3))).added == ["a"]
    assert list(scratch.iterdir()) == []


def test_any_file_name_will_do(tmp_path, dumps):
    path = tmp_path / "it's 100% [odd]?a=b#é.db".replace("?", "&" if WINDOWS else "?")
    ingest(path, write(dumps / "a.txt", chain(3)))
    assert chains_in(path) == {"a": 3}
    assert beside(path) == ["dumps"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.write_text("a,b\n1,2\n"), "it is no DuckDB file"),
        (lambda path: path.write_bytes(b""), "it is no DuckDB file"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "Cannot open|it is no DuckDB file"),
        (lambda path: (path.unlink(), execute(path, "CREATE TABLE model (a INT)")), "not a graphdb database"),
        (lambda path: execute(path, "DROP TABLE graphdb_next_id"), "not a graphdb database"),
        (lambda path: execute(path, "UPDATE alembic_version SET version_num = '9999'"), "a newer graphdb"),
    ],
    ids=["text", "empty", "truncated", "another's", "another's with Alembic", "newer"],
)
def test_a_foreign_or_newer_file_is_refused_and_left_alone(database, dumps, make, message):
    make(database)
    before = database.read_bytes()
    dump = write(dumps / "a.txt", chain(3))
    with graphdb.connect(database) as db:
        for use in (lambda: db.sql("SELECT 1"), lambda: db.ingest(dump), lambda: db.remove("first")):
            with pytest.raises(graphdb.DatabaseError, match=message):
                use()
    assert database.read_bytes() == before
    assert beside(database) == []


def test_a_folder_or_a_path_in_none_is_refused(dumps):
    dump = write(dumps / "a.txt", chain(3))
    with pytest.raises(graphdb.DatabaseError, match="it is no file"):
        ingest(dumps, dump)
    with pytest.raises(graphdb.DatabaseError, match=r"Cannot write .*nowhere.*(No such|found|find)"):
        ingest(dumps / "nowhere" / "graphs.duckdb", dump)


@pytest.mark.parametrize("temporary", [True, False])
def test_a_cursor_cannot_write(database, temporary):
    store = Store(None if temporary else database)
    with pytest.raises(duckdb.Error, match="read-only"):
        store.cursor().execute("DELETE FROM model")
    store.close()


def test_release_lets_go_until_the_next_use(database, monkeypatch):
    monkeypatch.setattr("graphdb.store.store._KEEP_SECONDS", 300)
    store = Store(database)
    store.cursor().close()
    assert not is_free(database)
    store.release()
    assert is_free(database)
    assert store.cursor().execute("SELECT name FROM model").fetchall() == [("first",)]
    store.close()


def test_close_lets_go_though_a_cursor_is_open(database):
    store = Store(database)
    cursor = store.cursor().execute("SELECT * FROM range(1000000)")
    store.close()
    assert is_free(database)
    with pytest.raises(duckdb.ConnectionException):
        cursor.execute("SELECT 1")
    with pytest.raises(graphdb.DatabaseError, match="closed"):
        store.cursor()


def test_two_databases_on_one_file_see_each_others_commits(database, dumps):
    with graphdb.connect(database) as one, graphdb.connect(database) as other:
        assert whole_chains(one) == whole_chains(other) == {"first": 2}
        one.ingest(write(dumps / "a.txt", chain(3)))
        assert whole_chains(other) == {"first": 2, "a": 3}
        other.remove("first")
        assert whole_chains(one) == {"a": 3}


def test_closing_one_database_keeps_the_others_hold(database, monkeypatch):
    monkeypatch.setattr("graphdb.store.store._KEEP_SECONDS", 300)
    with graphdb.connect(database) as one:
        assert whole_chains(one) == chains_in(database)
        assert not is_free(database)


@not_on_windows
def test_an_open_result_outlives_a_write(database):
    with graphdb.connect(database) as db:
        rows = iter(db.sql("SELECT name FROM model, range(100000)"))
        assert next(rows) == ("first",)
        db.remove("first")
        assert sum(1 for _ in rows) == 99999
        assert whole_chains(db) == {}


@not_on_windows
def test_the_users_own_reader_in_this_process_keeps_its_view(database, dumps):
    with duckdb.connect(database, read_only=True) as own:
        ingest(database, write(dumps / "a.txt", chain(3)))
        assert chains_in(database) == {"first": 2, "a": 3}
        assert own.execute("SELECT name FROM model").fetchall() == [("first",)]


def test_the_users_own_writer_in_this_process_is_named_and_keeps_its_lock(database, dumps, monkeypatch):
    monkeypatch.setattr(engine, "PATIENCE", 0.05)
    with duckdb.connect(database):
        for use in (chains_in, lambda path: ingest(path, write(dumps / "a.txt", chain(3)))):
            with pytest.raises(graphdb.DatabaseError, match="open for writing elsewhere in this program"):
                use(database)
        assert not is_free(database)


def test_remove_takes_all_or_none(database, dumps):
    with graphdb.connect(database) as db:
        db.ingest([write(dumps / f"{name}.txt", chain(3)) for name in ("a1", "a2", "b")])
        with pytest.raises(graphdb.Error, match=r"no model named 'frist'\. Did you mean 'first'"):
            db.remove(["b", "frist"])
        assert db.remove([]) == []
        assert db.remove(["a*", "first"]) == ["first", "a1", "a2"]
        assert whole_chains(db) == {"b": 3}


IMPORTS = """
import sys, graphdb
with graphdb.connect(sys.argv[1] or None) as db:
    list(db.sql("SELECT * FROM v_op"))
    print(*sorted({"sqlalchemy", "alembic", "pyarrow", "filelock"} & set(sys.modules)))
    assert not db.ingest(sys.argv[2]).failures
    print(*sorted({"sqlalchemy", "alembic", "pyarrow"} & set(sys.modules)))
"""


def test_heavy_libraries_load_only_when_needed(database, dumps):
    dump = write(dumps / "a.txt", chain(3))
    # Into a temporary database, into a new file, into a file, and into that again unchanged.
    new = database.with_name("new.duckdb")
    for path, imported in (("", "pyarrow"), (new, "pyarrow"), (database, "pyarrow"), (database, "")):
        with running(IMPORTS, path, dump) as process:
            assert process.communicate() == (f"\n{imported}\n", "")


@pytest.mark.parametrize("file", ["graphs.duckdb", None])
def test_a_query_finds_a_model_that_was_replaced_since_the_last_one(tmp_path, file):
    dump = tmp_path / "net.dot"
    with graphdb.connect(file and tmp_path / file) as db:
        for edges, nodes in (("a -> b", 2), ("a -> b -> c", 3)):
            dump.write_text(f"digraph {{ {edges} }}")
            db.ingest(dump)
            assert list(db.query("MATCH (n {model: 'net'}) RETURN count(*)")) == [(nodes,)]


def test_a_duckdb_without_the_faulty_optimizer_still_answers(monkeypatch):
    disabled = "SELECT current_setting('disabled_optimizers')"
    assert list(graphdb.connect().sql(disabled)) == [("common_subplan",)]
    monkeypatch.setattr(engine, "_FAULTY_OPTIMIZER", "one_that_has_gone")
    assert list(graphdb.connect().sql(disabled)) == [("",)]


def test_a_name_that_is_no_text_is_no_model(examples):
    with pytest.raises(graphdb.Error, match="There is no model named"):
        examples.query("RETURN 1", models="unet\udcff")
