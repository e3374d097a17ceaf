"""What the release exported is brought up to date by the next export, from an older file or not."""

import duckdb
import pytest

import graphdb
from tests.export.helpers import RELATIONS, multiset, names_in, rows_of
from tests.release.files import released
from tests.store.helpers import execute


@pytest.fixture(params=["old", "upgraded"])
def db(request):
    with graphdb.connect(request.getfixturevalue(request.param)) as database:
        yield database


def test_a_parquet_folder(db, tmp_path):
    folder = released("parquet", tmp_path)
    (folder / "notes.txt").write_text("mine")
    db.export(folder)
    assert {path.name for path in folder.iterdir()} == {"notes.txt", *(f"{n}.parquet" for n in RELATIONS)}
    for name in RELATIONS:
        file = f"'{folder}/{name}.parquet'"
        assert db.sql(f"FROM {file}").columns == db.sql(f"FROM {name}").columns
        assert multiset(db.sql(f"SELECT model_id FROM {file}")) == multiset(
            db.sql(f"SELECT model_id FROM {name}")
        )


@pytest.mark.parametrize("upgrade_first", [False, True])
def test_a_snapshot(db, tmp_path, upgrade_first):
    file = released("snapshot.duckdb", tmp_path)
    with graphdb.connect(file) as snapshot:
        assert rows_of(snapshot, "v_op") == rows_of(db, "v_op", "model = 'unet-onnx'")
        if upgrade_first:
            assert snapshot.upgrade()
        db.export(file)
        assert not snapshot.upgrade()
        for name in RELATIONS:
            assert rows_of(snapshot, name) == rows_of(db, name), name


def test_a_snapshot_that_its_user_changed_stays_theirs_through_an_upgrade(db, tmp_path):
    file = released("snapshot.duckdb", tmp_path)
    execute(file, "CREATE VIEW mine AS FROM v_model")
    with graphdb.connect(file) as snapshot:
        assert snapshot.upgrade()
        with pytest.raises(graphdb.Error, match="not a snapshot as graphdb exported it"):
            db.export(file)
        assert names_in(snapshot) == ["unet-onnx"]
    with duckdb.connect(file, read_only=True) as connection:
        assert connection.execute("SELECT name FROM mine").fetchall() == [("unet-onnx",)]


def test_a_postgresql_schema(db, postgres, tmp_path):
    postgres.sql(released("postgres.sql", tmp_path).read_text())
    reader = f"reader_of_{postgres.database}"
    postgres.sql(f"CREATE ROLE {reader}; GRANT SELECT ON ALL TABLES IN SCHEMA graphdb TO {reader}")
    granted = (
        f"SELECT table_name FROM information_schema.table_privileges WHERE grantee = '{reader}' ORDER BY 1"
    )
    grants = postgres.sql(granted)
    theirs = [name for (name,) in grants if name in RELATIONS]
    postgres.sql(";".join(f"CREATE VIEW public.my_{name} AS SELECT * FROM {name}" for name in theirs))

    assert sorted(db.export(postgres.url).written) == names_in(db)
    for name in RELATIONS:
        assert multiset(postgres.sql(f"SELECT * FROM {name}")) == rows_of(db, name), name
    for name in theirs:
        assert postgres.sql(f"SELECT count(*) FROM public.my_{name}") == list(
            db.sql(f"SELECT count(*) FROM {name}")
        )
    assert postgres.sql(granted) == grants != []
    db.upgrade()
    assert db.export(postgres.url).written == []
