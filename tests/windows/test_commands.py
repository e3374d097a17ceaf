"""The real program: its arguments, its pipes, its workers and Ctrl-C."""

import json
import subprocess
import sys

import psutil
import pytest
from typer.testing import CliRunner

from graphdb.cli.app import COMMANDS, make_app
from tests.commands import graphdb
from tests.paths import EXAMPLES
from tests.profiles import torch_trace
from tests.store.helpers import beside, chain, chains_in, running, wait_until, write, write_chains

NAME = "模型 é"


def test_globs_and_variables_reach_the_program_and_a_pipe_gets_utf8(dumps):
    write(dumps / f"{NAME}.txt", chain(3))
    query = "MATCH (m:Model) WHERE m.steps = $PATH RETURN m.name AS name"
    run = graphdb("query", query, "*.txt", "--param", "PATH=3", "--model", "*", "--output", "csv", cwd=dumps)
    assert (run.stdout, run.stderr) == (f"name\n{NAME}\n", "")


def test_json_stays_json_in_a_code_page(database):
    code_page = {"PYTHONIOENCODING": "cp1252"}
    run = graphdb("query", f"RETURN '{NAME}' AS a", "--db", database, "--output", "json", env=code_page)
    assert json.loads(run.stdout) == [{"a": NAME}]


def test_a_pipe_that_closes_is_no_failure(database):
    command = [sys.executable, "-m", "graphdb", "sql", "FROM range(1000000)", "--db", database]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"range"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_the_shell_takes_nul_for_no_console(database):
    command = [sys.executable, "-m", "graphdb", "shell", "--db", database]
    run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, b"", b"")


def test_every_command_runs(tmp_path, monkeypatch):
    write(tmp_path / NAME / "mine" / "steps.query", "MATCH (m:Model) RETURN m.steps")
    monkeypatch.chdir(tmp_path / NAME)
    net = write(tmp_path / NAME / "dumps" / "net.txt", chain(37))
    torch_trace(net.with_name("net.profile.json"), [("aten::relu", 5, [[2, 3]])] * 37)
    dynamic = EXAMPLES / "transformer-dynamic.onnx"
    uses = {
        "ingest": ([r".\dumps"], "1 added"),
        "query": (["MATCH (n:Relu) RETURN count(*)"], "37"),
        "run": ([r"mine\steps.query"], "37"),
        "sql": (["SELECT source FROM model"], str(net)),
        "shell": ([], "37"),
        "models": ([], "net"),
        "show": (["net"], str(net)),
        "upgrade": ([], ""),
        "schema": ([], "PRODUCES"),
        "memory": ([r"dumps\net.txt"], "48 B"),
        "fit": ([str(dynamic), "--dim", "batch=1", "--dim", "sequence=16,32"], "MiB"),
        "time": (["net"], "185.0 µs"),
        "diff": (["net", str(net)], ""),
        "draw": (["net", "--to", r"mine\net.dot"], ""),
        "export": ([str(tmp_path / NAME / "copy.duckdb")], "copy.duckdb"),
        "remove": (["net"], "net"),
    }
    assert COMMANDS.keys() - uses.keys() <= {"ui", "mcp"}  # which need extras
    for command, (arguments, expected) in uses.items():
        result = CliRunner().invoke(make_app(), [command, *arguments], input=r".run mine\steps.query")
        assert (result.exit_code, expected in result.output) == (0, True), (command, result.output, result)


# Stops once three files are committed, while its workers have more in hand.
STOPPED_INGEST = """
import ctypes, itertools, os, signal, sys, time
from graphdb.__main__ import main
from graphdb.ingest.commit import writer
from graphdb.ingest.workers import dispatch
writer.BATCH_BYTES = dispatch.WORTH_WORKERS = 0
commit, commits = writer.Writer._commit, itertools.count(1)

def commit_and_stop(*arguments):
    commit(*arguments)
    if next(commits) == 3:
        print("committed", flush=True)
        input()
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # a job may start with Ctrl-C ignored
        os.kill(0, signal.CTRL_C_EVENT)

writer.Writer._commit = commit_and_stop
sys.argv[1:] = ["ingest", "--jobs", "2", "--db", *sys.argv[1:]]
main()
"""


@pytest.mark.parametrize("how", ["Ctrl-C", "kill"])
def test_a_stopped_ingest_keeps_its_commits_and_ends_its_workers(database, dumps, how):
    steps = {"first": 2, **write_chains(dumps, 100)}
    # With a console of its own, so that the Ctrl-C reaches no other program.
    with running(STOPPED_INGEST, database, dumps, creationflags=subprocess.CREATE_NO_WINDOW) as process:
        assert process.stdout.readline() == "committed\n", process.stderr.read()
        workers = psutil.Process(process.pid).children(recursive=True)
        assert len(workers) >= 2
        if how == "kill":
            process.kill()
        errors = process.communicate("" if how == "kill" else "\n")[1]
        assert (process.returncode, "Traceback" in errors) == (1 if how == "kill" else 130, False), errors
    wait_until(lambda: not any(worker.is_running() for worker in workers))
    landed = chains_in(database)
    assert 4 <= len(landed) < len(steps)
    assert (landed.items() <= steps.items(), beside(database)) == (True, [])
