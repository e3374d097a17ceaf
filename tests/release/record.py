"""Has a release write the files that these tests read.

    python -m tests.release.record CHECKOUT

CHECKOUT is a checkout of the release in which `make test` has set up `.venv`. The files of `0001/` were
written by release 0.1.0. They must never be written again by a later one.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import duckdb

from tests.export.server import programs, running_server
from tests.release.program import PARAMS

HERE = Path(__file__).parent
WORK = Path("/tmp/graphdb-release")  # the dumps' paths are stored in the database


def record(checkout):
    def graphdb(*arguments):
        command = [checkout / ".venv/bin/python", "-m", "graphdb", *arguments]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    shutil.copytree(checkout / "examples", "examples")
    graphdb("ingest", "examples", "--exclude", "*openvino*", "--tag", "run=1")
    graphdb("ingest", "examples/unet-onnx.onnx", "--tag", "team=vision")
    graphdb("export", "snapshot.duckdb", "--model", "unet-onnx")
    graphdb("export", "parquet", "--model", "unet-onnx")
    with running_server() as server:
        graphdb("export", server.url, "--model", "unet-onnx")
        dump = [programs() / "pg_dump", "--no-owner", "--inserts", server.url]
        lines = subprocess.check_output(dump, text=True).splitlines(keepends=True)
        Path("postgres.sql").write_text("".join(line for line in lines if not line.startswith(("\\", "--"))))
    with duckdb.connect("graphs.duckdb") as connection:
        connection.execute((HERE / "user_objects.sql").read_text())
        [(revision,)] = connection.execute("FROM alembic_version").fetchall()
        described = connection.execute("SELECT name, column_names, column_types FROM (SHOW ALL TABLES)")
        relations = {name: dict(zip(*columns, strict=True)) for name, *columns in described.fetchall()}
    public = {file.stem: relations[file.stem] for file in sorted(Path("parquet").glob("*.parquet"))}
    saved = {}
    for name in (row["name"] for row in json.loads(graphdb("run", "-o", "json"))):
        params = [f"--param={key}={value}" for key, value in PARAMS.get(name, {}).items()]
        saved[name] = graphdb("run", name, *params, "-o", "csv").splitlines()[0].split(",")

    folder = HERE / revision
    folder.mkdir()
    (folder / "columns.json").write_text(json.dumps({"relations": public, "saved": saved}, indent=1) + "\n")
    with tarfile.open(folder / "files.tar.xz", "w:xz") as archive:
        for name in ("graphs.duckdb", "snapshot.duckdb", "parquet", "postgres.sql"):
            archive.add(name, filter=lambda member: member.replace(uname="", gname="", deep=False))


if __name__ == "__main__":
    release = Path(sys.argv[1]).resolve()
    WORK.mkdir()
    os.chdir(WORK)
    try:
        record(release)
    finally:
        shutil.rmtree(WORK)
