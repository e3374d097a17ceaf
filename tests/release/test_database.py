"""The released database is read as it is, and upgraded with all that its user added."""

import json
import signal

import duckdb
import pytest

import graphdb
from graphdb.schema import ddl
from graphdb.schema.tables import FLOW_ENDS, STORED_TABLES
from graphdb.schema.views import VIEWS
from graphdb.store import revisions
from tests import commands
from tests.export.helpers import files_in, multiset, rows_of
from tests.store.helpers import beside, chain, execute, held, ingest, running, write

RELEASED = revisions.released_schema("0001")
NEW_TABLES = [name for name in STORED_TABLES if name not in RELEASED]
NEW_COLUMNS = [
    (name, column)
    for name, table in STORED_TABLES.items()
    for column in table.columns
    if name in RELEASED and column.name not in RELEASED[name]
]
USERS_OWN = ["latency", "retired", "timed", "all_of_model", "all_of_v_model", "ever", "team.owned"]
USERS_OWN += ["ops_of('unet-onnx')", "(SELECT mib(8, unit := 2), team.shout('a'))"]
LISTINGS = [
    "SHOW TABLES",
    "SHOW ALL TABLES",
    "SHOW DATABASES",
    "FROM information_schema.tables",
    "FROM information_schema.columns",
    "FROM information_schema.schemata",
    "SELECT table_name, constraint_text FROM duckdb_constraints()",
    "SELECT index_name, table_name FROM duckdb_indexes()",
    "SELECT nspname, relname, relkind FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace",
]


def comment_on(db, relation, column):
    listed = "SELECT comment FROM duckdb_columns() WHERE table_name = ? AND column_name = ?"
    [(comment,)] = db.sql(listed, [relation, column])
    return comment


def test_the_record_of_the_revision_is_what_the_release_wrote(old):
    with duckdb.connect(old, read_only=True) as connection:
        for name, comments in RELEASED.items():
            assert ["", *connection.sql(f"FROM {name}").columns] == list(comments)


@pytest.mark.parametrize("database", ["old", "upgraded"])
def test_every_stored_row_is_there_and_what_is_new_is_empty(request, old, database):
    with duckdb.connect(old, read_only=True) as connection:
        stored = {}
        for name in RELEASED.keys() & STORED_TABLES.keys():
            columns = ", ".join(ddl.quoted(column) for column in RELEASED[name] if column)
            query = f"SELECT CAST(COLUMNS(*) AS VARCHAR) FROM (SELECT {columns} FROM {name})"
            stored[query] = connection.execute(query).fetchall()
    with graphdb.connect(request.getfixturevalue(database)) as db:
        assert {query: list(db.sql(query)) for query in stored} == stored
        for table, column in NEW_COLUMNS:
            if column.name not in FLOW_ENDS or database == "old":
                assert list(db.sql(f'SELECT DISTINCT "{column.name}" FROM graphdb.main.{table}')) == [(None,)]
        assert not any(db.sql(f"FROM {table}") for table in NEW_TABLES)


def test_it_reads_the_same_before_and_after_the_upgrade(old, upgraded):
    with graphdb.connect(old) as before, graphdb.connect(upgraded) as after:
        flow = f"(SELECT * EXCLUDE ({', '.join(FLOW_ENDS)}) FROM flow)"
        for relation in [*(ddl.RELATIONS.keys() - {"flow"}), flow, *USERS_OWN]:
            assert rows_of(before, relation) == rows_of(after, relation), relation
        for listing in LISTINGS:
            assert multiset(before.sql(listing)) == multiset(after.sql(listing)), listing


def test_the_upgrade_gives_each_flow_its_ends_and_a_query_does_without_them(old, upgraded):
    stored = f"SELECT flow_id, {', '.join(FLOW_ENDS)} FROM flow"
    joined = """SELECT flow_id, a.kind, b.kind, a.step IS NOT NULL, b.step IS NOT NULL
                FROM flow JOIN node a ON a.node_id = src_id JOIN node b ON b.node_id = dst_id"""
    text = "MATCH (a:Op)-->(b:Activation) RETURN a.kind, b.kind, count(*)"
    with graphdb.connect(old) as before, graphdb.connect(upgraded) as after:
        assert multiset(after.sql(stored, strict=True)) == multiset(before.sql(joined))
        assert "src_kind are unknown in 7 models" in before.sql(stored).warnings[0]
        assert before.query(text)
        assert multiset(before.query(text)) == multiset(after.query(text))
        assert ("JOIN node" in before.explain(text), "JOIN node" in after.explain(text)) == (True, False)


@pytest.mark.parametrize("database", ["old", "upgraded"])
def test_the_users_comments_stay_beside_todays(request, database):
    with graphdb.connect(request.getfixturevalue(database)) as db:
        assert comment_on(db, "model", "producer") == "Ask before trusting this."
        assert comment_on(db, "v_op", "macs") == "Halve for our chip."
        assert comment_on(db, "all_of_model", "name") == "First column of the sheet."
        assert dict(db.sql("SELECT view_name, comment FROM duckdb_views"))["all_of_model"]
        assert dict(db.sql("SELECT table_name, comment FROM duckdb_tables"))["latency"]
        for table, column in NEW_COLUMNS:
            assert comment_on(db, table, column.name) == column.comment


def test_a_cursor_on_the_older_file_cannot_write(old):
    with graphdb.connect(old) as db, pytest.raises(duckdb.Error, match="read-only"):
        db._store.cursor().execute("DROP VIEW v_op")


def test_a_filter_on_one_model_reaches_the_stored_tables(old):
    def scans(operator):
        if "Table" in operator.get("extra_info", {}):
            yield operator["extra_info"]
        for child in operator["children"]:
            yield from scans(child)

    with graphdb.connect(old) as db:
        for relation in ("model", "node", "v_tensor"):
            [(_, plan)] = db.sql(f"EXPLAIN (FORMAT json) FROM {relation} WHERE model_id = 2")
            found = [scan for root in json.loads(plan) for scan in scans(root)]
            large = [scan for scan in found if scan["Table"].endswith(("model", "node", "tensor"))]
            assert large
            assert all("model_id" in str(scan.get("Filters")) for scan in large), large


READ_EVERYTHING = """
import sys, graphdb
with graphdb.connect(sys.argv[1]) as db:
    print(len(list(db.models())), *db.sql("SELECT count(*) FROM timed"), db.show("unet-onnx").format)
    assert db.query("MATCH (c:Conv) RETURN c") and db.schema() and db.memory("unet-onnx").peak_bytes
    for target in ("parquet", "snapshot.duckdb"):
        db.export(f"{sys.argv[2]}/{target}")
    try:
        db.upgrade()
    except graphdb.DatabaseError as error:
        print(error)
"""


def test_it_is_read_in_a_folder_that_cannot_be_written(old, other_user):
    database = other_user.read_only_copy(old)
    before = files_in(database.parent)
    printed = other_user.run(READ_EVERYTHING, database, other_user.home)
    assert printed.splitlines() == ["7 (2,) onnx", f"Cannot write {database}: Permission denied"]
    assert files_in(database.parent) == before


def test_the_command_upgrades_once(old):
    assert commands.graphdb("upgrade", "--db", old).stderr == f"Upgraded {old}.\n"
    before = old.read_bytes()
    assert commands.graphdb("upgrade", "--db", old).stderr == f"{old} is up to date.\n"
    assert (old.read_bytes(), beside(old)) == (before, [])
    assert commands.graphdb("upgrade", "--db", old.with_name("absent.duckdb")).returncode == 1


def test_a_write_upgrades_beside_a_reader_and_is_seen_by_an_open_database(old, tmp_path):
    with graphdb.connect(old) as db, held(old, read_only=True):
        assert not db.sql("FROM all_of_model WHERE name = 'a'")
        ingest(old, write(tmp_path / "a.txt", chain(3)))
        assert db.sql("FROM all_of_model WHERE name = 'a'")
        assert not db.upgrade()


def test_a_removal_of_no_model_does_not_upgrade(old):
    before = old.read_bytes()
    with graphdb.connect(old) as db, pytest.raises(graphdb.Error, match="no model named"):
        db.remove("absent")
    assert old.read_bytes() == before


def test_a_new_file_equals_an_upgraded_one(upgraded, examples_file):
    names = [*ddl.RELATIONS, "alembic_version"]
    definitions = """
        SELECT table_name, sql, comment FROM duckdb_tables() WHERE table_name IN $names
        UNION ALL SELECT view_name, sql, comment FROM duckdb_views() WHERE view_name IN $names
        UNION ALL SELECT table_name, column_name, comment FROM duckdb_columns() WHERE table_name IN $names
        UNION ALL SELECT version_num, NULL, NULL FROM alembic_version"""
    with graphdb.connect(examples_file) as new, graphdb.connect(upgraded) as migrated:
        ours, theirs = (set(db.sql(definitions, {"names": names})) for db in (new, migrated))
    assert {row[:2] for row in ours ^ theirs} == {("model", "producer"), ("v_op", "macs")}  # users' comments


def test_a_revision_only_adds():
    """Programs count on the order of columns, and reading an older file on new ones being nullable."""
    for name, comments in RELEASED.items():
        assert list(ddl.declared_comments()[name])[: len(comments)] == list(comments)
    assert not any(column.required for _, column in NEW_COLUMNS)
    assert all(map(revisions.released_schema, revisions.known_revisions()[:-1]))


@pytest.mark.parametrize(
    "statements",
    [
        "CREATE VIEW mine AS SELECT * FROM main.model UNION ALL SELECT * FROM retired",
        "CREATE VIEW mine AS FROM all_of_model UNION ALL FROM retired; CREATE VIEW a AS FROM mine",
        'CREATE VIEW team."b AS c" (x) AS FROM model UNION FROM retired;'
        'CREATE VIEW mine AS FROM team."b AS c"',
        "CREATE TABLE w AS SELECT 1 AS {new}; CREATE VIEW mine AS SELECT {new}, 'main.model' FROM model, w",
        "CREATE VIEW mine AS WITH m AS (FROM model) FROM m EXCEPT FROM retired",
        "ALTER TABLE model ADD owner VARCHAR DEFAULT 'me'; CREATE VIEW mine AS SELECT owner FROM model",
        "CREATE TABLE mine (name VARCHAR REFERENCES latency (name)); INSERT INTO mine VALUES ('unet-onnx')",
        "CREATE TYPE mood AS ENUM ('up'); CREATE SEQUENCE s;"
        "CREATE TABLE mine (n INT DEFAULT nextval('s'), m mood, twice INT AS (2 * n));"
        "INSERT INTO mine (m) VALUES ('up')",
        "CREATE TABLE gone (a INT); CREATE VIEW broken AS FROM gone; COMMENT ON COLUMN broken.a IS 'a';"
        "DROP TABLE gone; DROP VIEW v_tag; CREATE VIEW mine AS SELECT 1",
    ],
)
def test_whatever_a_user_built_gives_the_same_rows(old, tmp_path, statements):
    new = next(column.name for table, column in NEW_COLUMNS if table == "model")
    execute(old, statements.format(new=new))
    query = "SELECT CAST(COLUMNS(*) AS VARCHAR) FROM mine"
    with duckdb.connect(old, read_only=True) as connection:
        rows = multiset(connection.execute(query).fetchall())
    with graphdb.connect(old) as db:
        assert multiset(db.sql(query)) == rows
        db.export(tmp_path / "parquet", models="unet-nncf")
        assert db.upgrade()
        assert multiset(db.sql(query)) == rows
        assert all(db.sql(f"FROM {view}") is not None for view in VIEWS)


@pytest.mark.parametrize(
    ("statements", "query", "cause"),
    [
        ("CREATE TABLE {table} AS SELECT 5 AS a", "FROM {table}", "needs the name {table},"),
        ("CREATE VIEW {table} AS SELECT 5 AS a", "FROM {table}", "needs the name {table},"),
        ("ALTER TABLE model ADD {new} INT DEFAULT 5", "SELECT max({new}) FROM model", "name model.{new},"),
        (
            "CREATE MACRO m() AS TABLE FROM model; CREATE VIEW mine AS FROM m() UNION FROM retired",
            "SELECT 5 FROM mine LIMIT 1",
            "would break your view mine",
        ),
    ],
)
def test_what_an_upgrade_would_harm_stops_it_and_is_still_read(old, statements, query, cause):
    names = {"table": NEW_TABLES[0], "new": next(c.name for table, c in NEW_COLUMNS if table == "model")}
    execute(old, statements.format(**names))
    before = old.read_bytes()
    with graphdb.connect(old) as db:
        with pytest.raises(graphdb.DatabaseError, match=cause.format(**names)):
            db.upgrade()
        assert list(db.sql(query.format(**names))) == [(5,)]
    assert (old.read_bytes(), beside(old)) == (before, [])


KILLED_UPGRADE = """
import os, sys, graphdb
from graphdb.store import upgrade
setattr(upgrade, sys.argv[2], lambda *_: os.kill(os.getpid(), 9))
graphdb.connect(sys.argv[1]).upgrade()
"""


@pytest.mark.parametrize("at", ["_run_revisions", "keep_views"])
def test_a_killed_upgrade_changes_nothing_and_the_next_clears_up(old, at):
    before = old.read_bytes()
    with running(KILLED_UPGRADE, old, at) as process:
        assert process.wait() == -signal.SIGKILL
    assert old.read_bytes() == before
    with graphdb.connect(old) as db:
        rows = rows_of(db, "v_op")
        assert db.upgrade()
        assert rows_of(db, "v_op") == rows
    assert beside(old) == []
