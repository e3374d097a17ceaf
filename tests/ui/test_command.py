"""Starting and stopping `graphdb ui`, and sharing the database with it."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from tests import commands
from tests.paths import EXAMPLES, ROOT
from tests.release.files import released
from tests.store.helpers import beside, wait_until, write
from tests.ui.running import ENDLESS_SQL, Refused, exploring


def test_it_holds_no_lock_while_idle_and_writes_nothing(examples_file, tmp_path):
    path = shutil.copyfile(examples_file, tmp_path / "graphs.duckdb")
    with exploring("--db", path) as explorer:
        duckdb.connect(path).close()
        content = path.read_bytes()
        explorer.call("picture", model="transformer-dynamic", sizes={"batch": 1})
        explorer.call("diff", before="unet-onnx", after="unet-export")
        explorer.sql("FROM node, range(100)")  # a result that streams, and is left unread
        with pytest.raises(Refused):
            explorer.sql("SELECT nothing FROM node")
        assert (path.read_bytes() == content, beside(path)) == (True, [])
        # Opening it for writing would be refused by any reader's lock.
        with duckdb.connect(path), pytest.raises(Refused, match="is open for writing"):
            explorer.call("models")
        assert explorer.call("models")["rows"]


def test_it_reads_a_database_of_the_first_release_as_it_is(tmp_path):
    path = released("graphs.duckdb", tmp_path)
    with exploring("--db", path) as explorer:
        name = explorer.call("models", sort="steps", descending=True)["rows"][0]["name"]
        assert explorer.call("overview", model=name)["bindable"] == []
        assert explorer.call("picture", model=name)["boxes"]
        assert explorer.sql("SELECT count(*) > 0 FROM information_schema.tables")["rows"] == [["true"]]


def test_ctrl_c_ends_it_during_a_query(examples_file):
    with exploring("--db", examples_file) as explorer, ThreadPoolExecutor() as threads:
        asking = threads.submit(explorer.sql, ENDLESS_SQL)
        wait_until(explorer.is_working)
        assert explorer.stop() == 0
        assert "has stopped" in str(asking.exception())
        assert explorer.process.stdout.read() == ""


def test_it_opens_its_url_in_the_browser(tmp_path):
    browser = write(
        tmp_path / "browser", f'#!/bin/sh\necho "$1" > {tmp_path}/a && mv {tmp_path}/a {tmp_path}/url'
    )
    browser.chmod(0o755)
    environment = os.environ | {"BROWSER": str(browser)}
    with exploring(EXAMPLES / "unet-export.txt", options=(), env=environment) as explorer:
        wait_until((tmp_path / "url").exists)
        assert (tmp_path / "url").read_text().strip() == explorer.url


def test_what_keeps_it_from_starting_is_told(explorer, examples_file, tmp_path):
    for arguments, cause in [
        (["--db", examples_file, "--port", explorer.port], "Address already in use. --port 0"),
        (["--db", tmp_path / "none.duckdb"], "There is no database"),
        (["--db", ROOT / "README.md"], "is not a graphdb database"),
    ]:
        run = commands.graphdb("ui", "--no-browser", *arguments)
        assert (run.returncode, run.stdout) == (1, "")
        assert cause in run.stderr


def test_without_its_extra_it_says_what_to_install():
    program = "import sys; sys.modules['uvicorn'] = None; from graphdb.cli.app import main; main()"
    run = subprocess.run([sys.executable, "-c", program, "ui"], capture_output=True, text=True)
    assert (run.returncode, "pip install 'nn-graphdb[ui]'" in run.stderr) == (1, True)
