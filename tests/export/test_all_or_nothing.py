"""An export to files lands whole and from one state of the database, or changes nothing."""

import signal

import pyarrow.parquet as pq
import pytest

import graphdb
from graphdb.export import targets
from graphdb.export.chosen import ChosenModels
from tests.export.helpers import files_in
from tests.store.helpers import chain, chains_in, running, write

_KILLED = """
import os, sys, graphdb
from graphdb.export.chosen import ChosenModels
batches = ChosenModels.batches
ChosenModels.batches = lambda self, name: os.kill(os.getpid(), 9) if name == "flow" else batches(self, name)
graphdb.connect(sys.argv[1]).export(sys.argv[2])
"""
_OUT_OF_SPACE = """
import resource
from graphdb.cli.app import main
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
main()
"""


@pytest.fixture(params=["parquet", "snapshot.duckdb"])
def target(request, tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / request.param


def models_in(target):
    if target.is_file():
        return sorted(chains_in(target))
    ids = {
        name: set(pq.read_table(target / f"{name}.parquet")["model_id"].to_pylist())
        for name in ("model", "v_op")
    }
    assert ids["model"] == ids["v_op"]
    return sorted(pq.read_table(target / "model.parquet")["name"].to_pylist())


@pytest.mark.parametrize("first", [True, False], ids=["first", "second"])
def test_a_write_that_fails_changes_nothing(db, examples_file, target, first):
    if not first:
        db.export(target)
    before = files_in(target.parent)
    with running(_OUT_OF_SPACE, "export", target, "--db", examples_file) as process:
        _, errors = process.communicate()
    assert process.returncode == 1
    assert errors.startswith(f"error: Cannot export to {target}: ")
    assert "File too large" in errors
    assert files_in(target.parent) == before


def test_a_kill_leaves_the_last_export_and_the_next_clears_up(db, source, target):
    db.export(target, models="m0001")
    before = files_in(target.parent)
    with running(_KILLED, source, target) as process:
        assert process.wait() == -signal.SIGKILL
    assert before.items() < files_in(target.parent).items()
    db.export(target)
    assert models_in(target) == ["m0000", "m0001", "m0002"]
    assert files_in(target.parent).keys() == before.keys()


@pytest.mark.parametrize("in_memory", [False, True], ids=["file", "memory"])
def test_commits_during_an_export_are_not_in_it(
    source, chains_file, target, tmp_path, monkeypatch, in_memory
):
    batches = ChosenModels.batches

    def with_commits(chosen, name):
        if name == "node" and not (tmp_path / "late.txt").exists():
            db.remove("m0000")
            db.ingest(write(tmp_path / "late.txt", chain(2)))
        return batches(chosen, name)

    monkeypatch.setattr(ChosenModels, "batches", with_commits)
    with graphdb.connect(None if in_memory else source) as db:
        db.ingest(chains_file.with_name("dumps"))
        db.export(target)
        assert list(db.sql("SELECT min(name), count(*) FROM model")) == [("late", 3)]
    assert models_in(target) == ["m0000", "m0001", "m0002"]


def test_a_model_that_goes_after_it_was_chosen_is_not_left_out_in_silence(db, source, target, monkeypatch):
    export = targets.export

    def after_a_commit(*arguments):
        db.remove("m0001")
        return export(*arguments)

    monkeypatch.setattr(targets, "export", after_a_commit)
    with pytest.raises(graphdb.Error, match="replaced or removed"):
        db.export(target, models="m*")
    assert files_in(target.parent) == {}
