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
        # That page of torch-mlir's manual prints an MLIR function too, which is a second dump.
        ["check_corpus.py", "--waive", "2024-08_doc_lazy_tensor"],
        ["check_corpus.py", "files", "--only", "^large", "--skip", ""],
        ["check_corpus.py", "--corpus", "corpus-faults"],
        # It takes the gradient of a filter, which lost its metadata in compiling, for a forward conv.
        ["check_corpus.py", "--corpus", "corpus-xla", "--skip", "", "--waive", "cnn_train-conv-settings-2"],
        # It leaves out a view of an input, which has the role of its owner.
        ["check_corpus.py", "--corpus", "corpus-deploy", "--waive", "trt8_controlnet_fp16-inputs"],
        ["check_sizes.py", "sizes"],
        ["check_sizes.py", "profiles"],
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
