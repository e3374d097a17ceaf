"""The same question, put in another way, has the same rows and a plan that is as good."""

import random
from collections import Counter

import pytest

import graphdb
from graphdb.query.run import run_query
from tests.query.graphs import KINDS, random_graph, residual_network
from tests.query.oracle import Hop, Oracle, Place
from tests.query.test_differential import SEEDS, counted


@pytest.fixture(scope="module")
def graph():
    graph = random_graph(4, cyclic=True)
    assert {row["kind"] for row in graph.rows["node"]} == set(KINDS)
    return graph


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_lone_nodes_that_a_pattern_joins_later_agree_with_brute_force(seed):
    graph, chance = random_graph(seed, cyclic=seed % 2 == 0), random.Random(seed)
    for direction, bounds in (("-->", None), ("--", None), ("<--", (1, None)), ("-->", (0, 2))):
        a, b = (Place(name, kinds=tuple(chance.sample(KINDS, 2))) for name in "ab")
        found = Oracle(graph.rows).match([Hop(a, b, ("FEEDS",), direction, bounds)], {})
        rows = Counter((row["a"][1], row["b"][1]) for row in found)
        link = Hop(Place("a"), Place("b"), ("FEEDS",), direction, bounds)
        for text, expected in (
            (f"MATCH {a} WITH DISTINCT a MATCH {b} MATCH {link}", rows),
            (f"MATCH {a}, {b} WHERE {link}", Counter(set(rows))),
            (f"MATCH {a} MATCH {b} WITH * WHERE COUNT {{ {link} }} > 0", Counter(set(rows))),
        ):
            assert counted(graph.query(f"{text} RETURN id(a), id(b)")) == expected, text


@pytest.mark.parametrize(
    "text",
    [
        "MATCH (a:Conv), (b:Relu) WITH a MATCH (a)-->(c) RETURN id(c)",
        "MATCH (a:Conv) WITH a AS b MATCH (a)-->(b) RETURN id(a)",
        "MATCH (a:Conv) WITH a ORDER BY id(a) LIMIT 1 MATCH (a)--(b) RETURN id(b)",
        "MATCH (a:Conv) WHERE EXISTS { (a)--(b:Add) } MATCH (a)--(b) RETURN id(b)",
        "MATCH (a:Conv) OPTIONAL MATCH (a)-->(b:Relu) RETURN id(a), id(b)",
        "MATCH (a:Op), (b:Op) WHERE EXISTS { (a)--(x)--(b) } AND NOT EXISTS { (a)-->(x:Add) } RETURN id(a)",
        "MATCH (a:Op), (b:Op), (c:Op) WHERE (a)-->(b) AND (a)-->(c) RETURN id(b), id(c)",
        "MATCH (a:Op) WHERE COUNT { (a)-->(:Add) } = 0 AND COUNT { (a)--() } > 1 RETURN id(a)",
    ],
)
def test_a_rewrite_changes_no_rows(graph, monkeypatch, text):
    rows = counted(graph.query(text))
    monkeypatch.setattr("graphdb.query.run.simplified", lambda query: query)
    assert rows
    assert rows == counted(graph.query(text))


@pytest.mark.parametrize(
    "text",
    [
        "MATCH (a:Conv), (b:Activation) WHERE (a)-->(b)",
        "MATCH (a:Op) WITH a MATCH (a)-->(t:Tensor)-->(:Add)",
    ],
)
def test_labels_at_the_ends_of_flows_need_no_node(graph, text):
    assert " node " not in graph.explain(f"{text} RETURN count(*)")


@pytest.mark.parametrize(
    ("opening", "test"),
    [
        ("MATCH (c:Conv) WITH collect(c) AS convs", "any(c IN convs WHERE c = n)"),
        ("MATCH (c:Conv) WITH collect(c) AS convs", "NOT none(c IN convs WHERE n = c)"),
        (
            "MATCH (c:Conv) WITH collect(c) AS convs MATCH (x) WITH convs, collect(x) AS xs",
            "n IN convs AND n IN xs",
        ),
        ("CALL { MATCH (c:Conv) RETURN collect(c) AS convs }", "n IN convs"),
        ("MATCH (c:Conv) WHERE rand() < 2 WITH collect(c) AS convs", "n IN convs"),
        ("", "n IN COLLECT { MATCH (c:Conv) RETURN c }"),
    ],
)
def test_other_ways_to_look_a_node_up_in_a_list(graph, opening, test):
    text = f"{opening} MATCH (n) WHERE {test} RETURN id(n)"
    assert sorted(graph.query(text)) == [
        (row["node_id"],) for row in graph.rows["node"] if row["kind"] == "Conv"
    ]
    assert "list_contains" not in graph.explain(text)


def test_a_list_that_is_passed_through_a_grouping_of_no_rows_gives_no_row(graph):
    text = """MATCH (c:Conv) WITH collect(id(c)) AS convs MATCH (n) WHERE n.step > $least
        RETURN size(convs), count(n)"""
    convs = sum(row["kind"] == "Conv" for row in graph.rows["node"])
    assert (graph.query(text, {"least": 3}), graph.query(text, {"least": 9})) == ([(convs, 2)], [])


@pytest.mark.parametrize("arrow", ["-->", "-[*]->", "--", "-->()<--"])
def test_a_pattern_in_where_joins_two_matched_nodes(graph, arrow):
    text = f"MATCH (a), (b) WHERE (a){arrow}(b) RETURN id(a), id(b)"
    assert counted(graph.query(text)) == counted(
        graph.query(f"MATCH (a){arrow}(b) RETURN DISTINCT id(a), id(b)")
    )
    assert "CROSS JOIN" not in graph.explain(text)


@pytest.mark.parametrize("source", ["(c:Conv)", "(c {name: 'none'})"])
def test_a_collected_list_is_looked_up_by_a_join(graph, source):
    ids = [id_ for (id_,) in graph.query(f"MATCH {source} RETURN c.scope_id") if id_ is not None]
    text = f"""MATCH {source} WITH collect(c.scope_id) AS ids MATCH (n)
        RETURN n.scope_id IN ids, reduce(found = false, x IN [n.scope_id] | x IN ids) ORDER BY id(n)"""
    expected = [
        None if row["scope_id"] is None and ids else row["scope_id"] in ids for row in graph.rows["node"]
    ]
    assert graph.query(text) == [(each, each) for each in expected]
    assert "scope_id IN (" in graph.explain(text)


def test_a_query_is_remembered_by_its_text_parameters_and_models(graph):
    memo = {}

    def ask(value, models):
        text = "MATCH (m:Model) RETURN toString($x), count(*)"
        return list(run_query(graph.connection.cursor(), text, {"x": value}, models, None, memo))

    for _ in range(2):
        assert [ask(value, None) for value in (1, 1.0, True)] == [[("1", 2)], [("1.0", 2)], [("true", 2)]]
        assert ask(1, [0]) == [("1", 1)]


def test_a_limit_ends_a_search_with_more_paths_than_atoms():
    deep = residual_network(400)
    assert len(deep.query("MATCH p = (:Input)-[*..1000]->(b) RETURN length(p) LIMIT 30", timeout=20)) == 30


@pytest.mark.parametrize("limit", [1, 12, 1000])
def test_a_limit_gives_true_rows_and_enough_of_them(limit):
    network = residual_network(12)
    for text in (
        "MATCH (a:Conv)-[*]->(b:Add) RETURN a.name, b.name",
        "MATCH (a)-[*]->(b) WHERE NOT (b)-[*]->(:Output) RETURN DISTINCT a.name, b.name",
    ):
        every, some = counted(network.query(text)), counted(network.query(f"{text} LIMIT {limit}"))
        assert some <= every
        assert some.total() == min(limit, every.total())


@pytest.mark.parametrize(
    "text",
    [
        "MATCH p = (:Input)-[*..1000]->(b) WITH p LIMIT 7 RETURN length(p) ORDER BY length(p)",
        "MATCH p = (:Input)-[*..1000]->(b) WITH b LIMIT 7 MATCH (b)-[*]->(:Output) RETURN b.name",
        "MATCH (a:Conv), (b:Output) WHERE (a)-[*]->(b) RETURN a.name LIMIT 7",
    ],
)
def test_a_limit_in_other_places(text):
    assert len(residual_network(100).query(text)) == 7


@pytest.mark.parametrize("pattern", ["(:Input)-[*..300]->(:Output)", "(:Conv)<-[*..300]-(:Input)"])
def test_more_paths_than_memory_holds_are_refused_before_they_are_listed(pattern):
    assert residual_network(5).query(f"MATCH p = {pattern} RETURN count(*)")[0][0] in (2**5, 2**5 - 1)
    with pytest.raises(graphdb.QueryError, match="more paths than memory can hold"):
        residual_network(100).query(f"MATCH p = {pattern} RETURN count(*)", timeout=10)
