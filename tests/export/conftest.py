import secrets
import shutil

import duckdb
import pytest

import graphdb
from tests.export.helpers import AWKWARD, AWKWARD_JSON
from tests.export.server import running_server
from tests.paths import EXAMPLES
from tests.store.helpers import ingest, write, write_chains


@pytest.fixture(scope="session")
def server():
    with running_server() as address:
        yield address


@pytest.fixture
def postgres(server):
    """The address of an empty PostgreSQL database."""
    name = f"test_{secrets.token_hex(4)}"
    server.sql(f"CREATE DATABASE {name}")
    yield server._replace(database=name)
    server.sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def chains_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chains")
    write_chains(folder / "dumps", 3)
    with graphdb.connect(folder / "chains.duckdb") as db:
        db.ingest(folder / "dumps", tags={"run": "1"})
    return folder / "chains.duckdb"


@pytest.fixture
def source(chains_file, tmp_path):
    """The path of a database that a test may change. It holds the chains m0000, m0001 and m0002."""
    (tmp_path / "source").mkdir()
    return shutil.copyfile(chains_file, tmp_path / "source" / "graphs.duckdb")


@pytest.fixture
def db(source):
    with graphdb.connect(source) as database:
        yield database


@pytest.fixture(scope="session")
def awkward(examples_file, tmp_path_factory):
    """The examples, with text, JSON and shapes of every sort that an export might garble."""
    path = shutil.copyfile(examples_file, tmp_path_factory.mktemp("awkward") / "graphs.duckdb")
    profile = write(path.with_name("times.csv"), "name,time_us\nconv2d,0.1\nrelu,12345.678\nunknown,1e-7\n")
    assert ingest(path, EXAMPLES / "unet-export.txt", profile=profile).replaced == ["unet-export"]
    with duckdb.connect(path) as connection:
        for place, text in enumerate(AWKWARD):
            connection.execute("UPDATE node SET name = ? WHERE node_id % 50 = ?", [text, place])
        connection.execute("UPDATE model SET tags = $1, attrs = $1 WHERE model_id % 2 = 0", [AWKWARD_JSON])
        for place, shape in enumerate(["[]", "[NULL]", "[NULL, 9223372036854775807, NULL]", "NULL"]):
            connection.execute(f"UPDATE tensor SET shape = {shape} WHERE tensor_id % 50 = {place}")
        connection.execute("INSERT INTO note VALUES (0, NULL, 'info', '', ?)", ["".join(AWKWARD)])
    with graphdb.connect(path) as database:
        yield database
