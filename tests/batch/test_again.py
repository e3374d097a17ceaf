"""Ingesting what was ingested before."""

import json
import os
import re
import shutil

import duckdb
import pytest

import graphdb
from graphdb.ingest import convert, registry
from graphdb.ingest.commit import ledger, merge
from graphdb.ingest.files import find
from tests.store.helpers import chain, chains_in, cut_short, ingest, whole_chains, write

NOT_UNDERSTOOD = chain(3).replace("aten::relu(%v1)", "aten::relu(%never_defined)")


def tags_of(db):
    return {name: json.loads(tags) for name, tags in db.sql("SELECT name, tags FROM v_model")}


def test_an_unchanged_file_is_not_parsed_and_nothing_is_written(database, dumps, monkeypatch):
    dump = write(dumps / "a.txt", chain(3))
    ingest(database, dumps, tags={"run": "1"})
    written = database.stat().st_mtime_ns
    monkeypatch.delattr(convert, "read_dumps")
    dump.touch()
    summary = ingest(database, dumps, tags={"run": "1"}, prune=True, strict=True)
    assert (summary.unchanged, summary.failures) == (["a"], [])
    assert database.stat().st_mtime_ns == written


def test_a_settled_file_is_not_even_opened(db, dumps, monkeypatch):
    monkeypatch.setattr(find, "_SETTLING_NS", -(10**9))
    db.ingest(write(dumps / "a.txt", chain(3)))
    monkeypatch.delattr(find.InputFile, "open")
    assert db.ingest(dumps).unchanged == ["a"]


@pytest.mark.parametrize("settling", [-(10**9), 10**12], ids=["settled", "fresh"])
def test_a_change_that_keeps_size_and_time_is_noticed(db, dumps, monkeypatch, settling):
    monkeypatch.setattr(find, "_SETTLING_NS", settling)
    dump = write(dumps / "a.txt", chain(3))
    before = dump.stat()
    db.ingest(dump)
    write(dump, chain(3).replace("relu", "tanh"))
    os.utime(dump, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert db.ingest(dump).replaced == ["a"]
    assert list(db.sql("SELECT DISTINCT op FROM v_op")) == [("aten::tanh",)]


def test_a_changed_file_keeps_its_name_and_tags(db, dumps):
    db.ingest([write(dumps / "a/net.txt", chain(3)), write(dumps / "b/net.txt", chain(3))], tags={"run": "1"})
    assert db.ingest(write(dumps / "a/net.txt", chain(9)), tags={"gpu": "no"}).replaced == ["a/net"]
    assert whole_chains(db) == {"a/net": 9, "b/net": 3}
    assert tags_of(db) == {"a/net": {"run": "1", "gpu": "no"}, "b/net": {"run": "1"}}


def test_the_users_tags_outrank_the_dumps_and_outlive_them(db, dumps, monkeypatch):
    def tagged_by_the_dump(tags):
        monkeypatch.setattr(
            convert, "analyse", lambda model, words: model.tags.update(tags) or analyse(model, words)
        )

    analyse = convert.analyse
    tagged_by_the_dump({"stage": "pre", "rank": "0", "gone": "soon"})
    db.ingest(write(dumps / "a.txt", chain(3)), tags={"rank": "mine"})
    tagged_by_the_dump({"stage": "post", "rank": "1"})
    db.ingest(write(dumps / "a.txt", chain(4)))
    assert tags_of(db) == {"a": {"stage": "post", "rank": "mine"}}


def test_new_tags_reach_an_unchanged_file(db, dumps):
    db.ingest(
        [write(dumps / "a.txt", chain(3)), write(dumps / "b.txt", chain(3))], tags={"run": "1", "k": "v"}
    )
    assert db.ingest(dumps / "a.txt", tags={"run": "2"}).unchanged == ["a"]
    db.ingest(dumps / "b.txt", tags={"k": "1"})
    assert tags_of(db) == {"a": {"run": "2", "k": "v"}, "b": {"run": "1", "k": "1"}}


def test_a_file_may_gain_and_lose_dumps(db, dumps):
    dump = dumps / "log.txt"
    db.ingest(write(dump, chain(1)), tags={"run": "1"})
    grown = db.ingest(write(dump, chain(2) + chain(3) + chain(4)))
    assert (grown.replaced, grown.added) == (["log"], ["log#2", "log#3"])
    assert db.ingest(write(dump, chain(5) + chain(6))).removed == ["log#3"]
    assert whole_chains(db) == {"log": 5, "log#2": 6}
    assert tags_of(db) == {"log": {"run": "1"}, "log#2": {"run": "1"}}


def test_a_removed_model_comes_back(db, dumps):
    db.ingest(write(dumps / "log.txt", chain(3) + chain(4)))
    db.remove("log#1")
    summary = db.ingest(dumps)
    assert (summary.added, summary.unchanged) == (["log#1"], ["log#2"])
    assert whole_chains(db) == {"log#1": 3, "log#2": 4}


def test_ids_are_never_used_twice(db, dumps):
    db.ingest(write(dumps / "a.txt", chain(3)))
    [(last,)] = db.sql("SELECT max(node_id) FROM node")
    db.remove("a")
    db.ingest(dumps)
    assert list(db.sql("SELECT min(node_id) FROM node")) == [(last + 1,)]


def test_a_newer_analysis_reads_again(db, dumps, monkeypatch):
    db.ingest(write(dumps / "a.txt", chain(3)))
    for module in (ledger, merge):
        monkeypatch.setattr(module, "ANALYSIS_VERSION", module.ANALYSIS_VERSION + 1)
    assert db.ingest(dumps).replaced == ["a"]
    assert db.ingest(dumps).unchanged == ["a"]


def test_another_format_reads_again(db, dumps):
    db.ingest(write(dumps / "log.txt", "digraph { a -> b }\n" + chain(3)))
    summary = db.ingest(dumps, reader="torchscript")
    assert (summary.replaced, summary.removed) == (["log#1"], ["log#2"])
    assert db.ingest(dumps, reader="torchscript").unchanged == ["log#1"]


@pytest.mark.parametrize("text", [cut_short(), "", chain(4) + cut_short()], ids=["broken", "emptied", "half"])
def test_a_file_that_now_fails_keeps_its_models(db, dumps, text):
    db.ingest(write(dumps / "a.txt", chain(3)))
    dump = write(dumps / "a.txt", text)
    assert [failure.source for failure in db.ingest(dumps, prune=True).failures] == [str(dump)]
    assert whole_chains(db) == {"a": 3}


def test_strict_fails_a_warning_even_if_the_file_is_unchanged(db, dumps):
    dump = write(dumps / "a.txt", NOT_UNDERSTOOD)
    [failure] = db.ingest(dump, strict=True).failures
    assert (failure.line, list(db.sql("FROM model"))) == (3, [])
    [warning] = db.ingest(dump).warnings
    assert (warning.source, warning.line, "never_defined" in warning.cause) == (str(dump), 3, True)
    assert len(db.ingest(dump, strict=True).failures) == 1


@pytest.mark.parametrize(
    ("path", "options", "removed"),
    [
        ("in", {}, []),
        ("in", {"prune": True}, ["gone", "gone.log", "deep"]),
        ("in", {"prune": True, "exclude": "sub"}, ["gone", "gone.log"]),
        ("in/*.txt", {"prune": True}, ["gone"]),
        ("in/**/*.txt", {"prune": True}, ["gone", "deep"]),
        ("in/kept.txt", {"prune": True}, []),
    ],
)
def test_prune_removes_what_is_gone_from_the_places_searched(db, dumps, path, options, removed):
    names = ["in/gone.txt", "in/gone.log", "in/sub/deep.txt", "inn/outside.txt", "in/.hidden", "in/kept.txt"]
    write(dumps / "in/sub/notes", "so that the folder is not left empty")
    files = [write(dumps / name, chain(3)) for name in names]
    db.ingest(files)
    for file in files[:4]:
        file.unlink()
    assert db.ingest(dumps / path, **options).removed == removed
    assert len(whole_chains(db)) == len(names) - len(removed)


def test_a_moved_file_takes_over_its_name_when_pruning(db, dumps):
    db.ingest(write(dumps / "old/net.txt", chain(3)))
    shutil.move(dumps / "old", dumps / "new")
    summary = db.ingest(dumps, prune=True)
    assert (summary.removed, summary.added) == (["net"], ["net"])


@pytest.mark.parametrize("mount_point", ["share", "share/nested"])
def test_prune_refuses_a_folder_that_has_become_empty(db, dumps, mount_point):
    db.ingest([write(dumps / "share/nested/run/a.txt", chain(3)), write(dumps / "local/b.txt", chain(3))])
    write(dumps / "local/notes", "")
    (dumps / "local/b.txt").unlink()
    shutil.rmtree(dumps / mount_point)
    (dumps / mount_point).mkdir()
    summary = db.ingest([dumps / "share", dumps / "local"], prune=True)
    [failure] = summary.failures
    assert (failure.source, summary.removed) == (str(dumps / mount_point), ["b"])
    assert re.match("the folder has become empty.*keeps 1 model.*--force-prune", failure.cause)
    assert db.ingest(dumps / "share", force_prune=True).removed == ["a"]


@pytest.mark.parametrize(("moved", "removed"), [(["gone"], []), (["gone", "kept"], ["gone"])])
def test_prune_refuses_another_device_unless_it_was_only_renumbered(database, dumps, moved, removed):
    ingest(database, [write(dumps / "gone.txt", chain(3)), write(dumps / "kept.txt", chain(3))])
    with duckdb.connect(database) as connection:
        connection.execute("UPDATE graphdb_origin SET device = 'the share' WHERE stem IN ?", [moved])
    (dumps / "gone.txt").unlink()
    summary = ingest(database, dumps, prune=True)
    assert summary.removed == removed
    assert ["another device" in failure.cause for failure in summary.failures] == ([] if removed else [True])


@pytest.mark.parametrize("path", ["in", "in/*/*.txt"])
def test_prune_follows_links_to_folders(db, dumps, path):
    files = [write(dumps / "elsewhere" / name, chain(3)) for name in ("a.txt", "b.txt")]
    (dumps / "in").mkdir()
    (dumps / "in/link").symlink_to(dumps / "elsewhere")
    db.ingest(dumps / path)
    files[0].unlink()
    assert db.ingest(dumps / path, prune=True, exclude="link").removed == []
    assert db.ingest(dumps / path, prune=True).removed == ["a"]


def test_a_file_written_into_a_bare_mount_point_does_not_pass_for_the_share(database, dumps):
    ingest(database, [write(dumps / "old.txt", chain(3)), write(dumps / "latest.txt", chain(3))])
    with duckdb.connect(database) as connection:
        connection.execute("UPDATE graphdb_origin SET device = 'the share'")
    (dumps / "old.txt").unlink()
    write(dumps / "latest.txt", chain(4))
    summary = ingest(database, dumps, prune=True)
    assert (summary.removed, summary.replaced) == ([], ["latest"])
    assert "another device" in summary.failures[0].cause


def test_a_file_keeps_its_reader_until_it_is_rewritten(db, dumps, monkeypatch):
    dump = write(dumps / "a.txt", "digraph {\n a -> b\n}\n" + chain(3))
    db.ingest(dump, reader="torchscript")
    for module in (ledger, merge):
        monkeypatch.setattr(module, "ANALYSIS_VERSION", 99)
    summary = db.ingest(dump)
    assert (summary.added, summary.replaced) == ([], ["a"])
    db.ingest(write(dump, "digraph {\n a -> b\n}\n"))
    assert list(db.sql("SELECT name, format FROM model")) == [("a", "dot")]


@pytest.mark.parametrize(
    ("chains", "names"),
    [(1, ["log#2", "log"]), (2, ["log#3", "log#1", "log#2"]), (0, ["log"])],
)
def test_a_format_that_is_numbered_last_shifts_no_name(db, dumps, monkeypatch, chains, names):
    def load_format(name):
        return registry.load_format(name)._replace(is_numbered_last=name == "dot")

    for module in ("dumps", "commit.merge"):
        monkeypatch.setattr(f"graphdb.ingest.{module}.load_format", load_format)
    db.ingest(write(dumps / "log.txt", "digraph {\n a -> b\n}\n" + chain(3) * chains))
    assert [name for (name,) in db.sql("SELECT name FROM model ORDER BY line")] == names


def test_a_newer_reader_that_finds_an_earlier_dump_and_counts_lines_otherwise(database, dumps):
    dump = write(dumps / "log.txt", chain(9) + chain(3))
    with graphdb.connect(database) as db:
        db.ingest(dump)
        db.remove("log#1")
    with duckdb.connect(database) as connection:  # as if the older reader had found only the second dump
        connection.execute("""
            UPDATE model SET name = 'log', line = line + 1, reader_version = 0 WHERE name = 'log#2';
            UPDATE graphdb_origin SET position = 0, file_models = 1 WHERE stem = 'log'""")
    assert ingest(database, dump).replaced == ["log"]
    assert chains_in(database) == {"first": 2, "log#1": 9, "log": 3}


def test_names_follow_what_others_add_and_remove_between_commits(database, dumps, tmp_path, monkeypatch):
    def interfere(progress):
        with graphdb.connect(database) as other:
            if progress.done == 1:
                other.ingest(write(tmp_path / "elsewhere" / "b.txt", chain(1)))
            elif progress.done == 2:
                other.remove("first")

    for name in ("a", "b", "first"):
        write(dumps / f"{name}.txt", chain(2))
    monkeypatch.setattr("graphdb.ingest.commit.writer.BATCH_BYTES", 0)
    assert ingest(database, dumps, progress=interfere).added == ["a", f"{dumps.name}/b", "first"]
