import re
import sys
import tempfile
from pathlib import Path

import pytest

import graphdb
import graphdb.system  # before hypothesis, which would not load under Wine without it
from tests.other_user import OtherUser
from tests.paths import EXAMPLES, SHARED

_NEEDS_SHARED = re.compile(r"corpus|shared|\bTCK\b", re.IGNORECASE)


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=6, help="how many kills tests/store/test_kills.py makes")
    parser.addoption("--kill-seed", default="0", help="chooses their moments")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped_for_shared((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped_for_shared((yield))


def _fail_if_skipped_for_shared(report):
    """Where ../shared is there, a test that misses a part of it must not leave the run green."""
    if report.skipped and isinstance(report.longrepr, tuple) and SHARED.is_dir():
        _, _, reason = report.longrepr
        if _NEEDS_SHARED.search(reason):
            report.outcome = "failed"
            report.longrepr = f"{SHARED} is there, so this may not skip. {reason}"
    return report


@pytest.fixture(scope="session")
def examples_file(tmp_path_factory):
    """A database of the examples. Copy it before changing it."""
    path = tmp_path_factory.mktemp("examples") / "examples.duckdb"
    with graphdb.connect(path) as db:
        assert db.ingest(EXAMPLES).failures == []
    return path


@pytest.fixture
def examples(examples_file):
    with graphdb.connect(examples_file) as db:
        yield db


@pytest.fixture
def other_user():
    if sys.platform == "win32":
        pytest.skip("needs the users and file modes of POSIX")
    with tempfile.TemporaryDirectory(prefix="graphdb-") as folder:
        yield OtherUser.within(Path(folder))
