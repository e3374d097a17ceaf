"""Holds the product against the reference corpus, where one lies beside the checkout."""

import subprocess
import sys

import pytest

import graphdb
from tests.paths import CORPUS, SHARED, needs_corpus

pytestmark = needs_corpus


@pytest.mark.parametrize(
    "command",
    [
        ["check_corpus.py"],
        ["check_corpus.py", "files", "--only", "^large", "--skip", ""],
        ["check_corpus.py", "--corpus", "corpus-faults"],
        ["check_sizes.py", "sizes"],
        ["check_language.py", "--at-least", "1187"],
    ],
    ids=" ".join,
)
@pytest.mark.timeout(900)
def test_the_checker_passes(command):
    run = subprocess.run(
        [sys.executable, SHARED / "tools" / command[0], *command[1:]],
        capture_output=True,
        text=True,
        cwd=SHARED,
    )
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize(("folder", "share"), [("generated", 0.99), ("public", 0.97)])
def test_the_vocabulary_covers_real_dumps(folder, share):
    with graphdb.connect() as db:
        assert db.ingest(CORPUS / folder).failures == []
        [(known, ops)] = db.query(
            "MATCH (n:Op) WHERE n.format <> 'dot' RETURN count(nullIf(n.kind, 'Other')), count(*)"
        )
    assert known / ops >= share
