"""`sql` reads anything, and changes nothing."""

import duckdb
import pytest

import graphdb
from tests.store.helpers import chain, whole_chains, write


@pytest.fixture(scope="module", params=["file", "temporary"])
def db(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sql")
    with graphdb.connect(folder / "graphs.duckdb" if request.param == "file" else None) as database:
        database.ingest(write(folder / "a.txt", chain(3)))
        yield database


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM node",
        "DROP VIEW v_op",
        "CREATE TEMP TABLE t (a INT)",
        "COMMIT",
        "COMMIT; DELETE FROM node",
        "SELECT 1; SELECT 2",
        "WITH gone AS (DELETE FROM node RETURNING *) SELECT * FROM gone",
        "EXPLAIN ANALYZE DELETE FROM node",
        "COPY node TO 'out.csv'",
        "/* SELECT */ COPY node TO 'out.csv'",
        "EXPLAIN ANALYZE COPY node TO 'out.csv'",
        "EXPLAIN (ANALYZE, FORMAT json) COPY node TO 'out.csv'",
        "WITH c AS (COPY node TO 'out.csv') SELECT * FROM c",
        "SELECT 'é€', * FROM (WITH c AS MATERIALIZED (/* */ copy node TO 'out.csv') FROM c)",
        "FROM query('WITH c AS (COPY node TO ''out.csv'') FROM c')",
        "FROM system.main.\"QUERY\" ('SELECT 1')",
        "FROM enable_logging(storage = 'file', storage_path = 'logs')",
        "EXPORT DATABASE 'out'",
        "ATTACH 'other.duckdb'",
        "LOAD 'missing.duckdb_extension'",
        "SET threads = 1",
        "PRAGMA enable_profiling",
        "CHECKPOINT",
        "",
        "-- only a comment",
    ],
)
def test_refused(db, statement, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(graphdb.QueryError, match=r"Only SQL that reads|Expected one SQL statement"):
        list(db.sql(statement))
    assert list(tmp_path.iterdir()) == []
    assert whole_chains(db) == {"a": 3}


@pytest.mark.parametrize(
    ("statement", "first_row"),
    [
        ("-- how many?\nselect count(*) from v_op;", (3,)),
        ("(FROM model SELECT name) UNION ALL (SELECT 'b') ORDER BY 1", ("a",)),
        ("SELECT 'x AS (COPY y) query(1)' AS \"as (copy\"", ("x AS (COPY y) query(1)",)),
        ("SELECT 'query' IN ('query')", (True,)),
        ("WITH query (a) AS (VALUES (1)) FROM query", (1,)),
        ("SELECT * FROM (VALUES (1)) AS checkpoint(a)", (1,)),
        ("SELECT count(copy) FROM (SELECT 1 AS copy)", (1,)),
        ("PIVOT (SELECT model, kind FROM v_op) ON kind USING count(*)", ("a", 3)),
        ("DESCRIBE v_tag", ("model_id", "BIGINT")),
        ("SUMMARIZE SELECT steps FROM model", ("steps", "INTEGER", "3")),
        ("SHOW TABLES", ()),
        ("EXPLAIN SELECT 1", ("physical_plan",)),
        ("EXPLAIN (ANALYZE, FORMAT json) SELECT 1", ("analyzed_plan",)),
    ],
)
def test_answered(db, statement, first_row):
    assert next(iter(db.sql(statement)))[: len(first_row)] == first_row


@pytest.mark.parametrize("name", ["latency.csv", "latency.parquet"])
def test_joins_the_users_own_file(db, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with duckdb.connect() as connection:
        connection.execute(f"COPY (SELECT 'Relu' AS kind, 5 AS ms) TO '{name}'")
    assert list(db.sql(f"SELECT sum(ms) FROM v_op JOIN '{name}' USING (kind)")) == [(15,)]


def test_extensions_do_not_load_by_themselves(db):
    settings = (
        "SELECT current_setting('autoload_known_extensions'), current_setting('autoinstall_known_extensions')"
    )
    assert list(db.sql(settings)) == [(False, False)]


def test_parameters(db):
    assert list(db.sql("SELECT steps FROM model WHERE name = ?", ["a"])) == [(3,)]
    assert list(db.sql("SELECT steps FROM model WHERE name = $name", {"name": "a"})) == [(3,)]


@pytest.mark.parametrize(
    ("statement", "message"),
    [("SELEC 1", "syntax error"), ("SELECT * FROM nodes", "nodes"), ("SELECT '\ud800'", "surrogates")],
    ids=["syntax", "name", "not Unicode"],
)
def test_mistakes_are_query_errors(db, statement, message):
    with pytest.raises(graphdb.QueryError, match=message):
        list(db.sql(statement))


def test_json_that_only_duckdb_reads_stays_text():
    with graphdb.connect() as db:
        assert list(db.sql("SELECT '[1,]'::JSON, ['[1,]'::JSON, '[1]']")) == [("[1,]", ["[1,]", [1]])]
        assert list(db.sql("SELECT MAP {[1]: '2'::JSON}")) == [({"key": [[1]], "value": ["2"]},)]


def test_a_value_that_python_cannot_hold_is_an_error():
    with graphdb.connect() as db, pytest.raises(graphdb.QueryError, match="Cast it to VARCHAR"):
        db.sql("SELECT INTERVAL 2000000000 DAY")
