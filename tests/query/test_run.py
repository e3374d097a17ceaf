"""What surrounds a query: explaining it, narrowing it, its parameters, its limits and its start-up."""

import json
import math
import os
import subprocess
import sys
from datetime import datetime

import pytest

import graphdb
from graphdb.query.run import parameter_names
from tests.query.graphs import Graph, random_graph, residual_network


@pytest.fixture(scope="module")
def graph():
    return random_graph(1, cyclic=False)


@pytest.fixture(scope="module")
def deep():
    return residual_network(2500)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("MATCH (:Input)-[*]->(n) RETURN count(n)", 7501),
        ("MATCH (n)-[*2..]->(:Output) RETURN count(n)", 7500),
        ("MATCH (:Input)-[*]-(n) RETURN count(n)", 7502),
        ("MATCH (:Input)-[*]->(:Relu)-[*]->(:Output) RETURN count(*)", 2500),
        ("MATCH (:Input)-[*100]->(n) RETURN count(n)", 101),
        ("MATCH (n:Relu) WHERE (n)-[*]->(:Conv) RETURN count(n)", 2499),
        ("MATCH (:Conv)-[*]->(n:Conv) RETURN count(DISTINCT n)", 2499),
        ("MATCH (:Input)-[*]->(:Add)<--(:Relu) RETURN count(*)", 2500),
        ("MATCH (:Input) (()-->(:Add))+ ()-->(:Output) RETURN count(*)", 1),
        ("MATCH p = shortestPath((:Input)-[*]->(:Output)) RETURN size(nodes(p))", 2502),
    ],
)
def test_a_network_with_two_to_the_2500_paths(deep, text, answer):
    assert deep.query(text) == [(answer,)]


def test_a_walk_starts_at_its_rarer_end(deep):
    for text in (
        "MATCH (a:Conv)-[*]->(b:Output) RETURN a.name, b.name",
        "MATCH (b:Output)<-[*]-(a) RETURN *",
    ):
        starts = deep.explain(text).partition("adjacency_1")[0]
        assert "'Output'" in starts
        assert "'Conv'" not in starts


def test_a_walk_keeps_to_the_models_that_its_far_end_asks_for(deep):
    text = "MATCH (a:Conv)-[*]->(b:Output) WHERE a.model CONTAINS 'other' RETURN a.name, b.name"
    starts = deep.explain(text).partition("adjacency_1")[0]
    assert "'Output'" in starts
    assert "'other'" in starts


def test_only_a_model_with_a_cycle_costs_a_second_look():
    graph = Graph()
    for name, pairs in (("unordered", [(1, 0), (2, 1)]), ("cyclic", [(0, 1), (1, 2), (2, 1)])):
        model = graph.add("model", name=name)
        nodes = [graph.add_node(model, "Relu") for _ in range(3)]
        for source, target in pairs:
            graph.add_flow(nodes[source], nodes[target])
    text = "MATCH (a)-->(b)-[*]->(c) RETURN count(*)"
    assert "avoid" not in graph.load().explain(text, models=[0])
    assert "avoid" in graph.explain(text)


def test_a_walk_without_a_direction_does_not_multiply_at_a_hub():
    graph = Graph()
    model = graph.add("model", name="fan")
    hub, other_hub, *rim = (graph.add_node(model, "Add") for _ in range(10_002))
    for node in rim:
        graph.add_flow(hub, node)
        graph.add_flow(node, other_hub)
    assert graph.load().query("MATCH ({name: 'n0'})-[*1..8]-(n) RETURN count(*)", timeout=10) == [(10_002,)]


def test_a_table_that_is_not_read_is_not_joined(graph):
    assert "JOIN" not in graph.explain("MATCH (a {model: 'first'})-->(b) RETURN count(DISTINCT b)")


@pytest.mark.parametrize(
    "text",
    [
        "MATCH (m:Model) RETURN m.name",
        "MATCH (a)-[*]->(b) RETURN DISTINCT b.model",
        "MATCH (n)-[:WITHIN]->(s) RETURN DISTINCT s.model",
        "UNWIND COLLECT { MATCH (t:Tensor) RETURN t.model } AS m RETURN DISTINCT m",
    ],
)
def test_every_table_is_narrowed_to_the_chosen_models(graph, text):
    assert graph.query(text, models=[1]) == [("second",)]
    assert graph.query(text, models=[]) == []


@pytest.mark.parametrize(
    "value",
    [
        'it\'s "$p1" -- \\ \x1b[2J\n\0',
        "",
        -5,
        2**63 - 1,
        -(2**63),
        0.1,
        -1e-305,
        math.inf,
        [1.5, None],
        {"a'": [1]},
        list(range(300)),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_explain_writes_values_in_exactly(graph, value):
    text, params = 'RETURN $v AS `$p1 "x`, toString([$v]), 1 - size([$v])', {"v": value}
    sql = graph.explain(text, params)
    bound, (pasted,) = graph.query(text, params)[0], graph.connection.execute(sql).fetchall()
    assert bound[0] == value
    assert (json.loads(pasted[0]) if isinstance(value, dict) else pasted[0], *pasted[1:]) == bound
    assert sql.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("value", "cause"),
    [(b"bytes", "not a bytes"), (2**64, "64 bits"), ("\udc80", "not valid Unicode"), ({1: 2}, "keys")],
    ids=range(4),
)
def test_a_parameter_that_is_no_value_is_refused(graph, value, cause):
    with pytest.raises(graphdb.QueryError, match=cause):
        graph.query("RETURN $v", {"v": value})


def test_raw_attributes_and_tags_have_their_own_types():
    graph = Graph()
    model = graph.add("model", name="m", tags='{"run": "7"}')
    for value in (10, 9, 9.0, 2.5, "10", [1, 10], [1, 2], True, None):
        graph.add_node(model, "Conv", attrs=json.dumps({"raw": {"x": value}}))
    graph.load()

    def where(condition):
        return [
            x
            for (x,) in graph.query(
                f"MATCH (n) WITH n.attrs.raw.x AS x WHERE {condition} RETURN x ORDER BY x"
            )
        ]

    assert where("true") == [[1, 2], [1, 10], "10", True, 2.5, 9, 9, 10, None]
    assert where("x > 9") == where("x = 10") == [10]
    assert where("x = '10'") == where("x STARTS WITH '1'") == ["10"]
    assert where("x = [1, 2]") == where("x[1] < 3") == [[1, 2]]
    assert where("x IN [2.5, true]") == [True, 2.5]
    assert where("toInteger(x) = 10") == ["10", 10]
    assert where("x IS NULL") == [None]
    assert graph.query("MATCH (n) WHERE n.attrs.raw.x = 9 RETURN n.attrs.raw.x, count(*)") == [(9, 2)]
    assert graph.query("MATCH (n) WHERE n.attrs.raw.x > 0 RETURN sum(n.attrs.raw.x), max(n.attrs.raw.x)") == [
        (30.5, 10)
    ]
    assert graph.query("MATCH (m:Model) RETURN m.tags.run, m.tags.run = '7', m.tags.other") == [
        ("7", True, None)
    ]
    assert graph.query("MATCH (m:Model) RETURN m.tags, [key IN keys(m.tags) | m.tags[key]]") == [
        ({"run": "7"}, ["7"])
    ]


@pytest.mark.parametrize(
    ("test", "holds"),
    [
        ("> '2026-12-25T00:00:00'", True),
        ("< '2026-12-25 10:00'", True),
        ("> '2026-12-25'", True),
        ("> '2026-12-25T09:30:00Z'", True),
        ("> '2026-12-25T10:00:00+01:00'", True),
        ("> '2026-12-25T09:31:00'", False),
        ("IN ['2026-12-25 09:30:00.250']", True),
        ("STARTS WITH '2026-12-25T09'", True),
    ],
)
def test_a_time_is_compared_in_any_form_of_iso_8601(test, holds):
    graph = Graph()
    graph.add("model", name="m", ingested_at=datetime.fromisoformat("2026-12-25T09:30:00.25"))
    text = f"MATCH (m:Model) RETURN m.ingested_at, m.ingested_at {test}"
    assert graph.load().query(text) == [("2026-12-25T09:30:00.25", holds)]


def test_whole_elements_come_back_as_maps(graph):
    ((node, link, path),) = graph.query("MATCH p = (n {name: 'n0'})-[r]->(:Tensor) RETURN n, r, p")
    stored = graph.rows["node"][0]
    assert node == stored | {"model": "first", "format": None, "scope": None}
    assert link == {"type": "PRODUCES", "start": 0, "end": 0, "model": "first", "format": None}
    assert [element["name"] for element in path["nodes"]] == ["n0", "t0"]
    assert path["relationships"] == [link]


def test_columns_that_count_bytes():
    text = """MATCH (t:Tensor)-[:IN_MODEL]->(m) WITH m, t.bytes AS size
        RETURN size, m.peak_bytes - size AS rest, m.attrs.lower_bound AS bound, sum(size) AS total,
            count(size), size / m.peak_bytes, size / 1024, size * 8, m.macs"""
    with graphdb.connect() as db:
        result = db.query(text)
    assert result.byte_columns == {"size", "rest", "bound", "total"}
    assert result.columns[4:6] == ["count(size)", "size / m.peak_bytes"]


def test_parameter_names():
    assert parameter_names("MATCH (n {model: $m}) // $no\nRETURN '$nor', $`a b`, $m LIMIT $n") == [
        "m",
        "a b",
        "n",
    ]
    assert parameter_names("MATCH ()-[*$least..$most]->() RETURN 1") == ["least", "most"]


def test_an_error_shows_its_line_with_a_caret(graph):
    with pytest.raises(graphdb.QueryError) as raised:
        graph.query("MATCH (n)\n\tWHERE '\x1b' = n.nmae\nRETURN n")
    assert (raised.value.line, raised.value.column) == (2, 16)
    assert raised.value.excerpt == "   WHERE '\\x1b' = n.nmae\n" + " " * 20 + "^"


def nest(template, levels):
    text = "1"
    for level in range(levels):
        text = template.replace("@", text).replace("#", str(level))
    return f"RETURN {text}"


@pytest.mark.parametrize(
    "text",
    [
        nest("[@]", 1000),
        nest("CASE @ WHEN 1 THEN 1 WHEN 2 THEN 2 END", 40),
        nest("[x# IN [1] | @]", 30),
        nest("reduce(a# = 0, x IN [1] | 0.5 + @)", 30),
        "RETURN " + "1, " * 100_000,
        "WITH 1 AS x " * 200 + "RETURN x",
        "MATCH ()" + "-->()" * 100 + " RETURN 1",
    ],
    ids=range(7),
)
def test_absurd_queries_are_refused(graph, text):
    with pytest.raises(graphdb.QueryError, match=r"too deeply|longer than|at most"):
        graph.query(text)


def test_installed_formats_are_looked_up_only_for_a_word_that_the_database_lacks(monkeypatch):
    scans = []
    monkeypatch.setattr("graphdb.query.plan.checks.format_entry_points", lambda: scans.append(1) or ["onnx"])
    graph = Graph()
    graph.add("model", name="m", format="from_a_plugin")
    text = "MATCH (m:Model {format: $format}) RETURN m.name"
    assert graph.load().query(text, {"format": "from_a_plugin"}) == [("m",)]
    assert not scans
    assert graph.query(text, {"format": "onnx"}) == []
    with pytest.raises(graphdb.QueryError, match=r"no format 'zzz'\. It is one of from_a_plugin, onnx"):
        graph.query(text, {"format": "zzz"})


def test_the_optimizer_that_mixes_up_self_joins_is_off():
    """Where one self-join occurs twice, DuckDB 2.0.1 can return a column from the wrong side of it."""
    with graphdb.connect() as db:
        assert list(db.sql("SELECT current_setting('disabled_optimizers')")) == [("common_subplan",)]


def run_in_new_process(cache):
    code = """if True:
        import sys, graphdb
        print(list(graphdb.connect().query("RETURN $x + 1", {"x": 1})))
        print({"sqlalchemy", "alembic", "pyarrow", "numpy", "lxml", "onnx"} & set(sys.modules))
        from graphdb.schema.formats import format_entry_points
        print(format_entry_points.cache_info().misses)"""
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[(2,)]\nset()\n0\n", "")


def test_the_parser_is_cached_and_a_damaged_cache_is_rebuilt(tmp_path):
    run_in_new_process(tmp_path)
    (cached,) = (tmp_path / "graphdb").iterdir()
    cached.write_bytes(cached.read_bytes()[:5000])
    run_in_new_process(tmp_path)
    assert cached.stat().st_size > 5000


def test_no_cache_is_kept_where_it_cannot_or_should_not_be(tmp_path):
    (tmp_path / "file").touch()
    run_in_new_process(tmp_path / "file")
    (tmp_path / "graphdb").mkdir()
    (tmp_path / "graphdb").chmod(0o777)
    run_in_new_process(tmp_path)
    assert list((tmp_path / "graphdb").iterdir()) == []
