"""A query that can never match says so, or is given the meaning that it plainly has."""

import pytest

import graphdb
from tests.paths import EXAMPLES


@pytest.fixture(scope="module")
def db():
    with graphdb.connect() as db:
        db.ingest(
            [EXAMPLES / "unet-onnx.onnx", EXAMPLES / "unet-export.txt"], tags={"a": "1", "b": "2"}, jobs=1
        )
        yield db


def ask(db, text):
    return db.query(f"MATCH {text} RETURN 1", {"none": None})


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (
            "(n) WHERE n.step = null",
            "line 1, column 24: This is never true: nothing compares with null. Write IS NULL",
        ),
        ("(n) WHERE null <> n.step", "Write IS NULL"),
        ("(n {phase: null})", "Write IS NULL"),
        ("(n) WHERE CASE n.phase WHEN null THEN true END", "Write IS NULL"),
        ("(n {phase: $none})", "$none is null"),
        ("(n) WHERE n.phase IN [null]", "IN never finds null"),
        ("(n) WHERE NOT n.step IN [1, null]", "holds null is unknown"),
        ("(t:Tensor {shape: [null, 3]})", "x[0] IS NULL"),
        ("(n) WHERE n.attrs = {stride: [1, 1]}", "x.attrs.key = value"),
        ("(n) WHERE n.attrs.in_place = false", "in_place is true or null"),
        ("(n) WHERE n.attrs.in_place <> true", "in_place is true or null"),
        ("(n) WHERE NOT n.attrs.in_place", "in_place is true or null"),
        ("(:Tensor)-[*1]->(:Tensor)", "from a tensor to a tensor is 2, 4, 6 and so on"),
        ("(:Tensor)-[*101]->(:Tensor {name: 'x'})", "is 2, 4, 6"),
        ("(:Conv)-[*2]->(:Tensor)", "from a node to a tensor is 1, 3, 5"),
        ("(:Conv)-[:PRODUCES*2..]->(:Tensor)", "from a node to a tensor is 1."),
        ("(n) WHERE labels(n)[0] = 'x'", "never 'x'"),
        ("(n) WHERE head(labels(n)) = 'conv'", "Did you mean 'Conv'"),
        ("(n) WHERE labels(n)[0] IN ['Convolution']", "never 'Convolution'"),
        ("(n) WHERE labels(n) = ['Conv']", "lists every label"),
        ("(n) WHERE labels(n) = 'Conv'", "a list with a string"),
        ("(n) WHERE any(l IN labels(n) WHERE l = 'Cnov')", "never 'Cnov'"),
        ("(n) WITH labels(n) AS all WHERE 'Tensor' IN all", "never 'Tensor'"),
        ("(n) UNWIND labels(n) AS l WITH l WHERE l = 'relu'", "never 'relu'"),
        ("()-[r]->() WITH type(r) AS t WHERE t = 'PRODUCES'", "never 'PRODUCES'. It is FEEDS."),
        ("()-[r]->() WITH type(r) AS t, count(*) AS n WHERE t IN ['EDGE']", "never 'EDGE'"),
        ("(n) WHERE n.kind CONTAINS 'conv'", "Letter case counts"),
        ("(n) WHERE toLower(n.op) = 'Conv'", "Write 'conv'"),
        ("(n) WHERE n.step STARTS WITH '1'", "Use toString()"),
        ("(n) WITH count(*) AS ops WHERE ops > '3'", "an integer with a string"),
        ("(:Conv:Relu)", "a node has one kind"),
        ("(n:Conv) WHERE n.kind = 'Relu'", "a node has one kind"),
        ("(n) WHERE n.name = 'a' AND n.name = 'b'", "name cannot have two values"),
        ("({model: 'unet-onnx'})-->({model: 'unet-export'})", "no relationship leads to another model"),
    ],
)
def test_what_never_matches_has_a_warning(db, text, advice):
    result = ask(db, text)
    (warning,) = result.warnings
    assert advice in warning
    assert not result


@pytest.mark.parametrize(
    "text",
    [
        "(n) WHERE $none IS NULL OR n.phase = $none",
        "(n) WHERE n.attrs.in_place = true",
        "(n) WHERE NOT coalesce(n.attrs.in_place, false)",
        "(a:Conv), (b:Conv) WHERE a.attrs = b.attrs",
        "(:Tensor)-[*1..2]->(:Tensor)",
        "(:Tensor)-[*0..1]->(:Tensor)",
        "(n) WHERE labels(n)[0] = 'Conv' AND labels(n)[1] = 'Convolution' AND last(labels(n)) = 'Node'",
        "(n) WHERE labels(n) = ['Conv', 'Convolution', 'Op', 'Node']",
        "(t:Tensor) WHERE labels(t) = ['Tensor']",
        "p = (:Conv)-[*1..2]->() WHERE none(r IN relationships(p) WHERE type(r) = 'EDGE')",
        "(n:Convolution:Op {kind: 'Conv'}) WHERE n.kind STARTS WITH 'Co' AND toLower(n.kind) = 'conv'",
        "(n) WHERE n.step = 1 AND n.step = 1.0",
        "(m:Model {tags: {a: '1'}})",
    ],
)
def test_what_can_match_has_none(db, text):
    result = ask(db, text)
    assert (result.warnings, bool(result)) == ([], True)


def test_a_model_that_was_not_chosen(db):
    (warning,) = db.query("MATCH (n {model: 'unet-onnx'}) RETURN 1", models="unet-export").warnings
    assert "not among those chosen" in warning


def test_a_map_in_a_pattern_asks_only_for_its_own_keys(db):
    text = "MATCH (n:Conv {attrs: {stride: [1, 1], raw: {group: 1}}}) RETURN count(*)"
    assert list(db.query(text, strict=True)) == [(19,)]
    with pytest.raises(graphdb.QueryError, match="no shared attribute 'strdie'"):
        db.query("MATCH (n {attrs: {strdie: [1, 1]}}) RETURN n")
