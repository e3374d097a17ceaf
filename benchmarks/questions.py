"""Twelve questions, each in the query language, in hand-written SQL, and in Ladybug's Cypher.

After them come questions that can be put in several ways, and searches for a few paths.

Ladybug gets a copy of its model's name on every node, which spares it a join. Where only the ends of a walk
matter, it is asked for SHORTEST, as its manual advises.
"""

from typing import NamedTuple

from graphdb.schema.kinds import FAMILY_OF


class Question(NamedTuple):
    name: str
    query: str
    sql: str
    ladybug: str


def _hop(source: str, target: str) -> str:
    return f"(FROM flow WHERE src_kind = '{source}' AND dst_kind = '{target}')"


def _reach(source: str, target: str) -> str:
    """The end of a statement that counts the pairs of two kinds which the flows in `links` join."""
    return f"""walk(a, b) AS (SELECT src_id, dst_id FROM links WHERE src_kind = '{source}'
                              UNION SELECT a, dst_id FROM walk JOIN links ON src_id = b)
               SELECT count(*) FROM walk SEMI JOIN links ON dst_id = b AND dst_kind = '{target}'"""


_MEET = "g.src_id = f.dst_id"
_ACTIVATIONS = tuple(kind for kind, family in FAMILY_OF.items() if family == "Activation")
_IN_CHOSEN = "model_id = (SELECT model_id FROM model WHERE name = $model)"

QUESTIONS = (
    Question(
        "long-lived conv outputs",
        "MATCH (c:Conv)-[:PRODUCES]->(t:Tensor) WHERE t.lifetime > 20 RETURN c.model, c.name, t.lifetime",
        """SELECT m.name, c.name, t.lifetime FROM tensor t JOIN node c USING (node_id)
           JOIN model m ON m.model_id = c.model_id WHERE c.kind = 'Conv' AND t.lifetime > 20""",
        """MATCH (c:Node {kind: 'Conv'})-[:PRODUCES]->(t:Tensor) WHERE t.lifetime > 20
           RETURN c.model, c.name, t.lifetime""",
    ),
    Question(
        "chain of two",
        "MATCH (:Conv)-->(:Relu) RETURN count(*)",
        "SELECT count(*) FROM flow WHERE src_kind = 'Conv' AND dst_kind = 'Relu'",
        "MATCH (:Node {kind: 'Conv'})-[:FEEDS]->(:Node {kind: 'Relu'}) RETURN count(*)",
    ),
    Question(
        "chain of three",
        "MATCH (:Conv)-->(:BatchNorm)-->(:Relu) RETURN count(*)",
        f"SELECT count(*) FROM {_hop('Conv', 'BatchNorm')} f JOIN {_hop('BatchNorm', 'Relu')} g ON {_MEET}",
        """MATCH (:Node {kind: 'Conv'})-[:FEEDS]->(:Node {kind: 'BatchNorm'})-[:FEEDS]->(:Node {kind: 'Relu'})
           RETURN count(*)""",
    ),
    Question(
        "chain through a tensor",
        """MATCH (:Relu)-->(t:Tensor)-->(:Concat)-->(:Conv) WHERE t.bytes > 50000
           RETURN count(*), sum(t.bytes)""",
        f"""SELECT count(*), sum(t.bytes) FROM {_hop("Relu", "Concat")} f
            JOIN {_hop("Concat", "Conv")} g ON {_MEET}
            JOIN tensor t ON t.tensor_id = f.tensor_id AND t.bytes > 50000""",
        """MATCH (:Node {kind: 'Relu'})-[:PRODUCES]->(t:Tensor)-[:INPUT_TO]->(:Node {kind: 'Concat'})
                 -[:FEEDS]->(:Node {kind: 'Conv'})
           WHERE t.bytes > 50000 RETURN count(*), sum(t.bytes)""",
    ),
    Question(
        "fan-in",
        """MATCH (:Op)-->(n:Op) WITH n, count(*) AS operands WHERE operands > 1
           RETURN n.kind, count(*), max(operands)""",
        """SELECT kind, count(*), max(operands) FROM node JOIN (
               SELECT dst_id, count(*) AS operands FROM flow WHERE src_is_op AND dst_is_op
               GROUP BY dst_id HAVING count(*) > 1
           ) ON dst_id = node_id GROUP BY kind""",
        """MATCH (a:Node)-[:FEEDS]->(n:Node) WHERE a.step IS NOT NULL AND n.step IS NOT NULL
           WITH n.node_id AS id, n.kind AS kind, count(*) AS operands WHERE operands > 1
           RETURN kind, count(*), max(operands)""",
    ),
    Question(
        "NOT EXISTS",
        "MATCH (c:Conv) WHERE NOT EXISTS { (c)-->(:Activation) } RETURN count(*)",
        f"""SELECT count(*) FROM node ANTI JOIN (
                SELECT src_id FROM flow WHERE src_kind = 'Conv' AND dst_kind IN {_ACTIVATIONS}
            ) ON src_id = node_id WHERE kind = 'Conv'""",
        """MATCH (c:Node {kind: 'Conv'})
           WHERE NOT EXISTS { MATCH (c)-[:FEEDS]->(:Node {family: 'Activation'}) } RETURN count(*)""",
    ),
    Question(
        "ops by kind",
        "MATCH (n:Op) RETURN n.kind, count(*), max(n.macs)",
        "SELECT kind, count(*), max(macs) FROM node WHERE step IS NOT NULL GROUP BY kind",
        "MATCH (n:Node) WHERE n.step IS NOT NULL RETURN n.kind, count(*), max(n.macs)",
    ),
    Question(
        "bytes by model",
        "MATCH (t:Tensor {role: 'activation'}) WHERE t.bytes > 0 RETURN t.model, sum(t.bytes)",
        """SELECT name, total FROM model JOIN (
               SELECT model_id, sum(bytes) AS total FROM tensor
               WHERE role = 'activation' AND bytes > 0 GROUP BY ALL
           ) USING (model_id)""",
        "MATCH (t:Tensor {role: 'activation'}) WHERE t.bytes > 0 RETURN t.model, sum(t.bytes)",
    ),
    Question(
        "within five hops",
        "MATCH (a:Input)-[*1..5]->(b:Conv) RETURN count(*)",
        """WITH RECURSIVE walk(a, b, hops, kind) AS (
               SELECT src_id, dst_id, 1, dst_kind FROM flow WHERE src_kind = 'Input'
               UNION SELECT a, dst_id, hops + 1, dst_kind FROM walk JOIN flow ON src_id = b WHERE hops < 5)
           SELECT count(*) FROM (SELECT DISTINCT a, b FROM walk WHERE kind = 'Conv')""",
        "MATCH (a:Node {kind: 'Input'})-[:FEEDS* SHORTEST 1..5]->(b:Node {kind: 'Conv'}) RETURN count(*)",
    ),
    Question(
        "reachability in one model",
        "MATCH (a:Conv {model: $model})-[*]->(b:Conv) RETURN count(*)",
        f"""WITH RECURSIVE links AS MATERIALIZED (FROM flow WHERE {_IN_CHOSEN}), {_reach("Conv", "Conv")}""",
        """MATCH (a:Node {kind: 'Conv', model: $model})-[:FEEDS* SHORTEST 1..1000]->
                 (b:Node {kind: 'Conv', model: $model}) RETURN count(*)""",
    ),
    Question(
        "reachability in some models",
        "MATCH (a:Input)-[*]->(b:Concat) WHERE a.model CONTAINS '42/' RETURN count(*)",
        f"""WITH RECURSIVE chosen AS (SELECT model_id FROM model WHERE contains(name, '42/')),
                links AS MATERIALIZED (FROM flow SEMI JOIN chosen USING (model_id)),
                {_reach("Input", "Concat")}""",
        """MATCH (a:Node {kind: 'Input'})-[:FEEDS* SHORTEST 1..1000]->(b:Node {kind: 'Concat'})
           WHERE a.model CONTAINS '42/' RETURN count(*)""",
    ),
    Question(
        "shortest path in one model",
        "MATCH p = shortestPath((a:Input {model: $model})-[*]->(b:Output)) RETURN length(p)",
        f"""WITH RECURSIVE links AS MATERIALIZED (FROM flow WHERE {_IN_CHOSEN}),
               walk(a, b, hops) USING KEY (a, b, min(hops)) AS (
                   SELECT src_id, dst_id, 1 FROM links WHERE src_kind = 'Input'
                   UNION SELECT a, dst_id, hops + 1 FROM walk JOIN links ON src_id = b)
           SELECT hops FROM walk SEMI JOIN links ON dst_id = b AND dst_kind = 'Output'""",
        """MATCH (a:Node {kind: 'Input', model: $model})-[e:FEEDS* SHORTEST 1..1000]->
                 (b:Node {kind: 'Output', model: $model}) RETURN length(e)""",
    ),
)

_BY_OP = "RETURN c.op, count(*), max(c.step)"
_FUSED = "MATCH (f:Conv)-->(:Relu) WITH collect(f) AS fused"
_STEPS = "RETURN c.op, r.op, max(r.step - c.step)"

# A question as one pattern, and by name the other ways to put it.
OTHER_WAYS = {
    f"MATCH (c:Conv)-->(r:Relu) {_STEPS}": {
        "`WHERE (a)-->(b)`": f"MATCH (c:Conv), (r:Relu) WHERE (c)-->(r) {_STEPS}",
        "`WITH`, `EXISTS`": f"MATCH (c:Conv) WITH c MATCH (r:Relu) WHERE EXISTS {{ (c)-->(r) }} {_STEPS}",
        "`collect`, then `IN`": f"""MATCH (x:Conv) WITH collect(x) AS convs
            MATCH (c)-->(r:Relu) WHERE c IN convs {_STEPS}""",
        "`collect`, then `UNWIND`": f"""MATCH (x:Conv) WITH collect(x) AS convs
            UNWIND convs AS c MATCH (c)-->(r:Relu) {_STEPS}""",
    },
    f"MATCH (c:Conv) WHERE NOT (c)-->(:Relu) {_BY_OP}": {
        "`NOT n IN list`": f"{_FUSED} MATCH (c:Conv) WHERE NOT c IN fused {_BY_OP}",
        "`none(x IN list ...)`": f"{_FUSED} MATCH (c:Conv) WHERE none(x IN fused WHERE x = c) {_BY_OP}",
        "`OPTIONAL MATCH`, then `IS NULL`": f"""MATCH (c:Conv) OPTIONAL MATCH (c)-->(r:Relu)
            WITH c, r WHERE r IS NULL {_BY_OP}""",
    },
}

PATH_SEARCHES = {
    "paths": "MATCH p = (a:Conv)-[*..100]->(b:Add) RETURN p LIMIT 2",
    "shortest paths": "MATCH p = shortestPath((a:Conv)-[*]->(b:Add)) RETURN length(p) LIMIT 2",
    "distinct ends": "MATCH (a:Conv)-[*]->(b:Add) WITH DISTINCT b LIMIT 2 RETURN b.name",
}
