"""Random queries on random graphs, against answers that are found in other ways."""

import math
import os
import random
from collections import Counter

import networkx
import pytest

from graphdb.query.sql.patterns.walks import REMEMBERED_HOPS, SHORT_WALK
from tests.query.graphs import KINDS, long_graph, random_graph
from tests.query.oracle import Hop, Oracle, Place

# For a longer search: GRAPHDB_TEST_SEEDS=200 pytest tests/query/test_differential.py
SEEDS = range(int(os.environ.get("GRAPHDB_TEST_SEEDS", "6")))
QUERIES_PER_GRAPH = 25

# By the tables at the left and right, the types that lead from one to the other.
TYPES = {
    ("node", "node"): [("FEEDS",)] * 6 + [("EDGE",), ("FEEDS", "EDGE")],
    ("node", "tensor"): [("PRODUCES",)],
    ("tensor", "node"): [("INPUT_TO",), ("KEPT_BY",), ("INPUT_TO", "KEPT_BY")],
    ("tensor", "tensor"): [("ALIAS_OF",)],
    ("node", "scope"): [("IN_SCOPE",), ("WITHIN",)],
    ("scope", "scope"): [("WITHIN",)],
}


class Writer:
    """Makes up patterns that hang together."""

    def __init__(self, chance):
        self.chance = chance
        self.tables = {}

    def place(self, name=None):
        if name is None:
            name = f"v{len(self.tables)}"
            self.tables[name] = self.chance.choice(["node"] * 7 + ["tensor"] * 2 + ["scope"])
        if self.tables[name] != "node" or self.chance.random() < 0.6:
            return Place(name, self.tables[name])
        kinds = tuple(self.chance.sample(KINDS, self.chance.choice([1, 1, 2])))
        return Place(name, "node", kinds, len(kinds) == 1 and self.chance.random() < 0.3)

    def hop(self):
        chance = self.chance
        while True:
            before = dict(self.tables)
            left = self.place(chance.choice(list(self.tables)) if self.tables else None)
            right = self.place(chance.choice(list(self.tables)) if chance.random() < 0.2 else None)
            if (left.table, right.table) in TYPES:
                types, direction = chance.choice(TYPES[left.table, right.table]), "-->"
                break
            self.tables = before
        if chance.random() < 0.4:
            left, right, direction = right, left, "<--"
        port = (
            chance.randrange(2)
            if {*types} <= {"FEEDS", "EDGE", "INPUT_TO"} and chance.random() < 0.15
            else None
        )
        return Hop(left, right, types, "--" if chance.random() < 0.15 else direction, port=port)

    def repeated(self, hop, *, named, may_be_open=False):
        chance = self.chance
        if hop.left.table != hop.right.table or hop.types == ("WITHIN",):
            hop = hop._replace(types=("PRODUCES", "INPUT_TO") if "PRODUCES" in hop.types else hop.types[:1])
            # With two types, a node must be told from a tensor.
            hop = hop._replace(
                left=hop.left._replace(spelled_out=True), right=hop.right._replace(spelled_out=True)
            )
        least = chance.choice([0, 1, 1, 1, 2, 3])
        open_ended = may_be_open and len(hop.types) == 1 and hop.direction != "--" and chance.random() < 0.6
        bounds = (least, None if open_ended else least + chance.randrange(3 - (least > 1)))
        if not (open_ended or named) and hop.direction != "--" and chance.random() < 0.25:
            bounds = (least, SHORT_WALK + chance.randrange(2))
        through = chance.choice(KINDS) if hop.types == ("FEEDS",) and chance.random() < 0.3 else None
        path = f"p{len(self.tables)}_{chance.randrange(10**6)}" if named else None
        return hop._replace(bounds=bounds, through=through, path=path)

    def hops(self, most):
        """At most one hop is repeated without an upper bound."""
        hops = [self.hop() for _ in range(self.chance.randint(1, most))]
        if self.chance.random() < 0.3:
            hops[-1] = self.repeated(hops[-1], named=True)
        open_ended = self.chance.randrange(len(hops))
        for place, hop in enumerate(hops):
            if self.chance.random() < 0.6 and not hop.path:
                hops[place] = self.repeated(hop, named=False, may_be_open=place == open_ended)
        return hops


def written(hops):
    return ", ".join(map(str, hops))


def random_query(chance, oracle):
    """The text of a query, and its rows."""
    writer = Writer(chance)
    hops = writer.hops(3)
    text, rows = f"MATCH {written(hops)}", oracle.match(hops, {})
    if chance.random() < 0.3:
        name = chance.choice(list(writer.tables))
        condition, column, wanted = chance.choice(
            [
                ("{}.model = 'second'", "model_id", {1}),
                ("id({}) IN [0, 2, 5]", f"{writer.tables[name]}_id", {0, 2, 5}),
            ]
        )
        text += " WHERE " + condition.format(name)
        rows = [row for row in rows if oracle.row(row[name])[column] in wanted]
    if chance.random() < 0.25:
        kept = chance.choice(list(writer.tables))
        text += f" WITH DISTINCT {kept} AS v0"
        rows = [{"v0": element} for element in {row[kept] for row in rows}]
        writer.tables, hops = {"v0": writer.tables[kept]}, []
    names, paths, extra = list(writer.tables), [hop.path for hop in hops if hop.path], ""
    form = chance.choice(["", "MATCH", "OPTIONAL MATCH", "EXISTS", "NOT EXISTS", "COUNT"])
    second = writer.hops(2)
    matches = [(row, oracle.match(second, row) if form else []) for row in rows]
    if form.endswith("MATCH"):
        text += f" {form} {written(second)}"
        rows = [found for row, all_ in matches for found in all_ or [row] * (form != "MATCH")]
        names, paths = list(writer.tables), paths + [hop.path for hop in second if hop.path]
    elif form.endswith("EXISTS"):
        text += f" WITH * WHERE {form} {{ {written(second)} }}"
        rows = [row for row, found in matches if bool(found) == (form == "EXISTS")]
    elif form:
        extra = f", COUNT {{ {written(second)} }}"
        rows = [{**row, "count": len(found)} for row, found in matches]
    names = chance.sample(names, chance.randint(1, len(names)))
    distinct = chance.random() < 0.3
    columns = [f"id({name})" for name in names] + [f"[x IN nodes({path}) | id(x)]" for path in paths]
    answer = [
        (
            *(row[name][1] if name in row else None for name in names),
            *(tuple(id_ for _, id_ in row[path]) if path in row else None for path in paths),
            *([row["count"]] if extra else []),
        )
        for row in rows
    ]
    text += f" RETURN {'DISTINCT ' * distinct}{', '.join(columns)}{extra}"
    return text, Counter(set(answer) if distinct else answer)


def counted(rows):
    return Counter(tuple(tuple(value) if isinstance(value, list) else value for value in row) for row in rows)


@pytest.mark.parametrize("seed", SEEDS)
def test_patterns_agree_with_brute_force(seed):
    graph, chance = random_graph(seed, cyclic=seed % 2 == 0), random.Random(seed)
    oracle = Oracle(graph.rows)
    for number in range(QUERIES_PER_GRAPH):
        text, expected = random_query(chance, oracle)
        while number % 4 and not expected:  # most random patterns match nothing, which proves little
            text, expected = random_query(chance, oracle)
        assert counted(graph.query(text)) == expected, text
        if number % 5 == 0:
            assert counted(graph.connection.execute(graph.explain(text)).fetchall()) == expected, text


def assert_agrees(graph, hops):
    names = sorted({place.name for hop in hops for place in (hop.left, hop.right)})
    expected = Counter(tuple(row[name][1] for name in names) for row in Oracle(graph.rows).match(hops, {}))
    text = f"MATCH {written(hops)} RETURN {', '.join(f'id({name})' for name in names)}"
    assert counted(graph.query(text)) == expected, text


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("direction", ["-->", "--"])
def test_bounds_on_both_sides_of_where_a_walk_changes_its_method(seed, direction):
    cyclic = seed % 2 == 0
    graph = long_graph(seed, cyclic=cyclic)
    bounds = [(least, most) for least in (0, 1, 2) for most in (SHORT_WALK, SHORT_WALK + 1, None)]
    bounds += [(1, most) for most in range(1, SHORT_WALK)]
    bounds += [(REMEMBERED_HOPS, most) for most in (REMEMBERED_HOPS, REMEMBERED_HOPS + 2, None)]
    if direction != "--":
        bounds += [(REMEMBERED_HOPS + 1, most) for most in (REMEMBERED_HOPS + 3, *[None] * (not cyclic))]
    for pair in bounds:
        assert_agrees(graph, [Hop(Place("a"), Place("b"), ("FEEDS",), direction, pair)])


@pytest.mark.parametrize("seed", SEEDS)
def test_two_repeats_share_no_relationship(seed):
    graph, chance = long_graph(seed, cyclic=seed % 2 == 0), random.Random(seed)
    for ends, direction in (("bc", "-->"), ("bc", "<--"), ("bc", "--"), ("ab", "-->"), ("ba", "-->")):
        first = (chance.randrange(3), chance.choice([2, 4, SHORT_WALK + 1]))
        second = (chance.choice([0, 1, 1, 2]), chance.choice([3, SHORT_WALK, None]))
        hops = [
            Hop(Place("a"), Place("b"), ("FEEDS",), "-->", first),
            Hop(*map(Place, ends), ("FEEDS",), direction, second),
        ]
        assert_agrees(graph, hops)


@pytest.mark.parametrize("seed", SEEDS[:3])
@pytest.mark.parametrize("arrow", ["-[*]->", "<-[*]-", "-[*]-"])
def test_shortest_paths_agree_with_networkx(seed, arrow):
    graph = random_graph(seed, cyclic=True)
    peer = networkx.MultiGraph() if arrow == "-[*]-" else networkx.MultiDiGraph()
    peer.add_edges_from((row["src_id"], row["dst_id"]) for row in graph.rows["flow"])
    peer = peer.reverse() if arrow == "<-[*]-" else peer
    lengths = {(a, b): n for a, row in networkx.shortest_path_length(peer) for b, n in row.items() if a != b}
    every = Counter()
    for a, b in lengths:
        for path in networkx.all_shortest_paths(peer, a, b):
            parallel = [peer.number_of_edges(*pair) for pair in networkx.utils.pairwise(path)]
            every[(tuple(path),)] = math.prod(parallel)

    # The condition on b makes the search start from the right.
    for pattern in (f"((a){arrow}(b))", f"((a){arrow}(b)) WHERE b.step >= 0"):
        found = graph.query(f"MATCH p = shortestPath{pattern} RETURN id(a), id(b), length(p)")
        assert sorted(found) == sorted((*ends, length) for ends, length in lengths.items())
        one = counted(graph.query(f"MATCH p = shortestPath{pattern} RETURN [n IN nodes(p) | id(n)]"))
        assert one <= every
        assert sorted((path[0], path[-1]) for (path,) in one.elements()) == sorted(lengths)
        assert (
            counted(graph.query(f"MATCH p = allShortestPaths{pattern} RETURN [n IN nodes(p) | id(n)]"))
            == every
        )


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_a_shortest_path_goes_round_what_where_forbids(seed):
    graph = random_graph(seed, cyclic=False)
    allowed = {row["node_id"] for row in graph.rows["node"] if row["kind"] != "Relu"}
    peer = networkx.DiGraph((row["src_id"], row["dst_id"]) for row in graph.rows["flow"]).subgraph(allowed)
    expected = [(a, b, n) for a, row in networkx.shortest_path_length(peer) for b, n in row.items() if a != b]
    text = """MATCH p = shortestPath((a)-[*]->(b)) WHERE none(n IN nodes(p) WHERE n:Relu)
        RETURN id(a), id(b), length(p)"""
    assert sorted(graph.query(text)) == sorted(expected)
