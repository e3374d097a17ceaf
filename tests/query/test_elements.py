"""The ids of the nodes and tensors that a query finds, which `draw --match` shows."""

import pytest

import graphdb
from graphdb.query.run import find_elements
from tests.query.graphs import residual_network


@pytest.fixture(scope="module")
def find():
    """Over Input 0, Conv 1, Relu 2, Add 3 and Output 4, each with a tensor of the same id."""
    graph = residual_network(1)
    return lambda text: list(find_elements(graph.connection.cursor(), text, {"kind": "Conv"}, None))


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("MATCH (n {kind: $kind}) RETURN n", [({1}, set())]),
        ("MATCH (:Conv)-->(:Tensor)-->(); // all three", [({1, 2}, {1})]),
        ("MATCH (:Conv) (()-->(:Relu))+", [({1, 2}, set())]),
        ("MATCH (c:Conv) OPTIONAL MATCH (c)-->(:Output)", [({1}, set())]),
        ("MATCH (:Conv)-->(r) WITH r MATCH (r)-->()", [({2, 3}, set())]),
        ("MATCH (n:Conv) WHERE (n)-->(:Relu)", [({1}, set())]),
        ("MATCH p = (:Conv)-[*1..4]->(:Tensor {name: 't2'}) RETURN p", [({1, 2}, {1, 2})]),
        ("MATCH p = (:Conv)-->(t:Tensor) RETURN [{deep: {paths: [p]}}]", [({1}, {1})]),
        (
            "MATCH (n:Relu) RETURN n UNION ALL MATCH (n:Tensor {name: 't0'}) RETURN n",
            [({2}, set()), (set(), {0})],
        ),
        ("MATCH (:Conv)-[r]->(n)-[:IN_MODEL]->(m) RETURN r, m, n.node_id", [(set(), set())]),
        ("RETURN {node_id: 1, family: 'x'}, {tensor_id: 1, role: 'y'}", [(set(), set())]),
        ("MATCH (:Output)-->()", []),
    ],
)
def test_what_each_row_holds(find, text, rows):
    assert find(text) == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("MATCH ()-->(:Cnov)", "column 14: There is no label 'Cnov'"),
        ("MATCH (:Scope)<-[:WITHIN]-()-[:IN_MODEL]->(:Tensor)", "IN_MODEL goes from"),
        ("MATCH (a) RETURN a UNION MATCH (a)", "ends with RETURN"),
    ],
)
def test_a_mistake_is_shown_in_the_text_as_written(find, text, message):
    with pytest.raises(graphdb.QueryError, match=message):
        find(text)
