"""Drives, backslashes, and names that differ only in case."""

import os
import zipfile

import pytest

from graphdb.ingest.files import find
from tests.store.helpers import chain, whole_chains, write


def test_names_have_slashes_and_sources_are_windows_paths(db, dumps):
    files = [write(dumps / run / "net.txt", chain(2)) for run in ("one", "two")]
    with zipfile.ZipFile(dumps / "all.zip", "w") as archive:
        archive.writestr("a/inner.txt", chain(2))
        archive.writestr("b/inner.txt", chain(2))
    db.ingest(dumps)
    assert dict(db.sql("SELECT name, source FROM model")) == {
        "one/net": str(files[0]),
        "two/net": str(files[1]),
        "a/inner": f"{dumps / 'all.zip'}!a/inner.txt",
        "b/inner": f"{dumps / 'all.zip'}!b/inner.txt",
    }


def test_neighbours_are_told_apart_by_their_extensions(db, dumps):
    db.ingest([write(dumps / name, chain(2)) for name in ("net.log", "net.txt")])
    assert whole_chains(db) == {"net": 2, "net.txt": 2}


def test_every_spelling_of_a_path_is_the_same_model(db, dumps):
    file = write(dumps / "run" / "Net.txt", chain(2))
    assert db.ingest(str(file).upper()).added == ["Net"]
    for spelling in (file.as_posix(), str(file).lower(), dumps, rf"{dumps}\*\NET.TXT"):
        assert db.ingest(spelling).unchanged == ["Net"], spelling


@pytest.mark.parametrize("pattern", ["", r"\*\*.TXT", r"\**\*.txt", "/**/*.txt"])
def test_prune_and_exclude_take_backslashes(db, dumps, pattern):
    gone, spared, _ = (write(dumps / f"{name}.txt", chain(2)) for name in ("a/gone", "a/spared", "a/kept"))
    db.ingest(dumps)
    gone.unlink()
    spared.unlink()
    assert db.ingest(f"{dumps}{pattern}", prune=True, exclude=r"A\sp*").removed == ["gone"]


def test_a_file_is_read_again_though_its_size_and_time_are_as_before(db, dumps, monkeypatch):
    monkeypatch.setattr(find, "_SETTLING_NS", -(10**9))
    file = write(dumps / "net.txt", chain(2))
    before = file.stat()
    db.ingest(file)
    write(file, chain(2).replace("relu", "tanh"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert db.ingest(file).replaced == ["net"]
