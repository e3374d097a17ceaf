"""The revisions, the declarations and the reference page all tell the same schema."""

import duckdb
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

import graphdb
from graphdb.schema.metadata import build_metadata
from graphdb.schema.reference import COMMAND, reference
from graphdb.schema.tables import STORED_TABLES
from graphdb.schema.views import VIEWS
from graphdb.store import revisions
from tests.paths import ROOT

RELATIONS = STORED_TABLES | VIEWS
COLUMNS = """
    SELECT table_name, column_name, data_type, is_nullable, comment FROM duckdb_columns()
    WHERE NOT internal AND table_name <> 'alembic_version' ORDER BY table_name, column_index"""


def declared_columns():
    return [
        (name, column.name, column.type, not getattr(column, "required", False), column.comment)
        for name in sorted(RELATIONS)
        for column in RELATIONS[name].columns
    ]


def test_a_new_file_has_the_declared_columns_with_their_comments(database):
    with graphdb.connect(database) as db:
        assert list(db.sql(COLUMNS)) == declared_columns()


def test_tables_and_views_have_their_comments(database):
    with graphdb.connect(database) as db:
        tables = db.sql(
            "SELECT table_name, comment FROM duckdb_tables() WHERE table_name <> 'alembic_version'"
        )
        views = db.sql("SELECT view_name, comment FROM duckdb_views() WHERE NOT internal")
        assert dict([*tables, *views]) == {name: relation.comment for name, relation in RELATIONS.items()}


def test_a_temporary_database_has_the_same_columns():
    with graphdb.connect() as db:
        assert [row[:4] for row in db.sql(COLUMNS)] == [row[:4] for row in declared_columns()]


def test_alembic_finds_nothing_to_migrate(database):
    engine = sa.create_engine(sa.URL.create("duckdb", database=str(database)), poolclass=sa.NullPool)
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), build_metadata()) == []


def test_file_names_give_the_revisions_in_alembics_order():
    scripts = ScriptDirectory(revisions.MIGRATIONS).walk_revisions()
    assert [script.revision for script in scripts][::-1] == revisions.known_revisions()


def test_the_file_has_the_storage_format_of_old_drivers(database):
    with duckdb.connect(database, read_only=True) as connection:
        [(tags,)] = connection.execute("SELECT tags FROM duckdb_databases() WHERE NOT internal").fetchall()
    assert tags["storage_version"] == "v1.0.0+"


def test_the_reference_page_is_up_to_date():
    page = (ROOT / "docs" / "schema.md").read_text(encoding="utf-8")
    assert page == reference(), f"docs/schema.md is stale. Run: {COMMAND}"
