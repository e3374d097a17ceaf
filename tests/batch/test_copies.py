"""Files with equal bytes are parsed once, and give the rows that parsing each would."""

import gzip
import os
import shutil
import zipfile
from pathlib import Path

import duckdb
import pytest

from graphdb.ingest import convert
from graphdb.ingest.workers import copies, dispatch
from graphdb.schema.tables import STORED_TABLES
from tests.dynamic import PROJECTION, save
from tests.paths import DUMPS, EXAMPLES
from tests.store.helpers import chain, cut_short, ingest, write

HLO, BUFFERS = DUMPS / "rnn-step-hlo.txt", DUMPS / "rnn-step-hlo-buffer-assignment.txt"
FLAWED = chain(3).replace("relu(%v1)", "relu(%undefined)")


@pytest.fixture
def parsed(monkeypatch):
    """The paths that this process has converted."""

    def convert_file(file, options):
        paths.append(file.path)
        return convert.convert_file(file, options)

    paths = []
    monkeypatch.setattr(dispatch, "convert_file", convert_file)
    return paths


def copy(original, *paths):
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original, path)


def everything(database):
    """Less the times of writing, and the stamp that a file gets once it is a little older."""
    columns = "COLUMNS(lambda c: c NOT IN ('ingested_at', 'stamp'))"
    with duckdb.connect(database, read_only=True) as connection:
        return {
            name: connection.execute(f"SELECT {columns} FROM {name}").fetchall() for name in STORED_TABLES
        }


def assert_as_if_each_were_parsed(database, dumps, monkeypatch, **options):
    other = shutil.copyfile(database, database.with_name("other.duckdb"))
    with monkeypatch.context() as patch:
        patch.setattr(copies, "_LARGEST_COMPARED", -1)
        patch.setattr(dispatch, "convert_file", convert.convert_file)
        expected = ingest(other, dumps, **options | {"jobs": 1, "scheduler": None})
    summary = ingest(database, dumps, **{"jobs": 1} | options)
    assert repr(summary) == repr(expected)
    assert everything(database) == everything(other)
    return summary


def test_each_example_is_parsed_once_under_any_name(database, dumps, parsed, monkeypatch):
    originals = [*EXAMPLES.iterdir(), write(dumps.parent / "flawed.txt", FLAWED), DUMPS / "inductor-cuda.txt"]
    for original in originals:
        copy(original, dumps / "a" / original.name, dumps / "b" / f"rank1-{original.name}")
    monkeypatch.setattr(copies, "_KEPT_IN_MEMORY", 50_000)
    summary = assert_as_if_each_were_parsed(database, dumps, monkeypatch)
    assert sorted(path.name for path in parsed) == sorted(path.name for path in originals)
    assert {Path(warning.source).parent.name for warning in summary.warnings} == {"a", "b"}
    assert ingest(database, dumps).unchanged == summary.added


def places_that_matter(dumps):
    for rank in "01":
        copy(HLO, *(dumps / rank / f"module_000{number}.f.before_optimizations.txt" for number in "12"))
        copy(
            EXAMPLES / "alexnet-training-fx.txt", dumps / rank / "a.py", dumps / rank / "fx_graph_readable.py"
        )
        write(dumps / rank / "broken.txt", cut_short())
        write(dumps / rank / "notes.txt", "no dump in here")
        save(dumps / rank / "net.onnx", PROJECTION)
    for rank in "234":
        copy(HLO, dumps / rank / "m.txt")
    copy(BUFFERS, dumps / "3" / "m-buffer-assignment.txt")
    write(dumps / "1" / "net.profile.json", '[{"name": "h", "medianMs": 1}]')
    with zipfile.ZipFile(dumps / "0" / "plain.zip", "w") as archive:
        archive.writestr("inner/flawed.txt", FLAWED)
    with zipfile.ZipFile(dumps / "0" / "timed.zip", "w") as archive:
        archive.write(dumps / "1" / "net.onnx", "net.onnx")
        archive.write(dumps / "1" / "net.profile.json", "net.profile.json")
    (dumps / "0" / "chain.txt.gz").write_bytes(gzip.compress(chain(5).encode()))
    for name in ("plain.zip", "timed.zip", "chain.txt.gz"):
        copy(dumps / "0" / name, dumps / "1" / name)


def test_a_copy_is_parsed_where_its_place_tells_something_else(database, dumps, parsed, monkeypatch):
    places_that_matter(dumps)
    assert_as_if_each_were_parsed(database, dumps, monkeypatch, dims={"batch": 2, "sequence": 3})
    in_second_rank = {path.name for path in parsed if path.parent.name == "1"}
    assert in_second_rank == {"broken.txt", "net.onnx", "net.profile.json", "timed.zip"}


def test_the_same_with_workers(database, dumps, monkeypatch):
    places_that_matter(dumps)
    monkeypatch.setattr(dispatch, "WORTH_WORKERS", 0)
    monkeypatch.setattr(dispatch, "_WORK_AHEAD_PER_WORKER", 1)
    assert_as_if_each_were_parsed(database, dumps, monkeypatch, jobs=2)


def test_a_spared_copy_is_read_again_when_its_own_sibling_appears(db, dumps, parsed):
    copy(HLO, dumps / "a.txt", dumps / "b.txt")
    db.ingest(dumps)
    assert parsed == [dumps / "a.txt"]
    copy(BUFFERS, dumps / "b-buffer-assignment.txt")
    assert db.ingest(dumps).replaced == ["b"]


def test_each_copy_keeps_its_own_sizes(db, dumps):
    for name, batch in (("a", 1), ("b", 5)):
        db.ingest(save(dumps / f"{name}.onnx", PROJECTION), dims={"batch": batch, "sequence": 1})
    db.ingest(dumps, vocabulary=write(dumps.parent / "ops.toml", '[kinds]\nSilu = "Relu"'))
    assert list(db.sql("SELECT name, macs FROM model ORDER BY name")) == [("a", 32), ("b", 160)]


def test_an_original_that_is_rewritten_does_not_stand_for_its_copy(db, dumps):
    def rewrite(progress):
        if progress.done == 1:
            os.utime(write(dumps / "b.txt", chain(4)), (0, 0))

    for name, steps in (("a", 2), ("b", 3), ("c", 3)):
        write(dumps / f"{name}.txt", chain(steps))
    db.ingest(dumps, progress=rewrite)
    assert list(db.sql("SELECT name, steps FROM model ORDER BY name")) == [("a", 2), ("b", 4), ("c", 3)]


def test_copies_are_parsed_if_there_is_no_room_to_keep_rows(db, dumps, tmp_path, monkeypatch, parsed):
    for name in "ab":
        write(dumps / f"{name}.txt", chain(3))
    monkeypatch.setattr(copies, "_KEPT_IN_MEMORY", 1)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    assert db.ingest(dumps).added == [path.stem for path in parsed] == ["a", "b"]


def test_equal_checkpoints_are_not_hashed(db, dumps, monkeypatch):
    for name in "ab":
        with zipfile.ZipFile(write(dumps / f"{name}.pt", ""), "w") as archive:
            archive.writestr(zipfile.ZipInfo("model/data.pkl"), b"\x80\x02")
    hashed = []
    monkeypatch.setattr(copies, "digest_of", hashed.append)
    assert (db.ingest(dumps).skipped, hashed) == (2, [])
