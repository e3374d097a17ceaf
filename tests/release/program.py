"""A program written against release 0.1.0, which uses all of its public surface.

    python program.py DATABASE

DATABASE is a copy of the released `graphs.duckdb`, and the current folder is empty. The program passes on
that release and must pass on every later one, so do not adapt it. It leaves room for what a release may
do: correct a number, and add columns, formats and saved queries.
"""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import graphdb

PARAMS = {
    "between": {"from": "conv2d", "to": "conv2d_1"},
    "costliest-ops": {"top": 3},
    "from-source": {"source": ".py"},
    "largest-weights": {"top": 3},
    "long-lived-convs": {"steps": 40},
    "memory-hogs": {"top": 3},
    "module-parameters": {"depth": 1},
    "repeated-blocks": {"ops": 2},
    "scope-border": {"scope": "down/0"},
    "unaligned-weights": {"multiple": 16},
    "unsupported-ops": {"supported": "Conv,Relu"},
}
UNETS = ["unet-export", "unet-nncf", "unet-onnx", "unet-torchscript"]
MODELS = ["alexnet-torchviz", "alexnet-training-fx", "resnet-training-somas", *UNETS]
LONG_LIVED = "MATCH (c:Conv)-[:PRODUCES]->(t:Tensor) WHERE t.lifetime > $steps RETURN c.name, t.shape"


def released_columns(sort):
    return json.loads(Path(__file__).with_name("0001").joinpath("columns.json").read_bytes())[sort]


def starts_with(items, first):
    return list(items)[: len(first)] == list(first)


def raised(kind, function, *arguments, **keywords):
    assert issubclass(kind, graphdb.Error)
    try:
        function(*arguments, **keywords)
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}")


def write_dump(path, *ops):
    lines = [f"  %v{i + 1} : Float(2, 3) = aten::{op}(%v{i})" for i, op in enumerate(ops)]
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("\n".join(["graph(%v0 : Float(2, 3)):", *lines, f"  return (%v{len(ops)})", ""]))
    return path


def ask_queries(db):
    chosen = {"models": "unet-e*", "tags": {"run": "1"}}
    result = db.query(LONG_LIVED, {"steps": 40}, **chosen, timeout=60)
    assert isinstance(result, graphdb.Result)
    assert (result.columns, list(result)) == (["c.name", "t.shape"], [("conv2d_1", [2, 4, 64, 64])])
    assert result.arrow().to_pylist() == [{"c.name": "conv2d_1", "t.shape": [2, 4, 64, 64]}]
    assert list(result.df()["c.name"]) == ["conv2d_1"]
    assert list(db.sql(db.explain(LONG_LIVED, {"steps": 40}, **chosen))) == list(result)
    assert not db.query(LONG_LIVED, {"steps": 4000})
    assert db.query("MATCH (t:Tensor) RETURN t.bytes LIMIT 1").byte_columns == {"t.bytes"}
    reach = "MATCH (a {name: 'conv2d'})-[*]->(b {name: 'conv2d_1'}) RETURN DISTINCT b.kind"
    assert list(db.query(reach, models=["unet-export"])) == [("Conv",)]
    assert [row[0] for row in db.models()] == MODELS
    assert [row[0] for row in db.models("unet*", tags={"team": "vision"})] == ["unet-onnx"]
    assert any("Conv" in row for row in db.schema())

    error = raised(graphdb.QueryError, db.query, "MATCH (n:Cnov) RETURN n")
    assert (error.line, error.column, "Conv" in error.cause) == (1, 10, True)
    raised(graphdb.QueryError, db.sql, "DELETE FROM model")
    raised(graphdb.Error, db.models, "absent")


def run_saved_queries(db):
    saved = released_columns("saved")
    assert saved.keys() <= {row[0] for row in db.saved_queries()}
    for name, columns in saved.items():
        assert starts_with(db.run(name, PARAMS.get(name)).columns, columns), name
    found = db.run("long-lived-convs", {"steps": 40}, models="unet-export", tags={"run": "1"}, timeout=60)
    assert [row[:2] for row in found] == [("unet-export", "conv2d_1")]


def ask_sql(db):
    for name, columns in released_columns("relations").items():
        assert starts_with((row[:2] for row in db.sql(f"DESCRIBE {name}")), columns.items()), name
        listed = db.sql(
            "SELECT column_name, data_type FROM information_schema.columns "
            "WHERE table_name = ? AND table_catalog = current_database() ORDER BY ordinal_position",
            [name],
        )
        assert starts_with(listed, columns.items()), name
        sorts = db.sql("SELECT table_type FROM information_schema.tables WHERE table_name = $n", {"n": name})
        assert list(sorts) == [("VIEW" if name.startswith("v_") else "BASE TABLE",)], name
        assert (name,) in list(db.sql("SHOW TABLES"))
        assert db.sql(f"SELECT * FROM {name}", timeout=60) or name == "note"
    for table in ("model", "main.model", "graphdb.model", "graphdb.main.model"):
        assert list(db.sql(f"SELECT name FROM {table} ORDER BY name")) == [(name,) for name in MODELS]
    assert list(db.sql("SELECT model, value FROM v_tag WHERE key = 'team'")) == [("unet-onnx", "vision")]
    assert list(db.sql("SELECT name, ms FROM timed ORDER BY ms")) == [("unet-onnx", 7), ("unet-export", 9)]
    assert list(db.sql("SELECT count(*) FROM ever")) == [(len(MODELS) + 1,)]
    assert list(db.sql("SELECT team.shout(format), mib(2097152) FROM team.owned")) == [("ONNX", 2)]
    assert db.sql("FROM ops_of('unet-onnx')")


def make_reports(db):
    shown = db.show("unet-onnx")
    assert isinstance(shown, graphdb.Overview)
    assert (shown.name, shown.format, shown.tags) == ("unet-onnx", "onnx", {"run": "1", "team": "vision"})
    assert shown.source.endswith("unet-onnx.onnx")
    assert isinstance(shown.producer, str | None)
    assert min(shown.steps, shown.parameters, shown.macs, shown.peak_bytes, shown.peak_step) > 0
    assert (shown.unsized_tensors, shown.uncosted_ops) == (0, 0)
    assert shown.caveats["macs"] == []
    assert all(part.columns for part in (shown.ops, shown.modules, shown.other_ops, shown.notes))

    memory = db.memory("resnet-training-somas")
    assert isinstance(memory, graphdb.Memory)
    assert (memory.model, memory.unsized_tensors) == ("resnet-training-somas", 0)
    assert sum(row[memory.at_peak.columns.index("bytes")] for row in memory.at_peak) == memory.peak_bytes
    assert all((memory.peak_step, memory.peak_op, memory.peak_kind, memory.tensors, memory.timeline))
    assert 0 < memory.lower_bound <= memory.arena_bytes
    assert isinstance(memory.caveats, list)
    memory.plot("memory.svg")
    assert "<svg" in Path("memory.svg").read_text()

    diff = db.diff("unet-export", write_dump("other.txt", "relu"))
    assert isinstance(diff, graphdb.Diff)
    assert (diff.before, diff.after) == ("unet-export", "other")
    assert all((diff.rows, diff.summary, diff.totals, isinstance(diff.caveats, list)))
    assert not db.diff("unet-onnx", "unet-onnx").rows

    match = "MATCH (c:Conv {name: $name})-->(:Op)"
    assert isinstance(db.draw("unet-export", "match.dot", match=match, params={"name": "conv2d_1"}), list)
    assert "conv2d_1" in Path("match.dot").read_text()
    db.draw("unet-export", Path("scope.mmd"), scope="down/0", depth=2)
    assert "Conv" in Path("scope.mmd").read_text()


def make_exports(db):
    summary = db.export("parquet", models="unet*", tags={"run": "1"})
    assert isinstance(summary, graphdb.ExportSummary)
    assert (sorted(summary.written), summary.unchanged, summary.removed) == (UNETS, [], [])
    assert summary.target.endswith("parquet")
    assert list(db.sql("SELECT count(*) FROM 'parquet/v_model.parquet'")) == [(len(UNETS),)]
    db.export(Path("snapshot.duckdb"))
    with graphdb.connect("snapshot.duckdb") as snapshot:
        assert list(snapshot.models()) == list(db.models())
    raised(graphdb.Error, db.export, "folder", schema="only_for_postgresql")


def command(*arguments, status=0, stdin=None):
    run = subprocess.run(
        [sys.executable, "-m", "graphdb", *arguments], input=stdin, capture_output=True, text=True
    )
    assert run.returncode == status, (arguments, run.returncode, run.stderr)
    return run.stdout


def read_with_commands(database):
    db = ("--db", database)
    chosen = ("--model", "unet-export", "--tag", "run=1")
    Path("query.txt").write_text(LONG_LIVED)
    Path("query.sql").write_text("SELECT ms FROM timed WHERE name = $name")

    ask = ("query", "--file", "query.txt", "--param", "steps=40", *chosen, *db)
    found = command(*ask, "--timeout", "60", "--exit-code", "--output", "json", status=1)
    assert json.loads(found) == [{"c.name": "conv2d_1", "t.shape": [2, 4, 64, 64]}]
    assert "SELECT" in command(*ask, "--explain")
    assert command("query", "MATCH (n:Conv) RETURN n.name", "other.txt", "--exit-code", "-o", "jsonl") == ""
    command("query", "MATCH (", *db, status=1)
    command("query", "--no-such-flag", status=2)

    run = ("run", "long-lived-convs", "--param", "steps=40", *chosen, *db)
    found = command(*run, "--timeout", "60", "--exit-code", "-o", "csv", status=1)
    assert [row["conv"] for row in csv.DictReader(found.splitlines())] == ["conv2d_1"]
    assert "SELECT" in command(*run, "--explain")
    assert "MATCH" in command("run", "long-lived-convs", "--show")
    assert "| Relu" in command("run", "op-histogram", "other.txt", "--output", "markdown")

    ask = ("sql", "--file", "query.sql", "--param", "name=unet-onnx", "--timeout", "60", *db)
    assert command(*ask, "-o", "csv").split() == ["ms", "7"]
    assert "other" in command("sql", "SELECT name FROM model", "other.txt", "--output", "table")
    assert command("shell", "-o", "csv", *db, stdin="SELECT max(ms) AS ms FROM timed;\n").split() == [
        "ms",
        "9",
    ]
    assert "Conv" in command("schema", "-o", "csv", *db)
    listed = command("models", "alex*", "--model", "unet-onnx", "--tag", "run=1", "-o", "json", *db)
    assert [row["name"] for row in json.loads(listed)] == [*MODELS[:2], "unet-onnx"]

    assert json.loads(command("show", "unet-onnx", "--depth", "1", "-o", "json", *db))["format"] == "onnx"
    assert json.loads(command("memory", "unet-onnx", "--plot", "peak.png", "-o", "json", *db))["peak_bytes"]
    assert Path("peak.png").read_bytes().startswith(b"\x89PNG")
    assert command("diff", "unet-onnx", "other.txt", "--exit-code", "-o", "csv", *db, status=1)
    command("diff", "unet-onnx", "unet-onnx", "--exit-code", *db)
    match = ("--match", "MATCH (c {name: $name})", "--param", "name=conv2d")
    command("draw", "unet-export", "--to", "one.svg", *match, *db)
    command("draw", "unet-export", "--to", "down.md", "--scope", "down/0", "--depth", "2", *db)
    assert all("Conv" in Path(picture).read_text() for picture in ("one.svg", "down.md"))
    command("export", "snapshot.duckdb", *chosen, *db)
    command("export", "folder", "--schema", "only_for_postgresql", *db, status=1)
    command("models", "--db", "absent.duckdb", status=1)


def write(database, scheduler):
    for name in ("a", "b", "left-out"):
        write_dump(f"dumps/{name}.txt", "relu", "sin")
    Path("dumps/cut.txt").write_text("graph(%v0 : Float(2, 3)):\n  %v1 : Float(2, 3) = aten::relu(%v0)\n")
    db, steps = graphdb.connect(database), []
    options = {"reader": "torchscript", "include": "*.txt", "exclude": ["left-*"], "max_bytes": 10**6}
    summary = db.ingest("dumps", **options, tags={"run": "2"}, jobs=1, strict=True, progress=steps.append)
    assert isinstance(summary, graphdb.IngestSummary)
    assert (summary.added, summary.replaced, summary.unchanged) == (["a", "b"], [], [])
    assert (summary.removed, summary.warnings, summary.skipped) == ([], [], 0)
    [failure] = summary.failures
    assert isinstance(failure, graphdb.DumpError)
    assert (Path(failure.source).name, failure.line > 0, bool(failure.cause)) == ("cut.txt", True, True)
    assert isinstance(steps[-1], graphdb.Progress)
    assert (steps[-1].done, steps[-1].total, steps[-1].failed) == (3, 3, 1)

    Path("odd.txt").write_text("graph(%a : Tensor):\n  %b : Tensor = aten::add(%a, %what)\n  return (%b)\n")
    [warning] = db.ingest(["odd.txt"], name="named", scheduler=scheduler).warnings
    assert isinstance(warning, graphdb.DumpWarning)
    assert (Path(warning.source).name, warning.line, "what" in warning.cause) == ("odd.txt", 2, True)
    Path("dumps/b.txt").unlink()
    assert db.ingest("dumps", **options, prune=True).removed == ["b"]
    assert db.remove("nam*") == ["named"]
    raised(graphdb.DumpError, db.ingest, "absent.txt")
    db.close()
    raised(graphdb.DatabaseError, db.models)

    write_dump("dumps/a.txt", "cos")
    flags = ("--reader", "torchscript", "--include", "*.txt", "--exclude", "left-*", "--max-bytes", "1000000")
    flags += ("--tag", "run=3", "--jobs", "1", "--strict", "--prune", "--db", database)
    assert json.loads(command("ingest", "dumps", *flags, "--output", "json", status=1))["replaced"] == ["a"]
    os.environ["GRAPHDB_DB"] = database
    command("ingest", "other.txt", "--name", "named", "--scheduler", scheduler, "-o", "text")
    command("remove", "a", "named", "--db", database)
    command("remove", "a", status=1)


def main(database):
    from distributed import LocalCluster

    before = Path(database).read_bytes()
    with graphdb.connect(path=database) as db:
        assert isinstance(db, graphdb.Database)
        for use in (ask_queries, run_saved_queries, ask_sql, make_reports, make_exports):
            use(db)
    read_with_commands(database)
    assert Path(database).read_bytes() == before
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "local_directory": "dask"}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as cluster:
        write(database, cluster.scheduler_address)
    with graphdb.connect(database) as db:
        ask_sql(db)


if __name__ == "__main__":
    main(sys.argv[1])
