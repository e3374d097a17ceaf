"""CALL and the shorter forms of the language, against answers that are worked out in plain Python."""

import random
import statistics
from collections import Counter

import pytest

import graphdb
from tests.query.graphs import random_graph
from tests.query.oracle import Hop, Oracle, Place
from tests.query.test_differential import SEEDS, Writer, counted, written


@pytest.mark.parametrize("seed", SEEDS[:4])
def test_call_agrees_with_brute_force(seed):
    graph, chance = random_graph(seed, cyclic=seed % 2 == 0), random.Random(seed)
    oracle = Oracle(graph.rows)
    for form in ("rows", "optional", "count", "top") * 2:
        found = []
        while not any(inner for _, inner in found):
            writer = Writer(chance)
            first = writer.hops(1)
            outer = list(writer.tables)
            second = writer.hops(2)
            found = [(row[outer[0]][1], oracle.match(second, row)) for row in oracle.match(first, {})]
        name = second[-1].right.name
        ids = [(key, sorted(row[name][1] for row in inner)) for key, inner in found]
        ending, expected = {
            "rows": (f"id({name}) AS x", [(key, x) for key, xs in ids for x in xs]),
            "optional": (f"id({name}) AS x", [(key, x) for key, xs in ids for x in xs or [None]]),
            "count": ("count(*) AS x", [(key, len(xs)) for key, xs in ids]),
            "top": (
                f"id({name}) AS x ORDER BY x DESC LIMIT 2",
                [(key, x) for key, xs in ids for x in xs[-2:]],
            ),
        }[form]
        call = f"{'OPTIONAL' if form == 'optional' else ''} CALL ({', '.join(outer)})"
        body = f"MATCH {written(second)} RETURN {ending}"
        text = f"MATCH {written(first)} {call} {{ {body} }} RETURN id({outer[0]}), x"
        assert counted(graph.query(text)) == Counter(expected), text


@pytest.fixture(scope="module")
def graph():
    return random_graph(2, cyclic=True)


@pytest.mark.parametrize("opening", ["CALL (m) {", "CALL (*) {", "CALL { WITH m"])
def test_the_top_of_each_model_keeps_its_order_and_can_be_matched_on(graph, opening):
    top = f"MATCH (m:Model) {opening} MATCH (n)-[:IN_MODEL]->(m) RETURN n ORDER BY n.step DESC LIMIT 3 }}"
    collected = graph.query(f"{top} RETURN m.name, collect(n.step) ORDER BY m.name")
    assert collected == [("first", [4, 3, 2]), ("second", [4, 3, 2])]
    onward = "MATCH (n)-[*]->(b) RETURN id(n), id(b)"
    assert counted(graph.query(f"{top} {onward}")) == counted(
        graph.query(f"MATCH (n) WHERE n.step > 1 {onward}")
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("MATCH (a) CALL () { RETURN a.name AS x } RETURN x", "'a' is not passed to this subquery"),
        ("MATCH (a) CALL (b) { RETURN 1 AS x } RETURN x", "'b' is not defined"),
        ("MATCH (a) CALL (a) { RETURN 1 AS a } RETURN a", "'a' is already defined"),
        ("MATCH (a) CALL (a) { RETURN a.name } RETURN a", "needs a name"),
        ("MATCH (a) CALL (a) { MATCH (a)-->() } RETURN a", "ends with RETURN"),
        ("CALL { RETURN 1 AS x UNION RETURN 2 AS x } RETURN x", "cannot hold UNION"),
        ("CALL db.labels()", "no procedures"),
        ("MATCH p = SOME SHORTEST (a)-[*]->(b) RETURN p", "ANY SHORTEST or ALL SHORTEST"),
        ("MATCH (m:Model) RETURN m.tags AS t ORDER BY t {.*, a: 1}", "written out"),
    ],
)
def test_mistakes(graph, text, message):
    with pytest.raises(graphdb.QueryError, match=message):
        graph.query(text)


def test_the_new_keywords_are_still_names(graph):
    text = """WITH 1 AS call, 2 AS first, [3] AS last, 4 AS nulls, 5 AS path
        OPTIONAL MATCH shortest = (:Call)-->(paths)
        RETURN call, last(last), path ORDER BY first, nulls NULLS LAST"""
    assert graph.query(text) == [(1, 3, 5)]


@pytest.mark.parametrize("direction", ["", "DESC"])
@pytest.mark.parametrize("nulls", ["FIRST", "LAST"])
def test_nulls_first_and_last(graph, direction, nulls):
    scopes = [row["scope_id"] for row in graph.rows["node"]]
    known = sorted((scope for scope in scopes if scope is not None), reverse=bool(direction))
    missing = [None] * (len(scopes) - len(known))
    assert known
    assert missing
    expected = missing + known if nulls == "FIRST" else known + missing
    ordered = f"MATCH (n) WITH n.scope_id AS s ORDER BY s {direction} NULLS {nulls}"
    assert graph.query(f"{ordered} RETURN collect([s])") == [([[scope] for scope in expected],)]


def test_not_in_median_and_letter_case(graph):
    rows = [row for row in graph.rows["node"] if row["scope_id"] not in (None, 0, 3)]
    text = """MATCH (n) WHERE n.scope_id NOT IN [0, 3]
        RETURN count(*), median(id(n)), median(DISTINCT n.step), min(lower(n.kind)), max(upper(n.name))"""
    assert graph.query(text) == [
        (
            len(rows),
            statistics.median(row["node_id"] for row in rows),
            statistics.median({row["step"] for row in rows}),
            min(row["kind"].lower() for row in rows),
            max(row["name"].upper() for row in rows),
        )
    ]


def test_a_projection_with_every_property(graph):
    ((whole, changed, written_out),) = graph.query(
        "MATCH (n {name: 'n1'}) WITH n, {a: 1, b: 2} AS m"
        " RETURN n {.*}, n {step: 'x', .*, more: 1}, m {.*, b: null}"
    )
    assert whole == graph.rows["node"][1] | {"model": "first", "format": None, "scope": whole["scope"]}
    assert (changed, written_out) == (whole | {"step": "x", "more": 1}, {"a": 1, "b": None})
    assert graph.query("OPTIONAL MATCH (n {name: 'none'}) RETURN n {.*}") == [(None,)]


def test_shortest_selectors_agree_with_brute_force(graph):
    trails = Oracle(graph.rows).match([Hop(Place("a"), Place("b"), ("FEEDS",), "-->", (1, 5), path="p")], {})
    paths = [tuple(id_ for _, id_ in row["p"]) for row in trails if row["a"] != row["b"]]
    least = {(path[0], path[-1]): len(path) for path in sorted(paths, key=len, reverse=True)}
    shortest = Counter((path,) for path in paths if len(path) == least[path[0], path[-1]])
    ending = "RETURN [n IN nodes(p) | id(n)]"
    assert counted(graph.query(f"MATCH p = ALL SHORTEST (a)-->+(b) {ending}")) == shortest
    one = counted(graph.query(f"MATCH p = ANY SHORTEST PATH (a)-[*]->(b) {ending}"))
    assert one <= shortest
    assert one.total() == len(least)
    longer = counted(graph.query(f"MATCH p = ALL SHORTEST (a)-->+(b) WHERE length(p) > 1 {ending}"))
    assert longer == Counter({key: count for key, count in shortest.items() if len(key[0]) > 2})
