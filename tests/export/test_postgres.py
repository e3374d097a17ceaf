"""The export to a real PostgreSQL server."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import graphdb
from graphdb.export.postgres import layout, mirror
from graphdb.export.postgres.rows import send_rows
from graphdb.schema.tables import NOTE, TABLES
from graphdb.schema.views import V_OP, VIEWS
from tests import commands
from tests.bi.recipes import RECIPES
from tests.export.helpers import RELATIONS, multiset, names_in, rows_of
from tests.store.helpers import chain, wait_until, write, write_chains

ALL = ["m0000", "m0001", "m0002"]


def visible(value):
    """A value as PostgreSQL can hold it."""
    if isinstance(value, dict):
        return {visible(key): visible(item) for key, item in value.items()}
    return value.replace("\0", "␀") if isinstance(value, str) else value


def assert_same(db, postgres, where="true"):
    with postgres.connect() as connection:
        for name in RELATIONS:
            assert multiset(connection.execute(f"SELECT * FROM {name}")) == rows_of(db, name, where), name


def changes(summary):
    return summary.written, summary.unchanged, summary.removed


@pytest.fixture(scope="module")
def exported(awkward, server):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("graphdb.export.chosen.BATCH_ROWS", 100)
        awkward.export(server.url)
    return server


@pytest.mark.parametrize("name", RELATIONS)
def test_the_rows_are_those_of_duckdb(awkward, exported, name):
    def decoded(rows):  # the views give JSON as text
        as_text = [getattr(column, "stored_type", None) == "JSON" for column in RELATIONS[name].columns]
        for row in rows:
            yield [json.loads(v) if v and is_json else v for v, is_json in zip(row, as_text, strict=True)]

    query = f"SELECT * FROM {name}"
    expected = multiset(list(map(visible, row)) for row in decoded(awkward.sql(query)))
    assert multiset(decoded(exported.sql(query))) == expected != {}


@pytest.mark.parametrize("name", RELATIONS)
def test_the_columns_and_comments_are_the_declared_ones(exported, name):
    spelled = {
        "VARCHAR": "character varying",
        "TIMESTAMP": "timestamp without time zone",
        "DOUBLE": "double precision",
    }
    found = exported.sql(f"""
        SELECT attname, replace(format_type(atttypid, NULL), 'text', 'character varying'),
               col_description(attrelid, attnum)
        FROM pg_attribute WHERE attrelid = '{name}'::regclass AND attnum > 0 ORDER BY attnum""")
    assert found == [
        (c.name, spelled.get(c.type, c.type.lower()), c.comment) for c in RELATIONS[name].columns
    ]
    assert exported.sql(f"SELECT obj_description('{name}'::regclass)") == [(RELATIONS[name].comment,)]


def test_the_recipes_give_the_same_answers(examples, postgres):
    examples.export(postgres.url)
    for title, recipe in RECIPES.items():
        assert postgres.sql(recipe) == list(examples.sql(recipe)), title


def test_a_second_export_sends_only_what_changed(postgres, tmp_path):
    dumps = tmp_path / "dumps"
    write_chains(dumps, 4)
    versions = "SELECT xmin::text, ctid::text FROM node WHERE model_id = 0"
    with graphdb.connect() as db:
        db.ingest(dumps)
        assert changes(db.export(postgres.url)) == ([*ALL, "m0003"], [], [])
        untouched = postgres.sql(versions)
        assert changes(db.export(postgres.url)) == ([], [*ALL, "m0003"], [])

        db.ingest(dumps / "m0001.txt", tags={"run": "2"})
        db.ingest([write(dumps / "m0002.txt", chain(9)), write(dumps / "new.txt", chain(1))])
        db.remove("m0003")
        assert changes(db.export(postgres.url)) == (["m0001", "m0002", "new"], ["m0000"], ["m0003"])
        assert_same(db, postgres)

        assert changes(db.export(postgres.url, models="m0000")) == ([], ["m0000"], ["m0001", "m0002", "new"])
        assert_same(db, postgres, "model_id = 0")
        assert postgres.sql(versions) == untouched != []

        db.remove("*")
        assert changes(db.export(postgres.url)) == ([], [], ["m0000"])
        assert_same(db, postgres)


def test_a_rebuilt_database_may_use_the_same_ids_for_other_rows(db, chains_file, postgres, tmp_path):
    db.export(postgres.url)
    with graphdb.connect() as rebuilt:
        # m0001 has its old id, name and digest, but its nodes have other ids.
        rebuilt.ingest(write(tmp_path / "longer.txt", chain(20)))
        rebuilt.ingest(chains_file.with_name("dumps") / "m0001.txt", tags={"run": "1"})
        assert changes(rebuilt.export(postgres.url)) == (["longer", "m0001"], [], ["m0000", "m0002"])
        assert_same(rebuilt, postgres)


@pytest.mark.parametrize(
    "damage", ["DELETE FROM model WHERE model_id = 1", "DROP TABLE flow CASCADE", "DROP VIEW v_op"]
)
def test_what_was_deleted_on_the_server_comes_back(db, postgres, damage):
    db.export(postgres.url)
    postgres.sql(damage)
    db.export(postgres.url)
    assert_same(db, postgres)


def test_readers_see_the_last_export_during_the_next_and_after_it_fails(db, postgres, monkeypatch):
    db.export(postgres.url, models="m0000")

    def breaking_off(connection, source, table):
        send_rows(connection, source, table)
        if table.name == "flow":
            assert_same(db, postgres, "model_id = 0")
            postgres.sql(f"SELECT pg_terminate_backend({connection.info.backend_pid}, 60000)")

    monkeypatch.setattr(mirror, "send_rows", breaking_off)
    with pytest.raises(graphdb.Error, match="Cannot export to PostgreSQL"):
        db.export(postgres.url, models=["m0001", "m0002"])
    assert_same(db, postgres, "model_id = 0")


def test_a_first_export_that_fails_leaves_no_schema(awkward, server):
    server.sql("CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
    latin = server._replace(database="latin")
    with pytest.raises(graphdb.Error, match='no equivalent in encoding "LATIN1"'):
        awkward.export(latin.url)
    assert latin.sql("SELECT to_regnamespace('graphdb')") == [(None,)]


def test_two_exports_at_once_take_turns(db, postgres):
    postgres.sql(f"ALTER DATABASE {postgres.database} SET default_transaction_isolation = serializable")
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'advisory'"
    with ThreadPoolExecutor() as pool:
        with postgres.connect() as connection, connection.transaction():
            layout.enter_schema(connection, "graphdb")
            exports = [pool.submit(db.export, postgres.url) for _ in range(2)]
            wait_until(lambda: postgres.sql(waiting) == [(2,)])
        assert sorted(export.result().written for export in exports) == [[], ALL]
    assert_same(db, postgres)


@pytest.mark.parametrize(
    "theirs", ["TABLE graphdb.sales ()", "TABLE graphdb.model ()", "VIEW graphdb.v AS SELECT 1"]
)
def test_someone_elses_schema_is_left_alone(db, postgres, theirs):
    postgres.sql(f"CREATE SCHEMA graphdb; CREATE {theirs}")
    with pytest.raises(graphdb.Error, match="no export of graphdb's"):
        db.export(postgres.url)
    assert postgres.sql("SELECT count(*) FROM pg_class WHERE relnamespace = 'graphdb'::regnamespace") == [
        (1,)
    ]


def test_a_role_needs_no_more_than_an_empty_schema(db, postgres):
    role = postgres._replace(user=f"{postgres.database}_loader")
    postgres.sql(f"CREATE ROLE {role.user} LOGIN PASSWORD '{role.password}'")
    with pytest.raises(graphdb.Error, match="permission denied for database"):
        db.export(role.url)
    postgres.sql("CREATE SCHEMA graphdb")
    with pytest.raises(graphdb.Error, match="may not use the schema graphdb"):
        db.export(role.url)
    postgres.sql(f"GRANT ALL ON SCHEMA graphdb TO {role.user}")
    db.export(role.url)
    assert_same(db, postgres)


def test_a_schema_may_have_any_name_that_postgresql_keeps_whole(db, postgres):
    db.export(postgres.url, schema='Night "run" 100%s; é')
    assert postgres.sql('SELECT count(*) FROM "Night ""run"" 100%s; é".v_model') == [(3,)]
    for name in ("", "x" * 64, "a\0b", "$user"):
        with pytest.raises(graphdb.Error, match="cannot name a PostgreSQL schema"):
            db.export(postgres.url, schema=name)


def test_users_views_tables_and_grants_outlast_an_upgrade(db, postgres, monkeypatch):
    with monkeypatch.context() as older:
        older.setitem(VIEWS, "v_op", V_OP._replace(columns=V_OP.columns[:-1]))
        older.setitem(VIEWS, "v_flow", V_OP._replace(name="v_flow"))
        older.setitem(TABLES, "note", NOTE._replace(columns=NOTE.columns[:-1]))
        db.export(postgres.url, models="m0000")
    postgres.sql("""
        CREATE VIEW public.mine AS SELECT DISTINCT model FROM v_op JOIN node USING (node_id);
        CREATE TABLE latency AS SELECT 7 AS ms; GRANT SELECT ON v_op TO PUBLIC""")
    assert db.export(postgres.url).written == ALL
    assert_same(db, postgres)
    assert postgres.sql("SELECT count(*), min(ms) FROM public.mine, latency") == [(3, 7)]
    assert postgres.sql("SELECT has_table_privilege('public', 'v_op', 'SELECT')") == [(True,)]


def test_an_upgrade_that_would_drop_a_users_view_is_refused(db, postgres, monkeypatch):
    with monkeypatch.context() as older:
        older.setitem(VIEWS, "v_op", V_OP._replace(columns=V_OP.columns[1:]))
        db.export(postgres.url, models="m0000")
    postgres.sql("CREATE VIEW public.mine AS SELECT DISTINCT model FROM v_op")
    with pytest.raises(graphdb.Error, match=r"view public\.mine depends on view v_op"):
        db.export(postgres.url)
    assert postgres.sql("SELECT * FROM public.mine") == [("m0000",)]


def test_a_new_view_does_not_replace_a_users_of_that_name(db, postgres, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(layout, "VIEWS", {"v_op": V_OP})
        db.export(postgres.url)
    postgres.sql("CREATE VIEW v_tag AS SELECT 7")
    with pytest.raises(graphdb.Error, match=r"did not make graphdb\.v_tag"):
        db.export(postgres.url)
    assert postgres.sql("SELECT * FROM v_tag") == [(7,)]


def test_the_command_tells_what_it_sent(db, source, postgres):
    db.export(postgres.url, models=["m0000", "m0001"])
    url = postgres.url.replace("postgresql:", "postgresql+psycopg2:")
    run = commands.graphdb("export", url, "--model", "m000[12]", "--db", source)
    place = f"schema graphdb of database {postgres.database} at 127.0.0.1:{postgres.port}"
    assert (run.returncode, run.stdout) == (0, "")
    assert run.stderr == f"Exported 2 models to {place}: 1 sent, 1 unchanged, 1 removed\n"
    assert names_in(postgres) == ["m0001", "m0002"]
