"""What `graphdb ingest` and `graphdb remove` print."""

import io
import json
import signal
import subprocess
import sys

import pytest

from graphdb.cli import progress
from graphdb.cli.app import main
from graphdb.ingest.summary import Progress
from tests.batch.test_again import NOT_UNDERSTOOD
from tests.store.helpers import chain, chains_in, cut_short, write, write_chains


@pytest.fixture
def run(database, capsys, monkeypatch):
    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["graphdb", *map(str, arguments), "--db", str(database)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run_command


def test_the_summary_goes_to_standard_error(run, dumps):
    write_chains(dumps, 2)
    write(dumps / "notes.md", "hello")
    assert run("ingest", dumps) == (
        0,
        "",
        "added: m0000, m0001\n2 added, 0 replaced, 0 unchanged, 1 skipped, 0 failed\n",
    )
    write(dumps / "m0000.txt", chain(9))
    (dumps / "m0001.txt").unlink()
    assert run("ingest", dumps, "--prune")[2].splitlines() == [
        "replaced: m0000",
        "removed: m0001",
        "0 added, 1 replaced, 1 removed, 0 unchanged, 1 skipped, 0 failed",
    ]


def test_failures_and_warnings_have_their_place_also_in_json(run, dumps):
    doubtful, broken = write(dumps / "a.txt", NOT_UNDERSTOOD), write(dumps / "b.txt", cut_short())
    status, output, errors = run("ingest", dumps, "--output", "json")
    summary = json.loads(output)
    [failure], [warning] = summary.pop("failures"), summary.pop("warnings")
    assert status == 1
    assert summary == {"added": ["a"], "replaced": [], "unchanged": [], "removed": [], "skipped": 0}
    assert errors.splitlines()[:2] == [
        f"warning: {doubtful}:3: {warning['cause']}",
        f"error: {broken}:{failure['line']}: {failure['cause']}",
    ]


def test_a_file_name_cannot_steer_the_terminal(run, dumps):
    write(dumps / "a\x1b[2J.txt", chain(3))
    write(dumps / "b\x1b[2J.txt", cut_short())
    errors = run("ingest", dumps)[2]
    assert ("\x1b" in errors, errors.count("\\x1b[2J")) == (False, 2)


@pytest.mark.parametrize("arguments", [["--reader", "nope"], ["--jobs", "0"], ["--tag", "novalue"]])
def test_wrong_usage_exits_with_2(run, dumps, arguments):
    assert run("ingest", dumps, *arguments)[0] == 2


def test_a_wrong_path_gets_one_line(run):
    assert run("ingest", "missing.onnx") == (1, "", "error: missing.onnx: No such file or directory\n")


def test_remove(run, database):
    assert run("remove", "first", "second")[0] == 1
    assert run("remove", "f*") == (0, "", "Removed 1 model: first\n")
    assert chains_in(database) == {}


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_tells_rate_and_time_left(monkeypatch, terminal):
    clock = [100.0]
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "monotonic", lambda: clock[0])
    with progress.showing_progress() as show:
        show(Progress(1000, 2000, 0))
        clock[0] += 1
        show(Progress(1001, 2000, 0))
        assert "left" not in stream.getvalue()
        clock[0] += 9
        show(Progress(1100, 2000, 3))
    line = "1,100 of 2,000 files, 3 failed, 10.0 files/s, 0:01:30 left"
    assert line in stream.getvalue()
    assert (stream.getvalue() == f"{line}\n") != terminal


@pytest.mark.parametrize("module", ["duckdb", "typer", "pyarrow"])
def test_ctrl_c_during_start_up_is_quiet(module, database, dumps):
    program = f"""
import runpy, signal, sys
def interrupt(event, arguments):
    if event == "import" and arguments[0].partition(".")[0] == {module!r}:
        signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(interrupt)
runpy.run_module("graphdb", run_name="__main__")
"""
    dump = write(dumps / "a.txt", chain(3))
    command = [sys.executable, "-c", program, "ingest", dump, "--db", database]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode in (130, -signal.SIGINT), ended.stderr.strip()) == (True, "")
