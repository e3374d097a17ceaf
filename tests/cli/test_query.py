import json
import subprocess
import sys

import duckdb
import pytest

from tests.commands import graphdb
from tests.paths import EXAMPLES, ROOT

UNET = EXAMPLES / "unet-export.txt"
LONG_LIVED = "MATCH (c:Conv)-->(t:Tensor) WHERE t.lifetime > $steps RETURN t.lifetime AS n ORDER BY n"


def rows(run):
    assert (run.returncode, run.stderr) == (0, "")
    return [list(row.values()) for row in json.loads(run.stdout)]


def test_a_query_straight_on_dumps_leaves_nothing_behind(tmp_path):
    assert rows(graphdb("query", LONG_LIVED, UNET, "--param", "steps=20", "-o", "json", cwd=tmp_path)) == [
        [30],
        [41],
    ]
    assert list(tmp_path.iterdir()) == []


def test_the_text_can_come_from_a_file_or_standard_input(tmp_path):
    (tmp_path / "q.txt").write_text(LONG_LIVED, encoding="utf-16")
    options = ["--param", "steps=40", "--output", "json"]
    assert rows(graphdb("query", "--file", tmp_path / "q.txt", UNET, *options)) == [[41]]
    assert rows(graphdb("query", "-", UNET, *options, stdin=LONG_LIVED)) == [[41]]


def test_a_parameter_is_json_text_or_the_lines_of_a_file(tmp_path, examples_file):
    (tmp_path / "ops.txt").write_text("Conv\r\n\r\n Relu \r\n")
    params = ["a=[1, 2]", "b=conv=1", 'c="7"', f"d=@{tmp_path / 'ops.txt'}", "e=NaN"]
    options = [word for param in params for word in ("--param", param)]
    run = graphdb(
        "query", "RETURN $a, $b, $c, $d, $e", *options, "-o", "json", env={"GRAPHDB_DB": str(examples_file)}
    )
    assert rows(run) == [[[1, 2], "conv=1", "7", ["Conv", "Relu"], "NaN"]]


@pytest.mark.parametrize(("steps", "status"), [(40, 1), (41, 0)])
def test_exit_code_fails_when_rows_are_found(examples_file, steps, status):
    options = ["--model", "unet-*", "--param", f"steps={steps}", "--exit-code", "--db", examples_file]
    assert graphdb("query", LONG_LIVED, *options).returncode == status


def test_explained_sql_runs_as_it_stands(examples_file):
    sql = graphdb("query", LONG_LIVED, "--param", "steps=80", "--explain", "--db", examples_file).stdout
    with duckdb.connect() as connection:
        connection.execute(f"ATTACH '{examples_file}' AS copy (READ_ONLY); USE copy")
        assert connection.execute(sql).fetchall() == [(86,)]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["query", "RETURN 1"], 1, "error: There is no database at graphs.duckdb"),
        (["sql", "SELECT 1"], 1, "There is no database"),
        (["shell"], 1, "There is no database"),
        (
            ["query", "MATCH (c:Cnov) RETURN c", UNET],
            1,
            "Did you mean 'Conv'?\n  MATCH (c:Cnov) RETURN c\n           ^",
        ),
        (["query", "RETURN 1", "nowhere.onnx"], 1, "nowhere.onnx"),
        (["query", "RETURN 1", ROOT / "Makefile"], 1, "Makefile"),
        (["query", "RETURN 1", ROOT / ".ci"], 1, "No dumps were found"),
        (["query", "RETURN 1", UNET, "--model", "unet-exprot"], 1, "Did you mean 'unet-export'?"),
        (["query", "RETURN 1", UNET, "--tag", "run=7"], 1, "No model has the tag run=7"),
        (["query", "--file", "nowhere.query"], 1, "nowhere.query: No such file"),
        (["query"], 2, "give a TEXT, or --file"),
        (["query", "RETURN $a", "--param", "a"], 2, "expected K=V"),
        (["run", "dead-node"], 1, "Did you mean 'dead-nodes'?"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(tmp_path, arguments, status, message):
    run = graphdb(*arguments, cwd=tmp_path)
    assert (run.returncode, run.stdout) == (status, "")
    assert message in run.stderr
    assert list(tmp_path.iterdir()) == []


def test_an_answer_from_only_some_dumps_says_so_and_fails(tmp_path):
    (tmp_path / "cut.dot").write_text("digraph {\na -> b\nb -> c\n")
    run = graphdb("query", "MATCH (m:Model) RETURN m.name", UNET, tmp_path, "-o", "csv")
    assert (run.returncode, run.stdout) == (1, "m.name\nunet-export\n")
    assert "cut.dot:" in run.stderr
    assert "leaves out 1 file" in run.stderr


def test_head_ends_a_large_result_quietly(examples_file):
    command = [
        sys.executable,
        "-m",
        "graphdb",
        "query",
        "MATCH (a), (b), (c) RETURN a.name",
        "--db",
        examples_file,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"a.name"
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_a_query_imports_nothing_that_only_writing_needs(examples_file):
    run = graphdb(
        "query", LONG_LIVED, "--param", "steps=1", "--db", examples_file, env={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "duckdb" in imported
    assert (
        imported & {"sqlalchemy", "alembic", "pyarrow", "lxml", "onnx", "numpy", "pandas", "graphdb.ingest"}
        == set()
    )


def test_schema_lists_the_words_and_the_keys_in_use(examples_file):
    listed = {
        (section, name, of): count
        for section, name, of, _, count, _ in rows(graphdb("schema", UNET, "-o", "json"))
    }
    assert listed["kind", "Conv", "Convolution"] == 19
    assert listed["family", "Convolution", None] == 23
    assert listed["key", "attrs.stride", "node"] == 27
    assert {("relationship", "FEEDS", "node -> node"), ("property", "lifetime", "tensor")} < set(listed)
    assert "attrs.raw.auto_pad" in graphdb("schema", "--db", examples_file).stdout


def test_the_memory_limit_is_an_option_and_a_variable(examples_file):
    hungry = ["sql", "SELECT len(list(range)) FROM range(30000000)", "--db", examples_file]
    for limited in (
        graphdb(*hungry, "--memory-limit", "64MB"),
        graphdb(*hungry, env={"GRAPHDB_MEMORY_LIMIT": "64MB"}),
    ):
        assert (limited.returncode, "--memory-limit" in limited.stderr) == (1, True)
    assert "30000000" in graphdb(*hungry, "--memory-limit", "2GB").stdout
