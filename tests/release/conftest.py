import pytest

import graphdb
from tests.export.conftest import postgres, server  # noqa: F401
from tests.release.files import released


@pytest.fixture
def old(tmp_path):
    """The released database, alone in its folder."""
    return released("graphs.duckdb", tmp_path / "db")


@pytest.fixture
def upgraded(tmp_path):
    path = released("graphs.duckdb", tmp_path / "upgraded")
    with graphdb.connect(path) as db:
        assert db.upgrade()
    return path
