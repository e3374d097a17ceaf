"""A fragment of SQL carries its facts, so that nothing in a query's keys and names can pass for SQL."""

import json

import pytest

from graphdb.query.sql.fragment import call, column, fail, lambda_, placeholder, sql, subquery
from tests.query.graphs import Graph

LOOKALIKES = [
    *("optional_2", "b_1", "flow_1", "stage_1", "starts_1", "v1", "p1"),
    *("SELECT ", "x % y", "error(", "random()", "lambda ", " OR ", "$p1", "{0}", "{", 'AS "'),
]
# Each has a plan that depends on the facts of the expression with the key or name @.
QUERIES = [
    "MATCH (a:Conv) OPTIONAL MATCH (a)-->(b) WHERE b.attrs.raw.@ IS NULL"
    " OPTIONAL MATCH (b)-->(c) RETURN count(*)",
    "MATCH (a:Conv)-[*]->(b) WHERE a.attrs.raw.@ = 1 AND b.attrs.raw.@ IS NULL RETURN count(*)",
    "MATCH (a) WHERE EXISTS { (a)-->(b) WHERE b.attrs.raw.@ IS NULL } RETURN count(*)",
    "MATCH (a:Conv) RETURN sum(reduce(n = 0, x IN [1, 2] | n + {@: x}.@ + a.attrs.raw.@))",
    "MATCH (@:Conv)-->(b) WITH @, count(*) AS n WHERE n > 0 RETURN @.name AS @",
]


@pytest.fixture(scope="module")
def graph():
    graph = Graph()
    model = graph.add("model", name="m")
    attrs = json.dumps({"raw": dict.fromkeys(["plain", *LOOKALIKES], 1)})
    conv = graph.add_node(model, "Conv", attrs=attrs)
    relu, add = graph.add_node(model, "Relu"), graph.add_node(model, "Add")
    for source, target in ((conv, relu), (relu, add), (conv, add)):
        graph.add_flow(source, target)
    return graph.load()


@pytest.mark.parametrize("word", LOOKALIKES)
def test_a_key_or_name_that_looks_like_sql_changes_neither_answer_nor_plan(graph, word):
    for template in QUERIES:
        plain, odd = template.replace("@", "plain"), template.replace("@", f"`{word}`")
        explained = graph.explain(odd)
        assert graph.query(odd) == graph.query(plain) != []
        assert len(graph.connection.execute(explained).fetchall()) == 1
        for part in ("JOIN", "LATERAL", "OFFSET", "MATERIALIZED", "EXISTS", "FROM"):
            assert explained.count(part) == graph.explain(plain).count(part)


def test_a_fragment_has_the_facts_of_its_parts():
    inner = call("list_filter", column("n_1", "shape"), lambda_(column("x_1"), column("x_1")))
    whole = sql("f({}, {}, {})", lambda_("y", inner), subquery(fail("no")), placeholder("p1", "it's"))
    assert (whole.aliases, whole.lambda_depth) == ({"n_1"}, 2)
    assert (whole.has_subquery, whole.can_fail, whole.is_volatile) == (True, True, False)
    assert whole.parameters() == {"p1": "it's"}
    assert whole.with_literals() == whole.text.replace("$p1", "'it''s'")


def test_a_fragment_cannot_slip_into_a_string():
    with pytest.raises(TypeError, match="lose its facts"):
        "".join(f"({sql('1')})")
