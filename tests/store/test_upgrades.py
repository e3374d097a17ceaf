"""Upgrading, with revisions that exist only here."""

from contextlib import nullcontext

import duckdb
import pytest

import graphdb
from graphdb.store import revisions
from tests.store.helpers import (
    beside,
    chain,
    chains_in,
    copy_folder,
    held,
    ingest,
    with_and_without_reader,
    write,
)

REVISION = """
import sqlalchemy as sa
from alembic import op
revision, down_revision = {number!r}, {previous!r}
def upgrade():
    {body}
"""
ADD_COLUMN = "op.add_column('node', sa.Column('extra', sa.Integer)); op.execute('UPDATE node SET extra = 7')"
NO_VIEWS = "assert not op.get_bind().exec_driver_sql('FROM duckdb_views() WHERE view_name ^@ \\'v_\\'').all()"


@pytest.fixture
def add_revision(database, tmp_path, monkeypatch):
    folder = copy_folder(revisions.MIGRATIONS, tmp_path / "migrations")
    monkeypatch.setattr(revisions, "MIGRATIONS", folder)

    def add(body):
        revisions.record_schema()
        previous = revisions.known_revisions()[-1]
        number = f"{int(previous) + 1:04}"
        text = REVISION.format(number=number, previous=previous, body=body)
        write(folder / "versions" / f"{number}_test.py", text)

    return add


@with_and_without_reader
def test_the_first_write_upgrades(database, dumps, add_revision, with_reader):
    with duckdb.connect(database) as connection:
        connection.execute("CREATE VIEW mine AS SELECT name FROM v_model")
    add_revision(ADD_COLUMN)
    add_revision(NO_VIEWS)
    with held(database, read_only=True) if with_reader else nullcontext():
        ingest(database, write(dumps / "a.txt", chain(3)))
    assert chains_in(database) == {"first": 2, "a": 3}
    with graphdb.connect(database) as db:
        extras = (
            "SELECT DISTINCT m.name, extra FROM mine JOIN model m USING (name) JOIN node USING (model_id)"
        )
        assert dict(db.sql(extras)) == {"first": 7, "a": None}
        assert list(db.sql("SELECT comment FROM duckdb_views() WHERE view_name = 'v_tag'")) != [(None,)]
    assert beside(database) == []


def test_an_ingest_of_an_unchanged_dump_upgrades_too(database, first_database, add_revision):
    add_revision(ADD_COLUMN)
    assert ingest(database, first_database.with_name("first.txt")).unchanged == ["first"]
    assert chains_in(database) == {"first": 2}


def test_an_upgrade_that_fails_at_its_second_revision_changes_nothing(database, dumps, add_revision):
    add_revision(ADD_COLUMN)
    add_revision("op.execute(\"SELECT error('no good')\")")
    before = database.read_bytes()
    with pytest.raises(graphdb.DatabaseError, match=r"Cannot upgrade .*no good"):
        ingest(database, write(dumps / "a.txt", chain(3)))
    assert database.read_bytes() == before
    assert beside(database) == []
