"""The views agree with the tables and with the models' own totals."""

import pytest

import graphdb
from graphdb.schema.views import VIEWS
from tests.paths import EXAMPLES


@pytest.fixture(scope="module")
def db():
    with graphdb.connect() as database:
        assert database.ingest(EXAMPLES, tags={"run": "1", 'odd "key".*': "é"}, jobs=1).failures == []
        yield database


@pytest.mark.parametrize(
    ("from_view", "from_tables"),
    [
        ("SELECT model, peak_bytes, macs FROM v_model", "SELECT name, peak_bytes, macs FROM model"),
        ("SELECT node_id FROM v_op", "SELECT node_id FROM node WHERE step IS NOT NULL"),
        ("SELECT tensor_id, lifetime FROM v_tensor", "SELECT tensor_id, lifetime FROM tensor"),
        ("SELECT flow_id FROM v_flow", "SELECT flow_id FROM flow WHERE tensor_id IS NOT NULL"),
        (
            "SELECT model, max(live_bytes) FROM v_memory_timeline GROUP BY model",
            "SELECT name, peak_bytes FROM model",
        ),
        (
            "SELECT model, min(step) FROM v_memory_timeline t JOIN model m USING (model_id) "
            "WHERE live_bytes = peak_bytes GROUP BY model",
            "SELECT name, peak_step FROM model WHERE peak_bytes IS NOT NULL",
        ),
        ("SELECT model, count(*) FROM v_memory_timeline GROUP BY model", "SELECT name, steps FROM model"),
        (
            "SELECT model, sum(macs), sum(uncosted_ops), sum(parameters) FROM v_scope_cost "
            "WHERE depth = 0 GROUP BY model",
            "SELECT name, macs, uncosted_ops, parameters FROM model",
        ),
        (
            "SELECT model_id, sum(ops), sum(macs) FROM v_op_usage GROUP BY model_id",
            "SELECT model_id, count(step), m.macs FROM node JOIN model m USING (model_id) GROUP BY ALL",
        ),
        (
            "SELECT model_id, scope, ops FROM v_scope_cost WHERE scope IS NOT NULL AND ops > 0",
            "SELECT s.model_id, s.path, count(*) FROM scope s JOIN v_op o ON o.model_id = s.model_id "
            "AND starts_with(o.scope || '/', s.path || '/') GROUP BY s.scope_id, s.model_id, s.path",
        ),
        (
            "SELECT model, key, value FROM v_tag WHERE key NOT IN ('module', 'signature')",
            "SELECT name, k, v FROM model, (VALUES ('run', '1'), ('odd \"key\".*', 'é')) t(k, v)",
        ),
    ],
)
def test_agrees(db, from_view, from_tables):
    expected = sorted(db.sql(from_tables), key=str)
    assert expected
    assert sorted(db.sql(from_view), key=str) == expected


def test_the_timeline_is_the_sum_of_the_live_tensors_at_every_step(db):
    wrong = db.sql("""
        SELECT l.model, l.step FROM v_memory_timeline l LEFT JOIN v_tensor t
          ON t.model_id = l.model_id AND l.step BETWEEN t.first_step AND t.last_step
         AND t.graph_depth = 0 AND t.alias_of IS NULL AND t.role IN ('activation', 'workspace')
        GROUP BY l.model, l.step, l.live_bytes, l.live_tensors
        HAVING l.live_tensors <> count(t.tensor_id) OR l.live_bytes <> sum(t.bytes)""")
    assert list(wrong) == []


@pytest.mark.parametrize("view", VIEWS)
def test_every_value_is_a_scalar(db, view):
    rows = list(db.sql(f"SELECT * FROM {view}"))
    assert rows
    assert not [value for row in rows for value in row if isinstance(value, list | dict)]


def test_the_headline_question_is_one_select(db):
    in_sql = db.sql(
        "SELECT model, producer_name, lifetime FROM v_tensor WHERE producer_kind = 'Conv' AND lifetime > 20"
    )
    as_query = db.query(
        "MATCH (c:Conv)-[:PRODUCES]->(t:Tensor) WHERE t.lifetime > 20 RETURN c.model, c.name, t.lifetime"
    )
    expected = sorted(as_query)
    assert expected
    assert sorted(in_sql) == expected
