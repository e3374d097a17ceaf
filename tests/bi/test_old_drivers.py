"""The DuckDB 1.x clients inside BI tools read our files, and get the same rows."""

import ast
import json
import shutil
import subprocess
import sys

import pytest

import graphdb
from graphdb.schema.tables import TABLES
from graphdb.schema.views import VIEWS
from tests.bi.recipes import RECIPES
from tests.paths import EXAMPLES, ROOT
from tests.release.files import released
from tests.store.helpers import execute

INSTALLED = ROOT / ".venv" / "old-duckdb"

# Every value as text, so that the clients' own conversions play no part.
QUERIES = {name: f"SELECT CAST(COLUMNS(*) AS VARCHAR) FROM {name} ORDER BY ALL" for name in (*TABLES, *VIEWS)}
QUERIES |= RECIPES
QUERIES["comments"] = """
    SELECT table_name, column_name, data_type, comment FROM duckdb_columns()
    WHERE NOT internal ORDER BY ALL"""

# A user's views with SELECT *, to which the upgrade gave more columns.
USER_VIEWS = {
    name: f"SELECT CAST(COLUMNS(*) AS VARCHAR) FROM {name} ORDER BY ALL"
    for name in ("all_of_model", "all_of_v_model", "ever")
}

_CLIENT = """
import json, sys
sys.path.insert(0, sys.argv[1])
import duckdb
connection = duckdb.connect(sys.argv[2], read_only=True, config={"autoinstall_known_extensions": False})
answers = {name: connection.execute(query).fetchall() for name, query in json.load(sys.stdin).items()}
print(ascii((duckdb.__version__, answers)))
"""


@pytest.fixture(scope="module", params=["1.1.3", "1.4.5"])
def client(request):
    """The version of an old client, and the folder that it is installed in."""
    version = request.param
    if not (INSTALLED / version / "duckdb").is_dir():
        pytest.skip(f"`make old-drivers` has not installed duckdb {version}")
    return version, INSTALLED / version


@pytest.fixture(scope="module")
def files(examples_file, tmp_path_factory):
    """A database that has been through several sorts of commit, its snapshot, and an upgraded one."""
    folder = tmp_path_factory.mktemp("old-drivers")
    with graphdb.connect(shutil.copyfile(examples_file, folder / "live.duckdb")) as db:
        db.remove("unet-onnx")
        assert db.ingest(EXAMPLES, tags={"run": "1", 'odd "key".*': "é"}).added == ["unet-onnx"]
        db.export(folder / "snapshot.duckdb")
    older = released("graphs.duckdb", folder)
    execute(older, "DROP INDEX model_by_name")  # a limit of DuckDB 1.1, which docs/bi.md states
    with graphdb.connect(older) as db:
        assert db.upgrade()
    return folder


@pytest.mark.parametrize("name", ["live.duckdb", "snapshot.duckdb", "graphs.duckdb"])
def test_every_table_view_and_recipe_reads_the_same(client, files, name):
    version, folder = client
    queries = QUERIES | USER_VIEWS if name == "graphs.duckdb" else QUERIES
    command = [sys.executable, "-I", "-S", "-c", _CLIENT, folder, files / name]
    run = subprocess.run(command, input=json.dumps(queries), capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    ran, answers = ast.literal_eval(run.stdout)
    assert ran == version
    with graphdb.connect(files / name) as db:
        for title, query in queries.items():
            assert answers[title] == list(db.sql(query)), title
    assert all(answers[view] for view in VIEWS)
