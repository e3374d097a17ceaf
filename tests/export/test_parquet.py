"""The folder of Parquet, read back by pyarrow."""

import json
from datetime import UTC
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import graphdb
from graphdb.schema.views import VIEWS
from tests.export.helpers import RELATIONS, files_in, multiset, rows_of


def read(folder, name):
    """The rows as graphdb gives them: JSON decoded, and times in UTC without a zone."""
    table = pq.read_table(folder / f"{name}.parquet")
    assert table.column_names == [column.name for column in RELATIONS[name].columns]
    decoders = {"JSON": json.loads, "TIMESTAMP": lambda time: time.astimezone(UTC).replace(tzinfo=None)}
    columns = [
        [value if value is None or c.type not in decoders else decoders[c.type](value) for value in values]
        for c, values in zip(RELATIONS[name].columns, table.to_pydict().values(), strict=True)
    ]
    return multiset(zip(*columns, strict=True))


def models_in(folder):
    return sorted(pq.read_table(folder / "v_model.parquet")["model"].to_pylist())


@pytest.fixture(scope="module")
def exported(awkward, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    with pytest.MonkeyPatch.context() as patch:  # so that the examples take several of each
        patch.setattr("graphdb.export.chosen.PART_NODES", 600)
        patch.setattr("graphdb.export.chosen.BATCH_ROWS", 100)
        awkward.export(folder)
    return folder


def test_there_is_a_file_for_each_table_and_view_and_no_other(exported):
    assert {path.name for path in exported.iterdir()} == {f"{name}.parquet" for name in RELATIONS}


@pytest.mark.parametrize("name", RELATIONS)
def test_the_rows_are_those_of_the_database(awkward, exported, name):
    assert read(exported, name) == rows_of(awkward, name) != {}


@pytest.mark.parametrize("name", RELATIONS)
def test_the_types_are_those_that_every_engine_has(exported, name):
    file = pq.ParquetFile(exported / f"{name}.parquet")
    for column in file.schema:
        logical = json.loads(column.logical_type.to_json())
        assert (column.physical_type, logical["Type"]) in {
            *(("BOOLEAN", "None"), ("DOUBLE", "None"), ("INT32", "None"), ("INT64", "None")),
            *(("BYTE_ARRAY", "String"), ("INT64", "Timestamp")),
        }
        if logical["Type"] == "Timestamp":
            assert (logical["timeUnit"], logical["isAdjustedToUTC"]) == ("microseconds", True)
        assert column.max_repetition_level == 0 or name not in VIEWS
    comments = [field.metadata[b"comment"].decode() for field in file.schema_arrow]
    assert comments == [column.comment for column in RELATIONS[name].columns]


def test_a_selection_replaces_all_that_was_there(db, tmp_path):
    folder = tmp_path / "new" / "out"
    db.export(folder)
    assert db.export(folder, models="*1", tags={"run": "1"}).written == ["m0001"]
    for name in RELATIONS:
        assert read(folder, name) == rows_of(db, name, "model_id = 1")


def test_an_empty_database_gives_empty_files(tmp_path):
    with graphdb.connect() as db:
        assert db.export(tmp_path).written == []
    assert [read(tmp_path, name) for name in RELATIONS] == [{}] * len(RELATIONS)


def test_what_users_add_to_the_folder_stays(db, tmp_path):
    folder = tmp_path / "out"
    db.export(folder)
    (folder / "reports").mkdir()
    (folder / "reports" / "node.parquet").write_text("mine")
    (folder / "node copy.parquet").write_bytes((folder / "node.parquet").read_bytes())
    theirs = {path: data for path, data in files_in(folder).items() if path.stem not in RELATIONS}
    (folder / "model.parquet").chmod(0o640)
    db.export(folder, models="m0002")
    assert models_in(folder) == ["m0002"]
    assert theirs.items() <= files_in(folder).items()
    assert (folder / "reports" / "node.parquet").read_text() == "mine"
    assert (folder / "model.parquet").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    "put_back",
    [
        lambda file, original: file.write_text("mine"),
        lambda file, original: file.mkdir(),
        lambda file, original: file.symlink_to(original),
        lambda file, original: pq.write_table(pq.read_table(original).slice(1), file),
    ],
    ids=["other text", "a folder", "a link", "edited"],
)
def test_a_file_of_the_users_under_one_of_our_names_is_not_replaced(db, tmp_path, put_back):
    folder = tmp_path / "out"
    db.export(folder)
    put_back(folder / "node.parquet", (folder / "node.parquet").rename(tmp_path / "original"))
    before = files_in(folder)
    with pytest.raises(graphdb.Error, match=r"did not write .*node\.parquet"):
        db.export(folder, models="m0002")
    assert files_in(folder) == before


def test_a_folder_that_is_in_other_use_is_refused(db, source):
    with pytest.raises(graphdb.Error, match="holds other files"):
        db.export(source.parent)
    assert list(source.parent.iterdir()) == [source]


@pytest.mark.parametrize("renames", [0, 5, len(RELATIONS), len(RELATIONS) + 5])
def test_ctrl_c_while_the_files_change_places_puts_the_old_ones_back(db, tmp_path, monkeypatch, renames):
    folder = tmp_path / "out"
    db.export(folder)
    before, rename, done = files_in(folder), Path.rename, []
    inodes = {path.stat().st_ino for path in before}

    def interrupted(old, new):
        done.append(rename(old, new))
        if len(done) == renames + 1:
            # A kill would leave this: some files missing, but none of the other export.
            still_old = {path.stat().st_ino in inodes for path in folder.glob("*.parquet")}
            assert len(still_old) <= 1
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        db.export(folder, models="m0002")
    assert files_in(folder) == before
