"""Which files are read, and what their models are called."""

import gzip
import io
import os
import sys
import threading
import zipfile
from hashlib import sha256

import pytest

import graphdb
from tests.store.helpers import chain, chains_in, cut_short, ingest, whole_chains, write


def write_all(folder, *names):
    return [write(folder / name, chain(3)) for name in names]


def write_zip(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


def test_a_model_records_its_file(db, dumps, monkeypatch):
    monkeypatch.chdir(dumps)
    write(dumps / "a.txt", "printed first\n" + chain(3))
    db.ingest("a.txt")
    digest = sha256((dumps / "a.txt").read_bytes()).hexdigest()
    rows = db.sql("SELECT name, source, line, digest FROM model")
    assert list(rows) == [("a", str(dumps.resolve() / "a.txt"), 2, digest)]


def test_what_is_no_dump_is_skipped_in_a_folder_and_fails_if_named(db, dumps):
    write_all(dumps, "a.txt")
    notes = write(dumps / "notes.txt", "nothing to see\n")
    found, globbed, named = db.ingest(dumps), db.ingest(dumps / "*.txt"), db.ingest([dumps, notes])
    assert (found.added, found.skipped, found.failures) == (["a"], 1, [])
    assert (globbed.unchanged, globbed.skipped, globbed.failures) == (["a"], 1, [])
    assert [(failure.source, failure.cause[:13]) for failure in named.failures] == [
        (str(notes), "no dump found")
    ]


def test_a_broken_file_fails_alone_with_its_line(db, dumps):
    write_all(dumps, "a.txt", "c.txt")
    broken = write(dumps / "b.txt", cut_short())
    summary = db.ingest(dumps)
    [failure] = summary.failures
    assert (summary.added, failure.source, failure.line is None) == (["a", "c"], str(broken), False)


@pytest.mark.parametrize(
    ("path", "cause"),
    [("missing.txt", "No such file"), ("*.onnx", "no file matches"), ("", "No such file"), ("a\0", "null")],
)
def test_a_wrong_path_raises_before_anything_is_loaded(db, dumps, path, cause, monkeypatch):
    monkeypatch.chdir(dumps)
    with pytest.raises(graphdb.DumpError, match=cause):
        db.ingest([*write_all(dumps, "a.txt"), path])
    assert whole_chains(db) == {}


def test_no_file_is_created_if_nothing_loads(new_database, dumps):
    assert ingest(new_database, write(dumps / "a.txt", cut_short())).failures
    assert list(new_database.parent.iterdir()) == []


@pytest.mark.parametrize(
    ("path", "options", "names"),
    [
        (".", {}, "a b [c] d e"),
        ("*.txt", {}, "a"),
        ("**/*.txt", {}, "a [c] d"),
        ("s*", {}, "[c] d e"),
        ("sub/[c].txt", {}, "[c]"),
        (".hidden", {}, "f"),
        (".", {"include": "*.log"}, "b e"),
        (".", {"include": ["sub/*.txt", "b.*"]}, "b [c] d"),
        (".", {"exclude": "deep"}, "a b [c]"),
        (".", {"include": "*.txt", "exclude": "sub/deep/"}, "a [c]"),
        ("**/*.txt", {"exclude": "deep"}, "a [c]"),
        ("a.txt", {"exclude": "*.txt"}, ""),
    ],
)
def test_selection(db, dumps, path, options, names):
    write_all(dumps, "a.txt", "b.log", "sub/[c].txt", "sub/deep/d.txt", "sub/deep/e.log", ".hidden/f.txt")
    assert db.ingest(dumps / path, **options).added == names.split()


def test_a_file_reached_in_several_ways_is_read_once(db, dumps, tmp_path):
    [file] = write_all(dumps, "a.txt")
    (dumps / "loop").symlink_to(dumps)
    (dumps / "dangling").symlink_to("nowhere")
    os.mkfifo(dumps / "fifo")
    (tmp_path / "link").symlink_to(dumps)
    summary = db.ingest([dumps, file, tmp_path / "link" / "a.txt", dumps / ".." / "dumps" / "*"])
    assert (summary.added, summary.unchanged, summary.skipped, summary.failures) == (["a"], [], 0, [])


def test_the_database_is_not_taken_for_a_dump(database):
    write_all(database.parent, "a.txt")
    summary = ingest(database, database.parent)
    assert (summary.added, summary.skipped) == (["a"], 0)
    with pytest.raises(graphdb.DumpError, match="this is the database"):
        ingest(database, database)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_name_need_not_be_unicode(database, dumps):
    write_all(dumps, os.fsdecode(b"caf\xe9.txt"))
    assert ingest(database, dumps).added == ["caf\\xe9"]
    assert ingest(database, dumps, prune=True).unchanged == ["caf\\xe9"]


def test_standard_input_never_overwrites_another_dump(db, monkeypatch):
    def pipe(text, **options):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return db.ingest("-", **options)

    assert pipe(chain(3)).added == ["stdin"]
    assert pipe(chain(3)).unchanged == ["stdin"]
    assert pipe(chain(4)).added == ["stdin-2"]
    assert pipe(chain(5), name="mine").added == ["mine"]
    assert pipe(chain(6), name="mine").replaced == ["mine"]
    assert whole_chains(db) == {"stdin": 3, "stdin-2": 4, "mine": 6}
    with pytest.raises(graphdb.DumpError, match="<stdin>: more than 10 bytes"):
        pipe(chain(3), max_bytes=10)


def test_a_named_pipe_is_read(db, dumps):
    os.mkfifo(pipe := dumps / "piped.txt")
    threading.Thread(target=pipe.write_text, args=(chain(3),), daemon=True).start()
    assert db.ingest(pipe).added == ["piped"]


@pytest.mark.parametrize(
    ("runs", "names"),
    [
        (["net.v2.txt"], "net.v2"),
        (["a/net.txt b/net.txt"], "a/net b/net"),
        (["a/x/net.txt b/x/net.txt b/y/net.txt"], "a/x/net b/x/net y/net"),
        (["a/net.txt", "b/net.txt"], "net b/net"),
        (["net.log net.txt"], "net net.txt"),
        (["a/net.log a/net.txt b/net.log b/net.txt"], "a/net a/net.txt b/net b/net.txt"),
    ],
)
def test_names(db, dumps, runs, names):
    assert [name for run in runs for name in db.ingest(write_all(dumps, *run.split())).added] == names.split()


def test_a_file_that_is_no_dump_takes_no_name(db, dumps):
    write(dumps / "net.bin", "weights")
    (dumps / "net.txt.gz").write_bytes(gzip.compress(chain(3).encode()))
    assert db.ingest(dumps).added == ["net"]


def test_several_dumps_in_a_file_are_numbered(db, dumps):
    write(dumps / "log#2.txt", chain(1))
    write(dumps / "log.txt", chain(3) + chain(4))
    db.ingest(dumps)
    assert whole_chains(db) == {"log#2": 1, "log#1": 3, "log#2-2": 4}


def test_members_of_an_archive(db, dumps):
    members = {"a/net.txt": chain(3), "b/net.txt": chain(4), "solo.txt": chain(5), "README": "hello"}
    archive = write_zip(dumps / "zoo.zip", members)
    assert db.ingest(archive).skipped == 1
    assert whole_chains(db) == {"a/net": 3, "b/net": 4, "solo": 5}
    assert list(db.sql("SELECT source FROM model WHERE name = 'solo'")) == [(f"{archive}!solo.txt",)]
    assert db.ingest(write_zip(dumps / "more.zip", {"solo.txt": chain(6)})).added == ["more/solo"]
    assert db.ingest(archive, name="v2").added == ["v2/a/net", "v2/b/net", "v2/solo"]


def test_a_member_that_breaks_keeps_its_model_and_is_reported_every_time(db, dumps):
    archive = write_zip(dumps / "zoo.zip", {"a.txt": chain(3), "b.txt": chain(3), "c.txt": chain(3)})
    db.ingest(archive)
    write_zip(archive, {"a.txt": chain(4), "b.txt": cut_short()})
    first, second = db.ingest(archive), db.ingest(archive)
    assert (first.replaced, first.removed, second.unchanged) == (["a"], ["c"], ["a"])
    assert [failure.source for failure in first.failures + second.failures] == [f"{archive}!b.txt"] * 2
    assert whole_chains(db) == {"a": 4, "b": 3}


def test_a_new_name_keeps_what_the_file_held_before(database, dumps):
    dump = dumps / "a.txt"
    ingest(database, write(dump, chain(3)), name="before")
    assert ingest(database, write(dump, chain(4)), name="after").added == ["after"]
    assert ingest(database, dump, name="after").unchanged == ["after"]
    assert ingest(database, write(dump, chain(5))).replaced == ["after"]
    assert chains_in(database) == {"first": 2, "before": 3, "after": 5}


def test_a_name_is_for_one_file_and_takes_no_other_models_place(database, dumps):
    one, other = write_all(dumps, "a.txt", "b.txt")
    with pytest.raises(graphdb.Error, match="one file only, and there are 2"):
        ingest(database, [one, other], name="x")
    [failure] = ingest(database, one, name="first").failures
    assert "the name 'first' is taken" in failure.cause
    assert chains_in(database) == {"first": 2}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reader": "onxx"}, "Did you mean 'onnx'"),
        ({"name": " "}, "must be printable"),
        ({"tags": {"run": 1}}, "must be text"),
        ({"jobs": 0}, "at least 1"),
    ],
)
def test_wrong_options(db, dumps, options, message):
    with pytest.raises(graphdb.Error, match=message):
        db.ingest(dumps, **options)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("model.pt", "torch.export.save"),
        ("saved_model.pb", "TFLiteConverter"),
        ("net.engine", "--exportLayerInfo"),
        ("net.pte", "exported_program()"),
        ("net.mlmodel", "Core ML"),
        ("llama.GGUF", "no graph"),
    ],
)
def test_a_model_that_is_not_read_gets_advice_if_it_is_named(db, dumps, name, advice):
    (dumps / name).write_bytes(b"\x80\x02\0weights")
    [failure] = db.ingest(dumps / name).failures
    assert advice in failure.cause
    assert db.ingest(dumps).skipped == 1
