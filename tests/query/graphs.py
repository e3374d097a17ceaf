"""Synthetic databases, written straight into the tables."""

import random
from collections import defaultdict
from itertools import pairwise

import duckdb
import pyarrow

from graphdb.query.run import explain_query, run_query
from graphdb.schema.kinds import FAMILY_OF
from graphdb.schema.tables import STORED_TABLES, TABLES

KINDS = ("Conv", "Relu", "Add")


class Graph:
    """Rows by table, and the same rows in DuckDB once `load` has run."""

    def __init__(self, *, flow_ends=True):
        """Without `flow_ends`, it is like a file of revision 0001."""
        self.flow_ends = flow_ends
        self.rows = defaultdict(list)
        self.connection = duckdb.connect(config={"threads": 1, "disabled_optimizers": "common_subplan"})

    def add(self, table, **columns):
        row = {column.name: None for column in TABLES[table].columns}
        row |= {f"{table}_id": len(self.rows[table]), **columns}
        self.rows[table].append(row)
        return row[f"{table}_id"]

    def add_node(self, model, kind, **columns):
        """A node with one tensor, which has the same id."""
        name = f"n{len(self.rows['node'])}"
        node = self.add("node", model_id=model, name=name, kind=kind, family=FAMILY_OF[kind], **columns)
        self.add("tensor", model_id=model, node_id=node, name=f"t{node}")
        return node

    def add_flow(self, source, target, **columns):
        model = self.rows["node"][source]["model_id"]
        for end, id_ in (("src", source), ("dst", target)) if self.flow_ends else ():
            node = self.rows["node"][id_]
            columns |= {f"{end}_kind": node["kind"], f"{end}_is_op": node["step"] is not None}
        self.add("flow", model_id=model, src_id=source, dst_id=target, tensor_id=source, **columns)

    def load(self):
        for table in STORED_TABLES.values():
            columns = ", ".join(f"{column.name} {column.type}" for column in table.columns)
            self.connection.execute(f"CREATE TABLE {table.name} ({columns})")
            if self.rows[table.name]:
                self.connection.from_arrow(pyarrow.Table.from_pylist(self.rows[table.name])).insert_into(
                    table.name
                )
        return self

    def query(self, text, params=None, models=None, timeout=60):
        return list(run_query(self.connection.cursor(), text, params or {}, models, timeout))

    def explain(self, text, params=None, models=None):
        return explain_query(self.connection.cursor(), text, params or {}, models)


def random_graph(seed, *, cyclic):
    """Two small models with parallel flows and, if `cyclic`, cycles and loops."""
    chance, graph = random.Random(seed), Graph(flow_ends=seed % 6 != 5)
    for name in ("first", "second"):
        model = graph.add("model", name=name)
        scopes = []
        for _ in range(3):
            scopes.append(graph.add("scope", model_id=model, parent_id=chance.choice([None, *scopes])))
        nodes = [
            graph.add_node(model, chance.choice(KINDS), scope_id=chance.choice([None, *scopes]), step=step)
            for step in range(5)
        ]
        pairs = [sorted(chance.sample(nodes, 2)) for _ in range(5 if cyclic else 7)]
        if cyclic:
            pairs += [pairs[1][::-1], chance.sample(nodes, 2), [chance.choice(nodes)] * 2]
        for source, target in (pairs[0], *pairs):
            graph.add_flow(source, target, dst_port=chance.randrange(2))
        for source, target in chance.sample(pairs, 4):
            graph.add("edge", model_id=model, src_id=source, dst_id=target, dst_port=chance.randrange(2))
        for node in nodes[1:]:
            graph.rows["tensor"][node]["alias_of"] = chance.choice([None, node - 1])
            graph.rows["tensor"][node]["kept_by"] = chance.choice([None, *nodes])
    return graph.load()


def long_graph(seed, *, cyclic):
    """A chain of twelve nodes with two shortcuts and, if `cyclic`, two flows that lead back."""
    chance, graph = random.Random(seed), Graph()
    model = graph.add("model", name="long")
    nodes = [graph.add_node(model, chance.choice(KINDS)) for _ in range(12)]
    pairs = [*pairwise(nodes), *(sorted(chance.sample(nodes, 2)) for _ in range(2))]
    pairs += [sorted(chance.choices(nodes, k=2), reverse=True) for _ in range(2 * cyclic)]
    for source, target in pairs:
        graph.add_flow(source, target)
    return graph.load()


def residual_network(blocks):
    """An input, `blocks` times a conv, a relu and an add that also takes the block's input, and an output."""
    graph = Graph()
    model = graph.add("model", name="deep")
    last = graph.add_node(model, "Input")
    for _ in range(blocks):
        conv, relu, add = (graph.add_node(model, kind) for kind in KINDS)
        for source, target in ((last, conv), (conv, relu), (relu, add), (last, add)):
            graph.add_flow(source, target)
        last = add
    graph.add_flow(last, graph.add_node(model, "Output"))
    return graph.load()
