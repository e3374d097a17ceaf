"""An answer warns of the figures that it read and could not see in full, and of no others."""

import pickle
import re
import time

import duckdb
import pytest

import graphdb
from graphdb.completeness import warnings
from graphdb.completeness.figures import GAPS
from graphdb.schema.tables import FLOW_ENDS, TABLES
from graphdb.schema.views import VIEWS
from tests import commands
from tests.completeness.models import write_models
from tests.paths import EXAMPLES


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    with graphdb.connect(folder / "graphs.duckdb") as db:
        for file in write_models(folder):
            assert db.ingest(file, tags={"is": file.stem}, jobs=1).failures == []
    return folder / "graphs.duckdb"


@pytest.fixture(scope="module")
def db(path):
    with graphdb.connect(path) as db:
        yield db


def doubts(result):
    """Each warning as its columns and its models, as in `macs: custom dynamic`."""
    lines = (
        re.fullmatch(r"(.*?) (?:is|are) unknown.* in \d+ models? \((.*)\): .*", w) for w in result.warnings
    )
    return "; ".join(f"{line[1]}: {line[2].replace(',', '')}" for line in lines)


BOTH = "custom dynamic"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("MATCH (m:Model) WHERE m.macs > 10e9 RETURN m.name", f"macs: {BOTH}"),
        ("MATCH (m:Model) RETURN m.name, m.steps, m.parameters, m.uncosted_ops", ""),
        (
            "MATCH (m:Model) RETURN max(m.peak_bytes), max(m.input_bytes)",
            f"input_bytes: dynamic; peak_bytes: {BOTH}",
        ),
        ("MATCH (m:Model {name: 'fixed'}) RETURN m", ""),
        ("MATCH (m:Model) WHERE m.name STARTS WITH 'fi' RETURN m.macs", ""),
        ("MATCH (m:Model) WHERE m.format = 'fx' OR m.tags.is = 'fixed' RETURN m.macs", ""),
        ("MATCH (m:Model) WHERE m.uncosted_ops = 0 RETURN m.macs", ""),
        ("MATCH (m:Model) WHERE m.macs > 1 OR m.name = 'fixed' RETURN m.name", f"macs: {BOTH}"),
        ("MATCH (n:MatMul) RETURN sum(n.macs)", "macs: dynamic"),
        ("MATCH (n:Relu|Input) RETURN sum(n.macs)", ""),
        ("MATCH (n:Other) RETURN n", "macs: custom"),
        ("MATCH (n:Op) WHERE n.macs IS NULL RETURN n.name, n.macs", ""),
        ("MATCH (n:Op) RETURN count(*) - count(n.macs)", ""),
        ("MATCH (n:MatMul) WITH n.macs AS cost WHERE cost > 1 RETURN count(*)", "macs: dynamic"),
        ("MATCH (n:MatMul) WITH n ORDER BY n.macs LIMIT 1 RETURN n.name", "macs: dynamic"),
        ("MATCH (n:MatMul) WITH n, count(*) AS c WHERE n.model <> 'dynamic' RETURN n.macs", ""),
        ("MATCH (n:MatMul)-[*]->(:Output) WHERE n.macs > 1 RETURN n.name", "macs: dynamic"),
        (
            "MATCH (a {model: 'fixed'}), (b:MatMul) WHERE a.name = b.name RETURN a.macs = b.macs",
            "macs: dynamic",
        ),
        ("MATCH p = (:Input)-[*1]->() RETURN reduce(s = 0, n IN nodes(p) | s + n.macs)", "macs: dynamic"),
        ("MATCH ()-[r]->(:MatMul) RETURN endNode(r).macs", "macs: dynamic"),
        ("MATCH (:Parameter)-->(t:Tensor) RETURN sum(t.bytes), collect(t.shape)", ""),
        ("MATCH (t:Tensor) WHERE t.bytes IS NOT NULL RETURN sum(t.bytes)", f"bytes: {BOTH}"),
        ("MATCH (:MatMul)-->(t:Tensor) RETURN t.shape, t.elements", "elements and shape: dynamic"),
        ("MATCH (:MatMul)-->(t:Tensor) RETURN size(t.shape), t.shape[1], last(t.shape)", ""),
        ("MATCH (:MatMul)-->(t:Tensor) WHERE t.shape[0] > 1 RETURN t.name", "shape: dynamic"),
        (
            "MATCH (n:MatMul) WHERE NOT EXISTS { (n)-->(t:Tensor) WHERE t.bytes > 1 } RETURN 1",
            "bytes: dynamic",
        ),
        ("MATCH (n:Parameter) RETURN COUNT { (n)-->(t:Tensor) WHERE t.bytes > 1 }", ""),
        ("MATCH (n:Parameter) OPTIONAL MATCH (n)-->(t:Tensor) WHERE t.bytes > 1 RETURN t.bytes", ""),
        (
            "MATCH (n:MatMul) OPTIONAL MATCH (n)-->(t:Tensor) WHERE t.bytes > 1"
            " WITH * WHERE t IS NULL RETURN 1",
            "bytes: dynamic",
        ),
        ("RETURN 1 AS x UNION MATCH (n:Other) RETURN n.macs AS x", "macs: custom"),
    ],
)
def test_a_query(db, text, expected):
    assert doubts(db.query(text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SELECT sum(macs) FROM v_op", f"macs: {BOTH}"),
        ("SELECT kind, count(*) AS macs, 'macs' FROM v_op GROUP BY ALL -- macs", ""),
        ("SELECT sum(MACS) FROM main.V_OP WHERE model = 'fixed'", ""),
        ("SELECT sum(macs) FROM v_op WHERE kind = 'MatMul' AND macs > 0", "macs: dynamic"),
        ("SELECT model, sum(macs) FROM v_op GROUP BY model HAVING model LIKE 'f%' AND sum(macs) > 0", ""),
        ("SELECT name FROM model ORDER BY macs LIMIT 1", f"macs: {BOTH}"),
        ("SELECT name FROM model WHERE macs IS NULL", ""),
        ("SELECT name, macs FROM v_op WHERE macs IS NULL", ""),
        ("SELECT count(*) - count(bytes) FROM tensor", ""),
        ("SELECT * FROM node", f"macs: {BOTH}"),
        ("FROM v_op_usage WHERE format <> 'onnx'", ""),
        ("SELECT * EXCLUDE (macs) FROM node", ""),
        ("SELECT max(COLUMNS('^ma')) FROM v_model", f"macs: {BOTH}"),
        ("SELECT to_json(n) FROM node n WHERE kind = 'Other'", "macs: custom"),
        ("SELECT name FROM (SELECT * FROM v_op)", ""),
        ("SELECT count(*) FROM (SELECT name, macs FROM v_op)", ""),
        ("SELECT sum(c) FROM (SELECT model AS m, macs AS c FROM v_op) WHERE m = 'dynamic'", "macs: dynamic"),
        (
            "SELECT name FROM (SELECT * FROM model ORDER BY macs LIMIT 1) WHERE name = 'fixed'",
            f"macs: {BOTH}",
        ),
        ("WITH o AS (FROM v_op), unused AS (FROM tensor) SELECT macs FROM o WHERE model = 'fixed'", ""),
        ("WITH node AS (SELECT * FROM node WHERE kind = 'Other') SELECT macs FROM node", "macs: custom"),
        ("WITH tensor AS (SELECT 1 AS bytes) SELECT bytes FROM tensor", ""),
        ("SELECT sum(n.macs) FROM node n JOIN model m USING (model_id) WHERE m.name = 'fixed'", ""),
        (
            "SELECT 1 FROM node n JOIN tensor t ON t.node_id = n.node_id AND bytes > 1 AND kind = 'MatMul'",
            "bytes: dynamic",
        ),
        ("SELECT macs FROM node WHERE model_id IN (SELECT model_id FROM v_tag WHERE value = 'fixed')", ""),
        (
            "SELECT (SELECT sum(macs) FROM node WHERE model_id = m.model_id)"
            " FROM model m WHERE name = 'custom'",
            "macs: custom",
        ),
        ("SELECT name FROM model m WHERE EXISTS (SELECT * FROM tensor WHERE model_id = m.model_id)", ""),
        ("SELECT 1 UNION ALL SELECT macs FROM v_scope_cost WHERE model <> 'custom'", "macs: dynamic"),
        ("SELECT len(shape), shape[2] FROM tensor WHERE role = 'input'", ""),
        ("SELECT shape[1] FROM tensor WHERE role = 'input'", "shape: dynamic"),
        ("SELECT max(live_bytes) FROM v_memory_timeline", f"live_bytes: {BOTH}"),
        ("SELECT sum(tensor_bytes) FROM v_flow WHERE operand = 'weight'", ""),
        ("SELECT sum(output_bytes) FROM v_op WHERE kind = 'MatMul'", "output_bytes: dynamic"),
        ("PIVOT v_op ON kind USING sum(macs) GROUP BY model", f"macs: {BOTH}"),
        ("PIVOT v_op ON kind IN ('MatMul') USING sum(macs) GROUP BY model", f"macs: {BOTH}"),
        ("SELECT size FROM tensor, unnest(shape) AS sizes (size)", f"shape: {BOTH}"),
        (
            "SELECT 1 FROM model m LEFT JOIN tensor t ON t.model_id = m.model_id AND bytes > 99"
            " WHERE t.tensor_id IS NULL",
            f"bytes: {BOTH}",
        ),
        ("SELECT n.* EXCLUDE (n.macs) FROM node n", ""),
        ("SELECT #11 FROM node", f"macs: {BOTH}"),
        ("SUMMARIZE node", f"macs: {BOTH}"),
        ("DESCRIBE node", ""),
        ("EXPLAIN SELECT macs FROM node", ""),
    ],
)
def test_sql(db, text, expected):
    assert doubts(db.sql(text)) == expected


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("costs JOIN model USING (model_id) WHERE name = 'fixed'", ""),
        ("costs c JOIN model m ON m.model_id = c.model_id AND m.name <> 'custom'", "macs: dynamic"),
        ("costs c, v_tag t WHERE t.model_id = c.model_id AND value = 'fixed'", ""),
        ("model LEFT JOIN costs USING (model_id) WHERE name = 'fixed'", ""),
        ("costs JOIN graph USING (model_id) WHERE kind = 'Relu'", ""),
        ("costs c LEFT JOIN model m ON m.model_id = c.model_id AND name = 'fixed'", f"macs: {BOTH}"),
        ("costs c JOIN model m ON m.model_id <> c.model_id WHERE name = 'fixed'", f"macs: {BOTH}"),
        ("costs JOIN model USING (model_id) WHERE name = 'fixed' OR cost > 1", f"macs: {BOTH}"),
        ("costs, model WHERE name = 'fixed'", f"macs: {BOTH}"),
        ("ranked WHERE model = 'fixed' AND place = 1", ""),
        ("ranked WHERE kind = 'Relu' AND place = 1", f"macs: {BOTH}"),
    ],
)
def test_the_filters_around_a_with_query_narrow_it(db, rest, expected):
    text = f"""WITH costs AS (SELECT model_id, kind, sum(macs) AS cost FROM node GROUP BY ALL),
        ranked AS (SELECT model, kind, macs AS cost, rank() OVER (PARTITION BY model ORDER BY macs) AS place
                   FROM v_op)
        SELECT cost FROM {rest}"""
    assert doubts(db.sql(text)) == expected


def test_the_parameters_of_sql_narrow_it(db):
    positional = "SELECT ? + macs FROM v_op WHERE macs > ? AND model = ?"
    assert doubts(db.sql(positional, [1, 2, "fixed"])) == ""
    assert (
        doubts(db.sql("SELECT $x + macs FROM v_op WHERE model = $M", {"x": 1, "M": "custom"}))
        == "macs: custom"
    )


def test_a_users_own_view_is_seen_through(path, tmp_path):
    copy = tmp_path / "copy.duckdb"
    copy.write_bytes(path.read_bytes())
    with duckdb.connect(copy) as connection:
        connection.execute("CREATE VIEW costs AS SELECT model, macs AS cost FROM v_op")
    with graphdb.connect(copy) as db:
        assert doubts(db.sql("SELECT sum(cost) FROM costs WHERE model <> 'custom'")) == "macs: dynamic"
        assert doubts(db.sql("SELECT model FROM costs")) == ""


def test_only_the_chosen_models_count(db):
    assert doubts(db.run("memory-hogs", models="dyn*")) == "bytes: dynamic"
    assert doubts(db.run("memory-hogs", tags={"is": "fixed"})) == ""
    assert doubts(db.run("memory-hogs", models="dynamic", dims={"batch": 3}, strict=True)) == ""


def test_a_warning_gives_the_remedy_that_fits(db):
    def warning(model):
        (line,) = db.query("MATCH (m:Model) RETURN m.macs", models=model).warnings
        return line

    assert (
        warning("dynamic")
        == "macs is unknown or partial in 1 model (dynamic): give dynamic sizes with --dim or --shape"
    )
    assert warning("custom").endswith(
        "(custom): describe the ops of `graphdb run unknown-ops` with `ingest --vocabulary`"
    )


def test_a_remedy_that_helps_only_some_models_names_them():
    with graphdb.connect() as db:
        db.ingest([EXAMPLES / name for name in ("alexnet-torchviz.dot", "transformer-dynamic.onnx")], jobs=1)
        (line,) = db.query("MATCH (m:Model) RETURN m.macs").warnings
    assert "--shape in 1 model (transformer-dynamic); in the rest, ingest a dump" in line


def test_strict_raises(db):
    for ask, text in ((db.query, "MATCH (n) RETURN n"), (db.sql, "FROM node"), (db.run, "costliest-ops")):
        with pytest.raises(graphdb.IncompleteError, match="macs is unknown") as raised:
            ask(text, strict=True)
        assert isinstance(raised.value, graphdb.QueryError)
        assert pickle.loads(pickle.dumps(raised.value)).warnings == ask(text).warnings


def test_a_probe_that_takes_too_long_leaves_the_models_in_doubt(tmp_path, monkeypatch):
    monkeypatch.setattr(warnings, "PROBE_SECONDS", 0.2)
    with graphdb.connect() as db:
        db.ingest(write_models(tmp_path), jobs=1)
        slow_without_its_filter = """MATCH (n:Relu) WHERE n.macs > 1
            UNWIND range(1, 30000) AS a UNWIND range(a, 90000) AS b
            MATCH (m:Op) WHERE m.step = a * b + 100 RETURN m.macs"""
        result = db.query(slow_without_its_filter)
    assert (list(result), doubts(result)) == ([], f"macs: {BOTH}")


def test_waiting_does_not_use_up_the_time_of_the_probes(tmp_path, monkeypatch):
    probed = warnings._probed
    monkeypatch.setattr(warnings, "PROBE_SECONDS", 0.5)
    monkeypatch.setattr(warnings, "_probed", lambda *arguments: time.sleep(0.6) or probed(*arguments))
    with graphdb.connect() as db:
        db.ingest(write_models(tmp_path), jobs=1)
        assert db.query("MATCH (n:Relu) RETURN sum(n.macs)").warnings == []


def test_the_few_paths_of_a_limit_warn_of_their_own_nodes(db):
    text = "MATCH p = (:Input)-[*..50]->(:{}) RETURN p LIMIT 1"
    assert doubts(db.query(text.format("Output"), models="dynamic")) == "macs: dynamic"
    assert doubts(db.query(text.format("Other"))) == "macs: custom"


def test_a_complete_answer_is_not_probed(db, monkeypatch):
    monkeypatch.setattr(warnings, "_probed", None)
    assert db.query("MATCH (n)-->(t:Tensor) RETURN n, t", models="fixed").warnings == []


def test_every_size_and_cost_has_its_gap(db):
    for name, relation in (TABLES | VIEWS).items():
        if name in ("profile", "measurement"):  # their times are whole, matched or not
            continue
        columns = {column.name for column in relation.columns}
        figures = {
            column
            for column in columns
            if re.search("bytes|macs|elements|shape|parameters|peak|^time_us|fingerprint", column)
        }
        figures |= set(FLOW_ENDS) if name == "flow" else set()
        assert figures == set(GAPS.get(name, ()))
        assert all(columns >= set(GAPS[name][column].columns) for column in figures)


def test_a_time_needs_a_profile_in_some_model_and_all_of_it_matched(path, tmp_path):
    copy = tmp_path / "copy.duckdb"
    copy.write_bytes(path.read_bytes())
    with duckdb.connect(copy) as connection:
        connection.execute("""
            UPDATE model SET time_us = 9, unmatched_time_us = (name = 'custom')::INT
            WHERE name <> 'dynamic';
            UPDATE node SET time_us = 4.5
            WHERE kind IN ('MatMul', 'Relu')
              AND model_id IN (SELECT model_id FROM model WHERE time_us > 0)""")
    with graphdb.connect(copy) as db:
        text = "MATCH (n:Op) RETURN sum(n.time_us)"
        assert list(db.query(text, models=["fixed", "dynamic"], strict=True)) == [(9.0,)]
        assert db.query(text, models="dynamic").warnings[0].endswith("add a profile with `ingest --profile`")
        for result in (db.query(text), db.sql("SELECT sum(time_us) FROM v_op")):
            assert result.warnings[0].startswith("time_us is partial in 1 model (custom)")
        scopes = "SELECT time_us, model_unmatched_time_us FROM v_scope_cost ORDER BY model"
        assert list(db.sql(scopes)) == [(9.0, 1.0), (None, None), (9.0, 0.0)]


def test_a_model_without_fingerprints_is_compared_by_kinds_and_says_so(tmp_path):
    path = tmp_path / "old.duckdb"
    with graphdb.connect(path) as db:
        db.ingest(EXAMPLES / "unet-torchscript.txt")
    with duckdb.connect(path) as connection:
        connection.execute("UPDATE scope SET fingerprint = NULL, near_copy_of = NULL")
        connection.execute("UPDATE graphdb_origin SET analysis_version = NULL")
    with graphdb.connect(path) as db:
        result = db.run("repeated-blocks", {"ops": 4})
        assert next(iter(result))[1:4] == (2, 16, ["down", "merge"])
        assert result.warnings == [
            "fingerprint is unknown in 1 model (unet-torchscript): ingest the files again"
        ]
        assert db.sql("FROM scope").warnings == []


@pytest.mark.parametrize("column", ["weight_bytes", "input_bytes"])
def test_a_figure_that_an_older_release_did_not_store_needs_only_a_new_ingest(tmp_path, column):
    path = tmp_path / "old.duckdb"
    with graphdb.connect(path) as db:
        db.ingest(EXAMPLES / "unet-torchscript.txt")
    with duckdb.connect(path) as connection:
        connection.execute(f"UPDATE model SET {column} = NULL")
        connection.execute("UPDATE graphdb_origin SET analysis_version = NULL")
    with graphdb.connect(path) as db:
        assert db.query(f"MATCH (m:Model) RETURN sum(m.{column})").warnings == [
            f"{column} is unknown in 1 model (unet-torchscript): ingest the files again"
        ]


def test_a_dashboard_can_tell_a_partial_sum(db):
    ops = "SELECT sum(macs), sum(uncosted_ops), sum(output_bytes), sum(unsized_tensors) FROM v_op"
    assert list(db.sql(f"{ops} GROUP BY model ORDER BY model")) == [
        (12, 1, 48, 1),
        (0, 1, None, 2),
        (12, 0, 48, 0),
    ]
    for view in ("v_tensor", "v_flow"):
        unsized = db.sql(f"SELECT sum(unsized_tensors) FROM {view} GROUP BY model ORDER BY model")
        assert list(unsized) == [(1,), (3,), (0,)]


@pytest.mark.parametrize(
    ("command", "flags", "status"),
    [
        (("query", "MATCH (m:Model) WHERE m.macs > 99 RETURN m.name"), ["--exit-code"], 0),
        (("query", "MATCH (m:Model) WHERE m.macs > 9 RETURN m.name"), ["--exit-code", "--strict"], 3),
        (("run", "costliest-ops"), ["--strict"], 3),
        (("sql", "SELECT macs FROM model"), ["--exit-code"], 1),
        (("sql", "SELECT macs FROM model"), ["--strict"], 3),
    ],
)
def test_exit_statuses(path, command, flags, status):
    done = commands.graphdb(*command, *flags, "--db", path)
    assert done.returncode == status
    assert done.stderr.startswith("warning: macs is unknown or partial in 2 models (custom, dynamic): give")


def test_a_gate_on_a_dump_at_given_sizes(path):
    gate = ("query", "MATCH (m:Model) WHERE m.macs > 99 RETURN 1", path.with_name("dynamic.onnx"))
    for batch, status in ((3, 0), (300, 1)):
        done = commands.graphdb(*gate, "--strict", "--exit-code", "--dim", f"batch={batch}")
        assert (done.returncode, done.stderr) == (status, "")


def test_the_shell_warns_and_takes_sizes(path):
    script = "SELECT macs FROM model WHERE name = 'dynamic';"
    unbound = commands.graphdb("shell", "--db", path, "--strict", stdin=script)
    assert (unbound.returncode, unbound.stderr.startswith("warning: macs is")) == (3, True)
    bound = commands.graphdb("shell", "--db", path, "--strict", "--dim", "batch=5", "-o", "csv", stdin=script)
    assert (bound.returncode, bound.stdout) == (0, "macs\n20\n")
