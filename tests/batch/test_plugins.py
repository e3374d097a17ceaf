"""A format from another package, which pip really installs, and the files that it asks for beside a dump."""

import gzip
import json
import shutil
import subprocess
import sys

import pytest

import graphdb
from graphdb.ingest.registry import load_format
from graphdb.schema.formats import format_entry_points
from tests import commands
from tests.input.test_unpacking import tarred, zipped
from tests.paths import ROOT
from tests.store.helpers import chain, write

LAYERS = """layers {
  x = input : 8 16
  w = weight : 16 4
  y = dense x w : 8 4
  z = rectify y : 8 4
}
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    package = shutil.copytree(ROOT / "tests" / "plugin", folder / "package")
    install = ["install", "--quiet", "--no-index", "--no-build-isolation", "--target", folder / "site"]
    subprocess.run([sys.executable, "-m", "pip", *install, package], check=True, capture_output=True)
    return folder / "site"


def forget_formats():
    format_entry_points.cache_clear()
    load_format.cache_clear()


@pytest.fixture
def install(site, monkeypatch):
    """Call it to make the plug-in visible to this process."""

    def put_on_path():
        monkeypatch.syspath_prepend(site)
        forget_formats()

    yield put_on_path
    forget_formats()


def producers(db):
    return dict(db.sql("SELECT name, producer FROM model"))


def test_the_commands_read_and_query_its_format(site, tmp_path):
    def run(*arguments):
        return commands.graphdb(*arguments, cwd=tmp_path, env={"PYTHONPATH": str(site)})

    write(tmp_path / "train.log", "".join(f"INFO:root:{line}\n" for line in LAYERS.splitlines()))
    assert run("ingest", "train.log", "--reader", "layers").returncode == 0
    query = "MATCH (n:MatMul)-->(:Relu) WHERE n.format = 'layers' RETURN n.macs AS macs, n.line AS line"
    expected = [{"macs": 8 * 16 * 4, "line": 4}]
    assert json.loads(run("query", query, "-o", "json").stdout) == expected
    without_the_plugin = commands.graphdb("query", query, "-o", "json", cwd=tmp_path)
    assert json.loads(without_the_plugin.stdout) == expected


def test_a_plugin_that_cannot_be_loaded_is_named(site, tmp_path):
    broken = shutil.copytree(site, tmp_path / "site")
    write(broken / "graphdb_layers" / "__init__.py", "import a_package_that_is_missing")
    dump = write(tmp_path / "a.txt", chain(3))
    run = commands.graphdb("ingest", dump, cwd=tmp_path, env={"PYTHONPATH": str(broken)})
    assert run.returncode == 1
    assert "'layers' of the package graphdb-layers cannot be loaded" in run.stderr
    assert "a_package_that_is_missing" in run.stderr


def test_a_plugin_that_lacks_its_vocabulary_is_no_bug_of_ours(site, tmp_path):
    lacking = shutil.copytree(site, tmp_path / "site", ignore=shutil.ignore_patterns("ops.toml"))
    write(tmp_path / "net.layers", LAYERS)
    run = commands.graphdb("ingest", "net.layers", cwd=tmp_path, env={"PYTHONPATH": str(lacking)})
    assert run.returncode == 1
    assert "net.layers: The vocabulary " in run.stderr


def test_a_new_version_reads_only_its_own_files_again(db, dumps, install, monkeypatch):
    install()
    db.ingest([write(dumps / "a.txt", LAYERS), write(dumps / "b.txt", chain(3))])
    monkeypatch.setattr("graphdb_layers.FORMAT", load_format("layers")._replace(version=2))
    forget_formats()
    counts = []
    summary = db.ingest(dumps, progress=counts.append)
    assert (summary.replaced, summary.unchanged, counts[0].done) == (["a"], ["b"], 1)
    assert db.ingest(dumps).unchanged == ["a", "b"]


def test_models_keep_their_names_when_a_new_reader_finds_more_dumps(db, dumps, install):
    log = write(dumps / "log.txt", LAYERS + chain(3) + LAYERS + chain(4))
    alone = write(dumps / "one.txt", LAYERS + chain(5))
    db.ingest([log, alone], tags={"run": "1"})
    install()
    summary = db.ingest(dumps)
    assert (summary.replaced, summary.added) == (["log#1", "log#2", "one"], ["log#3", "log#4", "one#1"])
    write(log, LAYERS + chain(6) + LAYERS + chain(7))
    db.ingest(dumps)
    steps = {"log#1": 6, "log#2": 7, "log#3": 2, "log#4": 2, "one": 5, "one#1": 2}
    assert dict(db.sql("SELECT name, steps FROM model WHERE tags ->> 'run' = '1'")) == steps


def test_the_models_of_a_plugin_that_is_gone_stay(db, dumps, install, monkeypatch):
    install()
    log = write(dumps / "log.txt", LAYERS + chain(3))
    db.ingest(log)
    monkeypatch.undo()
    forget_formats()
    assert db.ingest(log).unchanged == ["log#1", "log#2"]
    summary = db.ingest(write(log, LAYERS + chain(4)))
    assert (summary.replaced, summary.added, summary.removed) == (["log#2"], [], [])


def test_a_sibling_counts_when_it_appears_changes_or_goes(db, dumps, install):
    install()
    dump, sibling = write(dumps / "net.txt", LAYERS), dumps / "net.txt.producer"
    db.ingest(dump)
    for producer in ("first", "other", None):
        sibling.write_text(producer) if producer else sibling.unlink()
        assert (db.ingest(dump).replaced, producers(db)) == (["net"], {"net": producer})
        assert db.ingest(dump).unchanged == ["net"]


def test_siblings_that_are_compressed_one_by_one(db, dumps, install):
    install()
    (dumps / "net.txt.gz").write_bytes(gzip.compress(LAYERS.encode()))
    (dumps / "net.txt.producer.gz").write_bytes(gzip.compress(b"mine"))
    db.ingest(dumps)
    assert producers(db) == {"net": "mine"}


@pytest.mark.parametrize("pack", [zipped, tarred, lambda files: gzip.compress(tarred(files))])
def test_a_sibling_in_an_archive_is_that_of_the_same_folder(db, dumps, install, pack):
    install()
    dump = LAYERS.encode()
    files = {
        "a/net.producer": b"before",
        "a/net": dump,
        "b/net": dump,
        "c/net": dump,
        "b/net.producer": b"after",
    }
    (dumps / "zoo").write_bytes(pack(files))
    write(dumps / "net.producer", "outside")
    assert db.ingest(dumps).failures == []
    assert producers(db) == {"a/net": "before", "b/net": "after", "c/net": None}


def test_the_plugin_page_shows_this_plugin():
    page = (ROOT / "docs" / "plugins.md").read_text("utf-8")
    for file in ("__init__.py", "ops.toml"):
        assert (ROOT / "tests" / "plugin" / "graphdb_layers" / file).read_text("utf-8") in page


def test_a_format_that_is_not_installed(db, dumps):
    with pytest.raises(graphdb.Error, match="There is no format 'layers'"):
        db.ingest(write(dumps / "a.txt", LAYERS), reader="layers")
